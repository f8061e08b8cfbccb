//! `credence.keep_preserved`: deleting a case from the ready-made ledger would take all its rows with it.

use credence_core::text::quoted;

use super::CaseColumn;
use crate::{
    error::{Error, Result},
    pg::{
        Trigger,
        scope::{self, Instant},
    },
    store::{CaseId, journal},
};

pub fn keep_preserved(trigger: &Trigger) -> Result<()> {
    let CaseColumn { old, new, .. } = CaseColumn::of(trigger)?;
    let Some(case_id) = old.filter(|old| Some(old) != new.as_ref()).map(|old| CaseId::exact(&old)) else {
        return Ok(());
    };
    // A preservation locks this row, so one that was under way has committed by now.
    if scope::at(Instant::Latest, || journal::preservations(&case_id))? == 0 {
        return Ok(());
    }
    Err(Error::wrong_state(format!("case {} is preserved, and cannot be deleted or renamed", quoted(&case_id)))
        .hint("If it need no longer be kept, call credence_unpreserve once for each preservation."))
}
