//! `credence.standings`: what the last sweep found.
//!
//! Its reasons quote the case's content, so a sweep must not overlap an erasure. A lock on that table keeps them apart.
//! They cannot deadlock: a sweep never waits for a case, and an erasure locks the table before it locks the case.

use crate::{
    error::{Error, Result, SqlState},
    pg::{
        self, Sql,
        scope::{self, Instant},
    },
    store::{CaseId, CaseLock, as_owner, format},
};

/// Returns how many decisions need review, and how many of them did not before.
pub fn sweep() -> Result<(i64, i64)> {
    format::require_newest()?;
    as_owner(|| pg::execute("LOCK TABLE credence.standings IN SHARE ROW EXCLUSIVE MODE", &[]))?;
    let erasures = "SELECT count(*) FROM credence.events WHERE event = 'case.erased'";
    require_up_to_date(erasures, &[], "a case was erased")?;
    super::build_missing()?;
    // The view runs the host's functions, so it is read with the caller's rights, which are the owner's or more.
    let (sql, now) = (include_str!("../../../sql/queries/sweep.sql"), [Sql::Timestamp(pg::now())]);
    let counts = scope::with_settings(&[(c"jit", c"off")], || {
        pg::execute_one(sql, &now, |row| Ok((row.at(0).bigint(), row.at(1).bigint())))
    })?;
    as_owner(|| pg::execute("DELETE FROM credence.standings WHERE checked_at <> $1", &now))?;
    let note = "WITH earlier AS (DELETE FROM credence.last_sweep WHERE at <> $1) \
        INSERT INTO credence.last_sweep VALUES ($1) ON CONFLICT DO NOTHING";
    as_owner(|| pg::execute(note, &now))?;
    Ok(counts.expect("an aggregate has a row"))
}

pub fn last_sweep() -> Result<Option<i64>> {
    let sql = "SELECT at FROM credence.last_sweep ORDER BY at DESC LIMIT 1";
    as_owner(|| pg::query_one(sql, &[], |row| Ok(row.at(0).timestamp())))
}

/// Waits for a running sweep and then locks the case, so that the case's results can be deleted.
pub fn lock_between_sweeps(case_id: &CaseId) -> Result<CaseLock<'_>> {
    lock_out_sweeps()?;
    CaseLock::take(case_id)
}

/// Waits for a sweep that is running. The transaction must not have locked a case yet.
pub fn lock_out_sweeps() -> Result<()> {
    as_owner(|| pg::execute("LOCK TABLE credence.standings IN ROW EXCLUSIVE MODE", &[]))
}

/// A DELETE misses the rows that its transaction's snapshot is too old to see.
pub(super) fn require_no_unseen_results(case_id: &CaseId) -> Result<()> {
    require_up_to_date("SELECT count(*) FROM credence.standings WHERE case_id = $1", &[case_id.sql()], "a sweep ran")
}

/// Fails with 40001 if the transaction's snapshot gives another count than the latest one.
fn require_up_to_date(count: &str, parameters: &[Sql], what: &str) -> Result<()> {
    let read = || as_owner(|| pg::query_one(count, parameters, |row| Ok(row.at(0).bigint())));
    if scope::keeps_one_snapshot() && scope::at(Instant::Fresh, read)? != scope::at(Instant::Latest, read)? {
        let message = format!("{what} after this transaction's snapshot was taken");
        return Err(Error::new(SqlState::RETRY, message).hint("Retry the transaction."));
    }
    Ok(())
}
