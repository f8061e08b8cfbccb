//! What the console reads besides the views.

use credence_core::{Json, excerpt::Question};

use super::audit::lines;
use crate::{
    access::Caller,
    audit, binding,
    error::{Error, Result},
    pg::{
        self, Call, Reply, Sql,
        scope::{self, Instant},
    },
    questions::excerpt,
    record::descriptions,
    store::{
        guards,
        proposals::{self, Waiting},
    },
    views::{Viewer, present},
};

pub fn about_case(call: &Call) -> Result<Reply> {
    let (viewer, case_id) = (Viewer::current()?, call.required(0, "case_id")?.text());
    let question: Question = call.required(1, "question")?.json()?.decode("question")?;
    let count = |most: i64| if most > 0 { Ok(most) } else { Err(Error::bad_argument("a count must be above 0")) };
    let answer = scope::at(Instant::Statement, || {
        let case_id = &viewer.reach.caller.stored_case(&case_id)?;
        Result::Ok(match question {
            Question::Latest(most) => Json::of(&excerpt::latest(case_id, count(most)?)?),
            Question::Item { seq, most } => Json::of(&excerpt::item(case_id, seq, count(most)?)?),
            Question::Standings(seqs) => Json::of(&present::standings(&viewer, case_id, seqs)?),
            Question::Grounds(seq) => Json::of(&present::grounds(&viewer, case_id, seq)?),
            Question::Sources(refs) => {
                Json::of(&descriptions::describe(case_id, &Vec::from_iter(refs.iter().map(String::as_str)))?)
            }
            Question::Condition => Json::of(&present::condition(&viewer, case_id)?),
            Question::MarkingTables => Json::of(&guards::marking_tables()?),
        })
    })?;
    Ok(Reply::Text(Some(answer.as_str().into())))
}

pub fn record_of(call: &Call) -> Result<Reply> {
    let (caller, case_id) = (Caller::reader("read a case's record")?, call.required(0, "case_id")?.text());
    lines(call, |emit| audit::export(&caller.stored_case(&case_id)?, emit))
}

pub fn waiting_proposals(call: &Call) -> Result<Reply> {
    let (mut viewer, of_case) = (Viewer::current()?, call.optional(0).map(pg::Value::string));
    let mut list = |rows: &mut pg::Rows| {
        for Waiting { case_id, seq, at, outcome, snapshot_id } in proposals::waiting(of_case.as_deref())? {
            if viewer.case(&case_id)?.is_some() {
                rows.push(&[
                    Sql::Text(&case_id),
                    Sql::Bigint(seq),
                    Sql::Timestamp(at),
                    Sql::Text(&outcome),
                    Sql::Text(&snapshot_id),
                ])?;
            }
        }
        Ok(())
    };
    call.rows(|rows| scope::at(Instant::Statement, || list(rows)))
}

pub fn cases_that_are(call: &Call) -> Result<Reply> {
    let (caller, state) = (Caller::reader("list cases")?, call.required(0, "state")?.text());
    let found = scope::at(Instant::Statement, || binding::cases_that_are(&state, caller.sight_to_read()))?;
    call.rows(|rows| found.iter().try_for_each(|case_id| rows.push(&[Sql::Text(case_id)])))
}

pub fn queue_lags(_: &Call) -> Result<Reply> {
    Caller::reader("read the reports")?;
    let lag = scope::at(Instant::Statement, || binding::Tracking::now().map_or(Ok(None), |tracking| tracking.lag()))?;
    Ok(Reply::Text(lag.map(|lag| if lag.is_old { "old" } else { "recent" }.into())))
}
