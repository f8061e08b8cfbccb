//! Reads a bundle's journal, with the payloads that a command asked for.

use std::collections::{BTreeSet, HashMap};

use credence_core::{Hash, payload::Payload, text::quoted};
use credence_report::journal::{Journal, JournalBuilder};

use crate::{args::Bundle, input::Lines, outcome::Stop, trust::Trust};

pub fn read(bundle: &Bundle, mut keep: impl FnMut(Payload)) -> Result<Journal, Stop> {
    let mut journal = JournalBuilder::default();
    let (lines, trust) = (Lines::open(bundle, None)?, Trust::of(bundle, None)?);
    let summary = lines.verify(&trust.digests, |row| journal.push(row).into_iter().for_each(&mut keep))?;
    Ok(journal.finish(summary))
}

/// The one snapshot whose id has this prefix. It must not have been erased.
fn resolve(journal: &Journal, prefix: &str) -> Result<Hash, Stop> {
    let ids: BTreeSet<Hash> = journal.rows.iter().filter_map(|row| row.snapshot).collect();
    let found: Vec<Hash> = ids.into_iter().filter(|id| id.to_string().starts_with(prefix)).collect();
    Err(Stop::Trouble(match found[..] {
        [id] if !journal.is_erased(&id) => return Ok(id),
        [id] => format!("snapshot {} was erased: the bundle has its id, but not its content", id.short()),
        [] => format!("the bundle has no snapshot {prefix}; `credence log` lists those that it has"),
        [a, b, ..] => {
            format!("{prefix} is ambiguous: it begins {} ids, such as {} and {}", found.len(), a.short(), b.short())
        }
    }))
}

pub struct Selection<const N: usize> {
    pub journal: Journal,
    pub payloads: HashMap<Hash, Payload>,
    /// The whole id for each prefix, in the order in which they were given.
    pub ids: [Hash; N],
}

/// The payloads that some ids or prefixes name.
pub fn select<const N: usize>(bundle: &Bundle, names: [&str; N]) -> Result<Selection<N>, Stop> {
    let prefixes = names.map(|name| name.trim().to_ascii_lowercase());
    let is_hex = |text: &str| (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    if let Some(bad) = prefixes.iter().find(|prefix| !is_hex(prefix)) {
        return Err(Stop::Trouble(format!("{} is not a snapshot id or a prefix of one", quoted(bad))));
    }
    // The first match is enough: a second one makes the prefix ambiguous.
    let (mut payloads, mut unmatched) = (HashMap::new(), prefixes.to_vec());
    let journal = read(bundle, |payload| {
        let id = payload.id().to_string();
        if unmatched.extract_if(.., |prefix| id.starts_with(&*prefix)).count() > 0 {
            payloads.insert(payload.id(), payload);
        }
    })?;
    let mut ids = [Hash([0; 32]); N];
    for (id, prefix) in ids.iter_mut().zip(&prefixes) {
        *id = resolve(&journal, prefix)?;
    }
    Ok(Selection { journal, payloads, ids })
}
