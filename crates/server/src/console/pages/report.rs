//! A case's report as a file: the page that `credence report` writes, with a section on the case as it is now.

use axum::{
    Extension,
    extract::Query,
    http::header::CONTENT_DISPOSITION,
    response::{Html, IntoResponse},
};
use credence_core::time::to_the_second;
use credence_report::{Bounds, Listing, Report, case::Case, changes::ChangesView, present::Present};

use super::{Subject, holds::HoldPanel, prelude::*};
use crate::console::{
    reading::{self, Live, Record},
    transaction::Transaction,
};

const LONGEST_FILE_NAME: usize = 80;

pub async fn download(
    Extension(visit): Extension<Visit>,
    Query(subject): Query<Subject>,
) -> Result<impl IntoResponse, Trouble> {
    let db = visit.begin(Mode::Read).await?;
    let record = Record::read(&db, &subject).await?;
    let case = tokio::task::block_in_place(|| record.verified())?;
    let present = present(&db, &subject.case, &case).await?;
    drop(db);
    let write = || Report::of(&case, Bounds::USUAL, &|| ()).map(|report| report.with_present(present).to_string());
    let page = tokio::task::block_in_place(write)?;
    let safe = |character: char| if character.is_ascii_alphanumeric() { character } else { '-' };
    let name: String = subject.case.chars().take(LONGEST_FILE_NAME).map(safe).collect();
    Ok(([(CONTENT_DISPOSITION, format!("attachment; filename=\"report-{name}.html\""))], Html(page)))
}

async fn present(db: &Transaction, case_id: &str, case: &Case) -> Result<Present, Trouble> {
    let most = Bounds::USUAL.max_items;
    let panel = HoldPanel::of(&db.attempt(Live::read(db, case_id)).await?, &db.access);
    let standings = db.attempt(reading::standings(db, case_id)).await?;
    let cause = standings.as_ref().err().map_or("Its standing cannot be read.".into(), ToString::to_string);
    let diff = match case.last_freeze() {
        Some((_, id)) => reading::compare(db, &id.to_string(), None).await?.map_err(|cause| cause.to_string()),
        None => Err("It was never frozen.".into()),
    };
    Ok(Present {
        at: to_the_second(&db.access.now),
        is_unreadable: panel.is_unreadable,
        hold_state: panel.state,
        holds: Listing::of(panel.holds, most, |(_, words)| words),
        standings: standings.unwrap_or_default(),
        otherwise: Standing::unknown(cause),
        changes: diff.map(|diff| ChangesView::as_named(&diff, most)),
    })
}
