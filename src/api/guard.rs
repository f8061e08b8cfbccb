//! Guards, and decisions that are recorded by hand.

use credence_core::Json;

use crate::{
    access::Caller,
    error::Result,
    guard,
    pg::{Call, Reply},
};

pub fn guard_row(call: &Call) -> Result<Reply> {
    guard::fire(&call.trigger()?)
}

pub fn register(call: &Call) -> Result<Reply> {
    guard::register(call.required(0, "table_name")?.oid()).map(|()| Reply::Void)
}

pub fn note_earlier_rows(call: &Call) -> Result<Reply> {
    Caller::administrator("set the format")?;
    guard::note_earlier_rows(call.required(0, "table_name")?.oid()).map(|()| Reply::Void)
}

pub fn unguard(call: &Call) -> Result<Reply> {
    guard::unguard(call.required(0, "table_name")?).map(|()| Reply::Void)
}

pub fn record_decision(call: &Call) -> Result<Reply> {
    record(call, &Caller::current(), None)
}

pub fn record_decision_with_content(call: &Call) -> Result<Reply> {
    let caller = Caller::writer("record a decision")?;
    record(call, &caller, Some(call.required(3, "content")?.limited_json("content")?))
}

fn record(call: &Call, caller: &Caller, content: Option<Json>) -> Result<Reply> {
    let (id, table) = (call.required(0, "snapshot_id")?.text().parse()?, call.required(1, "decision_table")?.string());
    let key = call.required(2, "decision_key")?.limited_json("decision_key")?;
    guard::record_decision(caller, id, table, key, content).map(|()| Reply::Void)
}
