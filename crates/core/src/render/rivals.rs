//! Users' text on a page, which can show what a terminal cannot: line breaks, wide spaces and right-to-left marks.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::{Arc, OnceLock},
};

use foldhash::HashMap;

use super::likeness::{Telling, look, shared_ends, tell_apart};
use crate::{
    Json,
    text::{cut, is_unsafe},
};

/// The texts of one comparison. They are compared only when a page asks, so the database never pays for it.
#[derive(Debug)]
pub struct Rivals {
    texts: Vec<Box<str>>,
    found: OnceLock<Found>,
}

/// The keys are the texts, and each string within those that are JSON.
#[derive(Debug, Default)]
struct Found {
    alike: HashMap<String, Arc<Telling>>,
    changed: HashMap<String, Range<usize>>,
    /// How many of the values are this, once their null members are left out.
    without_nulls: HashMap<String, usize>,
}

impl PartialEq for Rivals {
    fn eq(&self, other: &Self) -> bool {
        self.texts == other.texts
    }
}

impl Eq for Rivals {}

impl Rivals {
    pub(super) fn of(texts: &[&str]) -> Self {
        Self { texts: texts.iter().map(|text| (*text).into()).collect(), found: OnceLock::new() }
    }

    /// The part in which a long text differs from one that is mostly the same.
    pub fn changed_part(&self, text: &str) -> Option<Range<usize>> {
        self.found().changed.get(text).cloned()
    }

    /// Whether another value differs from this one only in members that are null.
    pub fn needs_nulls(&self, value: &Json) -> bool {
        self.found().without_nulls.get(strip(value, &mut drop).as_str()).is_some_and(|count| *count > 1)
    }

    fn found(&self) -> &Found {
        self.found.get_or_init(|| {
            let (mut found, mut strings) = (Found::default(), BTreeSet::new());
            for text in BTreeSet::from_iter(&self.texts) {
                strings.insert(text.to_string());
                if let Ok(value) = Json::parse(text) {
                    let stripped = strip(&value, &mut |string| _ = strings.insert(string));
                    *found.without_nulls.entry(stripped.as_str().into()).or_default() += 1;
                }
            }
            let strings = Vec::from_iter(strings.iter().map(String::as_str));
            let mut by_look = HashMap::<_, Vec<&str>>::default();
            for (place, text) in strings.iter().enumerate() {
                let escapes = escapes(text, None);
                let is_seen = |(at, c): &(usize, char)| !is_invisible(*c) || escapes.contains(at);
                let seen: String = text.char_indices().filter(is_seen).map(|(_, c)| c).collect();
                by_look.entry(look(&seen)).or_default().push(text);
                let neighbours = [place.checked_sub(1), Some(place + 1)].map(|place| strings.get(place?).copied());
                found.changed.extend(changed_part(text, neighbours).map(|part| (text.to_string(), part)));
            }
            for alike in by_look.into_values().filter(|alike| alike.len() > 1) {
                let telling = Arc::new(tell_apart(&alike));
                found.alike.extend(alike.into_iter().map(|text| (text.into(), telling.clone())));
            }
            found
        })
    }
}

/// The value without its null members. `each` gets every string and every name in it.
fn strip(value: &Json, each: &mut dyn FnMut(String)) -> Json {
    if value.is_object() {
        let members = value.members().into_iter().filter(|(_, member)| !member.is_null());
        let kept: BTreeMap<_, _> = members.map(|(name, member)| (name, strip(&member, each))).collect();
        kept.keys().cloned().for_each(each);
        Json::of(&kept)
    } else if let Ok(items) = value.decode::<Vec<Json>>("list") {
        Json::of(&Vec::from_iter(items.iter().map(|item| strip(item, each))))
    } else {
        value.decode("text").into_iter().for_each(each);
        value.clone()
    }
}

/// The texts are sorted, so the one that starts most like this is next to it.
fn changed_part(text: &str, neighbours: [Option<&str>; 2]) -> Option<Range<usize>> {
    cut(text)?;
    let shared = neighbours.into_iter().flatten().map(|other| shared_ends(&[text, other]));
    let (start, end) = shared.max_by_key(|(start, end)| start + end)?;
    (start + end > text.len() / 2).then(|| start..text.len() - end)
}

pub fn is_invisible(c: char) -> bool {
    is_unsafe(c) && !c.is_whitespace()
}

/// The offsets of the characters that a page must show as escapes: those that no ordinary text has there, and those by
/// which this one differs from a rival that looks the same.
pub fn escapes(text: &str, rivals: Option<&Rivals>) -> BTreeSet<usize> {
    let telling = rivals.and_then(|rivals| rivals.found().alike.get(text));
    let is_right_to_left = |c: char| matches!(u32::from(c), 0x590..=0x8ff | 0xfb1d..=0xfdff | 0xfe70..=0xfefc);
    let has_right_to_left = text.chars().any(|c| c.is_alphabetic() && is_right_to_left(c));
    let is_blank = text.chars().all(|c| c == ' ' || is_unsafe(c));
    let (mut open_isolates, mut invisible_run, mut found) = (0, 0, BTreeSet::new());
    for (at, c) in text.char_indices() {
        invisible_run = if is_invisible(c) { invisible_run + 1 } else { 0 };
        let is_ordinary = match u32::from(c) {
            _ if !is_unsafe(c) => true,
            // A run of invisible characters can carry a message for a model that no person sees.
            _ if is_blank || invisible_run > 2 => false,
            0x9 | 0xa => true,
            0xd => text[at..].starts_with("\r\n"),
            0x2028 | 0x2029 => false,
            0xad
            | 0x34f
            | 0x180b..=0x180f
            | 0x200b..=0x200e
            | 0x2060
            | 0xfe00..=0xfe0f
            | 0xfeff
            | 0xe0100..=0xe01ef => true,
            // In other text these could only swap words or numbers. The two overrides are never ordinary.
            0x61c | 0x200f | 0x202a..=0x202c => has_right_to_left,
            0x2066..=0x2068 if has_right_to_left => {
                open_isolates += 1;
                true
            }
            // One too many would end the isolation that the page gives the text.
            0x2069 if open_isolates > 0 => {
                open_isolates -= 1;
                true
            }
            _ => c.is_whitespace() && !c.is_control(),
        };
        if !is_ordinary || telling.is_some_and(|telling| telling.has(text, at, c)) {
            found.insert(at);
        }
    }
    found
}
