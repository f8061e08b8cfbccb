//! One proposal: what is asked and why, on which facts, what has moved since, and the form that answers it.

use credence_core::history::{Kept, Proposal, Status};
use credence_report::{decision::scope_in_words, knowledge::Knowledge};

use super::{desk::Desk, prelude::*};
use crate::console::{editor, work::View};

#[derive(Template)]
#[template(path = "proposal.html")]
struct ProposalPage<'a> {
    frame: Frame,
    desk: Desk,
    view: View,
    colleagues: Option<String>,
    proposal: &'a Proposal,
    /// An unused approval is void while the case differs from what the approver read.
    status: Status,
    model: Kept<Line>,
    /// What was known when it was made, and what has moved since. None if it was erased.
    facts: Option<(Knowledge, Known<ChangesView>)>,
    terms: Vec<editor::Field>,
}

impl ProposalPage<'_> {
    fn has_more(&self) -> bool {
        self.facts
            .as_ref()
            .is_some_and(|(known, moved)| known.is_cut() || moved.as_ref().is_ok_and(ChangesView::is_cut))
    }

    /// Its class, its label and a sentence.
    fn state(&self) -> (&'static str, &'static str, &'static str) {
        match self.status {
            Status::Waiting => ("changed", "Waiting", "The agent is waiting for an answer"),
            Status::Approved => ("unchanged", "Approved", "Approved, and not yet acted on"),
            Status::Used => ("unchanged", "Used", "Approved, and the agent has decided"),
            Status::Rejected => ("alert", "Rejected", "This proposal was rejected"),
            Status::Void if self.proposal.is_erased() => ("unknown", "Erased", "This proposal was erased"),
            Status::Void => {
                ("alert", "Lapsed", "Approved, but the case has changed since, so the agent must ask again")
            }
        }
    }
}

pub async fn show(
    Extension(visit): Extension<Visit>,
    Query(subject): Query<Subject>,
    Query(view): Query<View>,
) -> Result<Response, Trouble> {
    let (db, seq, most) = (visit.begin(Mode::Read).await?, subject.seq, subject.most());
    let (frame, desk) = Desk::read(&visit, &db, &subject).await?;
    let extract = reading::item(&db, &desk.case_id, seq, most).await?;
    let (proposal, id) =
        extract.proposal(seq).ok_or_else(|| Trouble::NotFound("This case has no such proposal.".into()))?;
    let (mut status, mut facts) = (proposal.status(), None);
    if status == Status::Approved {
        let holds = "SELECT FROM credence.proposals_of($1) WHERE proposal_seq = $2::bigint AND status = 'approved'";
        let rows = db.attempt(db.rows(holds, &[&desk.case_id, &seq.to_string()])).await?;
        status = if rows.is_ok_and(|rows| !rows.is_empty()) { status } else { Status::Void };
    }
    if !proposal.is_erased() {
        let known = reading::knowledge(&db, &reading::frozen(&db, id).await?, &proposal.made.at, most).await?;
        facts = Some((known, db.attempt(reading::compare(&db, &id.to_string(), None, most)).await?));
    }
    drop(db);
    let asked = proposal.words.as_ref().map(|words| &words.detail).filter(|detail| !detail.is_null());
    let (colleagues, terms) = (desk.take_up(&visit, seq), asked.map(editor::fields).unwrap_or_default());
    render(ProposalPage { frame, desk, view, colleagues, proposal, status, model: extract.model(id), facts, terms })
}
