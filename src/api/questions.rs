//! Assessments, and questions about a case's frozen history.

use credence_core::assess::Scope;

use super::freeze::provenance;
use crate::{
    error::Result,
    pg::{Call, Reply, Value},
    questions,
};

pub fn assess(call: &Call) -> Result<Reply> {
    let id = call.required(0, "snapshot_id")?.text().parse()?;
    let scope = call.limited_json(3, "scope")?.map(|scope| Scope::from_json(&scope)).transpose()?;
    Ok(Reply::json(&questions::assess(id, &provenance(call, 1)?, scope.as_ref())?))
}

pub fn assess_decisions(call: &Call) -> Result<Reply> {
    call.rows(|rows| questions::sweep(call.optional(0).map(Value::text).as_deref(), rows))
}

pub fn decisions_on_source(call: &Call) -> Result<Reply> {
    let source_ref = call.required(0, "source_ref")?.text();
    let include_indeterminate = call.required(1, "include_indeterminate")?.bool();
    call.rows(|rows| questions::decisions_on_source(&source_ref, include_indeterminate, rows))
}

pub fn as_of(call: &Call) -> Result<Reply> {
    questions::as_of(&call.required(0, "case_id")?.text(), call.required(1, "at")?.timestamp()).map(Reply::Text)
}

pub fn history(call: &Call) -> Result<Reply> {
    let (case_id, after_seq) = (call.required(0, "case_id")?.text(), call.required(3, "after_seq")?.bigint());
    let (subject, key) = (call.required(1, "subject")?.text(), call.required(2, "key")?.text());
    call.rows(|rows| questions::history(&case_id, (&subject, &key), after_seq, rows))
}
