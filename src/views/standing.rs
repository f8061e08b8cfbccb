//! The rows of `credence_reports.standing`, and whether one decision may be acted on.

use credence_core::{
    Hash, Json,
    assess::{Judgement, Standing},
    chunk::{Snapshot, Tree},
    diff::State,
    history::{CaseRecord, Decision, Standings},
    journal::content::Decided,
    payload::{Field, Source},
};

use super::viewer::{Now, Viewer};
use crate::{
    binding::host,
    error::{Error, Result},
    pg::{self, Rows, Sql},
    record::{approvals, descriptions},
    store::{
        CaseId,
        chunks::CaseChunks,
        contents, history,
        index::{self, facts},
        related,
    },
};

pub fn standing(viewer: &Viewer, case_id: &CaseId, rows: &mut Rows) -> Result<()> {
    let decisions = facts::stored(case_id)?.into_iter().map(|facts| facts.decision);
    let decisions: Vec<_> = decisions.filter(Decision::is_in_force).collect();
    if decisions.is_empty() {
        return Ok(());
    }
    let now = viewer.now(case_id)?;
    // Damage to this case, or a host comparator that fails for it, must not hide every other case's decisions.
    let compare = || Ok((judge(case_id, &now, &decisions)?, agents_changed(case_id, &decisions)?));
    let (judged, agents_changed) = pg::attempt(compare).unwrap_or_else(|error| {
        let unknown = Judgement::indeterminate(format!("The decision cannot be compared: {error}"));
        (vec![unknown; decisions.len()], vec![None; decisions.len()])
    });
    for ((decision, Judgement { verdict, reasons, moved, .. }), agent_changed) in
        decisions.iter().zip(judged).zip(agents_changed)
    {
        let reviewed = decision.review.as_ref().map(|review| &review.stamp);
        rows.push(&[
            Sql::Bigint(decision.seq),
            Sql::Text(verdict.name()),
            Sql::Texts(&texts(&reasons)),
            Sql::bool_or_null(moved.map(|moved| moved.answers)),
            Sql::bool_or_null(moved.and_then(|moved| moved.sources)),
            Sql::bool_or_null(moved.and_then(|moved| moved.unknowns)),
            Sql::bool_or_null(moved.and_then(|moved| moved.oversight)),
            Sql::bool_or_null(agent_changed.filter(|_| now.is_ok())),
            held_now(&now),
            Sql::utc_or_null(reviewed.map(|stamp| &*stamp.at)),
            Sql::text_or_null(reviewed.map(|stamp| &*stamp.role)),
            Sql::text_or_null(decision.verdict()),
            Sql::Bool(decision.needs_review(verdict)),
        ])?;
    }
    Ok(())
}

/// False for whatever is not known, such as a case that the viewer does not reach.
pub fn may_act(viewer: &Viewer, case_id: &str, seq: i64) -> Result<bool> {
    let caller = &viewer.reach.caller;
    let Some(case) = caller.cases()?.find(case_id, caller.sight_to_read())? else { return Ok(false) };
    index::require_whole()?;
    let Some(facts) = facts::find(&case.id, seq)? else { return Ok(false) };
    Ok(may_act_on(&case.id, &facts.decision, &viewer.now(&case.id)?))
}

pub fn may_act_on(case_id: &CaseId, decision: &Decision, now: &Now) -> bool {
    let is_open = decision.is_in_force() && !decision.is_overturned() && is_held(now) == Some(false);
    let Some(live) = now.as_ref().ok().filter(|_| is_open) else { return false };
    let holds_up = || {
        let proposals = history::proposals(case_id)?;
        let row = || Result::Ok(contents::last_row(case_id, decision)?.unwrap_or_default());
        // A rejection that came after the decision stops it too, unless the decision was reviewed later still.
        let since = decision.review.as_ref().map_or(&decision.made, |review| &review.stamp);
        for proposal in &proposals.all {
            if proposal.rejects(since, decision.outcome.as_deref(), row)? {
                return Ok(false);
            }
        }
        // The agent chose the decision's scope, which must not hide a change of what the approver relied on.
        let approval = proposals.used_by(decision.seq).filter(|_| decision.is_scoped && decision.review.is_none());
        let moved = approval.map(|approval| approvals::differences(case_id, approval, &live.payload)).transpose()?;
        let verdict = judge(case_id, now, std::slice::from_ref(decision))?[0].verdict;
        Ok(moved.is_none_or(|moved| moved.is_empty()) && verdict == Standing::Stands && !decision.needs_review(verdict))
    };
    pg::attempt(holds_up).unwrap_or(false)
}

fn is_held(now: &Now) -> Option<bool> {
    Some(now.as_ref().ok()?.oversight.as_ref()?.held)
}

pub(super) fn texts(list: &[String]) -> Vec<&str> {
    list.iter().map(String::as_str).collect()
}

pub(super) fn held_now(now: &Now) -> Sql<'static> {
    Sql::bool_or_null(is_held(now))
}

/// Each decision against the live state.
pub(super) fn judge(case_id: &CaseId, now: &Now, decisions: &[Decision]) -> Result<Vec<Judgement>> {
    let live = match now {
        Ok(live) => Tree::of(&live.payload),
        Err(reason) => return Ok(vec![Judgement::indeterminate(reason); decisions.len()]),
    };
    let (record, comparator) = (Stored { case_id, chunks: CaseChunks::remembering(case_id)? }, host::comparator(None));
    let mut standings = Standings::new(&record, &live, &comparator);
    let newest_first = decisions.iter().rev().map(|decision| standings.of(decision)).collect::<Result<Vec<_>>>()?;
    Ok(newest_first.into_iter().rev().collect())
}

pub(super) struct Stored<'a> {
    pub case_id: &'a CaseId,
    pub chunks: CaseChunks<'a>,
}

impl CaseRecord for Stored<'_> {
    type Error = Error;

    fn snapshot(&self, id: Hash) -> Result<Option<Snapshot<'_>>> {
        self.chunks.open_unless_erased(id)
    }

    fn scope(&self, seq: i64) -> Result<Json> {
        let decided = contents::get(self.case_id, seq)?.and_then(|content| content.read::<Decided>());
        Ok(decided.ok_or_else(|| credence_core::Error::Damaged(format!("the content of seq {seq} is missing")))?.scope)
    }

    fn describe(&self, refs: &[&str]) -> Result<Vec<Source>> {
        descriptions::describe(self.case_id, refs)
    }
}

/// For each decision, whether the meta that was frozen last is another than its own. None if either is not known.
fn agents_changed(case_id: &CaseId, decisions: &[Decision]) -> Result<Vec<Option<bool>>> {
    let chunks = CaseChunks::remembering(case_id)?;
    let meta = |id| {
        Result::Ok(
            chunks.find(id).map(|found| State::Chunked(&found).value::<Json>(Field::Meta)).transpose()?.flatten(),
        )
    };
    let find_last = || related::last_meta(case_id, &chunks);
    let mut last = None;
    let compare = |decision: &Decision| {
        let Some(own) = meta(decision.snapshot()?)?.filter(|_| !decision.is_erased) else { return Ok(None) };
        last = last.take().map_or_else(find_last, |known| Result::Ok(Some(known)))?;
        Ok(last.as_ref().map(|last| *last != own))
    };
    decisions.iter().map(compare).collect()
}
