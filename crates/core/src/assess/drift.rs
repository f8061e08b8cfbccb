//! How a snapshot differs from the live state, kept up to date while one snapshot after another takes its place.
//!
//! In a case that keeps growing, an old snapshot differs from the live state in nearly everything, but from the next
//! snapshot in little. Stepping from each to the next makes all of them cost about as much as the oldest alone.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use super::Scope;
use crate::{
    diff::{Answer, AnswerMove, ClaimMoves, Moves, Sides},
    interrupt::{self, Cancellable},
    payload::{Claim, Finding, Item, Obligation, Relation},
    text::folded,
};

/// How many items of each section are enough to word the reasons from.
const SAMPLE: usize = 60;

/// For each key, what the snapshot has and what the live state has, where those differ.
struct Differences<K, V>(BTreeMap<K, (Option<V>, Option<V>)>);

impl<K, V> Default for Differences<K, V> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord, V: PartialEq> Differences<K, V> {
    /// `next` is what the next snapshot has, and `last` what the one before it had.
    fn step(&mut self, key: K, next: Option<V>, last: Option<V>) {
        match self.0.entry(key) {
            Entry::Occupied(known) if known.get().1 == next => drop(known.remove()),
            Entry::Occupied(mut known) => known.get_mut().0 = next,
            Entry::Vacant(_) if next == last => {}
            Entry::Vacant(slot) => drop(slot.insert((next, last))),
        }
    }
}

impl<V: PartialEq + Clone> Differences<String, V> {
    fn step_all(&mut self, sides: Option<Sides<V>>, key: fn(&V) -> &str) {
        paired(sides.unwrap_or_default(), key).into_iter().for_each(|(key, (next, last))| self.step(key, next, last));
    }

    fn first(&self, count: usize) -> Sides<V> {
        sides(self.0.values().take(count))
    }
}

fn paired<V>((next, last): Sides<V>, key: fn(&V) -> &str) -> BTreeMap<String, (Option<V>, Option<V>)> {
    let mut pairs = BTreeMap::<String, (Option<V>, Option<V>)>::new();
    for item in next.into_iter().cancellable() {
        let pair = pairs.entry(key(&item).into()).or_default();
        pair.0 = Some(item);
    }
    for item in last.into_iter().cancellable() {
        let pair = pairs.entry(key(&item).into()).or_default();
        pair.1 = Some(item);
    }
    pairs
}

fn sides<'a, V: Clone + 'a>(pairs: impl Iterator<Item = &'a (Option<V>, Option<V>)> + Clone) -> Sides<V> {
    (pairs.clone().filter_map(|pair| pair.0.clone()).collect(), pairs.filter_map(|pair| pair.1.clone()).collect())
}

type Group = (String, String);

#[derive(Default)]
pub(super) struct Drift {
    claims: Differences<String, Claim>,
    /// The refs in `claims`, under the folded group that each has on either side.
    by_group: BTreeSet<(Group, String)>,
    /// The refs of the claims that both sides have, but with different sources.
    recited: BTreeSet<String>,
    answers: Differences<Group, Answer>,
    findings: Differences<String, Finding>,
    obligations: Differences<String, Obligation>,
    relations: Differences<String, Relation>,
    source_refs: Differences<String, String>,
    /// For the findings, obligations, relations and sources: whether the live state or the snapshots lack them.
    is_unrecorded: [bool; 4],
}

impl Drift {
    /// Takes what differs between the next snapshot and the last, which at first is the live state itself.
    /// Every snapshot must record the same sections.
    pub fn step(&mut self, moves: Moves) {
        let Moves { claims, findings, obligations, relations, source_refs } = moves;
        // Only the first step sees the live state, so what it finds missing has to stay missing.
        let lacks = [findings.is_none(), obligations.is_none(), relations.is_none(), source_refs.is_none()];
        self.is_unrecorded.iter_mut().zip(lacks).for_each(|(known, lacks)| *known |= lacks);
        for (reference, (next, last)) in paired(claims.sides, Claim::reference) {
            interrupt::check();
            self.places(&reference).iter().for_each(|place| _ = self.by_group.remove(place));
            self.claims.step(reference.clone(), next, last);
            self.by_group.extend(self.places(&reference));
            match self.claims.0.get(&reference) {
                Some((Some(then), Some(now))) if then.sources != now.sources => self.recited.insert(reference),
                _ => self.recited.remove(&reference),
            };
        }
        for AnswerMove { subject, key, from, to } in claims.answers.into_iter().cancellable() {
            self.answers.step((subject, key), from, to);
        }
        self.findings.step_all(findings, Finding::reference);
        self.obligations.step_all(obligations, Obligation::reference);
        self.relations.step_all(relations, Relation::reference);
        self.source_refs.step_all(source_refs, String::as_str);
    }

