//! Finds a few events of a journal through its indexes, without reading the rest. Each function gives their `seq`s.

use credence_core::{Json, diff::State, history::stored_id, payload::Field};

use super::{CaseId, as_owner, chunks::CaseChunks};
use crate::{
    error::Result,
    pg::{self, Sql},
};

/// The events that amend, review, supersede or delete the decision `$2`.
const NAMING_IT: &str = "SELECT seq FROM credence.events WHERE case_id = $1 AND event LIKE 'decision.%' \
    AND coalesce(detail -> 'recordedSeq', detail -> 'supersedes') = to_jsonb($2)";
const KEY: &str = "jsonb_hash(detail -> 'key')";

/// A query for the latest events before `before` that name the decision and have its row's key. It compares the key as
/// a range, because with `=` the planner would walk the whole journal backwards instead of using the index.
fn of_row(before: &str, most: &str) -> String {
    let key = format!("(SELECT {KEY} FROM credence.events WHERE case_id = $1 AND seq = $2)");
    format!(
        "{NAMING_IT} AND {KEY} >= {key} AND ({KEY}, seq) < ({key}, {before}) AND seq > $2 ORDER BY {KEY} DESC, seq DESC LIMIT {most}"
    )
}

fn seqs(case_id: &CaseId, sql: &str, numbers: &[i64]) -> Result<Vec<i64>> {
    let parameters = Vec::from_iter([case_id.sql()].into_iter().chain(numbers.iter().copied().map(Sql::Bigint)));
    as_owner(|| pg::query_all(sql, &parameters, |row| Ok(row.at(0).bigint())))
}

pub fn latest(case_id: &CaseId, most: i64) -> Result<Vec<i64>> {
    seqs(case_id, "SELECT seq FROM credence.events WHERE case_id = $1 ORDER BY seq DESC LIMIT $2", &[most])
}

pub fn freeze_before(case_id: &CaseId, seq: i64) -> Result<Option<i64>> {
    let sql = "SELECT seq FROM credence.events WHERE case_id = $1 AND event LIKE 'snapshot.%' AND seq < $2 \
        ORDER BY seq DESC LIMIT 1";
    Ok(seqs(case_id, sql, &[seq])?.pop())
}

pub fn holds_between(case_id: &CaseId, after: i64, before: i64) -> Result<Vec<i64>> {
    let sql = "SELECT seq FROM credence.events WHERE case_id = $1 AND event LIKE 'hold.%' AND seq > $2 AND seq < $3";
    seqs(case_id, sql, &[after, before])
}

/// The proposal, its answer and its use.
pub fn of_proposal(case_id: &CaseId, seq: i64) -> Result<Vec<i64>> {
    let sql = "SELECT $2 UNION ALL (SELECT seq FROM credence.events WHERE case_id = $1 AND seq > $2 \
        AND detail ? 'proposalSeq' AND detail -> 'proposalSeq' = to_jsonb($2) ORDER BY seq LIMIT 2)";
    seqs(case_id, sql, &[seq])
}

/// The latest events that amend, review, supersede or delete the decision. Reviews have no key, so they are looked up
/// separately.
pub fn of_decision(case_id: &CaseId, seq: i64, most: i64) -> Result<Vec<i64>> {
    let reviews = format!("{NAMING_IT} AND {KEY} IS NULL AND seq > $2 ORDER BY {KEY} DESC, seq DESC LIMIT $3");
    let sql = format!("({}) UNION ALL ({reviews}) ORDER BY seq DESC LIMIT $3", of_row("$4", "$3"));
    seqs(case_id, &sql, &[seq, most, i64::MAX])
}

pub fn amendment_before(case_id: &CaseId, decision_seq: i64, seq: i64) -> Result<Option<i64>> {
    Ok(seqs(case_id, &of_row("$3", "1"), &[decision_seq, seq])?.pop())
}

/// The meta that was frozen last. A freeze without one, such as that of a review, says nothing about the agent.
pub fn last_meta(case_id: &CaseId, chunks: &CaseChunks) -> Result<Option<Json>> {
    let sql = "SELECT seq, snapshot_id FROM credence.events WHERE case_id = $1 AND event LIKE 'snapshot.%' AND seq < $2 \
        ORDER BY seq DESC LIMIT 20";
    let (read, mut before) = (|row: &pg::Row| Ok((row.at(0).bigint(), stored_id(row.string(1).as_deref())?)), i64::MAX);
    loop {
        let freezes = as_owner(|| pg::query_all(sql, &[case_id.sql(), Sql::Bigint(before)], read))?;
        let Some((oldest, _)) = freezes.last() else { return Ok(None) };
        before = *oldest;
        for snapshot in freezes.iter().filter_map(|(_, id)| chunks.find(*id)) {
            if let Some(meta) = State::Chunked(&snapshot).value(Field::Meta)? {
                return Ok(Some(meta));
            }
        }
    }
}
