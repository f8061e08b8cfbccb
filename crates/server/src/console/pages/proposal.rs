//! One proposal: what is asked and why, on which facts, what has moved since, and the form that answers it.

use credence_core::history::{Kept, Proposal, Status};
use credence_report::{decision::scope_in_words, knowledge::Knowledge};

use super::{
    desk::Desk,
    prelude::*,
    said::{self, Said},
};
use crate::console::{editor, work::View};

#[derive(Template)]
#[template(path = "proposal.html")]
struct ProposalPage<'a> {
    frame: Frame,
    desk: Desk,
    said: Known<Listing<Said>>,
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
        let are_cut =
            |(known, moved): &(Knowledge, Known<ChangesView>)| known.is_cut() || moved.iter().any(ChangesView::is_cut);
        self.facts.iter().any(are_cut) || self.said.iter().any(|said| said.more > 0)
    }

    /// Its class, its label and a sentence.
    fn state(&self) -> (&'static str, &'static str, &'static str) {
        match self.status {
            Status::Waiting => ("changed", "Waiting", "The agent is waiting for an answer"),
            Status::Approved => ("unchanged", "Approved", "Approved, and not yet acted on"),
            Status::Used => ("unchanged", "Used", "Approved, and the agent has decided"),
            Status::Rejected => ("alert", "Rejected", "This proposal was rejected"),
            Status::Void if self.proposal.is_erased() => ("unknown", "Erased", "This proposal was erased"),
            Status::Void => (
                "alert",
                "Lapsed",
                "Approved, but the case is not known to be as it was then, so the agent must ask again",
            ),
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
    let said = said::in_case(&db, desk.case_id(), seq, desk.most).await?;
    let extract = reading::item(&db, desk.case_id(), seq, most).await?;
    let (proposal, id) =
        extract.proposal(seq).ok_or_else(|| Trouble::NotFound("This case has no such proposal.".into()))?;
    let (mut status, mut facts) = (proposal.status(), None);
    if status == Status::Approved {
        let holds = "SELECT FROM credence.proposals_of($1) WHERE proposal_seq = $2::bigint AND status = 'approved'";
        status =
            if db.rows(holds, &[desk.case_id(), &seq.to_string()]).await?.is_empty() { Status::Void } else { status };
    }
    if !proposal.is_erased() {
        let known = reading::knowledge(&db, &reading::frozen(&db, id).await?, &proposal.made.at, most).await?;
        facts = Some((known, db.attempt(reading::compare(&db, &id.to_string(), None, most)).await?));
    }
    drop(db);
    let asked = proposal.words.as_ref().map(|words| &words.detail).filter(|detail| !detail.is_null());
    let (colleagues, terms) = (desk.take_up(&visit, seq), asked.map(editor::fields).unwrap_or_default());
    render(ProposalPage {
        frame,
        desk,
        said,
        view,
        colleagues,
        proposal,
        status,
        model: extract.model(id),
        facts,
        terms,
    })
}
