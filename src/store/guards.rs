//! A guard's definition, which lives in the arguments of its triggers and so survives a dump with them.

use credence_core::history::gate::{Refusing, Rules};
use serde::Deserialize;

use super::{as_owner, format};
use crate::{
    error::{Error, Result, SqlState},
    pg::{self, Oid, Sql, catalog, scope},
};

pub struct Guard {
    /// Ties the journal's decisions to their table, whatever it is renamed to.
    pub id: String,
    pub case_column: String,
    pub snapshot_column: String,
    pub meta_column: Option<String>,
    pub key_columns: Vec<String>,
    pub options: Options,
}

/// The triggers of a guard from format 1 have only `on_hold`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
    on_hold: String,
    /// `*` stands for all of them.
    pub record_columns: Option<Vec<String>>,
    pub outcome_column: Option<String>,
    pub outcomes: Option<Vec<String>>,
    /// The guard found its outcome column by itself, so an INSERT is a decision even without an outcome.
    every_insert: bool,
    pub scope_column: Option<String>,
    require_autonomy: Option<bool>,
}

impl Guard {
    /// In the order in which `credence_guard` gives them.
    pub fn from_arguments(arguments: &[String]) -> Result<Self> {
        let foreign = || Error::new(SqlState::WRONG_TRIGGER, "this trigger must be made by credence_guard");
        match arguments {
            [id, case_column, snapshot_column, meta_column, options, keys @ ..] if !keys.is_empty() => Ok(Self {
                id: id.clone(),
                case_column: case_column.clone(),
                snapshot_column: snapshot_column.clone(),
                meta_column: Some(meta_column.clone()).filter(|name| !name.is_empty()),
                key_columns: keys.to_vec(),
                options: match options.starts_with('{') {
                    true => serde_json::from_str(options).map_err(|_| foreign())?,
                    false => Options { on_hold: options.clone(), ..Options::default() },
                },
            }),
            _ => Err(foreign()),
        }
    }

    pub fn rules(&self) -> Rules {
        let refusing = if self.options.on_hold == "record" { Refusing::WhereTold } else { Refusing::Always };
        Rules { refusing, require_autonomy: self.options.require_autonomy }
    }

    pub fn records_every_column(&self) -> bool {
        self.options.record_columns.iter().flatten().any(|name| name == "*")
    }

    pub fn decides_on_every_insert(&self) -> bool {
        self.options.every_insert || self.options.outcome_column.is_none()
    }

    /// Every guard in place, with its table.
    pub fn all() -> Result<Vec<(Oid, Self)>> {
        let sql = "SELECT relation, to_jsonb(arguments) FROM credence.guards()";
        let read = |row: &pg::Row| {
            let arguments: Vec<String> = row.at(1).json()?.decode("guard")?;
            Ok(Self::from_arguments(&arguments).ok().map(|guard| (row.at(0).oid(), guard)))
        };
        Ok(as_owner(|| pg::query_all(sql, &[], read))?.into_iter().flatten().collect())
    }
}

/// Whether the guard with this id belongs to the table. Anyone can read an id and copy it into a trigger of their own.
///
/// `credence.guarded_tables` has the answer, unless the guard is new or was restored without the store. In that case
/// the guard belongs to the table if no other table has its id.
pub fn belongs_to(guard_id: &str, table: Oid) -> Result<bool> {
    format::require_newest()?;
    scope::at(scope::Instant::Latest, || {
        let sql = "SELECT relation FROM credence.guarded_tables WHERE guard_id = $1";
        match as_owner(|| pg::query_one(sql, &[Sql::Text(guard_id)], |row| Ok(row.at(0).oid())))? {
            Some(registered) => Ok(registered == table),
            None => is_only_on(guard_id, table),
        }
    })
}

/// Whether no other table has a guard with this id, and it was never taken off.
pub fn is_only_on(guard_id: &str, table: Oid) -> Result<bool> {
    let is_elsewhere = Guard::all()?.iter().any(|(other, guard)| guard.id == guard_id && *other != table);
    Ok(!is_elsewhere && !lifted()?.iter().any(|lifted| lifted == guard_id))
}

