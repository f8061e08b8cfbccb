//! Compares the journal's decisions with the rows of the guarded tables.

use std::collections::{BTreeMap, HashSet};

use credence_core::{
    Json,
    journal::{Problem, Recorded},
    text::{self, quoted},
};

use super::columns::Comparison;
use crate::{
    binding::{Bindings, require_unrewritten},
    error::{Error, Result, SqlState},
    guard::recording,
    pg::{self, Oid, Relation, Sql, catalog, scope},
    store::{
        CaseId,
        guards::{self, Guard},
    },
};

fn problem_of(recorded: &Recorded, problem: &'static str, fault: &str) -> Problem {
    let (key, table) = (text::value(&recorded.decision.key), text::brief(&recorded.decision.table));
    Problem::new(problem, format!("decision {key} of {table}, recorded at seq {}, {fault}", recorded.seq))
}

pub struct GuardedTables {
    guards: Vec<(Oid, Guard)>,
    lifted: HashSet<String>,
}

impl GuardedTables {
    pub fn load() -> Result<Self> {
        Ok(Self { guards: Guard::all()?, lifted: guards::lifted()?.into_iter().collect() })
    }

    /// If the guard was copied to another table, the one that has the journal's name comes first.
    fn table_of(&self, guard_id: &str, name: &str) -> Option<&(Oid, Guard)> {
        let candidates = self.guards.iter().filter(|(_, guard)| guard.id == guard_id);
        candidates.min_by_key(|(table, _)| Relation::lock(*table).is_none_or(|table| table.name() != name))
    }

    pub fn check<'a>(&self, case_id: &CaseId, recorded: impl Iterator<Item = &'a Recorded>) -> Result<Vec<Problem>> {
        let mut by_guard = BTreeMap::<&str, Vec<&Recorded>>::new();
        for recorded in recorded.filter(|recorded| !recorded.replaced) {
            if let Some(guard_id) = &recorded.decision.guard {
                by_guard.entry(guard_id).or_default().push(recorded);
            }
        }
        let mut problems = Vec::new();
        for (guard_id, recorded) in by_guard {
            let all =
                |problem, fault: &str| recorded.iter().map(|one| problem_of(one, problem, fault)).collect::<Vec<_>>();
            problems.extend(match self.table_of(guard_id, &recorded[recorded.len() - 1].decision.table) {
                Some((table, guard)) => pg::attempt(|| check_rows(*table, guard, case_id, &recorded))
                    .unwrap_or_else(|error| all("decision_unreadable", &format!("cannot be read: {error}"))),
                None if self.lifted.contains(guard_id) => Vec::new(),
                None => all("decision_missing", "is gone with its table or its guard, without credence_unguard"),
            });
        }
        Ok(problems)
    }
}

fn check_rows(table: Oid, guard: &Guard, case_id: &CaseId, recorded: &[&Recorded]) -> Result<Vec<Problem>> {
    let dropped =
        || Error::new(SqlState::RETRY, "a guarded table was dropped meanwhile").hint("Retry the transaction.");
    let table = Relation::lock(table).ok_or_else(dropped)?;
    require_unrewritten(&table)?;
    let is_scalar = |name: &String| table.column(name).is_some_and(|column| catalog::is_scalar(column.base_type));
    let rows = match pg::attempt(|| find_rows(&table, guard, case_id, recorded, Match::ByIndex)) {
        Ok(rows) if !rows.iter().any(Vec::is_empty) => rows,
        outcome if guard.key_columns.iter().all(is_scalar) => outcome?,
        _ => find_rows(&table, guard, case_id, recorded, Match::AsJson)?,
    };
    // Each row is matched to its key's latest decision. An earlier decision with that key had lost its row by then.
    let (mut taken, mut problems) = (HashSet::new(), Vec::new());
    for (one, mut rows) in recorded.iter().zip(rows).rev() {
        rows.retain(|row| !taken.contains(&row.place));
        let Some(row) =
            rows.into_iter().max_by_key(|row| (row.snapshot_id == one.snapshot_id, row.changed_columns.is_empty()))
        else {
            problems.push(problem_of(one, "decision_missing", "is gone, with no decision.deleted"));
            continue;
        };
        if *row.case_id != **case_id && !Bindings::load()?.cases()?.is_spelling_of(&row.case_id, case_id)? {
            problems.push(problem_of(one, "decision_changed", &format!("is now in case {}", quoted(&row.case_id))));
        }
        if row.snapshot_id != one.snapshot_id {
            let fault = format!("points at snapshot {}, not at {}", quoted(&row.snapshot_id), one.snapshot_id);
            problems.push(problem_of(one, "decision_changed", &fault));
        }
        if !row.changed_columns.is_empty() {
            let columns: Vec<_> = row.changed_columns.iter().map(|name| quoted(name)).collect();
            let fault = format!("differs in {} from what the journal last recorded", columns.join(", "));
            problems.push(problem_of(one, "decision_changed", &fault));
        }
        if row.has_outcome_again {
            problems.push(problem_of(one, "decision_changed", "has an outcome again, with no new decision"));
        }
        taken.insert(row.place);
    }
    problems.reverse();
    Ok(problems)
}

