//! What a guarded table was like when a row was recorded, which is stored beside the content.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
};

use credence_core::{Json, text::folded};
use serde::{Deserialize, Serialize};

use super::recording::{columns_in_content, is_decided_as_spelled, literal};
use crate::{
    error::Result,
    pg::{self, Relation, catalog},
    store::{contents::Stored, guards::Guard},
};

#[derive(Default, Serialize, Deserialize)]
pub struct Shape {
    table: u32,
    /// Each column's number and type.
    columns: BTreeMap<String, (i16, String)>,
    /// The test for a row that has one of the guard's outcomes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    decided: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope_column: Option<String>,
}

impl Shape {
    pub fn of(table: &Relation, guard: &Guard) -> Self {
        Self::with(table, guard, &[])
    }

    fn with(table: &Relation, guard: &Guard, more: &[String]) -> Self {
        let describe = |name: String| table.column(&name).map(|column| (name, (column.number, column.type_name())));
        let columns = columns_in_content(table, guard).into_iter().chain(more.to_vec()).filter_map(describe).collect();
        Self {
            table: table.oid.to_u32(),
            columns,
            decided: is_decided_as_spelled(table, guard),
            scope_column: guard.options.scope_column.clone(),
        }
    }

    pub fn stored_with(content: &Stored) -> Option<Self> {
        serde_json::from_str(content.columns.as_deref()?).ok()
    }

    /// Whether the same values count as outcomes as in the earlier shape. If not, a row's value may have become an
    /// outcome without the row changing.
    pub fn keeps_outcomes(&self, then: &Self) -> bool {
        self.decided == then.decided
    }

    /// The outcome column is not stored by itself, so it is read from the start of the test in `decided`.
    pub fn outcome_column(&self) -> Option<&String> {
        let test = self.decided.as_ref()?.trim_start_matches('(');
        self.columns.keys().find(|name| test.starts_with(&format!("{}::", catalog::quote(name))))
    }

    /// Whether this text was one of the outcomes. They are read from the literals of the test in `decided`.
    pub fn has_outcome(&self, text: &str) -> bool {
        let names = |test: &String| folded(test).contains(&folded(&literal(&folded(text))));
        self.decided.as_ref().is_some_and(|test| test.ends_with(" IS NOT NULL") || names(test))
    }

    pub fn type_of(&self, name: &str) -> Option<&String> {
        self.columns.get(name).map(|(_, type_name)| type_name)
    }

    /// Whether the column of this name is known to have been added since.
    pub fn is_replaced(&self, table: &Relation, name: &str) -> bool {
        let numbers = self.columns.get(name).zip(table.column(name)).filter(|_| self.table == table.oid.to_u32());
        numbers.is_some_and(|((then, _), now)| *then != now.number)
    }

    /// The present name of a recorded column: the same name if the table still has it, or else the column's new name.
    /// None if it was dropped. Also None if it was renamed and the table then restored, since a restore renumbers the
    /// columns.
    pub fn present_name(&self, table: &Relation, name: &str) -> Option<String> {
        if table.column(name).is_some() {
            return Some(name.into());
        }
        let (number, _) = self.columns.get(name).filter(|_| self.table == table.oid.to_u32())?;
        table.column_names().into_iter().find(|name| table.column(name).is_some_and(|column| column.number == *number))
    }
}

/// `more` has the columns that the value records beyond the guard's own.
pub(super) fn content(table: &Relation, guard: &Guard, more: &[String], value: &impl Serialize) -> Result<Stored> {
    type ByTableAndGuard = HashMap<(u32, String), String>;
    thread_local! {
        /// For one state of the catalog.
        static SHAPES: RefCell<(u64, ByTableAndGuard)> = RefCell::default();
    }
    let (generation, place) = (pg::catalog_generation(), (table.oid.to_u32(), guard.id.clone()));
    let (known_in, mut shapes) = SHAPES.take();
    if known_in != generation {
        shapes.clear();
    }
    let describe = || Json::of(&Shape::with(table, guard, more)).as_str().to_owned();
    let shape = if more.is_empty() { shapes.entry(place).or_insert_with(describe).clone() } else { describe() };
    SHAPES.set((generation, shapes));
    Ok(Stored { columns: Some(shape), ..Stored::new(value)? })
}
