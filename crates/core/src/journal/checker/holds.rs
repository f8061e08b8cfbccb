//! Which holds a journal has in force, and whether its payloads agree.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::row::{Row, is_lower_hex};
use crate::{
    Hash,
    journal::{HoldDetail, kind},
    payload::Oversight,
};

/// The holds in force in a payload, each as the hash of its ref.
pub(super) struct HoldSet(BTreeSet<Hash>);

impl HoldSet {
    /// None if the payload counts no hold at all. The section may then have been declared empty, and in that case
    /// there was no relation for the freeze to compare the journal with.
    pub fn of(oversight: &Oversight) -> Option<Self> {
        let keys = oversight.holds.iter().map(|hold| Hash::of(hold.reference.as_bytes()));
        (oversight.hold_count > 0).then(|| Self(keys.collect()))
    }
}

#[derive(Default)]
pub(super) struct Holds {
    /// The `seq` at which each came into force. An edit places a hold again, and leaves this as it is.
    in_force: BTreeMap<Hash, i64>,
    ever_placed: HashSet<Hash>,
}

impl Holds {
    /// Takes a placement or a release.
    pub fn change(&mut self, row: &mut Row, erased_at: i64) {
        if row.entry.trigger.is_some() {
            row.invalid("has a trigger, which the event of a hold never has");
        }
        let Some(HoldDetail { content_hash, hold, .. }) = row.detail() else { return };
        let Some(hold) = hold.parse::<Hash>().ok().filter(|_| is_lower_hex(&hold, 64)) else {
            return row.invalid("has a malformed detail: its hold is not 64 lower-case hex digits");
        };
        let since = if row.entry.event == kind::HOLD_PLACED {
            self.ever_placed.insert(hold);
            Some(*self.in_force.entry(hold).or_insert(row.entry.seq))
        } else {
            self.in_force.remove(&hold)
        };
        match since {
            None => row.invalid(format_args!("releases hold {}, which is not in force", hold.short())),
            Some(since) if since < erased_at && content_hash.is_some() => {
                row.invalid(format_args!("has content for hold {}, whose content was erased", hold.short()));
            }
            Some(_) => {}
        }
    }

    /// Since format 2, a freeze first journals every change of a hold, so its payload has exactly the holds that the
    /// journal has in force.
    ///
    /// Most freezes look the same as in format 1, which did not journal holds. Unless the row itself shows a later
    /// format, its payload may therefore have a hold that the journal has never heard of.
    pub fn compare(&self, row: &mut Row, HoldSet(frozen): &HoldSet) {
        if let Some(hold) = self.in_force.keys().find(|hold| !frozen.contains(hold)) {
            row.invalid(format_args!("freezes a state without hold {}, which was never released", hold.short()));
        }
        let should_be_known = |hold: &&Hash| row.format == 2 || self.ever_placed.contains(hold);
        if let Some(hold) = frozen.iter().filter(should_be_known).find(|hold| !self.in_force.contains_key(hold)) {
            row.invalid(format_args!(
                "freezes a state with hold {}, which the journal does not have in force",
                hold.short()
            ));
        }
    }
}
