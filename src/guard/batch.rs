//! What one firing of a guard leaves for the next, so that a statement with many rows does not repeat itself.
//!
//! None of it can be stale. It is all dropped as soon as any other command has run, or a subtransaction has begun or
//! ended. A freeze is moreover used again only if nothing that it read can have changed.

use std::{collections::HashMap, rc::Rc};

use credence_core::Json;

use super::Firing;
use crate::{
    access::Caller,
    binding::{Cases, Ledger, Provenance, Sight},
    error::Result,
    pg::{self, Epoch, Oid, PerTransaction, Position, scope},
    record::freeze::{Frozen, freeze_in, open_ledger},
    store::{CaseId, CaseLock, LockState},
};

/// How much of the payloads is kept.
const MOST_KEPT_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct Batch {
    /// Where the transaction was when the last firing ended.
    left_at: Option<Position>,
    locks: HashMap<CaseId, LockState>,
    /// The command that last froze a case.
    command: Option<u32>,
    freezes: Option<Freezes>,
}

/// The last freeze of each case, by the text that named it, with its meta.
struct Freezes {
    /// These four say whether reading the ledger would still give the same rows.
    epoch: Epoch,
    role: Oid,
    tables: Vec<Oid>,
    own_writes: i64,
    /// Set only if policies decide which cases the caller reaches. A policy can depend on anything, so it is checked
    /// again for each row.
    cases_with_policies: Option<Cases>,
    by_case: HashMap<String, (Option<Json>, Rc<Frozen>)>,
    bytes: usize,
}

fn own_writes(tables: &[Oid]) -> Option<i64> {
    tables.iter().map(|table| pg::rows_written_to(*table)).sum()
}

impl Freezes {
    /// None if a change of this ledger could go unnoticed.
    fn watching(ledger: &Ledger, epoch: Epoch, caller: &Caller) -> Result<Option<Self>> {
        let Some(tables) = ledger.all_that_it_reads()? else { return Ok(None) };
        let has_policies = caller.sight_to_write() == Sight::Own && ledger.cases.has_row_security();
        let cases_with_policies = has_policies.then(|| ledger.cases.clone());
        let (role, by_case) = (caller.role, HashMap::new());
        Ok(own_writes(&tables).map(|own_writes| Self {
            epoch,
            role,
            tables,
            own_writes,
            cases_with_policies,
            by_case,
            bytes: 0,
        }))
    }

    fn are_current(&self) -> bool {
        !self.epoch.is_over() && self.role == scope::current_role() && own_writes(&self.tables) == Some(self.own_writes)
    }

    fn find(&self, case: &str, meta: Option<&Json>) -> Result<Option<Rc<Frozen>>> {
        let Some((_, frozen)) = self.by_case.get(case).filter(|last| last.0.as_ref() == meta) else { return Ok(None) };
        let is_reached = match &self.cases_with_policies {
            Some(cases) => scope::at(scope::Instant::Fresh, || cases.find(case, Sight::Own))?.is_some(),
            None => true,
        };
        Ok(is_reached.then(|| Rc::clone(frozen)))
    }
}

thread_local! {
    static LEFT: PerTransaction<Batch> = PerTransaction::default();
}

impl Batch {
    pub fn take() -> Self {
        let left = LEFT.with(|left| left.with(std::mem::take));
        if left.left_at == Some(Position::now()) { left } else { Self::default() }
    }

    pub fn leave(mut self) {
        self.left_at = Some(Position::now());
        LEFT.with(|left| left.with(|left| *left = self));
    }
}

impl Firing<'_> {
    /// Gives `write` the case's lock. Every write of a guard to the journal must go through this.
    pub(super) fn with_lock<T>(
        &self,
        case_id: &CaseId,
        actor: Oid,
        write: impl FnOnce(&CaseLock) -> Result<T>,
    ) -> Result<T> {
        let held = self.batch.borrow_mut().locks.remove(case_id);
        let mut lock = held.map_or_else(|| CaseLock::take(case_id), |state| CaseLock::resume(case_id, state))?;
        lock.actor = actor;
        let written = write(&lock)?;
        self.batch.borrow_mut().locks.insert(case_id.clone(), lock.into_state());
        Ok(written)
    }

    pub(super) fn freeze(&self, action: &str, case: &str, meta: Option<Json>) -> Result<Rc<Frozen>> {
        let mut batch = self.batch.borrow_mut();
        let is_later_row = batch.command.replace(self.trigger.command()) == Some(self.trigger.command());
        let mut freezes =
            batch.freezes.take().filter(|kept| is_later_row && kept.bytes < MOST_KEPT_BYTES && kept.are_current());
        if let Some(frozen) = freezes.as_ref().map(|kept| kept.find(case, meta.as_ref())).transpose()?.flatten() {
            batch.freezes = freezes;
            return Ok(frozen);
        }

        let caller = Caller::writer(action)?;
        pg::require_writable("freeze a case")?;
        let (ledger, epoch) = open_ledger()?;
        // Most statements have one row, so watching starts with the second. It must start before the ledger is read.
        if is_later_row && freezes.is_none() {
            freezes = Freezes::watching(&ledger, epoch, &caller)?;
        }
        let provenance = Provenance { meta: meta.clone(), host: None };
        let (frozen, lock) = freeze_in((ledger, epoch), &caller, case, "pre_decision", provenance)?;
        let frozen = Rc::new(frozen);
        batch.locks.insert(frozen.case_id.clone(), lock);
        // A freeze is kept only under the stored spelling of its case's id. Under two spellings, an older freeze could
        // be reused after a newer one.
        if let Some(kept) = &mut freezes {
            kept.bytes += frozen.payload.canonical().len();
            kept.by_case.remove(&*frozen.case_id);
            kept.by_case.extend((*frozen.case_id == *case).then(|| (case.into(), (meta, Rc::clone(&frozen)))));
        }
        batch.freezes = freezes;
        Ok(frozen)
    }
}
