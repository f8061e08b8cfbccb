//! `credence_expire` and `ledger.expire`: erase the cases that have been left alone for too long.
//!
//! A function cannot commit, so each case that it erases stays locked until the caller's transaction ends. To keep
//! writers from waiting long, it locks only the cases that it means to erase, never waits for one, and stops erasing
//! as soon as it finds that someone is waiting for it.

use std::time::{Duration, Instant as Clock};

use credence_core::render::phrases::count;

use super::{
    Clearing, dating,
    due::{self, Due},
    erasure,
    sources::Sources,
};
use crate::{
    binding::{Ledger, ready_made::ReadyMade},
    error::{Error, Result, SqlState},
    pg::{
        self, Sql, catalog,
        scope::{self, Instant},
    },
    store::{CaseId, CaseLock, as_owner, format, sweep},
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

pub struct Expiry {
    pub before: i64,
    pub reason: String,
    pub is_dry_run: bool,
    /// None if only records are erased.
    pub clearing: Option<Clearing>,
}

/// Gives `report` each case that is too old, and what was done with it.
pub fn expire(expiry: &Expiry, mut report: impl FnMut(&CaseId, Action) -> Result<()>) -> Result<()> {
    let (Expiry { before, is_dry_run, .. }, clearing) = (expiry, expiry.clearing.as_ref());
    scope::at(Instant::Fresh, || expiry.check())?;
    if !is_dry_run {
        pg::require_writable("expire cases")?;
        sweep::lock_out_sweeps()?;
    }
    clearing.iter().try_for_each(|clearing| dating::prepare(clearing, *is_dry_run))?;
    let ledger = open_ledger();
    let (mut looked_at, mut is_waited_for, mut cleared) = (Clock::now(), false, Vec::new());
    let mut cases = due::all(*before, clearing)?.into_iter();
    while !is_waited_for && let Some(due) = cases.next() {
        let action = pg::in_scratch_memory(|| expiry.settle(ledger.as_ref(), &due))?;
        cleared.extend(matches!(action, Some(Action::Erased | Action::WouldErase)).then(|| due.case_id.to_string()));
        action.into_iter().try_for_each(|action| report(&due.case_id, action))?;
        if !is_dry_run && looked_at.elapsed() >= BETWEEN_LOOKS {
            (looked_at, is_waited_for) = (Clock::now(), scope::at(Instant::Fresh, has_waiter)?);
        }
    }
    clearing.iter().filter(|_| !cleared.is_empty()).try_for_each(|clearing| clearing.name_what_stays(&cleared))?;
    if cases.len() == 0 {
        return if is_waited_for { Ok(()) } else { expiry.expire_sources() };
    }
    let message = format!("expiry stopped with {} to go, since a writer is waiting", count(cases.len(), "case"));
    pg::warn(Error::new(SqlState::WARNING, message).hint("They are reported as busy. Commit, and call it again."));
    // Reading the rest would keep the writer waiting.
    cases.try_for_each(|due| report(&due.case_id, if due.is_preserved { Action::Preserved } else { Action::Busy }))
}

/// None if the bindings cannot be read, so that no case's oversight is known.
fn open_ledger() -> Option<Ledger> {
    let warn = |cause: Error| {
        let message = "no case can expire, since the ledger cannot be read";
        pg::warn(Error::new(SqlState::WARNING, message).detail(cause.in_full()).hint("Run credence_check()."));
    };
    scope::at(Instant::Fresh, || pg::attempt(Ledger::open)).map_err(warn).ok()
}

/// Whether another transaction is waiting for this one.
fn has_waiter() -> Result<bool> {
    as_owner(|| pg::has_rows(include_str!("../../sql/queries/waiters.sql"), &[]))
}

impl Expiry {
    fn check(&self) -> Result<()> {
        format::require_newest()?;
        let is_ahead = "SELECT WHERE $1 > clock_timestamp() + credence.clock_skew()";
        if pg::has_rows(is_ahead, &[Sql::Timestamp(self.before)])? {
            return Err(Error::bad_argument("before must not be in the future")
                .detail("Every case would be older than that.")
                .hint("Subtract the period, as in now() - interval '7 years'."));
        }
        match (&self.clearing, ReadyMade::find()?) {
            (None, Some(ledger)) if ledger.is_in_use()? => {
                let expire = format!("{}.expire", catalog::quote(&ledger.schema));
                Err(Error::wrong_state(format!("on the ready-made ledger, cases expire with {expire}"))
                    .detail("credence_expire would erase the record, and leave the same words in the ledger.")
                    .hint(format!("Call {expire} with the same arguments.")))
            }
            (Some(Clearing { ledger, .. }), _) if !ledger.is_in_use()? => {
                Err(Error::wrong_state(format!("the ledger {} is no longer bound", catalog::quote(&ledger.schema)))
                    .hint("For tables of your own, call credence_expire."))
            }
            _ => Ok(()),
        }
    }

    /// None if the case is younger than it seemed.
    fn settle(&self, ledger: Option<&Ledger>, due: &Due) -> Result<Option<Action>> {
        let (case_id, clearing) = (&due.case_id, self.clearing.as_ref());
        let found = self.judge(ledger, due);
        let Some(ledger) = ledger.filter(|_| !self.is_dry_run && found == Some(Action::WouldErase)) else {
            return Ok(found);
        };
        let is_free = clearing.map_or(Ok(true), |clearing| clearing.lock_if_free(case_id))?;
        let Some(lock) = is_free.then(|| CaseLock::take_if_free(case_id)).transpose()?.flatten() else {
            return Ok(Some(Action::Busy));
        };
        match (due::still(case_id, self.before, clearing)?.and_then(|due| self.judge(Some(ledger), &due)), clearing) {
            (Some(Action::WouldErase), None) => erasure::erase_record(&lock, &self.reason)?,
            (Some(Action::WouldErase), Some(clearing)) => {
                erasure::erase_and_clear(ledger, clearing, &lock, &self.reason, Sources::delete_if_free)?;
            }
            (found, _) => return Ok(found),
        }
        Ok(Some(Action::Erased))
    }

    fn judge(&self, ledger: Option<&Ledger>, due: &Due) -> Option<Action> {
        let is_as_frozen = |ledger| {
            scope::at(Instant::Latest, || pg::attempt(|| due::is_as_last_frozen(ledger, &due.case_id))).unwrap_or(false)
        };
        let is_held = |ledger| erasure::is_held(ledger, self.clearing.as_ref(), &due.case_id);
        if due.may_be_younger && !ledger.is_some_and(is_as_frozen) {
            None
        } else if due.is_preserved {
            Some(Action::Preserved)
        } else {
            Some(if ledger.and_then(is_held) == Some(false) { Action::WouldErase } else { Action::Held })
        }
    }

    fn expire_sources(&self) -> Result<()> {
        let Some(clearing @ Clearing { sources: Some(sources), .. }) = &self.clearing else { return Ok(()) };
        if let number @ 1.. = clearing.writing(|| sources.expire(self.before, self.is_dry_run))? {
            let verb = if self.is_dry_run { "would delete" } else { "deleted" };
            pg::notice(format!("expiry {verb} {} that nothing cites", count(number, "source")));
        }
        Ok(())
    }
}
