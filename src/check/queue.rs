//! Whether the review queue is behind, or slow, for want of a sweep.

use credence_core::time;

use super::{Fault, warning};
use crate::{
    binding::Lag,
    error::Result,
    pg,
    store::{self, unswept},
};

/// By then a read of the queue takes seconds.
const MOST_UNSWEPT: i64 = 100_000;

const SCHEDULE: &str = "Schedule SELECT credence_sweep().";

pub fn needs_sweep() -> Result<Option<Fault>> {
    let has_decisions = || store::as_owner(|| pg::has_rows("SELECT FROM credence.decision_facts LIMIT 1", &[]));
    if let Some(Lag { gaps, last_sweep, is_old: true }) = Lag::now()?
        && has_decisions()?
    {
        let when = last_sweep.map_or("no sweep has run".into(), |at| format!("the last was at {}", time::utc(at)));
        let causes: Vec<_> = gaps.iter().map(|gap| &*gap.cause).collect();
        let remedies: Option<Vec<_>> = gaps.iter().map(|gap| gap.remedy.as_deref()).collect();
        let or_else = remedies.map(|all| format!(" To have the queue follow each change at once: {}", all.join("; ")));
        return Ok(Some(warning(
            format!("the review queue is only as recent as its last sweep, and {when}: {}", causes.join("; ")),
            format!("{SCHEDULE}{}", or_else.unwrap_or_default()),
        )));
    }
    let problem =
        || format!("more than {MOST_UNSWEPT} changes wait for a sweep, so the queue is slow and the feed is behind");
    Ok(unswept::are_more_than(MOST_UNSWEPT)?.then(|| warning(problem(), SCHEDULE)))
}
