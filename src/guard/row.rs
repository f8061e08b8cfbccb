//! What a guarded row says, and what the journal says of it.

use credence_core::{Hash, Json, text::quoted};

use super::{Firing, key, recording};
use crate::{
    error::{Error, Result},
    pg::{
        Tuple,
        scope::{self, Instant},
    },
    store::{
        self, CaseId,
        decisions::{self, Recorded},
    },
};

/// A row's last decision.
pub(super) struct Last {
    pub case_id: CaseId,
    pub recorded: Recorded,
    /// Whether the row has since left the outcomes.
    pub has_ended: bool,
}

impl Firing<'_> {
    pub(super) fn case(&self, row: &Tuple) -> Result<String> {
        let column = &self.guard.case_column;
        row.text(column)?
            .ok_or_else(|| Error::bad_argument(format!("a decision's {} must not be NULL", quoted(column))))
    }

    fn json(row: &Tuple, column: Option<&String>, name: &str) -> Result<Option<Json>> {
        column.map(|column| row.get(column)).transpose()?.flatten().map(|value| value.limited_json(name)).transpose()
    }

    pub(super) fn meta(&self, row: &Tuple) -> Result<Option<Json>> {
        Self::json(row, self.guard.meta_column.as_ref(), "meta")
    }

    pub(super) fn scope(&self, row: &Tuple) -> Result<Option<Json>> {
        Ok(Self::json(row, self.guard.options.scope_column.as_ref(), "scope")?.filter(|scope| !scope.is_null()))
    }

    /// The text in the snapshot column. An empty one, which ORMs write for "not set", is none.
    pub(super) fn snapshot(&self, row: &Tuple) -> Result<Option<String>> {
        Ok(row.text(&self.guard.snapshot_column)?.filter(|id| !id.is_empty()))
    }

    pub(super) fn has_outcomes(&self) -> bool {
        self.guard.options.outcome_column.is_some()
    }

    /// Whether the row has one of the outcomes. Without an outcome column, every row has.
    pub(super) fn is_decided(&self, row: &Tuple) -> Result<bool> {
        let Some(column) = &self.guard.options.outcome_column else { return Ok(true) };
        let Some(outcome) = row.text(column)? else { return Ok(false) };
        let Some(outcomes) = &self.guard.options.outcomes else { return Ok(true) };
        Ok(outcomes.contains(&outcome) || recording::equals_any(self.trigger.column(column)?, &outcome, outcomes)?)
    }

    /// Whether this is an INSERT that is a decision whatever its row has.
    pub(super) fn always_decides(&self) -> bool {
        self.trigger.old_row().is_none() && self.guard.decides_on_every_insert()
    }

    pub(super) fn inserts_decision(&self, row: &Tuple) -> Result<bool> {
        Ok(self.guard.decides_on_every_insert() || self.is_decided(row)?)
    }

    pub(super) fn changes_outcome(&self, old: &Tuple, new: &Tuple) -> Result<bool> {
        let Some(column) = &self.guard.options.outcome_column else { return Ok(false) };
        Ok(match (old.text(column)?, new.text(column)?) {
            // Another spelling of the same outcome decides a row that has no decision yet.
            (Some(before), Some(now)) if before != now => {
                !recording::equals_any(self.trigger.column(column)?, &before, &[now])?
                    || self.last_decision(old)?.is_none_or(|last| last.has_ended)
            }
            (before, now) => before != now,
        })
    }

    /// None if the row has had no decision. The snapshot column only says in which case to look.
    pub(super) fn last_decision(&self, row: &Tuple) -> Result<Option<Last>> {
        let Some(id) = self.snapshot(row)?.and_then(|id| id.parse::<Hash>().ok()) else { return Ok(None) };
        let last = scope::at(Instant::Fresh, || {
            let Some(store::SnapshotRow { case_id, .. }) = store::snapshot_row(id)? else { return Ok(None) };
            let (key, guard_ids) = (key::of(&self.guard, row)?, self.guard_ids()?);
            let last_under = |key: &Json| -> Result<_> {
                Ok(decisions::last_of_row(&case_id, &guard_ids, key)?.filter(|last| last.0.snapshot_id == id))
            };
            let mut last = last_under(&key)?;
            // The key may have had other columns or types, or have been shared for a while under a deferrable constraint.
            if last.is_none() {
                for former in self.former_keys(&guard_ids, &case_id, row)? {
                    last = last.or(last_under(&former)?);
                }
            }
            if last.is_none() && self.is_decided(row)? {
                let mut shared = decisions::with_key(&case_id, id, &key)?.into_iter();
                last = last.or(shared.rfind(|recorded| recorded.is_by(&guard_ids)).map(|recorded| (recorded, false)));
            }
            Ok::<_, Error>(last.map(|(recorded, has_ended)| Last { case_id, recorded, has_ended }))
        })?;
        last.as_ref().map(|_| self.require_genuine()).transpose()?;
        Ok(last)
    }

    /// Whether the update clears the outcome and scope of a decision that this transaction has just erased. That is part
    /// of the erasure: the decision was neither amended nor taken back.
    pub(super) fn is_blanked_by_erasure(&self, old: &Tuple, new: &Tuple) -> Result<bool> {
        let Some(outcome) = &self.guard.options.outcome_column else { return Ok(false) };
        if new.text(outcome)?.is_some()
            || self.scope(new)?.is_some()
            || self.snapshot(old)? != self.snapshot(new)?
            || self.changed_tie(old, new, None)?.is_some()
        {
            return Ok(false);
        }
        let Some(last) = self.last_decision(old)? else { return Ok(false) };
        scope::at(Instant::Fresh, || store::journal::is_being_erased(&last.case_id))
    }

    /// The first of the columns that tie a row to its decision which the update changes. `snapshot` is what the new
    /// row will have in that column, or None if it gets a new decision.
    pub(super) fn changed_tie(
        &self,
        old: &Tuple,
        new: &Tuple,
        snapshot: Option<&Option<String>>,
    ) -> Result<Option<&str>> {
        for column in self.guard.key_columns.iter().chain([&self.guard.case_column]) {
            if old.text(column)? != new.text(column)? {
                return Ok(Some(column));
            }
        }
        Ok(match snapshot {
            Some(snapshot) if *snapshot != self.snapshot(old)? => Some(&self.guard.snapshot_column),
            Some(_) if self.scope(old)? != self.scope(new)? => self.guard.options.scope_column.as_deref(),
            _ => None,
        })
    }

    pub(super) fn tie_error(&self, column: &str) -> Result<Error> {
        let message = format!("column {} of guarded table {} cannot be updated", quoted(column), self.table()?.name());
        Ok(match self.has_outcomes() {
            true => Error::wrong_state(message)
                .detail("The row has had a decision, so its key and case are part of the journal.")
                .hint("Its snapshot and scope change only together with a new outcome."),
            false => Error::wrong_state(message)
                .detail("A decision's key, case and snapshot are part of the journal.")
                .hint("Insert a new decision."),
        })
    }
}
