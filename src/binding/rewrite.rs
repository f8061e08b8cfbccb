//! After a TRUNCATE or a rewriting ALTER TABLE, the table looks empty to any older snapshot. A held case would then be
//! read as not held.

use crate::{
    error::{Error, Result},
    pg::{self, Kind, Relation, Sql},
    store,
};

/// Fails with 40001 if the active snapshot is too old to read the table, or any of its partitions.
pub fn require_unrewritten(relation: &Relation) -> Result<()> {
    let sql = "SELECT 1 FROM pg_class WHERE oid = $1 AND relfilenode = coalesce(pg_relation_filenode($1), 0)";
    let partitions = relation.descendants();
    let family = std::iter::once(relation).chain(&partitions);
    for table in family.filter(|table| table.kind != Kind::View && table.altered_since_snapshot()) {
        if !store::as_owner(|| pg::has_rows(sql, &[Sql::Oid(table.oid)]))? {
            let message = format!("{} was rewritten after this transaction's snapshot was taken", table.name());
            return Err(Error::retry(message));
        }
    }
    Ok(())
}

/// The same for every table that this transaction has locked. After a view has called a function, those include
/// whatever the function read, which the catalog does not tell.
pub(super) fn require_locked_tables_unrewritten() -> Result<()> {
    let sql = "SELECT DISTINCT relation FROM pg_locks \
        WHERE pid = pg_backend_pid() AND locktype = 'relation' AND relation >= 16384";
    let locked = store::as_owner(|| pg::query_all(sql, &[], |row| Ok(row.at(0).oid())))?;
    let mut tables = locked.into_iter().filter_map(Relation::lock).filter(|relation| relation.kind == Kind::Table);
    tables.try_for_each(|table| require_unrewritten(&table))
}
