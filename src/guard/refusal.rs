//! Says what stops a decision, in the words of the person who stopped it.

use std::collections::HashSet;

use credence_core::{
    Hash,
    history::{Decision, consent::Nearest, gate::Obstacle, terms::Fit},
    payload::{Autonomy, Hold, Oversight},
    reading::{PastProposal, next_step},
    render::phrases,
    text::{brief, quoted},
};

use crate::{
    error::{Error, Result, SqlState},
    pg::scope::{self, Instant},
    store::{CaseId, CaseLock, decisions, history},
};

const PROPOSE: &str = "Ask a person with credence_propose, and wait for the answer.";
const READ_AGAIN: &str = "Read the case again with credence_current_payload, and decide again on what it says.";

pub fn stale_read(case_id: &str, read: &str, frozen: Hash) -> Error {
    if read.parse::<Hash>().is_err() {
        return Error::new(
            SqlState::STALE,
            format!("{} is not the hash of a state of case {}", quoted(read), quoted(case_id)),
        )
        .detail(format!("The case is now {frozen}."))
        .hint("Give the credence_hash of the payload that was read, or NULL.");
    }
    Error::new(SqlState::STALE, format!("case {} has changed since it was read", quoted(case_id)))
        .detail(format!("The decision rests on {read}, but the case is now {frozen}."))
        .hint(format!("{READ_AGAIN} Read and decide with the same meta."))
}

/// Adds what changed, or could not be compared.
pub fn with_reasons(mut stale: Error, reasons: &[String], is_scoped: bool) -> Error {
    stale.detail = Some(stale.detail.iter().chain(reasons).map(String::as_str).collect::<Vec<_>>().join("\n"));
    match is_scoped {
        true => stale
            .hint("Freeze the case with credence_snapshot and the row's meta, read that snapshot, and decide again."),
        false => stale,
    }
}

/// The error for what the gate found in the way. `nearest` is the proposal that comes closest to the refused row.
pub fn of(
    obstacle: Obstacle,
    lock: &CaseLock,
    oversight: Option<&Oversight>,
    nearest: Option<Nearest>,
) -> Result<Error> {
    let case_id = quoted(lock.case_id);
    let unapproved = |why| {
        Error::new(SqlState::HELD, format!("this decision of case {case_id} needs a person's approval"))
            .detail(why)
            .hint(PROPOSE)
    };
    Ok(match (obstacle, oversight) {
        (Obstacle::Held | Obstacle::NoAutonomy, None) => {
            Error::new(SqlState::HELD, format!("oversight of case {case_id} is not recorded, so it may be held"))
                .hint("Bind holds and blockers with credence_bind, or with credence_bind_empty if there are none.")
        }
        (Obstacle::Held, Some(oversight)) => held(lock.case_id, oversight),
        (Obstacle::NoAutonomy, Some(oversight)) => with_proposal(no_autonomy(&case_id, oversight), nearest),
        (Obstacle::Overturned(seq), _) => {
            let decision = decisions::find(lock, seq)?.unwrap_or_default();
            with_proposal(scope::at(Instant::Fresh, || overturned(lock.case_id, decision))?, nearest)
        }
        (Obstacle::NeedsApproval, _) => with_proposal(unapproved("The row's needs_approval is not false."), nearest),
        (Obstacle::Proposed, _) => with_proposal(unapproved("Its outcome or its terms were put to a person."), nearest),
        (Obstacle::Preserved, _) => {
            Error::wrong_state(format!("case {case_id} is preserved, so its decisions cannot be deleted"))
                .hint("If the record need no longer be kept, call credence_unpreserve first.")
        }
    })
}

