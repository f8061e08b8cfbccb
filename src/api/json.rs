//! Functions that compute on their arguments alone.

use credence_core::{Hash, changes, text};

use crate::{
    error::Result,
    pg::{self, Call, Reply},
};

pub fn canonical(call: &Call) -> Result<Reply> {
    let canonical = String::from_utf8(call.required(0, "value")?.canonical());
    Ok(Reply::Text(Some(canonical.expect("the text of a UTF-8 database is UTF-8"))))
}

pub fn hash(call: &Call) -> Result<Reply> {
    Ok(Reply::text(Hash::of(&call.required(0, "value")?.canonical())))
}

/// Lets the ready-made ledger refuse on write the values that a freeze would refuse.
pub fn check_value(call: &Call) -> Result<Reply> {
    call.limited_json(0, "the value of a claim").map(|_| Reply::Void)
}

pub fn check_meta(call: &Call) -> Result<Reply> {
    call.limited_json(0, "the meta of a source").map(|_| Reply::Void)
}

pub fn tidy_changes(call: &Call) -> Result<Reply> {
    Ok(Reply::Json(Some(changes::tidy(&call.required(0, "changes")?.json()?)?)))
}

pub fn fingerprint(call: &Call) -> Result<Reply> {
    Ok(Reply::text(changes::fingerprint(&call.required(0, "changes")?.json()?)?))
}

pub fn respell(call: &Call) -> Result<Reply> {
    let known = call.required(1, "known")?.json()?.decode("names")?;
    Ok(Reply::Json(Some(changes::respell(&call.required(0, "changes")?.json()?, known)?)))
}

pub fn refs_of_changes(call: &Call) -> Result<Reply> {
    Ok(Reply::json(&changes::refs(&call.required(0, "changes")?.json()?, pg::random_bytes)?))
}

pub fn plan_claims(call: &Call) -> Result<Reply> {
    Ok(Reply::json(&changes::plan_claims(&call.required(0, "changes")?.json()?)?))
}

pub fn read_detail(call: &Call) -> Result<Reply> {
    Ok(Reply::Json(call.limited_json(0, "detail")?.map(|it| changes::object_or_as_given("detail", it)).transpose()?))
}

pub fn quoted(call: &Call) -> Result<Reply> {
    Ok(Reply::Text(call.optional(0).map(|text| text::quoted(&text.text()))))
}

pub fn folded(call: &Call) -> Result<Reply> {
    Ok(Reply::Text(call.optional(0).map(|text| text::folded(&text.text()))))
}
