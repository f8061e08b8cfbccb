//! Brings the journal in line with the relation that is bound as `holds`.
//!
//! Holds are read from that relation, never from a trigger's row, so a fence on another table cannot invent one.

use std::collections::{BTreeMap, HashSet};

use credence_core::{
    Json,
    canonical::MAX_VALUE_BYTES,
    history::Holds,
    journal::{HoldDetail, content::HoldReleased, kind},
    payload::Hold,
};

use crate::{
    binding::{self, Bindings, CaseHolds, HoldRow, Section},
    error::Result,
    pg,
    store::{
        CaseLock,
        contents::Stored,
        history,
        journal::{self, NewEvent},
    },
};

/// What the holds of the relation are compared with.
struct Known {
    is_in_force: bool,
    words: Option<Hold>,
    /// The event that first placed it.
    since: i64,
}

/// By the hash of each hold's ref.
type KnownHolds = BTreeMap<String, Known>;

fn journalled(holds: &Holds) -> KnownHolds {
    let mut known = KnownHolds::new();
    for hold in &holds.all {
        let since = known.get(&hold.key).map_or(hold.seq, |earlier| earlier.since);
        let (is_in_force, words) = (hold.is_in_force(), hold.words().shown().cloned());
        known.insert(hold.key.clone(), Known { is_in_force, words, since });
    }
    known
}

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
        let hold = HoldDetail::key(&row.hold.reference);
        let is_new = match known.get(&hold) {
            None => true,
            Some(known) if known.is_in_force => known.words.as_ref().is_some_and(|known| *known != row.hold),
            Some(_) => !row.is_released,
        };
        if row.is_released && (is_new || known[&hold].is_in_force) {
            let (by, reference) = (row.released_by.clone(), row.hold.reference.clone());
            released.push(release(&hold, Some(HoldReleased { by, reference, removed: false })));
        }
        placed.extend(is_new.then(|| Change {
            hold: hold.clone(),
            is_placement: true,
            content: Some(Json::of(&row.hold)),
        }));
        present.insert(hold);
    }
    for (hold, known) in known.iter().filter(|(hold, known)| known.is_in_force && !present.contains(*hold)) {
        let removal = |words: &Hold| HoldReleased { by: None, reference: words.reference.clone(), removed: true };
        released.push(release(hold, known.words.as_ref().map(removal)));
    }
    placed.into_iter().chain(released).collect()
}

fn as_known(rows: &[HoldRow]) -> KnownHolds {
    let known = |row: &HoldRow| Known { is_in_force: !row.is_released, words: Some(row.hold.clone()), since: 0 };
    rows.iter().map(|row| (HoldDetail::key(&row.hold.reference), known(row))).collect()
}

/// Journals every difference. The active snapshot must have been taken after the lock.
///
/// `before` gives the holds without the change that is being made right now, if one is. Only that change has the true
/// role and time. Any other was made earlier by an unknown role, and is marked as late.
pub fn reconcile(lock: &CaseLock, holds: &CaseHolds, before: impl FnOnce() -> Option<Vec<HoldRow>>) -> Result<()> {
    let (known, now) = (journalled(&holds.journalled), &holds.rows);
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
        let content = content.as_ref().map(Stored::new).transpose()?;
        let detail = Some(Json::of(&HoldDetail { content_hash: content.as_ref().map(Stored::hash), hold, late }));
        let event = if is_placement { kind::HOLD_PLACED } else { kind::HOLD_RELEASED };
        lock.append(NewEvent { detail, content: content.as_ref(), ..NewEvent::of(event) })?;
    }
    Ok(())
}

/// Whether the journal has all that these rows show.
pub fn are_journalled(holds: &Holds, now: &[HoldRow]) -> bool {
    changes(&journalled(holds), now).is_empty()
}

/// For the upgrade to format 3. Where the holds cannot be read, every vanished one counts, which can only show a change.
pub fn note_uncounted() -> Result<()> {
    let Ok(source) = pg::attempt(|| Bindings::load()?.source(Section::Holds)) else { return Ok(()) };
    for case_id in history::cases_with_holds()? {
        pg::in_scratch_memory(|| {
            let Ok(Some(rows)) = pg::attempt(|| binding::read_holds(&source, &case_id)) else { return Ok(()) };
            match CaseHolds::of(&case_id, rows)?.vanished() {
                0 => Ok(()),
                vanished => history::note_uncounted_holds(&case_id, vanished),
            }
        })?;
    }
    Ok(())
}
