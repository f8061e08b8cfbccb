//! Each change of a diff as a sentence that stands by itself, under a heading.

use std::collections::{BTreeMap, HashSet};

use super::{
    Contrast, Line, Names,
    evidence::Evidence,
    groups::{Group, groups},
    phrases::{self, Phrase, before_and_after},
    words,
};
use crate::{
    diff::{Amended, Diff, Flag, ListDiff, OversightDiff},
    interrupt,
};

/// A heading and its lines, most of which are worded only when asked for.
pub struct Section<'a> {
    pub heading: &'static str,
    pub lines: Box<dyn Iterator<Item = Line> + 'a>,
    /// How many lines there are, where that can be told without wording them.
    pub count: Option<usize>,
}

pub(super) fn section<'a>(heading: &'static str, lines: impl Iterator<Item = Line> + 'a) -> Section<'a> {
    Section { heading, lines: Box::new(lines.inspect(|_| interrupt::check())), count: None }
}

/// A diff, arranged in the order in which it is rendered.
pub struct Changes<'a> {
    diff: &'a Diff,
    groups: Vec<Group<'a>>,
    /// The subjects and keys that the diff mentions.
    subjects: Contrast<'a>,
    evidence: Evidence<'a>,
}

impl<'a> Changes<'a> {
    pub fn of(diff: &'a Diff) -> Self {
        let groups = groups(diff);
        let cited = diff.evidence_deltas.iter().flatten().map(|delta| (&*delta.subject, &*delta.key));
        let subjects = Contrast::of(groups.iter().map(|group| group.about).chain(cited).flat_map(<[&str; 2]>::from));
        Self { diff, evidence: Evidence::of(diff, &groups), groups, subjects }
    }

    /// Everything that moved or could not be compared, oversight first. Some sections may have no lines.
    pub fn sections(&self) -> impl Iterator<Item = Section<'_>> {
        let flags = |heading, of_oversight: bool| {
            let flags = self.diff.flags().filter(move |flag| (*flag == Flag::Oversight) == of_oversight);
            section(heading, flags.map(|flag| phrases::flag(flag).into()))
        };
        [flags("Oversight", true)].into_iter().chain(self.moved()).chain([flags("Could not be compared", false)])
    }

    /// The sections without what could not be compared, for a caller that shows [`Diff::flags`] by itself.
    pub fn moved(&self) -> Vec<Section<'_>> {
        let Self { diff, groups, subjects, evidence } = self;
        let names = &evidence.names;
        let [opened, closed] =
            [&diff.new_unknowns, &diff.resolved_unknowns].map(|list| list.as_deref().unwrap_or_default());
        let (opened, closed) = both_sides(opened, closed, names);
        let meta = diff.meta.iter().flat_map(|meta| phrases::changed_members(&meta.from, &meta.to));
        let host = diff.host.iter().filter(|host| host.changed).flat_map(|host| {
            let unexplained = host.lines.is_empty().then(|| "Host state changed".into());
            host.lines.iter().map(|line| words!["Host: ", Line::text(line)]).chain(unexplained)
        });
        let answers = section("Answers", groups.iter().filter_map(|group| group.answer_line(subjects, evidence)));
        vec![
            section("Oversight", diff.oversight.iter().flat_map(|moved| oversight(moved, names))),
            Section { count: Some(groups.iter().filter(|group| group.answer_moved()).count()), ..answers },
            section("Claims", groups.iter().flat_map(|group| group.claim_lines(subjects, evidence))),
            section("Evidence", evidence.lines(subjects)),
            section("New unknowns", led_by("Opened: ", opened)),
            section("Closed unknowns — resolved or dismissed", led_by("Closed: ", closed)),
            section(
                "Amended unknowns",
                diff.amended_unknowns.iter().flatten().map(|pair| amended("Unknown", pair, names)),
            ),
            section("Obligations", list(&diff.obligations, ["Now owed: ", "No longer owed: ", "Obligation"], names)),
            section("Relations", list(&diff.relations, ["Relation added: ", "Relation removed: ", "Relation"], names)),
            section("Meta", led_by("Agent's ", meta)),
            section("Host state", host),
        ]
    }

    /// Whether the world changed, and in what way.
    pub fn world(&self) -> String {
        match self.diff.world_changed {
            _ if self.diff.world_moved() => self.evidence.cause(self.diff),
            Some(false) => "The world did not change: the sources are the same.".into(),
            _ => "Whether the world changed is unknown.".into(),
        }
    }
}

