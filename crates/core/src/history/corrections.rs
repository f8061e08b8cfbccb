//! What people have corrected in a case, which the agent may not undo.

use foldhash::HashMap;

use super::{Event, Stamp};
use crate::{
    Json,
    interrupt::Cancellable,
    journal::content::{Corrected, ItemKind},
    payload::Status,
    text::folded,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Correction {
    pub stamp: Stamp,
    /// None if they were erased.
    pub words: Option<Corrected>,
}

impl Correction {
    /// From a `case.corrected`.
    pub fn of(event: Event) -> Self {
        Self { stamp: Stamp::of(event.entry), words: event.read().into_shown() }
    }
}

/// What a write puts in force.
pub struct Saying {
    pub subject: Option<String>,
    pub key: Option<String>,
    pub value: Json,
    pub status: Option<Status>,
}

/// A folded subject and key.
type Topic = [String; 2];

fn topic(subject: &Option<String>, key: &Option<String>) -> Topic {
    [subject, key].map(|name| folded(name.as_deref().unwrap_or_default()))
}

/// A model that reads a document again may write "52000" for 52000.
fn gist(value: &Json) -> String {
    folded(&value.as_text().unwrap_or_default())
}

/// Finds the correction that a write would undo. Each map gives a place in `all`.
#[derive(Default)]
pub struct Corrections {
    all: Vec<Correction>,
    by_ref: HashMap<(ItemKind, String), usize>,
    closed: HashMap<(ItemKind, Topic, String), usize>,
    /// The claims that a person set below `verified`, which a claim of the agent's could outrank or tie with.
    weak: HashMap<Topic, Vec<(Status, String, usize)>>,
}

impl Corrections {
    pub fn of(all: Vec<Correction>) -> Self {
        let mut latest = HashMap::default();
        for (place, correction) in all.iter().enumerate() {
            let items = correction.words.iter().flat_map(|words| &words.items).cancellable();
            latest.extend(items.map(|item| ((item.kind, item.reference.clone()), (item, place))));
        }
        let mut found = Self::default();
        for (row, (item, place)) in latest.into_iter().cancellable() {
            let (topic, gist) = (topic(&item.subject, &item.key), gist(&item.value));
            found.by_ref.insert(row, place);
            if !item.in_force {
                // An unknown may be written again without its subject.
                found.closed.insert((item.kind, Topic::default(), gist.clone()), place);
                found.closed.insert((item.kind, topic, gist), place);
            } else if let Some(status) = item.status.filter(|status| *status < Status::Verified) {
                found.weak.entry(topic).or_default().push((status, gist, place));
            }
        }
        Self { all, ..found }
    }

    /// Finds the correction that a write would undo. `changed` is the ref of the row that it changes, and `opened` is
    /// what it puts in force. Nobody knows what an erased correction did, so that one is in the way of every write.
    pub fn in_the_way(&self, kind: ItemKind, changed: Option<String>, opened: Option<Saying>) -> Option<&Correction> {
        let of_row = changed.and_then(|reference| self.by_ref.get(&(kind, reference)).copied());
        let place = of_row.or_else(|| self.contradicted(kind, opened?));
        place.map(|place| &self.all[place]).or_else(|| self.all.first().filter(|first| first.words.is_none()))
    }

    fn contradicted(&self, kind: ItemKind, saying: Saying) -> Option<usize> {
        let (topic, gist) = (topic(&saying.subject, &saying.key), gist(&saying.value));
        let is_displaced = |(status, set, _): &&(Status, String, usize)| {
            saying.status > Some(*status) || (saying.status == Some(*status) && *set != gist)
        };
        let displaced = self.weak.get(&topic).and_then(|claims| claims.iter().find(is_displaced)).map(|claim| claim.2);
        displaced.or_else(|| self.closed.get(&(kind, topic, gist)).copied())
    }
}
