//! `credence.unswept`: the cases that have changed since the last sweep.
//!
//! A row commits together with its change, so whoever sees the one sees the other.

use std::collections::{BTreeSet, HashMap};

use super::{CaseId, as_owner, format, relation};
use crate::{
    error::Result,
    pg::{self, Oid, PerTransaction, Sql, Subtransaction},
};

/// A bulk load must not fill the memory. To forget costs only a repeated row.
const MOST_REMEMBERED: usize = 10_000;

/// Stands for the table of a change that is in the journal.
pub const JOURNAL: Oid = Oid::INVALID;

thread_local! {
    static NOTED: PerTransaction<HashMap<(CaseId, Oid), Subtransaction>> = PerTransaction::default();
}

/// Notes that a write to this table has changed the case. Once in a transaction is enough.
pub fn note(case_id: &CaseId, table: Oid) -> Result<()> {
    let key = (case_id.clone(), table);
    if NOTED.with(|noted| noted.with(|noted| noted.get(&key).is_some_and(|writer| writer.is_kept())))
        || !format::has_newest_sql()
    {
        return Ok(());
    }
    let unique = i64::from_ne_bytes(pg::random_bytes());
    pg::insert(relation(c"unswept"), &[case_id.sql(), Sql::Bigint(0), Sql::Bigint(unique), Sql::Oid(table)])?;
    if NOTED.with(|noted| noted.with(|noted| noted.len())) >= MOST_REMEMBERED {
        forget();
    }
    NOTED.with(|noted| noted.with(|noted| noted.insert(key, Subtransaction::current())));
    Ok(())
}

/// Must follow any removal of rows, which may be this transaction's own.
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
