//! What changed between the page that a form was sent from and the page that answers it.
//!
//! Showing a case stores nothing in the database, so the console keeps the states that it has shown.

use std::sync::Arc;

use credence_core::{Json, diff::Diff, excerpt::Condition, payload::Payload};

use super::prelude::*;
use crate::console::form::Notice;

pub enum SinceShown {
    Nothing,
    Changes(ChangesView),
    /// Something changed, but the earlier state is no longer at hand.
    NotKnown,
}

pub fn keep(visit: &Visit, live: &Payload, now: &str) {
    let text = String::from_utf8_lossy(live.canonical()).into_owned();
    visit.console.shown.put(live.id().to_string(), Arc::new((text, now.into())), live.canonical().len());
}

impl SinceShown {
    pub async fn of(
        visit: &Visit,
        db: &Transaction,
        notice: Option<&Notice>,
        live: &Payload,
        condition: &Condition,
        most: usize,
    ) -> Result<Self, Trouble> {
        // A hold leaves the rest of the form to be sent later, so what changed meanwhile matters then too.
        let is_pending = |notice: &&Notice| !notice.is_saved || notice.fields.is_about_holds();
        let Some(notice) = notice.filter(is_pending).filter(|it| it.fields.get("read") != live.id().to_string()) else {
            return Ok(Self::Nothing);
        };
        let is_erased = |shown_at: &String| condition.erased_at.as_ref().is_some_and(|at| at > shown_at);
        let Some(shown) = visit.console.shown.get(notice.fields.get("read")).filter(|it| !is_erased(&it.1)) else {
            return Ok(Self::NotKnown);
        };
        let compare = async {
            let sql = "SELECT credence_diff($1::jsonb, credence_current_payload($2))::text";
            let diff = Diff::from_json(&Json::parse(db.row(sql, &[&shown.0, live.case_id()]).await?.get(0))?)?;
            let is_one_hold = is_one_hold_in_oversight(&diff);
            let changes = reading::changes(db, diff, most).await?;
            let is_own_doing = notice.is_saved && is_one_hold && changes.sections.len() == 1;
            Ok(if is_own_doing { Self::Nothing } else { Self::Changes(changes) })
        };
        Ok(db.attempt(compare).await?.unwrap_or(Self::NotKnown))
    }

    pub fn is_news(&self) -> bool {
        !matches!(self, Self::Nothing)
    }
}

/// Whether one hold was placed or released, and no other hold or blocker moved. The autonomy follows from that hold.
fn is_one_hold_in_oversight(diff: &Diff) -> bool {
    diff.oversight.as_ref().is_some_and(|it| {
        it.holds_added.len() + it.holds_removed.len() == 1
            && it.holds_placed == it.holds_added.len() as i64
            && it.blockers_added.is_empty()
            && it.blockers_removed.is_empty()
    })
}
