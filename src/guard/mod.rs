//! The triggers of a guarded table.
//!
//! BEFORE a row becomes a decision, the case is frozen. Only AFTER is the decision journalled, or refused: until then
//! nobody knows whether ON CONFLICT will skip the row or turn it into an update, and such a row is no decision.

mod admission;
mod after;
mod amendment;
mod batch;
mod before;
mod by_hand;
mod deletion;
pub mod expected;
mod former;
pub mod key;
mod lifetime;
mod passage;
mod pending;
pub mod recording;
pub mod refusal;
mod row;
pub mod rows;
pub mod shape;
mod terms;

use std::cell::RefCell;

pub use admission::check_read;
use batch::Batch;
pub use by_hand::record_decision;
pub use lifetime::{note_earlier_rows, register, unguard};

use crate::{
    error::{Error, Result},
    pg::{self, Relation, Reply, Sql, Trigger},
    store::{self, guards::Guard},
};

/// One firing of a guard's trigger.
struct Firing<'a> {
    trigger: &'a Trigger<'a>,
    guard: Guard,
    batch: RefCell<Batch>,
}

pub fn fire(trigger: &Trigger) -> Result<Reply> {
    let guard = Guard::from_arguments(&trigger.arguments())?;
    let firing = Firing { trigger, guard, batch: Batch::take().into() };
    let snapshot_id = match (trigger.old_row(), trigger.new_row()) {
        (None, Some(new)) if trigger.is_before() => firing.before_insert(&new)?,
        (Some(old), Some(new)) if firing.is_blanked_by_erasure(&old, &new)? => None,
        (Some(old), Some(new)) if trigger.is_before() => firing.before_update(&old, &new)?,
        (None, Some(new)) => firing.after_insert(&new).map(|()| None)?,
        (Some(old), Some(new)) => firing.after_update(&old, &new).map(|()| None)?,
        (Some(old), None) => firing.after_delete(&old).map(|()| None)?,
        (None, None) => None,
    };
    firing.batch.into_inner().leave();
    Ok(Reply::Proceed(snapshot_id.map(|id| (firing.guard.snapshot_column, id))))
}

impl Firing<'_> {
    /// The table that the guard was put on, which for a partition is an ancestor.
    fn table(&self) -> Result<Relation> {
        let sql = "SELECT tgrelid FROM pg_partition_ancestors($1) JOIN pg_trigger ON tgrelid = relid \
            WHERE tgname = 'zz_credence_freeze' AND tgparentid = 0";
        let fired_on = self.trigger.table();
        let ancestor = || store::as_owner(|| pg::query_one(sql, &[Sql::Oid(fired_on)], |row| Ok(row.at(0).oid())));
        let table = self.trigger.is_inherited().then(ancestor).transpose()?.flatten().unwrap_or(fired_on);
        Relation::lock(table).ok_or_else(|| Error::wrong_state(format!("guard {} is gone", self.guard.id)))
    }

    /// This guard and the table's earlier ones, whose decisions it follows too.
    fn guard_ids(&self) -> Result<Vec<String>> {
        let mut ids = store::decision_tables::of(self.table()?.oid)?.map(|known| known.guard_ids).unwrap_or_default();
        ids.extend((!ids.contains(&self.guard.id)).then(|| self.guard.id.clone()));
        Ok(ids)
    }

    /// Anyone can copy a guard's triggers to a table of their own, and must not reach the journal through them.
    fn require_genuine(&self) -> Result<()> {
        let table = self.table()?;
        if store::guards::belongs_to(&self.guard.id, table.oid)? {
            return Ok(());
        }
        Err(Error::wrong_state(format!("the guard of {} is a copy of another table's", table.name()))
            .hint("Call credence_unguard on the copy. If it replaces that table, an administrator can guard it again."))
    }
}
