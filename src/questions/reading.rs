//! `credence_read`: a case as its agent needs it, at one instant.

use credence_core::{
    assess::Scope,
    brief::Brief,
    diff::State,
    payload::Payload,
    reading::{Past, PastDecision, Reading},
};

use crate::{
    access::Caller,
    binding::{Ledger, Provenance},
    error::{Error, Result},
    pg::{
        self,
        scope::{self, Instant},
    },
    record::{approvals, descriptions, freeze::freeze},
    store::{
        CaseId, history,
        index::{self, facts},
        journal,
    },
};

/// So that a prompt does not grow with the age of its case.
const MOST_DECISIONS: i64 = 50;

pub fn read(caller: &Caller, given_id: &str, provenance: Provenance, scope: Option<&Scope>) -> Result<Reading> {
    let find = |sight| scope::at(Instant::Fresh, || caller.cases()?.find(given_id, sight));
    let may_write = Caller::writer("freeze").is_ok() && pg::require_writable("freeze").is_ok();
    // An auditor who is also a writer reads cases that they cannot freeze.
    if may_write && (caller.sight_to_write() == caller.sight_to_read() || find(caller.sight_to_write())?.is_some()) {
        // The freeze keeps the case locked, so its journal is still that of this state.
        let frozen = freeze(caller, given_id, "read", provenance)?;
        return scope::at(Instant::Fresh, || reading(&frozen.case_id, &frozen.payload, scope));
    }
    let gone = || Error::no_such_case(given_id);
    let case_id = find(caller.sight_to_read())?.ok_or_else(gone)?.id;
    scope::at(Instant::Fresh, || {
        index::require_whole()?;
        reading(&case_id, &Ledger::open()?.read(&case_id, provenance)?.ok_or_else(gone)?.payload, scope)
    })
}

fn reading(case_id: &CaseId, now: &Payload, scope: Option<&Scope>) -> Result<Reading> {
    let brief = Brief::of(State::Whole(now), scope, |refs| descriptions::describe(case_id, refs))?;
    let decisions = facts::recent(case_id, MOST_DECISIONS)?;
    let count = decisions.len() as i64;
    let has_earlier_decisions = count >= MOST_DECISIONS && facts::are_more_than(case_id, count)?;
    let is_reviewed = decisions.iter().any(|(decision, _)| decision.review.is_some());
    let mut notes = if is_reviewed { history::review_notes(case_id)? } else { Default::default() };
    let decisions = decisions.into_iter().map(|(decision, row)| {
        let note = notes.remove(&decision.seq).flatten();
        PastDecision::of(decision, row, note)
    });
    let past = Past {
        decisions: decisions.collect(),
        has_earlier_decisions,
        proposals: approvals::as_they_stand(case_id, &history::proposals(case_id)?.all, || Ok(Ok(now)))?,
        corrections: history::corrections(case_id)?,
        was_erased: journal::last_erasure(case_id)? > 0,
    };
    Ok(Reading::of(now.id(), brief, past))
}
