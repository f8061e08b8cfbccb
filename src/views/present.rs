//! What the console shows of a case as it is now: a few of its decisions, and its holds.

use std::collections::HashMap;

use credence_core::{
    assess::{self, Scope, Standing},
    chunk::Tree,
    excerpt::{Condition, Grounds, Judged, LiveHold},
    history::{CaseRecord, Decision, Occasion},
    journal::HoldDetail,
    text::quoted,
};

use super::{
    standing::{Stored, judge},
    viewer::Viewer,
};
use crate::{
    binding::host,
    error::{Error, Result, SqlState},
    pg,
    store::{
        CaseId, ages,
        chunks::CaseChunks,
        history,
        index::{self, facts},
        journal,
    },
};

pub fn standings(viewer: &Viewer, case_id: &CaseId, mut seqs: Vec<i64>) -> Result<Vec<Judged>> {
    index::require_for(case_id)?;
    seqs.sort_unstable();
    let found = seqs.into_iter().filter_map(|seq| facts::find(case_id, seq).transpose());
    let mut decisions = found.map(|facts| Ok(facts?.decision)).collect::<Result<Vec<_>>>()?;
    decisions.retain(Decision::is_in_force);
    let judged = pg::attempt(|| judge(case_id, &viewer.now(case_id)?, &decisions)).unwrap_or_default();
    let verdicts = judged.iter().map(|judged| judged.verdict).chain(std::iter::repeat(Standing::Indeterminate));
    let of = |(decision, verdict): (Decision, Standing)| Judged {
        needs_review: decision.needs_review(verdict),
        verdict: verdict.name().into(),
        decision,
    };
    Ok(decisions.into_iter().zip(verdicts).map(of).collect())
}

pub fn grounds(viewer: &Viewer, case_id: &CaseId, seq: i64) -> Result<Grounds> {
    let missing = || Error::new(SqlState::NOT_FOUND, format!("case {} has no decision {seq}", quoted(case_id)));
    let decision = facts::find(case_id, seq)?.ok_or_else(missing)?.decision;
    let live = viewer.now(case_id)?.map_err(Error::wrong_state)?;
    let record = Stored { case_id, chunks: CaseChunks::remembering(case_id)? };
    let (decided, baseline) = (record.chunks.open(decision.snapshot()?)?, record.chunks.open(decision.baseline()?)?);
    let scope = decision.is_scoped.then(|| record.scope(seq)).transpose()?;
    let (scope, unreadable) = Scope::or_why_not(scope.as_ref());
    let (now, describe) = (Tree::of(&live.payload), |refs: &[&str]| record.describe(refs));
    let found = assess::assess(&decided, Some(&baseline), &now, scope.as_ref(), &host::comparator(None), describe)?;
    let doubts = unreadable.into_iter().chain(found.unmatched).collect();
    Ok(Grounds { diff: found.diff, within_scope: found.within_scope, doubts })
}

/// The holds are read from the ledger, because a payload has them only if blockers are recorded too.
pub fn condition(viewer: &Viewer, case_id: &CaseId) -> Result<Condition> {
    let read = || viewer.ledger()?.holds_unless_deleted(case_id);
    let journalled = history::holds(case_id)?.all.into_iter().filter(|hold| hold.is_in_force());
    let mut placed: HashMap<_, _> = journalled.map(|hold| (hold.key, hold.placed.0)).collect();
    let holds = pg::attempt(read).unwrap_or_default().map(|rows| {
        let in_force = rows.into_iter().filter(|row| !row.is_released).map(|row| {
            let occasion = placed.remove(&HoldDetail::key(&row.hold.reference));
            LiveHold {
                words: row.hold,
                placed: if let Some(Occasion::At(stamp)) = occasion { Some(stamp) } else { None },
            }
        });
        let mut holds = Vec::from_iter(in_force);
        holds.sort_by_cached_key(|hold| std::cmp::Reverse(hold.placed.as_ref().map(|stamp| stamp.at.clone())));
        holds
    });
    let erased_at = journal::event(case_id, journal::last_erasure(case_id)?)?.map(|event| event.entry.at);
    Ok(Condition { case_id: case_id.to_string(), holds, erased_at, is_cleared: ages::is_cleared(case_id)? })
}
