//! Reading the decided rows of a guarded table, as its owner.

use credence_core::{Json, text::quoted};

use super::recording;
use crate::{
    error::{Error, Result},
    pg::{self, Oid, Relation, Sql, catalog, scope},
    store::guards::Guard,
};

/// An expression for where the row `decision` is stored: its partition, and the place in that.
pub const PLACE: &str = "decision.tableoid || ' ' || decision.ctid";

pub struct DecidedRow {
    pub partition: Oid,
    pub place: String,
    pub case_id: Option<String>,
    pub key: Json,
    /// As [`crate::store::decisions::undeleted_rows`] would have it.
    pub snapshot_and_key: Vec<u8>,
}

/// Gives `each` the rows that an insert would make decisions, and that meet the condition.
pub fn for_each_decided(
    table: &Relation,
    guard: &Guard,
    (condition, parameters): (&str, &[Sql]),
    mut each: impl FnMut(DecidedRow) -> Result<()>,
) -> Result<()> {
    if let Some(name) = guard.options.outcome_column.as_ref().filter(|name| table.column(name).is_none()) {
        return Err(Error::wrong_state(format!("its outcome column {} is gone", quoted(name))));
    }
    let sql = format!(
        "SELECT partition, place, case_id, key, jsonb_build_array(snapshot_id, key) FROM ( \
            SELECT decision.tableoid, {PLACE}, decision.{}::text, decision.{}::text, {} FROM {} {} AS decision \
            WHERE {} AND {condition} OFFSET 0) AS decided (partition, place, case_id, snapshot_id, key)",
        catalog::quote(&guard.case_column),
        catalog::quote(&guard.snapshot_column),
        recording::object_of(&guard.key_columns, |_, name| format!("decision.{name}")),
        // A child by INHERITS has a guard of its own, or none.
        if table.is_partitioned { "" } else { "ONLY" },
        table.name(),
        recording::would_be_decision(table, guard),
    );
    let read = |row: &pg::Row| {
        let (partition, place, case_id) = (row.at(0).oid(), row.at(1).string(), row.string(2));
        each(DecidedRow { partition, place, case_id, key: row.at(3).json()?, snapshot_and_key: row.at(4).canonical() })
    };
    scope::as_role(table.owner, scope::PLAIN_FORMATS, || pg::query(&sql, parameters, read))
}
