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
    scope::at(Instant::Latest, || {
        let guard = guard_of(&relation)?;
        if !may_speak_for(&caller, &guard.id, table)? {
            return Err(Error::wrong_state(format!("the guard of {} is a copy of another table's", relation.name()))
                .hint("Call credence_unguard on it first."));
        }
        guards::register(&guard.id, table)?;
        decision_tables::hand_over(&guard.id, table)
    })?;
    take_up(table)
}

fn guard_of(table: &Relation) -> Result<Guard> {
    let guard = Guard::all()?.into_iter().find(|(guarded, _)| *guarded == table.oid);
    guard.map(|(_, guard)| guard).ok_or_else(|| Error::wrong_state(format!("{} is not guarded", table.name())))
}

/// Adds the guard to its table's history, and notes the decided rows that no guard could have journalled: at first all that
/// the journal lacks, and later only those that become decided because the outcomes are widened.
pub fn take_up(table: Oid) -> Result<()> {
    let Some(relation) = Relation::lock(table) else { return Ok(()) };
    scope::at(Instant::Latest, || {
        let (guard, known) = (guard_of(&relation)?, decision_tables::of(table)?);
        let had_noted_rows = known.as_ref().is_some_and(|known| known.has_noted_rows);
        let last = known.as_ref().and_then(|known| known.last_guard.as_ref()).filter(|_| had_noted_rows);
        let was_decided = last.map_or("false".into(), |last| recording::would_be_decision(&relation, last));
        let mut guard_ids = known.map(|known| known.guard_ids).unwrap_or_default();
        guard_ids.push(guard.id.clone());
        let note = || {
            let journalled = decisions::undeleted_rows(&guard_ids)?;
            rows::for_each_decided(&relation, &guard, (&format!("({was_decided}) IS NOT TRUE"), &[]), |row| {
                let note = || decision_tables::note_row(&guard_ids[0], &row.key, row.case_id.as_deref());
                if journalled.contains(&row.snapshot_and_key) { Ok(()) } else { pg::in_scratch_memory(note) }
            })
        };
        // A table that cannot be read whole must still get its guard. `credence_check` then names it.
        let has_nothing = was_decided == recording::would_be_decision(&relation, &guard) || pg::has_no_pages(table);
        decision_tables::save(table, has_nothing || pg::attempt(note).is_ok() || had_noted_rows)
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
