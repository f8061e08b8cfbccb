//! Which cases are old enough to expire. `store::ages` has what a case's age counts from.

use credence_core::{Json, diff::State, payload::Field};

use super::Clearing;
use crate::{
    binding::{Ledger, Provenance, Tracking},
    error::{Error, Result},
    pg::{self, Sql, scope},
    store::{CaseId, chunks::CaseChunks, journal},
};

pub struct Due {
    pub case_id: CaseId,
    pub is_preserved: bool,
    /// Whether it counts only if it [`is_as_last_frozen`].
    pub may_be_younger: bool,
}

/// The cases that have a journal, and with `clearing` also the ledger's others.
pub fn all(before: i64, clearing: Option<&Clearing>) -> Result<Vec<Due>> {
    let journalled = "SELECT case_id COLLATE \"default\", false FROM credence.heads WHERE seq > 0";
    let with_ledger = |Clearing { cases, .. }: &Clearing| {
        format!(
            "SELECT case_id, bool_or(is_in_ledger) FROM ({journalled} UNION ALL SELECT case_id, true FROM {cases}) \
            AS known (case_id, is_in_ledger) GROUP BY case_id"
        )
    };
    among(&clearing.map_or(journalled.into(), with_ledger), &[Sql::Timestamp(before)])
}

pub fn still(case_id: &CaseId, before: i64, clearing: Option<&Clearing>) -> Result<Option<Due>> {
    let in_ledger = |Clearing { cases, .. }: &Clearing| format!("EXISTS (SELECT FROM {cases} WHERE case_id = $2)");
    let only = format!("SELECT $2, {}", clearing.map_or("false".into(), in_ledger));
    Ok(among(&only, &[Sql::Timestamp(before), case_id.sql()])?.pop())
}

fn among(cases: &str, parameters: &[Sql]) -> Result<Vec<Due>> {
    let sql = include_str!("../../sql/queries/due.sql").replace("(:cases)", &format!("({cases})"));
    let read = |row: &pg::Row| {
        Ok(Due { case_id: CaseId::found(row, 0), is_preserved: row.at(1).bool(), may_be_younger: row.at(2).bool() })
    };
    scope::as_caller(|| pg::execute_all(&sql, parameters, read))
}

/// Whether the live state is the last snapshot, apart from its meta and host state, which are not the ledger's.
pub fn is_as_last_frozen(ledger: &Ledger, case_id: &CaseId) -> Result<bool> {
    let (Some(id), chunks) = (journal::frozen_last(case_id)?, CaseChunks::of(case_id)?) else { return Ok(false) };
    let frozen = chunks.find(id);
    let field = |field| frozen.as_ref().map_or(Ok(None), |frozen| State::Chunked(frozen).value::<Json>(field));
    let provenance = Provenance { meta: field(Field::Meta)?, host: Some(field(Field::Host)?.unwrap_or_default()) };
    Ok(ledger.read(case_id, provenance)?.is_some_and(|live| live.payload.id() == id))
}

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

/// Presumes that each case whose last write is not known had one now. One that was cleared needs `is_filled_again` too.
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
