//! Each decision: what was decided and by which model, on what, and what became of it.

use credence_core::{
    Hash, Json, Result,
    assess::Scope,
    bundle::Row,
    history::{Decision, Kept},
    journal::content::Decided,
    render::{Line, listed, phrases},
};

use crate::{
    Listing,
    aftermath::{self, Sequel},
    case::Case,
    event::{bare, decision_name, member, what_was_decided},
    holds::HoldState,
    knowledge::Knowledge,
    states::States,
};

pub struct DecisionView<'a> {
    pub life: &'a Decision,
    pub snapshot: Hash,
    /// Its table and key.
    pub name: String,
    pub decided: Kept<Line>,
    pub model: Kept<Line>,
    /// As the journal has it, which outlives an erasure.
    pub hold_state: HoldState,
    /// JSON's null if it has none.
    pub scope: Json,
    pub aftermath: Vec<Sequel>,
    recorded: &'a Row,
}

pub struct Description {
    /// Every recorded column of the row.
    pub columns: Kept<Listing<Line>>,
    /// The state when the decision was made, if it rests on an earlier one.
    pub at_commit: Option<Hash>,
    /// None if the snapshot was erased.
    pub knowledge: Option<Knowledge>,
    /// How the last meta frozen differs from the decision's. None if either is missing.
    pub agent_changes: Option<Listing<Line>>,
}

impl<'a> DecisionView<'a> {
    /// Every decision of the case, in the order in which they were made. No payload is read.
    pub fn all(case: &'a Case) -> Vec<Self> {
        let mut aftermaths = aftermath::of(case);
        let mut view = |life: &'a Decision| {
            let recorded = case.journal.row(life.seq)?;
            let (snapshot, content) = (recorded.snapshot?, recorded.event().read::<Decided>());
            let meta = case.meta(snapshot);
            Some(Self {
                life,
                snapshot,
                name: decision_name(recorded.decision.as_ref()?),
                decided: content.as_ref().map(|decided| what_was_decided(recorded, decided, meta.shown().copied())),
                model: model(meta),
                hold_state: HoldState::of(life.held),
                scope: content.shown().map(|decided| decided.scope.clone()).unwrap_or_default(),
                aftermath: aftermaths.remove(&life.seq).unwrap_or_default(),
                recorded,
            })
        };
        case.decisions.iter().map(|life| view(life).expect("a verified decision has a snapshot and a detail")).collect()
    }

    /// `states` must have the decision's snapshot.
    pub fn describe(&self, case: &Case, states: &States, most: usize) -> Result<Description> {
        let metas = case.meta(self.snapshot).shown().and_then(|then| Some((*then, case.last_meta()?)));
        Ok(Description {
            columns: self.recorded.event().read().map(|Decided { row, .. }| Listing::of(row.members(), most, member)),
            at_commit: self.recorded.decision.as_ref().and_then(|detail| detail.at_commit),
            knowledge: Knowledge::of(states, self.snapshot, &self.life.made.at, most)?,
            agent_changes: metas.map(|(then, last)| Listing::first(phrases::changed_members(then, last), most)),
        })
    }

    /// In words, or as JSON if it cannot be read as a scope.
    pub fn scope_in_words(&self) -> Line {
        let Ok(scope) = Scope::from_json(&self.scope) else { return Line::value(&self.scope) };
        let entries =
            scope.entries().map(|entry| entry.name.and(entry.may_be_absent.then_some(" (which may be absent)")));
        listed(entries.collect::<Vec<_>>().into_iter())
    }
}

/// The meta's `model`, or all of a meta that has no such member.
fn model(meta: Kept<&Json>) -> Kept<Line> {
    match meta.map(|meta| meta.members()) {
        Kept::Shown(members) if members.is_empty() => Kept::NotRecorded,
        meta => meta.map(|members| match members.get("model").filter(|model| !model.is_null()) {
            Some(model) => bare(model),
            None => Line::from("not named; the meta has ").and(listed(members.into_iter().map(member))),
        }),
    }
}
