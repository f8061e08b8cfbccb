//! `credence.unswept`: the cases that have changed since the last sweep.
//!
//! A row commits together with its change, so whoever sees the one sees the other.

use std::collections::{BTreeSet, HashMap};

use super::{CaseId, ages, as_owner, format, relation};
use crate::{
    error::Result,
    pg::{self, Oid, PerTransaction, Sql, Subtransaction},
};

/// This keeps a bulk load from filling the memory. A case that is forgotten is only noted twice.
const MOST_REMEMBERED: usize = 10_000;

/// Takes the place of a table's oid when the change is an event in the journal.
const JOURNAL: Oid = Oid::INVALID;

thread_local! {
    /// For each case and table, the subtransaction that noted it and the start of that statement.
    static NOTED: PerTransaction<HashMap<(CaseId, Oid), (Subtransaction, i64)>> = PerTransaction::default();
}

/// Notes that the case has had an event. Once in a transaction is enough.
pub fn note_event(case_id: &CaseId) -> Result<()> {
    if is_noted(case_id, JOURNAL, i64::MIN) || !format::has_newest_sql() {
        return Ok(());
    }
    insert(case_id, JOURNAL, None).map(|()| remember(case_id, JOURNAL))
}

/// Notes that a write to this table has changed the case, and when. Once in a client's statement is enough.
///
/// If the case was cleared, `admit` is called for every row. It refuses the write with an error, or returns whether the
/// write puts words back into the case.
pub fn note_write(case_id: &CaseId, table: Oid, admit: impl FnOnce() -> Result<bool>) -> Result<()> {
    if is_noted(case_id, table, pg::statement_start()) || !format::has_newest_sql() {
        return Ok(());
    }
    let is_cleared = ages::is_cleared(case_id)?;
    // Until the upgrade's second step, some tables are not tracked. This may then not be the case's last write, so its
    // time is not stored.
    let counts = if is_cleared { admit()? } else { format::current()? == format::NEWEST };
    insert(case_id, table, counts.then(pg::now))?;
    if !is_cleared {
        remember(case_id, table);
    }
    Ok(())
}

fn is_noted(case_id: &CaseId, table: Oid, since: i64) -> bool {
    let key = (case_id.clone(), table);
    NOTED.with(|noted| noted.with(|noted| noted.get(&key).is_some_and(|(writer, at)| *at >= since && writer.is_kept())))
}

fn remember(case_id: &CaseId, table: Oid) {
    if NOTED.with(|noted| noted.with(|noted| noted.len())) >= MOST_REMEMBERED {
        forget();
    }
    let note = (Subtransaction::current(), pg::statement_start());
    NOTED.with(|noted| noted.with(|noted| noted.insert((case_id.clone(), table), note)));
}

fn insert(case_id: &CaseId, table: Oid, at: Option<i64>) -> Result<()> {
    let unique = Sql::Bigint(i64::from_ne_bytes(pg::random_bytes()));
    let row = [case_id.sql(), Sql::Bigint(0), unique, Sql::Oid(table), Sql::timestamp_or_null(at)];
    pg::insert(relation(c"unswept"), &row)
}

/// Makes the next change of each case be noted again. Call it after clearing a case, and after removing rows of the
/// table, which may include this transaction's own.
pub fn forget() {
    NOTED.with(|noted| noted.with(HashMap::clear));
}

pub fn has(case_id: &str) -> Result<bool> {
    as_owner(|| pg::has_rows("SELECT FROM credence.unswept WHERE case_id = $1 LIMIT 1", &[Sql::Text(case_id)]))
}

pub fn cases() -> Result<BTreeSet<String>> {
    let sql = "SELECT DISTINCT case_id FROM credence.unswept";
    as_owner(|| pg::query_all(sql, &[], |row| Ok(row.at(0).string()))).map(BTreeSet::from_iter)
}

pub fn are_more_than(count: i64) -> Result<bool> {
    as_owner(|| pg::has_rows("SELECT FROM credence.unswept OFFSET $1 LIMIT 1", &[Sql::Bigint(count)]))
}
