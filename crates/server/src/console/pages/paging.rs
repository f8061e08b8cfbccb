//! One page of a long list.
//!
//! A page is named by the place of the item before it, and not by its number. So nothing is skipped when colleagues take
//! items off the pages before.

use serde::Deserialize;

use super::prelude::*;

#[derive(Deserialize, Default)]
pub struct Cursor {
    after: Option<String>,
    before: Option<String>,
}

pub struct Paging {
    skipped: usize,
    shown: usize,
    pub total: usize,
    first: String,
    last: String,
}

impl Cursor {
    /// `all` is sorted by its places. Past the end of a list that has shrunk, this gives the last page.
    pub fn cut<T>(&self, mut all: Vec<(String, T)>, size: usize) -> (Paging, Vec<T>) {
        let (total, up_to) = (all.len(), |place: &String| all.partition_point(|(other, _)| other <= place));
        let skipped = match (&self.after, &self.before) {
            (Some(after), _) if up_to(after) < total && after != Paging::END => up_to(after),
            (Some(_), _) => total.saturating_sub(size),
            (None, Some(before)) => all.partition_point(|(other, _)| other < before).saturating_sub(size),
            (None, None) => 0,
        };
        let (places, items): (Vec<_>, Vec<_>) = all.drain(skipped..).take(size).unzip();
        let [first, last] = [places.first(), places.last()].map(|place| place.cloned().unwrap_or_default());
        (Paging { skipped, shown: items.len(), total, first, last }, items)
    }
}

impl Paging {
    /// No item has this place.
    const END: &str = "end";

    pub fn has_more(&self) -> bool {
        self.skipped + self.shown < self.total
    }

    /// Each label with its address. `address` is that of the first page.
    pub fn links(&self, address: &str) -> Vec<(&'static str, String)> {
        let back = [("First", address.into()), ("Previous", links::with(address, "before", &self.first))];
        let on =
            [("Next", links::with(address, "after", &self.last)), ("Last", links::with(address, "after", Self::END))];
        back.into_iter().filter(|_| self.skipped > 0).chain(on.into_iter().filter(|_| self.has_more())).collect()
    }

    /// Such as `26–50 of 1,200`.
    pub fn range(&self) -> String {
        format!("{}–{} of {}", grouped(self.skipped + 1), grouped(self.skipped + self.shown), grouped(self.total))
    }
}
