//! The heads of journals at one instant, to be kept outside the database.

use serde::{Deserialize, Serialize};

use crate::{
    Error, Hash, Json, Result,
    interrupt::Cancellable,
    json::{nullable, object},
    text::quoted,
    time,
};

/// The last row of one case's journal; `seq` 0 and no hash for an empty one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Head {
    pub case_id: String,
    #[serde(deserialize_with = "nullable")]
    pub hash: Option<String>,
    pub seq: i64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Digest {
    /// The case that it was asked for, if it is not of every case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case_id: Option<String>,
    pub heads: Vec<Head>,
    /// UTC with six decimals. Version 1 has no time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub taken_at: Option<String>,
    pub version: u32,
}

impl Digest {
    pub fn of(heads: Vec<Head>) -> Self {
        Self { case_id: None, heads, taken_at: None, version: 1 }
    }

    /// `at` is in microseconds since 2000-01-01 UTC.
    pub fn taken(at: i64, case_id: Option<String>, heads: Vec<Head>) -> Self {
        Self { case_id, heads, taken_at: Some(time::utc(at)), version: 2 }
    }

    pub fn from_json(json: &Json) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let parsed: Result<Self> = object(json.as_str(), "digest");
        let version = match &parsed {
            Ok(digest) => Some(digest.version),
            // A later version may differ in everything else, and must not be reported as malformed.
            Err(_) => object(json.as_str(), "digest").ok().map(|Versioned { version }| version),
        };
        if let Some(version @ (0 | 3..)) = version {
            return Err(Error::Invalid(format!(
                "digest has version {version}, and this release reads versions 1 and 2"
            )));
        }
        let mut digest = parsed?;
        if digest.version == 1 && (digest.taken_at.is_some() || digest.case_id.is_some()) {
            return Err(Error::Invalid("malformed digest: version 1 has only heads".into()));
        }
        // A program that read and wrote the JSON may have spelled the time in another way.
        digest.taken_at = digest.taken_at.as_deref().and_then(time::from_iso).map(time::utc);
        if digest.version > 1 && digest.taken_at.is_none() {
            return Err(Error::Invalid("malformed digest: takenAt is not a time".into()));
        }
        let is_hash = |text: &&String| text.len() == 64 && text.parse::<Hash>().is_ok();
        if let Some(text) =
            digest.heads.iter().cancellable().filter_map(|head| head.hash.as_ref()).find(|text| !is_hash(text))
        {
            return Err(Error::Invalid(format!("malformed digest: {} is not 64 hex digits", quoted(text))));
        }
        match digest.heads.iter().find(|head| head.seq < 0 || (head.seq == 0) != head.hash.is_none()) {
            Some(head) => Err(Error::Invalid(format!("malformed digest: seq {} does not go with its hash", head.seq))),
            None => Ok(digest),
        }
    }
}
