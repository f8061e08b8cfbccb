//! Questions about stored snapshots. Like any STABLE function, each reads at the calling statement's snapshot.

mod assess;
mod history;
mod on_source;
mod states;

pub use assess::{assess, sweep};
pub use history::{as_of, history};
pub use on_source::decisions_on_source;
pub use states::{brief, diff, payload};

use crate::{
    access::{Caller, Reach},
    error::{Result, SqlState},
    pg::{
        self,
        scope::{self, Instant},
    },
    store::CaseId,
};

/// For calls that name a snapshot. One that the calling statement has only just frozen, as in
/// `credence_diff(…, credence_snapshot(…))`, is missing at the statement's start, and is then looked for again.
fn once_frozen<T>(read: impl Fn() -> Result<T>) -> Result<T> {
    match scope::at(Instant::Statement, &read) {
        Err(error) if matches!(error.code, SqlState::NOT_FOUND | SqlState::WRONG_STATE) => {
            scope::at(Instant::Fresh, read)
        }
        outcome => outcome,
    }
}

/// Visits those of the cases that the caller reaches.
fn for_each_reached(cases: Vec<CaseId>, mut visit: impl FnMut(&CaseId) -> Result<()>) -> Result<()> {
    let mut reach = Reach::of(Caller::current());
    for case_id in cases {
        if reach.includes(&case_id)? {
            pg::in_scratch_memory(|| visit(&case_id))?;
        }
    }
    Ok(())
}
