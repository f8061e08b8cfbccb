//! After a row is written: journalling a decision or an amendment.

use credence_core::{
    Json,
    journal::{
        DecisionDetail,
        content::{Amended, Decided},
    },
    text::quoted,
};

use super::{Firing, key, recording, refusal, row::Last};
use crate::{
    access::Caller,
    binding::Ledger,
    error::{Error, Result},
    pg::{
        self, Tuple,
        scope::{self, Instant},
    },
    store::{CaseId, CaseLock, decisions, guards::Guard, journal},
};

impl Firing<'_> {
    pub(super) fn after_insert(&self, row: &Tuple) -> Result<()> {
        if self.is_decided(row)? { self.record(row, None) } else { Ok(()) }
    }

    pub(super) fn after_update(&self, old: &Tuple, new: &Tuple) -> Result<()> {
        let changes_outcome = self.changes_outcome(old, new)?;
        let decides = changes_outcome && self.is_decided(new)?;
        let tie = self.changed_tie(old, new, (!decides).then_some(&self.snapshot(new)?))?;
        if let Some(column) = tie.filter(|_| !self.has_outcomes()) {
            return Err(self.tie_error(column)?);
        }
        if self.guard.options.record_columns.is_none() || (!decides && self.snapshot(old)?.is_none()) {
            return Ok(());
        }
        let last = self.last_decision(old)?;
        match (last, tie) {
            (Some(_), Some(column)) => Err(self.tie_error(column)?),
            (last, _) if decides => self.record(new, last.map(|last| last.recorded.seq)),
            (Some(last), _) if !last.has_ended => {
                let (before, now) = (self.recorded_columns(old)?, self.recorded_columns(new)?);
                if !changes_outcome && before == now {
                    return Ok(());
                }
                // Another trigger of the statement may have changed the row again, and have journalled that already.
                let latest = if self.trigger.row_is_current() { now } else { self.as_it_is_now(new)? };
                self.amend(&last, latest, changes_outcome)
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
        let admission = self.take_verdict(row, &id)?.ok_or_else(unfrozen)??;
        let decision = DecisionDetail {
            at_commit: admission.at_commit,
            guard: Some(self.guard.id.clone()),
            held: admission.held,
            key: key::of(&self.guard, row)?,
            read: Some(admission.is_read),
            supersedes,
            table: table.name(),
            ..DecisionDetail::default()
        };
        let (key, decided) = (decision.key.clone(), self.decided(row)?);
        let content = decided.as_ref().map(|decided| recording::content(&table, &self.guard, decided)).transpose()?;
        let snapshot = (id.parse()?, &admission.outline);
        let record = |lock: &CaseLock| decisions::record(lock, snapshot, decision, content.as_ref());
        self.with_lock(&admission.case_id, self.trigger.acting_role(), record)?;

        // Another trigger of the same statement may have deleted or changed the row already.
        match (self.take_deleted(&key), decided) {
            _ if self.trigger.row_is_current() => Ok(()),
            (true, _) => self.after_delete(row),
            (false, Some(decided)) => match (self.as_it_is_now(row)?, self.last_decision(row)?) {
                (latest, Some(last)) if latest != decided.row => self.amend(&last, latest, false),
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

    fn amend(&self, Last { case_id, recorded, .. }: &Last, row: Json, ends: bool) -> Result<()> {
        let amend = |lock: &CaseLock| {
            if self.guard.refuses_on_hold() {
                require_not_held(case_id)?;
            }
            let is_erased = recorded.seq < journal::last_erasure(case_id)?;
            let content = (!is_erased).then(|| recording::content(&self.table()?, &self.guard, &Amended { row }));
            decisions::record_amendment(lock, recorded, ends, content.transpose()?.as_ref())
        };
        self.with_lock(case_id, self.trigger.acting_role(), |lock| scope::at(Instant::Fresh, || amend(lock)))
    }
}

/// Whoever may update the table can amend, but only those who reach the case are told why it is held.
fn require_not_held(case_id: &CaseId) -> Result<()> {
    let ledger = Ledger::open()?;
    let oversight = ledger.current_oversight(case_id)?;
    ledger.require_latest_holds(case_id, oversight.as_ref())?;
    let Some(refusal) = refusal::held(case_id, oversight.as_ref()) else { return Ok(()) };
    let reaches = || Caller::reader("read").and_then(|caller| caller.reaches(case_id, caller.sight_to_read()));
    if oversight.is_none() || pg::attempt(reaches).unwrap_or(false) {
        return Err(refusal);
    }
    Err(Error { message: format!("case {} is held", quoted(case_id)), detail: None, ..refusal })
}
