//! What makes the review queue slow, or leaves it behind.

use credence_core::time;

use super::{Fault, warning};
use crate::{
    binding::{Bindings, Lag, Section, Tracking},
    error::Result,
    pg::{self, Relation, catalog},
    store::{self, unswept},
};

/// With more unswept changes than this, a read of the queue takes seconds.
const MOST_UNSWEPT: i64 = 100_000;

const SCHEDULE: &str = "Schedule SELECT credence_sweep().";

pub fn faults(bindings: &Bindings) -> Result<Vec<Fault>> {
    let tracking = Tracking::now();
    let mut faults = Vec::from_iter(needs_sweep(tracking.as_ref())?);
    faults.extend(tracking.iter().flat_map(|tracking| misnamed_columns(tracking, bindings)));
    Ok(faults)
}

fn needs_sweep(tracking: Option<&Tracking>) -> Result<Option<Fault>> {
    let has_decisions = || store::as_owner(|| pg::has_rows("SELECT FROM credence.decision_facts LIMIT 1", &[]));
    if let Some(tracking @ Tracking { gaps, .. }) = tracking
        && let Some(Lag { last_sweep, is_old: true }) = tracking.lag()?
        && has_decisions()?
    {
        let when = last_sweep.map_or("none has run".into(), |at| format!("the last was at {}", time::utc(at)));
        let causes: Vec<_> = gaps.iter().map(|gap| &*gap.cause).collect();
        let remedies: Option<Vec<_>> = gaps.iter().map(|gap| gap.remedy.as_deref()).collect();
        let or_else = remedies.map(|all| format!(" To have the queue follow each change at once: {}", all.join("; ")));
        return Ok(Some(warning(
            format!("the review queue needs sweeps to follow changes, and {when}: {}", causes.join("; ")),
            format!("{SCHEDULE}{}", or_else.unwrap_or_default()),
        )));
    }
    let problem =
        || format!("more than {MOST_UNSWEPT} changes wait for a sweep, so the queue is slow and the feed is behind");
    Ok(unswept::are_more_than(MOST_UNSWEPT)?.then(|| warning(problem(), SCHEDULE)))
}

/// Finds the triggers that name another column than the case's. The tables behind `holds` are left out, since the fence
/// has checks of its own.
fn misnamed_columns(tracking: &Tracking, bindings: &Bindings) -> Vec<Fault> {
    let holds = pg::attempt(|| bindings.required(Section::Holds)).ok();
    let is_of_holds = |table: u32| holds.as_ref().is_some_and(|holds| holds.reads(table.into()));
    let shared = pg::attempt(|| tracking.shared_tables()).unwrap_or_default();
    let describe = |(table, column): (u32, Option<String>)| {
        let (column, table) = (catalog::quote(&column?), Relation::lock(table.into())?.name());
        Some(warning(
            format!(
                "no trigger on {table} names its case column {column}, so a write there has every case judged again"
            ),
            "Create the trigger again, with that column.",
        ))
    };
    shared.into_iter().filter(|(table, _)| !is_of_holds(*table)).filter_map(describe).collect()
}
