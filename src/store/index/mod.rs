//! What the store keeps so that the views are quick: the tables of `sql/store/index.sql`.
//!
//! Whoever writes an event also updates these, under the case's lock. `replay` works them out from the record alone,
//! for an upgrade, after an erasure, and for `credence_verify` to compare.

pub mod facts;
mod replay;
pub mod sources;

use std::collections::BTreeSet;

pub use facts::Facts;
pub use replay::Replayed;

use super::{CaseId, CaseLock, as_owner, format, unswept};
use crate::{
    error::{Error, Result},
    pg::{
        self,
        scope::{self, Instant},
    },
};

/// Makes sure that the case's index is whole before an event is added.
pub fn prepare(lock: &CaseLock) -> Result<()> {
    if lock.state.is_indexed.get() { Ok(()) } else { build(lock) }
}

/// The lock must be from [`super::sweep::lock_between_sweeps`].
pub fn rebuild(lock: &CaseLock) -> Result<()> {
    as_owner(|| pg::execute("SELECT credence.forget_index($1)", &[lock.case_id.sql()]))?;
    build(lock)?;
    // The other standings stay, or the next sweep would report their need for review as new.
    let sql = "DELETE FROM credence.standings WHERE case_id = $1 \
        AND decision_seq NOT IN (SELECT decision_seq FROM credence.decision_facts WHERE case_id = $1 AND NOT erased)";
    as_owner(|| pg::execute(sql, &[lock.case_id.sql()]))
}

fn build(lock: &CaseLock) -> Result<()> {
    let Replayed { facts, sources } = scope::at(Instant::Fresh, || Replayed::of(lock.case_id))?;
    facts.iter().try_for_each(|facts| facts.save(lock.case_id))?;
    unswept::note_event(lock.case_id)?;
    sources::save(lock.case_id, &sources)?;
    lock.state.is_indexed.set(true);
    as_owner(|| pg::execute("UPDATE credence.heads SET is_indexed = true WHERE case_id = $1", &[lock.case_id.sql()]))
}

/// Indexes every case that needs it, and says how many. One that is locked is left to its writer, or to the next call.
pub fn build_missing() -> Result<i64> {
    let sql = "SELECT case_id FROM credence.heads WHERE NOT is_indexed FOR NO KEY UPDATE SKIP LOCKED";
    let cases = as_owner(|| pg::execute_all(sql, &[], |row| Ok(CaseId::found(row, 0))))?;
    cases.iter().try_for_each(|case_id| pg::in_scratch_memory(|| build(&CaseLock::take(case_id)?)))?;
    Ok(cases.len() as i64)
}

/// For the upgrade to format 3. Earlier releases kept no marks, and let an amendment clear an overturn.
pub fn upgrade() -> Result<()> {
    let sql = "SELECT case_id FROM credence.decision_facts WHERE held IS NOT FALSE OR autonomy = 'denied' \
        UNION SELECT case_id FROM credence.events JOIN credence.decision_facts USING (case_id) \
        WHERE event = 'decision.reviewed'";
    let mend = |case_id: &CaseId| {
        for (stored, replayed) in facts::stored(case_id)?.iter().zip(Replayed::of(case_id)?.facts) {
            let (before, now) = (&stored.decision, &replayed.decision);
            if before != now && before.seq == now.seq {
                replayed.save(case_id)?;
                unswept::note_event(case_id)?;
            }
        }
        Ok(())
    };
    let cases = as_owner(|| pg::query_all(sql, &[], |row| Ok(CaseId::found(row, 0))))?;
    cases.iter().try_for_each(|case_id| pg::in_scratch_memory(|| mend(case_id)))
}

pub fn is_indexed(case_id: &CaseId) -> Result<bool> {
    as_owner(|| pg::has_rows("SELECT 1 FROM credence.heads WHERE case_id = $1 AND is_indexed", &[case_id.sql()]))
}

pub fn unindexed_cases() -> Result<BTreeSet<CaseId>> {
    let sql = "SELECT case_id FROM credence.heads WHERE NOT is_indexed AND seq > 0";
    as_owner(|| pg::query_all(sql, &[], |row| Ok(CaseId::found(row, 0)))).map(BTreeSet::from_iter)
}

/// Fails if any case lacks its index. Call it before answering from the index, or such a case would seem to have no
/// decisions.
pub fn require_whole() -> Result<()> {
    if !as_owner(|| pg::has_rows("SELECT 1 FROM credence.heads WHERE NOT is_indexed AND seq > 0 LIMIT 1", &[]))? {
        return Ok(());
    }
    format::require_newest()?;
    Err(Error::wrong_state("the history of a case is not indexed, so it would be missing from the answer")
        .detail("Its journal was changed by hand, or was restored after the format was set.")
        .hint("An administrator must run SELECT credence_reindex()."))
}

/// As [`require_whole`], but another case that lacks its index is no obstacle.
pub fn require_for(case_id: &CaseId) -> Result<()> {
    let sql = "SELECT FROM credence.heads WHERE case_id = $1 COLLATE \"C\" AND NOT is_indexed";
    if as_owner(|| pg::has_rows(sql, &[case_id.sql()]))? { require_whole() } else { Ok(()) }
}
