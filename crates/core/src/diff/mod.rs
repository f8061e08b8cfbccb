//! What changed between two states of a case.

mod answer;
mod labels;
mod lists;
mod moves;
mod outline;
mod rows;
mod shape;
mod skim;
mod state;
mod trail;

pub use answer::{Answer, groups};
pub use labels::{Labels, label_claims_in_full, label_related_claims, label_sources, label_sources_in_full};
pub(crate) use moves::{AnswerMove, ClaimMoves, Moves, Sides};
pub use outline::Outline;
pub use rows::{Change, Row};
use serde::Deserialize;
pub use shape::*;
pub use state::State;
pub use trail::AnswerTrail;

use crate::{
    Error, Json, Result,
    interrupt::Cancellable,
    json::object,
    payload::{Claim, Field, Finding, Item, Oversight},
    text::quoted,
};

/// Compares two host states, answering `{changed, lines}`, or None if there is nothing to compare them with.
/// It is called only when both sides have one.
pub type Comparator<'a> = &'a dyn Fn(&Json, &Json) -> Option<Json>;

/// The comparator for a caller that cannot compare host states.
pub fn no_comparator(_: &Json, _: &Json) -> Option<Json> {
    None
}

pub fn diff(a: State, b: State, comparator: Comparator) -> Result<Diff> {
    require_one_case(a, b)?;
    diff_from(a, b, Moves::between(a, b)?, a.values(&b, Field::Meta)?, comparator)
}

pub(crate) fn require_one_case(a: State, b: State) -> Result<()> {
    if a.case_id() != b.case_id() {
        let (a, b) = (quoted(a.case_id()), quoted(b.case_id()));
        return Err(Error::Invalid(format!("cannot compare states of different cases, {a} and {b}")));
    }
    Ok(())
}

/// The lists are taken from `moves`, and the rest from the states.
pub(crate) fn diff_from(
    a: State,
    b: State,
    moves: Moves,
    metas: (Option<Json>, Option<Json>),
    comparator: Comparator,
) -> Result<Diff> {
    let (claims_a, claims_b) = moves.claims.sides;
    let (claims, evidence) = compare_claims(&claims_a, &claims_b);
    let (value_deltas, status_transitions) = moves::compare_answers(moves.claims.answers);
    let source_refs = moves.source_refs.map(|(a, b)| lists::sets(&a, &b));
    let unknowns = compare_list(moves.findings);
    let still_unknown = unknowns.as_ref().map(|unknowns| still_unknown(b, &unknowns.added)).transpose()?;
    let (new_unknowns, closed_and_amended) = unknowns.map(|list| (list.added, (list.removed, list.amended))).unzip();
    let (resolved_unknowns, amended_unknowns) = closed_and_amended.unzip();
    let obligations = compare_list(moves.obligations);
    let relations = compare_list(moves.relations);
    let (oversight_a, oversight_b) = a.values(&b, Field::Oversight)?;
    let oversight = oversight_a.zip(oversight_b).map(compare_oversight);
    let agent_changed = metas.0.as_ref().zip(metas.1.as_ref()).map(|(a, b)| a != b);
    let meta = compare_meta(metas);
    let host = compare_host(a.values(&b, Field::Host)?, comparator)?;

    let mut diff = Diff {
        case_id: a.case_id().into(),
        from: a.id(),
        to: b.id(),
        verdict: Verdict::Indeterminate,
        world_changed: None,
        agent_changed,
        unknowns_indeterminate: new_unknowns.is_none(),
        obligations_indeterminate: obligations.is_none(),
        relations_indeterminate: relations.is_none(),
        oversight_indeterminate: oversight.is_none(),
        sources_indeterminate: source_refs.is_none(),
        meta_indeterminate: meta.is_none(),
        host_indeterminate: host.is_none(),
        added: claims.added,
        removed: claims.removed,
        amended: claims.amended,
        value_deltas,
        status_transitions,
        resolved_unknowns,
        new_unknowns,
        still_unknown,
        amended_unknowns,
        obligations,
        relations,
        evidence_deltas: source_refs.is_some().then_some(evidence),
        source_refs,
        oversight,
        meta,
        host,
        names: Default::default(),
    };
    diff.conclude();
    diff.name_claims(&claims_b, b)?;
    Ok(diff)
}

