//! Who reads the views of `credence_reports`.

use std::cell::OnceCell;

use credence_core::{Json, payload::Payload};

use crate::{
    access::{Caller, Reach},
    binding::{Ledger, Live, Provenance},
    error::Result,
    pg,
    store::CaseId,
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
