//! Whether a row has the terms of a proposal.
//!
//! Each member of the terms that names a column must equal that column, and the rest must equal the row's `detail`.

use std::collections::BTreeMap;

use crate::{Json, interrupt::Cancellable};

pub const DETAIL: &str = "detail";

pub trait Row {
    type Error;

    /// Whether the column has this value. None if there is no such column.
    fn has(&self, column: &str, value: &Json) -> Result<Option<bool>, Self::Error>;

    /// JSON's null if the row has no such column of JSON.
    fn detail(&self) -> Result<Json, Self::Error>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Exact,
    /// The row has every term, but its `detail` says more.
    Wider,
    Other,
}

/// A model that must fill in every member writes null for one that it does not need.
fn given_members(object: &Json) -> BTreeMap<String, Json> {
    object.members().into_iter().filter(|(_, value)| !value.is_null()).collect()
}

pub(super) fn count_terms(terms: Option<&Json>) -> usize {
    terms.map_or(0, |terms| given_members(terms).len())
}

pub(super) fn fit<R: Row>(terms: Option<&Json>, row: &R) -> Result<Fit, R::Error> {
    let detail = row.detail()?;
    let (mut further, mut is_detail_named) = (given_members(&detail), false);
    for (name, term) in terms.map(Json::members).into_iter().flatten().cancellable() {
        let repeated = further.remove(&name);
        let is_met = match row.has(&name, &term)? {
            // A generated column may have its value from the detail, which then has it too.
            Some(has) => has && (name == DETAIL || repeated.is_none_or(|repeated| repeated == term)),
            None => repeated.unwrap_or_default() == term,
        };
        if !is_met {
            return Ok(Fit::Other);
        }
        is_detail_named |= name == DETAIL && term == detail;
    }
    let says_more = !further.is_empty() || !(detail.is_null() || detail.is_object());
    Ok(if says_more && !is_detail_named { Fit::Wider } else { Fit::Exact })
}
