//! Assessments, and questions about a case's earlier states.

use credence_core::assess::Scope;

use super::freeze::provenance;
use crate::{
    error::Result,
    pg::{Call, Reply},
    questions,
};

pub fn assess(call: &Call) -> Result<Reply> {
    let id = call.required(0, "snapshot_id")?.text().parse()?;
    let scope = call.limited_json(3, "scope")?.map(|scope| Scope::from_json(&scope)).transpose()?;
    Ok(Reply::json(&questions::assess(id, &provenance(call, 1)?, scope.as_ref())?))
}

pub fn as_of(call: &Call) -> Result<Reply> {
    questions::as_of(&call.required(0, "case_id")?.text(), call.required(1, "at")?.timestamp()).map(Reply::Text)
}

pub fn answer_trail(call: &Call) -> Result<Reply> {
    let (case_id, after_seq) = (call.required(0, "case_id")?.text(), call.required(3, "after_seq")?.bigint());
    let (subject, key) = (call.required(1, "subject")?.text(), call.required(2, "key")?.text());
    call.rows(|rows| questions::answer_trail(&case_id, (&subject, &key), after_seq, rows))
}
