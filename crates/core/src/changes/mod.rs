//! The batch of changes that `ledger.apply` takes, as models really write it.

mod loose;
mod meaning;
mod plan;
mod refs;
mod spelling;
mod tidy;

use std::collections::BTreeMap;

pub use loose::object_or_as_given;
pub use meaning::fingerprint;
pub use plan::plan_claims;
pub use refs::refs;
pub use spelling::respell;
pub use tidy::tidy;

use crate::{Json, Result, interrupt::Cancellable};

/// The JSON Schema of a batch.
pub const SCHEMA: &str = include_str!("../../../../schemas/changes.schema.json");
/// The same for strict structured output: every member is required, and no object or list is left open.
pub const STRICT_SCHEMA: &str = include_str!("../../../../schemas/changes.strict.schema.json");

type Members = BTreeMap<String, Json>;

/// The items of one of a tidy batch's lists of objects.
fn items(batch: &Members, list: &str) -> Result<Vec<Members>> {
    let items: Vec<Json> = batch.get(list).map(|items| items.decode(list)).transpose()?.unwrap_or_default();
    Ok(items.iter().cancellable().map(Json::members).collect())
}

fn text_of(item: &Members, name: &str) -> Option<String> {
    item.get(name)?.as_text()
}
