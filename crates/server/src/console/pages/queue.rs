//! The decisions that need a person.

use askama::Template;
use axum::{Extension, extract::Query, response::Response};
use credence_core::history::gate::Mark;
use serde::Deserialize;

use super::{paging::Paging, prelude::*};
use crate::console::reading;

const PAGE_SIZE: u32 = 25;

pub struct Queue {
    pub paging: Paging,
    pub decisions: Vec<Queued>,
    /// None if the queue follows every change at once.
    pub lag: Option<Lag>,
}

/// Shown so that a sweep which has stopped running is noticed.
pub struct Lag {
    pub swept_at: Option<String>,
    pub is_old: bool,
}

pub struct Queued {
    pub case_id: String,
    pub seq: i64,
    pub outcome: Option<String>,
    pub model: Option<String>,
    pub decided_at: String,
    pub mark: Option<Mark>,
    /// As it is now. A queue that lags may still list one that needs no review.
    pub standing: Option<Standing>,
}

impl Queue {
    /// Changed ones come before the rest.
    pub async fn read(db: &Transaction, mut paging: Paging) -> Result<Self, Trouble> {
        let query = "SELECT case_id, decision_seq, verdict FROM credence_reports.review_queue";
        let order = format!("verdict, {}, decision_seq", super::cases::BY_ID);
        let facts = "SELECT outcome, model, to_char(decided_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI'), mark \
            FROM credence_reports.decisions WHERE case_id = $1 AND decision_seq = $2::bigint";
        let (rows, mut decisions) = (paging.read(db, query, &order, &[]).await?, Vec::new());
        let sweeps =
            "SELECT credence.queue_lags(), to_char(credence_last_sweep() AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI')";
        let sweeps = db.row(sweeps, &[]).await?;
        let lag = sweeps.get::<_, Option<&str>>(0).map(|age| Lag { swept_at: sweeps.get(1), is_old: age == "old" });
        for row in rows {
            let (case_id, seq): (String, i64) = (row.get(0), row.get(1));
            let facts = db.row(facts, &[&case_id, &seq.to_string()]).await?;
            let standing = reading::standing(db, &case_id, seq).await?;
            let (outcome, model, decided_at) = (facts.get(0), facts.get(1), facts.get(2));
            let mark = facts.get::<_, Option<&str>>(3).and_then(Mark::named);
            decisions.push(Queued { case_id, seq, outcome, model, decided_at, mark, standing });
        }
        Ok(Self { paging, decisions, lag })
    }
}

#[derive(Template)]
#[template(path = "queue.html")]
struct QueuePage {
    frame: Frame,
    queue: Known<Queue>,
}

#[derive(Deserialize)]
pub struct Place {
    page: Option<u32>,
}

pub async fn show(Extension(visit): Extension<Visit>, Query(place): Query<Place>) -> Result<Response, Trouble> {
    let db = visit.begin(Mode::Read).await?;
    let queue = db.attempt(Queue::read(&db, Paging::new(place.page, PAGE_SIZE))).await?;
    render(QueuePage { queue, frame: visit.frame() })
}
