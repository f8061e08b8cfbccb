//! One item in words.

use serde::Serialize;

use super::{Contrast, Line, Names, Role, words};
use crate::{
    Json,
    diff::Flag,
    payload::{Claim, Finding, Hold, Item, Obligation, Relation},
    text::shortened,
};

/// An item that can be put in words.
pub trait Phrase: Item + Serialize {
    /// The users' texts that the phrase shows.
    fn texts(&self) -> impl Iterator<Item = &str>;
    fn phrase(&self, contrast: &Contrast, names: &Names) -> Line;
}

/// A phrase for each item of one list, spelled so that no two texts look alike.
pub fn each<'a, T: Phrase>(items: &'a [T], names: &'a Names) -> impl Iterator<Item = Line> {
    let contrast = Contrast::of(items.iter().flat_map(T::texts));
    items.iter().map(move |item| item.phrase(&contrast, names))
}

/// An item before and after. If the words would hide the difference, both are given as JSON.
pub(super) fn before_and_after<T: Phrase>(from: &T, to: &T, names: &Names) -> Line {
    let contrast = Contrast::of(from.texts().chain(to.texts()));
    let (before, after) = (from.phrase(&contrast, names), to.phrase(&contrast, names));
    if before.to_string() == after.to_string() {
        return change(Some(&Json::of(from)), Some(&Json::of(to)));
    }
    words![before, " → ", after]
}

/// A value before and after.
pub fn change(from: Option<&Json>, to: Option<&Json>) -> Line {
    let contrast = Contrast::of([from, to].into_iter().flatten().map(Json::as_str));
    let [from, to] = [from, to].map(|json| json.map_or(NOT_GIVEN.into(), |json| contrast.value(json)));
    words![from, " → ", to]
}

/// Each member in which two objects differ, such as `model: "m1" → "m2"`.
pub fn changed_members(from: &Json, to: &Json) -> Vec<Line> {
    let (before, after) = (from.members(), to.members());
    let mut keys: std::collections::BTreeSet<&str> = before.keys().chain(after.keys()).map(String::as_str).collect();
    keys.retain(|key| before.get(*key) != after.get(*key));
    let contrast = Contrast::of(keys.iter().copied());
    let keys = keys.into_iter().inspect(|_| crate::interrupt::check());
    keys.map(|key| words![contrast.text(key), ": ", change(before.get(key), after.get(key))]).collect()
}

const NOT_GIVEN: &str = "(not given)";

fn given<const N: usize>(texts: [&Option<String>; N]) -> impl Iterator<Item = &str> {
    texts.into_iter().filter_map(Option::as_deref)
}

fn or_unset(text: &Option<String>, contrast: &Contrast) -> Line {
    text.as_deref().map_or(NOT_GIVEN.into(), |text| contrast.text(text))
}

/// The text between `before` and `after`, or nothing if it is unset.
fn optional(before: &'static str, text: &Option<String>, after: &'static str, contrast: &Contrast) -> Line {
    text.as_deref().map(|text| words![before, contrast.text(text), after]).into()
}

pub fn group(subject: &str, key: &str) -> Line {
    group_among((subject, key), &Contrast::default())
}

/// A part that has the separator in it is quoted, so that `a / b` with `c` does not read like `a` with `b / c`.
pub(super) fn group_among((subject, key): (&str, &str), contrast: &Contrast) -> Line {
    let [subject, key] = [subject, key].map(|part| {
        let quote = part.split(' ').any(|word| word == "/").then_some("\"");
        words![quote, contrast.text(part), quote]
    });
    words![subject, " / ", key]
}

pub(super) fn assertion(claim: &Claim, contrast: &Contrast) -> Line {
    words![contrast.value(&claim.value), " (", claim.status.name(), ")"]
}

pub(super) fn detail(claim: &Claim) -> Option<Line> {
    claim.detail.as_ref().map(|detail| words![", with detail ", Line::value(detail)])
}

impl Phrase for Claim {
    fn texts(&self) -> impl Iterator<Item = &str> {
        [&self.subject, &self.key, self.value.as_str()].into_iter()
    }

    fn phrase(&self, contrast: &Contrast, names: &Names) -> Line {
        let sources = self.sources.as_ref().filter(|sources| !sources.is_empty());
        let sources = sources.map(|sources| Line::join(sources.iter().map(|source| names.document(source)), " and "));
        let from = sources.map(|sources| words![", from ", sources]);
        words![group_among(self.group(), contrast), " = ", assertion(self, contrast), from, detail(self)]
    }
}

impl Phrase for Finding {
    fn texts(&self) -> impl Iterator<Item = &str> {
        given([&self.kind, &self.summary, &self.subject, &self.key])
    }

    fn phrase(&self, contrast: &Contrast, _: &Names) -> Line {
        let kind = self.kind.clone().filter(|kind| kind != "unknown");
        let about = match (&self.subject, &self.key) {
            (Some(subject), Some(key)) => words![" (about ", group_among((subject, key), contrast), ")"],
            (subject, None) => optional(" (about ", subject, ")", contrast),
            (None, key) => optional(" (about key ", key, ")", contrast),
        };
        words![optional("", &kind, ": ", contrast), or_unset(&self.summary, contrast), about]
    }
}

impl Phrase for Obligation {
    fn texts(&self) -> impl Iterator<Item = &str> {
        given([&self.description, &self.owed_by])
    }

    fn phrase(&self, contrast: &Contrast, _: &Names) -> Line {
        let due = self.due_at.as_deref().map(|due| words![", due ", Contrast::default().part(Role::Time, due)]);
        words![or_unset(&self.description, contrast), optional(", owed by ", &self.owed_by, "", contrast), due]
    }
}

impl Phrase for Relation {
    fn texts(&self) -> impl Iterator<Item = &str> {
        self.ends().map(shortened).chain(self.kind.as_deref())
    }

    fn phrase(&self, contrast: &Contrast, names: &Names) -> Line {
        let name = |end: &str| names.end(end).unwrap_or_else(|| contrast.text(shortened(end)));
        let [from, to] = [&self.from, &self.to].map(|end| end.as_deref().map_or(NOT_GIVEN.into(), name));
        words![from, " ", or_unset(&self.kind, contrast), " ", to]
    }
}

impl Phrase for Hold {
    fn texts(&self) -> impl Iterator<Item = &str> {
        given([&self.by, &self.reason, &self.intervention_point])
    }

    fn phrase(&self, contrast: &Contrast, _: &Names) -> Line {
        let point = optional(" (at ", &self.intervention_point, ")", contrast);
        words!["by ", or_unset(&self.by, contrast), ": ", or_unset(&self.reason, contrast), point]
    }
}

/// Such as `by compliance: sanctions match`.
pub fn hold(hold: &Hold) -> Line {
    hold.phrase(&Contrast::default(), &Names::default())
}

/// Such as `1 event` or `2 events`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn flag(flag: Flag) -> &'static str {
    match flag {
        Flag::Oversight => "Oversight was not recorded on one side or both, so the case may be held",
        Flag::Unknowns => "Unknowns were not recorded on one side or both",
        Flag::Obligations => "Obligations were not recorded on one side or both",
        Flag::Relations => "Relations were not recorded on one side or both",
        Flag::Sources => "Sources and evidence were not recorded on one side or both",
        Flag::Meta => "Meta was not recorded on one side, so the agent was not compared",
        Flag::Host => "Host state was not compared: it was not recorded on one side, or there is no comparator",
    }
}
