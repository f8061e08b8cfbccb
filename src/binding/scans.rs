//! How the planner finds one case in a bound relation. That tells which column of each table the case comes from.

use credence_core::Json;

use super::Binding;
use crate::{
    error::Result,
    pg::{self, Relation, Sql, catalog, scope},
    store,
};

pub struct Scans {
    /// From `EXPLAIN`, with sequential scans discouraged.
    pub plan: String,
    /// From `sql/queries/scans.sql`.
    pub of_tables: Json,
}

impl Binding {
    /// The oids of the relations that it reads, and of their partitions, as a JSON array.
    pub fn family(&self) -> Json {
        let partitions: Vec<_> = self.all_relations().flat_map(Relation::descendants).collect();
        Json::of(&self.all_relations().chain(&partitions).map(|relation| relation.oid.to_u32()).collect::<Vec<_>>())
    }

    pub fn scans(&self) -> Result<Scans> {
        let Self { name, key_is, key_type, .. } = self;
        let filter = format!("FROM {name} WHERE {key_is} (SELECT NULL::{})", catalog::type_name(*key_type));
        let explain = format!("EXPLAIN (VERBOSE, FORMAT JSON) SELECT * {filter}");
        scope::with_settings(scope::PLAIN_SQL, || {
            let plan = self.as_its_owner(|| pg::execute_one(&explain, &[], |row| Ok(row.at(0).string())))?;
            let (plan, family) = (plan.unwrap_or_default(), self.family());
            let (sql, about) =
                (include_str!("../../sql/queries/scans.sql"), [Sql::Jsonb(plan.as_bytes()), Sql::json(&family)]);
            let of_tables = store::as_owner(|| pg::query_one(sql, &about, |row| row.at(0).json()))?;
            Ok(Scans { of_tables: of_tables.expect("an aggregate has a row"), plan })
        })
    }
}
