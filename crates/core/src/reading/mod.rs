//! All that an agent reads before it acts: the brief of its case, and what it and people have said so far.

mod words;

use serde::Serialize;
pub use words::next_step;

use crate::{
    Hash, Json,
    brief::Brief,
    history::{Correction, Decision, Proposal, Status, gate::Mark},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reading {
    read: Hash,
    text: String,
    brief: Brief,
    decisions: Vec<PastDecision>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    has_earlier_decisions: bool,
    proposals: Vec<PastProposal>,
}

/// What a case's journal has for its agent.
pub struct Past {
    pub decisions: Vec<PastDecision>,
    /// Whether `decisions` leaves out some that nobody overturned.
    pub has_earlier_decisions: bool,
    pub proposals: Vec<PastProposal>,
    pub corrections: Vec<Correction>,
    pub was_erased: bool,
}

impl Reading {
    pub fn of(read: Hash, brief: Brief, past: Past) -> Self {
        let text = words::render(&brief, &past);
        let Past { decisions, has_earlier_decisions, proposals, .. } = past;
        Self { read, text, brief, decisions, has_earlier_decisions, proposals }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PastDecision {
    decision_seq: i64,
    table: String,
    key: Json,
    outcome: Option<String>,
    /// The recorded columns, as they were last amended.
    row: Json,
    in_force: bool,
    erased: bool,
    #[serde(skip)]
    is_amended: bool,
    mark: Option<&'static str>,
    review: Option<PastReview>,
}

#[derive(Serialize)]
struct PastReview {
    verdict: Option<String>,
    note: Option<String>,
    by: String,
}

impl PastDecision {
    /// `note` is that of its last review.
    pub fn of(decision: Decision, row: Option<Json>, note: Option<String>) -> Self {
        Self {
            in_force: decision.is_in_force(),
            decision_seq: decision.seq,
            table: decision.table,
            key: decision.key,
            outcome: decision.outcome,
            row: row.unwrap_or_default(),
            erased: decision.is_erased,
            is_amended: decision.amended.is_some(),
            mark: decision.mark.map(Mark::name),
            review: decision.review.map(|review| PastReview { verdict: review.verdict, note, by: review.stamp.role }),
        }
    }
}

/// What `credence_propose` returns.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reply {
    pub proposal_seq: i64,
    pub status: Status,
    pub outcome: Option<String>,
    pub detail: Option<Json>,
    pub note: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PastProposal {
    #[serde(flatten)]
    pub reply: Reply,
    step: Option<String>,
    reason: Option<String>,
    answered_by: Option<String>,
    decision_seq: Option<i64>,
    /// Why an approval is void.
    pub differences: Vec<String>,
}

impl PastProposal {
    /// `differences` says how the case differs from the state in which it was approved, if it was.
    pub fn of(proposal: &Proposal, differences: Vec<String>) -> Self {
        let words = proposal.words.as_ref();
        Self {
            reply: Reply {
                proposal_seq: proposal.seq,
                status: if differences.is_empty() { proposal.status() } else { Status::Void },
                outcome: proposal.outcome().map(Into::into),
                detail: proposal.detail().cloned(),
                note: proposal.note().map(Into::into),
            },
            step: words.map(|words| words.step.clone()),
            reason: words.and_then(|words| words.reason.clone()),
            answered_by: proposal.answer.as_ref().map(|answer| answer.stamp.role.clone()),
            decision_seq: proposal.used.map(|used| used.decision_seq),
            differences,
        }
    }
}
