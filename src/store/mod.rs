//! The extension's own tables. Everything here runs with their owner's rights: callers check who may see what.

pub mod ages;
mod case_id;
pub mod chunks;
pub mod contents;
pub mod decision_tables;
pub mod decisions;
pub mod format;
pub mod freeze;
pub mod guards;
pub mod history;
pub mod index;
pub mod journal;
mod lock;
pub mod proposals;
pub mod related;
pub mod sweep;
mod testing;
pub mod unswept;

use std::{cell::Cell, ffi::CStr};

pub use case_id::CaseId;
use credence_core::Hash;
pub use lock::{CaseLock, LockState};
pub use testing::empty_for_tests;

use crate::{
    error::Result,
    pg::{self, Oid, Relation, Sql, catalog, scope},
};

pub const SCHEMA: &CStr = c"credence";

fn relation(name: &CStr) -> Oid {
    catalog::relation_named(SCHEMA, name).expect("a table of the store is gone")
}

/// True if no row was ever written to this table of the store, which takes no query to find out.
pub fn was_never_written(table: &CStr) -> bool {
    pg::has_no_pages(relation(table))
}

/// Whether this is a replicated write, and the publisher also sends this table of the store. A trigger must then leave
/// that table alone, or its rows would collide with the publisher's.
pub fn comes_from_publisher(table: &CStr) -> Result<bool> {
    let table = pg::is_replicating().then(|| catalog::relation_named(SCHEMA, table));
    let Some(table) = table.flatten() else { return Ok(false) };
    as_owner(|| pg::has_rows("SELECT 1 FROM pg_subscription_rel WHERE srrelid = $1", &[Sql::Oid(table)]))
}

/// The role that owns the store, and so the extension.
pub fn owner() -> Oid {
    thread_local! {
        static KNOWN: Cell<Option<(u64, Oid)>> = const { Cell::new(None) };
    }
    let generation = pg::catalog_generation();
    let look_up = || Relation::lock(relation(c"snapshots")).expect("credence.snapshots is gone").owner;
    let owner = KNOWN.get().filter(|known| known.0 == generation).map_or_else(look_up, |known| known.1);
    KNOWN.set(Some((generation, owner)));
    owner
}

/// Runs `body` with the rights of the store's owner, so it must not run any SQL that a user wrote.
pub fn as_owner<T>(body: impl FnOnce() -> T) -> T {
    scope::as_trusted_role(owner(), body)
}

/// A row of `credence.snapshots`: the first freeze of a payload.
pub struct SnapshotRow {
    pub case_id: CaseId,
    pub trigger: String,
    pub taken_at: i64,
}

pub fn snapshot_row(id: Hash) -> Result<Option<SnapshotRow>> {
    let sql = "SELECT case_id, trigger, taken_at FROM credence.snapshots WHERE payload_hash = $1";
    as_owner(|| {
        pg::query_one(sql, &[Sql::Text(&id.to_string())], |row| {
            Ok(SnapshotRow {
                case_id: CaseId::found(row, 0),
                trigger: row.at(1).string(),
                taken_at: row.at(2).timestamp(),
            })
        })
    })
}
