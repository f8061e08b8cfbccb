//! Arranges a batch's claims so that a few statements write them all, with the effect of writing one after another.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::{
    Members, items,
    refs::{claim_ref, source_ref},
    text_of,
};
use crate::{Json, Result, interrupt::Cancellable, payload::Status, text::folded};

#[derive(Serialize, Default)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// A statement can write a row only once, so each repeat of a claim goes into a later round.
    rounds: Vec<Round>,
    /// In the order of their refs. Cases share sources, and an erasure locks them in that order too.
    sources: Vec<Citation>,
    /// For each folded subject, folded key and status, the place in the batch of the last claim that replaces them.
    replacing: BTreeMap<String, BTreeMap<String, BTreeMap<&'static str, usize>>>,
    /// For each ref, the place up to which no claim of the batch replaces it. That is its own last place, or the end of
    /// the batch if it replaces others itself.
    safe_until: BTreeMap<String, usize>,
}

#[derive(Serialize, Default)]
#[serde(rename_all = "camelCase")]
struct Round {
    /// Each claim has its `ref` added, and has a `status` only if it was given one.
    claims: Vec<Members>,
    /// The keys are the refs of those that were given no status.
    keep_status: BTreeMap<String, bool>,
}

#[derive(Serialize)]
struct Citation {
    source: Members,
    claims: BTreeSet<String>,
}

/// Takes a tidy batch.
pub fn plan_claims(changes: &Json) -> Result<Plan> {
    let (mut plan, mut repeats, mut sources) = (Plan::default(), HashMap::new(), BTreeMap::new());
    let claims = items(&changes.members(), "claims")?;
    let count = claims.len();
    for (place, mut claim) in claims.into_iter().enumerate().cancellable() {
        let (reference, status) = (claim_ref(&claim), text_of(&claim, "status"));
        for source in items(&claim, "sources")?.into_iter().cancellable() {
            let citation = sources.entry(source_ref(&source)).or_insert(Citation { source, claims: BTreeSet::new() });
            citation.claims.insert(reference.clone());
        }
        let replaces = claim.remove("replace").is_some();
        let safe_until = plan.safe_until.entry(reference.clone()).or_default();
        *safe_until = (*safe_until).max(if replaces { count } else { place });
        if replaces {
            // A claim replaces with the status that the batch gives it. A guess that repeats a stronger claim must not
            // borrow that claim's strength.
            let strength = status.as_deref().and_then(Status::parse).unwrap_or(Status::Reported);
            let [subject, key] = ["subject", "key"].map(|name| folded(&text_of(&claim, name).unwrap_or_default()));
            let by_status = plan.replacing.entry(subject).or_default().entry(key).or_default();
            by_status.extend(Status::ALL.into_iter().filter(|it| *it <= strength).map(|it| (it.name(), place)));
        }
        let round = *repeats.entry(reference.clone()).and_modify(|round| *round += 1).or_insert(0);
        if round == plan.rounds.len() {
            plan.rounds.push(Round::default());
        }
        claim.remove("sources");
        claim.insert("ref".into(), Json::of(&reference));
        plan.rounds[round].keep_status.extend(status.is_none().then_some((reference, true)));
        plan.rounds[round].claims.push(claim);
    }
    plan.sources = sources.into_values().collect();
    Ok(plan)
}
