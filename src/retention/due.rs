//! What `credence_expire` asks of the store. It keeps many cases locked, so it must never wait for one.

use crate::{
    error::Result,
    pg::{self, Sql},
    store::{CaseId, CaseLock, as_owner},
};

/// A case whose last event is too old, and is not an erasure.
pub struct Due {
    pub case_id: CaseId,
    pub is_preserved: bool,
}

const DUE: &str = "SELECT case_id, is_preserved FROM credence.retention WHERE last_event_at < $1 AND NOT is_erased";

fn read(row: &pg::Row) -> Result<Due> {
    Ok(Due { case_id: CaseId::found(row, 0), is_preserved: row.at(1).bool() })
}

pub fn all(before: i64) -> Result<Vec<Due>> {
    as_owner(|| pg::query_all(&format!("{DUE} ORDER BY case_id"), &[Sql::Timestamp(before)], read))
}

pub fn still(lock: &CaseLock, before: i64) -> Result<Option<Due>> {
    let parameters = [Sql::Timestamp(before), lock.case_id.sql()];
    as_owner(|| pg::execute_one(&format!("{DUE} AND case_id = $2"), &parameters, read))
}

/// None if another transaction has the case locked.
pub fn try_lock(case_id: &CaseId) -> Result<Option<CaseLock<'_>>> {
    let sql = "SELECT 1 FROM credence.heads WHERE case_id = $1 FOR NO KEY UPDATE SKIP LOCKED";
    as_owner(|| pg::execute_one(sql, &[case_id.sql()], |_| Ok(())))?.map(|()| CaseLock::take(case_id)).transpose()
}

/// Whether another transaction is waiting for this one.
pub fn is_waited_for() -> Result<bool> {
    as_owner(|| pg::has_rows(include_str!("../../sql/queries/waiters.sql"), &[]))
}
