//! Which cases the views of `credence_reports` list for their reader.

use std::{cell::OnceCell, collections::BTreeSet};

use crate::{
    access::{Caller, Reach},
    binding::{Cases, FEW, Sight, Tracking},
    error::{Error, Result, SqlState},
    pg::{Listing, Oid, catalog, scope::Instant},
    store::{self, index, journal, sweep, unswept},
};

/// The foreign tables that list cases.
pub struct CaseList {
    caller: Caller,
    /// Whether it is the list for views of the record, which show an auditor the deleted cases too.
    is_of_record: bool,
    /// Whether it may leave out the cases that are known to need no review.
    is_of_queue: bool,
    sweep_holds: OnceCell<bool>,
    /// Set once they have all been read.
    unswept: OnceCell<BTreeSet<String>>,
}

impl CaseList {
    fn has_deleted_cases(&self) -> bool {
        self.is_of_record && self.caller.sight_to_read() == Sight::Every
    }

    /// An auditor reads the record even where there is no ledger any more.
    fn live<T: Default>(&self, read: impl FnOnce(&Cases) -> Result<T>) -> Result<T> {
        match self.caller.cases() {
            Err(Error { code: SqlState::WRONG_STATE, .. }) if self.has_deleted_cases() => Ok(T::default()),
            cases => read(cases?),
        }
    }

    fn all_live(&self) -> Result<Vec<String>> {
        let live = self.live(|cases| cases.all(self.caller.sight_to_read()))?;
        live.into_iter().map(|(case_id, outcome)| outcome.map(|()| case_id.into())).collect()
    }

    fn is_live(&self, case_id: &str) -> Result<bool> {
        let sight = self.caller.sight_to_read();
        match self.live(|cases| Ok(cases.find_stored(case_id, sight)?.is_some())) {
            // A repeated id could show one tenant another's case. That is no risk for a role that sees every case.
            Err(Error { code: SqlState::WRONG_STATE, .. }) if sight == Sight::Every => {
                Ok(self.all_live()?.iter().any(|live| live == case_id))
            }
            found => found,
        }
    }

    /// Whether the last sweep's results hold for the cases that have not changed since. The shape is taken from the
    /// latest catalog, because a case is read through that whatever the snapshot.
    fn sweep_holds(&self) -> Result<bool> {
        if let Some(known) = self.sweep_holds.get() {
            return Ok(*known);
        }
        let shape = Tracking::with_catalog_at(Instant::Latest).map(|tracking| tracking.shape);
        sweep::results_hold(shape.as_deref()).map(|holds| *self.sweep_holds.get_or_init(|| holds))
    }

    fn queued_or_unswept(&self) -> Result<Vec<String>> {
        let unswept = unswept::cases()?;
        let (unswept, mut listed) = (self.unswept.get_or_init(|| unswept), sweep::queued_cases()?);
        listed.retain(|case_id| !unswept.contains(case_id));
        listed.extend(unswept.iter().cloned());
        if self.caller.sight_to_read() == Sight::Every {
            return Ok(listed);
        }
        let seen = self.caller.cases()?.among(&Vec::from_iter(listed.iter().map(String::as_str)))?;
        let mut reach = Reach::of(Caller::current());
        let mut is_seen = |id: &String| seen.as_ref().map_or_else(|| reach.includes(id), |seen| Ok(seen.contains(id)));
        listed.into_iter().filter_map(|id| is_seen(&id).map(|is_seen| is_seen.then_some(id)).transpose()).collect()
    }
}

impl Listing for CaseList {
    fn open(table: Oid) -> Result<Self> {
        let caller = Caller::reader("read the reports")?;
        let is = |name| catalog::relation_named(store::SCHEMA, name) == Some(table);
        let (is_of_record, is_of_queue) = (!is(c"live_cases"), is(c"queued_cases"));
        Ok(Self { caller, is_of_record, is_of_queue, sweep_holds: OnceCell::new(), unswept: OnceCell::new() })
    }

    fn begin(&self) -> Result<()> {
        if self.is_of_record { index::require_whole() } else { Ok(()) }
    }

    fn size(&self) -> Result<f64> {
        // The queue's size is given as small, so that the planner never turns on JIT compilation for what are only
        // look-ups.
        let many = || if self.is_of_queue { Ok(0) } else { journal::rough_case_count() };
        Ok(self.caller.count_if_few()?.map_or_else(|| many().map(|many| many.max(FEW as i64)), Ok)? as f64)
    }

    fn all(&self) -> Result<Vec<String>> {
        if self.is_of_queue && self.caller.count_if_few()?.is_none() && self.sweep_holds()? {
            return self.queued_or_unswept();
        }
        if !self.has_deleted_cases() {
            return self.all_live();
        }
        let stored = journal::journalled_cases()?.into_iter().map(String::from);
        Ok(Vec::from_iter(BTreeSet::from_iter(self.all_live()?.into_iter().chain(stored))))
    }

    fn has(&self, case_id: &str) -> Result<bool> {
        Ok((self.has_deleted_cases() && journal::traced_case(case_id, false)?.is_some()) || self.is_live(case_id)?)
    }

    /// Whether the last sweep's result holds for the case.
    fn flag(&self, case_id: &str) -> Result<bool> {
        let is_unswept = || self.unswept.get().map_or_else(|| unswept::has(case_id), |all| Ok(all.contains(case_id)));
        Ok(!is_unswept()? && self.sweep_holds()?)
    }
}
