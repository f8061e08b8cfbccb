//! Destroying a case's content.

use credence_core::{Json, journal::kind};

use super::preservation;
use crate::{
    error::Result,
    pg,
    store::{CaseId, CaseLock, as_owner, index, journal::NewEvent, sweep},
};

pub fn erase(case_id: &CaseId, reason: &str) -> Result<()> {
    let lock = sweep::lock_between_sweeps(case_id)?;
    erase_locked(&lock, reason)
}

/// The lock must have been taken after [`sweep::lock_out_sweeps`].
pub fn erase_locked(lock: &CaseLock, reason: &str) -> Result<()> {
    preservation::require_unpreserved(lock)?;
    // The triggers on the chunks and the contents allow deletion only right after `case.erased`.
    let detail = Some(Json::of(&serde_json::json!({"reason": reason})));
    lock.append(NewEvent { detail, ..NewEvent::of(kind::ERASED) })?;
    let delete = |sql| as_owner(|| pg::execute(sql, &[lock.case_id.sql()]));
    delete("DELETE FROM credence.chunks WHERE case_id = $1")?;
    delete("DELETE FROM credence.contents WHERE case_id = $1")?;
    sweep::erase_verdicts(lock)?;
    index::rebuild(lock)
}
