//! Decisions, which are rows of the journal.

use std::collections::{BTreeMap, HashSet};

use credence_core::{
    Hash, Json,
    diff::Outline,
    history::{Decision, Event, Said, Turn, gate::Objection, stored_id},
    journal::{DecisionDetail, Entry, ReviewDetail, content::Reviewed, kind},
};

use super::{
    CaseId, CaseLock, as_owner,
    contents::Stored,
    index::{self, Facts, facts},
    journal::{self, AFTER_ENTRY, ENTRY, NewEvent},
    proposals,
};
use crate::{
    error::{Error, Result},
    pg::{self, Oid, Relation, Sql},
};

/// Returns the decision's `seq`. `outline` is that of its snapshot, and `is_marked` is what the gate said.
pub fn record(
    lock: &CaseLock,
    (snapshot_id, outline): (Hash, &Outline),
    detail: DecisionDetail,
    is_marked: bool,
    content: Option<&Stored>,
) -> Result<i64> {
    let proposals = proposals::of(lock)?;
    let said = Said { objections: objections(lock)?, proposals: &proposals.all };
    let is_evident = Decision::evident_mark(&detail, outline.autonomy, said).is_some() == is_marked;
    let (content_hash, marked) = (content.map(Stored::hash), (!is_evident).then_some(is_marked));
    let detail = Json::of(&DecisionDetail { content_hash, marked, ..detail });
    let entry = append(lock, kind::DECISION_RECORDED, snapshot_id, detail, content)?;
    let event = Event { entry: &entry, content: content.map(Stored::value) };
    Facts::new(Decision::recorded(event, outline.autonomy, said), Some(outline)).insert(lock.case_id)?;
    Ok(entry.seq)
}

/// The detail must be a [`DecisionDetail::follow_up`] of the decision.
pub fn record_amendment(
    lock: &CaseLock,
    snapshot_id: Hash,
    detail: DecisionDetail,
    content: Option<&Stored>,
) -> Result<()> {
    let detail = Json::of(&DecisionDetail { content_hash: content.map(Stored::hash), ..detail });
    append(lock, kind::DECISION_AMENDED, snapshot_id, detail, content).map(drop)
}

pub fn record_deletion(lock: &CaseLock, recorded: Recorded, held: Option<bool>, unseen_change: bool) -> Result<()> {
    let detail = Json::of(&DecisionDetail { unseen_change, ..recorded.decision.follow_up(recorded.seq, held) });
    append(lock, kind::DECISION_DELETED, recorded.snapshot_id, detail, None).map(drop)
}

/// Returns the review's `seq`.
pub fn record_review(lock: &CaseLock, recorded_seq: i64, snapshot_id: Hash, reviewed: &Reviewed) -> Result<i64> {
    let content = Stored::new(reviewed)?;
    let detail = Json::of(&ReviewDetail { content_hash: Some(content.hash()), recorded_seq });
    Ok(append(lock, kind::DECISION_REVIEWED, snapshot_id, detail, Some(&content))?.seq)
}

/// Also updates the facts of the earlier decision that the event is about.
fn append(lock: &CaseLock, event: &str, snapshot_id: Hash, detail: Json, content: Option<&Stored>) -> Result<Entry> {
    index::prepare(lock)?;
    let (snapshot_id, detail) = (Some(snapshot_id), Some(detail));
    let entry = lock.append(NewEvent { snapshot_id, detail, content, ..NewEvent::of(event) })?.entry;
    if let Some((seq, turn)) = Turn::of(&entry)
        && let Some(mut earlier) = facts::latest(lock.case_id, seq)?
    {
        earlier.decision.follow(turn, Event { entry: &entry, content: content.map(Stored::value) });
        earlier.save(lock.case_id)?;
    }
    Ok(entry)
}

/// The decision that has this `seq`, as it is now.
pub fn find(lock: &CaseLock, seq: i64) -> Result<Option<Decision>> {
    index::prepare(lock)?;
    Ok(facts::latest(lock.case_id, seq)?.map(|facts| facts.decision))
}

/// What people have said against the case's decisions.
pub fn objections<'a>(lock: &'a CaseLock) -> Result<&'a [Objection]> {
    let read = || index::prepare(lock).and_then(|()| facts::objections(lock.case_id));
    lock.state.objections.get_or_init(read).as_deref().map_err(Error::clone)
}

/// A `decision.recorded` that neither a deletion nor another decision of its row has followed.
pub struct Recorded {
    pub seq: i64,
    pub snapshot_id: Hash,
    pub decision: DecisionDetail,
    /// The transaction that wrote the event, as `xmin` shows it, and whether that is this one.
    pub writer: (u32, bool),
}

impl Recorded {
    pub fn is_by(&self, guard_ids: &[String]) -> bool {
        self.decision.guard.as_ref().is_some_and(|id| guard_ids.contains(id))
    }
}

