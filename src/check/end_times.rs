//! The ready-made ledger refuses an end time in the future, but may have some from an earlier release.

use credence_core::text::quoted;

use super::{Fault, warning};
use crate::{
    error::Result,
    pg::{self, Relation, Sql, scope},
    store,
};

pub fn ended_too_soon() -> Result<Vec<Fault>> {
    let mut faults = Vec::new();
    for (table, item, column) in [("holds", "hold", "released_at"), ("blockers", "blocker", "cleared_at")] {
        let sql = "SELECT to_regclass(format('%I.%I', name, $1))::oid FROM credence.ready_made_ledger() AS name";
        let found =
            store::as_owner(|| pg::query_one(sql, &[Sql::Text(table)], |row| Ok(row.get(0).map(|it| it.oid()))))?;
        let Some(table) = found.flatten().and_then(Relation::lock) else { continue };
        let name = table.name();
        let sql = format!(
            "SELECT case_id::text FROM {name} GROUP BY case_id \
             HAVING max({column}) > clock_timestamp() + credence.clock_skew() AND count({column}) = count(*) LIMIT 10"
        );
        let read = || scope::as_role(table.owner, &[], || pg::query_all(&sql, &[], |row| Ok(row.at(0).string())));
        faults.extend(pg::attempt(read).unwrap_or_default().iter().map(|case_id| {
            warning(
                format!("a {item} of case {} has its {column} in the future, but is not in force", quoted(case_id)),
                format!("Place a new {item}, and end it when that time comes."),
            )
        }));
    }
    Ok(faults)
}
