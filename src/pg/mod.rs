//! The only unsafe code: PostgreSQL's calling convention, datums, queries, snapshots and roles, behind safe types.
//!
//! A PostgreSQL error unwinds through Rust as a panic, and the abort of the transaction then restores the role, the
//! settings and the snapshot stack. So the scopes here are closures that clean up only when they return.

mod boundary;
mod call;
pub mod catalog;
mod generation;
mod hashing;
mod insert;
mod jsonb;
mod listing;
mod memory;
mod merge;
mod plans;
mod probe;
mod progress;
mod query;
mod relation;
pub mod scope;
mod server;
mod strings;
mod trigger;
mod value;

pub use boundary::{attempt, attempt_or_undo, notice, reworded, warn};
pub(crate) use call::sql_functions;
pub use call::{Call, Reply, Rows, dispatch};
pub use generation::catalog_generation;
pub use insert::insert;
pub use listing::{Handler, Listing};
pub use memory::in_scratch_memory;
pub use pgrx::pg_sys::Oid;
pub use probe::Probe;
pub use progress::{Epoch, Position, Subtransaction, rows_written_to};
pub use query::{Row, execute, execute_all, execute_one, has_rows, query, query_all, query_one, query_while};
pub use relation::{Kind, Relation, has_no_pages};
pub use server::{
    PerTransaction, is_replicating, is_running_extension_script, notify, notify_on, now, random_bytes,
    require_writable, statement_start, transaction_start, trigger_depth,
};
pub use trigger::{Trigger, Tuple};
pub use value::{Sql, Value, respell};

/// Fails the statement from a place that cannot return an error.
pub fn raise(error: crate::error::Error) -> ! {
    std::panic::resume_unwind(Box::new(error))
}
