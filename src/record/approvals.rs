//! Whether a case still is as the approver of a proposal read it.

use std::{
    borrow::Borrow,
    cell::{LazyCell, OnceCell},
};

use credence_core::{
    Hash, Json,
    assess::{self, Scope},
    chunk::Tree,
    history::{Proposal, Status, stored_id},
    payload::Payload,
    reading::PastProposal,
    text::quoted,
};

use super::descriptions;
use crate::{
    binding::{Ledger, Provenance, host},
    error::{Error, Result},
    pg::{
        self,
        scope::{self, Instant},
    },
    store::{CaseId, chunks::CaseChunks},
};

/// Says in words how `now` differs from what the approver read, within the proposal's scope.
pub fn differences(case_id: &CaseId, proposal: &Proposal, now: &Payload) -> Result<Vec<String>> {
    let approved = stored_id(proposal.answer.as_ref().map(|answer| &*answer.snapshot_id))?;
    if approved == now.id() {
        return Ok(Vec::new());
    }
    let (chunks, scope) = (CaseChunks::of(case_id)?, proposal.scope().map(Scope::from_json).transpose()?);
    let describe = |refs: &[&str]| descriptions::describe(case_id, refs);
    assess::differences(&chunks.open(approved)?, &Tree::of(now), scope.as_ref(), &host::comparator(None), describe)
}

/// The proposals with their present status. `now` gives the live state, or in words why there is none. It is called only if
/// an approval is still unused.
pub fn as_they_stand<'a, P: Borrow<Payload>>(
    case_id: &CaseId,
    proposals: impl IntoIterator<Item = &'a Proposal>,
    now: impl FnOnce() -> Result<std::result::Result<P, String>>,
) -> Result<Vec<PastProposal>> {
    let now = LazyCell::new(now);
    let present = |proposal: &Proposal| {
        if proposal.status() != Status::Approved {
            return Ok(PastProposal::of(proposal, Vec::new()));
        }
        let compared = now.as_ref().map_err(Error::clone)?.as_ref().map_err(String::clone).and_then(|now| {
            pg::attempt(|| differences(case_id, proposal, now.borrow()))
                .map_err(|it| format!("It cannot be compared: {it}"))
        });
        Ok(PastProposal::of(proposal, compared.unwrap_or_else(|reason| vec![reason])))
    };
    proposals.into_iter().map(present).collect()
}

/// Compares approvals with the case for one row at the gate. It reads each state once, and only if it is needed.
pub struct Check<'a> {
    case_id: &'a CaseId,
    frozen: OnceCell<Result<Payload>>,
    seen: OnceCell<Result<Payload>>,
    latest: OnceCell<Result<Payload>>,
}

impl<'a> Check<'a> {
    pub fn new(case_id: &'a CaseId) -> Self {
        Self { case_id, frozen: OnceCell::new(), seen: OnceCell::new(), latest: OnceCell::new() }
    }

    /// `id` is the state that the decision rests on, and must be the same in each call.
    pub fn against_snapshot(&self, proposal: &Proposal, id: Hash) -> Result<Vec<String>> {
        if scope::keeps_one_snapshot() {
            self.against_ledger(proposal)?;
        }
        let read =
            || Ok(Payload::from_json(&Json::from_canonical(&CaseChunks::of(self.case_id)?.open(id)?.canonical()?)?)?);
        scope::at(Instant::Fresh, || self.compare(proposal, self.frozen.get_or_init(read)))
    }

    /// Compares the approval with the live state. Writes to claims take no lock, so this fails with 40001 if a commit
    /// that the transaction cannot see would change the result.
    pub fn against_ledger(&self, proposal: &Proposal) -> Result<Vec<String>> {
        let read = || {
            let live = Ledger::open()?.read(self.case_id, Provenance::default())?;
            Ok(live.ok_or_else(|| Error::no_such_case(self.case_id))?.payload)
        };
        let at = |instant, state: &OnceCell<_>| scope::at(instant, || self.compare(proposal, state.get_or_init(read)));
        let seen = at(Instant::Fresh, &self.seen)?;
        if scope::keeps_one_snapshot() && at(Instant::Latest, &self.latest)? != seen {
            let message = format!("case {} changed after this transaction's snapshot was taken", quoted(self.case_id));
            return Err(Error::retry(message));
        }
        Ok(seen)
    }

    fn compare(&self, proposal: &Proposal, state: &Result<Payload>) -> Result<Vec<String>> {
        differences(self.case_id, proposal, state.as_ref().map_err(Error::clone)?)
    }
}
