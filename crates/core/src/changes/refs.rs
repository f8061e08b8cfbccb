//! The refs of what a batch adds. Those of claims and sources are the ones that the ledger's triggers give their rows.

use serde::Serialize;

use super::{Members, items, text_of};
use crate::{Hash, Json, Result, interrupt::Cancellable};

/// In the batch's order.
#[derive(Serialize)]
pub struct Refs {
    claims: Vec<String>,
    sources: Vec<String>,
    unknowns: Vec<String>,
    obligations: Vec<String>,
    hold: Option<String>,
}

/// Takes a tidy batch, and a source of random bytes.
pub fn refs(changes: &Json, random: impl Fn() -> [u8; 16]) -> Result<Refs> {
    let (batch, fresh) = (changes.members(), |kind: &str| format!("{kind}:{}", uuid(random())));
    let (claims, mut sources) = (items(&batch, "claims")?, Vec::new());
    for claim in claims.iter().cancellable() {
        sources.extend(items(claim, "sources")?.iter().cancellable().map(source_ref));
    }
    let given_or_fresh = |list, kind| -> Result<Vec<_>> {
        Ok(items(&batch, list)?
            .iter()
            .cancellable()
            .map(|item| text_of(item, "ref").unwrap_or_else(|| fresh(kind)))
            .collect())
    };
    Ok(Refs {
        claims: claims.iter().cancellable().map(claim_ref).collect(),
        sources,
        unknowns: given_or_fresh("unknowns", "finding")?,
        obligations: given_or_fresh("obligations", "obligation")?,
        hold: batch.contains_key("hold").then(|| fresh("hold")),
    })
}

pub(super) fn claim_ref(claim: &Members) -> String {
    format!("claim:{}", hash_of(claim, ["key", "subject", "value"]))
}

pub(super) fn source_ref(source: &Members) -> String {
    format!("source:{}", hash_of(source, ["kind", "meta", "uri"]))
}

/// The names must be in order. Of them all, only a source's `meta` can be missing.
fn hash_of(item: &Members, names: [&str; 3]) -> Hash {
    let members = names.map(|name| format!("\"{name}\":{}", item.get(name).map_or("{}", Json::as_str)));
    Hash::of(format!("{{{}}}", members.join(",")).as_bytes())
}

/// A UUID of version 4, as `gen_random_uuid()` prints it.
fn uuid(random: [u8; 16]) -> String {
    let hex = format!("{:032x}", u128::from_be_bytes(random) & !(0xf << 76 | 0x3 << 62) | 0x4 << 76 | 0x2 << 62);
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
