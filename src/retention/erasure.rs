//! Destroying a case's content: its record alone, or its words in the ready-made ledger too.

use credence_core::{Json, journal::kind, text::quoted};

use super::{Clearing, preservation, sources::Sources};
use crate::{
    binding::{Ledger, Sight},
    error::{Error, Result, SqlState},
    pg::{
        self,
        scope::{self, Instant},
    },
    record::hold_events,
    store::{
        CaseId, CaseLock, as_owner, history, index,
        journal::{self, NewEvent},
        sweep,
    },
};

pub fn erase(case_id: &CaseId, reason: &str) -> Result<()> {
    let lock = sweep::lock_between_sweeps(case_id)?;
    erase_record(&lock, reason)
}

/// The lock must have been taken after [`sweep::lock_out_sweeps`].
pub fn erase_record(lock: &CaseLock, reason: &str) -> Result<()> {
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

pub fn erase_from_ledger(clearing: &Clearing, case_id: &CaseId, reason: &str) -> Result<()> {
    sweep::lock_out_sweeps()?;
    let is_in_ledger = lock_in_both(clearing, case_id)?;
    if !is_in_ledger && scope::at(Instant::Fresh, || journal::head(case_id))?.seq == 0 {
        return Err(Error::no_such_case(case_id));
    }
    let lock = CaseLock::take(case_id)?;
    let refusal =
        |state| Error::new(SqlState::HELD, format!("case {} {state}, so it cannot be erased", quoted(case_id)));
    let ledger = scope::at(Instant::Fresh, || pg::attempt(Ledger::open)).ok();
    match ledger.as_ref().and_then(|ledger| Some((ledger, is_held(ledger, Some(clearing), case_id)?))) {
        Some((ledger, false)) => erase_and_clear(ledger, clearing, &lock, reason, Sources::delete_unless_cited)?,
        Some((_, true)) => return Err(refusal("is held").hint("Wait until a person releases the case.")),
        None => return Err(refusal("may be held").hint("Its oversight cannot be read. Run credence_check().")),
    }
    clearing.name_what_stays(&[case_id.to_string()])
}

/// Takes the case's lock and that of its row in the ledger, and returns whether the ledger has the case. Writers take
/// the two in either order, so waiting for one while holding the other could deadlock.
fn lock_in_both(clearing: &Clearing, case_id: &CaseId) -> Result<bool> {
    let ledger_first = || {
        let is_in_ledger = clearing.lock(case_id)?;
        Ok(CaseLock::take_if_free(case_id)?.map(|_| is_in_ledger))
    };
    loop {
        if let Some(is_in_ledger) = pg::attempt_or_undo(ledger_first)? {
            return Ok(is_in_ledger);
        }
        // Wait until the case's lock is free, and release it at once. The next attempt reports any error.
        drop(pg::attempt_or_undo(|| CaseLock::take(case_id).map(|_| None::<()>)));
    }
}

/// The case must be locked in the ledger too. `delete` is given the sources that it cited.
pub fn erase_and_clear(
    ledger: &Ledger,
    clearing: &Clearing,
    lock: &CaseLock,
    reason: &str,
    delete: fn(&Sources, &[String]) -> Result<()>,
) -> Result<()> {
    let case_id = lock.case_id;
    // A hold that the journal never saw enters it now. Blanking the hold would otherwise put it after the erasure.
    scope::at(Instant::Fresh, || {
        ledger.case_holds(case_id)?.map_or(Ok(()), |holds| hold_events::reconcile(lock, &holds, || None))
    })?;
    let sources = clearing.sources.as_ref();
    let cited = clearing.writing(|| sources.map(|sources| sources.cited_by(case_id)).transpose())?;
    erase_record(lock, reason)?;
    clearing.clear(case_id)?;
    clearing.writing(|| sources.zip(cited).map_or(Ok(()), |(sources, cited)| delete(sources, &cited)))
}

/// None if that is not recorded, or cannot be read.
pub fn is_held(ledger: &Ledger, clearing: Option<&Clearing>, case_id: &CaseId) -> Option<bool> {
    let ask = || {
        if clearing.map_or(Ok(false), |clearing| clearing.has_hold(case_id))? {
            return Ok(Some(true));
        }
        let held = ledger.current_oversight(case_id)?.map(|oversight| oversight.held);
        if held != Some(false) || ledger.cases.find_stored(case_id, Sight::Every)?.is_some() {
            return Ok(held);
        }
        // Deleting a case may hide its holds without releasing them, so the journal must show them as released too.
        Ok(Some(history::holds(case_id)?.all.iter().any(|hold| hold.is_in_force())))
    };
    // Reading the latest committed rows also finds a hold that passed no fence, at any isolation level.
    scope::at(Instant::Latest, || pg::attempt(ask)).ok().flatten()
}
