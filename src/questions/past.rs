//! What a case was at earlier times.

use credence_core::diff::{AnswerTrail, State};

use crate::{
    access::Caller,
    error::{Result, SqlState},
    pg::{
        Rows, Sql,
        scope::{self, Instant},
    },
    store::{chunks::CaseChunks, journal},
};

/// The id of the state last frozen at that time.
pub fn as_of(case_id: &str, at: i64) -> Result<Option<String>> {
    scope::at(Instant::Statement, || journal::frozen_as_of(&Caller::current().stored_case(case_id)?, at))
}

/// A row for each frozen change of one effective answer.
pub fn answer_trail(case_id: &str, (subject, key): (&str, &str), after_seq: i64, rows: &mut Rows) -> Result<()> {
    scope::at(Instant::Statement, || {
        let case_id = Caller::current().stored_case(case_id)?;
        let (chunks, freezes) = (CaseChunks::remembering(&case_id)?, journal::freezes(&case_id, after_seq)?);
        let open = |freeze: &journal::Freeze| {
            chunks.open(freeze.id).map_err(|error| match error.code {
                SqlState::WRONG_STATE => error.hint("Pass the seq of case.erased as after_seq, for the history since."),
                _ => error,
            })
        };
        let snapshots = freezes.iter().map(open).collect::<Result<Vec<_>>>()?;
        let mut trail = AnswerTrail::new(subject, key);
        for (freeze, snapshot) in freezes.iter().zip(&snapshots) {
            if trail.advance(State::Chunked(snapshot))? {
                let answer = trail.answer();
                rows.push(&[
                    Sql::Bigint(freeze.seq),
                    Sql::Timestamp(freeze.at),
                    Sql::Text(&freeze.id.to_string()),
                    Sql::text_or_null(answer.map(|answer| answer.status.name())),
                    Sql::json_or_null(answer.map(|answer| &answer.value)),
                    Sql::Bool(answer.is_some_and(|answer| answer.tied)),
                ])?;
            }
        }
        Ok(())
    })
}
