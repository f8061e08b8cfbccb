//! The two steps of an upgrade, and what is refused until they are done.
//!
//! | the database has | what works |
//! |---|---|
//! | an earlier release's SQL | functions that use no table, and the triggers of holds and cases |
//! | this release's SQL, and an earlier format | also whatever only reads |
//! | this release's SQL and format | everything |

use std::cell::Cell;

use super::{SCHEMA, as_owner};
use crate::{
    error::{Error, Result},
    pg::{
        self, catalog,
        scope::{self, Instant},
    },
};

/// The only format that this release writes.
pub const NEWEST: i32 = 3;

/// Whether the extension's SQL is this release's, going by its newest table.
pub fn has_newest_sql() -> bool {
    catalog::relation_named(SCHEMA, c"ledger").is_some()
}

pub fn require_newest_sql() -> Result<()> {
    if has_newest_sql() { Ok(()) } else { Err(needs_update()) }
}

pub fn needs_update() -> Error {
    Error::wrong_state("this database has the SQL of an earlier release of credence_snapshots").hint(format!(
        "A superuser must run ALTER EXTENSION credence_snapshots UPDATE, and then SELECT credence_set_format({NEWEST})."
    ))
}

/// The format that the database has been brought to. It is read at the latest instant, so that a transaction with an
/// older snapshot goes on after the upgrade.
///
/// Installation writes no row in `credence.formats`, since an old dump may be restored next. Binding a ledger does.
pub fn current() -> Result<i32> {
    thread_local! {
        /// A committed upgrade is permanent. Dropping the extension changes the catalog's generation.
        static NEWEST_IN: Cell<Option<u64>> = const { Cell::new(None) };
    }
    let generation = pg::catalog_generation();
    if NEWEST_IN.get() == Some(generation) {
        return Ok(NEWEST);
    }
    if catalog::relation_named(SCHEMA, c"formats").is_none() {
        return Ok(1);
    }
    let noted = "SELECT format::bigint, xmin FROM credence.formats ORDER BY format DESC LIMIT 1";
    let is_in_use = "SELECT 1 WHERE EXISTS (SELECT FROM credence.bindings) OR EXISTS (SELECT FROM credence.events)";
    let read = || {
        let noted = pg::query_one(noted, &[], |row| Ok((row.at(0).bigint() as i32, row.at(1).is_own_transaction())))?;
        NEWEST_IN.set(Some(generation).filter(|_| noted == Some((NEWEST, false))));
        match noted {
            Some((format, _)) => Ok(format),
            None => Ok(if pg::has_rows(is_in_use, &[])? { 1 } else { NEWEST }),
        }
    };
    scope::at(Instant::Latest, || as_owner(read))
}

pub fn require_newest() -> Result<()> {
    match current()? {
        NEWEST => Ok(()),
        _ if !has_newest_sql() => Err(needs_update()),
        format => Err(Error::wrong_state(format!("this database is in format {format}, which is no longer written"))
            .hint(format!("An administrator must run SELECT credence_set_format({NEWEST})."))),
    }
}
