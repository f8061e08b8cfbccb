//! Shows a ref by its label.

use super::{Contrast, Line, Role, words};
use crate::{
    diff::{Diff, Labels},
    interrupt::Cancellable,
    text::shortened,
};

/// How many documents or claims one line lists.
pub(super) const MOST_LISTED: usize = 10;

static NO_LABELS: Labels = Labels::new();

/// The labels of documents and claims, escaped and spelled so that no two look alike.
pub struct Names<'a> {
    documents: &'a Labels,
    claims: &'a Labels,
    /// A diff has one map for both kinds. Where a user gave a claim and a source one ref, the label is the source's.
    not_claims: foldhash::HashSet<&'a str>,
    contrast: Contrast<'a>,
}

impl Default for Names<'_> {
    fn default() -> Self {
        Self::of_documents(&NO_LABELS)
    }
}

impl<'a> Names<'a> {
    pub fn new(documents: &'a Labels, claims: &'a Labels) -> Self {
        let contrast = Contrast::of(documents.values().chain(claims.values()).map(String::as_str));
        Self { documents, claims, not_claims: Default::default(), contrast }
    }

    pub fn of_documents(documents: &'a Labels) -> Self {
        Self::new(documents, &NO_LABELS)
    }

    pub(super) fn of_diff(diff: &'a Diff) -> Self {
        let citing = diff.evidence_deltas.iter().flatten().map(|delta| &*delta.reference);
        let shown = diff.sources().chain(diff.relation_ends()).chain(citing);
        let contrast = Contrast::of(shown.map(|reference| label(&diff.names, reference)));
        let not_claims = diff.sources().filter(|reference| shortened(reference) == *reference).collect();
        Self { documents: &diff.names, claims: &diff.names, not_claims, contrast }
    }

    pub fn document(&self, reference: &str) -> Line {
        self.contrast.part(Role::Document, label(self.documents, reference))
    }

    /// None if the claim has no label.
    pub(super) fn claim(&self, reference: &str) -> Option<Line> {
        let label = self.claims.get(reference).filter(|label| *label != shortened(reference));
        label.filter(|_| !self.not_claims.contains(reference)).map(|label| self.contrast.part(Role::Claim, label))
    }

    /// An end of a relation, which may be a claim, a source or any other text.
    pub(super) fn end(&self, reference: &str) -> Option<Line> {
        let is_described = label(self.documents, reference) != shortened(reference);
        let document = || (is_described && !self.not_claims.contains(reference)).then(|| self.document(reference));
        self.claim(reference).or_else(document).map(|name| words!["“", name, "”"])
    }
}

fn label<'a>(labels: &'a Labels, reference: &'a str) -> &'a str {
    labels.get(reference).map_or_else(|| shortened(reference), String::as_str)
}

/// The first few of the items, and a count of the rest.
pub fn first_few(items: impl ExactSizeIterator<Item = Line>) -> Line {
    let more = items.len().checked_sub(MOST_LISTED).filter(|more| *more > 0).map(|more| format!("{more} more").into());
    Line::join(items.take(MOST_LISTED).chain(more), " and ")
}

/// As [`first_few`], but a page has them all.
pub fn listed(mut items: impl ExactSizeIterator<Item = Line>) -> Line {
    let first = Line::join(items.by_ref().take(MOST_LISTED), " and ");
    match items.len() {
        0 => first,
        more => {
            first.and(words![" and ", Line::join(items.cancellable(), " and ")].or_briefly(format!(" and {more} more")))
        }
    }
}
