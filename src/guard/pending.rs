//! What one transaction's earlier triggers leave for its later ones.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use credence_core::{Hash, Json};

use super::{Firing, admission::Admission};
use crate::{
    error::Result,
    pg::{PerTransaction, Tuple},
};

/// A row's guard, case, snapshot, meta and scope. A freeze is valid for a row only while these stay the same.
#[derive(PartialEq, Eq, Hash)]
struct Grounds {
    guard: String,
    case_id: String,
    snapshot_id: String,
    meta: Option<Hash>,
    scope: Option<Hash>,
}

struct Admissions {
    latest: Rc<Admission>,
    /// Rows with the same grounds can differ in whether they stated a read.
    by_key: HashMap<Hash, Rc<Admission>>,
}

/// The last row that a guard's BEFORE trigger saw. PostgreSQL may fire the trigger for it again: as an UPDATE if an
/// INSERT meets a conflict, or as an INSERT if an UPDATE moves it to another partition.
pub(super) struct Seen {
    pub is_insert: bool,
    pub key: Vec<Option<String>>,
    /// The read that the row stated, or else the id that the guard filled in.
    pub read: Option<String>,
    pub filled: Option<String>,
}

#[derive(Default)]
struct Pending {
    admissions: HashMap<Grounds, Admissions>,
    /// By guard and command.
    seen: HashMap<(String, u32), Seen>,
    /// The guards and keys of rows that were deleted with no decision in the journal, perhaps because theirs was
    /// still to come.
    deleted: HashSet<(String, String)>,
}

fn with_pending<T>(body: impl FnOnce(&mut Pending) -> T) -> T {
    thread_local! {
        static PENDING: PerTransaction<Pending> = PerTransaction::default();
    }
    PENDING.with(|pending| pending.with(body))
}

impl Firing<'_> {
    pub(super) fn key_texts(&self, row: &Tuple) -> Result<Vec<Option<String>>> {
        self.guard.key_columns.iter().map(|column| row.text(column)).collect()
    }

    fn grounds_and_key(&self, row: &Tuple, snapshot_id: &str) -> Result<(Grounds, Hash)> {
        let hash = |json: Option<Json>| json.map(|json| Hash::of(json.as_bytes()));
        let (guard, case_id, snapshot_id) = (self.guard.id.clone(), self.case(row)?, snapshot_id.into());
        let grounds =
            Grounds { guard, case_id, snapshot_id, meta: hash(self.meta(row)?), scope: hash(self.scope(row)?) };
        Ok((grounds, Hash::of(Json::of(&self.key_texts(row)?).as_bytes())))
    }

    pub(super) fn leave_admission(&self, row: &Tuple, snapshot_id: &str, admission: Admission) -> Result<()> {
        let (grounds, key) = self.grounds_and_key(row, snapshot_id)?;
        with_pending(|pending| {
            let fresh = Rc::new(admission);
            let first = || Admissions { latest: Rc::clone(&fresh), by_key: HashMap::new() };
            let admissions = pending.admissions.entry(grounds).or_insert_with(first);
            // The rows of a bulk load share one copy.
            if !admissions.latest.is_like(&fresh) {
                admissions.latest = fresh;
            }
            admissions.by_key.insert(key, Rc::clone(&admissions.latest));
        });
        Ok(())
    }

    /// None if no freeze was made for such a row. Where every INSERT is a decision, a later trigger may have set the key.
    pub(super) fn take_admission(&self, row: &Tuple, snapshot_id: &str) -> Result<Option<Rc<Admission>>> {
        let (grounds, key) = self.grounds_and_key(row, snapshot_id)?;
        Ok(with_pending(|pending| {
            let admissions = pending.admissions.get_mut(&grounds)?;
            admissions.by_key.remove(&key).or_else(|| self.always_decides().then(|| Rc::clone(&admissions.latest)))
        }))
    }

    pub(super) fn leave_seen(&self, seen: Seen) {
        with_pending(|pending| pending.seen.insert((self.guard.id.clone(), self.trigger.command()), seen));
    }

    pub(super) fn take_seen(&self) -> Option<Seen> {
        with_pending(|pending| pending.seen.remove(&(self.guard.id.clone(), self.trigger.command())))
    }

    pub(super) fn leave_deleted(&self, key: &Json) {
        with_pending(|pending| pending.deleted.insert((self.guard.id.clone(), key.as_str().into())));
    }

    pub(super) fn take_deleted(&self, key: &Json) -> bool {
        with_pending(|pending| pending.deleted.remove(&(self.guard.id.clone(), key.as_str().into())))
    }
}
