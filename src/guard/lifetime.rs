//! What the store notes when a guard is put on or taken off. `sql/record/guard.sql` makes and drops the triggers.

use super::{recording, rows};
use crate::{
    access::Caller,
    error::{Error, Result, SqlState},
    pg::{
        self, Oid, Relation, Sql, Value, catalog,
        scope::{self, Instant},
    },
    store::{
        decision_tables, decisions,
        guards::{self, Guard},
    },
};

/// Ties the guard that is on the table to it, so that a copy of its triggers elsewhere counts for nothing.
pub fn register(table: Oid) -> Result<()> {
    let caller = Caller::writer("guard a table")?;
    let Some(relation) = Relation::lock(table).filter(|table| catalog::has_rights_of(caller.role, table.owner)) else {
        return Err(Error::new(SqlState::NOT_ALLOWED, "must be owner of the table"));
    };
    let guard = scope::at(Instant::Latest, || {
        let guard = guard_of(&relation)?;
        if !may_speak_for(&caller, &guard.id, table)? {
            return Err(Error::wrong_state(format!("the guard of {} is a copy of another table's", relation.name()))
                .hint("Call credence_unguard on it first."));
        }
        guards::register(&guard.id, table)?;
        decision_tables::hand_over(&guard.id, table).map(|()| guard)
    })?;
    take_up(&relation, &guard)
}

/// For the upgrade, which does this for each table that an earlier release guarded.
pub fn note_earlier_rows(table: Oid) -> Result<()> {
    let Some(relation) = Relation::lock(table) else { return Ok(()) };
    take_up(&relation, &scope::at(Instant::Latest, || guard_of(&relation))?)
}

fn guard_of(table: &Relation) -> Result<Guard> {
    let guard = Guard::all()?.into_iter().find(|(guarded, _)| *guarded == table.oid);
    guard.map(|(_, guard)| guard).ok_or_else(|| Error::wrong_state(format!("{} is not guarded", table.name())))
}

/// Adds the guard to its table's history, and notes the decided rows that no guard could have journalled. The first
/// guard notes every such row that the journal lacks. A later guard notes only rows that no earlier one counted as
/// decided, so that guarding again hides nothing.
fn take_up(relation: &Relation, guard: &Guard) -> Result<()> {
    let table = relation.oid;
    scope::at(Instant::Latest, || {
        let partitions = decision_tables::take_partitions(table)?;
        let (own_ids, mut tests) =
            decision_tables::of(table)?.map(|it| (it.guard_ids, it.outcome_tests)).unwrap_or_default();
        let earlier_ids = partitions.iter().flat_map(|partition| &partition.guard_ids).chain(&own_ids);
        let guard_ids: Vec<_> = earlier_ids.filter(|id| **id != guard.id).chain([&guard.id]).cloned().collect();
        // A partition that had a guard of its own has had its rows noted.
        let noted: Vec<_> = partitions.iter().filter(|it| !it.outcome_tests.is_empty()).map(|it| it.table).collect();
        let is_new: String = tests.iter().map(|test| format!(" AND ({test}) IS NOT TRUE")).collect();
        let note = || {
            let (journalled, which) = (decisions::undeleted_rows(&guard_ids)?, format!("tableoid <> ALL ($1){is_new}"));
            rows::for_each_decided(relation, guard, (&which, &[Sql::Oids(&noted)]), |row| {
                let note = || decision_tables::note_row(&guard.id, &row.key, row.case_id.as_deref());
                if journalled.contains(&row.snapshot_and_key) { Ok(()) } else { pg::in_scratch_memory(note) }
            })
        };
        // A table that cannot be read whole must still get its guard. If it is the first, `credence_check` names it.
        let test = recording::would_be_decision(relation, guard);
        if !tests.contains(&test) && (pg::has_no_pages(table) || pg::attempt(note).is_ok() || !tests.is_empty()) {
            tests.push(test);
        }
        decision_tables::save(table, &guard_ids, &tests)
    })
}

/// Dropping the triggers as the caller proves that they own the table.
pub fn unguard(table: Value) -> Result<()> {
    let sql = "SELECT credence.drop_guard($1)";
    match pg::execute_one(sql, &[Sql::Value(table)], |row| Ok(row.string(0)))?.flatten() {
        Some(id) if scope::at(Instant::Latest, || may_speak_for(&Caller::current(), &id, table.oid()))? => {
            guards::note_lifted(&id, &table.text())
        }
        _ => Ok(()),
    }
}

/// An administrator may hand a guard to a table that was restored in place of its own.
fn may_speak_for(caller: &Caller, guard_id: &str, table: Oid) -> Result<bool> {
    Ok(guards::belongs_to(guard_id, table)? || (caller.is_administrator && guards::is_only_on(guard_id, table)?))
}
