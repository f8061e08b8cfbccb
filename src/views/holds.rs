//! The rows of `credence_reports.holds`.

use credence_core::history::{End, Holds, Occasion};

use super::viewer::Viewer;
use crate::{
    error::Result,
    pg::{self, Rows, Sql},
    record::hold_events,
    store::{CaseId, history},
};

/// A row for each wording of each hold, and one more if the journal may lack some.
pub fn holds(viewer: &Viewer, case_id: &CaseId, rows: &mut Rows) -> Result<()> {
    let holds = history::holds(case_id)?;
    for hold in &holds.all {
        let (released_on, release) = match &hold.end {
            End::Released { occasion, words } => (Some(occasion), words.shown()),
            End::NotReleased | End::LastSeen(_) => (None, None),
        };
        for (place, (placed_on, words)) in [&hold.placed].into_iter().chain(&hold.edits).enumerate() {
            let ([placed_at, placed_by], [released_at, released_as]) = (stamp(Some(placed_on)), stamp(released_on));
            let (words, edited) = (words.shown(), place < hold.edits.len());
            rows.push(&[
                Sql::text_or_null(words.map(|words| &*words.reference)),
                Sql::text_or_null(words.and_then(|words| words.reason.as_deref())),
                Sql::text_or_null(words.and_then(|words| words.by.as_deref())),
                Sql::text_or_null(words.and_then(|words| words.intervention_point.as_deref())),
                placed_at,
                placed_by,
                Sql::Bool(!hold.is_in_force()),
                Sql::text_or_null(release.and_then(|release| release.by.as_deref())),
                released_at,
                released_as,
                Sql::bool_or_null(release.map(|release| release.removed)),
                Sql::Bool(edited),
                Sql::Bool(false),
            ])?;
        }
    }
    if are_all(viewer, case_id, &holds) {
        return Ok(());
    }
    let ([time, text], flag) = (stamp(None), Sql::bool_or_null(None));
    rows.push(&[text, text, text, text, time, text, flag, text, time, text, flag, flag, Sql::Bool(true)])
}

/// The time and the role, if the journal witnessed the change.
fn stamp(occasion: Option<&Occasion>) -> [Sql<'_>; 2] {
    let stamp = if let Some(Occasion::At(stamp)) = occasion { Some(stamp) } else { None };
    [Sql::utc_or_null(stamp.map(|stamp| &*stamp.at)), Sql::text_or_null(stamp.map(|stamp| &*stamp.role))]
}

/// Whether the journal has all the case's holds. False for a deleted case, which may have had holds that passed no
/// fence and left no trace.
fn are_all(viewer: &Viewer, case_id: &CaseId, holds: &Holds) -> bool {
    let compare = || {
        let now = viewer.ledger()?.holds_unless_deleted(case_id)?;
        Ok(now.is_some_and(|now| hold_events::are_journalled(holds, &now)))
    };
    viewer.ledger().is_ok() && pg::attempt(compare).unwrap_or(false)
}
