//! Leads to the next item of the queue that no colleague has open.

use axum::response::Redirect;
use serde::Deserialize;

use super::prelude::*;
use crate::console::{form::SAID, work::View};

/// The item that the person comes from.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Left {
    case: String,
    seq: i64,
}

pub async fn find(
    Extension(visit): Extension<Visit>,
    Query(view): Query<View>,
    Query(left): Query<Left>,
) -> Result<Redirect, Trouble> {
    let (presence, left) = (&visit.console.presence, (left.case, left.seq));
    presence.leave(&left, &visit.session);
    let queue = view.arrange(view.read(&visit.begin(Mode::Read).await?).await?);
    let open = || queue.iter().map(|(_, work)| work).filter(|work| !work.is_settled && work.item() != left);
    let item = presence.open_first_free(open().map(|work| work.item()), &visit.session);
    let next = open().find(|work| Some(work.item()) == item).map_or("/queue?done=true".into(), |work| work.link());
    Ok(Redirect::to(&visit.said.iter().fold(view.on(&next), |next, token| links::with(&next, SAID, token))))
}
