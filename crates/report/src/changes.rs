//! A comparison of two states, as a page shows it.

use credence_core::{
    diff::{Diff, Flag},
    render::{Changes, Line, Section, phrases},
};

use crate::{Listing, journal::Journal};

pub struct ChangesView {
    pub sections: Vec<(&'static str, Listing<Line>)>,
    /// What could not be compared. These are never cut.
    pub gaps: Vec<Flag>,
    /// Whether the world changed, and in what way.
    pub world: String,
}

impl ChangesView {
    /// Keeps at most `most` lines of each section.
    pub fn of(journal: &Journal, mut diff: Diff, most: usize) -> Self {
        // These labels were told apart across the whole case, so a document has one name all over the page.
        for (reference, label) in &mut diff.names {
            if let Some(described) = journal.source_labels.get(reference) {
                label.clone_from(described);
            }
        }
        Self::as_named(&diff, most)
    }

    /// With the labels that the diff has.
    pub fn as_named(diff: &Diff, most: usize) -> Self {
        let changes = Changes::of(diff);
        let sections = changes.moved().into_iter().map(|Section { heading, lines, count }| match count {
            Some(count) => (heading, Listing { shown: lines.take(most).collect(), more: count.saturating_sub(most) }),
            None => (heading, Listing::first(lines, most)),
        });
        let sections = sections.filter(|(_, lines)| lines.total() > 0).collect();
        Self { sections, gaps: diff.flags().collect(), world: changes.world() }
    }

    pub fn gap_names(&self) -> String {
        self.gaps.iter().map(|flag| flag.section()).collect::<Vec<_>>().join(", ")
    }

    pub fn gap_sentences(&self) -> impl Iterator<Item = &'static str> {
        self.gaps.iter().copied().map(phrases::flag)
    }
}
