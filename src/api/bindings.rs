//! What the user's own tables need: checks, the fence, and the test behind the store's policies.

use crate::{
    access::{Caller, Reach},
    binding::{Binding, Cases, Section},
    error::{Error, Result},
    pg::{self, Call, Relation, Reply, Sql, scope},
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

pub fn refuse_reuse(call: &Call) -> Result<Reply> {
    triggers::refuse_reuse(&call.trigger()?).map(|()| Reply::Proceed(None))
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
