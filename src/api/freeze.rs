//! Freezing a case, and reading its live state without storing it.

use credence_core::payload::Payload;

use crate::{
    access::Caller,
    binding::Provenance,
    error::Result,
    pg::{Call, Reply},
    record::freeze,
};

/// Reads meta and host from two consecutive arguments.
pub fn provenance(call: &Call, position: usize) -> Result<Provenance> {
    Ok(Provenance { meta: call.limited_json(position, "meta")?, host: call.limited_json(position + 1, "host")? })
}

pub fn snapshot(call: &Call) -> Result<Reply> {
    let (case_id, trigger) = (call.required(0, "case_id")?.text(), call.required(1, "trigger")?.text());
    Ok(Reply::json(&freeze::freeze(&Caller::current(), &case_id, &trigger, provenance(call, 2)?)?.receipt))
}

fn current(call: &Call) -> Result<Payload> {
    freeze::current(&call.required(0, "case_id")?.text(), provenance(call, 1)?)
}

pub fn current_payload(call: &Call) -> Result<Reply> {
    Ok(Reply::JsonText(current(call)?.canonical().to_vec()))
}

pub fn current_hash(call: &Call) -> Result<Reply> {
    Ok(Reply::text(current(call)?.id()))
}
