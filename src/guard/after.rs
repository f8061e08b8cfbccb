//! After a row is written: journalling a decision.

use credence_core::{
    Json,
    history::consent::Request,
    journal::{DecisionDetail, content::Decided},
};

use super::{Firing, key, passage::pass_decision, recording, row::Last, shape};
use crate::{
    error::{Error, Result},
    pg::Tuple,
    record::approvals::Check,
    store::{decision_tables, decisions, proposals},
};

impl Firing<'_> {
    pub(super) fn after_insert(&self, row: &Tuple) -> Result<()> {
        if self.inserts_decision(row)? { self.record(row, None, false) } else { Ok(()) }
    }

    pub(super) fn after_update(&self, old: &Tuple, new: &Tuple) -> Result<()> {
        let changes_outcome = self.changes_outcome(old, new)?;
        let decides = changes_outcome && self.is_decided(new)?;
        let tie = self.changed_tie(old, new, (!decides).then_some(&self.snapshot(new)?))?;
        if let Some(column) = tie.filter(|_| !self.has_outcomes()) {
            return Err(self.tie_error(column)?);
        }
        if tie.is_some() {
            let (before, now) = (key::of(&self.guard, old)?, key::of(&self.guard, new)?);
            self.move_note(&before, Some(&now))?;
        }
        if !decides && self.snapshot(old)?.is_none() {
            return Ok(());
        }
        match (self.last_decision(old)?, tie) {
            (Some(_), Some(column)) => Err(self.tie_error(column)?),
            (None, _) if decides => self.record(new, None, false),
            (Some(Last { case_id, recorded, .. }), _) if decides => {
                self.record(new, Some(recorded.seq), self.journalled(&case_id, recorded.seq).has_unseen_change(old)?)
            }
            (Some(last), _) if !last.has_ended => self.follow_update(&last, old, new, changes_outcome),
            _ => Ok(()),
        }
    }

    /// For a row that was decided before the guard, and now has another key or none.
    pub(super) fn move_note(&self, old: &Json, new: Option<&Json>) -> Result<()> {
        if Some(old) == new { Ok(()) } else { decision_tables::move_note(self.table()?.oid, old, new) }
    }

    fn record(&self, row: &Tuple, supersedes: Option<i64>, unseen_change: bool) -> Result<()> {
        let table = self.table()?;
        let unfrozen = || {
            let message =
                format!("a row of {} does not have the case, snapshot and meta that were frozen for it", table.name());
            Error::wrong_state(message)
                .hint("Enable the trigger zz_credence_freeze, and let triggers that set those columns sort before it.")
        };
        self.case(row)?;
        let id = self.snapshot(row)?.ok_or_else(unfrozen)?;
        let admission = self.take_admission(row, &id)?.ok_or_else(unfrozen)?;
        let (key, decided) = (key::of(&self.guard, row)?, self.decided(row)?);
        let outcome = decided.as_ref().and_then(|decided| decided.outcome.as_text());
        let needs_approval = self.needs_approval(row)? || self.has_come_to_need_approval(row)?;
        let needs_approval = self.asks_for_approval().then_some(needs_approval);
        self.with_lock(&admission.case_id, self.trigger.acting_role(), |lock| {
            let named = self.table_at_gate(lock)?;
            let check = Check::new(lock.case_id);
            let request = Request {
                proposals: &*proposals::of(lock)?,
                outcome: self.outcome(outcome.as_deref()),
                row: &self.as_written(row),
                differences: &|proposal| check.against_snapshot(proposal, admission.frozen),
            };
            let oversight = admission.oversight.as_deref();
            let passed = pass_decision(self.guard.rules(), lock, oversight, (&named, needs_approval), &request)?;
            let basis = admission.basis.as_ref().map_err(Error::clone)?;
            let decision = DecisionDetail {
                at_commit: basis.is_earlier.then_some(admission.frozen),
                guard: Some(self.guard.id.clone()),
                held: oversight.map(|oversight| oversight.held),
                key: key.clone(),
                proposal_seq: passed.approval,
                read: Some(basis.is_read),
                supersedes,
                table: named.name.clone(),
                unseen_change,
                ..DecisionDetail::default()
            };
            let content =
                decided.as_ref().map(|decided| shape::content(&table, &self.guard, &[], decided)).transpose()?;
            decisions::record(lock, (id.parse()?, &basis.outline), decision, passed.is_marked, content.as_ref())
        })?;

        // Another trigger of the same statement may have deleted or changed the row already.
        match self.take_deleted(&key) {
            _ if self.trigger.row_is_current() => Ok(()),
            true => self.after_delete(row),
            false => self.last_decision(row)?.map_or(Ok(()), |last| self.catch_up(&last, row)),
        }
    }

    /// None for a guard that records no columns.
    fn decided(&self, row: &Tuple) -> Result<Option<Decided>> {
        if self.guard.options.record_columns.is_none() {
            return Ok(None);
        }
        let recorded = self.recorded_columns(row, &[])?;
        let outcome = |column: &String| -> Result<Json> {
            let known = recorded.members().remove(column);
            let own =
                || Ok(recording::object(row, std::slice::from_ref(column), "an outcome")?.members().remove(column));
            Ok(known.map_or_else(own, |known| Ok::<_, Error>(Some(known)))?.unwrap_or_default())
        };
        let outcome = self.guard.options.outcome_column.as_ref().map(outcome).transpose()?.unwrap_or_default();
        Ok(Some(Decided { outcome, row: recorded, scope: self.scope(row)?.unwrap_or_default() }))
    }
}
