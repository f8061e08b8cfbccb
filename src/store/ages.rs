//! `credence.last_writes` and `credence.cleared_cases`: how long a case has been left alone, and whether it is over.
//!
//! | a case counts from the latest of | which is in |
//! |---|---|
//! | its last event | the journal |
//! | its last tracked write | `credence.unswept`, until a sweep moves it to `credence.last_writes` |
//! | the time when it was found without one, unless its live state is its last snapshot | `credence.last_writes`, as presumed |

use credence_core::text::quoted;

use super::{CaseId, as_owner, was_never_written};
use crate::{
    error::{Error, Result},
    pg::{
        self, Sql,
        scope::{self, Instant},
    },
};

/// Reads the latest state at any isolation level, since a writer may have waited for the clearing to commit.
pub fn is_cleared(case_id: &CaseId) -> Result<bool> {
    let sql = "SELECT FROM credence.cleared_cases WHERE case_id = $1";
    let ask = || scope::at(Instant::Latest, || as_owner(|| pg::has_rows(sql, &[case_id.sql()])));
    Ok(!was_never_written(c"cleared_cases") && ask()?)
}

pub fn note_cleared(case_id: &CaseId) -> Result<()> {
    let sql = "INSERT INTO credence.cleared_cases VALUES ($1, $2) ON CONFLICT (case_id) DO UPDATE SET at = $2";
    as_owner(|| pg::execute(sql, &[case_id.sql(), Sql::Timestamp(pg::now())]))
}

pub fn takes_no_more(case_id: &CaseId) -> Error {
    Error::wrong_state(format!("case {} was erased", quoted(case_id)))
        .hint("Nothing more is recorded for it. New work needs a new case.")
}
