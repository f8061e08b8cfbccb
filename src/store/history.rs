//! A case's history, replayed from its journal. This needs no index, and works with the SQL of 0.2.0 too.

use credence_core::history::{Decision, Decisions, Event, Holds, Kept};

use super::{
    CaseId, as_owner,
    journal::{self, AFTER_ENTRY, ENTRY},
};
use crate::{error::Result, pg};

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

/// No content is read, so these have no outcome, no scope and no verdict of a review. The index has those.
pub fn bare_decisions(case_id: &CaseId) -> Result<Vec<Decision>> {
    let sql = format!(
        "SELECT {ENTRY} FROM credence.events WHERE case_id = $1 AND event LIKE 'decision.%' \
        UNION ALL SELECT {ENTRY} FROM credence.events WHERE case_id = $1 AND event = 'case.erased' ORDER BY seq"
    );
    let mut decisions = Decisions::default();
    let follow = |row: &pg::Row| {
        journal::entry(case_id, row).map(|entry| decisions.follow(Event { entry: &entry, content: None }))
    };
    as_owner(|| pg::query(&sql, &[case_id.sql()], follow))?;
    Ok(decisions.finish())
}
