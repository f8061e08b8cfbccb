//! After a row is written: journalling a decision or an amendment.

use credence_core::{
    Json,
    history::gate::Act,
    journal::{
        DecisionDetail,
        content::{Amended, Decided},
    },
};

use super::{Firing, key, passage::pass_decision, recording, row::Last};
use crate::{
    error::{Error, Result},
    pg::{
        Tuple,
        scope::{self, Instant},
    },
    store::{CaseLock, decisions, guards::Guard, journal},
};

impl Firing<'_> {
    pub(super) fn after_insert(&self, row: &Tuple) -> Result<()> {
        if self.inserts_decision(row)? { self.record(row, None) } else { Ok(()) }
    }

    pub(super) fn after_update(&self, old: &Tuple, new: &Tuple) -> Result<()> {
        let changes_outcome = self.changes_outcome(old, new)?;
        let decides = changes_outcome && self.is_decided(new)?;
        let tie = self.changed_tie(old, new, (!decides).then_some(&self.snapshot(new)?))?;
        if let Some(column) = tie.filter(|_| !self.has_outcomes()) {
            return Err(self.tie_error(column)?);
        }
        let comes_to_need_approval = self.needs_approval(new)? && !self.needs_approval(old)?;
        let is_followed = self.guard.options.record_columns.is_some() || comes_to_need_approval;
        if !is_followed || (!decides && self.snapshot(old)?.is_none()) {
            return Ok(());
        }
        let last = self.last_decision(old)?;
        match (last, tie) {
            (Some(_), Some(column)) => Err(self.tie_error(column)?),
            (last, _) if decides => self.record(new, last.map(|last| last.recorded.seq)),
            (Some(last), _) if !last.has_ended => {
                let (before, now) = (self.recorded_columns(old)?, self.recorded_columns(new)?);
                if !changes_outcome && !comes_to_need_approval && before == now {
                    return Ok(());
                }
                // Another trigger of the statement may have changed the row again, and have journalled that already.
                let latest = if self.trigger.row_is_current() { now } else { self.as_it_is_now(new)? };
                self.amend(&last, latest, changes_outcome, comes_to_need_approval)
            }
            _ => Ok(()),
        }
    }

    fn record(&self, row: &Tuple, supersedes: Option<i64>) -> Result<()> {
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
        self.with_lock(&admission.case_id, self.trigger.acting_role(), |lock| {
            let named = self.table_at_gate(lock)?;
            let act = Act::Decide { table: &named, outcome: outcome.as_deref(), needs_approval };
            let is_marked = pass_decision(self.guard.rules(), lock, admission.oversight.as_deref(), &act)?;
            let basis = admission.basis.as_ref().map_err(Error::clone)?;
            let decision = DecisionDetail {
                at_commit: basis.is_earlier.then_some(admission.frozen),
                guard: Some(self.guard.id.clone()),
                held: admission.oversight.as_ref().map(|oversight| oversight.held),
                key: key.clone(),
                read: Some(basis.is_read),
                supersedes,
                table: named.name.clone(),
                ..DecisionDetail::default()
            };
            let content =
                decided.as_ref().map(|decided| recording::content(&table, &self.guard, decided)).transpose()?;
            decisions::record(lock, (id.parse()?, &basis.outline), decision, is_marked, content.as_ref())
        })?;

        // Another trigger of the same statement may have deleted or changed the row already.
        match (self.take_deleted(&key), decided) {
            _ if self.trigger.row_is_current() => Ok(()),
            (true, _) => self.after_delete(row),
            (false, Some(decided)) => match (self.as_it_is_now(row)?, self.last_decision(row)?) {
                (latest, Some(last)) if latest != decided.row => self.amend(&last, latest, false, false),
                _ => Ok(()),
            },
            (false, None) => Ok(()),
        }
    }

    /// None for a guard that records no columns.
    fn decided(&self, row: &Tuple) -> Result<Option<Decided>> {
        if self.guard.options.record_columns.is_none() {
            return Ok(None);
        }
        let recorded = self.recorded_columns(row)?;
        let outcome = |column: &String| -> Result<Json> {
            let known = recorded.members().remove(column);
            let own =
                || Ok(recording::object(row, std::slice::from_ref(column), "an outcome")?.members().remove(column));
            Ok(known.map_or_else(own, |known| Ok::<_, Error>(Some(known)))?.unwrap_or_default())
        };
        let outcome = self.guard.options.outcome_column.as_ref().map(outcome).transpose()?.unwrap_or_default();
        Ok(Some(Decided { outcome, row: recorded, scope: self.scope(row)?.unwrap_or_default() }))
    }

    /// The recorded columns of a row that has been updated again. Its events would be out of order if that update had
    /// also changed what ties the row to its decision.
    fn as_it_is_now(&self, row: &Tuple) -> Result<Json> {
        let (table, key) = (self.table()?, self.key_texts(row)?);
        let Guard { case_column, snapshot_column, options, .. } = &self.guard;
        let ties =
            [case_column, snapshot_column].into_iter().chain(&options.outcome_column).chain(&options.scope_column);
        let ties: Vec<String> = ties.cloned().collect();
        let read = |names: &[String]| scope::at(Instant::Fresh, || self.read_row(&key, names));
        let is_same = read(&ties)? == Some(recording::object(row, &ties, "an outcome")?);
        let now = read(&recording::columns(&table, &self.guard))?.filter(|_| is_same);
        now.ok_or_else(|| {
            Error::wrong_state(format!(
                "a trigger changed the decision of a row of {} before it was journalled",
                table.name()
            ))
            .hint("Let triggers leave the row's key, case, outcome, snapshot and scope alone until the statement has ended.")
        })
    }

    fn amend(&self, last: &Last, row: Json, ends: bool, comes_to_need_approval: bool) -> Result<()> {
        let Last { case_id, recorded, .. } = last;
        let amend = |lock: &CaseLock| {
            let held = self.pass_change(lock, recorded.seq, |decision| match ends {
                true => Act::LeaveOutcomes { is_overturned: decision.is_overturned() },
                false => Act::Amend { comes_to_need_approval },
            })?;
            let is_erased = recorded.seq < journal::last_erasure(case_id)?;
            let content = (!is_erased).then(|| recording::content(&self.table()?, &self.guard, &Amended { row }));
            decisions::record_amendment(lock, recorded, held, ends, content.transpose()?.as_ref())
        };
        self.with_lock(case_id, self.trigger.acting_role(), |lock| scope::at(Instant::Fresh, || amend(lock)))
    }
}
