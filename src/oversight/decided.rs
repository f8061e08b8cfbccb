//! What `ledger.decide` tells its caller, who acts on it.

use credence_core::{
    Json,
    history::terms::DETAIL,
    journal::content::{Amended, Decided},
};
use serde::Serialize;

use crate::{
    error::{Error, Result},
    guard::refusal,
    store::{contents, index::facts},
    views::{self, Viewer},
};

/// The outcome and the detail are left out if the record does not have them.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FirstResult {
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<Json>,
    may_act: bool,
}

/// A replay passes no gate, so it is refused here if a person has said no since.
pub fn result_of_decision(viewer: &Viewer, case_id: &str, seq: i64, is_replay: bool) -> Result<FirstResult> {
    let caller = &viewer.reach.caller;
    let case = caller.cases()?.find(case_id, caller.sight_to_read())?.ok_or_else(|| Error::no_such_case(case_id))?;
    let may_act = views::may_act(viewer, case_id, seq)?;
    let decision = facts::find(&case.id, seq)?.map(|facts| facts.decision).unwrap_or_default();
    let replayed = |refusal: Error| {
        let said = format!("This step was decided earlier, as decision {seq}. Do not act on it.");
        Error { detail: Some(Vec::from_iter(refusal.detail.into_iter().chain([said])).join("\n")), ..refusal }
    };
    if is_replay && !may_act {
        if let Some(oversight) = viewer.now(&case.id)?.ok().and_then(|live| live.oversight).filter(|it| it.held) {
            return Err(replayed(refusal::held(&case.id, &oversight)));
        }
        if decision.is_overturned() {
            return Err(replayed(refusal::overturned(&case.id, decision)?));
        }
    }
    let first = contents::get(&case.id, seq)?.and_then(|content| content.read::<Decided>());
    let detail = first.as_ref().and_then(|first| first.row.members().remove(DETAIL));
    // Nobody may act on the first detail once the decision has another.
    let amendment = decision.amended.map(|(seq, _)| contents::get(&case.id, seq)).transpose()?.flatten();
    let is_as_first =
        amendment.and_then(|it| it.read::<Amended>()).is_none_or(|it| it.row.members().remove(DETAIL) == detail);
    let outcome = first.map(|first| first.outcome).filter(|outcome| !outcome.is_null());
    Ok(FirstResult { outcome, detail, may_act: may_act && is_as_first })
}
