//! The triggers that users put on their own ledger's tables.
//!
//! Any writer can put them on a table of their own. So none locks a case unless its table is part of the ledger.

mod fence;
mod preserved;
mod reuse;
mod track;

pub use fence::fence;
pub use preserved::keep_preserved;
pub use reuse::refuse_reuse;
pub use track::track;

use crate::{
    error::{Error, Result, SqlState},
    pg::Trigger,
};

/// The column that a trigger's one argument names, and its text in the old and the new row.
struct CaseColumn {
    name: String,
    old: Option<String>,
    new: Option<String>,
}

impl CaseColumn {
    fn of(trigger: &Trigger) -> Result<Self> {
        let [name] = <[String; 1]>::try_from(trigger.arguments()).map_err(|_| {
            Error::new(SqlState::WRONG_TRIGGER, "this trigger takes one argument: the name of the case column")
        })?;
        let [old, new] = [trigger.old_row(), trigger.new_row()].map(|row| row.map_or(Ok(None), |row| row.text(&name)));
        Ok(Self { old: old?, new: new?, name })
    }
}
