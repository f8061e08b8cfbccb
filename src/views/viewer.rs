//! Who reads the views of `credence_reports`, and which cases they list for them.

use std::{cell::OnceCell, collections::BTreeSet};

use credence_core::{Json, payload::Payload};

use crate::{
    access::{Caller, Reach},
    binding::{Cases, FEW, Ledger, Live, Provenance, Sight},
    error::{Error, Result, SqlState},
    pg::{self, Listing, Oid, catalog},
    store::{self, CaseId, index, journal},
};

/// Lasts for one query, so that the caller and the ledger are looked up once for all its cases.
pub struct Viewer {
    pub reach: Reach,
    ledger: OnceCell<Ledger>,
}

/// A case's live state, or in words why it has none.
pub type Now = std::result::Result<Live, String>;

impl Viewer {
    pub fn current() -> Result<Self> {
        Ok(Self { reach: Reach::of(Caller::reader("read the reports")?), ledger: OnceCell::new() })
    }

    /// None if the caller does not reach the case that is stored under exactly this text.
    pub fn case(&mut self, text: &str) -> Result<Option<CaseId>> {
        Ok(self.reach.includes(text)?.then(|| CaseId::exact(text)))
    }

    pub fn ledger(&self) -> Result<&Ledger> {
        match self.ledger.get() {
            Some(ledger) => Ok(ledger),
            None => Ledger::open().map(|ledger| self.ledger.get_or_init(|| ledger)),
        }
    }

    pub fn now(&self, case_id: &CaseId) -> Result<Now> {
        self.read(case_id, Provenance::default())
    }

    pub fn payload_now(&self, case_id: &CaseId) -> Result<std::result::Result<Payload, String>> {
        Ok(self.now(case_id)?.map(|live| live.payload))
    }

    /// Without calling the function that captures host state.
    pub fn ledger_now(&self, case_id: &CaseId) -> Result<Now> {
        self.read(case_id, Provenance { meta: None, host: Some(Json::null()) })
    }

    /// One case's bad row must not keep the others from being reported.
    fn read(&self, case_id: &CaseId, provenance: Provenance) -> Result<Now> {
        let ledger = self.ledger()?;
        Ok(match pg::attempt(|| ledger.read(case_id, provenance)) {
            Ok(live) => live.ok_or_else(|| "The case no longer exists in the ledger".into()),
            Err(error) => Err(format!("The case cannot be frozen now: {error}")),
        })
    }
}

/// The foreign tables that list cases.
pub struct CaseList {
    caller: Caller,
    /// Whether it is the list for views of the record, which show an auditor the deleted cases too.
    is_of_record: bool,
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
}

impl Listing for CaseList {
    fn open(table: Oid) -> Result<Self> {
        let caller = Caller::reader("read the reports")?;
        let is_of_record = catalog::relation_named(store::SCHEMA, c"reached_cases") == Some(table);
        Ok(Self { caller, is_of_record })
    }

    fn begin(&self) -> Result<()> {
        if self.is_of_record { index::require_whole() } else { Ok(()) }
    }

    fn size(&self) -> Result<f64> {
        let few = match self.caller.sight_to_read() {
            Sight::Own => self.caller.cases()?.count_if_few()?,
            Sight::Every => None,
        };
        Ok(few.map_or_else(|| journal::rough_case_count().map(|many| many.max(FEW as i64)), Ok)? as f64)
    }

    fn all(&self) -> Result<Vec<String>> {
        if !self.has_deleted_cases() {
            return self.all_live();
        }
        let stored = journal::journalled_cases()?.into_iter().map(String::from);
        Ok(Vec::from_iter(BTreeSet::from_iter(self.all_live()?.into_iter().chain(stored))))
    }

    fn has(&self, case_id: &str) -> Result<bool> {
        Ok((self.has_deleted_cases() && journal::traced_case(case_id, false)?.is_some()) || self.is_live(case_id)?)
    }
}
