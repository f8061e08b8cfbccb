//! What a state has claims and unknowns about, for a scope to look up.

use std::{cell::OnceCell, collections::BTreeMap};

use serde::Deserialize;

use crate::{
    Result,
    diff::State,
    interrupt::Cancellable,
    payload::{Field, Payload},
    text::folded,
};

/// The refs of the claims, by folded subject and then by folded key.
type Index = BTreeMap<String, BTreeMap<Option<String>, Vec<String>>>;

/// The index is built at most once, and only if a search for the exact spelling does not settle the question.
pub struct Topics<'a> {
    payload: &'a Payload,
    index: OnceCell<Result<Index>>,
}

/// A subject or a key as it is compared. None if it is blank.
pub(super) fn name(text: Option<&str>) -> Option<String> {
    text.map(folded).filter(|name| !name.is_empty())
}

impl<'a> Topics<'a> {
    pub fn of(payload: &'a Payload) -> Self {
        Self { payload, index: OnceCell::new() }
    }

    fn read(&self) -> Result<Index> {
        #[derive(Deserialize)]
        struct Item {
            #[serde(rename = "ref")]
            reference: String,
            subject: Option<String>,
            key: Option<String>,
        }
        let mut index = Index::new();
        for field in [Field::Claims, Field::Findings] {
            let items: Vec<Item> = State::Whole(self.payload).list(field)?.unwrap_or_default();
            for Item { reference, subject, key } in items.into_iter().cancellable() {
                let Some(subject) = subject else { continue };
                let refs = index.entry(folded(&subject)).or_default().entry(name(key.as_deref())).or_default();
                refs.extend((field == Field::Claims).then_some(reference));
            }
        }
        Ok(index)
    }

    fn groups(&self, subject: &str, key: Option<&str>) -> Result<Vec<&Vec<String>>> {
        let keys = self.index.get_or_init(|| self.read()).as_ref().map_err(Clone::clone)?.get(subject);
        Ok(match key {
            None => keys.into_iter().flat_map(BTreeMap::values).collect(),
            Some(key) => Vec::from_iter(keys.and_then(|keys| keys.get(&Some(key.into())))),
        })
    }

    /// Whether the state has a claim or an unknown about this. Here and below, a `key` of None matches any key.
    pub(super) fn has(&self, subject: &str, key: Option<&str>) -> Result<bool> {
        Ok(self.payload.has_claim_about(subject, key)?
            || !self.groups(&folded(subject), name(key).as_deref())?.is_empty())
    }

    /// The subject and the key must be folded.
    pub(super) fn claim_refs(&self, subject: &str, key: Option<&str>) -> Result<impl Iterator<Item = &str>> {
        Ok(self.groups(subject, key)?.into_iter().flatten().map(String::as_str))
    }
}
