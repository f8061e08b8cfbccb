//! What the store notes when a guard is put on or taken off. `sql/record/guard.sql` makes and drops the triggers.

use crate::{
    access::Caller,
    error::{Error, Result, SqlState},
    pg::{
        self, Oid, Relation, Sql, Value, catalog,
        scope::{self, Instant},
    },
    store::guards::{self, Guard},
};

/// Ties the guard that is on the table to it, so that a copy of its triggers elsewhere counts for nothing.
pub fn register(table: Oid) -> Result<()> {
    let caller = Caller::writer("guard a table")?;
    let Some(relation) = Relation::lock(table).filter(|table| catalog::has_rights_of(caller.role, table.owner)) else {
        return Err(Error::new(SqlState::NOT_ALLOWED, "must be owner of the table"));
    };
    scope::at(Instant::Latest, || {
        let guard = Guard::all()?.into_iter().find(|(guarded, _)| *guarded == table);
        let (_, guard) = guard.ok_or_else(|| Error::wrong_state(format!("{} is not guarded", relation.name())))?;
        if !may_speak_for(&caller, &guard.id, table)? {
            return Err(Error::wrong_state(format!("the guard of {} is a copy of another table's", relation.name()))
                .hint("Call credence_unguard on it first."));
        }
        guards::register(&guard.id, table)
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
