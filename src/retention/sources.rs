//! Deleting the ready-made ledger's sources once nothing cites them. A source belongs to no case.

use crate::{
    binding::ready_made::ReadyMade,
    error::Result,
    pg::{self, Relation, Sql},
    store::CaseId,
};

/// A table with a foreign key to the sources: `evidence`, or one of the user's.
pub struct Referrer {
    pub table: String,
    column: String,
    /// False if the user has said what becomes of its rows when their source is deleted.
    pub is_restricting: bool,
}

pub struct Sources {
    table: Relation,
    /// The name of the table `evidence`, unless the user has dropped it.
    evidence: Option<String>,
    pub referrers: Vec<Referrer>,
}

impl Sources {
    pub fn of(ledger: &ReadyMade) -> Result<Option<Self>> {
        let Some(table) = ledger.table("sources") else { return Ok(None) };
        let sql = "SELECT conrelid::regclass::text, quote_ident(attname), confdeltype IN ('a', 'r') \
            FROM pg_constraint JOIN pg_attribute ON (attrelid, attnum) = (conrelid, conkey[1]) \
            WHERE confrelid = $1 AND conparentid = 0 AND confkey = \
                ARRAY(SELECT attnum FROM pg_attribute WHERE (attrelid, attname) = ($1, 'ref')) ORDER BY 1, 2";
        let read = |row: &pg::Row| {
            Ok(Referrer { table: row.at(0).string(), column: row.at(1).string(), is_restricting: row.at(2).bool() })
        };
        let (mut referrers, evidence) = (pg::execute_all(sql, &[Sql::Oid(table.oid)], read)?, ledger.table("evidence"));
        let evidence = evidence.map(|table| table.name());
        // Evidence cites a source even if the user has dropped its foreign key.
        referrers.retain(|referrer| Some(&referrer.table) != evidence.as_ref());
        referrers.extend(evidence.clone().map(|table| Referrer {
            table,
            column: "source_ref".into(),
            is_restricting: true,
        }));
        Ok(Some(Self { table, evidence, referrers }))
    }

    /// The refs of the sources that the case's evidence or its record cites.
    pub fn cited_by(&self, case_id: &CaseId) -> Result<Vec<String>> {
        let live = self.evidence.iter().map(|name| format!(" UNION SELECT source_ref FROM {name} WHERE case_id = $1"));
        let sql = format!("SELECT ref FROM credence.cited_sources WHERE case_id = $1{}", String::from_iter(live));
        pg::execute_all(&sql, &[case_id.sql()], |row| Ok(row.at(0).string()))
    }

    /// The lock waits for other cases that are citing or clearing one of these right now.
    pub fn delete_unless_cited(&self, refs: &[String]) -> Result<()> {
        let locked = self.refs("ref = ANY ($1) ORDER BY ref FOR UPDATE", Sql::Strings(refs))?;
        self.delete(&locked, &self.is_uncited(|referrer| referrer.is_restricting)).map(drop)
    }

    /// The same, but it passes over those that are in use, and locks none that stay.
    pub fn delete_if_free(&self, refs: &[String]) -> Result<()> {
        let is_uncited = self.is_uncited(|referrer| referrer.is_restricting);
        let locked =
            self.refs(&format!("ref = ANY ($1) AND {is_uncited} FOR UPDATE SKIP LOCKED"), Sql::Strings(refs))?;
        self.delete(&locked, &is_uncited).map(drop)
    }

    /// Deletes the sources that were added before the time and that nothing cites, or only counts them. Any row that
    /// refers to a source keeps it, even under ON DELETE CASCADE, since no case that is being erased accounts for that
    /// row.
    pub fn expire(&self, before: i64, is_dry_run: bool) -> Result<usize> {
        let (is_uncited, lock) = (self.is_uncited(|_| true), if is_dry_run { "" } else { "FOR UPDATE SKIP LOCKED" });
        let found = self.refs(&format!("added_at < $1 AND {is_uncited} {lock}"), Sql::Timestamp(before))?;
        if is_dry_run { Ok(found.len()) } else { self.delete(&found, &is_uncited) }
    }

    fn is_uncited(&self, counts: fn(&&Referrer) -> bool) -> String {
        let lacks = |Referrer { table, column, .. }: &Referrer| {
            format!(" AND NOT EXISTS (SELECT FROM {table} AS citing WHERE citing.{column} = source.ref)")
        };
        let in_record = "NOT EXISTS (SELECT FROM credence.cited_sources AS cited WHERE cited.ref = source.ref)";
        format!("{in_record}{}", String::from_iter(self.referrers.iter().filter(counts).map(lacks)))
    }

    fn refs(&self, which: &str, parameter: Sql) -> Result<Vec<String>> {
        let sql = format!("SELECT ref FROM {} AS source WHERE {which}", self.table.name());
        pg::execute_all(&sql, &[parameter], |row| Ok(row.at(0).string()))
    }

    /// Only a statement that starts after the lock sees every citation, so this asks again.
    fn delete(&self, locked: &[String], is_uncited: &str) -> Result<usize> {
        let sql =
            format!("DELETE FROM {} AS source WHERE ref = ANY ($1) AND {is_uncited} RETURNING 1", self.table.name());
        Ok(pg::execute_all(&sql, &[Sql::Strings(locked)], |_| Ok(()))?.len())
    }
}