fn led_by(verb: &'static str, phrases: impl IntoIterator<Item = Line>) -> impl Iterator<Item = Line> {
    phrases.into_iter().map(move |phrase| words![verb, phrase])
}

/// The items that came and those that went. Any that read the same on both sides are told apart by their refs.
fn both_sides<T: Phrase>(added: &[T], removed: &[T], names: &Names) -> (Vec<Line>, Vec<Line>) {
    let all = || added.iter().chain(removed).inspect(|_| interrupt::check());
    let contrast = Contrast::of(all().flat_map(|item| item.texts().chain([item.reference()])));
    let plainly: Vec<Line> = all().map(|item| item.phrase(&contrast, names)).collect();
    let (came, went) = plainly.split_at(added.len());
    let side = |items: &[T], phrases: &[Line], others: &[Line]| {
        let others: HashSet<String> = others.iter().map(Line::to_string).collect();
        let worded = items.iter().zip(phrases).map(|(item, phrase)| {
            let has_twin = others.contains(&phrase.to_string());
            words![phrase.clone(), has_twin.then(|| words![" (ref ", contrast.text(item.reference()), ")"])]
        });
        worded.collect()
    };
    (side(added, came, went), side(removed, went, came))
}

fn amended<T: Phrase>(noun: &'static str, pair: &Amended<T>, names: &Names) -> Line {
    words![noun, " amended: ", before_and_after(&pair.from, &pair.to, names)]
}

fn list<'a, T: Phrase>(
    list: &'a Option<ListDiff<T>>,
    [added, removed, noun]: [&'static str; 3],
    names: &'a Names,
) -> impl Iterator<Item = Line> + 'a {
    list.iter().flat_map(move |list| {
        let (came, went) = both_sides(&list.added, &list.removed, names);
        let edited = list.amended.iter().map(move |pair| amended(noun, pair, names));
        led_by(added, came).chain(led_by(removed, went)).chain(edited)
    })
}

fn oversight(oversight: &OversightDiff, names: &Names) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    match (oversight.held_from, oversight.held_to) {
        (false, true) => lines.push("Stopped: the case is now held".into()),
        (true, false) => lines.push("Released: the case is no longer held".into()),
        _ => {}
    }
    let (placed, lifted) = both_sides(&oversight.holds_added, &oversight.holds_removed, names);
    let lifted = oversight.holds_removed.iter().zip(lifted);
    let mut lifted: BTreeMap<_, _> = lifted.map(|(hold, phrase)| (&hold.reference, (hold, phrase))).collect();
    let mut unseen = oversight.holds_placed;
    for (hold, phrase) in oversight.holds_added.iter().zip(placed) {
        lines.push(match lifted.remove(&hold.reference) {
            Some((before, _)) => words!["Hold amended: ", before_and_after(before, hold, names)],
            None => {
                unseen = unseen.saturating_sub(1);
                words!["Hold placed ", phrase]
            }
        });
    }
    lines.extend(led_by("Hold lifted, placed ", lifted.into_values().map(|(_, phrase)| phrase)));
    match unseen {
        _ if oversight.holds_placed < 0 => {
            lines.push(
                format!("The count of holds ever placed fell by {}", oversight.holds_placed.unsigned_abs()).into(),
            );
        }
        1 => lines.push("1 hold was placed and released in between".into()),
        2.. => lines.push(format!("{unseen} holds were placed and released in between").into()),
        _ => {}
    }
    let contrast = Contrast::of(oversight.blockers_added.iter().chain(&oversight.blockers_removed).map(String::as_str));
    lines.extend(led_by("Blocker added: ", oversight.blockers_added.iter().map(|reason| contrast.text(reason))));
    lines.extend(led_by("Blocker cleared: ", oversight.blockers_removed.iter().map(|reason| contrast.text(reason))));
    if oversight.autonomy_from != oversight.autonomy_to {
        lines.push(words!["Autonomy: ", oversight.autonomy_from.name(), " → ", oversight.autonomy_to.name()]);
    }
    lines
}
