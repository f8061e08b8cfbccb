//! Whether each decision still stands: as `credence_reports.standing` judges, but against the last freeze.

use credence_core::{
    Hash, Json, Result,
    assess::{Scope, Standing, assess},
    chunk::Tree,
    diff::no_comparator,
    history::{CaseRecord, Decision, Holds, Standings, Turn},
    payload::{Field, Payload},
};

use crate::{
    Bounds,
    case::Case,
    changes::ChangesView,
    decision::{DecisionView, Description},
    knowledge::Knowledge,
    states::States,
};

/// Texts are shown whole, so one that is huge would otherwise be repeated for every decision.
const MOST_DESCRIBED_BYTES: usize = 16 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Since {
    Unchanged,
    Changed,
    Indeterminate,
    /// One side's content is gone.
    Erased,
    /// There is no later state to compare with.
    NothingLater,
    /// The decision was superseded or deleted, so nothing rests on it.
    Ended,
}

impl Since {
    fn of(standing: Standing, is_frozen_after: bool) -> Self {
        match standing {
            Standing::Stands if is_frozen_after => Self::Unchanged,
            Standing::Stands => Self::NothingLater,
            Standing::Changed => Self::Changed,
            Standing::Indeterminate => Self::Indeterminate,
        }
    }

    pub fn is_unknown(self) -> bool {
        matches!(self, Self::Indeterminate | Self::Erased | Self::NothingLater)
    }

    /// All that is not known has one look, which differs from both "changed" and "unchanged". Nothing is green, because
    /// the record says nothing of the time after its end.
    pub fn class(self) -> &'static str {
        match self {
            Self::Unchanged => "dated",
            Self::Changed => "changed",
            Self::Ended => "ended",
            Self::Indeterminate | Self::Erased | Self::NothingLater => "unknown",
        }
    }

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Unchanged => "Unchanged",
            Self::Changed => "Changed",
            Self::Indeterminate => "Indeterminate",
            Self::Erased => "Unknown: erased",
            Self::NothingLater => "Not frozen since",
            Self::Ended => "No longer in force",
        }
    }
}

/// A decision as the report has it.
pub struct Judged<'a> {
    pub decision: DecisionView<'a>,
    pub since: Since,
    pub needs_review: bool,
    /// Whether the case was frozen after the decision was made, or upheld.
    pub is_frozen_after: bool,
    /// None for a decision that is only listed.
    pub description: Option<Description>,
    /// What moved within its scope. None unless it is described, and two states were compared.
    pub grounds: Option<ChangesView>,
}

/// The decisions from the newest to the oldest, each with whether it is described.
fn newest_first(case: &Case, bounds: Bounds) -> impl Iterator<Item = (&Decision, bool)> {
    case.decisions.iter().rev().enumerate().map(move |(age, decision)| (decision, age < bounds.max_decisions))
}

/// Most decisions of a long case are only listed, and their outlines alone show that it has changed since.
fn has_surely_changed(case: &Case, decision: &Decision, last: Hash) -> bool {
    let outlines = decision.baseline().ok().and_then(|id| case.outline(id)).zip(case.outline(last));
    !decision.is_scoped && !decision.is_erased && outlines.is_some_and(|(then, last)| then.surely_differs(last))
}

/// What the `states` given to [`judge`] must have.
pub fn snapshots(case: &Case, bounds: Bounds) -> Vec<Hash> {
    let Some((_, last)) = case.last_freeze() else { return Vec::new() };
    let needed = newest_first(case, bounds).filter(|(decision, is_described)| {
        *is_described || (decision.is_in_force() && !has_surely_changed(case, decision, last))
    });
    needed.flat_map(|(decision, _)| [decision.snapshot(), decision.baseline()]).flatten().chain([last]).collect()
}

