//! Compares the columns of a guarded row with the content of its decision.

use std::collections::BTreeMap;

use credence_core::{
    Json,
    journal::{
        Recorded,
        content::{Amended, Decided},
    },
};
use serde::Deserialize;

use crate::{
    error::Result,
    guard::recording::{self, Shape},
    pg::{Relation, catalog},
    store::{
        CaseId,
        contents::{self, Stored},
        guards::Guard,
    },
};

pub struct Comparison<'a> {
    table: &'a Relation,
    guard: &'a Guard,
    case_id: &'a CaseId,
    shape: Shape,
}

impl<'a> Comparison<'a> {
    pub fn new(table: &'a Relation, guard: &'a Guard, case_id: &'a CaseId) -> Self {
        Self { table, guard, case_id, shape: Shape::of(table, guard) }
    }

    fn content(&self, seq: Option<i64>) -> Result<Option<Stored>> {
        Ok(seq.map(|seq| contents::get(self.case_id, seq)).transpose()?.flatten())
    }

    /// Whether the row was amended to a value that is no outcome, and the guard's outcomes have not changed since.
    pub fn left_outcomes(&self, recorded: &Recorded, row: &Json) -> Result<bool> {
        let stored = self.content(recorded.content_seq.filter(|_| recorded.superseded))?;
        let then = stored.as_ref().and_then(Shape::stored_with);
        // Release 0.2.0 took an outcome in other letters for none, so the row may still have the value that it left for.
        let outcome_in = |row: &Json| row.members().remove(self.guard.options.outcome_column.as_ref()?);
        let left_for = stored.and_then(|stored| outcome_in(&stored.read::<Amended>()?.row));
        let has_stayed = left_for.is_some() && left_for == outcome_in(row);
        Ok(recorded.superseded && !has_stayed && then.is_none_or(|then| self.shape.keeps_outcomes(&then)))
    }

    /// The columns in which a row differs from the journal. A row whose decision was superseded may change freely.
    pub fn changed_columns(&self, recorded: &Recorded, row: &Json) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct WithRow {
            row: Json,
        }
        let Some(stored) = self.content(recorded.content_seq.filter(|_| !recorded.superseded))? else {
            return Ok(Vec::new());
        };
        let (then, followed) = (Shape::stored_with(&stored), recording::columns(self.table, self.guard));
        let (mut now, mut before) =
            (row.members(), stored.read().map(|WithRow { row }| row.members()).unwrap_or_default());
        before
            .retain(|name, _| followed.contains(name) && then.as_ref().is_none_or(|then| self.shape.keeps(then, name)));
        let mut changed: Vec<_> = before
            .into_iter()
            .filter(|(name, was)| now.remove(name).is_some_and(|now| now != *was))
            .map(|(name, _)| name)
            .collect();
        if !now.is_empty() {
            changed.extend(self.changed_outcome_and_scope(recorded, &now)?);
        }
        Ok(changed)
    }

    /// Compares the outcome and the scope, which a decision records even if they are not among `record_columns`.
    fn changed_outcome_and_scope(&self, recorded: &Recorded, now: &BTreeMap<String, Json>) -> Result<Vec<String>> {
        let stored = self.content(Some(recorded.seq))?;
        let Some((decided, then)) = stored.and_then(|stored| stored.read::<Decided>().zip(Shape::stored_with(&stored)))
        else {
            return Ok(Vec::new());
        };
        let value_of = |name: &String| now.get(name).filter(|_| self.shape.keeps(&then, name));
        let mut changed = Vec::new();
        if let Some(name) = self.guard.options.outcome_column.as_ref().filter(|_| self.shape.keeps_outcomes(&then))
            && let Some(outcome) = value_of(name)
            && !self.is_same_outcome(name, outcome, &decided.outcome)?
        {
            changed.push(name.clone());
        }
        let scope_column = then.scope_column.as_ref().filter(|_| then.scope_column == self.shape.scope_column);
        changed
            .extend(scope_column.filter(|name| value_of(name).is_some_and(|scope| *scope != decided.scope)).cloned());
        Ok(changed)
    }

    /// Uses the column's own equality, since an update to an equal value, such as a citext in capitals, adds no event.
    fn is_same_outcome(&self, name: &str, now: &Json, then: &Json) -> Result<bool> {
        match (self.table.column(name), now.as_text(), then.as_text()) {
            (Some(column), Some(a), Some(b)) if now != then && catalog::is_scalar(column.base_type) => {
                recording::equals_any(column, &a, &[b])
            }
            _ => Ok(now == then),
        }
    }
}
