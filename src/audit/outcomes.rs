//! Finds a row that left the outcomes, and came back to them with no new decision.

use credence_core::{
    Json,
    journal::{Recorded, content::Amended},
};

use crate::{
    error::Result,
    guard::shape::Shape,
    pg::Relation,
    store::{CaseId, contents, guards::Guard},
};

/// Whether a row that has an outcome now had left the outcomes, and so came back without a decision. It did not if its
/// present value only became an outcome when the guard was changed.
pub fn left_outcomes(
    table: &Relation,
    guard: &Guard,
    case_id: &CaseId,
    recorded: &Recorded,
    row: &Json,
) -> Result<bool> {
    if !recorded.superseded {
        return Ok(false);
    }
    let stored = recorded.content_seq.map(|seq| contents::get(case_id, seq)).transpose()?.flatten();
    let then = stored.as_ref().and_then(Shape::stored_with);
    // Release 0.2.0 did not count an outcome in another letter case, and journalled such a row as leaving the outcomes.
    // A row that still has that value has not come back.
    let outcome_in = |row: &Json| row.members().remove(guard.options.outcome_column.as_ref()?);
    let left_for = stored.and_then(|stored| outcome_in(&stored.read::<Amended>()?.row));
    let has_stayed = left_for.is_some() && left_for == outcome_in(row);
    let was_outcome = |then: Shape| {
        Shape::of(table, guard).keeps_outcomes(&then)
            || then.outcome_column() == guard.options.outcome_column.as_ref()
                && outcome_in(row).and_then(|outcome| outcome.as_text()).is_some_and(|text| then.has_outcome(&text))
    };
    Ok(!has_stayed && then.is_none_or(was_outcome))
}
