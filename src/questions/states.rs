//! Stored payloads, the brief of a state, the diff of two, and whether one still stands.

use credence_core::{
    Hash,
    assess::{self, Assessment, Scope},
    brief::Brief,
    chunk::Tree,
    diff::{Diff, State},
    payload::{Source, StateRef},
};

use super::once_frozen;
use crate::{
    access::Caller,
    binding::{
        Ledger, Provenance,
        host::{self, HostFunction, Purpose},
    },
    error::{Error, Result},
    pg::{self, Oid},
    record::descriptions,
    store::{CaseId, chunks::CaseChunks},
};

/// The canonical form of a stored payload.
pub fn payload(id: Hash) -> Result<Vec<u8>> {
    once_frozen(|| {
        let caller = Caller::current();
        let case_id = caller.case_of(id, caller.sight_to_read())?;
        Ok(CaseChunks::of(&case_id)?.open(id)?.canonical()?)
    })
}

pub fn diff(a: &StateRef, b: &StateRef, host_diff: Option<Oid>) -> Result<Diff> {
    once_frozen(|| {
        let given = host_diff.map(|function| HostFunction::checked(function, Purpose::Compare));
        let comparator = host::comparator(given.transpose()?);
        let compare = |a: State, b: State| Ok(credence_core::diff::diff(a, b, &comparator)?);
        let mut diff = with_state(a, None, |a, near| with_state(b, near, |b, _| compare(a, b)))?;
        let case_id = CaseId::exact(&diff.case_id);
        let is_stored = [a, b].iter().any(|state| matches!(state, StateRef::Id(_)));
        diff.describe_sources(|refs| describe(&case_id, is_stored, refs))?;
        Ok(diff)
    })
}

pub fn brief(state: &StateRef, scope: Option<&Scope>) -> Result<Brief> {
    let of = |opened: State, is_stored| {
        Brief::of(opened, scope, |refs| describe(&CaseId::exact(opened.case_id()), is_stored, refs))
    };
    once_frozen(|| match state {
        StateRef::Payload(payload) => of(State::Whole(payload), false),
        StateRef::Id(_) => with_state(state, None, |opened, _| of(opened, true)),
    })
}

pub fn assess(id: Hash, provenance: &Provenance, scope: Option<&Scope>) -> Result<Assessment> {
    once_frozen(|| {
        let caller = Caller::current();
        let case_id = caller.case_of(id, caller.sight_to_read())?;
        let chunks = CaseChunks::of(&case_id)?;
        let frozen = chunks.open(id)?;
        let live = Ledger::open()?.read(&case_id, provenance.clone())?.ok_or_else(|| Error::no_such_case(&case_id))?;
        let describe = |refs: &[&str]| descriptions::describe(&case_id, refs);
        assess::assess(&frozen, None, &Tree::of(&live.payload), scope, &host::comparator(None), describe)
    })
}

/// Describes sources only to a caller who reaches the case. Opening a stored state has proved that already, but a given
/// payload can name any case.
fn describe(case_id: &CaseId, is_stored: bool, refs: &[&str]) -> Result<Vec<Source>> {
    if is_stored || reaches(case_id) { descriptions::describe(case_id, refs) } else { Ok(Vec::new()) }
}

/// Two payloads can be compared by anyone, whatever case they name, and even where there is no ledger.
fn reaches(case_id: &CaseId) -> bool {
    let caller = Caller::current();
    !case_id.contains('\0') && pg::attempt(|| caller.reaches(case_id, caller.sight_to_read())).unwrap_or(false)
}

/// Opens a state that the caller reaches. `near` has the chunks of a case that they are known to reach, and `body` gets
/// those of this state if it is a stored one.
fn with_state<T>(
    state: &StateRef,
    near: Option<&CaseChunks>,
    body: impl FnOnce(State, Option<&CaseChunks>) -> Result<T>,
) -> Result<T> {
    let id = match state {
        StateRef::Id(id) => *id,
        // A given payload is cut into chunks too, so that what it shares with a stored one is never read.
        StateRef::Payload(payload) => return body(State::Chunked(&Tree::of(payload).snapshot()), None),
    };
    if let Some(snapshot) = near.and_then(|chunks| chunks.find(id)) {
        return body(State::Chunked(&snapshot), near);
    }
    let caller = Caller::current();
    let case_id = caller.case_of(id, caller.sight_to_read())?;
    let chunks = CaseChunks::of(&case_id)?;
    body(State::Chunked(&chunks.open(id)?), Some(&chunks))
}
