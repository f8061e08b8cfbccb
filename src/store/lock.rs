//! The lock by which the freezes, decisions and holds of one case take turns.

use std::{
    cell::{Cell, OnceCell},
    collections::HashMap,
    rc::Rc,
};

use credence_core::history::{Proposals, gate::Objection};

use super::{CaseId, as_owner, format};
use crate::{
    error::Result,
    pg::{self, Oid, PerTransaction, Sql, scope},
};

/// A transaction cannot prune its own row versions, so a bulk load that moved a case's head for every row would take
/// quadratic time. The first move is the one that other transactions need to see.
const MOST_MOVES: i64 = 32;

const LOCK_OR_INSERT: [&str; 2] = [
    "SELECT seq, moves::bigint, xmin, is_indexed FROM credence.heads WHERE case_id = $1 FOR NO KEY UPDATE",
    "INSERT INTO credence.heads (case_id, moves, is_indexed) VALUES ($1, 1, true) ON CONFLICT DO NOTHING \
        RETURNING seq, moves::bigint, xmin, is_indexed",
];

/// Proof that this transaction holds a case's row in `credence.heads`, and so is alone in writing its history.
///
/// Whoever changes the history or the holds also updates that row. Under READ COMMITTED, a read after the lock then
/// sees their change. At the higher levels it could not, and taking the lock fails with 40001.
pub struct CaseLock<'a> {
    pub case_id: &'a CaseId,
    /// The role in whose name events are journalled.
    pub actor: Oid,
    pub(super) state: LockState,
}

/// What the holder of a lock knows of the case. It stays true until the case is written to through another lock.
pub struct LockState {
    /// How often this transaction had taken the case's lock, including this time.
    turn: u64,
    /// The journal has had at least this many rows.
    pub(super) reached: i64,
    /// How often this transaction has updated the row.
    moves: Cell<i64>,
    pub(super) is_indexed: Cell<bool>,
    /// The `seq`, hash and time of the event that was appended last.
    pub(super) last_event: Cell<Option<(i64, Option<String>, i64)>>,
    /// These can be kept, because only a review or an erasure changes them, and each of those takes the lock anew.
    pub(super) objections: OnceCell<Result<Vec<Objection>>>,
    /// Once they are read, they follow each event that is appended.
    pub(super) proposals: Cell<Option<Rc<Proposals>>>,
}

fn with_turns<T>(case_id: &CaseId, body: impl FnOnce(&mut u64) -> T) -> T {
    thread_local! {
        static TURNS: PerTransaction<HashMap<CaseId, u64>> = PerTransaction::default();
    }
    TURNS.with(|turns| turns.with(|turns| body(turns.entry(case_id.clone()).or_default())))
}

impl<'a> CaseLock<'a> {
    pub fn take(case_id: &'a CaseId) -> Result<Self> {
        format::require_newest()?;
        Self::take_in_any_format(case_id)
    }

    /// None if another transaction has it.
    pub fn take_if_free(case_id: &'a CaseId) -> Result<Option<Self>> {
        let sql = "SELECT FROM credence.heads WHERE case_id = $1 \
            AND NOT EXISTS (SELECT FROM credence.heads WHERE case_id = $1 FOR NO KEY UPDATE SKIP LOCKED)";
        let is_busy = as_owner(|| pg::execute_one(sql, &[case_id.sql()], |_| Ok(())))?.is_some();
        (!is_busy).then(|| Self::take(case_id)).transpose()
    }

    fn take_in_any_format(case_id: &'a CaseId) -> Result<Self> {
        case_id.require_storable()?;
        let actor = scope::current_role();
        // The row's own xmin says whose moves were counted. A stored transaction id would mean nothing after a restore.
        let read = |row: &pg::Row| {
            let turn = with_turns(case_id, |turns| {
                *turns += 1;
                *turns
            });
            let state = LockState {
                turn,
                reached: row.at(0).bigint(),
                moves: Cell::new(if row.at(2).is_own_transaction() { row.at(1).bigint() } else { 0 }),
                is_indexed: Cell::new(row.at(3).bool()),
                last_event: Cell::new(None),
                objections: OnceCell::new(),
                proposals: Cell::new(None),
            };
            Ok(Self { case_id, actor, state })
        };
        // If another transaction inserts the row first, the INSERT returns nothing, and the next SELECT locks it.
        let mut attempts = LOCK_OR_INSERT.into_iter().cycle();
        let attempt = |sql| pg::execute_one(sql, &[case_id.sql()], read).transpose();
        as_owner(|| attempts.find_map(attempt)).expect("the attempts go on until one has a row")
    }

    /// Takes the lock anew if anything else has taken it meanwhile, as a user's function that freezes the case does.
    pub fn resume(case_id: &'a CaseId, state: LockState) -> Result<Self> {
        if with_turns(case_id, |turns| *turns) != state.turn {
            return Self::take(case_id);
        }
        Ok(Self { case_id, actor: scope::current_role(), state })
    }

    pub fn into_state(self) -> LockState {
        self.state
    }

    /// Whether the case had a journal when the lock was taken.
    pub fn had_journal(&self) -> bool {
        self.state.reached > 0
    }

    /// Takes the lock, and makes every transaction with an older snapshot retry before it writes this case's history.
    ///
    /// A hold must be placed even before an upgrade. In format 1, whose journal has no holds, the case is only locked.
    pub fn fence(case_id: &'a CaseId) -> Result<Option<Self>> {
        if format::current()? == 1 {
            let sql = "INSERT INTO credence.heads (case_id) VALUES ($1) ON CONFLICT (case_id) DO UPDATE SET moves = 0";
            return as_owner(|| pg::execute(sql, &[case_id.sql()])).map(|()| None);
        }
        let lock = Self::take_in_any_format(case_id)?;
        if lock.state.moves.get() == 0 {
            as_owner(|| lock.move_head(0))?;
        }
        Ok(Some(lock))
    }

    /// Notes that the journal has reached `seq`. The caller must have the rights of the store's owner.
    pub(super) fn move_head(&self, seq: i64) -> Result<()> {
        let moves = self.state.moves.get() + 1;
        if moves > MOST_MOVES {
            return Ok(());
        }
        self.state.moves.set(moves);
        let sql = "UPDATE credence.heads SET seq = greatest(seq, $2), moves = $3 WHERE case_id = $1";
        pg::execute(sql, &[self.case_id.sql(), Sql::Bigint(seq), Sql::Bigint(moves)])
    }
}
