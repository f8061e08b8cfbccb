//! One decision: what was decided and known, what has moved since, and the form that reviews it.

use credence_core::history::Review;
use credence_report::decision::{DecisionView, Description};

use super::{
    desk::Desk,
    prelude::*,
    said::{self, Said},
};
use crate::console::{reading::Moved, work::View};

#[derive(Template)]
#[template(path = "decision_page.html")]
struct DecisionPage<'a> {
    frame: Frame,
    desk: Desk,
    said: Known<Listing<Said>>,
    view: View,
    colleagues: Option<String>,
    decision: &'a DecisionView<'a>,
    description: &'a Description,
    /// Whether earlier amendments or reviews are left out.
    is_cut: bool,
    /// None if the decision was superseded or deleted.
    standing: Option<Standing>,
    /// None if it was erased.
    moved: Option<Known<Moved>>,
}

impl DecisionPage<'_> {
    fn has_more(&self) -> bool {
        let mut moved = self.moved.iter().flatten().flat_map(|moved| moved.whole.iter().chain([&moved.counted]));
        self.is_cut
            || self.said.iter().any(|said| said.more > 0)
            || self.description.is_cut()
            || moved.any(ChangesView::is_cut)
    }

    fn obstacle(&self) -> Option<&'static str> {
        let ended = self.standing.is_none().then_some("A decision that is no longer in force is not reviewed.");
        ended.or(self.desk.obstacle_to_verdicts).or(self.decision.life.is_erased.then_some(wording::NOTHING_TO_REVIEW))
    }

    /// Whether it was amended since the page that a form was sent from. The page's new form is about the amended one.
    fn was_amended_meanwhile(&self) -> bool {
        let seen = self.frame.own_notice().and_then(|notice| notice.fields.get("seen").parse().ok());
        seen.is_some_and(|seen| self.decision.life.was_amended_after(seen))
    }

    fn review_of_a_colleague(&self) -> Option<&Review> {
        self.decision.life.review.as_ref().filter(|review| review.stamp.role != self.desk.role)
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
    let (case_id, extract) = (desk.case_id(), reading::item(&db, desk.case_id(), seq, most).await?);
    let missing = || Trouble::NotFound("This case has no such decision.".into());
    let decision = &extract.decisions().pop().ok_or_else(missing)?;
    let (life, mut knowledge, mut moved) = (decision.life, None, None);
    if !extract.is_erased(decision.snapshot) {
        let then = reading::frozen(&db, decision.snapshot).await?;
        knowledge = Some(reading::knowledge(&db, &then, &life.made.at, most).await?);
    }
    if !life.is_erased {
        moved = Some(db.attempt(Moved::since(&db, case_id, seq, most)).await?);
    }
    let standing = reading::standing(&db, case_id, seq).await?.filter(|_| life.is_in_force());
    drop(db);
    let description = &decision.describe(knowledge, extract.excerpt.last_meta.as_ref(), most);
    let (colleagues, is_cut) = (desk.take_up(&visit, seq), extract.excerpt.first > seq);
    render(DecisionPage { frame, desk, said, view, colleagues, decision, description, is_cut, standing, moved })
}
