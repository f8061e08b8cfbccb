//! A person's corrections of the ready-made ledger, and whether an agent's write would undo one.

use std::collections::BTreeMap;

use credence_core::{
    Json,
    canonical::MAX_VALUE_BYTES,
    history::{Corrections, Saying},
    journal::{
        CorrectionDetail,
        content::{Corrected, ItemKind},
        kind,
    },
    text::brief,
};

use super::witness::{self, Receipt};
use crate::{
    access::Caller,
    binding::Provenance,
    error::{Error, Result, SqlState},
    pg::{
        self, Sql,
        scope::{self, Instant},
    },
    record::freeze::freeze,
    store::{CaseId, CaseLock, contents::Stored, history},
};

/// Returns the refs of what was added, with the event's `seq` and `snapshotId`. The ledger is written with the caller's rights.
pub fn correct(
    caller: &Caller,
    (schema_name, case_id): (&str, &str),
    changes: &Json,
    read: &str,
    note: Option<String>,
) -> Result<BTreeMap<String, Json>> {
    witness::require_read(Some(read), "a correction")?;
    pg::require_writable("correct a case")?;
    let arguments = [Sql::Text(schema_name), Sql::Text(case_id), Sql::json(changes)];
    pg::execute("SELECT credence.begin_correction($1, $2, $3)", &arguments)?;
    let before = freeze(caller, case_id, "correction", Provenance::default())?;
    witness::check_read(&before, Some(read))?;

    let written = |row: &pg::Row| Ok((row.at(0).json()?, row.at(1).json()?));
    let written =
        pg::execute_one("SELECT refs, items FROM credence.write_correction($1, $2, $3)", &arguments, written)?;
    let (refs, items) = written.expect("the function has one row");
    if items.as_bytes().len() > MAX_VALUE_BYTES {
        return Err(Error::new(SqlState::PAST_LIMIT, "what one correction sets and withdraws is larger than 16 MiB"));
    }
    let snapshot_id = freeze(caller, case_id, "correction", Provenance::default())?.receipt.id;
    let content = Stored::new(&Corrected { items: items.decode("corrected items")?, note })?;
    let detail = Json::of(&CorrectionDetail { before: before.receipt.id, content_hash: content.hash() });
    let seq = CaseLock::take(&before.case_id)?.append_words(kind::CORRECTED, snapshot_id, detail, &content)?;
    Ok(refs.members().into_iter().chain(Json::of(&Receipt { seq, snapshot_id }).members()).collect())
}

/// The corrections of the case that was asked about last, so that a write of many rows reads them once.
#[derive(Default)]
pub struct Known {
    as_of: Option<(String, bool)>,
    corrections: Corrections,
}

impl Known {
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
            let Some(found) = self.corrections.in_the_way(kind, changed, opened()?) else { return Ok(None) };
            // Anyone may ask, and must learn nothing of a case that they do not reach.
            let Ok(caller) = Caller::reader("read a correction") else { return Ok(None) };
            if !caller.reaches(&case_id, caller.sight_to_read())? {
                return Ok(None);
            }
            let said = match &found.words {
                Some(words) => words.note.as_deref().map_or(".".into(), |note| format!(": {}", brief(note))),
                None => ". What they said was erased, so any change may undo it.".into(),
            };
            Ok(Some(format!("The role {} corrected the case at {} UTC{said}", found.stamp.who(), found.stamp.when())))
        })
    }
}
