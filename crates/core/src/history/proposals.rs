//! Each proposal, from its making to its use.
//!
//! | its status | when |
//! |---|---|
//! | waiting | nobody has answered |
//! | rejected | a person said no |
//! | approved | a person said yes, and no decision has used that |
//! | used | a decision or an amendment names it |
//! | void | it was erased before it was used. The server also calls an approval void while the case differs from it |

use serde::{Deserialize, Serialize};

use super::{
    Event, Stamp,
    terms::{Fit, JsonRow, Terms},
};
use crate::{
    Json,
    journal::{
        AnswerDetail, DecisionDetail, Entry, ProposalDetail,
        content::{Answered, Proposed},
        kind,
    },
    text::folded,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Proposal {
    /// The `seq` of its `proposal.made`.
    pub seq: i64,
    /// The hash of its step.
    pub step: String,
    pub made: Stamp,
    /// None if they were erased.
    pub words: Option<Proposed>,
    pub answer: Option<Answer>,
    pub used: Option<Use>,
    /// What the gate compares with each row: the folded outcome, the proposed terms, and any that a person put in their place.
    pub(super) about: Option<String>,
    pub(super) asked: Terms,
    pub(super) granted: Option<Terms>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Answer {
    pub stamp: Stamp,
    /// The state that the person read.
    pub snapshot_id: String,
    /// None if they were erased.
    pub words: Option<Answered>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Use {
    pub decision_seq: i64,
    /// The decision's own event, or that of its amendment.
    pub seq: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Waiting,
    Rejected,
    Approved,
    Used,
    Void,
}

impl Status {
    pub fn name(self) -> &'static str {
        ["waiting", "rejected", "approved", "used", "void"][self as usize]
    }
}

impl Proposal {
    /// The status as far as the journal tells. It cannot tell whether the case has changed since an approval.
    pub fn status(&self) -> Status {
        match self.answered().map(|answered| &*answered.verdict) {
            _ if self.used.is_some() => Status::Used,
            _ if self.is_erased() => Status::Void,
            None => Status::Waiting,
            Some(Answered::APPROVED) => Status::Approved,
            Some(_) => Status::Rejected,
        }
    }

    pub fn is_erased(&self) -> bool {
        self.words.is_none() || (self.answer.is_some() && self.answered().is_none())
    }

    pub fn answered(&self) -> Option<&Answered> {
        self.answer.as_ref()?.words.as_ref()
    }

    pub fn outcome(&self) -> Option<&str> {
        Some(&self.words.as_ref()?.outcome)
    }

    /// None if it depends on the whole case, or was erased.
    pub fn scope(&self) -> Option<&Json> {
        self.words.as_ref().map(|words| &words.scope).filter(|scope| !scope.is_null())
    }

    pub fn note(&self) -> Option<&str> {
        self.answered()?.note.as_deref()
    }

    /// The detail that was approved, or else the one that was proposed. None if there is none, or it was erased.
    pub fn detail(&self) -> Option<&Json> {
        let granted = self.granted.as_ref().and(self.answered()).map(|answered| &answered.detail);
        granted.or(self.words.as_ref().map(|words| &words.detail)).filter(|detail| !detail.is_null())
    }

    pub(super) fn terms(&self) -> &Terms {
        self.granted.as_ref().unwrap_or(&self.asked)
    }

    /// Whether a person has said no to what was asked: by a rejection, or by approving other terms.
    pub(super) fn was_refused(&self) -> bool {
        self.status() == Status::Rejected || *self.terms() != self.asked
    }

    /// Whether a person rejected a row like this, with this outcome, later than `since`. Without an outcome, any counts.
    pub fn rejects<E>(
        &self,
        since: &Stamp,
        outcome: Option<&str>,
        row: impl FnOnce() -> Result<Json, E>,
    ) -> Result<bool, E> {
        Ok(self.status() == Status::Rejected
            && self.answered_at() > Some(&since.at)
            && outcome.is_none_or(|outcome| self.about == Some(folded(outcome)))
            && !matches!(self.asked.fit(&JsonRow::<E>::new(row()?.members()))?, Fit::Other(_)))
    }

    pub(super) fn answered_at(&self) -> Option<&str> {
        Some(&self.answer.as_ref()?.stamp.at)
    }

    fn made(event: Event) -> Self {
        let words: Option<Proposed> = event.read().into_shown();
        Self {
            seq: event.entry.seq,
            step: event.detail::<ProposalDetail>().step,
            made: Stamp::of(event.entry),
            about: words.as_ref().map(|words| folded(&words.outcome)),
            asked: words.as_ref().map(|words| Terms::of(&words.detail)).unwrap_or_default(),
            words,
            answer: None,
            used: None,
            granted: None,
        }
    }

    fn take_answer(&mut self, event: Event) {
        let words: Option<Answered> = event.read().into_shown();
        // A form that was left empty must not wipe out the terms, and so approve anything.
        let approved = words.as_ref().filter(|words| words.verdict == Answered::APPROVED);
        self.granted = approved.map(|words| Terms::of(&words.detail)).filter(|terms| terms.count() > 0);
        let snapshot_id = event.entry.snapshot_id.clone().unwrap_or_default();
        self.answer = Some(Answer { stamp: Stamp::of(event.entry), snapshot_id, words });
    }
}

/// Replays a case's proposals.
#[derive(Debug, Clone, Default)]
pub struct Proposals {
    /// In the order in which they were made.
    pub all: Vec<Proposal>,
}

impl Proposals {
    pub fn of<'a>(events: impl IntoIterator<Item = Event<'a>>) -> Self {
        let mut proposals = Self::default();
        events.into_iter().for_each(|event| proposals.follow(event));
        proposals
    }

    /// Whether following this event could change anything.
    pub fn are_moved_by(entry: &Entry) -> bool {
        entry.event == kind::PROPOSED || entry.detail.as_str().contains("\"proposalSeq\"")
    }

    /// Takes the journal's next event, of any kind.
    pub fn follow(&mut self, event: Event) {
        let entry = event.entry;
        match entry.event.as_str() {
            kind::PROPOSED => self.all.push(Proposal::made(event)),
            kind::ANSWERED => {
                let named = self.find_mut(event.detail::<AnswerDetail>().proposal_seq);
                named.filter(|proposal| proposal.answer.is_none()).into_iter().for_each(|it| it.take_answer(event));
            }
            kind::DECISION_RECORDED | kind::DECISION_AMENDED if Self::are_moved_by(entry) => {
                let DecisionDetail { proposal_seq, recorded_seq, .. } = event.detail();
                if let Some(proposal) = proposal_seq.and_then(|seq| self.find_mut(seq)) {
                    proposal
                        .used
                        .get_or_insert(Use { decision_seq: recorded_seq.unwrap_or(entry.seq), seq: entry.seq });
                }
            }
            _ => {}
        }
    }

    pub fn find(&self, seq: i64) -> Option<&Proposal> {
        self.all.get(self.place_of(seq)?)
    }

    pub fn of_step(&self, step: &str) -> Option<&Proposal> {
        let key = ProposalDetail::key(step);
        self.all.iter().find(|proposal| proposal.step == key)
    }

    /// The one that this decision used last.
    pub fn used_by(&self, decision_seq: i64) -> Option<&Proposal> {
        let used = self.all.iter().filter(|proposal| proposal.used.is_some_and(|it| it.decision_seq == decision_seq));
        used.max_by_key(|proposal| proposal.used.map(|used| used.seq))
    }

    fn find_mut(&mut self, seq: i64) -> Option<&mut Proposal> {
        self.place_of(seq).map(|place| &mut self.all[place])
    }

    fn place_of(&self, seq: i64) -> Option<usize> {
        self.all.binary_search_by_key(&seq, |proposal| proposal.seq).ok()
    }
}
