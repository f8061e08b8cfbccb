//! Erasure, preservation and expiry.

use crate::{
    access::Caller,
    error::{Error, Result},
    pg::{
        self, Call, Reply, Sql,
        scope::{self, Instant},
    },
    retention,
    store::CaseId,
};

const ERASURE_NEEDS_REASON: &str = "an erasure needs a reason, which stays in the journal";

fn reason(call: &Call, if_blank: &str) -> Result<String> {
    let reason = call.required(1, "reason")?.string();
    if reason.trim().is_empty() { Err(Error::bad_argument(if_blank)) } else { Ok(reason) }
}

fn case_and_reason(call: &Call, action: &str, if_blank: &str) -> Result<(CaseId, String)> {
    let caller = Caller::administrator(action)?;
    let (case_id, reason) = (call.required(0, "case_id")?.text(), reason(call, if_blank)?);
    pg::require_writable(action)?;
    Ok((scope::at(Instant::Fresh, || caller.stored_case(&case_id))?, reason))
}

pub fn erase(call: &Call) -> Result<Reply> {
    let (case_id, reason) = case_and_reason(call, "erase a case", ERASURE_NEEDS_REASON)?;
    retention::erase(&case_id, &reason).map(|()| Reply::Void)
}

pub fn preserve(call: &Call) -> Result<Reply> {
    let (case_id, reason) = case_and_reason(call, "preserve a case", "preserving a case needs a reason")?;
    retention::preserve(&case_id, reason).map(|()| Reply::Void)
}

pub fn unpreserve(call: &Call) -> Result<Reply> {
    let (case_id, reason) = case_and_reason(call, "end a preservation", "ending a preservation needs a reason")?;
    retention::unpreserve(&case_id, reason).map(|()| Reply::Void)
}

pub fn expire(call: &Call) -> Result<Reply> {
    Caller::administrator("expire cases")?;
    let (before, reason) = (call.required(0, "before")?.timestamp(), reason(call, ERASURE_NEEDS_REASON)?);
    let is_dry_run = call.required(2, "dry_run")?.bool();
    call.rows(|rows| {
        retention::expire(before, &reason, is_dry_run, |case_id, action| {
            rows.push(&[case_id.sql(), Sql::Text(action.name())])
        })
    })
}
