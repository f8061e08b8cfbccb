//! What happened to the claims about each subject and key. If one claim changed the answer, one line reports both.

use foldhash::HashSet;

use super::{
    Contrast, Line,
    evidence::Evidence,
    groups::{Group, Step},
    names::listed,
    phrases::{self, assertion, group_among},
    words,
};
use crate::{
    Json, interrupt,
    payload::{Claim, Status},
};

impl<'a> Step<'a> {
    fn verb(self) -> &'static str {
        match (self.from, self.to) {
            (None, _) => "added",
            (_, None) => "removed",
            (Some(from), Some(to)) if from.reference == to.reference => "amended",
            _ => "replaced",
        }
    }

    /// The value and status, before and after if they differ.
    fn assertions(self, values: &Contrast) -> Line {
        let mut claims: Vec<_> = self.claims().collect();
        claims.dedup_by(|a, b| (&a.value, a.status) == (&b.value, b.status));
        Line::join(claims.into_iter().map(|claim| assertion(claim, values)), " → ")
    }

    /// The documents, the detail, and the refs if nothing else tells two claims apart.
    fn particulars(self, evidence: &Evidence) -> Line {
        let Some((from, to)) = self.pair() else {
            return words![evidence.cited_in(self), self.claims().find_map(phrases::detail)];
        };
        let detail = match (&from.detail, &to.detail) {
            (before, after) if before == after => None,
            (Some(before), Some(after)) if before.is_object() && after.is_object() => {
                Some(words!["; detail ", listed(phrases::changed_members(before, after).into_iter())])
            }
            (before, after) => Some(words!["; detail: ", phrases::change(before.as_ref(), after.as_ref())]),
        };
        let refs =
            (from.reference != to.reference && (&from.value, from.status) == (&to.value, to.status)).then(|| {
                let contrast = Contrast::of([&*from.reference, &*to.reference]);
                words!["; ref ", contrast.text(&from.reference), " → ", contrast.text(&to.reference)]
            });
        words![evidence.cited_in(self), detail, refs]
    }
}

impl<'a> Group<'a> {
    fn values(&self) -> impl Iterator<Item = &'a str> {
        self.steps.iter().flat_map(|step| step.claims()).map(|claim| claim.value.as_str())
    }

    /// None if the answer did not move.
    pub fn answer_line(&self, subjects: &Contrast, evidence: &Evidence) -> Option<Line> {
        let transition = self.status.map(|step| {
            words![step.from.name(), " → ", step.to.name(), if step.clarified { " (clarified)" } else { " (weakened)" }]
        });
        let cause = self.sole_cause();
        // A step moves the answer only through its strongest claim, which therefore has the answer's status.
        let strongest = cause.and_then(|step| step.claims().max_by_key(|claim| claim.status));
        let [before, after] = match (self.value, strongest) {
            (Some(delta), _) => [Side::of(&delta.from, delta.from_tied), Side::of(&delta.to, delta.to_tied)],
            (None, Some(claim)) => [Side::of(&claim.value, false), Side::of(&claim.value, false)],
            (None, None) => {
                return transition.map(|line| words!["Status of ", group_among(self.about, subjects), ": ", line]);
            }
        };
        let values = Contrast::of(before.values.iter().chain(&after.values).map(Json::as_str).chain(self.values()));
        let earlier = self.value.map(|_| words![before.phrase(&after, &values), " → "]);
        let status = match transition {
            Some(transition) => words![", ", transition],
            None => strongest.map(|claim| words![" (", claim.status.name(), ")"]).into(),
        };
        let step = cause.zip(strongest).map(|(step, strongest)| {
            let (status_before, status_after) =
                self.status.map_or((strongest.status, strongest.status), |s| (s.from, s.to));
            let is_told = before.tells(step.from, status_before) && after.tells(step.to, status_after);
            let assertions = (!is_told).then(|| words![": ", step.assertions(&values)]);
            words!["; claim ", step.verb(), assertions, step.particulars(evidence)]
        });
        let about = group_among(self.about, subjects);
        Some(words!["Answer to ", about, ": ", earlier, after.phrase(&before, &values), status, step])
    }

    /// A line for each step, unless the answer's line already reports it.
    pub fn claim_lines(&self, subjects: &Contrast, evidence: &Evidence) -> Vec<Line> {
        if self.sole_cause().is_some() {
            return Vec::new();
        }
        let values = Contrast::of(self.values());
        let asserted = |claim: &'a Claim| (claim.value.as_str(), claim.status);
        let came: HashSet<_> =
            self.steps.iter().filter(|s| s.from.is_none()).filter_map(|s| s.to.map(asserted)).collect();
        let went: HashSet<_> =
            self.steps.iter().filter(|s| s.to.is_none()).filter_map(|s| s.from.map(asserted)).collect();
        let line = |step: &Step<'a>| {
            interrupt::check();
            let whole = |claim: &Claim| words![group_among(claim.group(), subjects), " = ", assertion(claim, &values)];
            let claims = match step.pair() {
                Some((from, to)) if from.group() != to.group() => words![whole(from), " → ", whole(to)],
                _ => words![group_among(self.about, subjects), " = ", step.assertions(&values)],
            };
            let twin = step.claims().find(|claim| came.contains(&asserted(claim)) && went.contains(&asserted(claim)));
            let reference = twin.map(|claim| words!["; ref ", values.text(&claim.reference)]);
            words!["Claim ", step.verb(), ": ", claims, step.particulars(evidence), reference]
        };
        self.steps.iter().map(line).collect()
    }
}

/// An answer's one value, or the several of a tie.
struct Side {
    values: Vec<Json>,
    tied: bool,
}

impl Side {
    fn of(value: &Json, tied: bool) -> Self {
        let values = tied.then(|| value.decode("tie").ok()).flatten();
        Self { values: values.unwrap_or_else(|| vec![value.clone()]), tied }
    }

    /// Whether showing this answer with its status also shows the claim.
    fn tells(&self, claim: Option<&Claim>, status: Status) -> bool {
        claim.is_none_or(|claim| !self.tied && self.values[0] == claim.value && claim.status == status)
    }

    fn phrase(&self, other: &Self, contrast: &Contrast) -> Line {
        let mut values: Vec<&Json> = self.values.iter().collect();
        if values.len() > super::names::MOST_LISTED {
            // The values that the other side lacks are the change, so they are the last to be left out.
            let others: HashSet<&str> = other.values.iter().map(Json::as_str).collect();
            values.sort_by_cached_key(|value| others.contains(value.as_str()));
        }
        words![self.tied.then_some("tied between "), listed(values.into_iter().map(|value| contrast.value(value)))]
    }
}
