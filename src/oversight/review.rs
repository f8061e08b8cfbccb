//! People's reviews of decisions.

use credence_core::{journal::content::Reviewed, text::quoted};

use super::witness::{self, Receipt};
use crate::{
    access::Caller,
    binding::Provenance,
    error::{Error, Result, SqlState},
    record::freeze::freeze,
    store::{CaseLock, decisions},
};

pub fn review(caller: &Caller, case_id: &str, seq: i64, mut reviewed: Reviewed, read: Option<&str>) -> Result<Receipt> {
    reviewed.verdict = witness::verdict(&reviewed.verdict, Reviewed::VERDICTS, read)?;
    let frozen = freeze(caller, case_id, "review", Provenance::default())?;
    let (lock, name) =
        (CaseLock::take(&frozen.case_id)?, format!("decision {seq} of case {}", quoted(&frozen.case_id)));
    let Some(decision) = decisions::find(&lock, seq)? else {
        return Err(Error::new(SqlState::NOT_FOUND, format!("{name} does not exist"))
            .hint("credence_reports.decisions has each decision's decision_seq."));
    };
    if !decision.is_in_force() {
        let fate = if decision.deleted_at.is_some() { "deleted" } else { "superseded" };
        return Err(Error::wrong_state(format!("{name} was {fate}, so nothing rests on it any more")));
    }
    witness::check_read(&frozen, read)?;
    let snapshot_id = frozen.receipt.id;
    Ok(Receipt { seq: decisions::record_review(&lock, seq, snapshot_id, &reviewed)?, snapshot_id })
}
