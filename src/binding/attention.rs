//! Finds the cases that need a person, without reading each case.

use std::collections::BTreeSet;

use credence_core::text::quoted;

use super::{Bindings, Section, Sight, Source, require_unrewritten};
use crate::{
    error::{Error, Result},
    pg::{self, scope},
    store::CaseId,
};

/// The relation is read as its owner, as a freeze reads it, so that no policy on it can hide a hold from the list.
pub fn cases_that_are(state: &str, sight: Sight) -> Result<BTreeSet<CaseId>> {
    let bindings = Bindings::load()?;
    let cases = bindings.cases()?;
    let (section, condition) = match state {
        "live" => return cases.all(sight)?.into_iter().map(|(case_id, outcome)| outcome.map(|()| case_id)).collect(),
        "held" => (Section::Holds, "released IS NOT TRUE"),
        "overdue" => (Section::Obligations, "due_at::timestamptz < now()"),
        _ => return Err(Error::bad_argument(format!("a case is live, held or overdue, not {}", quoted(state)))),
    };
    if sight == Sight::Own {
        // A role that may not select from the cases gets that error, whether or not any case is held.
        cases.caller_sees(None)?;
    }
    let unrecorded = |what: &str| Err(Error::wrong_state(format!("the ledger does not record {what}")));
    let binding = match bindings.source(section)? {
        Source::NotRecorded => return unrecorded(section.name()),
        Source::Empty => return Ok(BTreeSet::new()),
        Source::Bound(binding) => binding,
    };
    if section == Section::Obligations && !binding.optional_columns.contains(&"due_at") {
        return unrecorded("when obligations are due");
    }
    binding.all_relations().try_for_each(require_unrewritten)?;
    let sql = format!("SELECT DISTINCT case_id::text FROM {} WHERE case_id IS NOT NULL AND {condition}", binding.name);
    let read = || binding.as_its_owner(|| pg::query_all(&sql, &[], |row| Ok(row.at(0).string())));
    let named = scope::with_settings(scope::PLAIN_FORMATS, read)?;
    let reached = named.iter().filter_map(|text| pg::in_scratch_memory(|| cases.find(text, sight)).transpose());
    reached.map(|case| Ok(case?.id)).collect()
}