/// The current decisions with this key and snapshot, from any table, oldest first.
pub fn with_key(case_id: &CaseId, snapshot_id: Hash, key: &Json) -> Result<Vec<Recorded>> {
    // The sort is outside the subquery, or the planner would prefer the primary key to the index on the key's hash.
    let sql = format!(
        "SELECT * FROM (SELECT {ENTRY}, xmin::text::bigint, xmin AS writer FROM credence.events \
            WHERE case_id = $1 AND event LIKE 'decision.%' AND jsonb_hash(detail -> 'key') = jsonb_hash($2) \
                AND (snapshot_id = $3 OR detail ? 'supersedes') OFFSET 0) AS same_key \
        WHERE detail -> 'key' = $2 ORDER BY seq"
    );
    let (id, mut found) = (snapshot_id.to_string(), BTreeMap::new());
    let follow = |row: &pg::Row| {
        let entry = journal::entry(case_id, row)?;
        if let Some((seq, Turn::Superseded | Turn::Deleted)) = Turn::of(&entry) {
            found.remove(&seq);
        }
        if entry.event == kind::DECISION_RECORDED && entry.snapshot_id.as_ref() == Some(&id) {
            let (seq, decision) = (entry.seq, entry.detail.decode("decision in the journal")?);
            let writer = (row.at(AFTER_ENTRY).bigint() as u32, row.at(AFTER_ENTRY + 1).is_own_transaction());
            found.insert(seq, Recorded { seq, snapshot_id, decision, writer });
        }
        Ok(())
    };
    as_owner(|| pg::query(&sql, &[case_id.sql(), Sql::json(key), Sql::Text(&id)], follow))?;
    Ok(found.into_values().collect())
}

/// The row's last decision under these guards, and whether an amendment has ended it. None if it has had none, or if
/// that was deleted. Comparing the hash with BETWEEN makes the planner use the index on it.
pub fn last_of_row(case_id: &CaseId, guard_ids: &[String], key: &Json) -> Result<Option<(Recorded, bool)>> {
    let sql = "SELECT seq, event, snapshot_id, detail FROM credence.events \
        WHERE case_id = $1 AND event LIKE 'decision.%' AND detail -> 'key' = $2 AND detail ->> 'guard' = ANY ($3) \
            AND jsonb_hash(detail -> 'key') BETWEEN jsonb_hash($2) AND jsonb_hash($2) \
        ORDER BY jsonb_hash(detail -> 'key') DESC, seq DESC LIMIT 1";
    let read = |row: &pg::Row| {
        let decision: DecisionDetail = row.at(3).json()?.decode("decision in the journal")?;
        let (seq, has_ended) = (decision.recorded_seq.unwrap_or(row.at(0).bigint()), decision.superseded);
        let recorded =
            Recorded { seq, snapshot_id: stored_id(row.string(2).as_deref())?, decision, writer: (0, false) };
        Ok((row.at(1).text() != kind::DECISION_DELETED).then_some((recorded, has_ended)))
    };
    Ok(as_owner(|| pg::query_one(sql, &[case_id.sql(), Sql::json(key), Sql::Strings(guard_ids)], read))?.flatten())
}

/// The `seq` and the snapshot of the first decision that a guard of the table recorded for this key. It matches the
/// table's name or its guard's id, since either may have changed. The BETWEEN is as in [`last_of_row`].
pub fn first_of_row(case_id: &CaseId, table: Oid, key: &Json) -> Result<Option<(i64, String)>> {
    let sql = "SELECT seq, snapshot_id FROM credence.events \
        WHERE case_id = $1 AND event LIKE 'decision.%' AND event = 'decision.recorded' AND detail -> 'key' = $2 \
            AND jsonb_hash(detail -> 'key') BETWEEN jsonb_hash($2) AND jsonb_hash($2) AND detail ? 'guard' \
            AND (detail ->> 'table' = $4 \
                OR detail ->> 'guard' = (SELECT arguments[1] FROM credence.guards() WHERE relation = $3)) \
        ORDER BY jsonb_hash(detail -> 'key'), seq LIMIT 1";
    let name = Relation::lock(table).map(|table| table.name());
    let about = [case_id.sql(), Sql::json(key), Sql::Oid(table), Sql::text_or_null(name.as_deref())];
    as_owner(|| pg::query_one(sql, &about, |row| Ok((row.at(0).bigint(), row.at(1).string()))))
}

/// Every key under which one of the guards has recorded a decision of the case.
pub fn keys_of(case_id: &CaseId, guard_ids: &[String]) -> Result<Vec<Json>> {
    let sql = "SELECT DISTINCT detail -> 'key' FROM credence.events \
        WHERE case_id = $1 AND event = 'decision.recorded' AND detail ->> 'guard' = ANY ($2)";
    as_owner(|| pg::query_all(sql, &[case_id.sql(), Sql::Strings(guard_ids)], |row| row.at(0).json()))
}

/// The snapshot and the key, as a JSON array, of each of the guards' decisions that has not been deleted.
pub fn undeleted_rows(guard_ids: &[String]) -> Result<HashSet<Vec<u8>>> {
    let sql = "SELECT jsonb_build_array(snapshot_id, detail -> 'key') FROM credence.events \
        WHERE event LIKE 'decision.%' AND detail ->> 'guard' = ANY ($1) GROUP BY 1 \
        HAVING count(*) FILTER (WHERE event = 'decision.recorded') > count(*) FILTER (WHERE event = 'decision.deleted')";
    let rows = as_owner(|| pg::query_all(sql, &[Sql::Strings(guard_ids)], |row| Ok(row.at(0).canonical())))?;
    Ok(rows.into_iter().collect())
}

/// How many undeleted decisions a guard has on each snapshot.
pub fn count_by_snapshot(guard_id: &str) -> Result<Vec<(Option<String>, i64)>> {
    let sql = "SELECT snapshot_id, \
            count(*) FILTER (WHERE event = 'decision.recorded') - count(*) FILTER (WHERE event = 'decision.deleted') \
        FROM credence.events WHERE event LIKE 'decision.%' AND detail ->> 'guard' = $1 GROUP BY snapshot_id";
    as_owner(|| pg::query_all(sql, &[Sql::Text(guard_id)], |row| Ok((row.string(0), row.at(1).bigint()))))
}

/// The cases that have decisions, in order. `among` limits the cases that are considered.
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
