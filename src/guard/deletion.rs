//! Journalling that a guarded row is gone.
//!
//! A row can name any snapshot, and a table can have any name. So a case is locked only once a decision of this very
//! table has been found for the row, or if the role could write to the case's journal anyway.

use credence_core::{
    Hash, Json,
    history::gate::{Act, names_table},
};

use super::{Firing, key};
use crate::{
    access::Caller,
    error::Result,
    pg::{
        self, Tuple,
        scope::{self, Instant},
    },
    store::{
        self, CaseId, CaseLock,
        decisions::{self, Recorded},
    },
};

impl Firing<'_> {
    pub(super) fn after_delete(&self, row: &Tuple) -> Result<()> {
        let key = key::of(&self.guard, row)?;
        if self.snapshot(row)?.is_some() && !record(self, row, &key)? {
            self.leave_deleted(&key);
        }
        self.move_note(&key, None)
    }
}

/// False if the journal knows no decision of this row.
fn record(firing: &Firing, row: &Tuple, key: &Json) -> Result<bool> {
    let Firing { trigger, guard, .. } = firing;
    let Some(id) = row.text(&guard.snapshot_column)?.and_then(|id| id.parse::<Hash>().ok()) else { return Ok(false) };
    // `acting_role` needs the statement's own snapshot to recognise a cascade, so call it before taking a new one.
    let actor = trigger.acting_role();
    scope::at(Instant::Fresh, || {
        let Some(store::SnapshotRow { case_id, .. }) = store::snapshot_row(id)? else { return Ok(false) };
        let guard_ids = firing.guard_ids()?;
        let is_ours = |recorded: &Recorded| recorded.is_by(&guard_ids);
        let mut found = decisions::with_key(&case_id, id, key)?;
        if !found.iter().any(is_ours) {
            for former in firing.former_keys(&guard_ids, &case_id, row)? {
                found.extend(decisions::with_key(&case_id, id, &former)?);
            }
        }
        let table = firing.table()?;
        let (ours, mut gone): (Vec<_>, Vec<_>) = found.into_iter().partition(is_ours);
        // A trigger of the user's own may have recorded the same row, which is gone once no other row has its key.
        gone.retain(|other| other.decision.guard.is_none() && names_table(&other.decision.table, &table.name()));
        if ours.len() > 1 || (ours.is_empty() && !gone.is_empty() && !may_write(&case_id)) {
            gone.clear();
        }
        if !ours.is_empty() {
            firing.require_genuine()?;
        }
        // Under a deferrable key, two rows can have the same key. Prefer the decision whose event was written by the
        // same transaction as this row.
        let likeness = |recorded: &Recorded| (recorded.writer.0 == row.writer(), !recorded.writer.1, recorded.seq);
        gone.extend(ours.into_iter().max_by_key(likeness));
        if gone.is_empty() {
            return Ok(false);
        }
        let record = |lock: &CaseLock| {
            gone.into_iter().try_for_each(|recorded| {
                let decision = decisions::find(lock, recorded.seq)?.unwrap_or_default();
                let act = Act::Delete { is_void: decision.is_overturned() || !decision.is_in_force() };
                let held = scope::at(Instant::Fresh, || firing.pass_change(lock, &act, || Ok(None)))?;
                let is_unseen = recorded.decision.guard.is_some()
                    && firing.journalled(&case_id, recorded.seq).has_unseen_change(row)?;
                decisions::record_deletion(lock, recorded, held, is_unseen)
            })
        };
        firing.with_lock(&case_id, actor, record).map(|()| true)
    })
}

fn may_write(case_id: &CaseId) -> bool {
    let reaches = || Caller::writer("journal").and_then(|caller| caller.reaches(case_id, caller.sight_to_write()));
    pg::attempt(reaches).unwrap_or(false)
}
