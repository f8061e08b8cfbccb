//! The proposals and decisions that need a person.

use std::collections::BTreeSet;

use credence_core::history::gate::Mark;
use serde::Deserialize;

use super::{
    cases::reaches_any,
    paging::{Cursor, Paging},
    prelude::*,
};
use crate::console::work::{Kind, View, Work, choice};

const PAGE_SIZE: usize = 25;

pub struct Queue {
    pub paging: Paging,
    pub rows: Vec<Queued>,
}

pub struct Queued {
    pub work: Work,
    pub link: String,
    pub title: Option<String>,
    pub mark: Option<Mark>,
    /// A proposal's terms and reason, or the first thing that changed under a decision.
    pub why: Listing<Line>,
    /// As it is now. A queue that lags may still list a decision that needs no review.
    pub standing: Option<Standing>,
    pub colleagues: Option<String>,
}

impl Queue {
    /// Reads more of each item, for those on this page alone.
    pub async fn of(visit: &Visit, db: &Transaction, view: &View, page: (Paging, Vec<Work>)) -> Result<Self, Trouble> {
        let mut rows = Vec::new();
        for work in page.1 {
            let (case_id, seq, mut standing, mut why) = (&*work.case_id, work.seq, None, Listing::first([], 0));
            if work.kind == Kind::Decisions {
                standing = reading::standing(db, case_id, seq).await?;
            } else if let Ok(extract) = db.attempt(reading::item(db, case_id, seq, 1)).await?
                && let Some(words) = extract.proposal(seq).and_then(|(proposal, _)| proposal.words.as_ref())
            {
                let terms = words.detail.members().into_iter().filter(|(_, term)| !term.is_null());
                let terms = terms.map(|(name, term)| Line::text(&name).and(" ").and(Line::value(&term)));
                let terms = Some(Line::join(terms, ", ")).filter(|terms| *terms != Line::default());
                why.shown.push(Line::join(terms.into_iter().chain(words.reason.as_deref().map(Line::text)), " · "));
            }
            if standing.as_ref().is_some_and(|standing| standing.verdict != Verdict::Stands) {
                why = reading::reasons(db, case_id, seq, 1).await?;
            }
            rows.push(Queued {
                link: view.on(&work.link()),
                title: reading::title(db, case_id).await?,
                mark: work.mark.as_deref().and_then(Mark::named),
                colleagues: visit.console.presence.colleagues(&work.item(), &visit.session),
                why,
                standing,
                work,
            });
        }
        Ok(Self { paging: page.0, rows })
    }
}

/// Shown so that a sweep which has stopped running is noticed.
pub struct Lag {
    pub swept_at: Option<String>,
    pub is_old: bool,
}

impl Lag {
    /// None if the queue follows every change at once.
    pub async fn read(db: &Transaction) -> Result<Option<Self>, Trouble> {
        let sql =
            "SELECT credence.queue_lags(), to_char(credence_last_sweep() AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI')";
        let row = db.row(sql, &[]).await?;
        Ok(row.get::<_, Option<&str>>(0).map(|age| Self { swept_at: row.get(1), is_old: age == "old" }))
    }
}

#[derive(Template)]
#[template(path = "queue.html")]
struct QueuePage {
    frame: Frame,
    view: View,
    queue: Known<(Queue, Option<Lag>)>,
    outcomes: BTreeSet<String>,
    models: BTreeSet<String>,
    reaches_any: bool,
    is_done: bool,
}

fn any_of(choices: &BTreeSet<String>) -> Vec<(&str, &str)> {
    [("", "Any")].into_iter().chain(choices.iter().map(|choice| (&**choice, &**choice))).collect()
}

#[derive(Deserialize)]
pub struct Arrival {
    /// Whether the person asked for the next free item, and there was none.
    #[serde(default)]
    done: bool,
}

pub async fn show(
    Extension(visit): Extension<Visit>,
    Query(view): Query<View>,
    Query(cursor): Query<Cursor>,
    Query(arrival): Query<Arrival>,
) -> Result<Response, Trouble> {
    let db = visit.begin(Mode::Read).await?;
    let all = db.attempt(view.read(&db)).await?;
    let choices = |chosen: &String, of: fn(&Work) -> &Option<String>| {
        let found = all.iter().flatten().map(|work| choice(of(work)));
        found.chain([chosen.clone()]).filter(|choice| !choice.is_empty()).collect()
    };
    let (outcomes, models) = (choices(&view.outcome, |work| &work.outcome), choices(&view.model, |work| &work.model));
    let reaches_any = all.as_ref().is_ok_and(|all| !all.is_empty()) || reaches_any(&db).await?;
    let read = async {
        Ok((Queue::of(&visit, &db, &view, cursor.cut(view.arrange(all?), PAGE_SIZE)).await?, Lag::read(&db).await?))
    };
    let queue = db.attempt(read).await?;
    render(QueuePage { frame: visit.frame(), view, queue, outcomes, models, reaches_any, is_done: arrival.done })
}
