//! The diff as callers see it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Error, Hash, Json, Result,
    json::{nullable, object},
    payload::{Autonomy, Claim, Finding, Hold, Obligation, Relation, Status},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Unchanged,
    Changed,
    Indeterminate,
}

/// What moved between two states of a case. A section is None when its flag says that it could not be compared.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub case_id: String,
    pub from: Hash,
    pub to: Hash,
    pub verdict: Verdict,
    pub added: Vec<Claim>,
    pub removed: Vec<Claim>,
    pub amended: Vec<Amended<Claim>>,
    pub value_deltas: Vec<ValueDelta>,
    pub status_transitions: Vec<StatusTransition>,
    pub resolved_unknowns: Option<Vec<Finding>>,
    pub new_unknowns: Option<Vec<Finding>>,
    pub still_unknown: Option<Vec<Finding>>,
    pub amended_unknowns: Option<Vec<Amended<Finding>>>,
    pub obligations: Option<ListDiff<Obligation>>,
    pub relations: Option<ListDiff<Relation>>,
    pub source_refs: Option<SetDiff>,
    pub evidence_deltas: Option<Vec<EvidenceDelta>>,
    pub oversight: Option<OversightDiff>,
    pub meta: Option<MetaDiff>,
    pub host: Option<HostDiff>,
    #[serde(deserialize_with = "nullable")]
    pub world_changed: Option<bool>,
    #[serde(deserialize_with = "nullable")]
    pub agent_changed: Option<bool>,
    pub unknowns_indeterminate: bool,
    pub obligations_indeterminate: bool,
    pub relations_indeterminate: bool,
    pub oversight_indeterminate: bool,
    pub sources_indeterminate: bool,
    pub meta_indeterminate: bool,
    pub host_indeterminate: bool,
    /// A label for people, by source ref or claim ref. A diff from release 0.1.0 has none.
    #[serde(default)]
    pub names: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amended<T> {
    pub from: T,
    pub to: T,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListDiff<T> {
    pub added: Vec<T>,
    pub removed: Vec<T>,
    pub amended: Vec<Amended<T>>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetDiff {
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ValueDelta {
    pub subject: String,
    pub key: String,
    pub from: Json,
    pub to: Json,
    pub from_tied: bool,
    pub to_tied: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StatusTransition {
    pub subject: String,
    pub key: String,
    pub from: Status,
    pub to: Status,
    pub clarified: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct EvidenceDelta {
    #[serde(rename = "ref")]
    pub reference: String,
    pub subject: String,
    pub key: String,
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OversightDiff {
    pub held_from: bool,
    pub held_to: bool,
    pub stopped: bool,
    pub released: bool,
    pub holds_placed: i64,
    pub holds_added: Vec<Hold>,
    pub holds_removed: Vec<Hold>,
    pub autonomy_from: Autonomy,
    pub autonomy_to: Autonomy,
    pub blockers_added: Vec<String>,
    pub blockers_removed: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MetaDiff {
    pub changed: bool,
    pub from: Json,
    pub to: Json,
    pub changed_keys: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostDiff {
    pub changed: bool,
    pub lines: Vec<String>,
}

/// A part of the payload that could not be compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flag {
    Oversight,
    Unknowns,
    Obligations,
    Relations,
    Sources,
    Meta,
    Host,
}

impl Flag {
    /// Its name in rows and in `notCompared`.
    pub fn section(self) -> &'static str {
        match self {
            Self::Oversight => "oversight",
            Self::Unknowns => "unknowns",
            Self::Obligations => "obligations",
            Self::Relations => "relations",
            Self::Sources => "sources",
            Self::Meta => "meta",
            Self::Host => "host",
        }
    }
}

impl<T> ListDiff<T> {
    pub fn empty() -> Self {
        Self { added: Vec::new(), removed: Vec::new(), amended: Vec::new() }
    }

    fn moved(&self) -> bool {
        !(self.added.is_empty() && self.removed.is_empty() && self.amended.is_empty())
    }
}

impl SetDiff {
    pub(super) fn moved(&self) -> bool {
        !(self.added.is_empty() && self.removed.is_empty())
    }
}

impl OversightDiff {
    pub(crate) fn moved(&self) -> bool {
        self.held_from != self.held_to
            || self.holds_placed != 0
            || self.autonomy_from != self.autonomy_to
            || !(self.holds_added.is_empty() && self.holds_removed.is_empty())
            || !(self.blockers_added.is_empty() && self.blockers_removed.is_empty())
    }
}

fn any<T>(list: &Option<Vec<T>>) -> bool {
    list.as_ref().is_some_and(|list| !list.is_empty())
}

impl Diff {
    /// Reads a diff that a caller hands back. One that was cut or edited must not be shown as if it were whole.
    pub fn from_json(json: &Json) -> Result<Self> {
        let diff: Self = object(json.as_str(), "diff")?;
        if let Some((flag, ..)) = diff.flag_states().into_iter().find(|(_, set, missing)| set != missing) {
            return Err(Error::Invalid(format!("malformed diff: {} and its flag disagree", flag.section())));
        }
        if diff.verdict != diff.verdict_of_contents() {
            return Err(Error::Invalid("malformed diff: its verdict and its contents disagree".into()));
        }
        Ok(diff)
    }

    /// Each flag, whether it is set, and whether any field that it covers is null.
    fn flag_states(&self) -> [(Flag, bool, bool); 7] {
        let unknowns = [&self.resolved_unknowns, &self.new_unknowns, &self.still_unknown];
        let unknowns_missing = unknowns.iter().any(|list| list.is_none()) || self.amended_unknowns.is_none();
        [
            (Flag::Oversight, self.oversight_indeterminate, self.oversight.is_none()),
            (Flag::Unknowns, self.unknowns_indeterminate, unknowns_missing),
            (Flag::Obligations, self.obligations_indeterminate, self.obligations.is_none()),
            (Flag::Relations, self.relations_indeterminate, self.relations.is_none()),
            (Flag::Sources, self.sources_indeterminate, self.source_refs.is_none() || self.evidence_deltas.is_none()),
            (Flag::Meta, self.meta_indeterminate, self.meta.is_none()),
            (Flag::Host, self.host_indeterminate, self.host.is_none()),
        ]
    }

    /// The flags that are set.
    pub fn flags(&self) -> impl Iterator<Item = Flag> + use<> {
        self.flag_states().into_iter().filter_map(|(flag, set, _)| set.then_some(flag))
    }

    fn answers_moved(&self) -> bool {
        !(self.value_deltas.is_empty() && self.status_transitions.is_empty())
    }

    pub(crate) fn unknowns_moved(&self) -> bool {
        any(&self.resolved_unknowns) || any(&self.new_unknowns) || any(&self.amended_unknowns)
    }

    pub(crate) fn sources_moved(&self) -> bool {
        self.source_refs.as_ref().is_some_and(SetDiff::moved) || any(&self.evidence_deltas)
    }

    pub(crate) fn world_moved(&self) -> bool {
        self.sources_moved() || self.host.as_ref().is_some_and(|host| host.changed)
    }

    /// Sets `verdict` and `world_changed` from the sections.
    pub(crate) fn conclude(&mut self) {
        self.verdict = self.verdict_of_contents();
        let moved = self.world_moved();
        self.world_changed = (moved || !(self.sources_indeterminate || self.host_indeterminate)).then_some(moved);
    }

    pub fn verdict_of_contents(&self) -> Verdict {
        let moved = self.added.len() + self.removed.len() + self.amended.len() > 0
            || self.answers_moved()
            || self.unknowns_moved()
            || self.obligations.as_ref().is_some_and(ListDiff::moved)
            || self.relations.as_ref().is_some_and(ListDiff::moved)
            || self.oversight.as_ref().is_some_and(OversightDiff::moved)
            || self.meta.as_ref().is_some_and(|meta| meta.changed)
            || self.world_moved();
        match (moved, self.flags().next()) {
            (true, _) => Verdict::Changed,
            (false, Some(_)) => Verdict::Indeterminate,
            (false, None) => Verdict::Unchanged,
        }
    }
}
