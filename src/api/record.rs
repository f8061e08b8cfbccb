//! The format, the content of events, reviews, and what is kept for the views.

use credence_core::journal::content::Reviewed;

use crate::{
    access::Caller,
    error::Result,
    oversight,
    pg::{
        self, Call, Reply, Value,
        scope::{self, Instant},
    },
    record::hold_events,
    store::{self, format, index, journal, sweep},
};

pub fn format(_: &Call) -> Result<Reply> {
    format::current().map(Reply::Integer)
}

pub fn upgrade_history(_: &Call) -> Result<Reply> {
    Caller::administrator("set the format")?;
    scope::at(Instant::Fresh, || hold_events::note_uncounted().and_then(|()| index::upgrade())).map(|()| Reply::Void)
}

pub fn require_level(call: &Call) -> Result<Reply> {
    Caller::with_level(&call.required(0, "level")?.text(), &call.required(1, "action")?.text()).map(|_| Reply::Void)
}

pub fn event_content(call: &Call) -> Result<Reply> {
    let caller = Caller::reader("read the content of an event")?;
    let (case_id, seq) = (call.required(0, "case_id")?.text(), call.required(1, "seq")?.bigint());
    scope::at(Instant::Statement, || journal::content_of(&caller.stored_case(&case_id)?, seq)).map(Reply::Json)
}

pub fn review(call: &Call) -> Result<Reply> {
    let caller = Caller::with_level("reviewer", "review a decision")?.require_person("review a decision")?;
    let (case_id, seq) = (call.required(0, "case_id")?.text(), call.required(1, "decision_seq")?.bigint());
    let reviewed =
        Reviewed { verdict: call.required(2, "verdict")?.string(), note: call.optional(3).map(Value::string) };
    Ok(Reply::json(&oversight::review(&caller, &case_id, seq, reviewed, call.optional(4).map(Value::text).as_deref())?))
}

pub fn sweep(_: &Call) -> Result<Reply> {
    Caller::administrator("sweep")?;
    oversight::sweep(false).map(Reply::Bigint)
}

pub fn sweep_cases(call: &Call) -> Result<Reply> {
    Caller::administrator("sweep")?;
    oversight::sweep(call.required(0, "every_case")?.bool()).map(Reply::Bigint)
}

pub fn last_sweep(_: &Call) -> Result<Reply> {
    Caller::reader("ask when the last sweep ran")?;
    scope::at(Instant::Statement, sweep::last).map(Reply::Timestamp)
}

pub fn reindex(call: &Call) -> Result<Reply> {
    // The update from 0.1.0 to 0.2.0 calls this. The index is built in the second step of the upgrade.
    if !format::has_newest_sql() {
        return if pg::is_running_extension_script() { Ok(Reply::Bigint(0)) } else { Err(format::needs_update()) };
    }
    let caller = Caller::administrator("reindex")?;
    pg::require_writable("reindex")?;
    let Some(case_id) = call.optional(0).map(Value::text) else { return index::build_missing().map(Reply::Bigint) };
    let case_id = scope::at(Instant::Fresh, || caller.stored_case(&case_id))?;
    index::rebuild(&sweep::lock_between_sweeps(&case_id)?).map(|()| Reply::Bigint(1))
}

pub fn empty_test_store(_: &Call) -> Result<Reply> {
    store::empty_for_tests(Caller::writer("reset a test database")?.is_administrator).map(|()| Reply::Void)
}
