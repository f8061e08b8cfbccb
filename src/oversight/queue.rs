//! The sweep that finds the decisions that need a review.

use crate::{
    binding::Tracking,
    error::Result,
    pg::{
        self,
        scope::{self, Instant},
    },
    store::{
        format, index,
        sweep::{self, Ground},
    },
};

/// Returns how many decisions need review.
pub fn sweep(is_every_case: bool) -> Result<i64> {
    pg::require_writable("sweep")?;
    format::require_newest()?;
    sweep::take_turn()?;
    index::build_missing()?;
    // The shape is read before the cases. If the ledger changes in between, the stored shape is out of date, and so no
    // reader trusts this sweep's results.
    let ground = scope::at(Instant::Fresh, || index::require_whole().map(|()| ground()))?;
    let (needing, new) = sweep::sweep(&ground, is_every_case)?;
    if new > 0 {
        pg::notify_on(c"credence_review", &serde_json::json!({"needReview": needing, "new": new}).to_string())?;
    }
    Ok(needing)
}

fn ground() -> Ground {
    let known = |tracking: Tracking| {
        let shared = pg::attempt(|| tracking.shared_tables()).ok().filter(|_| !tracking.is_unsettled)?;
        let shared_tables = shared.into_keys().map(pg::Oid::from).collect();
        let Tracking { shape, bindings, gaps, .. } = tracking;
        Some(Ground { shape: Some(shape), bindings, shared_tables, is_tracked: gaps.is_empty() })
    };
    Tracking::now().and_then(known).unwrap_or_default()
}
