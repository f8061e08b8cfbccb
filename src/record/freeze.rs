//! Freezing a case, and reading its live state without storing it.

use std::{cell::OnceCell, rc::Rc};

use credence_core::{
    diff::Outline,
    payload::{Oversight, Payload},
};

use crate::{
    access::Caller,
    binding::{HoldRow, Ledger, Live, Provenance},
    error::{Error, Result},
    pg::{
        self, Epoch,
        scope::{self, Instant},
    },
    record::hold_events,
    store::{
        self, CaseId, CaseLock, LockState,
        freeze::{Describe, Receipt},
    },
};

pub struct Frozen {
    pub case_id: CaseId,
    pub receipt: Receipt,
    pub payload: Payload,
    pub oversight: Option<Rc<Oversight>>,
    outline: OnceCell<Result<Outline>>,
}

impl Frozen {
    pub fn outline(&self) -> Result<Outline> {
        self.outline.get_or_init(|| Ok(Outline::of_payload(&self.payload)?)).clone()
    }
}

/// Locks the case, then reads it at one instant that is later than the lock, so that no committed hold is missed.
pub fn freeze(caller: &Caller, given_id: &str, trigger: &str, provenance: Provenance) -> Result<Frozen> {
    pg::require_writable("freeze a case")?;
    freeze_in(open_ledger()?, caller, given_id, trigger, provenance).map(|(frozen, _)| frozen)
}

/// Opens the ledger. Its bindings are the latest until the returned epoch is over.
pub fn open_ledger() -> Result<(Ledger, Epoch)> {
    let epoch = Epoch::now();
    Ok((scope::at(Instant::Fresh, Ledger::open)?, epoch))
}

/// As [`freeze`], in a ledger that is already open. It also returns the lock's state, for a caller that goes on to
/// write.
pub fn freeze_in(
    (mut ledger, opened_in): (Ledger, Epoch),
    caller: &Caller,
    given_id: &str,
    trigger: &str,
    provenance: Provenance,
) -> Result<(Frozen, LockState)> {
    let (gone, sight) = (|| Error::no_such_case(given_id), caller.sight_to_write());
    let case_id = scope::at(Instant::Fresh, || ledger.cases.find(given_id, sight))?.ok_or_else(gone)?.id;
    let lock = CaseLock::take(&case_id)?;
    // The index is read at the same instant as the ledger, so it must be whole before that.
    store::index::prepare(&lock)?;
    scope::at(Instant::Fresh, || {
        // The wait may have been for a transaction that changed the bindings, and placed a hold where they now point.
        if opened_in.is_over() {
            ledger = Ledger::open()?;
        }
        // Until a case has a journal, it can be deleted and its id given to another tenant while we wait for the lock.
        if !lock.had_journal() {
            ledger.cases.find_stored(&case_id, sight)?.ok_or_else(gone)?;
        }
        let Live { payload, oversight, holds } = ledger.read(&case_id, provenance)?.ok_or_else(gone)?;
        ledger.require_latest_oversight(&case_id, oversight.as_ref())?;
        if let Some(holds) = holds {
            hold_events::reconcile(&lock, &holds, || before_pending_fence(&ledger, &case_id))?;
        }
        let describe: Describe = &|refs| ledger.describe(refs);
        let receipt = store::freeze::store(&lock, &payload, trigger, ledger.has_sources().then_some(describe))?;
        let oversight = oversight.map(Rc::new);
        Ok((
            Frozen { case_id: case_id.clone(), receipt, payload, oversight, outline: OnceCell::new() },
            lock.into_state(),
        ))
    })
}

/// The holds as they were before this transaction, if a fence may be about to journal a change of them. A user's
/// trigger can freeze the case before the fence fires, and the change must not then be journalled as late.
fn before_pending_fence(ledger: &Ledger, case_id: &CaseId) -> Option<Vec<HoldRow>> {
    let read = || scope::at(Instant::BeforeCommand(0), || ledger.holds(case_id));
    let if_fenced = || if ledger.holds_are_fenced()? { read() } else { Ok(None) };
    (pg::trigger_depth() > 0 && !pg::is_replicating()).then(|| pg::attempt(if_fenced).ok())??
}

/// The payload that a freeze would store, as the calling statement sees the ledger.
pub fn current(given_id: &str, provenance: Provenance) -> Result<Payload> {
    scope::at(Instant::Statement, || {
        let ledger = Ledger::open()?;
        let case = ledger.cases.find(given_id, Caller::current().sight_to_read())?;
        let live = case.map(|case| ledger.read(&case.id, provenance)).transpose()?.flatten();
        live.map(|live| live.payload).ok_or_else(|| Error::no_such_case(given_id))
    })
}
