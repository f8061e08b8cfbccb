//! What the user's own tables need: checks, triggers, and the test behind the store's policies.

use crate::{
    access::{Caller, Reach},
    binding::{Binding, Cases, Section},
    error::{Error, Result},
    pg::{self, Call, Kind, Relation, Reply, Sql, scope},
    triggers,
};

/// Returns the relation's name and its optional columns.
pub fn check_binding(call: &Call) -> Result<Reply> {
    let (section, relation) = (call.required(0, "section")?.text(), call.required(1, "relation")?.oid());
    let section = Section::named(&section).ok_or_else(|| Error::bad_argument("unknown section"))?;
    let relation = Relation::lock(relation).ok_or_else(|| Error::bad_argument("the relation does not exist"))?;
    let binding = Binding::new(section, relation, |_| true)?;
    let reply = call.rows(|rows| rows.push(&[Sql::Text(&binding.name), Sql::Texts(&binding.optional_columns)]));
    if section == Section::Cases {
        Cases::new(binding.into()).require_policies_apply().unwrap_or_else(pg::warn);
    }
    reply
}

/// Returns the table and the column number that a relation's `case_id` comes from, if that can be told.
pub fn origin_of_cases(call: &Call) -> Result<Reply> {
    let mut relation = Relation::lock(call.required(0, "relation")?.oid());
    let mut column = relation.as_ref().and_then(|relation| relation.column("case_id")).map(|column| column.number);
    while let Some(view) = relation.as_ref().filter(|relation| relation.kind == Kind::View) {
        let origin = column.and_then(|column| view.origin(column));
        (relation, column) = (origin.and_then(|origin| Relation::lock(origin.0)), origin.map(|origin| origin.1));
    }
    let origin = relation.filter(|relation| relation.kind == Kind::Table).zip(column);
    call.rows(|rows| {
        origin.iter().try_for_each(|(table, column)| rows.push(&[Sql::Oid(table.oid), Sql::Bigint((*column).into())]))
    })
}

pub fn check(call: &Call) -> Result<Reply> {
    Caller::auditor("check the bindings")?;
    let faults = crate::check::check()?;
    call.rows(|rows| {
        (faults.iter()).try_for_each(|fault| rows.push(&[fault.severity, &fault.problem, &fault.hint].map(Sql::Text)))
    })
}

pub fn fence(call: &Call) -> Result<Reply> {
    triggers::fence(&call.trigger()?).map(|()| Reply::Proceed(None))
}

pub fn track(call: &Call) -> Result<Reply> {
    // A TRUNCATE is noticed without a trigger, but people add one.
    if call.is_truncate_trigger() {
        return Ok(Reply::NoRow);
    }
    triggers::track(&call.trigger()?).map(|()| Reply::Proceed(None))
}

pub fn refuse_reuse(call: &Call) -> Result<Reply> {
    triggers::refuse_reuse(&call.trigger()?).map(|()| Reply::Proceed(None))
}

pub fn keep_preserved(call: &Call) -> Result<Reply> {
    triggers::keep_preserved(&call.trigger()?).map(|()| Reply::Proceed(None))
}

pub fn can_see(call: &Call) -> Result<Reply> {
    let case_id = call.required(0, "case_id")?.text();
    let answer = call.with_memory(|reach: &mut Option<Reach>| {
        // The role is checked on each call, because a cursor can stay open across a SET ROLE.
        reach.take_if(|reach| reach.caller.role != scope::current_role());
        reach.get_or_insert_with(|| Reach::of(Caller::current())).includes(&case_id)
    })?;
    Ok(Reply::Bool(answer))
}
