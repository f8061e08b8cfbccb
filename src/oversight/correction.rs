//! A person's corrections of the ready-made ledger.

use std::collections::BTreeMap;

use credence_core::{
    Json,
    canonical::MAX_VALUE_BYTES,
    journal::{CorrectionDetail, content::Corrected, kind},
    text::quoted,
};

use super::witness::{self, Receipt};
use crate::{
    access::Caller,
    binding::{Ledger, Provenance},
    error::{Error, Result, SqlState},
    pg::{
        self, Position, Sql,
        scope::{self, Instant},
    },
    record::freeze::{Frozen, freeze},
    store::{CaseId, CaseLock, contents::Stored},
};

/// Writes with the caller's rights. Returns the refs of what was added, with the event's `seq` and `snapshotId`.
pub fn correct(
    caller: &Caller,
    (schema_name, case_id): (&str, &str),
    changes: &Json,
    read: &str,
    note: Option<String>,
) -> Result<BTreeMap<String, Json>> {
    witness::require_read(Some(read), "a correction")?;
    pg::require_writable("correct a case")?;
    let found = scope::at(Instant::Fresh, || caller.cases()?.find(case_id, caller.sight_to_write()))?;
    lock_out_writers(schema_name, &found.ok_or_else(|| Error::no_such_case(case_id))?.id)?;
    let before = freeze(caller, case_id, "correction", Provenance::default())?;
    witness::check_read(&before, Some(read))?;

    let first_write = scope::at(Instant::Fresh, || Position::now().command());
    let arguments = [Sql::Text(schema_name), Sql::Text(case_id), Sql::json(changes)];
    let written = |row: &pg::Row| Ok((row.at(0).json()?, row.at(1).json()?));
    let written =
        pg::execute_one("SELECT refs, items FROM credence.write_correction($1, $2, $3)", &arguments, written)?;
    let (refs, items) = written.expect("the function has one row");
    if items.as_bytes().len() > MAX_VALUE_BYTES {
        return Err(Error::new(SqlState::PAST_LIMIT, "what one correction sets and withdraws is larger than 16 MiB"));
    }
    let snapshot_id = freeze(caller, case_id, "correction", Provenance::default())?.receipt.id;
    require_no_other_change(&before, first_write)?;
    let content = Stored::new(&Corrected { items: items.decode("corrected items")?, note })?;
    let detail = Json::of(&CorrectionDetail { before: before.receipt.id, content_hash: content.hash() });
    let seq = CaseLock::take(&before.case_id)?.append_words(kind::CORRECTED, snapshot_id, detail, &content)?;
    Ok(refs.members().into_iter().chain(Json::of(&Receipt { seq, snapshot_id }).members()).collect())
}

/// Takes the case's lock, and that of its row in `cases`, which every insert for the case shares through its foreign key.
///
/// Agents take the two in either order, so waiting for one while holding the other could deadlock. If the second is
/// busy, the first is released, and the next attempt starts with the second.
fn lock_out_writers(schema_name: &str, case_id: &CaseId) -> Result<()> {
    let lock_row = |may_wait| {
        let arguments = [Sql::Text(schema_name), case_id.sql(), Sql::Bool(may_wait)];
        pg::execute_one("SELECT credence.lock_case($1, $2, $3)", &arguments, |row| Ok(row.at(0).bool()))
    };
    for is_row_first in [true, false].into_iter().cycle() {
        let has_both = || match is_row_first {
            true => lock_row(true).and_then(|_| CaseLock::take_if_free(case_id)).map(|lock| lock.is_some()),
            false => CaseLock::take(case_id).and_then(|_| lock_row(false)).map(|is_locked| is_locked == Some(true)),
        };
        if pg::attempt_or_undo(|| Ok(has_both()?.then_some(())))?.is_some() {
            return Ok(());
        }
    }
    unreachable!("the attempts go on until one has both locks")
}

/// Fails with CR001 if anyone else changed the case during the correction. An UPDATE takes neither lock, and an old
/// transaction snapshot would hide it, so this reads the latest state without our own writes.
fn require_no_other_change(before: &Frozen, first_write: u32) -> Result<()> {
    let read = || Ledger::open()?.read(&before.case_id, Provenance::default());
    let others = scope::at(Instant::Latest, || scope::at(Instant::BeforeCommand(first_write), read))?;
    if others.is_some_and(|live| live.payload.id() == before.receipt.id) {
        return Ok(());
    }
    let message = format!("case {} has changed since it was read", quoted(&before.case_id));
    Err(Error::new(SqlState::STALE, message).hint(witness::SHOW_AGAIN))
}
