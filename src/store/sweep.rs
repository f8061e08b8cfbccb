//! What sweeps have found: `credence.standings`, `credence.last_sweep` and `credence.feed`.
//!
//! | if, since the last sweep | its results hold for |
//! |---|---|
//! | the ledger's shape has changed, or a shared table was written to | no case |
//! | anything else happened | each case that is not in `credence.unswept` |
//!
//! Results quote a case's content, so a sweep must not overlap an erasure. A lock on `credence.standings` keeps them
//! apart. They cannot deadlock: a sweep never waits for a case, and an erasure locks the table before it locks the case.

use super::{CaseId, CaseLock, as_owner, unswept};
use crate::{
    error::{Error, Result},
    pg::{
        self, Oid, Sql,
        scope::{self, Instant},
    },
};

/// The ledger as a sweep finds it. `binding::Tracking` explains the terms.
#[derive(Default)]
pub struct Ground {
    /// None if the shape is not known. It then matches no shape, so the sweep's results are not reused.
    pub shape: Option<String>,
    pub bindings: String,
    pub shared_tables: Vec<Oid>,
    pub is_tracked: bool,
}

/// An expression for all that is bound, and the host functions.
const BINDINGS: &str = "ARRAY(SELECT (section, relation::oid, optional_columns)::text FROM credence.bindings \
    UNION ALL SELECT host::text FROM credence.host ORDER BY 1)::text";

pub fn bindings() -> Result<String> {
    let read = || pg::query_one(&format!("SELECT {BINDINGS}"), &[], |row| Ok(row.at(0).string()));
    as_owner(read).map(Option::unwrap_or_default)
}

/// Waits for any other sweep and for erasures.
pub fn take_turn() -> Result<()> {
    as_owner(|| pg::execute("LOCK TABLE credence.standings IN SHARE ROW EXCLUSIVE MODE", &[]))?;
    require_up_to_date("SELECT count(*) FROM credence.events WHERE event = 'case.erased'", "a case was erased")?;
    require_no_unseen_sweep()
}

/// Returns how many decisions need review, and how many of them did not before. The ground must have been read after
/// [`take_turn`].
pub fn sweep(ground: &Ground, is_every_case: bool) -> Result<(i64, i64)> {
    let (now, shape) = (Sql::Timestamp(pg::now()), ground.shape.as_deref());
    let is_every_case = is_every_case || !ground.is_tracked || !scope::at(Instant::Fresh, || results_hold(shape))?;
    let shared_tables = Sql::Oids(&ground.shared_tables);
    let count = |row: &pg::Row| Ok(row.at(0).bigint());
    // Judging runs the host's functions, so it has the caller's rights, which are the owner's or more.
    let sql = include_str!("../../sql/queries/sweep.sql").replace(":bindings", BINDINGS);
    let read = |row: &pg::Row| Ok((count(row)?, row.at(1).string()));
    let found = scope::as_caller(|| pg::execute_one(&sql, &[now, Sql::Bool(is_every_case), shared_tables], read))?;
    let (new, bindings) = found.expect("an aggregate has a row");
    // If the bindings changed during the sweep, store no shape. They could be changed back without a trace, and results
    // from the other bindings would then seem to hold.
    let shape = shape.filter(|_| bindings == ground.bindings);
    unswept::forget();
    as_owner(|| {
        pg::execute("DELETE FROM credence.last_sweep WHERE true", &[])?;
        pg::execute(
            "INSERT INTO credence.last_sweep VALUES ($1, $2, $3)",
            &[now, Sql::text_or_null(shape), shared_tables],
        )?;
        let needing = pg::execute_one("SELECT count(*) FROM credence.standings", &[], count)?;
        Ok((needing.unwrap_or_default(), new))
    })
}

/// Whether the last sweep's results hold for the cases that are not in `credence.unswept`, in a ledger of this shape.
pub fn results_hold(shape: Option<&str>) -> Result<bool> {
    let sql = "SELECT FROM credence.last_sweep WHERE ledger_shape = $1 AND (shared_tables = '{}' \
        OR NOT EXISTS (SELECT FROM credence.unswept WHERE written_to = ANY (shared_tables)))";
    as_owner(|| pg::has_rows(sql, &[Sql::text_or_null(shape)]))
}

/// The cases in which the last sweep found a decision that needs review.
pub fn queued_cases() -> Result<Vec<String>> {
    as_owner(|| pg::query_all("SELECT DISTINCT case_id FROM credence.standings", &[], |row| Ok(row.at(0).string())))
}

pub fn last() -> Result<Option<i64>> {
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
    as_owner(|| pg::execute("LOCK TABLE credence.standings IN ROW EXCLUSIVE MODE", &[]))?;
    require_no_unseen_sweep()
}

/// The lock must have been taken after [`lock_out_sweeps`].
pub fn erase_verdicts(lock: &CaseLock) -> Result<()> {
    let sql = "UPDATE credence.feed SET verdict = NULL WHERE case_id = $1 AND verdict IS NOT NULL";
    as_owner(|| pg::execute(sql, &[lock.case_id.sql()]))
}

/// Fails with 40001 if a sweep has committed that this transaction's snapshot cannot see, since its statements would
/// miss that sweep's rows.
fn require_no_unseen_sweep() -> Result<()> {
    require_up_to_date("SELECT max(at) FROM credence.last_sweep", "a sweep ran")
}

/// Fails with 40001 if the query gives another value at the transaction's snapshot than at the latest one.
fn require_up_to_date(sql: &str, what: &str) -> Result<()> {
    let read = || as_owner(|| pg::query_one(sql, &[], |row| Ok(row.string(0))));
    if scope::keeps_one_snapshot() && scope::at(Instant::Fresh, read)? != scope::at(Instant::Latest, read)? {
        let message = format!("{what} after this transaction's snapshot was taken");
        return Err(Error::retry(message));
    }
    Ok(())
}
