//! People's reviews of decisions.

use credence_core::{Hash, journal::content::Reviewed, text::quoted};
use serde::Serialize;

use crate::{
    access::Caller,
    binding::Provenance,
    error::{Error, Result, SqlState},
    guard,
    record::freeze::freeze,
    store::{CaseLock, decisions},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    seq: i64,
    snapshot_id: Hash,
}

pub fn review(caller: &Caller, case_id: &str, seq: i64, mut reviewed: Reviewed, read: Option<&str>) -> Result<Receipt> {
    let (verdict, read) = (reviewed.verdict.trim().to_lowercase(), read.filter(|read| !read.is_empty()));
    if !Reviewed::VERDICTS.contains(&&*verdict) {
        let message = format!("verdict must be 'upheld' or 'overturned', not {}", quoted(&reviewed.verdict));
        return Err(Error::bad_argument(message));
    }
    if verdict == Reviewed::UPHELD && read.is_none() {
        return Err(Error::bad_argument("a decision is upheld against a state that the reviewer has read")
            .hint("Pass the case's credence_current_hash, from when it was shown, as read."));
    }
    reviewed.verdict = verdict;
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
    let remedy = "Show the reviewer the case again, and pass its credence_current_hash, without meta, as read.";
    read.map(|read| guard::check_read(&frozen, read, None)).transpose().map_err(|stale| stale.hint(remedy))?;
    let snapshot_id = frozen.receipt.id;
    Ok(Receipt { seq: decisions::record_review(&lock, seq, snapshot_id, &reviewed)?, snapshot_id })
}
