//! `credence.events`: each case's journal.

use std::{collections::HashSet, rc::Rc};

use credence_core::{
    Hash, Json,
    history::{self, stored_id},
    journal::{Entry, Head, kind},
    text::quoted,
    time,
};

use super::{
    CaseId, CaseLock, ages, as_owner,
    contents::{self, Stored},
    unswept,
};
use crate::{
    error::{Error, Result, SqlState},
    pg::{self, Sql, catalog},
};

/// Rows of the journal to read at a time.
const PAGE_ROWS: usize = 1000;
/// The columns that an [`Entry`] is read from. A query's further columns start at [`AFTER_ENTRY`].
pub(super) const ENTRY: &str = "seq, event, snapshot_id, trigger, actor, at, detail, prev_hash";
pub(super) const AFTER_ENTRY: usize = 8;
/// The events that are refused once a case is cleared from the ledger. It can still be frozen, preserved and erased,
/// and the rows of its decisions can be blanked or deleted.
const WORK: [&str; 5] =
    [kind::DECISION_RECORDED, kind::DECISION_REVIEWED, kind::PROPOSED, kind::ANSWERED, kind::CORRECTED];

/// What to add to the journal.
pub struct NewEvent<'a> {
    pub event: &'a str,
    pub snapshot_id: Option<Hash>,
    pub trigger: Option<&'a str>,
    pub detail: Option<Json>,
    /// The detail must have its hash.
    pub content: Option<&'a Stored>,
    /// False only if neither the feed nor any decision's standing depends on it.
    pub needs_sweep: bool,
}

impl<'a> NewEvent<'a> {
    pub fn of(event: &'a str) -> Self {
        Self { event, snapshot_id: None, trigger: None, detail: None, content: None, needs_sweep: true }
    }
}

/// A row of the journal.
pub struct Event {
    pub entry: Entry,
    /// The hash that is stored beside it.
    pub hash: String,
    /// The entry's time, as PostgreSQL counts it.
    pub at: i64,
}

impl CaseLock<'_> {
    pub fn append(&self, new: NewEvent) -> Result<Event> {
        if WORK.contains(&new.event) && ages::is_cleared(self.case_id)? {
            return Err(ages::takes_no_more(self.case_id));
        }
        let (case_id, actor) = (self.case_id.sql(), catalog::role_name(self.actor));
        let last = "SELECT seq, hash, at FROM credence.events WHERE case_id = $1 ORDER BY seq DESC LIMIT 1";
        let insert = "INSERT INTO credence.events \
            (case_id, seq, event, snapshot_id, trigger, actor, at, detail, prev_hash, hash) \
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
        as_owner(|| {
            let read = |row: &pg::Row| Ok((row.at(0).bigint(), row.string(1), row.at(2).timestamp()));
            let last = self
                .state
                .last_event
                .take()
                .map_or_else(|| pg::execute_one(last, &[case_id], read), |it| Ok(Some(it)))?;
            let (last_seq, prev_hash, last_at) = last.unwrap_or((0, None, i64::MIN));
            // A clock that steps back must not put the journal out of order for credence_as_of.
            let at = pg::now().max(last_at);
            let entry = Entry {
                actor,
                at: time::utc(at),
                case_id: self.case_id.to_string(),
                detail: new.detail.map_or_else(|| Json::parse("{}"), Ok)?,
                event: new.event.into(),
                prev_hash,
                // Rows that someone cut from the end leave a gap, which later work must not cover up.
                seq: last_seq.max(self.state.reached) + 1,
                snapshot_id: new.snapshot_id.map(|id| id.to_string()),
                trigger: new.trigger.map(Into::into),
            };
            let hash = entry.hash().to_string();
            pg::execute(
                insert,
                &[
                    case_id,
                    Sql::Bigint(entry.seq),
                    Sql::Text(&entry.event),
                    Sql::text_or_null(entry.snapshot_id.as_deref()),
                    Sql::text_or_null(new.trigger),
                    Sql::Text(&entry.actor),
                    Sql::Timestamp(at),
                    Sql::json(&entry.detail),
                    Sql::text_or_null(entry.prev_hash.as_deref()),
                    Sql::Text(&hash),
                ],
            )?;
            new.content.map(|content| content.insert(self.case_id, entry.seq)).transpose()?;
            self.move_head(entry.seq)?;
            if new.needs_sweep {
                unswept::note_event(self.case_id)?;
            }
            pg::notify(&serde_json::json!({"event": new.event, "id": new.snapshot_id}).to_string())?;
            self.state.last_event.set(Some((entry.seq, Some(hash.clone()), at)));
            if history::Proposals::are_moved_by(&entry)
                && let Some(mut proposals) = self.state.proposals.take()
            {
                Rc::make_mut(&mut proposals)
                    .follow(history::Event { entry: &entry, content: new.content.map(Stored::value) });
                self.state.proposals.set(Some(proposals));
            }
            Ok(Event { entry, hash, at })
        })
    }

    /// Appends what someone said of the case in this state, and returns its `seq`. The detail must have the content's hash.
    pub fn append_words(&self, event: &str, snapshot_id: Hash, detail: Json, content: &Stored) -> Result<i64> {
        let (snapshot_id, detail, content) = (Some(snapshot_id), Some(detail), Some(content));
        Ok(self.append(NewEvent { snapshot_id, detail, content, ..NewEvent::of(event) })?.entry.seq)
    }
}

