//! What makes two batches the same work. Steps store the result, so it must never change for a batch.

use std::collections::{BTreeMap, BTreeSet};

use super::{Members, items, text_of};
use crate::{
    Hash, Json, Result,
    interrupt::Cancellable,
    text::{folded, shortened},
};

/// Takes a tidy batch. The hash ignores the spelling of names, defaults that are written out, and any order that has no
/// effect.
pub fn fingerprint(changes: &Json) -> Result<Hash> {
    let batch = changes.members();
    let mut meaning = Members::new();
    let mut note = |name: &str, value: Json| meaning.insert(name.into(), value);
    for name in ["open", "hold"] {
        if let Some(value) = batch.get(name).filter(|value| value.as_str() != "{}") {
            note(name, value.clone());
        }
    }

    let mut claims = BTreeMap::<_, Vec<Members>>::new();
    for claim in items(&batch, "claims")?.into_iter().cancellable() {
        let mut claim = with_folded_names(claim);
        let sources = items(&claim, "sources")?.into_iter().map(|mut source| {
            source.retain(|name, value| (&**name, value.as_str()) != ("meta", "{}"));
            Json::of(&source).as_str().to_owned()
        });
        claim.insert("sources".into(), Json::of(&BTreeSet::from_iter(sources)));
        claim.entry("status".into()).or_insert_with(|| Json::of("reported"));
        claims.entry((text_of(&claim, "subject"), text_of(&claim, "key"))).or_default().push(claim);
    }
    // Among the claims of one subject and key, order matters only if some replace and others do not, or if two have the
    // same value. The sort is stable, so it keeps the order of those two.
    for rivals in claims.values_mut().cancellable() {
        if rivals.iter().all(|claim| claim.get("replace") == rivals[0].get("replace")) {
            rivals.sort_by(|a, b| a["value"].as_str().cmp(b["value"].as_str()));
        }
    }
    note("claims", Json::of(&Vec::from_iter(claims.into_values().flatten())));

    for list in ["unknowns", "obligations"] {
        let items = items(&batch, list)?.into_iter().cancellable().map(|item| Json::of(&with_folded_names(item)));
        note(list, Json::of(&BTreeSet::from_iter(items.map(|item| item.as_str().to_owned()))));
    }
    for list in ["withdraw", "resolve", "met"] {
        let refs: Vec<Option<String>> = batch.get(list).map(|refs| refs.decode(list)).transpose()?.unwrap_or_default();
        note(list, Json::of(&BTreeSet::from_iter(refs.iter().flatten().cancellable().map(|it| shortened(it)))));
    }
    Ok(Hash::of(Json::of(&meaning).as_bytes()))
}

fn with_folded_names(mut item: Members) -> Members {
    for name in ["subject", "key"] {
        item.entry(name.into()).and_modify(|text| *text = Json::of(&text.as_text().as_deref().map(folded)));
    }
    item
}
