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
    /// None if an earlier release took it off.
    pub last_guard: Option<Guard>,
    /// Whether `credence.earlier_rows` has the rows that were decided before its first guard.
    pub has_noted_rows: bool,
}

const SELECT: &str = "SELECT relation, to_jsonb(guard_ids), to_jsonb(coalesce(arguments, '{}')), has_noted_rows \
    FROM credence.decision_tables";

fn read(row: &pg::Row) -> Result<DecisionTable> {
    let texts = |column| row.at(column).json().and_then(|json| Ok(json.decode::<Vec<String>>("guard")?));
    let (guard_ids, last_guard) = (texts(1)?, Guard::from_arguments(&texts(2)?).ok());
    Ok(DecisionTable { table: row.at(0).oid(), guard_ids, last_guard, has_noted_rows: row.at(3).bool() })
}

/// Those that have not been dropped.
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

/// Adds the guard that the table has now.
pub fn save(table: Oid, has_noted_rows: bool) -> Result<()> {
    let sql = "INSERT INTO credence.decision_tables AS known \
        SELECT relation, arguments[1:1], arguments, $2 FROM credence.guards() WHERE relation = $1 \
        ON CONFLICT (relation) DO UPDATE SET arguments = excluded.arguments, has_noted_rows = $2, \
            guard_ids = array_remove(known.guard_ids, excluded.guard_ids[1]) || excluded.guard_ids";
    as_owner(|| pg::execute(sql, &[Sql::Oid(table), Sql::Bool(has_noted_rows)]))
}

/// `case_id` only says where to look first, since such a row may move to another case.
pub fn note_row(first_guard_id: &str, key: &Json, case_id: Option<&str>) -> Result<()> {
    let sql = "INSERT INTO credence.earlier_rows VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
    let case_id = case_id.filter(|text| CaseId::exact(text).is_storable()).unwrap_or_default();
    let hash = Hash::of(key.as_bytes());
    as_owner(|| pg::execute(sql, &[Sql::Text(first_guard_id), Sql::Bytes(&hash.0), Sql::Text(case_id), Sql::json(key)]))
}

/// A note follows its row to a new key, or goes with it, so that it never excuses another row.
pub fn move_note(table: Oid, old: &Json, new: Option<&Json>) -> Result<()> {
    let has_notes = format::has_newest_sql() && !was_never_written(c"earlier_rows");
    let known = has_notes.then(|| of(table)).transpose()?.flatten();
    let Some(first) = known.as_ref().and_then(|known| known.guard_ids.first()) else { return Ok(()) };
    let sql = "DELETE FROM credence.earlier_rows WHERE (guard_id, key_hash) = ($1, $2) RETURNING case_id";
    let (hash, read) = (Hash::of(old.as_bytes()), |row: &pg::Row| Ok(row.at(0).string()));
    let case_id = as_owner(|| pg::execute_one(sql, &[Sql::Text(first), Sql::Bytes(&hash.0)], read))?;
    case_id.zip(new).map_or(Ok(()), |(case_id, key)| note_row(first, key, Some(&case_id)))
}

/// The keys that were noted in one case, or in any.
pub fn noted_keys(first_guard_id: &str, case_id: Option<&CaseId>) -> Result<Vec<Json>> {
    let (sql, first) = ("SELECT key FROM credence.earlier_rows WHERE guard_id = $1", Sql::Text(first_guard_id));
    let read = |row: &pg::Row| row.at(0).json();
    as_owner(|| match case_id {
        Some(case_id) => pg::query_all(&format!("{sql} AND case_id = $2"), &[first, case_id.sql()], read),
        None => pg::query_all(sql, &[first], read),
    })
}
