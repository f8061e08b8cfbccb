//! What people and applications wrote for an event. The journal has only its salted hash, so that it can be erased.
//!
//! Each type declares its fields in canonical order, so serde writes the canonical form.

use serde::{Deserialize, Serialize};

/// The content of `hold.placed`: the hold as a payload has it.
pub use crate::payload::Hold as HoldPlaced;
use crate::{
    Error, Hash, Json, Result,
    canonical::{MAX_DEPTH, nests_deeper_than},
    interrupt,
    json::nullable,
    payload::{Source, Status},
};

/// Room for a value at the limit in a row's column or in a source's meta. A bundle's line has room for this in turn.
const MAX_CONTENT_DEPTH: usize = MAX_DEPTH + 3;

/// An event's content with its salt. Without the salt, a guess at erased content could be confirmed from its hash.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Content {
    /// 32 lower-case hex digits.
    pub salt: String,
    pub value: Json,
}

impl Content {
    /// Takes random bytes and one of this module's types. Refuses content too deep to be read back from a bundle.
    pub fn new(salt: [u8; 16], value: &impl Serialize) -> Result<Self> {
        let value = Json::of(value);
        if nests_deeper_than(MAX_CONTENT_DEPTH, value.as_bytes()) {
            return Err(Error::Limit(format!("a value to be recorded is nested deeper than {MAX_DEPTH} levels")));
        }
        Ok(Self { salt: hex::encode(salt), value })
    }

    /// What the event has as its `contentHash`.
    pub fn hash(&self) -> Hash {
        Hash::of_parts(&[b"{\"salt\":", Json::of(&self.salt).as_bytes(), b",\"value\":", self.value.as_bytes(), b"}"])
    }
}

/// The content of `decision.recorded`. The outcome and the scope are JSON's null unless the guard names their columns.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decided {
    pub outcome: Json,
    pub row: Json,
    pub scope: Json,
}

/// The content of `decision.amended`: the row as it now is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Amended {
    pub row: Json,
}

/// The content of `decision.reviewed`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reviewed {
    #[serde(deserialize_with = "nullable")]
    pub note: Option<String>,
    /// One of [`Reviewed::VERDICTS`].
    pub verdict: String,
}

impl Reviewed {
    pub const UPHELD: &str = "upheld";
    pub const OVERTURNED: &str = "overturned";
    pub const VERDICTS: [&str; 2] = [Self::UPHELD, Self::OVERTURNED];
}

/// The content of `hold.released`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HoldReleased {
    #[serde(deserialize_with = "nullable")]
    pub by: Option<String>,
    #[serde(rename = "ref")]
    pub reference: String,
    /// Whether the hold's row vanished instead of being released.
    pub removed: bool,
}

/// The content of `snapshot.taken` and `snapshot.restored`: the sources that the case's record did not yet describe.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Described {
    /// By the UTF-8 bytes of their refs, each once.
    pub sources: Vec<Source>,
}

impl Described {
    /// Puts the sources in order, and keeps one for each ref.
    pub fn new(mut sources: Vec<Source>) -> Self {
        interrupt::sort_by(&mut sources, |a, b| a.reference.cmp(&b.reference));
        sources.dedup_by(|a, b| a.reference == b.reference);
        Self { sources }
    }
}

/// The content of `case.preserved` and `case.unpreserved`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preserved {
    pub reason: String,
}

/// The content of `proposal.made`. The detail is an object, and it and the scope are JSON's null if there is none.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proposed {
    pub detail: Json,
    pub outcome: String,
    #[serde(deserialize_with = "nullable")]
    pub reason: Option<String>,
    pub scope: Json,
    pub step: String,
}

/// The content of `proposal.answered`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answered {
    /// An object that replaces the proposed one in an approval, or JSON's null.
    pub detail: Json,
    #[serde(deserialize_with = "nullable")]
    pub note: Option<String>,
    /// One of [`Answered::VERDICTS`].
    pub verdict: String,
}

impl Answered {
    pub const APPROVED: &str = "approved";
    pub const REJECTED: &str = "rejected";
    pub const VERDICTS: [&str; 2] = [Self::APPROVED, Self::REJECTED];
}

/// The content of `case.corrected`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Corrected {
    pub items: Vec<CorrectedItem>,
    #[serde(deserialize_with = "nullable")]
    pub note: Option<String>,
}

/// A row of the ledger, as a correction left it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct CorrectedItem {
    pub in_force: bool,
    #[serde(deserialize_with = "nullable")]
    pub key: Option<String>,
    pub kind: ItemKind,
    #[serde(rename = "ref")]
    pub reference: String,
    /// Only a claim has one.
    #[serde(deserialize_with = "nullable")]
    pub status: Option<Status>,
    #[serde(deserialize_with = "nullable")]
    pub subject: Option<String>,
    /// A claim's value, an unknown's summary or an obligation's description.
    pub value: Json,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ItemKind {
    Claim,
    Unknown,
    Obligation,
}
