//! The rows of `credence_reports.proposals` and `credence_reports.reviews`.

use std::collections::HashMap;

use super::viewer::Viewer;
use crate::{
    error::Result,
    pg::{Rows, Sql},
    record::approvals,
    store::{CaseId, history, index::facts},
};

pub fn proposals(viewer: &Viewer, case_id: &CaseId, rows: &mut Rows) -> Result<()> {
    let proposals = history::proposals(case_id)?.all;
    let present = approvals::as_they_stand(case_id, &proposals, || viewer.payload_now(case_id))?;
    for (proposal, present) in proposals.iter().zip(present) {
        let answered = proposal.answer.as_ref().map(|answer| &answer.stamp);
        rows.push(&[
            Sql::Bigint(proposal.seq),
            Sql::text_or_null(proposal.outcome()),
            Sql::json_or_null(proposal.detail()),
            Sql::text_or_null(proposal.words.as_ref().and_then(|words| words.reason.as_deref())),
            Sql::Text(present.reply.status.name()),
            Sql::Text(&proposal.made.role),
            Sql::utc_or_null(Some(&proposal.made.at)),
            Sql::text_or_null(answered.map(|stamp| &*stamp.role)),
            Sql::utc_or_null(answered.map(|stamp| &*stamp.at)),
            Sql::text_or_null(proposal.note()),
            Sql::bigint_or_null(proposal.used.map(|used| used.decision_seq)),
            Sql::json_or_null(proposal.scope()),
        ])?;
    }
    Ok(())
}

pub fn reviews(case_id: &CaseId, rows: &mut Rows) -> Result<()> {
    let reviews = history::reviews(case_id)?;
    let latest: HashMap<i64, i64> = reviews.iter().map(|review| (review.decision_seq, review.entry.seq)).collect();
    for history::Review { decision_seq, entry, words } in &reviews {
        let facts = facts::find(case_id, *decision_seq)?;
        rows.push(&[
            Sql::Bigint(entry.seq),
            Sql::Bigint(*decision_seq),
            Sql::text_or_null(facts.as_ref().and_then(|facts| facts.decision.outcome.as_deref())),
            Sql::text_or_null(facts.as_ref().and_then(|facts| facts.model.as_deref())),
            Sql::text_or_null(words.as_ref().map(|words| &*words.verdict)),
            Sql::text_or_null(words.as_ref().and_then(|words| words.note.as_deref())),
            Sql::Text(&entry.actor),
            Sql::utc_or_null(Some(&entry.at)),
            Sql::text_or_null(entry.snapshot_id.as_deref()),
            Sql::Bool(latest[decision_seq] == entry.seq),
        ])?;
    }
    Ok(())
}
