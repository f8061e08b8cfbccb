//! Whether a row has the terms of a proposal.
//!
//! Each member of the terms that names a column must equal that column, and the rest must equal the row's `detail`.

use std::{collections::BTreeMap, marker::PhantomData};

use crate::{Json, interrupt::Cancellable};

pub const DETAIL: &str = "detail";

pub trait Row {
    type Error;

    /// None if there is no such column.
    fn cell(&self, column: &str) -> Result<Option<Json>, Self::Error>;

    /// Whether a term that differs from the column's cell is only another spelling of it.
    fn is_spelling(&self, _column: &str, _cell: &Json, _term: &Json) -> bool {
        false
    }

    /// JSON's null if the row has no such column of JSON.
    fn detail(&self) -> Result<Json, Self::Error>;
}

/// A row that is only JSON, as the journal has it or a user's own trigger gave it. Reading it never fails, so `E` is
/// whatever error type the caller uses.
pub struct JsonRow<E>(pub BTreeMap<String, Json>, PhantomData<E>);

impl<E> JsonRow<E> {
    pub fn new(members: BTreeMap<String, Json>) -> Self {
        Self(members, PhantomData)
    }
}

impl<E> Row for JsonRow<E> {
    type Error = E;

    fn cell(&self, column: &str) -> Result<Option<Json>, E> {
        Ok(self.0.get(column).cloned())
    }

    fn detail(&self) -> Result<Json, E> {
        Ok(self.0.get(DETAIL).filter(|detail| detail.is_object()).cloned().unwrap_or_default())
    }
}

/// How a row fits some terms. The text is the name of the first member that does not fit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fit {
    Exact,
    /// The row has every term, but says more.
    Wider(String),
    Other(String),
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Terms(BTreeMap<String, Json>);

impl Terms {
    pub fn of(detail: &Json) -> Self {
        Self(detail.members())
    }

    /// A model that must fill in every member writes null for one that it does not need, so those are not counted.
    pub fn count(&self) -> usize {
        self.0.values().filter(|term| !term.is_null()).count()
    }

    pub fn fit<R: Row>(&self, row: &R) -> Result<Fit, R::Error> {
        let detail = row.detail()?;
        let (mut further, mut wider) = (BTreeMap::new(), None);
        if !self.0.get(DETAIL).is_some_and(|term| *term == detail) {
            further = if detail.is_null() { further } else { detail.members() };
            wider = (!detail.is_null() && !detail.is_object()).then_some(DETAIL);
        }
        for (name, term) in self.0.iter().cancellable() {
            let repeated = further.remove(name).unwrap_or_default();
            let is_met = match row.cell(name)? {
                // A generated column may have its value from the detail, which then has it too.
                Some(cell) => {
                    (cell == *term || row.is_spelling(name, &cell, term)) && (repeated.is_null() || repeated == *term)
                }
                None => repeated == *term,
            };
            match is_met {
                true => {}
                false if term.is_null() => wider = Some(name),
                false => return Ok(Fit::Other(name.clone())),
            }
        }
        let added = || further.into_iter().find(|(_, value)| !value.is_null()).map(|(name, _)| name);
        Ok(wider.map(Into::into).or_else(added).map_or(Fit::Exact, Fit::Wider))
    }

    /// Whether there are any terms, and the row has all of them. Anything else in the row is ignored.
    pub fn describe<R: Row>(&self, row: &R) -> Result<bool, R::Error> {
        Ok(self.count() > 0 && !matches!(self.fit(row)?, Fit::Other(_)))
    }

    /// Whether an update changes anything that they name.
    pub fn are_touched<R: Row>(&self, before: &R, after: &R) -> Result<bool, R::Error> {
        let (was, is) = (before.detail()?.members(), after.detail()?.members());
        for name in self.0.keys().cancellable() {
            if before.cell(name)? != after.cell(name)? || was.get(name) != is.get(name) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
