//! A case at one instant, as canonical text with a map of where each item lies.

mod assemble;
mod buffer;
mod builder;
mod claims;
mod items;
mod order;
mod oversight;
mod parse;
mod tally;
mod writer;

use std::ops::Range;

pub(crate) use buffer::Buffer;
pub use buffer::MAX_PAYLOAD_BYTES;
pub use builder::PayloadBuilder;
pub use claims::ClaimSet;
pub use items::{Claim, Finding, Hold, Item, Obligation, Relation, Source, Status};
pub use oversight::{Autonomy, Contradiction, Oversight};
pub use parse::StateRef;
pub use tally::Tally;
pub(crate) use writer::write_document;

use crate::{Error, Hash, Result};

/// A payload has version 2 exactly when one of its claims has a detail, so that every other state keeps its id.
pub(crate) fn version_for(has_details: bool) -> u32 {
    if has_details { 2 } else { 1 }
}

/// A field of the payload that may be recorded or not. The numbers are stored in manifests.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Claims = 0,
    Findings = 1,
    Host = 2,
    Meta = 3,
    Obligations = 4,
    Oversight = 5,
    Relations = 6,
    SourceRefs = 7,
}

impl Field {
    /// In canonical order.
    pub const ALL: [Self; 8] = [
        Self::Claims,
        Self::Findings,
        Self::Host,
        Self::Meta,
        Self::Obligations,
        Self::Oversight,
        Self::Relations,
        Self::SourceRefs,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Claims => "claims",
            Self::Findings => "findings",
            Self::Host => "host",
            Self::Meta => "meta",
            Self::Obligations => "obligations",
            Self::Oversight => "oversight",
            Self::Relations => "relations",
            Self::SourceRefs => "sourceRefs",
        }
    }

    /// Storage and the diff treat the other fields as lists of exactly one item.
    pub fn is_list(self) -> bool {
        !matches!(self, Self::Host | Self::Meta | Self::Oversight)
    }
}

/// Where an item ends, and a hash of its group: a claim's subject and key, or another item's identity.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Mark {
    pub end: u32,
    pub group: u32,
}

/// The items of one field, which lie end to end in the payload's text with a comma between each two.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    pub start: usize,
    pub marks: Vec<Mark>,
}

impl Layout {
    /// The bytes of a run of items.
    pub fn span(&self, items: Range<usize>) -> Range<usize> {
        if items.is_empty() {
            return self.start..self.start;
        }
        let start = items.start.checked_sub(1).map_or(self.start, |before| self.marks[before].end as usize + 1);
        start..self.marks[items.end - 1].end as usize
    }
}

/// A well-formed payload, with its lists in order.
#[derive(Debug)]
pub struct Payload {
    id: Hash,
    case_id: String,
    version: u32,
    text: Vec<u8>,
    layouts: [Option<Layout>; 8],
    /// None if the claims came as text, and so were not counted.
    pub(crate) tally: Option<Tally>,
}

impl Payload {
    pub fn id(&self) -> Hash {
        self.id
    }

    pub fn case_id(&self) -> &str {
        &self.case_id
    }

    /// 2 if a claim has a detail, and otherwise 1.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The canonical form, in UTF-8.
    pub fn canonical(&self) -> &[u8] {
        &self.text
    }

    pub(crate) fn layout(&self, field: Field) -> Option<&Layout> {
        self.layouts[field as usize].as_ref()
    }

    /// The field's items as a JSON array, or None if it is not recorded.
    pub fn items(&self, field: Field) -> Option<Vec<u8>> {
        self.text_of(field).map(|text| [b"[", text, b"]"].concat())
    }

    /// As [`Self::items`], without the brackets or a copy.
    pub fn text_of(&self, field: Field) -> Option<&[u8]> {
        self.layout(field).map(|layout| &self.text[layout.span(0..layout.marks.len())])
    }

    /// Whether any claim is about the subject, and the key if one is given. A binary search.
    pub(crate) fn has_claim_about(&self, subject: &str, key: Option<&str>) -> Result<bool> {
        let Some(layout) = self.layout(Field::Claims) else { return Ok(false) };
        let (mut low, mut high) = (0, layout.marks.len());
        while low < high {
            let middle = low + (high - low) / 2;
            let claim: Claim = serde_json::from_slice(&self.text[layout.span(middle..middle + 1)])
                .map_err(|cause| Error::malformed("claim", &cause))?;
            match claim.group().cmp(&(subject, key.unwrap_or(&claim.key))) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Equal => return Ok(true),
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        Ok(false)
    }
}
