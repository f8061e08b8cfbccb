//! Gives a batch's subjects and keys the spelling that its case has, so that "Loss" and "loss" are about one thing.

use std::collections::{HashMap, HashSet};

use super::{items, text_of};
use crate::{Json, Result, interrupt::Cancellable, text::folded};

/// A subject and a key that the case has, and whether that is in a claim in force. An unknown may lack either.
pub type KnownName = (Option<String>, Option<String>, bool);

type Name = (Option<String>, Option<String>);

/// Takes a tidy batch. Of several known spellings the first wins, and a new name keeps the batch's first.
pub fn respell(changes: &Json, known: Vec<KnownName>) -> Result<Json> {
    let (mut batch, mut spellings) = (changes.members(), Spellings::default());
    for (subject, key, is_in_force) in known.into_iter().cancellable() {
        let name = (subject, key);
        spellings.learn(&name);
        spellings.in_force.extend(is_in_force.then_some(name));
    }
    for list in ["claims", "unknowns"] {
        let mut items = items(&batch, list)?;
        for item in items.iter_mut().cancellable() {
            let (subject, key) = spellings.of((text_of(item, "subject"), text_of(item, "key")));
            item.extend(subject.map(|subject| ("subject".into(), Json::of(&subject))));
            item.extend(key.map(|key| ("key".into(), Json::of(&key))));
        }
        batch.entry(list.into()).and_modify(|given| *given = Json::of(&items));
    }
    Ok(Json::of(&batch))
}

/// The maps are by folded names.
#[derive(Default)]
struct Spellings {
    in_force: HashSet<Name>,
    names: HashMap<Name, Name>,
    subjects: HashMap<Option<String>, Option<String>>,
    keys: HashMap<Option<String>, Option<String>>,
}

impl Spellings {
    fn learn(&mut self, name: &Name) {
        let (subject, key) = fold(name);
        self.names.entry((subject.clone(), key.clone())).or_insert_with(|| name.clone());
        self.subjects.entry(subject).or_insert_with(|| name.0.clone());
        self.keys.entry(key).or_insert_with(|| name.1.clone());
    }

    /// Plain SQL may have put two spellings of one name in force. A name that is given in either of them keeps it.
    fn of(&mut self, given: Name) -> Name {
        if self.in_force.contains(&given) {
            return given;
        }
        let folded = fold(&given);
        let name = self.names.get(&folded).cloned().unwrap_or_else(|| {
            let (subject, key) = (self.subjects.get(&folded.0), self.keys.get(&folded.1));
            (subject.cloned().unwrap_or(given.0), key.cloned().unwrap_or(given.1))
        });
        self.learn(&name);
        name
    }
}

fn fold((subject, key): &Name) -> Name {
    (subject.as_deref().map(folded), key.as_deref().map(folded))
}
