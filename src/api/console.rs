//! What the console reads besides the views.

use crate::{
    access::Caller,
    audit, binding,
    error::Result,
    pg::{
        self, Call, Reply, Sql,
        scope::{self, Instant},
    },
};

pub fn record_of(call: &Call) -> Result<Reply> {
    let (caller, case_id) = (Caller::reader("read a case's record")?, call.required(0, "case_id")?.text());
    call.rows(|rows| {
        let mut emit = |line: &str| rows.push(&[Sql::Text(line)]).unwrap_or_else(|error| pg::raise(error));
        scope::at(Instant::Statement, || audit::export(&caller.stored_case(&case_id)?, &mut emit))
    })
}

pub fn cases_that_are(call: &Call) -> Result<Reply> {
    let (caller, state) = (Caller::reader("list cases")?, call.required(0, "state")?.text());
    let found = scope::at(Instant::Statement, || binding::cases_that_are(&state, caller.sight_to_read()))?;
    call.rows(|rows| found.iter().try_for_each(|case_id| rows.push(&[Sql::Text(case_id)])))
}

pub fn queue_lags(_: &Call) -> Result<Reply> {
    Caller::reader("read the reports")?;
    let lag = scope::at(Instant::Statement, || binding::Tracking::now().map_or(Ok(None), |tracking| tracking.lag()))?;
    Ok(Reply::Text(lag.map(|lag| if lag.is_old { "old" } else { "recent" }.into())))
}
