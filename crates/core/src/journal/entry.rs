//! One row of a journal.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::IgnoredAny};

use crate::{
    Hash, Json,
    json::{nullable, object},
};

/// The names of the events.
pub mod kind {
    pub const TAKEN: &str = "snapshot.taken";
    pub const REVISITED: &str = "snapshot.revisited";
    pub const RESTORED: &str = "snapshot.restored";
    pub const DECISION_RECORDED: &str = "decision.recorded";
    pub const DECISION_AMENDED: &str = "decision.amended";
    pub const DECISION_REVIEWED: &str = "decision.reviewed";
    pub const DECISION_DELETED: &str = "decision.deleted";
    pub const HOLD_PLACED: &str = "hold.placed";
    pub const HOLD_RELEASED: &str = "hold.released";
    pub const PRESERVED: &str = "case.preserved";
    pub const UNPRESERVED: &str = "case.unpreserved";
    pub const ERASED: &str = "case.erased";
    pub const PROPOSED: &str = "proposal.made";
    pub const ANSWERED: &str = "proposal.answered";
    pub const CORRECTED: &str = "case.corrected";

    /// Whether such an event has a `snapshot_id`. None if there is no such event.
    pub fn names_snapshot(event: &str) -> Option<bool> {
        match event {
            TAKEN | REVISITED | RESTORED | PROPOSED | ANSWERED | CORRECTED => Some(true),
            DECISION_RECORDED | DECISION_AMENDED | DECISION_REVIEWED | DECISION_DELETED => Some(true),
            HOLD_PLACED | HOLD_RELEASED | PRESERVED | UNPRESERVED | ERASED => Some(false),
            _ => None,
        }
    }
}

/// What a journal row's hash covers, in canonical order. Ids are plain text, so that a tampered row can still be read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Entry {
    pub actor: String,
    /// UTC with six decimals.
    pub at: String,
    pub case_id: String,
    pub detail: Json,
    pub event: String,
    #[serde(deserialize_with = "nullable")]
    pub prev_hash: Option<String>,
    pub seq: i64,
    #[serde(deserialize_with = "nullable")]
    pub snapshot_id: Option<String>,
    #[serde(deserialize_with = "nullable")]
    pub trigger: Option<String>,
}

impl Entry {
    pub fn hash(&self) -> Hash {
        Hash::of(Json::of(self).as_bytes())
    }

    /// The hash of the event's [`Content`](super::Content). None if it never had any.
    pub fn content_hash(&self) -> Option<String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Detail {
            content_hash: Option<String>,
        }
        object::<Detail>(self.detail.as_str(), "detail").ok()?.content_hash
    }

    /// The lowest format that has this kind of event and every member of its detail.
    pub fn format(&self) -> u32 {
        let in_format_1: &[&str] = match self.event.as_str() {
            kind::TAKEN | kind::REVISITED | kind::RESTORED => &[],
            kind::DECISION_RECORDED => &["guard", "held", "key", "table"],
            kind::DECISION_DELETED => &["guard", "held", "key", "recordedSeq", "table"],
            kind::ERASED => &["reason"],
            kind::DECISION_AMENDED | kind::PRESERVED | kind::UNPRESERVED => &[],
            kind::PROPOSED | kind::ANSWERED | kind::CORRECTED => return 3,
            _ => return 2,
        };
        let members: BTreeMap<String, IgnoredAny> = self.detail.decode("detail").unwrap_or_default();
        let format_of = |name: &String| match name.as_str() {
            "marked" if self.event == kind::DECISION_RECORDED => 3,
            "proposalSeq" if [kind::DECISION_RECORDED, kind::DECISION_AMENDED].contains(&&*self.event) => 3,
            "unseenChange" if self.event.starts_with("decision.") => 3,
            "inForce" if [kind::PRESERVED, kind::UNPRESERVED].contains(&&*self.event) => 3,
            name if in_format_1.contains(&name) => 1,
            _ => 2,
        };
        let is_newer_kind = [kind::DECISION_AMENDED, kind::PRESERVED, kind::UNPRESERVED].contains(&&*self.event);
        members.keys().map(format_of).max().unwrap_or(if is_newer_kind { 2 } else { 1 })
    }

    /// Whether the row says that the case was frozen in the state `snapshot_id`.
    pub fn is_freeze(&self) -> bool {
        self.stores_content() || self.event == kind::REVISITED
    }

    /// Whether the snapshot's payload was put in the store with this row.
    pub fn stores_content(&self) -> bool {
        self.event == kind::TAKEN || self.event == kind::RESTORED
    }
}