    fn places(&self, reference: &str) -> Vec<(Group, String)> {
        let versions = self.claims.0.get(reference).into_iter().flat_map(|(then, now)| then.iter().chain(now));
        versions.map(|claim| ((folded(&claim.subject), folded(&claim.key)), reference.into())).collect()
    }

    fn refs_about<'a>(&'a self, subject: &str, key: Option<&str>) -> impl Iterator<Item = &'a String> + use<'a> {
        let (subject, key) = (folded(subject), key.map(folded));
        let from = ((subject.clone(), key.clone().unwrap_or_default()), String::new());
        let is_about =
            move |(group, _): &&(Group, String)| group.0 == subject && key.as_ref().is_none_or(|key| group.1 == *key);
        self.by_group.range(from..).take_while(is_about).map(|(_, reference)| reference)
    }

    /// With a scope, gives every difference that bears on it. Without one, gives the first items of each section and an
    /// example of each kind of change, which lead to the same verdict and flags as all of them would. The second result
    /// says whether anything was left out.
    pub fn sample(&self, scope: Option<&Scope>) -> (Moves, bool) {
        let [has_findings, has_obligations, has_relations, has_sources] = self.is_unrecorded.map(|lacks| !lacks);
        // If only one side records sources, even unchanged claims differ. A sample could then miss the real changes.
        let most = if scope.is_none() && (has_sources || self.recited.is_empty()) { SAMPLE } else { usize::MAX };
        let refs: BTreeSet<&String> = match scope {
            Some(scope) => scope.groups().flat_map(|(subject, key)| self.refs_about(subject, key)).collect(),
            None => {
                let answer = self.answers.0.keys().take(1);
                let of_answer = answer.flat_map(|(subject, key)| self.refs_about(subject, Some(key)).take(most));
                let first = self.by_group.iter().take(most).map(|(_, reference)| reference);
                first.chain(self.recited.first()).chain(of_answer).collect()
            }
        };
        let mut claims = sides(refs.iter().map(|reference| &self.claims.0[*reference]));
        for side in [&mut claims.0, &mut claims.1] {
            interrupt::sort_by(side, |a, b| (a.group(), &a.reference).cmp(&(b.group(), &b.reference)));
        }
        let both = || claims.0.iter().chain(&claims.1);
        let groups: BTreeSet<Group> = both().map(|claim| (claim.subject.clone(), claim.key.clone())).collect();
        let answer = |group: Group| {
            let (from, to) = self.answers.0.get(&group)?.clone();
            Some(AnswerMove { subject: group.0, key: group.1, from, to })
        };
        let outside = if scope.is_some() { 0 } else { most };
        let mut cited: BTreeSet<&String> = both().flat_map(|claim| claim.sources.iter().flatten()).collect();
        cited.extend(self.source_refs.0.keys().take(outside));
        let source_refs = sides(cited.iter().filter_map(|source| self.source_refs.0.get(*source)));
        let sizes = [self.findings.0.len(), self.obligations.0.len(), self.relations.0.len(), self.source_refs.0.len()];
        let is_partial = scope.is_none() && (refs.len() < self.claims.0.len() || sizes.iter().any(|size| *size > most));
        let moves = Moves {
            findings: has_findings.then(|| self.findings.first(most)),
            obligations: has_obligations.then(|| self.obligations.first(outside)),
            relations: has_relations.then(|| self.relations.first(most)),
            source_refs: has_sources.then_some(source_refs),
            claims: ClaimMoves { answers: groups.into_iter().filter_map(answer).collect(), sides: claims },
        };
        (moves, is_partial)
    }
}