/// `progress` is called once for each of [`Case::decided_snapshots`].
pub fn judge<'a>(
    case: &'a Case,
    states: &States,
    holds: &Holds,
    bounds: Bounds,
    progress: &dyn Fn(),
) -> Result<Vec<Judged<'a>>> {
    let Some((last_row, last)) = case.last_freeze().filter(|_| !case.decisions.is_empty()) else {
        return Ok(Vec::new());
    };
    let last_state = without_meta(states, last)?;
    let now = last_state.as_ref().map(Tree::of);
    let mut standings = now.as_ref().map(|now| Standings::new(states, now, &no_comparator));
    let (mut waiting, mut judged, mut described_bytes) = (case.decided_snapshots(), Vec::new(), 0);
    for ((life, is_described), decision) in newest_first(case, bounds).zip(case.decision_views().into_iter().rev()) {
        let is_described = is_described && described_bytes < MOST_DESCRIBED_BYTES;
        if waiting.remove(&decision.snapshot) {
            progress();
        }
        let was_upheld_last = life.upheld().is_some() && Turn::of(&last_row.entry) == Some((life.seq, Turn::Reviewed));
        let is_frozen_after = last_row.entry.seq > life.seq && !was_upheld_last;
        let (since, standing) = match standings.as_mut().filter(|_| !life.is_erased) {
            _ if !life.is_in_force() => (Since::Ended, Standing::Indeterminate),
            None => (Since::Erased, Standing::Indeterminate),
            Some(_) if has_surely_changed(case, life, last) => (Since::Changed, Standing::Changed),
            Some(standings) => match standings.of(life)? {
                // No snapshot shows a hold that moved after the last freeze. It is a change within any scope, provided
                // that oversight can be compared.
                found
                    if holds.moved_after_last_freeze && found.moved.is_some_and(|moved| moved.oversight.is_some()) =>
                {
                    (Since::Changed, Standing::Changed)
                }
                found => (Since::of(found.verdict, is_frozen_after), found.verdict),
            },
        };
        let is_compared = is_described && !matches!(since, Since::Ended | Since::Erased | Since::NothingLater);
        let grounds = now.as_ref().filter(|_| is_compared).map(|now| grounds(states, &decision, now, bounds.max_items));
        let description = is_described.then(|| describe(case, states, &decision, bounds.max_items)).transpose()?;
        described_bytes += description.iter().flat_map(|it| &it.knowledge).map(Knowledge::bytes).sum::<usize>();
        judged.push(Judged {
            since,
            needs_review: life.needs_review(standing),
            is_frozen_after,
            description,
            grounds: grounds.transpose()?.flatten(),
            decision,
        });
    }
    judged.reverse();
    Ok(judged)
}

fn describe(case: &Case, states: &States, decision: &DecisionView, most: usize) -> Result<Description> {
    let knowledge = Knowledge::of(states, decision.snapshot, &decision.life.made.at, most)?;
    Ok(decision.describe(knowledge, case.last_meta(), most))
}

/// A frozen state without its meta, which says who asked and not what is so. None if it was erased.
fn without_meta(states: &States, id: Hash) -> Result<Option<Payload>> {
    let Some(snapshot) = states.snapshot(id)? else { return Ok(None) };
    let mut fields = Json::from_canonical(&snapshot.canonical()?)?.members();
    fields.remove(Field::Meta.name());
    Payload::from_json(&Json::of(&fields)).map(Some)
}

/// Compares the two states in full, because a verdict has only a sample of the changes and a page counts them all.
fn grounds(states: &States, decision: &DecisionView, now: &Tree, most: usize) -> Result<Option<ChangesView>> {
    let sides = states.snapshot(decision.snapshot)?.zip(states.snapshot(decision.life.baseline()?)?);
    let Some((decided, baseline)) = sides else { return Ok(None) };
    let (scope, unreadable) = Scope::or_why_not(decision.life.is_scoped.then_some(&decision.scope));
    let describe = |refs: &[&str]| states.describe(refs);
    let found = assess(&decided, Some(&baseline), now, scope.as_ref(), &no_comparator, describe)?;
    let changes = ChangesView::of(&states.labels, found.within_scope.unwrap_or(found.diff), most);
    Ok(Some(changes.with_doubts(unreadable.into_iter().chain(found.unmatched), most)))
}
