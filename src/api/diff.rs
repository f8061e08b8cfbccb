//! Stored payloads, and the diff in each of its forms.

use credence_core::{diff::Diff, payload::StateRef};

use crate::{
    error::{Error, Result},
    pg::{Call, Reply, Value},
    questions, views,
};

pub(super) fn state_ref(value: Value) -> Result<StateRef> {
    Ok(if value.is_jsonb() { StateRef::from_json(&value.json()?)? } else { StateRef::from_text(&value.text())? })
}

pub fn payload(call: &Call) -> Result<Reply> {
    let StateRef::Id(id) = state_ref(call.required(0, "id")?)? else {
        return Err(Error::bad_argument("credence_payload takes a snapshot id or a receipt, not a payload"));
    };
    questions::payload(id).map(Reply::JsonText)
}

pub fn diff(call: &Call) -> Result<Reply> {
    let (a, b) = (state_ref(call.required(0, "a")?)?, state_ref(call.required(1, "b")?)?);
    Ok(Reply::json(&questions::diff(&a, &b, call.optional(2).map(Value::oid))?))
}

fn given_diff(call: &Call) -> Result<Diff> {
    Ok(Diff::from_json(&call.required(0, "diff")?.json()?)?)
}

pub fn render(call: &Call) -> Result<Reply> {
    Ok(Reply::Text(Some(credence_core::render::render(&given_diff(call)?))))
}

pub fn rows(call: &Call) -> Result<Reply> {
    let diff = given_diff(call)?;
    call.rows(|rows| diff.rows().try_for_each(|row| rows.push(&views::rows::diff_columns(&row))))
}
