//! Questions about a case's states. Those that SQL declares STABLE read at the calling statement's snapshot.

pub mod excerpt;
mod past;
mod reading;
mod states;

pub use past::{answer_trail, as_of};
pub use reading::read;
pub use states::{assess, brief, diff, payload};

use crate::{
    error::{Result, SqlState},
    pg::scope::{self, Instant},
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
