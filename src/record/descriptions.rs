//! What the sources that a case cites are.

use std::collections::HashSet;

use credence_core::payload::Source;

use crate::{
    binding::Ledger,
    error::Result,
    pg,
    store::{CaseId, index},
};

/// From the case's record, and else from the ledger. The caller must reach the case.
///
/// Sources belong to no case, so the ledger is asked only about those that this case's evidence cites. Otherwise a
/// made-up payload would reveal another tenant's.
pub fn describe(case_id: &CaseId, refs: &[&str]) -> Result<Vec<Source>> {
    let mut found = index::sources::described(case_id, refs)?;
    let known: HashSet<&str> = found.iter().map(|source| &*source.reference).collect();
    let rest: HashSet<&str> = refs.iter().copied().filter(|reference| !known.contains(reference)).collect();
    if !rest.is_empty() {
        // The record must stay readable while the ledger is broken. A source then keeps its short ref as its name.
        found.extend(pg::attempt(|| Ledger::open()?.describe_cited(case_id, &rest)).unwrap_or_default());
    }
    Ok(found)
}
