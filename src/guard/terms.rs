//! A row, as it is compared with the terms of a proposal.

use std::{cell::RefCell, collections::HashMap};

use credence_core::{
    Json,
    history::{
        consent::Outcome,
        terms::{DETAIL, Row},
    },
};

use super::{Firing, recording};
use crate::{
    error::{Error, Result},
    pg::{
        self, Tuple,
        catalog::{Column, JSONBOID, JSONOID},
        scope::{self, Instant},
    },
};

/// PostgreSQL reads these as times, but a term must mean the same on every day.
const RELATIVE_TIMES: [&str; 4] = ["now", "today", "tomorrow", "yesterday"];

fn is_json(column: Column) -> bool {
    matches!(column.base_type, JSONBOID | JSONOID)
}

/// A row of a guarded table. All its columns count, whether the guard records them or not.
pub(super) struct GuardedRow<'a> {
    firing: &'a Firing<'a>,
    row: &'a Tuple<'a>,
    /// Whether it is read from the table, because another trigger has updated it again.
    is_reread: bool,
    cells: RefCell<HashMap<String, Json>>,
}

impl<'a> Firing<'a> {
    pub(super) fn as_written(&'a self, row: &'a Tuple<'a>) -> GuardedRow<'a> {
        GuardedRow { firing: self, row, is_reread: false, cells: RefCell::default() }
    }

    pub(super) fn as_latest(&'a self, row: &'a Tuple<'a>) -> GuardedRow<'a> {
        GuardedRow { is_reread: !self.trigger.row_is_current(), ..self.as_written(row) }
    }

    /// `text` is that of the row's outcome, as the journal has it.
    pub(super) fn outcome<'t>(&self, text: Option<&'t str>) -> Outcome<'t> {
        text.map_or(if self.has_outcomes() { Outcome::Null } else { Outcome::NoColumn }, Outcome::Is)
    }
}

impl GuardedRow<'_> {
    fn read(&self, name: &str, column: Column) -> Result<Json> {
        if let Some(known) = self.cells.borrow().get(name) {
            return Ok(known.clone());
        }
        let (Self { firing, row, .. }, names) = (self, [name.to_owned()]);
        let member = |object: Json| object.members().remove(name).unwrap_or_default();
        let cell = if self.is_reread {
            let key = firing.key_texts(row)?;
            member(scope::at(Instant::Fresh, || firing.read_row(&key, &names))?.unwrap_or_default())
        } else if column.is_virtual {
            let parse = |text: String| if is_json(column) { Json::parse(&text) } else { Ok(Json::of(&text)) };
            row.text(name)?.map(parse).transpose()?.unwrap_or_default()
        } else {
            member(recording::object(row, &names, "a column that a proposal names")?)
        };
        self.cells.borrow_mut().insert(name.into(), cell.clone());
        Ok(cell)
    }
}

impl Row for GuardedRow<'_> {
    type Error = Error;

    fn cell(&self, name: &str) -> Result<Option<Json>> {
        self.firing.trigger.column(name).ok().map(|column| self.read(name, column)).transpose()
    }

    /// A string is read as the column's type reads it, so a time or a uuid may be spelled in any way.
    fn is_spelling(&self, name: &str, cell: &Json, term: &Json) -> bool {
        let has_string = [cell, term].iter().any(|json| json.as_str().starts_with('"'));
        let column = self.firing.trigger.column(name).ok().filter(|column| has_string && !is_json(*column));
        let Some((column, (own, given))) = column.zip(cell.as_text().zip(term.as_text())) else { return false };
        let is_relative = RELATIVE_TIMES.iter().any(|word| given.to_lowercase().contains(word));
        own == given
            || (!is_relative && pg::attempt(|| recording::is_equal_by_type(column, &own, &[given])).unwrap_or(false))
    }

    fn detail(&self) -> Result<Json> {
        let column = self.firing.trigger.column(DETAIL).ok().filter(|column| is_json(*column));
        column.map_or(Ok(Json::null()), |column| self.read(DETAIL, column))
    }
}
