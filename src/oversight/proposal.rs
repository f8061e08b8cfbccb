//! Asking a person before acting, and their answer.

use credence_core::{
    Json,
    assess::Scope,
    history::{Proposal, Status},
    journal::content::{Answered, Proposed},
    reading::{PastProposal, Reply},
    text::{folded, quoted},
};

use super::witness::{self, Receipt};
use crate::{
    access::Caller,
    binding::Provenance,
    error::{Error, Result, SqlState},
    guard,
    pg::scope::{self, Instant},
    record::{approvals, freeze::freeze},
    store::{CaseId, CaseLock, history, proposals},
    views::Viewer,
};

const MOST_STEP_BYTES: usize = 1000;

pub fn propose(caller: &Caller, case_id: &str, proposed: &Proposed, read: &str, meta: Option<Json>) -> Result<Reply> {
    if !(1..=MOST_STEP_BYTES).contains(&proposed.step.len()) {
        let length = proposed.step.len();
        return Err(Error::bad_argument(format!("a step must have 1 to {MOST_STEP_BYTES} bytes, not {length}")));
    }
    if proposed.outcome.trim().is_empty() {
        return Err(Error::bad_argument("outcome must not be blank"));
    }
    // An agent may wait by asking again and again, so a replay neither locks nor freezes the case.
    let earlier = || {
        let found = caller.cases()?.find(case_id, caller.sight_to_write())?;
        let case_id = found.ok_or_else(|| Error::no_such_case(case_id))?.id;
        history::proposals(&case_id)?.of_step(&proposed.step).map(|first| replay(&case_id, first, proposed)).transpose()
    };
    if let Some(reply) = scope::at(Instant::Fresh, earlier)? {
        return Ok(reply);
    }

    require_terms(&proposed.detail)?;
    let scope = Some(&proposed.scope).filter(|scope| !scope.is_null());
    scope.map(Scope::from_json).transpose()?;
    if read.is_empty() {
        return Err(Error::bad_argument("read must not be empty").hint("Pass the read that credence_read gave."));
    }
    let frozen = freeze(caller, case_id, "proposal", Provenance { meta, host: None })?;
    let lock = CaseLock::take(&frozen.case_id)?;
    if let Some(first) = proposals::of(&lock)?.of_step(&proposed.step) {
        return scope::at(Instant::Fresh, || replay(lock.case_id, first, proposed));
    }
    let remedy = "Read the case again with credence_read, and propose on what it says. Pass both the same meta.";
    guard::check_read(&frozen, read, scope).map_err(|stale| stale.hint(remedy))?;
    proposals::record(&lock, frozen.receipt.id, proposed)?;
    let proposals = proposals::of(&lock)?;
    Ok(PastProposal::of(proposals.all.last().expect("a proposal was just made"), Vec::new()).reply)
}

fn replay(case_id: &CaseId, first: &Proposal, again: &Proposed) -> Result<Reply> {
    let reply = approvals::as_they_stand(case_id, [first], || Viewer::current()?.payload_now(case_id))?.remove(0).reply;
    if first.outcome().is_none_or(|outcome| folded(outcome) == folded(&again.outcome)) {
        return Ok(reply);
    }
    let message = format!("step {} of case {} already proposed another outcome", quoted(&again.step), quoted(case_id));
    Err(Error::new(SqlState::STEP_TAKEN, message)
        .detail(Json::of(&reply).as_str())
        .hint("What was proposed first stays. Go on with that."))
}

fn require_terms(detail: &Json) -> Result<()> {
    if detail.is_null() || detail.is_object() {
        return Ok(());
    }
    Err(Error::bad_argument("detail must be a JSON object").hint("Give each term a member, as in {\"amount\": 50000}."))
}

pub fn answer(caller: &Caller, case_id: &str, seq: i64, mut answered: Answered, read: Option<&str>) -> Result<Receipt> {
    answered.verdict = witness::verdict(&answered.verdict, Answered::VERDICTS, read)?;
    require_terms(&answered.detail)?;
    let frozen = freeze(caller, case_id, "answer", Provenance::default())?;
    let (lock, name) =
        (CaseLock::take(&frozen.case_id)?, format!("proposal {seq} of case {}", quoted(&frozen.case_id)));
    match proposals::of(&lock)?.find(seq) {
        None => {
            return Err(Error::new(SqlState::NOT_FOUND, format!("{name} does not exist"))
                .hint("credence_reports.proposals has each proposal's proposal_seq."));
        }
        Some(Proposal { answer: Some(first), .. }) => {
            let verdict = first.words.as_ref().map(|words| format!(", and {}", words.verdict)).unwrap_or_default();
            return Err(Error::wrong_state(format!("{name} was already answered{verdict}"))
                .detail(format!("The role {} answered it at {} UTC.", first.stamp.who(), first.stamp.when()))
                .hint("An answer is final. To void an approval that is still unused, place a hold."));
        }
        Some(proposal) if proposal.status() != Status::Waiting => {
            return Err(Error::wrong_state(format!("{name} was erased")));
        }
        Some(_) => witness::check_read(&frozen, read)?,
    }
    let snapshot_id = frozen.receipt.id;
    Ok(Receipt { seq: proposals::record_answer(&lock, seq, snapshot_id, &answered)?, snapshot_id })
}