/// The id of the state last frozen at or before the time.
pub fn frozen_as_of(case_id: &CaseId, at: i64) -> Result<Option<String>> {
    let sql = "SELECT snapshot_id FROM credence.events WHERE case_id = $1 AND event LIKE 'snapshot.%' AND at <= $2 \
        ORDER BY seq DESC LIMIT 1";
    as_owner(|| Ok(pg::query_one(sql, &[Sql::Text(case_id), Sql::Timestamp(at)], |row| Ok(row.string(0)))?.flatten()))
}

pub fn frozen_last(case_id: &CaseId) -> Result<Option<Hash>> {
    Ok(frozen_as_of(case_id, i64::MAX)?.and_then(|id| id.parse().ok()))
}

/// A row of the journal that froze a state.
pub struct Freeze {
    pub seq: i64,
    pub at: i64,
    pub id: Hash,
    pub trigger: Option<String>,
}

pub fn freezes(case_id: &CaseId, after_seq: i64) -> Result<Vec<Freeze>> {
    let sql = "SELECT seq, at, snapshot_id, trigger FROM credence.events \
        WHERE case_id = $1 AND event LIKE 'snapshot.%' AND seq > $2 ORDER BY seq";
    as_owner(|| {
        pg::query_all(sql, &[Sql::Text(case_id), Sql::Bigint(after_seq)], |row| {
            let id = stored_id(row.string(2).as_deref())?;
            Ok(Freeze { seq: row.at(0).bigint(), at: row.at(1).timestamp(), id, trigger: row.string(3) })
        })
    })
}

/// The `seq` of the case's last erasure, or 0.
pub fn last_erasure(case_id: &CaseId) -> Result<i64> {
    let sql = "SELECT coalesce(max(seq), 0) FROM credence.events WHERE case_id = $1 AND event = 'case.erased'";
    as_owner(|| Ok(pg::query_one(sql, &[Sql::Text(case_id)], |row| Ok(row.at(0).bigint()))?.unwrap_or(0)))
}

/// Whether the case's last event is an erasure by this transaction.
pub fn is_being_erased(case_id: &CaseId) -> Result<bool> {
    let sql = "SELECT event = 'case.erased', xmin FROM credence.events WHERE case_id = $1 ORDER BY seq DESC LIMIT 1";
    let read = |row: &pg::Row| Ok(row.at(0).bool() && row.at(1).is_own_transaction());
    as_owner(|| Ok(pg::query_one(sql, &[case_id.sql()], read)?.unwrap_or(false)))
}

/// The only snapshots that should have content. None if the case was never erased, and so all should.
pub fn frozen_since_erasure(case_id: &CaseId) -> Result<Option<HashSet<Hash>>> {
    let ids = |erased_at| Ok(freezes(case_id, erased_at)?.iter().map(|freeze| freeze.id).collect());
    Some(last_erasure(case_id)?).filter(|seq| *seq > 0).map(ids).transpose()
}

pub fn head(case_id: &CaseId) -> Result<Head> {
    let sql = "SELECT seq, hash FROM credence.events WHERE case_id = $1 ORDER BY seq DESC LIMIT 1";
    let last = as_owner(|| pg::query_one(sql, &[Sql::Text(case_id)], |row| Ok((row.at(0).bigint(), row.string(1)))))?;
    let (seq, hash) = last.unwrap_or_default();
    Ok(Head { case_id: case_id.to_string(), hash, seq })
}

/// The head of every journal, by UTF-8 order.
pub fn all_heads() -> Result<Vec<Head>> {
    let sql = "SELECT DISTINCT ON (case_id) case_id, seq, hash FROM credence.events ORDER BY case_id DESC, seq DESC";
    let read = |row: &pg::Row| Ok(Head { case_id: row.at(0).string(), seq: row.at(1).bigint(), hash: row.string(2) });
    let mut heads = as_owner(|| pg::query_all(sql, &[], read))?;
    heads.sort_by(|a, b| a.case_id.cmp(&b.case_id));
    Ok(heads)
}

/// Every case that has left a trace in any table of the store, and each of `also`, in order.
pub fn all_cases(also: &[&str]) -> Result<Vec<CaseId>> {
    let sql = "SELECT case_id FROM credence.heads WHERE seq > 0 UNION SELECT case_id FROM credence.events \
        UNION SELECT case_id FROM credence.snapshots UNION SELECT case_id FROM credence.chunks \
        UNION SELECT case_id FROM credence.contents UNION SELECT case_id FROM credence.decision_facts \
        UNION SELECT case_id FROM credence.cited_sources UNION SELECT unnest($1) ORDER BY 1";
    as_owner(|| pg::query_all(sql, &[Sql::Texts(also)], |row| Ok(CaseId::found(row, 0))))
}

