//! Takes a decision, an amendment or a deletion to the gate, with what the ledger and the journal say of its case.

use credence_core::{
    history::{
        consent::{Nearest, Request},
        gate::{self, Act, Obstacle, Rules, Table, gate},
        terms::Row,
    },
    payload::Oversight,
    text::quoted,
};

use super::{Firing, refusal};
use crate::{
    access::Caller,
    binding::{Ledger, Sight},
    error::{Error, Result},
    pg::{
        self, Tuple, catalog,
        scope::{self, Instant},
    },
    store::{CaseId, CaseLock, decisions, guards, history, journal},
};

pub(super) const NEEDS_APPROVAL: &str = "needs_approval";

/// How a new decision got through.
pub(super) struct Passed {
    pub is_marked: bool,
    /// The proposal whose approval it uses.
    pub approval: Option<i64>,
}

/// `needs_approval` is None if the table has no such column.
pub(super) fn pass_decision(
    rules: Rules,
    lock: &CaseLock,
    oversight: Option<&Oversight>,
    (table, needs_approval): (&Table, Option<bool>),
    request: &Request<impl Row<Error = Error>>,
) -> Result<Passed> {
    let (held, autonomy) = oversight.map(|oversight| (oversight.held, oversight.autonomy)).unzip();
    let (objections, proposals) = (decisions::objections(lock)?, &*request.proposals.all);
    let (outcome, consent) = (request.outcome.text(), request.to_decide(needs_approval == Some(false))?);
    let act = Act::Decide { table, outcome, needs_approval: needs_approval == Some(true), consent };
    match gate(rules, &gate::Case { held, autonomy, is_preserved: false, objections, proposals }, &act) {
        Ok(mark) => Ok(Passed { is_marked: mark.is_some(), approval: consent.approval() }),
        Err(obstacle) => Err(refusal::of(obstacle, lock, oversight, request.nearest()?)?),
    }
}

impl Firing<'_> {
    pub(super) fn asks_for_approval(&self) -> bool {
        self.trigger.column(NEEDS_APPROVAL).is_ok_and(|column| column.base_type == catalog::BOOLOID)
    }

    pub(super) fn needs_approval(&self, row: &Tuple) -> Result<bool> {
        Ok(self.asks_for_approval() && row.text(NEEDS_APPROVAL)?.as_deref() != Some("false"))
    }

    /// Whether another trigger of the statement has since made the row need approval. That update was no amendment,
    /// because the row had no decision yet.
    pub(super) fn has_come_to_need_approval(&self, row: &Tuple) -> Result<bool> {
        if !self.asks_for_approval() || self.trigger.row_is_current() {
            return Ok(false);
        }
        let key = self.key_texts(row)?;
        let now = scope::at(Instant::Fresh, || self.read_row(&key, &[NEEDS_APPROVAL.into()]))?;
        Ok(now.is_some_and(|now| now.members().values().any(|flag| flag.as_str() != "false")))
    }

    /// The table as the gate needs it. Its earlier guards are looked up only if the case has an objection, which could
    /// be to one of their decisions.
    pub(super) fn table_at_gate(&self, lock: &CaseLock) -> Result<Table> {
        let table = self.table()?;
        let mut ids = if decisions::objections(lock)?.is_empty() { Vec::new() } else { guards::ever_on(table.oid)? };
        ids.push(self.guard.id.clone());
        Ok(Table { name: table.name(), guards: ids })
    }

    /// For a change to a decision. Says whether the case is held, if that is known. The active snapshot must have been
    /// taken after the lock. `nearest` gives the proposal that a refusal should tell of.
    pub(super) fn pass_change<'p>(
        &self,
        lock: &CaseLock,
        act: &Act,
        nearest: impl FnOnce() -> Result<Option<Nearest<'p>>>,
    ) -> Result<Option<bool>> {
        // An error in reading the ledger is raised only if a hold would have refused this change.
        let read = pg::attempt(|| oversight_of(lock.case_id));
        let oversight = read.as_ref().ok().and_then(Option::as_ref);
        let held = oversight.map(|oversight| oversight.held);
        let is_preserved = matches!(act, Act::Delete { .. }) && journal::preservations(lock.case_id)? > 0;
        let case = gate::Case { held, autonomy: None, is_preserved, objections: &[], proposals: &[] };
        // Whoever may update the table can amend, but only those who reach the case are told what people have said.
        let reaches = || Caller::reader("read").and_then(|caller| caller.reaches(lock.case_id, caller.sight_to_read()));
        let is_told = || pg::attempt(reaches).unwrap_or(false);
        match gate(self.guard.rules(), &case, act) {
            Ok(_) => Ok(held),
            Err(Obstacle::Held) => {
                let refusal = refusal::of(Obstacle::Held, lock, read?.as_ref(), None)?;
                if held.is_none() || is_told() {
                    return Err(refusal);
                }
                Err(Error { message: format!("case {} is held", quoted(lock.case_id)), detail: None, ..refusal })
            }
            Err(obstacle) => Err(refusal::of(obstacle, lock, oversight, if is_told() { nearest()? } else { None })?),
        }
    }
}

fn oversight_of(case_id: &CaseId) -> Result<Option<Oversight>> {
    let ledger = Ledger::open()?;
    let mut oversight = ledger.current_oversight(case_id)?;
    ledger.require_latest_oversight(case_id, oversight.as_ref())?;
    // Deleting a case may hide its holds without releasing them, as where its own row is the decision.
    if let Some(oversight) = oversight.as_mut().filter(|it| !it.held && it.hold_count > 0)
        && ledger.cases.find_stored(case_id, Sight::Every)?.is_none()
    {
        oversight.held = history::holds(case_id)?.all.iter().any(|hold| hold.is_in_force());
    }
    Ok(oversight)
}
