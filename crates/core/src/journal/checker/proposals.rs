//! A journal's proposals: each is answered at most once, and each approval admits at most one decision.

use foldhash::{HashMap, HashSet};

use super::row::{Row, is_lower_hex};
use crate::{
    Json,
    journal::{
        AnswerDetail, Content, ProposalDetail,
        content::{Answered, Decided, Proposed},
    },
    text::folded,
};

#[derive(PartialEq)]
enum Stage {
    Waiting,
    /// A proposal whose verdict was erased is here too, since a decision from before that erasure may have used it.
    Approved,
    Closed,
}

#[derive(Default)]
pub(super) struct Proposals {
    /// Those since the last erasure, by `seq`, each with its folded outcome unless that is gone.
    open: HashMap<i64, (Stage, Option<String>)>,
    steps: HashSet<String>,
}

fn read<T: serde::de::DeserializeOwned>(content: Option<&Content>) -> Option<T> {
    content?.value.decode("content").ok()
}

impl Proposals {
    pub fn make(&mut self, row: &mut Row, content: Option<&Content>) {
        let Some(ProposalDetail { step, .. }) = row.detail() else { return };
        if !is_lower_hex(&step, 64) {
            row.invalid("has a malformed detail: its step is not 64 lower-case hex digits");
        } else if !self.steps.insert(step) {
            row.invalid("proposes under a step that already has a proposal");
        }
        let outcome = read(content).map(|proposed: Proposed| folded(&proposed.outcome));
        self.open.insert(row.entry.seq, (Stage::Waiting, outcome));
    }

    pub fn answer(&mut self, row: &mut Row, content: Option<&Content>) {
        let Some(AnswerDetail { proposal_seq: seq, .. }) = row.detail() else { return };
        let is_rejected = read(content).is_some_and(|answered: Answered| answered.verdict != Answered::APPROVED);
        match self.open.get_mut(&seq) {
            Some((stage @ Stage::Waiting, _)) => *stage = if is_rejected { Stage::Closed } else { Stage::Approved },
            _ => row.invalid(format_args!("answers a proposal, but none is waiting at seq {seq}")),
        }
    }

    /// Takes a decision or an amendment.
    pub fn admit(&mut self, row: &mut Row, content: Option<&Content>) {
        let Some(seq) = row.checked.decision.as_ref().and_then(|decision| decision.proposal_seq) else { return };
        let Some((stage @ Stage::Approved, approved)) = self.open.get_mut(&seq) else {
            return row.invalid(format_args!("uses an approval, but seq {seq} has none that is still unused"));
        };
        *stage = Stage::Closed;
        let decided = read(content).and_then(|decided: Decided| Json::as_text(&decided.outcome));
        if decided.zip(approved.as_ref()).is_some_and(|(decided, approved)| folded(&decided) != *approved) {
            row.invalid(format_args!("uses the approval of seq {seq}, which is of another outcome"));
        }
    }

    pub fn erase(&mut self) {
        self.open.clear();
    }
}
