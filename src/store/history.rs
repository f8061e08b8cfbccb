//! A case's history, replayed from its journal. This needs no index, and works with the SQL of 0.2.0 too.

use credence_core::history::{Decision, Decisions, Event, Holds, Kept};

use super::{
    CaseId, as_owner, format,
    journal::{self, AFTER_ENTRY, ENTRY},
};
use crate::{
    error::Result,
    pg::{self, Sql},
};

/// The holds that have events.
pub fn holds(case_id: &CaseId) -> Result<Holds> {
    let sql = format!(
        "SELECT {ENTRY}, (SELECT content FROM credence.contents WHERE case_id = $1 AND seq = events.seq) \
        FROM credence.events WHERE case_id = $1 AND event LIKE 'hold.%' ORDER BY seq"
    );
    let content = |row: &pg::Row| row.get(AFTER_ENTRY).map(pg::Value::json).transpose();
    let rows =
        as_owner(|| pg::query_all(&sql, &[case_id.sql()], |row| Ok((journal::entry(case_id, row)?, content(row)?))))?;
    let events: Vec<_> = rows.iter().map(|(entry, content)| Event { entry, content: content.as_ref() }).collect();
    Ok(Holds::of(&events, |_| Kept::NotRecorded))
}

/// How many of the case's holds had lost their rows before the upgrade to format 3. They do not count, so that the case
/// keeps the hash that it had. None until that upgrade, when no such hold counts.
pub fn uncounted_holds(case_id: &CaseId) -> Result<Option<usize>> {
    if format::current()? < format::NEWEST {
        return Ok(None);
    }
    let sql = "SELECT holds FROM credence.uncounted_holds WHERE case_id = $1";
    Ok(as_owner(|| pg::query_one(sql, &[case_id.sql()], |row| Ok(row.at(0).bigint() as usize)))?.or(Some(0)))
}

pub fn note_uncounted_holds(case_id: &CaseId, holds: usize) -> Result<()> {
    let sql = "INSERT INTO credence.uncounted_holds VALUES ($1, $2) ON CONFLICT DO NOTHING";
    as_owner(|| pg::execute(sql, &[case_id.sql(), Sql::Bigint(holds as i64)]))
}

pub fn cases_with_holds() -> Result<Vec<CaseId>> {
    let sql = "SELECT DISTINCT case_id FROM credence.events WHERE event LIKE 'hold.%'";
    as_owner(|| pg::query_all(sql, &[], |row| Ok(CaseId::found(row, 0))))
}

/// No content is read, so these have no outcome, scope, mark or verdict of a review. The index has those.
pub fn bare_decisions(case_id: &CaseId) -> Result<Vec<Decision>> {
    let sql = format!(
        "SELECT {ENTRY} FROM credence.events WHERE case_id = $1 AND event LIKE 'decision.%' \
        UNION ALL SELECT {ENTRY} FROM credence.events WHERE case_id = $1 AND event = 'case.erased' ORDER BY seq"
    );
    let mut decisions = Decisions::default();
    let follow = |row: &pg::Row| {
        journal::entry(case_id, row).map(|entry| decisions.follow(Event { entry: &entry, content: None }, |_| None))
    };
    as_owner(|| pg::query(&sql, &[case_id.sql()], follow))?;
    Ok(decisions.finish())
}
