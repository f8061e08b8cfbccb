//! The little that is kept at hand of every payload.

use std::{hash::BuildHasher, sync::Arc};

use credence_core::{
    Json,
    diff::State,
    payload::{Field, Oversight, Payload},
};
use foldhash::quality::FixedState;
use serde::de::DeserializeOwned;

pub(crate) struct Outline {
    pub oversight: Option<Arc<Oversight>>,
    pub meta: Option<Arc<Json>>,
    /// A quick hash of each recorded field. Different hashes prove a difference; equal ones prove nothing.
    prints: [Option<u64>; Field::ALL.len()],
}

impl Outline {
    /// Shares what is unchanged with the outline `before`.
    pub fn of(payload: &Payload, before: Option<&Self>) -> Self {
        let prints = Field::ALL.map(|field| payload.text_of(field).map(|text| FixedState::default().hash_one(text)));
        let oversight = shared(payload, Field::Oversight, before.and_then(|before| before.oversight.as_ref()));
        let meta = shared(payload, Field::Meta, before.and_then(|before| before.meta.as_ref()));
        Self { oversight, meta, prints }
    }

    /// Whether an assessment without a scope is certain to say `changed`. If not, it may still say so.
    pub fn surely_differs(&self, other: &Self) -> bool {
        let sides = |field: Field| (self.prints[field as usize], other.prints[field as usize]);
        // Where only one side has sources, the same claims are written differently.
        let cite_alike = matches!(sides(Field::SourceRefs), (Some(_), Some(_)) | (None, None));
        Field::ALL.into_iter().any(|field| match field {
            Field::Meta | Field::Host => false,
            Field::Claims if !cite_alike => false,
            _ => matches!(sides(field), (Some(a), Some(b)) if a != b),
        })
    }
}

/// A verified payload can always be read, so None is for a field that is not recorded.
fn shared<T: DeserializeOwned + Eq>(payload: &Payload, field: Field, before: Option<&Arc<T>>) -> Option<Arc<T>> {
    let value: T = State::Whole(payload).value(field).ok()??;
    Some(before.filter(|before| ***before == value).map_or_else(|| Arc::new(value), Arc::clone))
}
