//! Each decision: what was decided and by which model, on what, and what became of it.

use std::collections::HashMap;

use credence_core::{
    Hash, Json,
    assess::Scope,
    bundle::Row,
    history::{Decision, Kept},
    journal::content::{Amended, Decided},
    render::{Line, first_few, listed, phrases},
};

use crate::{
    Listing,
    aftermath::Sequel,
    event::{bare, decision_name, member, members, what_was_decided},
    holds::HoldState,
    journal::find,
    knowledge::Knowledge,
};

pub struct DecisionView<'a> {
    pub life: &'a Decision,
    pub snapshot: Hash,
    /// Its table and key.
    pub name: Line,
    /// What was decided. While the decision is in force, this includes its last amendment.
    pub decided: Kept<Line>,
    pub model: Kept<Line>,
    /// This comes from the journal and not from the snapshot, so it outlives an erasure.
    pub hold_state: HoldState,
    /// JSON's null if it has none.
    pub scope: Json,
    pub aftermath: Vec<Sequel>,
    recorded: &'a Row,
    amended: Option<&'a Row>,
    meta: Option<&'a Json>,
}

pub struct Description {
    /// The recorded columns of the row, as it was first decided.
    pub columns: Kept<Listing<Line>>,
    /// The same after its last amendment.
    pub amended_columns: Option<Kept<Listing<Line>>>,
    /// The state when the decision was made, if it rests on an earlier one.
    pub at_commit: Option<Hash>,
    /// None if the snapshot was erased.
    pub knowledge: Option<Knowledge>,
    /// How the last meta frozen differs from the decision's. None if either is missing.
    pub agent_changes: Option<Listing<Line>>,
}

impl<'a> DecisionView<'a> {
    /// The rows must have the event that recorded each decision, and its last amendment.
    pub(crate) fn among(
        rows: &'a [Row],
        decisions: &'a [Decision],
        mut aftermaths: HashMap<i64, Vec<Sequel>>,
        meta_of: impl Fn(Hash) -> Kept<&'a Json>,
    ) -> Vec<Self> {
        let view = |life: &'a Decision| {
            let (recorded, amended) = (find(rows, life.seq)?, life.amended.as_ref().and_then(|it| find(rows, it.0)));
            let (snapshot, content) = (recorded.snapshot?, recorded.event().read::<Decided>());
            let (meta, scope) = (meta_of(snapshot), content.shown().map(|it| it.scope.clone()).unwrap_or_default());
            let now = amended.filter(|_| life.is_in_force()).and_then(|row| row.event().read().into_shown());
            let present = |first: Decided| match now {
                Some(Amended { row }) => Decided { row, ..first },
                None => first,
            };
            Some(Self {
                life,
                snapshot,
                name: decision_name(recorded.decision.as_ref()?),
                decided: content.map(|first| what_was_decided(recorded, &present(first), meta.into_shown())),
                model: model(meta),
                hold_state: HoldState::of(life.held),
                scope,
                aftermath: aftermaths.remove(&life.seq).unwrap_or_default(),
                recorded,
                amended,
                meta: meta.into_shown(),
            })
        };
        decisions.iter().filter_map(view).collect()
    }

    /// `knowledge` is that of its snapshot, and `last_meta` that of the latest state that has one.
    pub fn describe(&self, knowledge: Option<Knowledge>, last_meta: Option<&Json>, most: usize) -> Description {
        let columns = |row: Json| {
            let mut columns = row.members();
            // These only repeat what the page says elsewhere.
            columns.retain(|name, value| match &**name {
                "case_id" => value.as_text().as_ref() != Some(&self.recorded.entry.case_id),
                "meta" => self.meta != Some(value),
                _ => *value != Json::of(&self.snapshot),
            });
            members(&Json::of(&columns), most)
        };
        let agent_changes = self.meta.zip(last_meta).map(|(then, last)| phrases::changed_members(then, last));
        Description {
            columns: self.recorded.event().read().map(|Decided { row, .. }| columns(row)),
            amended_columns: self.amended.map(|amended| amended.event().read().map(|Amended { row }| columns(row))),
            at_commit: self.recorded.decision.as_ref().and_then(|detail| detail.at_commit),
            knowledge,
            agent_changes: agent_changes.map(|changes| Listing::first(changes, most)),
        }
    }

    pub fn scope_in_words(&self) -> Line {
        scope_in_words(&self.scope)
    }
}

impl Description {
    /// Whether any list is cut short.
    pub fn is_cut(&self) -> bool {
        let columns = [&self.columns].into_iter().chain(&self.amended_columns).filter_map(Kept::shown);
        columns.chain(&self.agent_changes).any(|list| list.more > 0) || self.knowledge.iter().any(Knowledge::is_cut)
    }
}

/// Lists the scope's entries. A value that cannot be read as a scope is shown as JSON.
pub fn scope_in_words(scope: &Json) -> Line {
    let Ok(scope) = Scope::from_json(scope) else { return Line::value(scope) };
    let entries = scope.entries().map(|entry| entry.name.and(entry.may_be_absent.then_some(" (which may be absent)")));
    listed(entries.collect::<Vec<_>>().into_iter())
}

/// The meta's `model`, or all of a meta that has no such member.
pub(crate) fn model(meta: Kept<&Json>) -> Kept<Line> {
    match meta.map(|meta| meta.members()) {
        Kept::Shown(members) if members.is_empty() => Kept::NotRecorded,
        meta => meta.map(|members| match members.get("model").filter(|model| !model.is_null()) {
            Some(model) => bare(model),
            None => Line::from("not named; the meta has ").and(first_few(members.into_iter().map(member))),
        }),
    }
}
