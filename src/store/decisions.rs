//! Decisions, which are rows of the journal.

use credence_core::{
    Hash, Json,
    diff::Outline,
    journal::{Decision, ReviewDetail, content::Reviewed, kind},
};

use super::{
    CaseId, CaseLock, as_owner,
    contents::Stored,
    index::{self, Facts, facts},
    journal::{Event, NewEvent, stored_id},
};
use crate::{
    error::Result,
    pg::{self, Sql},
};

/// Returns the decision's `seq`. `outline` is that of its snapshot.
pub fn record(
    lock: &CaseLock,
    (snapshot_id, outline): (Hash, &Outline),
    decision: Decision,
    content: Option<&Stored>,
) -> Result<i64> {
    let decision = Decision { content_hash: content.map(Stored::hash), ..decision };
    let event = append(lock, kind::DECISION_RECORDED, snapshot_id, Json::of(&decision), content)?;
    Facts::new(&event, &decision, content, Some(outline)).insert(lock.case_id)?;
    Ok(event.entry.seq)
}

/// `ends` says that the row now has no decision.
pub fn record_amendment(lock: &CaseLock, recorded: &Recorded, ends: bool, content: Option<&Stored>) -> Result<()> {
    let amendment = recorded.decision.clone().follow_up(recorded.seq);
    let amendment = Decision { content_hash: content.map(Stored::hash), superseded: ends, ..amendment };
    append(lock, kind::DECISION_AMENDED, recorded.snapshot_id, Json::of(&amendment), content).map(drop)
}

pub fn record_deletion(lock: &CaseLock, recorded: Recorded) -> Result<()> {
    let detail = Json::of(&recorded.decision.follow_up(recorded.seq));
    append(lock, kind::DECISION_DELETED, recorded.snapshot_id, detail, None).map(drop)
}

/// Returns the review's `seq`.
pub fn record_review(lock: &CaseLock, recorded_seq: i64, snapshot_id: Hash, reviewed: &Reviewed) -> Result<i64> {
    let content = Stored::new(reviewed)?;
    let detail = Json::of(&ReviewDetail { content_hash: Some(content.hash()), recorded_seq });
    Ok(append(lock, kind::DECISION_REVIEWED, snapshot_id, detail, Some(&content))?.entry.seq)
}

/// Also updates the facts of the earlier decision that the event is about.
fn append(lock: &CaseLock, event: &str, snapshot_id: Hash, detail: Json, content: Option<&Stored>) -> Result<Event> {
    index::prepare(lock)?;
    let (snapshot_id, detail) = (Some(snapshot_id), Some(detail));
    let event = lock.append(NewEvent { snapshot_id, detail, content, ..NewEvent::of(event) })?;
    if let Some(mut earlier) = facts::subject_of(&event).map(|seq| facts(lock, seq)).transpose()?.flatten() {
        let outdates_sweep = earlier.follow(&event, content);
        earlier.save(lock.case_id, outdates_sweep.then_some(event.entry.seq))?;
    }
    Ok(event)
}

pub fn facts(lock: &CaseLock, seq: i64) -> Result<Option<Facts>> {
    index::prepare(lock)?;
    facts::latest(lock.case_id, seq)
}

/// A `decision.recorded` that neither a deletion nor another decision of its row has followed.
pub struct Recorded {
    pub seq: i64,
    pub snapshot_id: Hash,
    pub decision: Decision,
    /// The transaction that wrote the event, as `xmin` shows it, and whether that is this one.
    pub writer: (u32, bool),
}

/// Those with this key and snapshot, from any table, oldest first.
pub fn with_key(case_id: &CaseId, snapshot_id: Hash, key: &Json) -> Result<Vec<Recorded>> {
    let sql = "WITH same_key AS MATERIALIZED ( \
            SELECT seq, event, snapshot_id, detail, xmin AS writer FROM credence.events \
            WHERE case_id = $1 AND event LIKE 'decision.%' AND jsonb_hash(detail -> 'key') = jsonb_hash($2)) \
        SELECT seq, detail, writer::text::bigint, writer FROM same_key \
        WHERE event = 'decision.recorded' AND detail -> 'key' = $2 AND snapshot_id = $3 AND to_jsonb(seq) NOT IN ( \
            SELECT coalesce(detail -> 'recordedSeq', detail -> 'supersedes') FROM same_key \
            WHERE event = 'decision.deleted' AND detail ? 'recordedSeq' OR detail ? 'supersedes') \
        ORDER BY seq";
    let read = |row: &pg::Row| {
        Ok(Recorded {
            seq: row.at(0).bigint(),
            snapshot_id,
            decision: row.at(1).json()?.decode("decision in the journal")?,
            writer: (row.at(2).bigint() as u32, row.at(3).is_own_transaction()),
        })
    };
    as_owner(|| pg::query_all(sql, &[case_id.sql(), Sql::json(key), Sql::Text(&snapshot_id.to_string())], read))
}

