//! How the planner finds one case in a bound relation. That tells which column of each table the case comes from.

use credence_core::Json;

use super::Binding;
use crate::{
    error::Result,
    pg::{self, Relation, Row, Sql, catalog, scope},
    store,
};

pub struct Scans {
    /// From `EXPLAIN`, with sequential scans discouraged.
    pub plan: String,
    /// From `sql/queries/scans.sql`.
    pub of_tables: Json,
}

impl Binding {
    /// The partitions and children of the tables that it reads.
    pub(super) fn partitions(&self) -> Vec<Relation> {
        self.all_relations().flat_map(Relation::descendants).collect()
    }

    /// The oids of the relations that it reads, and of their partitions, as a JSON array.
    pub fn family(&self) -> Json {
        let partitions = self.partitions();
        Json::of(&self.all_relations().chain(&partitions).map(|relation| relation.oid.to_u32()).collect::<Vec<_>>())
    }

    /// What an `EXPLAIN` of a query on it prints.
    pub(super) fn explained(&self, explain: &str) -> Result<String> {
        let ask = || self.as_its_owner(|| pg::execute_one(explain, &[], |row| Ok(row.at(0).string())));
        scope::with_settings(scope::PLAIN_SQL, ask).map(Option::unwrap_or_default)
    }

    /// Runs one of our queries about a plan, with the plan as `$1` and [`Self::family`] as `$2`. It uses the same
    /// settings as `EXPLAIN` did, so that names are quoted alike.
    pub(super) fn about_plan<T>(
        &self,
        sql: &str,
        plan: &str,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Option<T>> {
        let family = self.family();
        let ask = || store::as_owner(|| pg::query_one(sql, &[Sql::Jsonb(plan.as_bytes()), Sql::json(&family)], read));
        scope::with_settings(scope::PLAIN_SQL, ask)
    }

    pub fn scans(&self) -> Result<Scans> {
        let Self { name, key_is, key_type, .. } = self;
        let filter = format!("FROM {name} WHERE {key_is} (SELECT NULL::{})", catalog::type_name(*key_type));
        let plan = self.explained(&format!("EXPLAIN (VERBOSE, FORMAT JSON) SELECT * {filter}"))?;
        let of_tables = self.about_plan(include_str!("../../sql/queries/scans.sql"), &plan, |row| row.at(0).json())?;
        Ok(Scans { of_tables: of_tables.expect("an aggregate has a row"), plan })
    }
}
