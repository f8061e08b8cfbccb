//! Proposals and their answers, which are rows of the journal.

use std::rc::Rc;

use credence_core::{
    Hash, Json,
    history::Proposals,
    journal::{
        AnswerDetail, ProposalDetail,
        content::{Answered, Proposed},
        kind,
    },
};

use super::{CaseLock, as_owner, contents::Stored, history};
use crate::{
    error::Result,
    pg::{
        self, Sql,
        scope::{self, Instant},
    },
};

/// The case's proposals as they are now. They are read once for each lock.
pub fn of(lock: &CaseLock) -> Result<Rc<Proposals>> {
    let read = || scope::at(Instant::Fresh, || history::proposals(lock.case_id)).map(Rc::new);
    let proposals = lock.state.proposals.take().map_or_else(read, Ok)?;
    lock.state.proposals.set(Some(Rc::clone(&proposals)));
    Ok(proposals)
}

/// Returns the proposal's `seq`.
pub fn record(lock: &CaseLock, snapshot_id: Hash, proposed: &Proposed) -> Result<i64> {
    let content = Stored::new(proposed)?;
    let detail = ProposalDetail { content_hash: content.hash(), step: ProposalDetail::key(&proposed.step) };
    lock.append_words(kind::PROPOSED, snapshot_id, Json::of(&detail), &content)
}

/// Returns the answer's `seq`.
pub fn record_answer(lock: &CaseLock, proposal_seq: i64, snapshot_id: Hash, answered: &Answered) -> Result<i64> {
    let content = Stored::new(answered)?;
    let detail = AnswerDetail { content_hash: content.hash(), proposal_seq };
    lock.append_words(kind::ANSWERED, snapshot_id, Json::of(&detail), &content)
}

pub struct Waiting {
    pub case_id: String,
    pub seq: i64,
    pub at: i64,
    pub outcome: String,
    pub snapshot_id: String,
}

/// The proposals that have been neither answered nor erased, in one case or in all.
pub fn waiting(of_case: Option<&str>) -> Result<Vec<Waiting>> {
    let sql = format!(
        "SELECT made.*, outcome FROM ( \
            SELECT case_id, coalesce((detail ->> 'proposalSeq')::bigint, seq) AS seq, min(at), min(snapshot_id) \
            FROM credence.events WHERE (event = 'proposal.made' OR detail ? 'proposalSeq') {} \
            GROUP BY 1, 2 HAVING every(event = 'proposal.made')) AS made, LATERAL ( \
            SELECT content ->> 'outcome' AS outcome FROM credence.contents \
            WHERE (case_id, seq) = (made.case_id, made.seq) OFFSET 0) AS said",
        of_case.map_or("", |_| "AND case_id = $1")
    );
    let read = |row: &pg::Row| {
        let [case_id, snapshot_id, outcome] = [0, 3, 4].map(|column| row.string(column).unwrap_or_default());
        Ok(Waiting { case_id, seq: row.at(1).bigint(), at: row.at(2).timestamp(), outcome, snapshot_id })
    };
    as_owner(|| pg::query_all(&sql, &[Sql::text_or_null(of_case)], read))
}