/// The decision that a guard's last event for this key is about, unless that was its deletion, and whether the event
/// was the amendment that ended it. The range on the hash keeps the planner to the index that has it.
pub fn last_of_row(case_id: &CaseId, guard_id: &str, key: &Json) -> Result<Option<(Recorded, bool)>> {
    let sql = "SELECT seq, event, snapshot_id, detail FROM credence.events \
        WHERE case_id = $1 AND event LIKE 'decision.%' AND detail -> 'key' = $2 AND detail ->> 'guard' = $3 \
            AND jsonb_hash(detail -> 'key') BETWEEN jsonb_hash($2) AND jsonb_hash($2) \
        ORDER BY jsonb_hash(detail -> 'key') DESC, seq DESC LIMIT 1";
    let read = |row: &pg::Row| {
        let decision: Decision = row.at(3).json()?.decode("decision in the journal")?;
        let (seq, has_ended) = (decision.recorded_seq.unwrap_or(row.at(0).bigint()), decision.superseded);
        let recorded =
            Recorded { seq, snapshot_id: stored_id(row.string(2).as_deref())?, decision, writer: (0, false) };
        Ok((row.at(1).text() != kind::DECISION_DELETED).then_some((recorded, has_ended)))
    };
    Ok(as_owner(|| pg::query_one(sql, &[case_id.sql(), Sql::json(key), Sql::Text(guard_id)], read))?.flatten())
}

/// Every key under which a guard has recorded a decision of the case.
pub fn keys_of(case_id: &CaseId, guard_id: &str) -> Result<Vec<Json>> {
    let sql = "SELECT DISTINCT detail -> 'key' FROM credence.events \
        WHERE case_id = $1 AND event = 'decision.recorded' AND detail ->> 'guard' = $2";
    as_owner(|| pg::query_all(sql, &[case_id.sql(), Sql::Text(guard_id)], |row| row.at(0).json()))
}

/// How many undeleted decisions a guard has on each snapshot.
pub fn count_by_snapshot(guard_id: &str) -> Result<Vec<(Option<String>, i64)>> {
    let sql = "SELECT snapshot_id, \
            count(*) FILTER (WHERE event = 'decision.recorded') - count(*) FILTER (WHERE event = 'decision.deleted') \
        FROM credence.events WHERE event LIKE 'decision.%' AND detail ->> 'guard' = $1 GROUP BY snapshot_id";
    as_owner(|| pg::query_all(sql, &[Sql::Text(guard_id)], |row| Ok((row.string(0), row.at(1).bigint()))))
}

/// A row of the view `credence.decisions`.
pub struct DecisionRow {
    pub snapshot_id: Hash,
    id_text: String,
    table: Option<String>,
    key: Option<Json>,
    decided_at: i64,
    decided_by: String,
    held: Option<bool>,
    pub deleted_at: Option<i64>,
}

impl DecisionRow {
    /// The view's columns up to `held`, then `more`, then `deleted_at`.
    pub fn columns<'a>(&'a self, case_id: &'a str, more: &[Sql<'a>]) -> Vec<Sql<'a>> {
        let first = [
            Sql::Text(case_id),
            Sql::text_or_null(self.table.as_deref()),
            Sql::json_or_null(self.key.as_ref()),
            Sql::Text(&self.id_text),
            Sql::Timestamp(self.decided_at),
            Sql::Text(&self.decided_by),
            Sql::bool_or_null(self.held),
        ];
        [&first, more, &[Sql::timestamp_or_null(self.deleted_at)]].concat()
    }
}

pub fn of_case(case_id: &CaseId) -> Result<Vec<DecisionRow>> {
    let sql = "SELECT snapshot_id, decision_table, decision_key, decided_at, decided_by, held, deleted_at \
        FROM credence.decisions WHERE case_id = $1 ORDER BY decided_at";
    let read = |row: &pg::Row| {
        let id_text = row.string(0).unwrap_or_default();
        Ok(DecisionRow {
            snapshot_id: stored_id(Some(&id_text))?,
            id_text,
            table: row.string(1),
            key: row.get(2).map(|key| key.json()).transpose()?,
            decided_at: row.at(3).timestamp(),
            decided_by: row.at(4).string(),
            held: row.get(5).map(|held| held.bool()),
            deleted_at: row.get(6).map(|at| at.timestamp()),
        })
    };
    as_owner(|| pg::query_all(sql, &[Sql::Text(case_id)], read))
}

/// Those of the cases that have any, or else all that do, in order.
pub fn cases(among: Option<&[CaseId]>) -> Result<Vec<CaseId>> {
    let all = "SELECT DISTINCT case_id FROM credence.events WHERE event LIKE 'decision.%' ORDER BY case_id";
    let some = "SELECT DISTINCT given FROM unnest($1) AS given \
        WHERE EXISTS (SELECT FROM credence.events WHERE case_id = given AND event LIKE 'decision.%' OFFSET 0) ORDER BY 1";
    let read = |row: &pg::Row| Ok(CaseId::found(row, 0));
    as_owner(|| match among {
        None => pg::query_all(all, &[], read),
        Some(among) => pg::query_all(some, &[Sql::Texts(&among.iter().map(|id| &**id).collect::<Vec<_>>())], read),
    })
}
