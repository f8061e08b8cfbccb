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

use super::{CaseLock, contents::Stored, history};
use crate::{
    error::Result,
    pg::scope::{self, Instant},
};

/// As they are now.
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
