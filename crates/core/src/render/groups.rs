//! A diff's changes of claims, gathered by subject and key.

use std::collections::BTreeMap;

use crate::{
    diff::{Diff, StatusTransition, ValueDelta},
    interrupt,
    payload::Claim,
};

/// A claim before and after. It has at least one of the two.
#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub from: Option<&'a Claim>,
    pub to: Option<&'a Claim>,
}

/// Everything that the diff says of one subject and key.
#[derive(Default)]
pub(super) struct Group<'a> {
    pub about: (&'a str, &'a str),
    pub steps: Vec<Step<'a>>,
    pub value: Option<&'a ValueDelta>,
    pub status: Option<&'a StatusTransition>,
    /// Whether a claim moved here from another subject or key, or away to one.
    has_migrant: bool,
}

pub(super) fn groups(diff: &Diff) -> Vec<Group<'_>> {
    fn entry<'g, 'a>(
        groups: &'g mut BTreeMap<(&'a str, &'a str), Group<'a>>,
        about: (&'a str, &'a str),
    ) -> &'g mut Group<'a> {
        interrupt::check();
        groups.entry(about).or_insert_with(|| Group { about, ..Group::default() })
    }
    let mut groups = BTreeMap::new();
    for claim in &diff.added {
        entry(&mut groups, claim.group()).steps.push(Step { from: None, to: Some(claim) });
    }
    for claim in &diff.removed {
        entry(&mut groups, claim.group()).steps.push(Step { from: Some(claim), to: None });
    }
    for group in groups.values_mut() {
        if let [Step { from: None, to }, Step { from, to: None }] = group.steps[..] {
            group.steps = vec![Step { from, to }];
        }
    }
    for pair in &diff.amended {
        entry(&mut groups, pair.to.group()).steps.push(Step { from: Some(&pair.from), to: Some(&pair.to) });
        for side in [&pair.from, &pair.to] {
            entry(&mut groups, side.group()).has_migrant |= pair.from.group() != pair.to.group();
        }
    }
    for delta in &diff.value_deltas {
        entry(&mut groups, (&delta.subject, &delta.key)).value = Some(delta);
    }
    for step in &diff.status_transitions {
        entry(&mut groups, (&step.subject, &step.key)).status = Some(step);
    }
    groups.into_values().collect()
}

impl<'a> Step<'a> {
    pub fn claims(self) -> impl Iterator<Item = &'a Claim> {
        self.from.into_iter().chain(self.to)
    }

    pub fn pair(self) -> Option<(&'a Claim, &'a Claim)> {
        self.from.zip(self.to)
    }
}

impl<'a> Group<'a> {
    pub fn answer_moved(&self) -> bool {
        self.value.is_some() || self.status.is_some()
    }

    /// The step that moved the answer, if it did so alone.
    pub fn sole_cause(&self) -> Option<Step<'a>> {
        (self.answer_moved() && self.steps.len() == 1 && !self.has_migrant).then(|| self.steps[0])
    }
}
