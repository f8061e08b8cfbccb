//! What the agent asked, what people answered, and what they corrected, in words.

use credence_core::{
    Json,
    history::{Correction, Kept, Proposal, Proposals, Stamp, Status, terms::Terms},
    journal::{
        content::{Answered, Corrected, CorrectedItem, Proposed},
        kind,
    },
    render::{Line, listed},
};

use crate::{Listing, journal::Journal};

pub struct ProposalView {
    pub seq: i64,
    pub made: Stamp,
    pub asked: Kept<Line>,
    pub answer: Option<(Stamp, Kept<Line>)>,
    pub status: Status,
    pub decision_seq: Option<i64>,
}

impl ProposalView {
    fn of(proposal: &Proposal) -> Self {
        Self {
            seq: proposal.seq,
            made: proposal.made.clone(),
            asked: unless_erased(proposal.words.as_ref().map(asked)),
            answer: proposal.answer.as_ref().map(|it| (it.stamp.clone(), unless_erased(it.words.as_ref().map(answer)))),
            status: proposal.status(),
            decision_seq: proposal.used.map(|used| used.decision_seq),
        }
    }

    pub fn class(&self) -> &'static str {
        match self.status {
            Status::Used => "free",
            Status::Rejected => "alert",
            Status::Waiting | Status::Approved | Status::Void => "unknown",
        }
    }

    /// A bundle does not have the live state, so it cannot tell whether an unused approval still holds.
    pub fn label(&self) -> &'static str {
        match self.status {
            Status::Waiting => "Not answered when the journal ends",
            Status::Rejected => "Rejected",
            Status::Approved => "Not used when the journal ends",
            Status::Used => "Used",
            Status::Void => "Erased",
        }
    }
}

pub struct CorrectionView {
    pub stamp: Stamp,
    /// None if it was erased.
    pub words: Option<(Option<Line>, Listing<Line>)>,
}

pub(crate) fn proposals(proposals: &Proposals, most: usize) -> Listing<ProposalView> {
    Listing::of(&proposals.all, most, ProposalView::of)
}

pub(crate) fn corrections(journal: &Journal, most: usize) -> Listing<CorrectionView> {
    let rows: Vec<_> = journal.rows.iter().filter(|row| row.entry.event == kind::CORRECTED).collect();
    Listing::of(rows, most, |row| {
        let Correction { stamp, words } = Correction::of(row.event());
        let in_words = |Corrected { items, note }| {
            (note.as_deref().map(Line::text), Listing::of(&items, most, CorrectedItem::phrase))
        };
        CorrectionView { stamp, words: words.map(in_words) }
    })
}

fn unless_erased(line: Option<Line>) -> Kept<Line> {
    line.map_or(Kept::Erased, Kept::Shown)
}

fn on_terms(lead: &'static str, detail: &Json) -> Option<Line> {
    (!detail.is_null()).then(|| Line::from(lead).and(Line::value(detail)))
}

pub(crate) fn noted(note: Option<&str>) -> Option<Line> {
    note.map(|note| Line::from(": ").and(Line::text(note)))
}

/// An outcome such as "approved" must not read as the answer.
fn to_decide(outcome: &str) -> Line {
    Line::from("to decide “").and(Line::text(outcome)).and("”")
}

pub(crate) fn asked(proposed: &Proposed) -> Line {
    let scope = on_terms(", depending on ", &proposed.scope);
    let terms = to_decide(&proposed.outcome).and(on_terms(" on the terms ", &proposed.detail));
    terms.and(scope).and(noted(proposed.reason.as_deref()))
}

pub fn answer(answered: &Answered) -> Line {
    let lead = if answered.verdict == Answered::APPROVED { " only on the terms " } else { ", with the detail " };
    let terms = on_terms(lead, &answered.detail).filter(|_| Terms::of(&answered.detail).count() > 0);
    Line::text(&answered.verdict).and(terms).and(noted(answered.note.as_deref()))
}

/// What a decision that used this proposal was allowed to do.
pub(crate) fn approval(proposal: &Proposal) -> Kept<Line> {
    let terms = proposal.detail().and_then(|terms| on_terms(" on the terms ", terms));
    unless_erased(proposal.outcome().map(|outcome| to_decide(outcome).and(terms).and(noted(proposal.note()))))
}

pub fn correction(corrected: &Corrected) -> Line {
    let items = match corrected.items.is_empty() {
        true => "changed no fact".into(),
        false => listed(corrected.items.iter().map(CorrectedItem::phrase)),
    };
    items.and(noted(corrected.note.as_deref()))
}