/// The proposal goes into the message, since many clients show a model nothing else.
fn with_proposal(refusal: Error, nearest: Option<Nearest>) -> Error {
    let Some(Nearest { proposal, differences, fit }) = nearest else { return refusal };
    let proposal = PastProposal::of(proposal, differences);
    let message = format!("{}; proposal {} {}", refusal.message, proposal.reply.proposal_seq, proposal.fate());
    let misfit = match fit {
        Fit::Exact => None,
        Fit::Wider(name) => Some(format!("The row has {}, which the terms do not.", quoted(&name))),
        Fit::Other(name) => Some(format!("The row differs from the terms in {}.", quoted(&name))),
    };
    let reasons = Vec::from_iter(misfit.into_iter().chain(proposal.differences));
    with_reasons(Error { message, ..refusal }, &reasons, false).hint(next_step(proposal.reply.status))
}

pub fn held(case_id: &str, oversight: &Oversight) -> Error {
    let words = oversight.holds.first().map(|first| format!(" {}", phrases::hold(first))).unwrap_or_default();
    let detail = Some(in_force(oversight.holds.iter())).filter(|holds| !holds.is_empty());
    Error::new(SqlState::HELD, format!("case {} is held{words}", quoted(case_id)))
        .detail(detail.unwrap_or("Its journal has a hold that was never released.".into()))
        .hint("Stop, and wait until a person releases the case.")
}

fn no_autonomy(case_id: &str, oversight: &Oversight) -> Error {
    let blockers: Vec<_> =
        oversight.blockers.iter().take(20).map(|reason| format!("It is blocked: {}.", quoted(reason))).collect();
    let detail = match oversight.autonomy {
        _ if !blockers.is_empty() => blockers.join("\n"),
        Autonomy::Undetermined => "The case's column autonomous is not set.".into(),
        _ => "The case's column autonomous is false.".into(),
    };
    let words = oversight.blockers.first().map(|first| format!(": {}", brief(first))).unwrap_or_default();
    Error::new(SqlState::HELD, format!("autonomy is {} for case {case_id}{words}", oversight.autonomy.name()))
        .detail(detail)
        .hint(PROPOSE)
}

pub fn overturned(case_id: &CaseId, decision: Decision) -> Result<Error> {
    let seq = decision.seq;
    let (outcome, stamp) =
        (decision.outcome.unwrap_or_default(), decision.review.map(|it| it.stamp).unwrap_or_default());
    let mut notes = history::review_notes(case_id)?;
    let note = notes.remove(&seq).flatten().filter(|note| !note.trim().is_empty());
    let words = note.map(|note| format!(": {}", brief(&note))).unwrap_or_default();
    let message = format!("the outcome {} was overturned in case {}{words}", quoted(&outcome), quoted(case_id));
    Ok(Error::new(SqlState::HELD, message)
        .detail(format!("The role {} overturned decision {seq} at {} UTC.", stamp.who(), stamp.when()))
        .hint("Do not decide the same again, in any words. If you have something new to ask, use credence_propose."))
}

fn in_force<'a>(holds: impl Iterator<Item = &'a Hold>) -> String {
    let lines =
        holds.take(20).map(|hold| format!("Hold {} is in force, {}.", quoted(&hold.reference), phrases::hold(hold)));
    lines.collect::<Vec<_>>().join("\n")
}

/// Refuses a snapshot that lacks a hold which has been placed since.
pub fn missed_hold(case_id: &str, id: Hash, frozen: Option<&Oversight>, now: &Oversight) -> Option<Error> {
    let seen: HashSet<_> = frozen.iter().flat_map(|frozen| &frozen.holds).map(|hold| &hold.reference).collect();
    let missed = in_force(now.holds.iter().filter(|hold| !seen.contains(&hold.reference)));
    let came_and_went = frozen.is_some_and(|frozen| now.hold_count > frozen.hold_count);
    let detail = Some(missed).filter(|missed| !missed.is_empty());
    let detail = detail.or_else(|| came_and_went.then(|| "The hold has been released since.".into()))?;
    let message = format!("case {} was held after snapshot {id}", quoted(case_id));
    Some(Error::new(SqlState::STALE, message).detail(detail).hint(READ_AGAIN))
}
