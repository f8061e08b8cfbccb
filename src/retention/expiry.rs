//! `credence_expire`: erases the cases whose last event is too old.
//!
//! A function cannot commit, so each case that it erases stays locked until the caller's transaction ends. To keep
//! writers from waiting long, it locks only the cases that it means to erase, never waits for one, and stops erasing
//! as soon as it finds that someone is waiting for it.

use std::time::{Duration, Instant as Clock};

use credence_core::render::phrases::count;

use super::{
    due::{self, Due},
    erasure::erase_locked,
};
use crate::{
    binding::{Ledger, Sight},
    error::{Error, Result, SqlState},
    pg::{
        self,
        scope::{self, Instant},
    },
    store::{CaseId, history, sweep},
};

/// Reading `pg_locks` briefly stops the server's lock manager, so it is not read for every case.
const BETWEEN_LOOKS: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Erased,
    WouldErase,
    Held,
    Preserved,
    Busy,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Erased => "erased",
            Self::WouldErase => "would erase",
            Self::Held => "held",
            Self::Preserved => "preserved",
            Self::Busy => "busy",
        }
    }
}

struct Expiry<'a> {
    before: i64,
    reason: &'a str,
    /// None if the bindings cannot be read, so that no case's oversight is known.
    ledger: Option<Ledger>,
}

/// Gives `report` each case that is too old, and what was done with it.
pub fn expire(
    before: i64,
    reason: &str,
    is_dry_run: bool,
    mut report: impl FnMut(&CaseId, Action) -> Result<()>,
) -> Result<()> {
    if !is_dry_run {
        pg::require_writable("expire cases")?;
        sweep::lock_out_sweeps()?;
    }
    let expiry = Expiry { before, reason, ledger: open_ledger() };
    let (mut looked_at, mut is_waited_for) = (Clock::now(), false);
    let mut cases = scope::at(Instant::Fresh, || due::all(before))?.into_iter();
    while !is_waited_for && let Some(due) = cases.next() {
        let action = pg::in_scratch_memory(|| match expiry.obstacle(&due) {
            None if is_dry_run => Ok(Some(Action::WouldErase)),
            None => expiry.erase(&due.case_id),
            obstacle => Ok(obstacle),
        })?;
        action.into_iter().try_for_each(|action| report(&due.case_id, action))?;
        if !is_dry_run && looked_at.elapsed() >= BETWEEN_LOOKS {
            (looked_at, is_waited_for) = (Clock::now(), scope::at(Instant::Fresh, due::is_waited_for)?);
        }
    }
    if cases.len() > 0 {
        let message = format!("expiry stopped with {} to go, since a writer is waiting", count(cases.len(), "case"));
        pg::warn(Error::new(SqlState::WARNING, message).hint("They are reported as busy. Commit, and call it again."));
    }
    // Reading the holds of all the rest would keep the writer waiting.
    cases.try_for_each(|due| report(&due.case_id, if due.is_preserved { Action::Preserved } else { Action::Busy }))
}

fn open_ledger() -> Option<Ledger> {
    let warn = |cause: Error| {
        let message = "no case can expire, since the ledger cannot be read";
        pg::warn(Error::new(SqlState::WARNING, message).detail(cause.in_full()).hint("Run credence_check()."));
    };
    scope::at(Instant::Fresh, || pg::attempt(Ledger::open)).map_err(warn).ok()
}

impl Expiry<'_> {
    /// None if the case has had an event since it was found.
    fn erase(&self, case_id: &CaseId) -> Result<Option<Action>> {
        let Some(lock) = due::try_lock(case_id)? else { return Ok(Some(Action::Busy)) };
        match due::still(&lock, self.before)?.map(|due| self.obstacle(&due)) {
            Some(None) => erase_locked(&lock, self.reason).map(|()| Some(Action::Erased)),
            obstacle => Ok(obstacle.flatten()),
        }
    }

    fn obstacle(&self, due: &Due) -> Option<Action> {
        if due.is_preserved {
            return Some(Action::Preserved);
        }
        // Reading the latest committed rows also finds a hold that passed no fence, at any isolation level.
        let ask = |ledger| scope::at(Instant::Latest, || pg::attempt(|| is_surely_free(ledger, &due.case_id)));
        (!matches!(self.ledger.as_ref().map(ask), Some(Ok(true)))).then_some(Action::Held)
    }
}

fn is_surely_free(ledger: &Ledger, case_id: &CaseId) -> Result<bool> {
    if ledger.current_oversight(case_id)?.is_none_or(|oversight| oversight.held) {
        return Ok(false);
    }
    // Deleting a case may hide its holds without releasing them, so the journal must show them as released too.
    let is_released_in_journal = || Ok(history::holds(case_id)?.all.iter().all(|hold| !hold.is_in_force()));
    ledger.cases.find_stored(case_id, Sight::Every)?.map_or_else(is_released_in_journal, |_| Ok(true))
}
