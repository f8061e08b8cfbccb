//! What the views of `credence_reports` call, and their twins. They give nothing of a case that the caller does not reach.

use credence_core::Hash;

use crate::{
    access::Caller,
    binding::Sight,
    error::Result,
    pg::{
        Call, Handler, Reply, Rows, Value,
        scope::{self, Instant},
    },
    store::{CaseId, index},
    views::{self, CaseList, Viewer, rows, twins},
};

pub fn list_cases(_: &Call) -> Result<Reply> {
    Ok(Reply::Handler(Handler::of::<CaseList>()))
}

pub fn plans_for_every_case(_: &Call) -> Result<Reply> {
    Ok(Reply::Bool(Caller::reader("read the reports")?.sight_to_read() == Sight::Every))
}

pub fn plans_for_few_cases(_: &Call) -> Result<Reply> {
    let caller = Caller::reader("read the reports")?;
    Ok(Reply::Bool(scope::at(Instant::Statement, || caller.count_if_few())?.is_some()))
}

pub fn reads_every_case(call: &Call) -> Result<Reply> {
    let reply = plans_for_every_case(call)?;
    scope::at(Instant::Statement, index::require_whole).map(|()| reply)
}

fn for_case<T: Default>(call: &Call, read: impl FnOnce(&Viewer, &CaseId) -> Result<T>) -> Result<T> {
    let case_id = call.required(0, "case_id")?.text();
    call.with_memory(|kept: &mut Option<Viewer>| {
        // The role is checked on each call, because a cursor can stay open across a SET ROLE.
        let viewer = kept.take().filter(|viewer| viewer.reach.caller.role == scope::current_role());
        let viewer = kept.insert(viewer.map_or_else(Viewer::current, Ok)?);
        scope::at(Instant::Statement, || {
            viewer.case(&case_id)?.map_or(Ok(T::default()), |case_id| read(viewer, &case_id))
        })
    })
}

fn rows_of_case(call: &Call, fill: impl FnOnce(&Viewer, &CaseId, &mut Rows) -> Result<()>) -> Result<Reply> {
    call.rows(|rows| for_case(call, |viewer, case_id| fill(viewer, case_id, rows)))
}

fn snapshot_id(call: &Call) -> Result<Option<Hash>> {
    Ok(call.optional(1).map(|id| id.text().parse()).transpose()?)
}

pub fn live_state(call: &Call) -> Result<Reply> {
    rows_of_case(call, rows::live_state)
}

pub fn live_answers(call: &Call) -> Result<Reply> {
    rows_of_case(call, rows::live_answers)
}

pub fn frozen_answers(call: &Call) -> Result<Reply> {
    rows_of_case(call, |_, case_id, rows| rows::frozen_answers(case_id, snapshot_id(call)?, rows))
}

pub fn frozen_sources(call: &Call) -> Result<Reply> {
    rows_of_case(call, |_, case_id, rows| rows::frozen_sources(case_id, snapshot_id(call)?, rows))
}

pub fn frozen_meta(call: &Call) -> Result<Reply> {
    for_case(call, |_, case_id| rows::frozen_meta(case_id, snapshot_id(call)?)).map(Reply::Json)
}

pub fn facts_of(call: &Call) -> Result<Reply> {
    rows_of_case(call, |_, case_id, rows| rows::facts(case_id, rows))
}

pub fn standing_of(call: &Call) -> Result<Reply> {
    rows_of_case(call, views::standing)
}

pub fn changes_of(call: &Call) -> Result<Reply> {
    rows_of_case(call, |_, case_id, rows| rows::changes(case_id, rows))
}

pub fn holds_of(call: &Call) -> Result<Reply> {
    rows_of_case(call, views::holds)
}

pub fn proposals_of(call: &Call) -> Result<Reply> {
    rows_of_case(call, views::proposals)
}

pub fn reviews_of(call: &Call) -> Result<Reply> {
    rows_of_case(call, |_, case_id, rows| views::reviews(case_id, rows))
}

pub fn assess_decisions(call: &Call) -> Result<Reply> {
    call.rows(|rows| twins::assess_decisions(call.optional(0).map(Value::text).as_deref(), rows))
}

pub fn decisions_on_source(call: &Call) -> Result<Reply> {
    let source_ref = call.required(0, "source_ref")?.text();
    let include_indeterminate = call.required(1, "include_indeterminate")?.bool();
    call.rows(|rows| twins::decisions_on_source(&source_ref, include_indeterminate, rows))
}
