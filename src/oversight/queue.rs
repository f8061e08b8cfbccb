//! The sweep that finds the decisions that need a review.

use crate::{error::Result, pg, store::index};

/// Returns how many decisions need review.
pub fn sweep() -> Result<i64> {
    pg::require_writable("sweep")?;
    let (needing, new) = index::sweep()?;
    if new > 0 {
        pg::notify_on(c"credence_review", &serde_json::json!({"needReview": needing, "new": new}).to_string())?;
    }
    Ok(needing)
}
