//! One case: what is believed, unknown and owed now, its decisions, its holds and its timeline.

use std::collections::HashMap;

use askama::Template;
use axum::{Extension, extract::Query, response::Response};
use credence_core::payload::Autonomy;
use credence_report::{
    Listing,
    case::Case,
    decision::DecisionView,
    holds::HoldState,
    knowledge::Knowledge,
    standing::Since,
    timeline::{self, Moment},
};

use super::{Subject, holds::HoldPanel, is_cut, prelude::*};
use crate::console::reading::{self, Live, Record};

/// Both lists have the latest first.
struct OnRecord<'a> {
    decisions: Listing<DecisionView<'a>>,
    timeline: Listing<Moment>,
}

#[derive(Template)]
#[template(path = "case.html")]
struct CasePage<'a> {
    frame: Frame,
    case_id: &'a str,
    title: Option<String>,
    panel: HoldPanel,
    knowledge: Known<Knowledge>,
    standings: Known<HashMap<i64, Standing>>,
    on_record: Known<OnRecord<'a>>,
    most: usize,
}

impl CasePage<'_> {
    fn has_more(&self) -> bool {
        self.knowledge.as_ref().is_ok_and(is_cut)
            || self.on_record.as_ref().is_ok_and(|on_record| on_record.timeline.more > 0)
    }
}

/// Each part may fail by itself, since a person must be able to hold a case whose ledger or record is damaged.
pub async fn show(Extension(visit): Extension<Visit>, Query(subject): Query<Subject>) -> Result<Response, Trouble> {
    let (db, most) = (visit.begin(Mode::Read).await?, subject.most());
    let live = db.attempt(Live::read(&db, &subject.case)).await?;
    let record = match db.attempt(Record::read(&db, &subject)).await? {
        Err(no_case @ (Trouble::NotFound(_) | Trouble::Denied(_) | Trouble::BadRequest(_))) => return Err(no_case),
        record => record,
    };
    let case_id = live.as_ref().map_or(&*subject.case, |live| live.payload.case_id());
    let knowledge = match &live {
        Ok(live) => db.attempt(live.knowledge(&db, most)).await?,
        Err(why) => Err(why.clone()),
    };
    let standings = db.attempt(reading::standings(&db, case_id)).await?;
    let (title, panel) = (reading::title(&db, case_id).await?, HoldPanel::of(&live, &db.access));
    drop(db);

    tokio::task::block_in_place(|| {
        let case = record.and_then(|record| record.verified());
        let on_record = case.as_ref().map_err(Trouble::clone).and_then(|case| on_record(case, most));
        render(CasePage { frame: visit.frame(), case_id, title, panel, knowledge, standings, on_record, most })
    })
}

fn on_record(case: &Case, most: usize) -> Known<OnRecord<'_>> {
    let states = case.states(timeline::compared(&case.journal, most).map(|(_, id)| id))?;
    Ok(OnRecord {
        decisions: Listing::first(DecisionView::all(case).into_iter().rev(), most),
        timeline: Listing::first(timeline::moments(&states, &case.holds(), most)?.into_iter().rev(), most),
    })
}
