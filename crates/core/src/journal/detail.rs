//! The `detail` of each kind of event. Each type declares its fields in canonical order, so serde writes the canonical
//! form. A `content_hash` is that of the event's [`Content`](super::Content), and None if the event has no content.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::kind;
use crate::{Hash, Json};

/// The detail of `decision.recorded`, `decision.amended` and `decision.deleted`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DecisionDetail {
    /// The state when the decision was made, if it rests on an earlier one that still stood within its scope.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_commit: Option<Hash>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_hash: Option<String>,
    /// The guard that recorded it; absent for a hand-written trigger.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guard: Option<String>,
    /// Whether the case was held at the time of the event; null where oversight is not recorded.
    pub held: Option<bool>,
    pub key: Json,
    /// Whether the gate marked the decision. It is left out wherever the rest of the record shows that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marked: Option<bool>,
    /// The proposal whose approval this decision or amendment used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal_seq: Option<i64>,
    /// Whether the row said which state had been read, so that the guard could check it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read: Option<bool>,
    /// In an amendment or a deletion, the event that recorded the decision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded_seq: Option<i64>,
    /// In an amendment, whether the row now has no decision.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub superseded: bool,
    /// The event that recorded the same row's earlier decision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supersedes: Option<i64>,
    pub table: String,
    /// Whether the row that this event changed or deleted already differed from what the journal had last recorded.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub unseen_change: bool,
}

impl DecisionDetail {
    /// The detail for amending or deleting this decision, which was recorded at `seq`.
    pub fn follow_up(self, seq: i64, held: Option<bool>) -> Self {
        let Self { guard, key, table, .. } = self;
        Self { guard, held, key, recorded_seq: Some(seq), table, ..Self::default() }
    }
}

/// The detail of `decision.reviewed`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReviewDetail {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_hash: Option<String>,
    pub recorded_seq: i64,
}

/// The detail of `hold.placed` and `hold.released`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HoldDetail {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_hash: Option<String>,
    /// The [`key`](Self::key) of the hold's ref.
    pub hold: String,
    /// Whether the change was only noticed now, so that the event's role and time are not those of the change.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub late: bool,
}

impl HoldDetail {
    /// How the journal names a hold. A ref may be someone's words, which could not be erased from there.
    pub fn key(reference: &str) -> String {
        Hash::of(reference.as_bytes()).to_string()
    }
}

/// The detail of `snapshot.taken` and `snapshot.restored`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FreezeDetail {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_hash: Option<String>,
    /// The payload's version, unless that is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
}

impl FreezeDetail {
    pub fn new(payload_version: u32, content_hash: Option<String>) -> Self {
        Self { content_hash, version: Some(payload_version).filter(|version| *version != 1) }
    }
}

/// The detail of `case.preserved` and `case.unpreserved`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PreservationDetail {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_hash: Option<String>,
    /// How many preservations are in force after the event. It is left out when a case's only preservation starts or
    /// ends, so that format 2 can express those events.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_force: Option<i64>,
}

impl PreservationDetail {
    pub fn new(content_hash: String, before: i64, after: i64) -> Self {
        Self { content_hash: Some(content_hash), in_force: (before.max(after) > 1).then_some(after) }
    }

    /// How many preservations an event with this detail leaves.
    pub fn left_by(&self, event: &str) -> i64 {
        self.in_force.unwrap_or((event == kind::PRESERVED).into())
    }
}

/// The detail of `proposal.made`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProposalDetail {
    pub content_hash: String,
    /// The [`key`](Self::key) of the step.
    pub step: String,
}

impl ProposalDetail {
    /// How the journal names a step. This outlives an erasure, so that a replay does not store the words again.
    pub fn key(step: &str) -> String {
        Hash::of(step.as_bytes()).to_string()
    }
}

/// The detail of `proposal.answered`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AnswerDetail {
    pub content_hash: String,
    pub proposal_seq: i64,
}

/// The detail of `case.corrected`. The event itself names the state after the correction.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CorrectionDetail {
    pub before: Hash,
    pub content_hash: String,
}
