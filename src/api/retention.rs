//! Erasure, preservation and expiry.

use crate::{
    access::Caller,
    error::{Error, Result},
    pg::{
        self, Call, Reply, Sql,
        scope::{self, Instant},
    },
    retention::{self, Clearing, Expiry},
    store::{CaseId, format},
};

const ERASURE_NEEDS_REASON: &str = "an erasure needs a reason, which stays in the journal";

fn reason(call: &Call, place: usize, if_blank: &str) -> Result<String> {
    let reason = call.required(place, "reason")?.string();
    if reason.trim().is_empty() { Err(Error::bad_argument(if_blank)) } else { Ok(reason) }
}

fn case_and_reason(call: &Call, action: &str, if_blank: &str) -> Result<(CaseId, String)> {
    let caller = Caller::administrator(action)?;
    let (case_id, reason) = (call.required(0, "case_id")?.text(), reason(call, 1, if_blank)?);
    pg::require_writable(action)?;
    Ok((scope::at(Instant::Fresh, || caller.stored_case(&case_id))?, reason))
}

pub fn erase(call: &Call) -> Result<Reply> {
    let (case_id, reason) = case_and_reason(call, "erase a case", ERASURE_NEEDS_REASON)?;
    retention::erase(&case_id, &reason).map(|()| Reply::Void)
}

pub fn preserve(call: &Call) -> Result<Reply> {
    let (case_id, reason) = case_and_reason(call, "preserve a case", "preserving a case needs a reason")?;
    retention::preserve(&Caller::current(), &case_id, reason).map(|()| Reply::Void)
}

pub fn unpreserve(call: &Call) -> Result<Reply> {
    let (case_id, reason) = case_and_reason(call, "end a preservation", "ending a preservation needs a reason")?;
    retention::unpreserve(&case_id, reason).map(|()| Reply::Void)
}

pub fn erase_ledger_case(call: &Call) -> Result<Reply> {
    Caller::administrator("erase a case")?;
    let (case_id, reason) = (call.required(1, "case_id")?.text(), reason(call, 2, ERASURE_NEEDS_REASON)?);
    pg::require_writable("erase a case")?;
    format::require_newest()?;
    let clearing = Clearing::of(call.required(0, "schema_name")?.string(), false)?;
    retention::erase_from_ledger(&clearing, &CaseId::exact(&case_id), &reason).map(|()| Reply::Void)
}

pub fn expire(call: &Call) -> Result<Reply> {
    expire_in(call, None)
}

pub fn expire_ledger(call: &Call) -> Result<Reply> {
    expire_in(call, Some(call.required(0, "schema_name")?.string()))
}

/// The other arguments follow the ledger's schema, if there is one.
fn expire_in(call: &Call, schema: Option<String>) -> Result<Reply> {
    Caller::administrator("expire cases")?;
    let first = usize::from(schema.is_some());
    let (before, reason) =
        (call.required(first, "before")?.timestamp(), reason(call, first + 1, ERASURE_NEEDS_REASON)?);
    let is_dry_run = call.required(first + 2, "dry_run")?.bool();
    let clearing = schema.map(|schema| Clearing::of(schema, is_dry_run)).transpose()?;
    let expiry = Expiry { before, reason, is_dry_run, clearing };
    call.rows(|rows| {
        retention::expire(&expiry, |case_id, action| rows.push(&[case_id.sql(), Sql::Text(action.name())]))
    })
}

pub fn date_ledger_cases(call: &Call) -> Result<Reply> {
    Caller::administrator("set the format")?;
    retention::date_earlier_cases(call.required(0, "schema_name")?.string()).map(|()| Reply::Void)
}
