//! Whether an agent's write to the ready-made ledger would undo a person's correction.

use credence_core::{
    history::{Corrections, Saying},
    journal::content::ItemKind,
    text::brief,
};

use crate::{
    access::Caller,
    error::Result,
    pg::scope::{self, Instant},
    store::{CaseId, history},
};

/// The corrections of the case that was asked about last, so that a write of many rows reads them once.
#[derive(Default)]
pub struct KnownCorrections {
    as_of: Option<(String, bool)>,
    corrections: Corrections,
}

impl KnownCorrections {
    /// The correction that a write would undo, in words. It is found even if this transaction's snapshot is older.
    pub fn in_the_way(
        &mut self,
        case_id: &str,
        kind: ItemKind,
        changed: Option<String>,
        opened: impl FnOnce() -> Result<Option<Saying>>,
    ) -> Result<Option<String>> {
        let case_id = CaseId::exact(case_id);
        scope::at(Instant::Latest, || {
            let as_of @ Some(_) = history::last_correction(&case_id)? else { return Ok(None) };
            if self.as_of != as_of {
                *self = Self { corrections: Corrections::of(history::corrections(&case_id)?), as_of };
            }
            // Anyone may call this, so it must not reveal a correction in a case that the caller does not reach. Nor
            // may it let the write pass, since a statement can write a row and then lose sight of its case.
            let Ok(caller) = Caller::reader("read a correction") else { return Ok(None) };
            if !caller.reaches(&case_id, caller.sight_to_read())? {
                return Ok(Some("The role does not reach the case.".into()));
            }
            let Some(found) = self.corrections.in_the_way(kind, changed, opened()?) else { return Ok(None) };
            let said = match &found.words {
                Some(words) => words.note.as_deref().map_or(".".into(), |note| format!(": {}", brief(note))),
                None => ". What they said was erased, so any change may undo it.".into(),
            };
            Ok(Some(format!("The role {} corrected the case at {} UTC{said}", found.stamp.who(), found.stamp.when())))
        })
    }
}
