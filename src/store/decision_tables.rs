//! `credence.decision_tables` and `credence.earlier_rows`: what the store knows of a table over all its guards.

use credence_core::{Hash, Json};

use super::{CaseId, as_owner, format, guards::Guard, was_never_written};
use crate::{
    error::Result,
    pg::{
        self, Oid, Sql,
        scope::{self, Instant},
    },
};

pub struct DecisionTable {
    pub table: Oid,
    /// From the first to the last.
    pub guard_ids: Vec<String>,
    /// None if an earlier release took the last guard off, since that kept no note of its arguments.
    pub last_guard: Option<Guard>,
    /// Each guard's expression for a decided row. There are none until the rows from before the first have been noted.
    pub outcome_tests: Vec<String>,
}

const SELECT: &str = "SELECT relation, to_jsonb(guard_ids), to_jsonb(coalesce(arguments, '{}')), to_jsonb(outcome_tests) \
    FROM credence.decision_tables";

fn read(row: &pg::Row) -> Result<DecisionTable> {
    let texts = |column| row.at(column).json().and_then(|json| Ok(json.decode::<Vec<String>>("guard")?));
    let (guard_ids, last_guard) = (texts(1)?, Guard::from_arguments(&texts(2)?).ok());
    Ok(DecisionTable { table: row.at(0).oid(), guard_ids, last_guard, outcome_tests: texts(3)? })
}

/// Every table that has had a guard and still exists.
pub fn all() -> Result<Vec<DecisionTable>> {
    as_owner(|| pg::query_all(&format!("{SELECT} JOIN pg_class ON oid = relation ORDER BY relation::text"), &[], read))
}

pub fn of(table: Oid) -> Result<Option<DecisionTable>> {
    if !format::has_newest_sql() {
        return Ok(None);
    }
    let sql = format!("{SELECT} WHERE relation = $1");
    scope::at(Instant::Latest, || as_owner(|| pg::query_one(&sql, &[Sql::Oid(table)], read)))
}

/// Hands the history of this guard's table to one that was restored in its place.
pub fn hand_over(guard_id: &str, table: Oid) -> Result<()> {
    let sql = "UPDATE credence.decision_tables SET relation = $2 WHERE $1 = ANY (guard_ids) \
        AND NOT EXISTS (SELECT FROM credence.decision_tables WHERE relation = $2)";
    as_owner(|| pg::execute(sql, &[Sql::Text(guard_id), Sql::Oid(table)]))
}

/// Deletes and returns the history of each table that has become a partition of this one.
pub fn take_partitions(table: Oid) -> Result<Vec<DecisionTable>> {
    let among = "WHERE relation <> $1 AND relation IN (SELECT credence.with_partitions($1))";
    as_owner(|| {
        let taken = pg::query_all(&format!("{SELECT} {among}"), &[Sql::Oid(table)], read)?;
        pg::execute(&format!("DELETE FROM credence.decision_tables {among}"), &[Sql::Oid(table)]).map(|()| taken)
    })
}

/// Stores the table's history, together with the arguments of its present guard.
pub fn save(table: Oid, guard_ids: &[String], outcome_tests: &[String]) -> Result<()> {
    let sql = "INSERT INTO credence.decision_tables \
        SELECT relation, $2, arguments, $3 FROM credence.guards() WHERE relation = $1 \
        ON CONFLICT (relation) DO UPDATE SET guard_ids = $2, arguments = excluded.arguments, outcome_tests = $3";
    as_owner(|| pg::execute(sql, &[Sql::Oid(table), Sql::Strings(guard_ids), Sql::Strings(outcome_tests)]))
}

/// Notes a row that was decided before a guard could journal it. Such a row may move to another case, so `case_id` only
/// says where to look first.
pub fn note_row(guard_id: &str, key: &Json, case_id: Option<&str>) -> Result<()> {
    let sql = "INSERT INTO credence.earlier_rows VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
    let case_id = case_id.filter(|text| CaseId::exact(text).is_storable()).unwrap_or_default();
    let hash = Hash::of(key.as_bytes());
    as_owner(|| pg::execute(sql, &[Sql::Text(guard_id), Sql::Bytes(&hash.0), Sql::Text(case_id), Sql::json(key)]))
}

/// Moves a row's note to its new key, or deletes it with the row, so that the note never excuses another row.
pub fn move_note(table: Oid, old: &Json, new: Option<&Json>) -> Result<()> {
    let has_notes = format::has_newest_sql() && !was_never_written(c"earlier_rows");
    let Some(known) = has_notes.then(|| of(table)).transpose()?.flatten() else { return Ok(()) };
    let sql =
        "DELETE FROM credence.earlier_rows WHERE guard_id = ANY ($1) AND key_hash = $2 RETURNING guard_id, case_id";
    let (hash, read) = (Hash::of(old.as_bytes()), |row: &pg::Row| Ok((row.at(0).string(), row.at(1).string())));
    let note = as_owner(|| pg::execute_one(sql, &[Sql::Strings(&known.guard_ids), Sql::Bytes(&hash.0)], read))?;
    note.zip(new).map_or(Ok(()), |((guard_id, case_id), key)| note_row(&guard_id, key, Some(&case_id)))
}

/// The keys that were noted in one case, or in any.
pub fn noted_keys(guard_ids: &[String], case_id: Option<&CaseId>) -> Result<Vec<Json>> {
    let (sql, guard_ids) = ("SELECT key FROM credence.earlier_rows WHERE guard_id = ANY ($1)", Sql::Strings(guard_ids));
    let read = |row: &pg::Row| row.at(0).json();
    as_owner(|| match case_id {
        Some(case_id) => pg::query_all(&format!("{sql} AND case_id = $2"), &[guard_ids, case_id.sql()], read),
        None => pg::query_all(sql, &[guard_ids], read),
    })
}
