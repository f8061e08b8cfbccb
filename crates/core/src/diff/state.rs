//! One side of a comparison, and typed access to its fields.

use serde::de::DeserializeOwned;

use crate::{
    Error, Hash, Result,
    chunk::Snapshot,
    interrupt::LongList,
    payload::{Field, Payload},
};

/// A payload in memory, or one in chunks. Two in chunks are compared without reading what they share.
#[derive(Clone, Copy)]
pub enum State<'a> {
    Whole(&'a Payload),
    Chunked(&'a Snapshot<'a>),
}

impl State<'_> {
    pub fn id(&self) -> Hash {
        match self {
            Self::Whole(payload) => payload.id(),
            Self::Chunked(snapshot) => snapshot.id(),
        }
    }

    pub fn case_id(&self) -> &str {
        match self {
            Self::Whole(payload) => payload.case_id(),
            Self::Chunked(snapshot) => snapshot.case_id(),
        }
    }

    pub fn version(&self) -> u32 {
        match self {
            Self::Whole(payload) => payload.version(),
            Self::Chunked(snapshot) => snapshot.version(),
        }
    }

    pub fn records(&self, field: Field) -> bool {
        match self {
            Self::Whole(payload) => payload.text_of(field).is_some(),
            Self::Chunked(snapshot) => snapshot.records(field),
        }
    }

    /// The field's items as a JSON array, or None if it is not recorded.
    pub(super) fn items(&self, field: Field) -> Result<Option<Vec<u8>>> {
        match self {
            Self::Whole(payload) => Ok(payload.items(field)),
            Self::Chunked(snapshot) => snapshot.items(field),
        }
    }

    /// All the field's items, or None if it is not recorded.
    pub fn list<T: DeserializeOwned>(&self, field: Field) -> Result<Option<Vec<T>>> {
        self.items(field)?.map(|items| self.decode(field, &items)).transpose()
    }

    /// Oversight, meta or host, or None if it is not recorded.
    pub fn value<T: DeserializeOwned>(&self, field: Field) -> Result<Option<T>> {
        Ok(self.list(field)?.and_then(|mut values| values.pop()))
    }

    /// Both sides' [`value`](Self::value). One that they share is read once.
    pub fn values<T: DeserializeOwned + Clone>(&self, other: &State, field: Field) -> Result<(Option<T>, Option<T>)> {
        let mine = self.value(field)?;
        match (self, other) {
            (Self::Chunked(a), State::Chunked(b)) if a.shares(b, field) => Ok((mine.clone(), mine)),
            _ => Ok((mine, other.value(field)?)),
        }
    }

    /// The items of both sides, in order. Some that both sides have are left out. None unless both record the field.
    pub fn narrowed<T: DeserializeOwned>(&self, other: &State, field: Field) -> Result<Option<(Vec<T>, Vec<T>)>> {
        let (Self::Chunked(a), State::Chunked(b)) = (self, other) else {
            return Ok(self.list(field)?.zip(other.list(field)?));
        };
        let Some((a, b)) = a.unshared(b, field)? else { return Ok(None) };
        Ok(Some((self.decode(field, &a)?, other.decode(field, &b)?)))
    }

    pub(super) fn decode<T: DeserializeOwned>(&self, field: Field, array: &[u8]) -> Result<Vec<T>> {
        let damaged = || Error::Damaged(format!("the {} of snapshot {} cannot be read", field.name(), self.id()));
        let text = str::from_utf8(array).map_err(|_| damaged())?;
        serde_json::from_str(text).map(|LongList(items)| items).map_err(|_| damaged())
    }
}
