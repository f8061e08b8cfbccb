//! The rows of `credence_reports.proposals`.

use super::viewer::Viewer;
use crate::{
    error::Result,
    pg::{Rows, Sql},
    record::approvals,
    store::{CaseId, history},
};

pub fn proposals(viewer: &Viewer, case_id: &CaseId, rows: &mut Rows) -> Result<()> {
    let proposals = history::proposals(case_id)?.all;
    let present = approvals::as_they_stand(case_id, &proposals, || viewer.payload_now(case_id))?;
    for (proposal, present) in proposals.iter().zip(present) {
        let answered = proposal.answer.as_ref().map(|answer| &answer.stamp);
        rows.push(&[
            Sql::Bigint(proposal.seq),
            Sql::text_or_null(proposal.outcome()),
            Sql::json_or_null(proposal.terms()),
            Sql::text_or_null(proposal.words.as_ref().and_then(|words| words.reason.as_deref())),
            Sql::Text(present.reply.status.name()),
            Sql::Text(&proposal.made.role),
            Sql::utc_or_null(Some(&proposal.made.at)),
            Sql::text_or_null(answered.map(|stamp| &*stamp.role)),
            Sql::utc_or_null(answered.map(|stamp| &*stamp.at)),
            Sql::text_or_null(proposal.note()),
            Sql::bigint_or_null(proposal.used.map(|used| used.decision_seq)),
        ])?;
    }
    Ok(())
}
