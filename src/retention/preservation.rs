//! The legal hold that keeps a case's record from being erased.

use credence_core::{
    Json,
    canonical::MAX_VALUE_BYTES,
    journal::{PreservationDetail, content::Preserved, kind},
    render::phrases::count,
    text::quoted,
};

use crate::{
    access::Caller,
    binding::{Provenance, ready_made::ReadyMade},
    error::{Error, Result, SqlState},
    pg::{
        self,
        scope::{self, Instant},
    },
    record::freeze::freeze,
    store::{
        CaseId, CaseLock, as_owner,
        contents::Stored,
        journal::{self, NewEvent},
    },
};

/// Freezes the case first, so that later writes cannot change what is kept. If the freeze fails, the case is preserved
/// anyway.
pub fn preserve(caller: &Caller, case_id: &CaseId, reason: String) -> Result<()> {
    // This fails only if the table's owner cannot read it. The freeze then fails too, and gives the warning.
    drop(pg::attempt(|| keep_from_deletion(case_id)));
    let frozen = pg::attempt(|| freeze(caller, case_id, "preservation", Provenance::default()));
    if let Some(cause) = frozen.err().filter(|cause| cause.code != SqlState::NOT_FOUND) {
        let message = format!("case {} is preserved, but could not be frozen", quoted(case_id));
        let hint = "Until it is frozen, changes to the ledger are not kept. Run credence_check().";
        pg::warn(Error::new(SqlState::WARNING, message).detail(cause.in_full()).hint(hint));
    }
    record(case_id, kind::PRESERVED, reason).map(drop)
}

/// Takes turns with a `DELETE` from the ready-made ledger, whose trigger then sees the preservation.
fn keep_from_deletion(case_id: &CaseId) -> Result<()> {
    let Some(cases) = scope::at(Instant::Fresh, ReadyMade::find)?.and_then(|ledger| ledger.table("cases")) else {
        return Ok(());
    };
    let sql = format!("SELECT FROM {} WHERE case_id = $1 FOR KEY SHARE", cases.name());
    scope::as_role(cases.owner, &[], || pg::execute(&sql, &[case_id.sql()]))
}

pub fn unpreserve(case_id: &CaseId, reason: String) -> Result<()> {
    if let left @ 1.. = record(case_id, kind::UNPRESERVED, reason)? {
        let left = count(left as usize, "more preservation");
        pg::notice(format!("case {} is still preserved: it has {left}", quoted(case_id)));
    }
    Ok(())
}

pub(super) fn require_unpreserved(lock: &CaseLock) -> Result<()> {
    as_owner(|| pg::execute("SELECT credence.require_unpreserved($1)", &[lock.case_id.sql()]))
}

/// Returns how many preservations that leaves.
fn record(case_id: &CaseId, event: &str, reason: String) -> Result<i64> {
    let lock = CaseLock::take(case_id)?;
    let before = scope::at(Instant::Fresh, || journal::preservations(case_id))?;
    let after = if event == kind::PRESERVED { before + 1 } else { before - 1 };
    if after < 0 {
        return Err(Error::wrong_state(format!("case {} is not preserved", quoted(case_id))));
    }
    let content = Stored::new(&Preserved { reason })?;
    if content.content.value.as_bytes().len() > MAX_VALUE_BYTES {
        return Err(Error::new(SqlState::PAST_LIMIT, "the reason is larger than 16 MiB"));
    }
    let detail = Some(Json::of(&PreservationDetail::new(content.hash(), before, after)));
    lock.append(NewEvent { detail, content: Some(&content), ..NewEvent::of(event) }).map(|_| after)
}
