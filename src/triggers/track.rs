//! `credence_track`: notes that a write has changed a case, for the review queue, the next sweep and expiry. On the
//! ready-made ledger it also keeps a case that was cleared from being filled again.

use super::CaseColumn;
use crate::{
    binding::ready_made::{Part, ReadyMade},
    error::Result,
    pg::{
        self, Relation, Trigger,
        scope::{self, Instant},
    },
    store::{self, CaseId, ages, unswept},
};

/// Notes the case even if it has no decisions, since the writer cannot see a first decision that has yet to commit.
pub fn track(trigger: &Trigger) -> Result<()> {
    let CaseColumn { old, new, .. } = CaseColumn::of(trigger)?;
    if store::comes_from_publisher(c"unswept")? {
        return Ok(());
    }
    // A write to a shared table affects every case, so it must be noted even if this column has no usable id. The empty
    // id serves for that.
    let storable = |text: Option<String>| text.map(|text| CaseId::exact(&text)).filter(CaseId::is_storable);
    let (old, new) = (storable(old), storable(new));
    let none = (old.is_none() && new.is_none()).then(|| CaseId::exact(""));
    let left = old.as_ref().filter(|_| old != new).or(none.as_ref());
    left.into_iter().try_for_each(|case_id| unswept::note_write(case_id, trigger.table(), || Ok(false)))?;
    let Some(case_id) = &new else { return Ok(()) };
    unswept::note_write(case_id, trigger.table(), || match brings_words(trigger, old == new)? {
        // A refusal would stop the subscription, and with it the holds of other cases. Expiry clears the case again.
        true if !pg::is_replicating() => Err(ages::takes_no_more(case_id)),
        brings_words => Ok(brings_words),
    })
}

fn brings_words(trigger: &Trigger, was_in_case: bool) -> Result<bool> {
    // Clearing a case fires this for each row that it blanks. `ReadyMade::find` plans a query on every call, so those
    // rows are first recognised by their table's name.
    let named = Relation::lock(trigger.table()).and_then(|table| Part::named_like(&table));
    if was_in_case && named.map_or(Ok(false), |part| only_blanks(trigger, part))? {
        return Ok(false);
    }
    let ledger = scope::at(Instant::Latest, ReadyMade::find)?;
    match ledger.and_then(|ledger| ledger.parts().find(|(_, table)| table.includes(trigger.table()))) {
        Some((part, _)) => Ok(!(was_in_case && only_blanks(trigger, part)?)),
        None => Ok(false),
    }
}

/// Whether the update puts no new words into the ledger's own columns. Columns that the user added are ignored, so that
/// they can be cleared afterwards.
fn only_blanks(trigger: &Trigger, part: &Part) -> Result<bool> {
    let Some((old, new)) = trigger.old_row().zip(trigger.new_row()).filter(|_| !part.is_deleted()) else {
        return Ok(false);
    };
    for (column, _) in part.blanked.iter().filter(|(column, _)| trigger.column(column).is_ok()) {
        let written = new.text(column)?.filter(|text| !text.is_empty());
        if written.is_some() && written != old.text(column)? {
            return Ok(false);
        }
    }
    Ok(true)
}