/// Ties the guard to its table, and notes the partitions that it had then.
pub fn register(guard_id: &str, table: Oid) -> Result<()> {
    let sql = "INSERT INTO credence.guarded_tables (guard_id, relation, decision_table, first_partitions) \
        VALUES ($1, $2, $2::regclass, ARRAY(SELECT credence.with_partitions($2))) \
        ON CONFLICT (guard_id) DO UPDATE SET relation = excluded.relation, decision_table = excluded.decision_table";
    as_owner(|| pg::execute(sql, &[Sql::Text(guard_id), Sql::Oid(table)]))
}

/// The ids of all the guards that the table has had.
pub fn ever_on(table: Oid) -> Result<Vec<String>> {
    let sql = "SELECT guard_id FROM credence.guarded_tables WHERE relation = $1";
    let read = || as_owner(|| pg::query_all(sql, &[Sql::Oid(table)], |row| Ok(row.at(0).string())));
    scope::at(scope::Instant::Latest, read)
}

/// The partitions that joined the table after it was guarded, or of which that is not known.
pub fn later_partitions(guard_id: &str, table: Oid) -> Result<Vec<Oid>> {
    let sql = "SELECT relid FROM pg_partition_tree($2) WHERE isleaf AND relid <> $2 AND relid NOT IN ( \
        SELECT unnest(first_partitions) FROM credence.guarded_tables WHERE guard_id = $1)";
    as_owner(|| pg::query_all(sql, &[Sql::Text(guard_id), Sql::Oid(table)], |row| Ok(row.at(0).oid())))
}

/// The ids of the guards that were taken off on purpose.
pub fn lifted() -> Result<Vec<String>> {
    as_owner(|| pg::query_all("SELECT guard_id FROM credence.lifted_guards", &[], |row| Ok(row.at(0).string())))
}

/// The guards that were taken off on purpose, except where the same table has also lost a guard in some other way.
pub fn lifted_for_good() -> Result<Vec<String>> {
    let sql = "SELECT guard_id FROM credence.lifted_guards EXCEPT \
        SELECT earlier.guard_id FROM credence.guarded_tables AS earlier JOIN credence.guarded_tables AS lost USING (relation) \
        WHERE lost.guard_id NOT IN ( \
            SELECT arguments[1] FROM credence.guards() UNION SELECT guard_id FROM credence.lifted_guards)";
    as_owner(|| pg::query_all(sql, &[], |row| Ok(row.at(0).string())))
}

pub fn note_lifted(guard_id: &str, table: &str) -> Result<()> {
    let sql = "INSERT INTO credence.lifted_guards (guard_id, decision_table, lifted_by) VALUES ($1, $2, $3) \
        ON CONFLICT DO NOTHING";
    let actor = catalog::role_name(scope::current_role());
    as_owner(|| pg::execute(sql, &[Sql::Text(guard_id), Sql::Text(table), Sql::Text(&actor)]))
}

/// The tables in which a decision under a hold is only marked. None if no table is known to record decisions.
pub fn marking_tables() -> Result<Option<Vec<String>>> {
    let by_hand = "SELECT DISTINCT tgrelid FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid \
        WHERE tgparentid = 0 AND NOT tgisinternal AND prosrc ILIKE '%credence_record_decision%'";
    let (guards, by_hand) = (Guard::all()?, as_owner(|| pg::query_all(by_hand, &[], |row| Ok(row.at(0).oid())))?);
    if guards.is_empty() && by_hand.is_empty() {
        return Ok(None);
    }
    let marking = guards.iter().filter(|(_, guard)| !guard.rules().heed_holds()).map(|(table, _)| *table);
    let name = |table| pg::query_all("SELECT $1::regclass::text", &[Sql::Oid(table)], |row| Ok(row.at(0).string()));
    Ok(Some(marking.chain(by_hand).map(name).collect::<Result<Vec<_>>>()?.concat()))
}
