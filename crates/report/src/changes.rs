//! A comparison of two states, as a page shows it.

use credence_core::{
    diff::{Diff, Flag, Labels},
    render::{Changes, Line, Section, phrases},
};

use crate::{Listing, verdict::Verdict};

pub struct ChangesView {
    pub verdict: Verdict,
    pub sections: Vec<(&'static str, Listing<Line>)>,
    /// What could not be compared. These are never cut.
    pub gaps: Vec<Flag>,
    /// Why a scope could not be followed, such as an entry that matches nothing.
    pub doubts: Listing<Line>,
    /// Whether the world changed, and in what way.
    pub world: String,
    /// None unless both sides recorded which agent it was.
    pub agent_changed: Option<bool>,
}

impl ChangesView {
    /// Keeps at most `most` lines of each section. `labels` names its sources, so that each has one name all over a page.
    pub fn of(labels: &Labels, mut diff: Diff, most: usize) -> Self {
        diff.name_claims_in_full();
        for (reference, label) in &mut diff.names {
            labels.get(reference).inspect(|described| label.clone_from(described));
        }
        let changes = Changes::of(&diff);
        let sections = changes.moved().into_iter().map(|Section { heading, lines, count }| match count {
            Some(count) => (heading, Listing { shown: lines.take(most).collect(), more: count.saturating_sub(most) }),
            None => (heading, Listing::first(lines, most)),
        });
        let sections = sections.filter(|(_, lines)| lines.total() > 0).collect();
        Self {
            verdict: Verdict::of_diff(diff.verdict_of_contents()),
            sections,
            doubts: Listing::first([], 0),
            gaps: diff.flags().collect(),
            world: changes.world(),
            agent_changed: diff.agent_changed,
        }
    }

    pub fn with_doubts(self, doubts: impl IntoIterator<Item = String>, most: usize) -> Self {
        Self { doubts: Listing::of(doubts, most, Line::from), ..self }
    }

    pub fn has_gaps(&self) -> bool {
        !self.gaps.is_empty() || self.doubts.total() > 0
    }

    /// How many lines there are, shown or not.
    pub fn size(&self) -> usize {
        self.sections.iter().map(|(_, lines)| lines.total()).sum()
    }

    pub fn is_cut(&self) -> bool {
        self.sections.iter().any(|(_, lines)| lines.more > 0)
    }

    pub fn gap_names(&self) -> String {
        self.gaps.iter().map(|flag| flag.section()).collect::<Vec<_>>().join(", ")
    }

    pub fn gap_sentences(&self) -> impl Iterator<Item = &'static str> {
        self.gaps.iter().copied().map(phrases::flag)
    }
}
