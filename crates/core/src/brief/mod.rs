//! What a model needs to know of a state: whether it may act, the effective answers, and what is still open.

mod words;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
pub(crate) use words::section;
pub use words::{render, whole};

use crate::{
    Error, Hash, Json, Result,
    assess::Scope,
    diff::{self, Labels, State},
    interrupt::{self, Cancellable},
    json::{nullable, object},
    payload::{Autonomy, Claim, Field, Finding, Hold, Obligation, Oversight, Source, Status},
    text::shortened,
};

/// None is "not recorded". Such a member is written as null, and a brief that leaves it out is refused.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Brief {
    answers: Vec<Answer>,
    #[serde(deserialize_with = "nullable")]
    autonomy: Option<Autonomy>,
    #[serde(deserialize_with = "nullable")]
    blockers: Option<Vec<String>>,
    case_id: String,
    /// The hash of the whole state, even if there is a scope.
    hash: Hash,
    #[serde(deserialize_with = "nullable")]
    pub(crate) held: Option<bool>,
    #[serde(deserialize_with = "nullable")]
    holds: Option<Vec<Hold>>,
    /// Whether a scope left out any answer or unknown.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_partial: bool,
    not_recorded: Vec<String>,
    #[serde(deserialize_with = "nullable")]
    obligations: Option<Vec<Obligation>>,
    #[serde(deserialize_with = "nullable")]
    unknowns: Option<Vec<Finding>>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Answer {
    key: String,
    /// The short refs of the claims that give this answer.
    refs: Vec<String>,
    sources: Option<Vec<String>>,
    status: Status,
    subject: String,
    /// The claims that give a tied answer, so that each value is seen with its own sources.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tie: Vec<Rival>,
    tied: bool,
    value: Json,
    weaker: Vec<Rival>,
}

/// A claim that disagrees with another of its group.
#[derive(Debug, Serialize, Deserialize)]
struct Rival {
    #[serde(rename = "ref")]
    reference: String,
    sources: Option<Vec<String>>,
    status: Status,
    value: Json,
}

impl Brief {
    /// A scope leaves out the answers and unknowns that an assessment within it would ignore. `describe` finds the
    /// descriptions of sources, and is called only if the brief mentions any.
    pub fn of<E: From<Error>>(
        state: State,
        scope: Option<&Scope>,
        describe: impl FnOnce(&[&str]) -> std::result::Result<Vec<Source>, E>,
    ) -> std::result::Result<Self, E> {
        let mut claims: Vec<Claim> = state.list(Field::Claims)?.unwrap_or_default();
        let mut unknowns: Option<Vec<Finding>> = state.list(Field::Findings)?;
        let in_all = claims.len() + unknowns.as_ref().map_or(0, Vec::len);
        if let Some(scope) = scope {
            claims.retain(|claim| scope.covers_claim(claim));
            unknowns.iter_mut().for_each(|unknowns| unknowns.retain(|finding| scope.covers_finding(finding)));
        }
        let is_partial = claims.len() + unknowns.as_ref().map_or(0, Vec::len) < in_all;
        let cited = claims.iter().flat_map(|claim| claim.sources.iter().flatten()).map(String::as_str);
        let cited: Vec<&str> = cited.cancellable().collect::<BTreeSet<_>>().into_iter().collect();
        let descriptions = if cited.is_empty() { Vec::new() } else { describe(&cited)? };
        let labels = diff::label_sources(cited, &descriptions);

        let (oversight, obligations) = (state.value::<Oversight>(Field::Oversight)?, state.list(Field::Obligations)?);
        let gaps: [(bool, &[&str]); 4] = [
            (oversight.is_none(), &["oversight", "held", "holds", "autonomy", "blockers"]),
            (unknowns.is_none(), &["unknowns"]),
            (obligations.is_none(), &["obligations"]),
            (!state.records(Field::SourceRefs), &["sources"]),
        ];
        let not_recorded = gaps.into_iter().filter(|(is_gap, _)| *is_gap).flat_map(|(_, names)| names);
        let (autonomy, held) = oversight.as_ref().map(|oversight| (oversight.autonomy, oversight.held)).unzip();
        let (blockers, holds) = oversight.map(|oversight| (oversight.blockers, oversight.holds)).unzip();
        Ok(Self {
            answers: diff::groups(&claims).filter_map(|group| Answer::of(group, &labels)).collect(),
            autonomy,
            blockers,
            case_id: state.case_id().into(),
            hash: state.id(),
            held,
            holds,
            is_partial,
            not_recorded: not_recorded.map(|name| name.to_string()).collect(),
            obligations,
            unknowns,
        })
    }

    pub fn from_json(json: &Json) -> Result<Self> {
        object(json.as_str(), "brief")
    }
}

impl Answer {
    fn of(group: &[Claim], labels: &Labels) -> Option<Self> {
        let diff::Answer { status, value, tied } = diff::Answer::of(group)?;
        let strongest = group.iter().cancellable().filter(|claim| claim.status == status);
        let values: foldhash::HashSet<&str> = strongest.map(|claim| claim.value.as_str()).collect();
        let (agreeing, mut weaker): (Vec<&Claim>, Vec<&Claim>) =
            group.iter().cancellable().partition(|claim| values.contains(claim.value.as_str()));
        interrupt::sort_by(&mut weaker, |a, b| (b.status, &a.reference).cmp(&(a.status, &b.reference)));
        let rival = |claim: &&Claim| Rival {
            reference: shortened(&claim.reference).into(),
            sources: sources_of(&[claim], labels),
            status: claim.status,
            value: claim.value.clone(),
        };
        Some(Self {
            key: group[0].key.clone(),
            refs: agreeing.iter().map(|claim| shortened(&claim.reference).into()).collect(),
            sources: sources_of(&agreeing, labels),
            status,
            subject: group[0].subject.clone(),
            tie: if tied { agreeing.iter().map(rival).collect() } else { Vec::new() },
            tied,
            value,
            weaker: weaker.iter().map(rival).collect(),
        })
    }
}

/// The labels of the claims' sources, in order. None if evidence is not recorded.
fn sources_of(claims: &[&Claim], labels: &Labels) -> Option<Vec<String>> {
    let mut names = BTreeSet::new();
    for claim in claims {
        interrupt::check();
        names.extend(claim.sources.as_ref()?.iter().cancellable().map(|source| &labels[source]));
    }
    Some(names.into_iter().cloned().collect())
}
