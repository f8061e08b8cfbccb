//! The pages that read and verify a case's whole record: the check, and the report as a file.

use axum::{
    http::header::CONTENT_DISPOSITION,
    response::{Html, IntoResponse},
};
use credence_core::{bundle::Verifier, render::phrases};
use credence_report::{
    Bounds, Report,
    case::{Case, CaseBuilder},
    present::Present,
};

use super::{desk::hold_state, prelude::*};
use crate::console::trouble::Logged;

const LONGEST_FILE_NAME: usize = 80;

#[derive(Template)]
#[template(path = "verify.html")]
struct VerifyPage<'a> {
    frame: Frame,
    case_id: &'a str,
    events: usize,
}

pub async fn verify(Extension(visit): Extension<Visit>, Query(subject): Query<Subject>) -> Result<Response, Trouble> {
    let events = verified(&visit.begin(Mode::Read).await?, &subject).await?.journal.rows.len();
    render(VerifyPage { frame: visit.frame(), case_id: &subject.case, events })
}

/// The page that `credence report` writes, with a section on the case as it is now.
pub async fn download(Extension(visit): Extension<Visit>, Query(subject): Query<Subject>) -> Known<impl IntoResponse> {
    let db = visit.begin(Mode::Read).await?;
    let case = verified(&db, &subject).await?;
    let present = present(&db, &subject.case, &case).await?;
    drop(db);
    let write = || Report::of(&case, Bounds::USUAL, &|| ()).map(|report| report.with_present(present).to_string());
    let page = tokio::task::block_in_place(write)?;
    let safe = |character: char| if character.is_ascii_alphanumeric() { character } else { '-' };
    let name: String = subject.case.chars().take(LONGEST_FILE_NAME).map(safe).collect();
    Ok(([(CONTENT_DISPOSITION, format!("attachment; filename=\"report-{name}.html\""))], Html(page)))
}

async fn verified(db: &Transaction, subject: &Subject) -> Result<Case, Trouble> {
    let lines = match db.rows("SELECT credence.record_of($1)", &[&subject.case]).await {
        Err(Trouble::NotFound(_)) => return Err(subject.not_found()),
        lines => lines?,
    };
    let unsound = |failure| Trouble::Damaged(Logged::of(failure));
    tokio::task::block_in_place(|| {
        let (mut verifier, mut case) = (Verifier::new(&[]), CaseBuilder::default());
        for line in &lines {
            verifier
                .push(line.get::<_, &str>(0).as_bytes())
                .map_err(unsound)?
                .into_iter()
                .for_each(|row| case.push(row));
        }
        Ok(case.finish(verifier.finish().map_err(unsound)?))
    })
}

async fn present(db: &Transaction, case_id: &str, case: &Case) -> Result<Present, Trouble> {
    let Bounds { max_items, max_decisions, .. } = Bounds::USUAL;
    let condition = reading::condition(db, case_id).await?;
    let in_force = case.decisions.iter().filter(|decision| decision.is_in_force()).map(|decision| decision.seq);
    let seqs = Vec::from_iter(in_force.rev());
    let mut standings = db.attempt(reading::standings(db, case_id, seqs.clone())).await?.unwrap_or_default();
    for seq in seqs.into_iter().take(max_decisions) {
        if let Some(standing) = standings.get_mut(&seq).filter(|standing| standing.verdict != Verdict::Stands) {
            standing.reasons = reading::reasons(db, case_id, seq, max_items).await?;
        }
    }
    let changes = match case.last_freeze() {
        Some((_, id)) => {
            db.attempt(reading::compare(db, &id.to_string(), None, max_items)).await?.map_err(|it| it.to_string())
        }
        None => Err("It was never frozen.".into()),
    };
    let in_words = |hold: &credence_core::excerpt::LiveHold| Line::from("Held ").and(phrases::hold(&hold.words));
    Ok(Present {
        at: to_the_second(&db.access.now),
        hold_state: hold_state(&condition),
        holds: Listing::of(condition.holds.iter().flatten(), max_items, in_words),
        standings,
        otherwise: Standing::unknown(),
        changes,
    })
}
