//! Reading a case, asking a person, and what people answer and correct.

use credence_core::{
    Json,
    assess::Scope,
    canonical::check_limits,
    changes,
    history::Saying,
    journal::content::{Answered, Proposed},
    payload::Status,
};

use crate::{
    access::Caller,
    binding::Provenance,
    error::Result,
    oversight::{self, KnownCorrections},
    pg::{
        Call, Reply, Value,
        scope::{self, Instant},
    },
    questions,
    views::{self, Viewer},
};

/// JSON's null if the argument is NULL.
fn json(call: &Call, position: usize, name: &str) -> Result<Json> {
    Ok(call.limited_json(position, name)?.unwrap_or_default())
}

fn terms(call: &Call, position: usize) -> Result<Json> {
    Ok(changes::object_or_as_given("detail", json(call, position, "detail")?)?)
}

/// A text for the journal, which has the limit of any value there.
fn words(text: Value, name: &str) -> Result<String> {
    let text = text.string();
    check_limits(Json::of(&text).as_bytes(), || name.into())?;
    Ok(text)
}

fn optional_words(call: &Call, position: usize, name: &str) -> Result<Option<String>> {
    call.optional(position).map(|text| words(text, name)).transpose()
}

pub fn read(call: &Call) -> Result<Reply> {
    let (caller, case_id) = (Caller::reader("read a case")?, call.required(0, "case_id")?.text());
    let provenance = Provenance { meta: call.limited_json(1, "meta")?, host: None };
    let scope = Some(json(call, 2, "scope")?).filter(|scope| !scope.is_null());
    let scope = scope.as_ref().map(Scope::from_json).transpose()?;
    Ok(Reply::json(&questions::read(&caller, &case_id, provenance, scope.as_ref())?))
}

pub fn propose(call: &Call) -> Result<Reply> {
    let (caller, case_id) = (Caller::writer("propose")?, call.required(0, "case_id")?.text());
    let proposed = Proposed {
        step: call.required(1, "step")?.string(),
        outcome: words(call.required(2, "outcome")?, "outcome")?,
        scope: json(call, 5, "scope")?,
        detail: terms(call, 6)?,
        reason: optional_words(call, 7, "reason")?,
    };
    let (read, meta) = (call.required(3, "read")?.text(), call.limited_json(4, "meta")?);
    Ok(Reply::json(&oversight::propose(&caller, &case_id, &proposed, &read, meta)?))
}

pub fn answer(call: &Call) -> Result<Reply> {
    let caller = Caller::with_level("reviewer", "answer a proposal")?.require_person("answer a proposal")?;
    let (case_id, seq) = (call.required(0, "case_id")?.text(), call.required(1, "proposal_seq")?.bigint());
    let answered = Answered {
        verdict: call.required(2, "verdict")?.string(),
        note: optional_words(call, 4, "note")?,
        detail: terms(call, 5)?,
    };
    Ok(Reply::json(&oversight::answer(&caller, &case_id, seq, answered, call.optional(3).map(Value::text).as_deref())?))
}

/// It reads at the latest instant, so that a transaction with an older snapshot does not miss a hold.
pub fn may_act(call: &Call) -> Result<Reply> {
    let viewer = Viewer::current()?;
    let Some((case_id, seq)) = call.optional(0).zip(call.optional(1)) else { return Ok(Reply::Bool(false)) };
    scope::at(Instant::Latest, || views::may_act(&viewer, &case_id.text(), seq.bigint())).map(Reply::Bool)
}

pub fn result_of_decision(call: &Call) -> Result<Reply> {
    let (viewer, table) = (Viewer::current()?, call.required(0, "decisions")?.oid());
    let (case_id, step) = (call.required(1, "case_id")?.text(), call.required(2, "step")?.text());
    let is_replay = call.required(3, "is_replay")?.bool();
    let result =
        scope::at(Instant::Latest, || oversight::result_of_decision(&viewer, table, (&case_id, &step), is_replay))?;
    Ok(Reply::Json(result.as_ref().map(Json::of)))
}

pub fn correct(call: &Call) -> Result<Reply> {
    let caller = Caller::with_level("overseer", "correct a case")?.require_person("correct a case")?;
    let (schema_name, case_id) = (call.required(0, "schema_name")?.text(), call.required(1, "case_id")?.text());
    let (changes, read) = (call.required(2, "changes")?.json()?, call.required(3, "read")?.text());
    let note = optional_words(call, 4, "note")?;
    Ok(Reply::json(&oversight::correct(&caller, (&schema_name, &case_id), &changes, &read, note)?))
}

pub fn correction_in_the_way(call: &Call) -> Result<Reply> {
    let (case_id, kind) =
        (call.required(0, "case_id")?.text(), Json::of(&call.required(1, "kind")?.text()).decode("kind")?);
    let text = |position| call.optional(position).map(Value::string);
    let opened = || {
        let value = call.optional(5).map(Value::json).transpose()?;
        let status = text(6).as_deref().and_then(Status::parse);
        Ok(value.map(|value| Saying { subject: text(3), key: text(4), value, status }))
    };
    call.with_memory(|known: &mut KnownCorrections| known.in_the_way(&case_id, kind, text(2), opened)).map(Reply::Text)
}
