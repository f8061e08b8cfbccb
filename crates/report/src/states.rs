//! The payloads that a page shows or compares. They are kept as shared chunks, so memory grows with what changed.

use std::collections::HashMap;

use credence_core::{
    Error, Hash, Json, Result,
    chunk::{Snapshot, Tree},
    diff::{Diff, Labels, State, diff, no_comparator},
    history::CaseRecord,
    journal::content::Decided,
    payload::{Payload, Source},
};

use crate::journal::Journal;

/// Made by [`Case::states`](crate::case::Case::states).
pub struct States<'a> {
    journal: &'a Journal,
    /// What the page calls each source.
    pub(crate) labels: Labels,
    chunks: HashMap<Hash, Vec<u8>>,
}

impl<'a> States<'a> {
    pub(crate) fn new(journal: &'a Journal) -> Self {
        Self { journal, labels: journal.page_labels(), chunks: HashMap::new() }
    }

    pub(crate) fn add(&mut self, payload: &Payload) {
        let new: Vec<_> = Tree::of(payload).missing(|id| self.chunks.contains_key(id)).collect();
        self.chunks.extend(new);
    }

    /// None if either side was erased.
    pub fn diff(&self, from: Hash, to: Hash) -> Result<Option<Diff>> {
        let sides = self.snapshot(from)?.zip(self.snapshot(to)?);
        sides.map(|(from, to)| diff(State::Chunked(&from), State::Chunked(&to), &no_comparator)).transpose()
    }
}

impl CaseRecord for States<'_> {
    type Error = Error;

    /// A snapshot that was not rebuilt is an error, so that it cannot pass for an erased one.
    fn snapshot(&self, id: Hash) -> Result<Option<Snapshot<'_>>> {
        match Snapshot::open(&self.chunks, &self.journal.summary.case_id, id)? {
            None if !self.journal.is_erased(&id) => Err(Error::Invalid(format!("snapshot {id} was not rebuilt"))),
            found => Ok(found),
        }
    }

    fn scope(&self, seq: i64) -> Result<Json> {
        let scope = self.journal.row(seq).and_then(|row| Some(row.event().read::<Decided>().shown()?.scope.clone()));
        scope.ok_or_else(|| Error::Invalid(format!("seq {seq} has no decision's content")))
    }

    fn describe(&self, refs: &[&str]) -> Result<Vec<Source>> {
        Ok(self.journal.describe(refs))
    }
}
