//! The legal hold that keeps a case's record from being erased.

use credence_core::{
    Json,
    canonical::MAX_VALUE_BYTES,
    journal::{PreservationDetail, content::Preserved, kind},
    text::quoted,
};

use crate::{
    error::{Error, Result, SqlState},
    pg,
    store::{
        CaseId, CaseLock, as_owner,
        contents::Stored,
        journal::{self, NewEvent},
    },
};

/// Preserving a case again is journalled again, since the new reason may be another dispute.
pub fn preserve(case_id: &CaseId, reason: String) -> Result<()> {
    record(&CaseLock::take(case_id)?, kind::PRESERVED, reason)
}

pub fn unpreserve(case_id: &CaseId, reason: String) -> Result<()> {
    let lock = CaseLock::take(case_id)?;
    if !journal::is_preserved(&lock)? {
        return Err(Error::wrong_state(format!("case {} is not preserved", quoted(case_id))));
    }
    record(&lock, kind::UNPRESERVED, reason)
}

pub(super) fn require_unpreserved(lock: &CaseLock) -> Result<()> {
    as_owner(|| pg::execute("SELECT credence.require_unpreserved($1)", &[lock.case_id.sql()]))
}

fn record(lock: &CaseLock, event: &str, reason: String) -> Result<()> {
    let content = Stored::new(&Preserved { reason })?;
    if content.content.value.as_bytes().len() > MAX_VALUE_BYTES {
        return Err(Error::new(SqlState::PAST_LIMIT, "the reason is larger than 16 MiB"));
    }
    let detail = Some(Json::of(&PreservationDetail { content_hash: Some(content.hash()) }));
    lock.append(NewEvent { detail, content: Some(&content), ..NewEvent::of(event) }).map(drop)
}
