//! `credence_track`: notes that a write has changed a case, for the review queue and the next sweep.

use super::CaseColumn;
use crate::{
    error::Result,
    pg::Trigger,
    store::{self, CaseId, unswept},
};

/// Every case is noted, since the writer cannot see a first decision that has yet to commit.
pub fn track(trigger: &Trigger) -> Result<()> {
    let CaseColumn { old, new, .. } = CaseColumn::of(trigger)?;
    if store::comes_from_publisher(c"unswept")? {
        return Ok(());
    }
    // A row of a shared table counts whatever this column has, and so it must be noted under some id.
    let storable = |text: Option<String>| text.map(|text| CaseId::exact(&text)).filter(CaseId::is_storable);
    let (old, new) = (storable(old), storable(new));
    let none = (old.is_none() && new.is_none()).then(|| CaseId::exact(""));
    [old, new, none].iter().flatten().try_for_each(|case_id| unswept::note(case_id, trigger.table()))
}
