//! The list of cases. It finds a page of ids first, and reads the ledger only for those.

use std::collections::HashMap;

use credence_core::{excerpt::Condition, time};
use serde::Deserialize;

use super::{
    desk::hold_state,
    paging::{Cursor, Paging},
    prelude::*,
};
use crate::console::search::Words;

const PAGE_SIZE: usize = 25;

struct Filter {
    name: &'static str,
    label: &'static str,
    /// Gives each case's id, and a time if the list has the newest first.
    source: &'static str,
    when_empty: &'static str,
}

const FILTERS: [Filter; 4] = [
    Filter {
        name: "all",
        label: "All",
        source: "SELECT credence.cases_that_are('live'), NULL",
        when_empty: "There is no case.",
    },
    Filter {
        name: "review",
        label: "To review",
        source: "SELECT DISTINCT case_id, NULL FROM credence_reports.review_queue",
        when_empty: "None of your cases has a decision in the queue.",
    },
    Filter {
        name: "held",
        label: "Held",
        source: "SELECT case_id, credence.about_case(case_id, '\"condition\"')::json #>> '{holds, 0, placed, at}' \
            FROM credence.cases_that_are('held') AS case_id",
        when_empty: "None of your cases is held.",
    },
    Filter {
        name: "overdue",
        label: "Overdue",
        source: "SELECT credence.cases_that_are('overdue'), NULL",
        when_empty: "Nothing is overdue in your cases.",
    },
];

impl Filter {
    fn named(name: &str) -> Result<&'static Self, Trouble> {
        let unknown = || Trouble::BadRequest("The filter is one of all, review, held and overdue.".into());
        FILTERS.iter().find(|filter| filter.name == name).ok_or_else(unknown)
    }
}

/// The cases that pass a filter, in order. Each is a pair of its sort key and its id.
pub async fn in_order(db: &Transaction, filter: &str) -> Result<Vec<(String, String)>, Trouble> {
    let placed = |row: &tokio_postgres::Row| {
        let (case_id, at): (String, Option<&str>) = (row.get(0), row.get(1));
        let age = at.and_then(time::from_iso).map_or("~".into(), |at| format!("{:019}", i64::MAX / 2 - at));
        // This puts loan-9 before loan-10.
        let stem = case_id.trim_end_matches(|c: char| c.is_ascii_digit());
        (format!("{age}{stem}\t{:05}{}", case_id.len(), &case_id[stem.len()..]), case_id)
    };
    let mut cases = Vec::from_iter(db.rows(Filter::named(filter)?.source, &[]).await?.iter().map(placed));
    cases.sort_unstable();
    Ok(cases)
}

/// Whether the role reaches any case, without which an empty list would mislead. If the query fails this says yes,
/// since the lists then show their own error.
pub async fn reaches_any(db: &Transaction) -> Result<bool, Trouble> {
    let first = db.attempt(db.rows("SELECT FROM credence_reports.cases LIMIT 1", &[])).await?;
    Ok(!first.is_ok_and(|rows| rows.is_empty()))
}

#[derive(Deserialize)]
pub struct Search {
    #[serde(default)]
    q: String,
    filter: Option<String>,
}

struct Listed {
    case_id: String,
    title: Option<String>,
    condition: Condition,
    unknowns: Option<i64>,
    obligations: Option<i64>,
    decisions: Option<i64>,
}

#[derive(Template)]
#[template(path = "cases.html")]
struct CasesPage<'a> {
    frame: Frame,
    words: &'a str,
    filter: &'a Filter,
    cases: Known<(Paging, Vec<Listed>)>,
    reaches_any: bool,
}

impl CasesPage<'_> {
    fn link(&self, filter: &Filter) -> String {
        format!("/cases?q={}&filter={}", links::encoded(self.words), filter.name)
    }
}

pub async fn show(
    Extension(visit): Extension<Visit>,
    Query(search): Query<Search>,
    Query(cursor): Query<Cursor>,
) -> Result<Response, Trouble> {
    let (filter, words) = (Filter::named(search.filter.as_deref().unwrap_or("all"))?, search.q.trim());
    let db = visit.begin(Mode::Read).await?;
    let cases = db.attempt(list(&db, filter, words, &cursor)).await?;
    let reaches_any = cases.as_ref().is_ok_and(|(paging, _)| paging.total > 0) || reaches_any(&db).await?;
    render(CasesPage { frame: visit.frame(), words, filter, cases, reaches_any })
}

async fn list(db: &Transaction, filter: &Filter, words: &str, cursor: &Cursor) -> Known<(Paging, Vec<Listed>)> {
    let mut all = in_order(db, filter.name).await?;
    if let Some(words) = Words::of(words) {
        let sql = db.access.titles.as_ref().map(|cases| format!("SELECT case_id::text, title::text FROM {cases}"));
        let rows = if let Some(sql) = sql { db.rows(&sql, &[]).await? } else { Vec::new() };
        let titles: HashMap<Option<&str>, Option<&str>> = rows.iter().map(|row| (row.get(0), row.get(1))).collect();
        let title = |case_id: &str| titles.get(&Some(case_id)).copied().flatten().unwrap_or_default().to_owned();
        all.retain(|(_, case_id)| words.are_all_in(&format!("{case_id} {}", title(case_id))));
    }
    // An auditor's queue has deleted cases too, for which the view has no row.
    let summary = "SELECT open_unknowns, open_obligations, decisions \
        FROM (SELECT) AS always LEFT JOIN credence_reports.cases ON case_id = $1";
    let ((paging, found), mut cases) = (cursor.cut(all, PAGE_SIZE), Vec::new());
    for case_id in found {
        let (now, condition) = (db.row(summary, &[&case_id]).await?, reading::condition(db, &case_id).await?);
        let (title, unknowns, obligations) = (reading::title(db, &case_id).await?, now.get(0), now.get(1));
        cases.push(Listed { case_id, title, condition, unknowns, obligations, decisions: now.get(2) });
    }
    Ok((paging, cases))
}
