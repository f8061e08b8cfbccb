//! What people have corrected in a case, which the agent may not undo.

use foldhash::HashMap;

use super::{Event, Stamp};
use crate::{
    Json,
    interrupt::Cancellable,
    journal::content::{Corrected, ItemKind},
    text::folded,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Correction {
    pub seq: i64,
    pub stamp: Stamp,
    /// None if they were erased.
    pub words: Option<Corrected>,
}

impl Correction {
    /// From a `case.corrected`.
    pub fn of(event: Event) -> Self {
        Self { seq: event.entry.seq, stamp: Stamp::of(event.entry), words: event.read().into_shown() }
    }
}

/// What an item says, whatever its ref.
#[derive(PartialEq, Eq, Hash)]
pub struct Saying([String; 3]);

impl Saying {
    pub fn new(subject: Option<&str>, key: Option<&str>, value: &Json) -> Self {
        Self([folded(subject.unwrap_or_default()), folded(key.unwrap_or_default()), folded(value.as_str())])
    }
}

/// Finds the correction that a write would undo.
#[derive(Default)]
pub struct Corrections {
    all: Vec<Correction>,
    /// The place in `all` of the last one that named each row, and of the last that took each saying out of force.
    by_ref: HashMap<(ItemKind, String), usize>,
    closed: HashMap<(ItemKind, Saying), usize>,
}

impl Corrections {
    pub fn of(all: Vec<Correction>) -> Self {
        let mut found = Self::default();
        for (place, correction) in all.iter().enumerate() {
            for item in correction.words.iter().flat_map(|words| &words.items).cancellable() {
                found.by_ref.insert((item.kind, item.reference.clone()), place);
                let saying = (item.kind, Saying::new(item.subject.as_deref(), item.key.as_deref(), &item.value));
                if item.in_force {
                    found.closed.remove(&saying)
                } else {
                    found.closed.insert(saying, place)
                };
            }
        }
        Self { all, ..found }
    }

    /// `changed` is the ref of the row that is changed, and `opened` is what the write puts in force. Nobody knows what an
    /// erased correction did, so any write may undo it.
    pub fn in_the_way(&self, kind: ItemKind, changed: Option<String>, opened: Option<Saying>) -> Option<&Correction> {
        let of_row = changed.and_then(|reference| self.by_ref.get(&(kind, reference)));
        let place = of_row.or_else(|| self.closed.get(&(kind, opened?)));
        place.map(|place| &self.all[*place]).or_else(|| self.all.first().filter(|first| first.words.is_none()))
    }
}
