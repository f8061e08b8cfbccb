//! Brings the journal in line with the relation that is bound as `holds`.
//!
//! Holds are read from that relation, never from a trigger's row, so a fence on another table cannot invent one.

use std::collections::HashSet;

use credence_core::{
    Json,
    canonical::MAX_VALUE_BYTES,
    journal::{HoldDetail, content::HoldReleased},
    payload::Hold,
};

use crate::{
    binding::HoldRow,
    error::Result,
    store::{
        CaseId, CaseLock,
        contents::Stored,
        holds::{self, Known, KnownHolds},
        journal,
    },
};

/// An event that the journal lacks.
struct Change {
    hold: String,
    is_placement: bool,
    content: Option<Json>,
}

/// Placements come first, so that the journal never shows a case as free between two holds of one statement.
fn changes(known: &KnownHolds, now: &[HoldRow]) -> Vec<Change> {
    let (mut placed, mut released, mut present) = (Vec::new(), Vec::new(), HashSet::new());
    let release = |hold: &str, content: Option<HoldReleased>| Change {
        hold: hold.into(),
        is_placement: false,
        content: content.as_ref().map(Json::of),
    };
    for row in now {
        credence_core::interrupt::check();
        let (hold, words) = (HoldDetail::key(&row.hold.reference), Json::of(&row.hold));
        let is_new = match known.get(&hold) {
            None => true,
            Some(known) if known.is_in_force => known.words.as_ref().is_some_and(|known| *known != words),
            Some(_) => !row.is_released,
        };
        if row.is_released && (is_new || known[&hold].is_in_force) {
            let (by, reference) = (row.released_by.clone(), row.hold.reference.clone());
            released.push(release(&hold, Some(HoldReleased { by, reference, removed: false })));
        }
        placed.extend(is_new.then(|| Change { hold: hold.clone(), is_placement: true, content: Some(words) }));
        present.insert(hold);
    }
    for (hold, known) in known.iter().filter(|(hold, known)| known.is_in_force && !present.contains(*hold)) {
        let words = known.words.as_ref().and_then(|words| words.decode::<Hold>("hold").ok());
        released.push(release(
            hold,
            words.map(|words| HoldReleased { by: None, reference: words.reference, removed: true }),
        ));
    }
    placed.into_iter().chain(released).collect()
}

fn as_known(rows: &[HoldRow]) -> KnownHolds {
    let known = |row: &HoldRow| Known { is_in_force: !row.is_released, words: Some(Json::of(&row.hold)), since: 0 };
    rows.iter().map(|row| (HoldDetail::key(&row.hold.reference), known(row))).collect()
}

/// Journals every difference. The active snapshot must have been taken after the lock.
///
/// `before` gives the holds without the change that is being made right now, if one is. Only that change has the true
/// role and time. Any other was made earlier by an unknown role, and is marked as late.
pub fn reconcile(lock: &CaseLock, now: &[HoldRow], before: impl FnOnce() -> Option<Vec<HoldRow>>) -> Result<()> {
    let known = holds::journalled(lock.case_id)?;
    let missing = changes(&known, now);
    if missing.is_empty() {
        return Ok(());
    }
    let before = before().as_deref().map(as_known);
    let witnessed = before.as_ref().map(|before| changes(before, now)).unwrap_or_default();
    let witnessed: HashSet<_> = witnessed.iter().map(|change| (&change.hold, change.is_placement)).collect();
    let erased_at = journal::last_erasure(lock.case_id)?;
    for Change { hold, is_placement, content } in missing {
        let late = !witnessed.contains(&(&hold, is_placement));
        // Erased content must not be stored again, and a hold that the journal missed may be older than the erasure.
        let may_be_erased = match known.get(&hold) {
            Some(known) => known.since < erased_at || (erased_at > 0 && known.is_in_force && known.words.is_none()),
            None => erased_at > 0 && before.as_ref().is_none_or(|before| before.contains_key(&hold)),
        };
        let content = content.filter(|content| !may_be_erased && content.as_bytes().len() <= MAX_VALUE_BYTES);
        holds::record(lock, is_placement, hold, late, content.as_ref().map(Stored::new).transpose()?.as_ref())?;
    }
    Ok(())
}

/// Whether the journal has all that these rows show.
pub fn are_journalled(case_id: &CaseId, now: &[HoldRow]) -> Result<bool> {
    Ok(changes(&holds::journalled(case_id)?, now).is_empty())
}
