//! A verified journal, with what its events' content says of sources.

use std::{
    collections::{BTreeMap, HashSet},
    convert::Infallible,
};

use credence_core::{
    Hash,
    bundle::{Row, Summary},
    diff::{Diff, Labels, label_sources, label_sources_in_full},
    history::Kept,
    journal::content::Described,
    payload::{Payload, Source},
};

/// Collects the rows of a bundle as they are verified.
#[derive(Default)]
pub struct JournalBuilder {
    rows: Vec<Row>,
    with_payload: HashSet<Hash>,
    sources: BTreeMap<String, Source>,
}

impl JournalBuilder {
    /// Hands back the row's payload, since few readers can afford to keep them all whole.
    pub fn push(&mut self, mut row: Row) -> Option<Payload> {
        let payload = row.payload.take();
        row.edits = Default::default();
        self.with_payload.extend(payload.as_ref().map(Payload::id));
        if row.entry.stores_content()
            && let Kept::Shown(Described { sources }) = row.event().read()
        {
            self.sources.extend(sources.into_iter().map(|source| (source.reference.clone(), source)));
        }
        self.rows.push(row);
        payload
    }

    /// Asks for the summary, which only a bundle that verified has.
    pub fn finish(self, summary: Summary) -> Journal {
        let Self { rows, with_payload, sources } = self;
        Journal { summary, rows, with_payload, sources }
    }
}

pub struct Journal {
    pub summary: Summary,
    /// Without their payloads.
    pub rows: Vec<Row>,
    with_payload: HashSet<Hash>,
    sources: BTreeMap<String, Source>,
}

impl Journal {
    pub fn row(&self, seq: i64) -> Option<&Row> {
        find(&self.rows, seq)
    }

    pub fn is_erased(&self, id: &Hash) -> bool {
        !self.with_payload.contains(id)
    }

    /// A different label for each source that the journal describes, cut to fit a terminal.
    pub fn source_labels(&self) -> Labels {
        label_sources(self.sources.keys().map(String::as_str), self.sources.values())
    }

    /// A different label for each source that the journal describes, with nothing cut.
    pub(crate) fn page_labels(&self) -> Labels {
        label_sources_in_full(self.sources.values())
    }

    /// Labels the diff's sources just as the database does.
    pub fn name_sources(&self, diff: &mut Diff) {
        let Ok(()) = diff.describe_sources(|refs| Ok::<_, Infallible>(self.describe(refs)));
    }

    pub fn describe(&self, refs: &[&str]) -> Vec<Source> {
        refs.iter().filter_map(|reference| self.sources.get(*reference)).cloned().collect()
    }
}

/// The rows are in order, and need not be the whole journal.
pub(crate) fn find(rows: &[Row], seq: i64) -> Option<&Row> {
    rows.binary_search_by_key(&seq, |row| row.entry.seq).ok().map(|place| &rows[place])
}
