//! What every page with a form has of its case: the live state, the holds, and what became of the form before.

use credence_core::{
    excerpt::{Condition, LiveHold},
    payload::Payload,
};

use super::{
    prelude::*,
    shown::{self, SinceShown},
};
use crate::console::{form::Receipt, work::View};

pub struct Desk {
    pub title: Option<String>,
    pub live: Known<Payload>,
    pub condition: Condition,
    /// The last event that the page shows.
    pub seen: i64,
    pub since_shown: SinceShown,
    pub role: String,
    pub may_hold: bool,
    pub may_release: bool,
    pub may_correct: bool,
    pub obstacle_to_holds: Option<&'static str>,
    pub obstacle_to_verdicts: Option<&'static str>,
    pub hold_warning: Option<Line>,
    pub most: usize,
}

impl Desk {
    /// The live state may fail by itself, since a person must be able to hold a case whose ledger is damaged.
    pub async fn read(visit: &Visit, db: &Transaction, subject: &Subject) -> Result<(Frame, Self), Trouble> {
        let condition = reading::case_of(db, subject).await?;
        let case_id = &*condition.case_id;
        let live = db.attempt(reading::live(db, case_id)).await?;
        let (access, is_open) = (&db.access, !condition.is_cleared);
        let erased = condition.is_cleared.then_some(wording::CLEARED);
        let unreadable =
            live.is_err().then_some("A verdict records the case as it is, and this case cannot be read now.");
        let mut desk = Self {
            title: reading::title(db, case_id).await?,
            seen: reading::head(db, case_id).await?.0,
            since_shown: SinceShown::Nothing,
            role: access.role.clone(),
            may_hold: access.may_hold && is_open,
            may_release: access.may_release && is_open,
            may_correct: access.corrects_in.is_some() && is_open && live.is_ok(),
            obstacle_to_holds: erased.or(access.obstacle_to_holds()),
            obstacle_to_verdicts: erased.or(access.obstacle_to_review()).or(unreadable),
            hold_warning: reading::hold_warning(db, case_id).await?.filter(|_| is_open),
            most: subject.most(),
            live,
            condition,
        };
        let mut frame = visit.frame();
        if let Some(notice) = frame.notice.as_mut().filter(|notice| !notice.is_saved)
            && let Some(text) = Receipt::find(&visit.console, db, &notice.fields).await?
        {
            (notice.is_saved, notice.text) = (true, text);
        }
        // A case's own page has only forms for holds, which rest on nothing that it showed.
        if let Some(live) =
            desk.live.as_ref().ok().filter(|_| desk.obstacle_to_verdicts.is_none() && !frame.is_at("/case"))
        {
            desk.since_shown = SinceShown::of(visit, db, frame.own_notice(), live, &desk.condition, desk.most).await?;
            shown::keep(visit, live, &access.now);
        }
        Ok((frame, desk))
    }

    pub fn case_id(&self) -> &str {
        &self.condition.case_id
    }

    /// The hash of the state that the page shows.
    pub fn read_id(&self) -> String {
        self.live.as_ref().map(|live| live.id().to_string()).unwrap_or_default()
    }

    pub fn hold_state(&self) -> HoldState {
        hold_state(&self.condition)
    }

    pub fn holds(&self) -> &[LiveHold] {
        self.condition.holds.as_deref().unwrap_or_default()
    }

    /// The holds that this role placed, which it may release as it upholds a decision.
    pub fn own_holds(&self) -> impl Iterator<Item = &LiveHold> {
        let placer = |hold: &LiveHold| hold.placed.as_ref().map(|stamp| stamp.role.clone()).or(hold.words.by.clone());
        self.holds().iter().filter(move |hold| self.may_release && placer(hold).as_ref() == Some(&self.role))
    }

    /// Notes that the person has this item open, if they can work on it. Names the colleagues who have.
    pub fn take_up(&self, visit: &Visit, seq: i64) -> Option<String> {
        let (presence, item) = (&visit.console.presence, (self.case_id().to_owned(), seq));
        if self.obstacle_to_verdicts.is_none() {
            presence.open(item.clone(), &visit.session);
        }
        presence.colleagues(&item, &visit.session)
    }

    pub fn skip_link(&self, view: &View, seq: i64) -> String {
        view.on(&links::with(&links::of("next", self.case_id()), "seq", seq))
    }
}

/// An erased case has no holds, but nobody knows which it had.
pub fn hold_state(condition: &Condition) -> HoldState {
    match &condition.holds {
        Some(holds) if !holds.is_empty() => HoldState::Held,
        _ if condition.is_cleared => HoldState::Erased,
        Some(_) => HoldState::Free,
        None => HoldState::NotKnown,
    }
}
