//! Deleting the ready-made ledger's sources once nothing cites them. A source belongs to no case.

use crate::{
    binding::ready_made::ReadyMade,
    error::Result,
    pg::{self, Relation, Sql},
    store::CaseId,
};

pub struct Sources {
    table: Relation,
    /// The name of the table `evidence`, unless the user has dropped it.
    evidence: Option<String>,
}

impl Sources {
    pub fn of(ledger: &ReadyMade) -> Option<Self> {
        Some(Self { table: ledger.table("sources")?, evidence: ledger.table("evidence").map(|table| table.name()) })
    }

    /// Those of the case's evidence and of its record.
    pub fn cited_by(&self, case_id: &CaseId) -> Result<Vec<String>> {
        let live = self.evidence.iter().map(|name| format!(" UNION SELECT source_ref FROM {name} WHERE case_id = $1"));
        let sql = format!("SELECT ref FROM credence.cited_sources WHERE case_id = $1{}", String::from_iter(live));
        pg::execute_all(&sql, &[case_id.sql()], |row| Ok(row.at(0).string()))
    }

    /// The lock waits for other cases that are citing or clearing one of these right now.
    pub fn delete_unless_cited(&self, refs: &[String]) -> Result<()> {
        self.delete_locked("ref = ANY ($1) ORDER BY ref FOR UPDATE", Sql::Strings(refs)).map(drop)
    }

    /// The same, but it passes over those that are in use, and locks none that stay.
    pub fn delete_if_free(&self, refs: &[String]) -> Result<()> {
        let which = format!("ref = ANY ($1) AND {} FOR UPDATE SKIP LOCKED", self.is_uncited());
        self.delete_locked(&which, Sql::Strings(refs)).map(drop)
    }

    /// Deletes those that were added before the time and that nothing cites, or only counts them.
    pub fn expire(&self, before: i64, is_dry_run: bool) -> Result<usize> {
        // A table of the user's may cite a source too, and its foreign key would fail every expiry.
        let keys = "SELECT format(' AND NOT EXISTS (SELECT FROM %s WHERE %I = source.ref)', conrelid::regclass, attname) \
            FROM pg_constraint JOIN pg_attribute ON (attrelid, attnum) = (conrelid, conkey[1]) \
            WHERE confrelid = $1 AND confdeltype IN ('a', 'r') AND conparentid = 0 AND cardinality(conkey) = 1 \
                AND conrelid IS DISTINCT FROM to_regclass($2)";
        let about = [Sql::Oid(self.table.oid), Sql::text_or_null(self.evidence.as_deref())];
        let unreferenced = pg::execute_all(keys, &about, |row| Ok(row.at(0).string()))?.concat();
        let (which, before) =
            (format!("added_at < $1 AND {}{unreferenced}", self.is_uncited()), Sql::Timestamp(before));
        if is_dry_run {
            return Ok(self.refs(&which, before)?.len());
        }
        self.delete_locked(&format!("{which} FOR UPDATE SKIP LOCKED"), before)
    }

    fn is_uncited(&self) -> String {
        let live = |name| format!(" AND NOT EXISTS (SELECT FROM {name} WHERE source_ref = source.ref)");
        let in_record = "NOT EXISTS (SELECT FROM credence.cited_sources AS cited WHERE cited.ref = source.ref)";
        format!("{in_record}{}", String::from_iter(self.evidence.iter().map(live)))
    }

    fn refs(&self, which: &str, parameter: Sql) -> Result<Vec<String>> {
        let sql = format!("SELECT ref FROM {} AS source WHERE {which}", self.table.name());
        pg::execute_all(&sql, &[parameter], |row| Ok(row.at(0).string()))
    }

    /// Only a statement that starts after the lock sees every citation.
    fn delete_locked(&self, which: &str, parameter: Sql) -> Result<usize> {
        let locked = self.refs(which, parameter)?;
        let (table, is_uncited) = (self.table.name(), self.is_uncited());
        let sql = format!("DELETE FROM {table} AS source WHERE ref = ANY ($1) AND {is_uncited} RETURNING 1");
        Ok(pg::execute_all(&sql, &[Sql::Strings(&locked)], |_| Ok(()))?.len())
    }
}
