//! The ready-made ledger refuses an end time in the future, but may have some from an earlier release.

use credence_core::text::quoted;

use super::{Fault, warning};
use crate::{
    binding::ready_made::ReadyMade,
    error::Result,
    pg::{self, scope},
};

pub fn ended_too_soon() -> Result<Vec<Fault>> {
    let Some(ledger) = ReadyMade::find()? else { return Ok(Vec::new()) };
    let mut faults = Vec::new();
    for (table, item, column) in [("holds", "hold", "released_at"), ("blockers", "blocker", "cleared_at")] {
        let Some(table) = ledger.table(table) else { continue };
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
