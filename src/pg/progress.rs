//! Cheap counters that show whether any data can have changed between two moments.

use pgrx::pg_sys::{self, Oid};

/// A point in a transaction. It moves with each command that writes, and with each subtransaction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Position(pg_sys::SubTransactionId, pg_sys::CommandId);

impl Position {
    pub fn now() -> Self {
        // SAFETY: both only read the backend's state.
        unsafe { Self(pg_sys::GetCurrentSubTransactionId(), pg_sys::GetCurrentCommandId(false)) }
    }

    pub fn command(self) -> u32 {
        self.1
    }
}

/// This transaction, or a part of it that can be rolled back alone.
#[derive(Clone, Copy)]
pub struct Subtransaction(pg_sys::TransactionId);

impl Subtransaction {
    /// Assigns it an id if it has none.
    pub fn current() -> Self {
        // SAFETY: functions run inside a transaction.
        Self(unsafe { pg_sys::GetCurrentTransactionId() })
    }

    /// Whether what it wrote is still part of this transaction.
    pub fn is_kept(self) -> bool {
        // SAFETY: any transaction id may be asked about.
        unsafe { pg_sys::TransactionIdIsCurrentTransactionId(self.0) }
    }
}

/// A time in which no other transaction's changes appear, and the catalog stays the same.
#[derive(Clone, Copy)]
pub struct Epoch {
    catalog: u64,
    commits: Option<u64>,
}

impl Epoch {
    /// Call this before reading what is to be used again.
    pub fn now() -> Self {
        Self { catalog: super::catalog_generation(), commits: commits_so_far() }
    }

    pub fn is_over(self) -> bool {
        let now = Self::now();
        self.commits.is_none() || (self.catalog, self.commits) != (now.catalog, now.commits)
    }
}

/// Increases whenever a transaction that wrote anything ends, in any database. PostgreSQL relies on it to use a
/// snapshot again.
fn commits_so_far() -> Option<u64> {
    // SAFETY: the snapshot is read at once, and is not kept.
    Some(unsafe { (*pg_sys::GetLatestSnapshot()).snapXactCompletionCount }).filter(|count| *count != 0)
}

/// A number that grows with each row that this transaction inserts, updates or deletes. None if that is not counted.
pub fn rows_written_to(table: Oid) -> Option<i64> {
    let counts = [
        pg_sys::pg_stat_get_xact_tuples_inserted,
        pg_sys::pg_stat_get_xact_tuples_updated,
        pg_sys::pg_stat_get_xact_tuples_deleted,
    ];
    // SAFETY: each takes any oid, and returns a bigint.
    unsafe {
        let count = |function| pgrx::direct_function_call::<i64>(function, &[Some(table.to_u32().into())]);
        pg_sys::pgstat_track_counts.then(|| counts.into_iter().map(count).sum())?
    }
}