/// Gives `each` the case's rows in order. It runs with the caller's rights.
pub fn for_each(case_id: &CaseId, each: impl FnMut(&Event) -> Result<()>) -> Result<()> {
    for_each_through(case_id, i64::MAX, each)
}

pub fn for_each_through(case_id: &CaseId, last_seq: i64, mut each: impl FnMut(&Event) -> Result<()>) -> Result<()> {
    let mut from = i64::MIN;
    loop {
        let page = page(case_id, from, PAGE_ROWS)?;
        page.iter().take_while(|event| event.entry.seq <= last_seq).try_for_each(&mut each)?;
        match page.last().and_then(|last| last.entry.seq.checked_add(1)) {
            Some(next) if page.len() == PAGE_ROWS && next <= last_seq => from = next,
            _ => return Ok(()),
        }
    }
}

/// An event's content, checked against its hash. None if it never had any.
pub fn content_of(case_id: &CaseId, seq: i64) -> Result<Option<Json>> {
    let Some(event) = event(case_id, seq)? else {
        return Err(Error::new(SqlState::NOT_FOUND, format!("case {} has no event with seq {seq}", quoted(case_id))));
    };
    checked_content(case_id, &event.entry)
}

/// As [`content_of`], for an event that has been read already.
pub fn checked_content(case_id: &CaseId, entry: &Entry) -> Result<Option<Json>> {
    let (seq, Some(promised)) = (entry.seq, entry.content_hash()) else { return Ok(None) };
    let place = format!("the content of seq {seq} of case {}", quoted(case_id));
    match contents::get(case_id, seq)? {
        Some(stored) if stored.hash() == promised => Ok(Some(stored.content.value)),
        None if seq < last_erasure(case_id)? => {
            Err(Error::wrong_state(format!("{place} was erased")).detail("The journal says when and why."))
        }
        _ => Err(credence_core::Error::Damaged(format!("{place} is missing, or does not match its hash")).into()),
    }
}

pub fn event(case_id: &CaseId, seq: i64) -> Result<Option<Event>> {
    Ok(page(case_id, seq, 1)?.pop().filter(|event| event.entry.seq == seq))
}

fn page(case_id: &CaseId, from_seq: i64, rows: usize) -> Result<Vec<Event>> {
    let sql =
        format!("SELECT {ENTRY}, hash FROM credence.events WHERE case_id = $1 AND seq >= $2 ORDER BY seq LIMIT $3");
    let read = |row: &pg::Row| {
        Ok(Event { entry: entry(case_id, row)?, hash: row.at(AFTER_ENTRY).string(), at: row.at(5).timestamp() })
    };
    as_owner(|| pg::query_all(&sql, &[case_id.sql(), Sql::Bigint(from_seq), Sql::Bigint(rows as i64)], read))
}

/// Reads a row that starts with the columns [`ENTRY`].
pub(super) fn entry(case_id: &CaseId, row: &pg::Row) -> Result<Entry> {
    Ok(Entry {
        case_id: case_id.to_string(),
        seq: row.at(0).bigint(),
        event: row.at(1).string(),
        snapshot_id: row.string(2),
        trigger: row.string(3),
        actor: row.at(4).string(),
        at: time::utc(row.at(5).timestamp()),
        detail: row.at(6).json()?,
        prev_hash: row.string(7),
    })
}

/// Every case that has a journal, in no order.
pub fn journalled_cases() -> Result<Vec<CaseId>> {
    as_owner(|| pg::query_all("SELECT case_id FROM credence.heads WHERE seq > 0", &[], |row| Ok(CaseId::found(row, 0))))
}

/// About how many cases the store knows, found without reading them.
pub fn rough_case_count() -> Result<i64> {
    let sql = "SELECT greatest(reltuples::bigint, pg_relation_size(oid) / 200) FROM pg_class \
        WHERE oid = 'credence.heads'::regclass";
    as_owner(|| Ok(pg::query_one(sql, &[], |row| Ok(row.at(0).bigint()))?.unwrap_or(0)))
}

/// The case with exactly this id, if the store has any trace of it or a digest names it.
pub fn traced_case(text: &str, is_in_digest: bool) -> Result<Option<CaseId>> {
    let sql = "SELECT $1 WHERE $2 OR EXISTS (SELECT FROM credence.events WHERE case_id = $1) \
        OR EXISTS (SELECT FROM credence.heads WHERE case_id = $1 AND seq > 0) \
        OR EXISTS (SELECT FROM credence.snapshots WHERE case_id = $1) \
        OR EXISTS (SELECT FROM credence.chunks WHERE case_id = $1)";
    as_owner(|| pg::query_one(sql, &[Sql::Text(text), Sql::Bool(is_in_digest)], |row| Ok(CaseId::found(row, 0))))
}

/// How many preservations of the case have not been ended.
pub fn preservations(case_id: &CaseId) -> Result<i64> {
    let sql = "SELECT preservations FROM credence.retention WHERE case_id = $1";
    Ok(as_owner(|| pg::query_one(sql, &[case_id.sql()], |row| Ok(row.at(0).bigint())))?.unwrap_or(0))
}
