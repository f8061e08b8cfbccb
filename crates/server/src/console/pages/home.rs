//! What needs a person: the start of the queue, held cases and overdue obligations.

use credence_core::{
    diff::State,
    excerpt::LiveHold,
    payload::{Field, Obligation},
    render::{Names, phrases},
};

use super::{
    cases::{self, reaches_any},
    paging::{Cursor, Paging},
    prelude::*,
    queue::{Lag, Queue},
};
use crate::console::work::{Kind, View, Work};

const MOST_PROPOSALS: usize = 5;
const MOST_DECISIONS: usize = 8;
const MOST_CASES: usize = 4;
const MOST_LINES: usize = 2;

/// The first few of the cases that are in some state, each with its title and why.
struct Flagged<T> {
    paging: Paging,
    cases: Vec<(String, Option<String>, Known<Listing<T>>)>,
}

#[derive(Template)]
#[template(path = "home.html")]
struct HomePage {
    frame: Frame,
    reaches_any: bool,
    proposals: Known<Queue>,
    queue: Known<Queue>,
    lag: Option<Lag>,
    held: Known<Flagged<LiveHold>>,
    overdue: Known<Flagged<Line>>,
}

impl HomePage {
    fn when_no_decision(&self) -> &'static str {
        if self.lag.is_some() {
            "No decision is known to be waiting for review."
        } else {
            "No decision is waiting for review."
        }
    }
}

pub async fn show(Extension(visit): Extension<Visit>) -> Result<Response, Trouble> {
    let db = visit.begin(Mode::Read).await?;
    let proposals = db.attempt(start_of_queue(&visit, &db, Kind::Proposals, MOST_PROPOSALS)).await?;
    let read =
        async { Ok((start_of_queue(&visit, &db, Kind::Decisions, MOST_DECISIONS).await?, Lag::read(&db).await?)) };
    let (queue, lag) = db.attempt(read).await?.map_or_else(|why| (Err(why), None), |(queue, lag)| (Ok(queue), lag));
    let held = db.attempt(flagged(&db, "held", known_holds)).await?;
    let overdue = db.attempt(flagged(&db, "overdue", overdue_obligations)).await?;
    let has_work = [&proposals, &queue].into_iter().flatten().any(|queue| queue.paging.total > 0);
    let reaches_any = has_work || reaches_any(&db).await?;
    render(HomePage { frame: visit.frame(), reaches_any, proposals, queue, lag, held, overdue })
}

async fn start_of_queue(visit: &Visit, db: &Transaction, kind: Kind, most: usize) -> Result<Queue, Trouble> {
    let view = View::default();
    Queue::of(visit, db, &view, Cursor::default().cut(view.arrange(Work::all(db, kind).await?), most)).await
}

async fn flagged<T>(
    db: &Transaction,
    filter: &str,
    why: impl AsyncFn(&Transaction, &str) -> Result<Vec<T>, Trouble>,
) -> Result<Flagged<T>, Trouble> {
    let (paging, ids) = Cursor::default().cut(cases::in_order(db, filter).await?, MOST_CASES);
    let mut cases = Vec::new();
    for case_id in ids {
        let (title, lines) = (reading::title(db, &case_id).await?, db.attempt(why(db, &case_id)).await?);
        cases.push((case_id, title, lines.map(|lines| Listing::first(lines, MOST_LINES))));
    }
    Ok(Flagged { paging, cases })
}

async fn known_holds(db: &Transaction, case_id: &str) -> Result<Vec<LiveHold>, Trouble> {
    reading::holds(db, case_id).await.map(Option::unwrap_or_default)
}

async fn overdue_obligations(db: &Transaction, case_id: &str) -> Result<Vec<Line>, Trouble> {
    let live = reading::live(db, case_id).await?;
    let mut owed: Vec<Obligation> = State::Whole(&live).list(Field::Obligations)?.unwrap_or_default();
    owed.retain(|obligation| obligation.due_at.as_ref().is_some_and(|due| *due < db.access.now));
    Ok(phrases::each(&owed, &Names::default()).collect())
}
