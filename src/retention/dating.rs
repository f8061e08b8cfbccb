//! Makes sure that each case of the ready-made ledger has a time from which its age counts.

use super::Clearing;
use crate::{
    binding::Tracking,
    error::{Error, Result},
    pg::{self, Sql, scope},
};

/// For a ledger that was written to before it was tracked: by an earlier release, or while the extension was dropped.
pub fn date_earlier_cases(schema: String) -> Result<()> {
    let Some(clearing) = Clearing::in_schema(schema)? else { return Ok(()) };
    if let Some(steps) = clearing.table("steps") {
        let sql = format!(
            "INSERT INTO credence.cleared_cases SELECT case_id, max(taken_at) FROM {steps} WHERE call = 'erase_case' \
            GROUP BY case_id ON CONFLICT DO NOTHING"
        );
        scope::as_caller(|| pg::execute(&sql, &[]))?;
    }
    date_cases(&clearing, &clearing.has_words_of("listed.case_id"))
}

/// Makes sure that expiry will know of every write, and that a case which came in past the triggers starts to age.
pub fn prepare(clearing: &Clearing, is_dry_run: bool) -> Result<()> {
    let sql = "SELECT relation::text FROM credence.missing_ledger_triggers($1) WHERE name = 'track_case' UNION ALL \
        SELECT relation::text FROM credence.ledger_tables($1) JOIN pg_trigger ON tgrelid = relation \
        WHERE tgname = 'track_case' AND tgenabled IN ('D', 'R')";
    if let Some(table) = pg::execute_one(sql, &[Sql::Text(&clearing.ledger.schema)], |row| Ok(row.at(0).string()))? {
        return Err(Error::wrong_state(format!("the trigger track_case on {table} is gone or disabled"))
            .detail("Without it, a case that was written to today could look old.")
            .hint("Run credence_check()."));
    }
    if let Some(table) = scope::at(scope::Instant::Fresh, Tracking::now).and_then(|tracking| tracking.untracked_table())
    {
        return Err(Error::wrong_state(format!("the ledger is also read from {}, which is not tracked", table.name()))
            .detail("A case that was written to there today could look old.")
            .hint("Put a credence_track trigger on that table."));
    }
    if is_dry_run { Ok(()) } else { date_cases(clearing, "false") }
}

/// Notes the present time for each case whose last write is not known. A case that was cleared gets one only if the SQL
/// condition `is_filled_again` holds for it.
fn date_cases(clearing: &Clearing, is_filled_again: &str) -> Result<()> {
    let sql = format!(
        "INSERT INTO credence.last_writes SELECT case_id, $1, true FROM {} AS listed \
        WHERE NOT EXISTS (SELECT FROM credence.last_writes WHERE case_id = listed.case_id) \
            AND NOT EXISTS (SELECT FROM credence.unswept WHERE case_id = listed.case_id AND written_at IS NOT NULL) \
            AND (NOT EXISTS (SELECT FROM credence.cleared_cases WHERE case_id = listed.case_id) OR {is_filled_again}) \
        ON CONFLICT DO NOTHING",
        clearing.cases
    );
    scope::as_caller(|| pg::execute(&sql, &[Sql::Timestamp(pg::now())]))
}
