//! Functions that compute on their arguments alone.

use credence_core::Hash;

use crate::{
    error::Result,
    pg::{Call, Reply},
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

pub fn check_changes(call: &Call) -> Result<Reply> {
    credence_core::changes::check(&call.required(0, "changes")?.json()?)?;
    Ok(Reply::Void)
}

pub fn folded(call: &Call) -> Result<Reply> {
    Ok(Reply::Text(call.optional(0).map(|text| credence_core::text::folded(&text.text()))))
}