#[derive(Clone)]
struct GuardedRow {
    /// The partition, and the place in it.
    place: String,
    snapshot_id: String,
    case_id: String,
    changed_columns: Vec<String>,
    has_outcome_again: bool,
}

#[derive(Clone, Copy)]
enum Match {
    /// Reads each key in the columns' present types, and probes the primary key.
    ByIndex,
    /// Reads the whole table. Not every array or row comes back from its JSON as the same value.
    AsJson,
}

/// The rows that have each decision's key. There can be several while a deferrable key is not yet checked.
fn find_rows(
    table: &Relation,
    guard: &Guard,
    case_id: &CaseId,
    recorded: &[&Recorded],
    how: Match,
) -> Result<Vec<Vec<GuardedRow>>> {
    let (mut columns, mut conditions) = (Vec::new(), Vec::new());
    for name in &guard.key_columns {
        let gone = || Error::wrong_state(format!("its key column {} is gone", quoted(name)));
        let key_type = table.column(name).ok_or_else(gone)?.base_type;
        let compared = recording::comparable(name, key_type);
        let (name, equality) = (catalog::quote(name), catalog::equality(key_type).ok_or_else(gone)?);
        let (column_type, condition) = match (how, key_type) {
            // jsonb_to_record reads JSON null as NULL, which a key never is.
            (_, catalog::JSONBOID) => ("jsonb".into(), format!("decision.{name} = coalesce(wanted.{name}, 'null')")),
            (Match::AsJson, _) if !catalog::is_scalar(key_type) => {
                ("jsonb".into(), format!("to_jsonb(decision.{name}) = wanted.{name}"))
            }
            _ => (catalog::type_name(key_type), format!("decision.{compared} {equality} wanted.{name}")),
        };
        columns.push(format!("{name} {column_type}"));
        conditions.push(condition);
    }
    let mut names = recording::columns_in_content(table, guard);
    names.retain(|name| table.column(name).is_some() && recorded.iter().any(|one| one.content_seq.is_some()));
    let sql = format!(
        "SELECT keys.position, found.* FROM jsonb_array_elements($1) WITH ORDINALITY AS keys (key, position), \
         jsonb_to_record(keys.key) AS wanted ({}), \
         LATERAL (SELECT decision.tableoid || ' ' || decision.ctid, decision.{}::text, decision.{}::text, {}, {} \
                  FROM {} AS decision WHERE {} {}) AS found",
        columns.join(", "),
        catalog::quote(&guard.snapshot_column),
        catalog::quote(&guard.case_column),
        recording::object_of(&names, |_, name| format!("decision.{name}")),
        recording::is_decided(table, guard).unwrap_or("NULL::boolean".into()),
        table.name(),
        conditions.join(" AND "),
        // OFFSET 0 keeps this to one index probe for each key.
        if matches!(how, Match::ByIndex) { "OFFSET 0" } else { "" },
    );
    let keys = Json::of(&recorded.iter().map(|one| &one.decision.key).collect::<Vec<_>>());
    let (mut rows, comparison) = (vec![Vec::new(); recorded.len()], Comparison::new(table, guard, case_id));
    let read = |row: &pg::Row| {
        let [place, snapshot_id, case_id] = [1, 2, 3].map(|column| row.string(column).unwrap_or_default());
        let (position, is_decided) = (row.at(0).bigint() as usize - 1, row.get(5).is_some_and(pg::Value::bool));
        let columns = row.at(4).json()?;
        let changed_columns = comparison.changed_columns(recorded[position], &columns)?;
        let has_outcome_again = is_decided && comparison.left_outcomes(recorded[position], &columns)?;
        rows[position].push(GuardedRow { place, snapshot_id, case_id, changed_columns, has_outcome_again });
        Ok(())
    };
    scope::as_role(table.owner, scope::PLAIN_FORMATS, || pg::query(&sql, &[Sql::json(&keys)], read))?;
    Ok(rows)
}
