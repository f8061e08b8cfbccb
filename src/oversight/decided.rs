//! What `ledger.decide` tells its caller, who acts on it.

use credence_core::{Json, history::terms::DETAIL, journal::content::Decided};
use serde::Serialize;

use crate::{
    error::{Error, Result},
    guard::refusal,
    pg::Oid,
    store::{
        contents, decisions,
        index::{self, facts},
    },
    views::{self, Viewer},
};

/// The outcome and the detail are left out if the record does not have them.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FirstResult {
    decision_seq: i64,
    snapshot_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<Json>,
    may_act: bool,
}

/// None if the journal has no decision for the step. A replay passes no gate, so it is refused here if a person has said
/// no since.
pub fn result_of_decision(
    viewer: &Viewer,
    table: Oid,
    (case_id, step): (&str, &str),
    is_replay: bool,
) -> Result<Option<FirstResult>> {
    let caller = &viewer.reach.caller;
    let case = caller.cases()?.find(case_id, caller.sight_to_read())?.ok_or_else(|| Error::no_such_case(case_id))?;
    let key = Json::of(&serde_json::json!({"case_id": case_id, "step": step}));
    let Some((seq, snapshot_id)) = decisions::first_of_row(&case.id, table, &key)? else { return Ok(None) };
    let (decision, now) = (facts::find(&case.id, seq)?.map(|facts| facts.decision), viewer.now(&case.id)?);
    // An index is dropped a case at a time, so another case that lacks one does not stop this decision.
    if decision.is_none() {
        index::require_whole()?;
    }
    let may_act = decision.as_ref().is_some_and(|decision| views::may_act_on(&case.id, decision, &now));
    let decision = decision.unwrap_or_default();
    if is_replay {
        let said = [format!("This step was decided earlier, as decision {seq}. Do not act on it.")];
        if let Some(oversight) = now.ok().and_then(|live| live.oversight).filter(|it| it.held) {
            return Err(refusal::with_reasons(refusal::held(&case.id, &oversight), &said, false));
        }
        if decision.is_overturned() {
            return Err(refusal::with_reasons(refusal::overturned(&case.id, decision)?, &said, false));
        }
    }
    let first = contents::get(&case.id, seq)?.and_then(|content| content.read::<Decided>());
    let detail = first.as_ref().and_then(|first| first.row.members().remove(DETAIL));
    // Nobody may act on the first detail once the decision has another.
    let is_as_first = decision.amended.is_none()
        || contents::last_row(&case.id, &decision)?.is_none_or(|row| row.members().remove(DETAIL) == detail);
    let outcome = first.map(|first| first.outcome).filter(|outcome| !outcome.is_null());
    Ok(Some(FirstResult { decision_seq: seq, snapshot_id, outcome, detail, may_act: may_act && is_as_first }))
}
