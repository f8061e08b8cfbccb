//! A case's history, replayed from its journal. This needs no index. It also works with the SQL of 0.2.0, so that a
//! hold can be placed before the extension is updated.

use std::collections::HashMap;

use credence_core::{
    Json,
    history::{Correction, Decision, Decisions, Event, Holds, Kept, Proposals, Turn},
    journal::{Entry, content::Reviewed},
};

use super::{
    CaseId, as_owner, format,
    journal::{self, AFTER_ENTRY, ENTRY},
};
use crate::{
    error::Result,
    pg::{self, Sql},
};

/// Gives `replay` the events that meet a condition, with their content. The condition must match that of a partial
/// index, or the whole journal is read.
fn with_events<T>(case_id: &CaseId, condition: &str, replay: impl FnOnce(&[Event]) -> T) -> Result<T> {
    let sql = format!(
        "SELECT {ENTRY}, (SELECT content FROM credence.contents WHERE case_id = $1 AND seq = events.seq) \
        FROM credence.events WHERE case_id = $1 AND ({condition}) ORDER BY seq"
    );
    let content = |row: &pg::Row| row.get(AFTER_ENTRY).map(pg::Value::json).transpose();
    let rows: Vec<(_, Option<Json>)> =
        as_owner(|| pg::query_all(&sql, &[case_id.sql()], |row| Ok((journal::entry(case_id, row)?, content(row)?))))?;
    Ok(replay(&Vec::from_iter(rows.iter().map(|(entry, content)| Event { entry, content: content.as_ref() }))))
}

/// The holds that have events.
pub fn holds(case_id: &CaseId) -> Result<Holds> {
    with_events(case_id, "event LIKE 'hold.%'", |events| Holds::of(events, |_| Kept::NotRecorded))
}

pub fn proposals(case_id: &CaseId) -> Result<Proposals> {
    with_events(case_id, "event = 'proposal.made' OR detail ? 'proposalSeq'", |events| {
        Proposals::of(events.iter().copied())
    })
}

pub fn corrections(case_id: &CaseId) -> Result<Vec<Correction>> {
    with_events(case_id, "event = 'case.corrected'", |events| events.iter().copied().map(Correction::of).collect())
}

/// The hash of the case's last correction, and whether it still has its content. It changes whenever [`corrections`] does.
pub fn last_correction(case_id: &CaseId) -> Result<Option<(String, bool)>> {
    let sql = "SELECT hash, EXISTS (SELECT FROM credence.contents WHERE case_id = $1 AND seq = events.seq OFFSET 0) \
        FROM credence.events WHERE case_id = $1 AND event = 'case.corrected' ORDER BY seq DESC LIMIT 1";
    as_owner(|| pg::query_one(sql, &[case_id.sql()], |row| Ok((row.at(0).string(), row.at(1).bool()))))
}

/// A `decision.reviewed`.
pub struct Review {
    pub decision_seq: i64,
    pub entry: Entry,
    /// None if they were erased.
    pub words: Option<Reviewed>,
}

pub fn reviews(case_id: &CaseId) -> Result<Vec<Review>> {
    let review = |event: &Event| {
        let (decision_seq, _) = Turn::of(event.entry).filter(|(_, turn)| *turn == Turn::Reviewed)?;
        Some(Review { decision_seq, entry: event.entry.clone(), words: event.read().into_shown() })
    };
    // Of the events of decisions, only a review has no key.
    let condition = "event LIKE 'decision.%' AND jsonb_hash(detail -> 'key') IS NULL";
    with_events(case_id, condition, |events| events.iter().filter_map(review).collect())
}

/// The note of each decision's last review, by the `seq` of the decision.
pub fn review_notes(case_id: &CaseId) -> Result<HashMap<i64, Option<String>>> {
    Ok(reviews(case_id)?.into_iter().map(|it| (it.decision_seq, it.words.and_then(|words| words.note))).collect())
}

/// How many of the case's holds had lost their rows before the upgrade to format 3. They are left out of `holdCount`,
/// so that the case keeps its hash. None before that upgrade, when every hold without a row is left out.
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

/// The case's decisions, from the journal alone. No content is read, so they lack their outcomes, scopes, marks and the
/// verdicts of their reviews. The index has those.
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
