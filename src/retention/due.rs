//! Which cases are old enough to expire. `store::ages` has what a case's age counts from.

use credence_core::{Json, diff::State, payload::Field};

use super::Clearing;
use crate::{
    binding::{Ledger, Provenance},
    error::Result,
    pg::{self, Sql, scope},
    store::{CaseId, chunks::CaseChunks, journal},
};

pub struct Due {
    pub case_id: CaseId,
    pub is_preserved: bool,
    /// True if the time of its last write is not known. It is then due only if it [`is_as_last_frozen`].
    pub may_be_younger: bool,
}

/// The cases that have a journal, and with `clearing` also the ledger's others.
pub fn all(before: i64, clearing: Option<&Clearing>) -> Result<Vec<Due>> {
    let journalled = "SELECT case_id COLLATE \"default\", false FROM credence.heads WHERE seq > 0";
    let with_ledger = |Clearing { cases, .. }: &Clearing| {
        format!(
            "SELECT case_id, bool_or(is_in_ledger) FROM ({journalled} UNION ALL SELECT case_id, true FROM {cases}) \
            AS known (case_id, is_in_ledger) GROUP BY case_id"
        )
    };
    among(&clearing.map_or(journalled.into(), with_ledger), &[Sql::Timestamp(before)])
}

pub fn still(case_id: &CaseId, before: i64, clearing: Option<&Clearing>) -> Result<Option<Due>> {
    let in_ledger = |Clearing { cases, .. }: &Clearing| format!("EXISTS (SELECT FROM {cases} WHERE case_id = $2)");
    let only = format!("SELECT $2, {}", clearing.map_or("false".into(), in_ledger));
    Ok(among(&only, &[Sql::Timestamp(before), case_id.sql()])?.pop())
}

fn among(cases: &str, parameters: &[Sql]) -> Result<Vec<Due>> {
    let sql = include_str!("../../sql/queries/due.sql").replace("(:cases)", &format!("({cases})"));
    let read = |row: &pg::Row| {
        Ok(Due { case_id: CaseId::found(row, 0), is_preserved: row.at(1).bool(), may_be_younger: row.at(2).bool() })
    };
    scope::as_caller(|| pg::execute_all(&sql, parameters, read))
}

/// Whether the live state is the last snapshot, apart from its meta and host state, which are not the ledger's.
pub fn is_as_last_frozen(ledger: &Ledger, case_id: &CaseId) -> Result<bool> {
    let (Some(id), chunks) = (journal::frozen_last(case_id)?, CaseChunks::of(case_id)?) else { return Ok(false) };
    let frozen = chunks.find(id);
    let field = |field| frozen.as_ref().map_or(Ok(None), |frozen| State::Chunked(frozen).value::<Json>(field));
    let provenance = Provenance { meta: field(Field::Meta)?, host: Some(field(Field::Host)?.unwrap_or_default()) };
    Ok(ledger.read(case_id, provenance)?.is_some_and(|live| live.payload.id() == id))
}
