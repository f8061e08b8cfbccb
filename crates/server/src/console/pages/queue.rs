//! The decisions that need a person.

use askama::Template;
use axum::{Extension, extract::Query, response::Response};
use credence_core::history::gate::Mark;
use serde::Deserialize;

use super::{paging::Paging, prelude::*};
use crate::console::reading::Standing;

const PAGE_SIZE: u32 = 25;

pub struct Queue {
    pub paging: Paging,
    pub decisions: Vec<Queued>,
    /// Shown so that a sweep which has stopped running is noticed.
    pub swept_at: Option<String>,
}

pub struct Queued {
    pub case_id: String,
    pub seq: i64,
    pub outcome: Option<String>,
    pub model: Option<String>,
    pub decided_at: String,
    pub mark: Option<Mark>,
    /// As it is now. The queue itself is as old as the last sweep.
    pub standing: Option<Standing>,
}

impl Queue {
    /// Those that a sweep found come before those that none has checked, and changed ones before the rest.
    pub async fn read(db: &Transaction, mut paging: Paging) -> Result<Self, Trouble> {
        let query =
            "SELECT case_id, decision_seq, verdict, checked_at IS NULL AS is_new FROM credence_reports.review_queue";
        let order = format!("is_new, verdict, {}, decision_seq", super::cases::BY_ID);
        let facts = "SELECT outcome, model, to_char(decided_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI'), mark \
            FROM credence_reports.decisions WHERE case_id = $1 AND decision_seq = $2::bigint";
        let (rows, mut decisions) = (paging.read(db, query, &order, &[]).await?, Vec::new());
        let last_sweep = "SELECT to_char(credence_last_sweep() AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI')";
        let swept_at = db.row(last_sweep, &[]).await?.get(0);
        for row in rows {
            let (case_id, seq): (String, i64) = (row.get(0), row.get(1));
            let facts = db.row(facts, &[&case_id, &seq.to_string()]).await?;
            let standing = Standing::of_decision(db, &case_id, seq).await?;
            let (outcome, model, decided_at) = (facts.get(0), facts.get(1), facts.get(2));
            let mark = facts.get::<_, Option<&str>>(3).and_then(Mark::named);
            decisions.push(Queued { case_id, seq, outcome, model, decided_at, mark, standing });
        }
        Ok(Self { paging, decisions, swept_at })
    }
}

#[derive(Template)]
#[template(path = "queue.html")]
struct QueuePage {
    frame: Frame,
    queue: Queue,
}

#[derive(Deserialize)]
pub struct Place {
    page: Option<u32>,
}

pub async fn show(Extension(visit): Extension<Visit>, Query(place): Query<Place>) -> Result<Response, Trouble> {
    let db = visit.begin(Mode::Read).await?;
    render(QueuePage { queue: Queue::read(&db, Paging::new(place.page, PAGE_SIZE)).await?, frame: visit.frame() })
}
