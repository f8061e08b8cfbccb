//! Which documents came, went or were cited differently. Each fact is told once, beside its claim where it has one.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::{
    Contrast, Line, Names,
    groups::{Group, Step},
    names::{MOST_LISTED, listed},
    phrases::{count, group_among},
    words,
};
use crate::{diff::Diff, interrupt};

/// The claim whose documents changed.
#[derive(Clone, Copy)]
struct Citer<'a> {
    reference: &'a str,
    about: (&'a str, &'a str),
}

/// The documents that one claim gained and lost, or that a claim has and the one it replaced had not.
struct Move<'a> {
    citer: Citer<'a>,
    gained: Vec<&'a str>,
    lost: Vec<&'a str>,
}

pub(super) struct Evidence<'a> {
    pub names: Names<'a>,
    /// The documents that only the later state cites, and those that only the earlier one does.
    new: BTreeSet<&'a str>,
    gone: BTreeSet<&'a str>,
    /// The claims that lost one document and gained one, by those two documents.
    swaps: BTreeMap<(&'a str, &'a str), Vec<Citer<'a>>>,
    moves: Vec<Move<'a>>,
    /// The documents that some line about a claim names.
    told: HashSet<&'a str>,
}

fn strs(texts: &[String]) -> impl Iterator<Item = &str> {
    texts.iter().map(String::as_str).inspect(|_| interrupt::check())
}

/// The documents that a step's own line names: those of a claim that came or went, or those read anew.
fn cited<'a>(step: Step<'a>) -> &'a [String] {
    let claim = match step.pair() {
        Some((from, to)) if from.value == to.value || (from.sources.is_some() && from.sources != to.sources) => None,
        _ => step.to.or(step.from),
    };
    claim.and_then(|claim| claim.sources.as_deref()).unwrap_or_default()
}

/// A replaced claim has no evidence delta, since its successor has another ref.
fn move_of_replacement(step: Step<'_>) -> Option<Move<'_>> {
    let (from, to) = step.pair().filter(|(from, to)| from.reference != to.reference && from.sources != to.sources)?;
    let [before, after] =
        [from.sources.as_ref()?, to.sources.as_ref()?].map(|refs| strs(refs).collect::<BTreeSet<_>>());
    let (gained, lost) = (after.difference(&before).copied().collect(), before.difference(&after).copied().collect());
    Some(Move { citer: Citer { reference: &to.reference, about: to.group() }, gained, lost })
}

impl<'a> Evidence<'a> {
    pub fn of(diff: &'a Diff, groups: &[Group<'a>]) -> Self {
        let steps = groups.iter().flat_map(|group| &group.steps).copied();
        let deltas = diff.evidence_deltas.iter().flatten().map(|delta| Move {
            citer: Citer { reference: &delta.reference, about: (&delta.subject, &delta.key) },
            gained: strs(&delta.added).collect(),
            lost: strs(&delta.removed).collect(),
        });
        let mut told: HashSet<&str> = steps.clone().flat_map(|step| strs(cited(step)).take(MOST_LISTED)).collect();
        let (mut swaps, mut moves) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for moved in deltas.chain(steps.filter_map(move_of_replacement)) {
            told.extend(moved.gained.iter().chain(&moved.lost));
            match (&moved.lost[..], &moved.gained[..]) {
                ([lost], [gained]) => swaps.entry((*lost, *gained)).or_default().push(moved.citer),
                _ => moves.push(moved),
            }
        }
        let new = diff.source_refs.iter().flat_map(|sources| strs(&sources.added)).collect();
        let gone = diff.source_refs.iter().flat_map(|sources| strs(&sources.removed)).collect();
        Self { names: Names::of_diff(diff), new, gone, swaps, moves, told }
    }

    fn document(&self, reference: &str) -> Line {
        let is_new = self.new.contains(reference).then_some("the new document ");
        words![is_new, self.names.document(reference), self.gone.contains(reference).then_some(" (no longer cited)")]
    }

    /// The end of a step's line.
    pub fn cited_in(&self, step: Step) -> Option<Line> {
        let documents = Some(cited(step)).filter(|documents| !documents.is_empty())?;
        Some(words![", from ", listed(documents.iter().map(|reference| self.document(reference)))])
    }

    fn is_replacement(&self, (lost, gained): (&str, &str)) -> bool {
        self.gone.contains(lost) && self.new.contains(gained)
    }

    pub fn lines<'s>(&'s self, subjects: &'s Contrast) -> impl Iterator<Item = Line> + 's {
        let claim = move |citer: &Citer| {
            let name = self.names.claim(citer.reference).unwrap_or_else(|| group_among(citer.about, subjects));
            words!["“", name, "”"]
        };
        let swaps = self.swaps.iter().flat_map(move |(&(lost, gained), citers)| {
            let change = match self.is_replacement((lost, gained)) {
                true => words!["Document replaced: ", self.names.document(lost), " → ", self.names.document(gained)],
                false => words!["Citation changed: ", self.document(lost), " → ", self.document(gained)],
            };
            citers.chunks(MOST_LISTED).map(move |some| words![change.clone(), ", for ", listed(some.iter().map(claim))])
        });
        let moves = self.moves.iter().flat_map(move |moved| {
            [(" now rests on ", &moved.gained), (" no longer rests on ", &moved.lost)].into_iter().flat_map(
                move |(verb, documents)| {
                    documents.chunks(MOST_LISTED).map(move |some| {
                        words!["Claim ", claim(&moved.citer), verb, listed(some.iter().map(|one| self.document(one)))]
                    })
                },
            )
        });
        let untold = [("New document: ", &self.new), ("Document no longer cited: ", &self.gone)];
        let untold = untold.into_iter().flat_map(move |(verb, documents)| {
            documents
                .iter()
                .filter(|one| !self.told.contains(*one))
                .map(move |one| words![verb, self.names.document(one)])
        });
        swaps.chain(moves).chain(untold)
    }

    /// Says which kind of change made `worldChanged` true. Only a new document or host state counts as the world's.
    pub fn cause(&self, diff: &Diff) -> String {
        let replacements = || self.swaps.keys().copied().filter(|swap| self.is_replacement(*swap));
        let (replaced, successors): (HashSet<&str>, HashSet<&str>) = replacements().unzip();
        let clause = |number: usize, [one, several]: [&str; 2]| {
            (number > 0).then(|| format!("{} {}", count(number, "document"), if number == 1 { one } else { several }))
        };
        let dropped = clause(self.gone.len() - replaced.len(), ["is no longer cited", "are no longer cited"]);
        let news = [
            clause(replaced.len(), ["was replaced", "were replaced"]),
            clause(self.new.len() - successors.len(), ["is new", "are new"]),
            diff.host.as_ref().is_some_and(|host| host.changed).then(|| "the host state is different".to_owned()),
        ];
        if news.iter().any(Option::is_some) {
            let clauses: Vec<_> = news.into_iter().chain([dropped]).flatten().collect();
            return format!("The world changed: {}.", clauses.join(", and "));
        }
        let is_recited =
            |moved: &Move| !moved.gained.is_empty() || moved.lost.iter().any(|one| !self.gone.contains(one));
        let documents = match dropped {
            None => "the same documents are cited differently".to_owned(),
            Some(dropped) if self.swaps.is_empty() && !self.moves.iter().any(is_recited) => dropped,
            Some(dropped) => format!("{dropped}, and others are cited differently"),
        };
        let host = if diff.host_indeterminate { " Whether the host state changed is unknown." } else { "" };
        format!("No document is new: {documents}.{host}")
    }
}