fn compare_claims(a: &[Claim], b: &[Claim]) -> (ListDiff<Claim>, Vec<EvidenceDelta>) {
    let mut evidence = Vec::new();
    let claims = lists::by_ref(a, b, |from, to| {
        if let (Some(before), Some(after)) = (&from.sources, &to.sources)
            && before != after
        {
            let SetDiff { added, removed } = lists::sets(before, after);
            let (reference, subject, key) = (to.reference.clone(), to.subject.clone(), to.key.clone());
            evidence.push(EvidenceDelta { reference, subject, key, added, removed });
        }
        (from.group(), &from.value, from.status, &from.detail) != (to.group(), &to.value, to.status, &to.detail)
    });
    (claims, evidence)
}

fn compare_list<T: Item + Clone + Eq>(sides: Option<Sides<T>>) -> Option<ListDiff<T>> {
    sides.map(|(a, b)| lists::by_ref(&a, &b, T::ne))
}

fn still_unknown(b: State, new: &[Finding]) -> Result<Vec<Finding>> {
    let findings: Vec<Finding> = b.list(Field::Findings)?.unwrap_or_default();
    let is_old = |finding: &Finding| new.binary_search_by(|new| new.reference.cmp(&finding.reference)).is_err();
    Ok(findings.into_iter().cancellable().filter(is_old).collect())
}

fn compare_oversight((a, b): (Oversight, Oversight)) -> OversightDiff {
    OversightDiff {
        held_from: a.held,
        held_to: b.held,
        stopped: !a.held && b.held,
        released: a.held && !b.held,
        holds_placed: i64::from(b.hold_count) - i64::from(a.hold_count),
        holds_added: lists::only_in(&b.holds, &a.holds),
        holds_removed: lists::only_in(&a.holds, &b.holds),
        autonomy_from: a.autonomy,
        autonomy_to: b.autonomy,
        blockers_added: lists::only_in(&b.blockers, &a.blockers),
        blockers_removed: lists::only_in(&a.blockers, &b.blockers),
    }
}

fn compare_meta(metas: (Option<Json>, Option<Json>)) -> Option<MetaDiff> {
    let (from, to) = match metas {
        (Some(from), Some(to)) => (from, to),
        (None, None) => (Json::null(), Json::null()),
        _ => return None,
    };
    let changed = from != to;
    let mut changed_keys = Vec::new();
    if changed {
        let (before, after) = (from.members(), to.members());
        let keys: std::collections::BTreeSet<&String> = before.keys().chain(after.keys()).collect();
        changed_keys.extend(keys.into_iter().cancellable().filter(|key| before.get(*key) != after.get(*key)).cloned());
    }
    Some(MetaDiff { changed, from, to, changed_keys })
}

fn compare_host(hosts: (Option<Json>, Option<Json>), comparator: Comparator) -> Result<Option<HostDiff>> {
    #[derive(Deserialize)]
    struct Reply {
        changed: bool,
        lines: Option<Vec<String>>,
    }
    match hosts {
        (None, None) => Ok(Some(HostDiff::default())),
        (Some(a), Some(b)) => comparator(&a, &b)
            .map(|reply| {
                let what = "result of the host comparator, which must be {\"changed\": boolean, \"lines\": [text]}";
                let Reply { changed, lines } = object(reply.as_str(), what)?;
                Ok(HostDiff { changed, lines: lines.unwrap_or_default() })
            })
            .transpose(),
        _ => Ok(None),
    }
}
