//! Emptying the store of a database that `sql/setup/testing.sql` has marked as one for tests.

use super::{as_owner, unswept};
use crate::{
    error::{Error, Result},
    pg::{
        self,
        scope::{self, Instant},
    },
};

/// `cascades` also empties the tables that refer to the store. Their triggers would run with its owner's rights, so
/// that is for administrators.
pub fn empty_for_tests(cascades: bool) -> Result<()> {
    let sql = "SELECT string_agg(attrelid::regclass::text, ', ') \
        FROM pg_attribute JOIN pg_extension ON attrelid = ANY (extconfig) \
        WHERE extname = 'credence_snapshots' AND attname = 'case_id' AND credence.is_test_database()";
    let find = || as_owner(|| pg::query_one(sql, &[], |row| Ok(row.string(0))));
    let Some(tables) = scope::at(Instant::Fresh, find)?.flatten() else {
        return Err(Error::wrong_state("this is not a test database"));
    };
    unswept::forget();
    let dependents = if cascades { "CASCADE" } else { "RESTRICT" };
    as_owner(|| pg::execute(&format!("TRUNCATE {tables}, credence.last_sweep {dependents}"), &[]))
}
