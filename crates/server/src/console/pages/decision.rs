//! One decision: what was decided and known, what has moved since, and the form that reviews it.

use askama::Template;
use axum::{Extension, extract::Query, response::Response};
use credence_core::{
    assess::{Scope, Topics},
    diff::Diff,
    text::quoted,
};
use credence_report::{
    changes::ChangesView,
    decision::{DecisionView, Description},
    holds::HoldState,
};

use super::{Subject, are_cut, holds::HoldPanel, is_cut, prelude::*};
use crate::console::reading::{self, Live, Record};

#[derive(Template)]
#[template(path = "decision_page.html")]
struct DecisionPage<'a> {
    frame: Frame,
    case_id: &'a str,
    title: Option<String>,
    decision: &'a DecisionView<'a>,
    description: &'a Description,
    /// None if the decision was superseded or deleted.
    standing: Option<Standing>,
    moved: Known<Moved>,
    panel: HoldPanel,
    /// The hash of the state that this page shows, or why it has no form for a review.
    read: Result<String, &'static str>,
    /// The last event that this page shows.
    seen: i64,
    most: usize,
}

struct Moved {
    /// Within the decision's scope, if it has one.
    counted: ChangesView,
    /// Everything, if the scope leaves something out.
    whole: Option<ChangesView>,
}

impl Moved {
    fn of(diff: &Diff, live: Option<&Live>, decision: &DecisionView, most: usize) -> Self {
        let whole = ChangesView::as_named(diff, most);
        let scope = decision.life.is_scoped.then(|| Scope::from_json(&decision.scope).ok()).flatten();
        let Some(Ok(narrowed)) = scope.zip(live).map(|(scope, live)| scope.narrow(diff, &Topics::of(&live.payload)))
        else {
            return Self { counted: whole, whole: None };
        };
        let counted = ChangesView::as_named(&narrowed, most);
        let size = |changes: &ChangesView| changes.sections.iter().map(|(_, lines)| lines.total()).sum::<usize>();
        Self { whole: (size(&whole) > size(&counted)).then_some(whole), counted }
    }
}

impl DecisionPage<'_> {
    fn has_more(&self) -> bool {
        self.description.knowledge.as_ref().is_some_and(is_cut)
            || self.moved.as_ref().is_ok_and(|moved| are_cut(moved.whole.as_ref().unwrap_or(&moved.counted)))
    }
}

pub async fn show(Extension(visit): Extension<Visit>, Query(subject): Query<Subject>) -> Result<Response, Trouble> {
    let (db, most) = (visit.begin(Mode::Read).await?, subject.most());
    let (case_id, seq) = (&*subject.case, subject.seq);
    let missing = || Trouble::NotFound(format!("Case {} has no decision {seq}.", quoted(case_id)));
    let record = Record::read(&db, &subject).await?;
    let case = tokio::task::block_in_place(|| record.verified())?;
    let life = case.decisions.iter().find(|decision| decision.seq == seq).ok_or_else(missing)?;
    let standing = reading::standing(&db, case_id, seq).await?.filter(|_| life.is_in_force());
    let diff = match life.is_erased {
        true => Err(Trouble::Failed("The decision was erased, with the snapshot that it rested on.".into())),
        false => reading::compare(&db, &life.baseline()?.to_string(), None).await?,
    };
    let live = db.attempt(Live::read(&db, case_id)).await?;
    let read = match (db.access.obstacle_to_review(), &live) {
        _ if standing.is_none() => Err("A decision that is no longer in force is not reviewed."),
        (Some(obstacle), _) => Err(obstacle),
        (None, Err(_)) => Err("A review freezes the case, and this case cannot be read now."),
        (None, Ok(live)) => Ok(live.payload.id().to_string()),
    };
    let (title, panel) = (reading::title(&db, case_id).await?, HoldPanel::of(&live, &db.access));
    drop(db);

    tokio::task::block_in_place(|| {
        let decision = &DecisionView::all(&case).into_iter().find(|view| view.life.seq == seq).ok_or_else(missing)?;
        let description = &decision.describe(&case, &case.states([decision.snapshot])?, most)?;
        let moved = diff.map(|diff| Moved::of(&diff, live.as_ref().ok(), decision, most));
        let (frame, seen) = (visit.frame(), case.journal.summary.events);
        render(DecisionPage { frame, case_id, title, decision, description, standing, moved, panel, read, seen, most })
    })
}
