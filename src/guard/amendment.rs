//! After a decided row is updated: journalling an amendment.

use credence_core::{
    Json,
    history::{
        consent::{Consent, Request, moves_terms},
        gate::Act,
    },
    journal::{DecisionDetail, content::Amended},
};

use super::{Firing, recording, row::Last, shape};
use crate::{
    access::Caller,
    error::{Error, Result},
    pg::{
        Tuple,
        scope::{self, Instant},
    },
    record::approvals::Check,
    store::{CaseLock, decisions, guards::Guard, history, journal, proposals},
};

/// What an update does to a row's decision, besides changing its columns.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    None,
    /// Its `needs_approval` turns from false.
    NeedsApproval,
    /// It leaves the outcomes.
    Ends,
}

struct Amendment {
    /// The recorded columns as they are now.
    row: Json,
    /// Those of them that the guard has given up.
    former: Vec<String>,
    effect: Effect,
    unseen_change: bool,
}

impl Firing<'_> {
    pub(super) fn follow_update(&self, last: &Last, old: &Tuple, new: &Tuple, ends: bool) -> Result<()> {
        let effect = match self.needs_approval(new)? && !self.needs_approval(old)? {
            _ if ends => Effect::Ends,
            true => Effect::NeedsApproval,
            false => Effect::None,
        };
        let journalled = self.journalled(&last.case_id, last.recorded.seq);
        let former = journalled.former_columns()?;
        let now = self.recorded_columns(new, &former)?;
        if effect == Effect::None && self.recorded_columns(old, &former)? == now && !self.moves_terms(last, old, new)? {
            return Ok(());
        }
        // Another trigger of the statement may have changed the row again, and have journalled that already.
        let is_current = self.trigger.row_is_current();
        let row = if is_current { now } else { self.as_it_is_now(new, &former)? };
        let unseen_change = is_current && journalled.has_unseen_change(old)?;
        self.amend(last, (old, new), Amendment { row, former, effect, unseen_change })
    }

    /// For a row that another trigger updated before its decision was journalled.
    pub(super) fn catch_up(&self, last: &Last, written: &Tuple) -> Result<()> {
        let row = self.as_it_is_now(written, &[])?;
        if row == self.recorded_columns(written, &[])? && !self.moves_terms(last, written, written)? {
            return Ok(());
        }
        self.amend(
            last,
            (written, written),
            Amendment { row, former: Vec::new(), effect: Effect::None, unseen_change: false },
        )
    }

    /// A term may be a column that the guard does not record. `new` is read again if it has been updated since.
    fn moves_terms(&self, last: &Last, old: &Tuple, new: &Tuple) -> Result<bool> {
        let proposals = scope::at(Instant::Fresh, || history::proposals(&last.case_id))?;
        moves_terms(&proposals, &self.as_written(old), &self.as_latest(new))
    }

    /// Reads the recorded columns of a row that another trigger has updated again. Fails if that update changed the
    /// row's key, case, snapshot, outcome or scope, since its events would then be out of order.
    fn as_it_is_now(&self, row: &Tuple, former: &[String]) -> Result<Json> {
        let (table, key) = (self.table()?, self.key_texts(row)?);
        let Guard { case_column, snapshot_column, options, .. } = &self.guard;
        let ties =
            [case_column, snapshot_column].into_iter().chain(&options.outcome_column).chain(&options.scope_column);
        let ties: Vec<String> = ties.cloned().collect();
        let read = |names: &[String]| scope::at(Instant::Fresh, || self.read_row(&key, names));
        let is_same = read(&ties)? == Some(recording::object(row, &ties, "an outcome")?);
        let now = read(&[&recording::columns(&table, &self.guard), former].concat())?.filter(|_| is_same);
        now.ok_or_else(|| {
            Error::wrong_state(format!(
                "a trigger changed the decision of a row of {} before it was journalled",
                table.name()
            ))
            .hint("Let triggers leave the row's key, case, outcome, snapshot and scope alone until the statement has ended.")
        })
    }

    fn amend(&self, last: &Last, (old, new): (&Tuple, &Tuple), amendment: Amendment) -> Result<()> {
        let Amendment { row, former, effect, unseen_change } = amendment;
        let Last { case_id, recorded, .. } = last;
        let amend = |lock: &CaseLock| {
            let decision = decisions::find(lock, recorded.seq)?.unwrap_or_default();
            let (proposals, check) = (proposals::of(lock)?, Check::new(case_id));
            // The terms of an erased approval are unknown, so any amendment may change them and needs a new approval.
            // An administrator is exempt, so that they can clear the row's words after the erasure.
            let is_blind = proposals.used_by(recorded.seq).is_some_and(|own| own.is_erased())
                && !Caller::current().is_administrator;
            let request = Request {
                proposals: &proposals,
                outcome: self.outcome(decision.outcome.as_deref()),
                row: &self.as_latest(new),
                differences: &|proposal| check.against_ledger(proposal),
            };
            let (consent, act) = if effect == Effect::Ends {
                (Consent::NotAsked, Act::LeaveOutcomes { is_overturned: decision.is_overturned() })
            } else {
                let consent = request.to_amend(
                    recorded.seq,
                    &self.as_written(old),
                    effect == Effect::NeedsApproval || is_blind,
                )?;
                (consent, Act::Amend { needs_approval: self.needs_approval(new)?, consent })
            };
            let held = self.pass_change(lock, &act, || request.nearest())?;
            let amendment = DecisionDetail {
                proposal_seq: consent.approval(),
                superseded: effect == Effect::Ends,
                unseen_change,
                ..recorded.decision.clone().follow_up(recorded.seq, held)
            };
            let is_erased = recorded.seq < journal::last_erasure(case_id)?;
            let content = (!is_erased).then(|| shape::content(&self.table()?, &self.guard, &former, &Amended { row }));
            decisions::record_amendment(lock, recorded.snapshot_id, amendment, content.transpose()?.as_ref())
        };
        self.with_lock(case_id, self.trigger.acting_role(), |lock| scope::at(Instant::Fresh, || amend(lock)))
    }
}
