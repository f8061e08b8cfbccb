//! Each proposal, from its making to its use.
//!
//! | its status | when |
//! |---|---|
//! | waiting | nobody has answered |
//! | rejected | a person said no |
//! | approved | a person said yes, and no decision has used that |
//! | used | a decision or an amendment names it |
//! | void | it was erased before it was used. The server also calls an approval void while the case differs from it |

use serde::Serialize;

use super::{Event, Stamp};
use crate::{
    Json,
    journal::{
        AnswerDetail, DecisionDetail, ProposalDetail,
        content::{Answered, Proposed},
        kind,
    },
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Proposal {
    /// That of its `proposal.made`.
    pub seq: i64,
    /// The hash of its step.
    pub step: String,
    pub made: Stamp,
    /// None if they were erased.
    pub words: Option<Proposed>,
    pub answer: Option<Answer>,
    pub used: Option<Use>,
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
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
    /// As far as the journal tells, which is not whether the case has changed since an approval.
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

    pub fn note(&self) -> Option<&str> {
        self.answered()?.note.as_deref()
    }

    /// The detail that was approved, or else the one that was proposed. None if there is none, or it was erased.
    pub fn terms(&self) -> Option<&Json> {
        let approved = self.answered().filter(|it| it.verdict == Answered::APPROVED && !it.detail.is_null());
        let detail = approved.map(|answered| &answered.detail).or(self.words.as_ref().map(|words| &words.detail));
        detail.filter(|detail| !detail.is_null())
    }
}

/// Replays a case's proposals.
#[derive(Debug, Clone, Default)]
pub struct Proposals {
    /// In the order in which they were made.
    pub all: Vec<Proposal>,
}

impl Proposals {
    /// Takes the journal's next event, of any kind.
    pub fn follow(&mut self, event: Event) {
        let entry = event.entry;
        match entry.event.as_str() {
            kind::PROPOSED => self.all.push(Proposal {
                seq: entry.seq,
                step: event.detail::<ProposalDetail>().step,
                made: Stamp::of(entry),
                words: event.read().into_shown(),
                answer: None,
                used: None,
            }),
            kind::ANSWERED => {
                if let Some(proposal) = self.find_mut(event.detail::<AnswerDetail>().proposal_seq) {
                    let (stamp, snapshot_id) = (Stamp::of(entry), entry.snapshot_id.clone().unwrap_or_default());
                    proposal.answer.get_or_insert(Answer { stamp, snapshot_id, words: event.read().into_shown() });
                }
            }
            kind::DECISION_RECORDED | kind::DECISION_AMENDED if !self.all.is_empty() => {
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
