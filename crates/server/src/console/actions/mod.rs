//! The forms that change something. Each leads back to a page, which says what became of it.

mod answer;
mod correct;
mod holds;
mod review;

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use axum::{
    Form,
    extract::{Query, State},
    http::HeaderMap,
    response::Redirect,
};
pub use correct::Target;
use credence_core::{excerpt::Condition, render::Line};

use super::{
    Console,
    form::{Fields, Notice, Receipt},
    gate::{FORM_COOKIE, SESSION_COOKIE, Visit},
    links, reading,
    sessions::{check_token, csrf_token},
    subject::Subject,
    transaction::{Mode, Transaction},
    trouble::Trouble,
    wording::CLEARED,
};

const ATTEMPTS: usize = 3;

pub async fn save(
    State(console): State<Arc<Console>>,
    headers: HeaderMap,
    Form(sent): Form<BTreeMap<String, String>>,
) -> Result<Redirect, Trouble> {
    let (fields, cookie) = (Fields::new(sent), |purpose| console.site.cookie(&headers, purpose));
    let token = csrf_token(cookie(FORM_COOKIE).ok_or(Trouble::Forged)?, fields.sent("role").unwrap_or_default());
    check_token(&token, fields.get("csrf_token"))?;
    let page = links::own_page(fields.get("page")).to_owned();
    let subject = page.parse().ok().and_then(|uri| Query::<Subject>::try_from_uri(&uri).ok());
    let Query(subject) =
        subject.ok_or_else(|| Trouble::BadRequest("The form does not say which case it is about.".into()))?;

    let session = cookie(SESSION_COOKIE).and_then(|cookie| console.sessions.resume(cookie));
    let outcome = match session.filter(|session| session.csrf_token == token) {
        None => Err(Trouble::SignedOut),
        Some(session) => {
            let (visit, fields) =
                (Visit { console: console.clone(), session, address: page.clone(), said: None }, fields.clone());
            // A person who closes the tab after pressing the button means it to be saved.
            tokio::spawn(async move { persist(&visit, &subject, &fields).await }).await.map_err(Trouble::failed)?
        }
    };
    let is_signed_out = matches!(outcome, Err(Trouble::SignedOut));
    let (is_saved, (text, next)) = (outcome.is_ok(), outcome.unwrap_or_else(|trouble| (not_saved(trouble), page)));
    let next = Notice { is_saved, text, fields, since: Instant::now() }.posted_on(&next, &console);
    Ok(Redirect::to(&if is_signed_out { links::sign_in(&next, Some("unsaved")) } else { next }))
}

fn not_saved(trouble: Trouble) -> Line {
    match trouble {
        Trouble::Lost => "The connection was lost, so this may not have been saved. What you typed is kept. \
            It is safe to send it again: nothing is saved twice."
            .into(),
        Trouble::SignedOut => "Not saved yet, since your sign-in had ended. Check the page, and send it again.".into(),
        Trouble::Closed(_) => "Not saved yet, since the database was not letting you in. Send it again.".into(),
        Trouble::Refused(why) => Line::from("Not saved. ").and(why),
        other => format!("Not saved. {other}").into(),
    }
}

/// Gives what to tell the person, and on which page.
async fn persist(visit: &Visit, subject: &Subject, fields: &Fields) -> Result<(Line, String), Trouble> {
    let mut attempts = 1..ATTEMPTS;
    let text = loop {
        match attempt(visit, subject, fields).await {
            Err(Trouble::Busy) if attempts.next().is_some() => {}
            outcome => break outcome?,
        }
    };
    let next = match fields.get("action") {
        "correct" => links::case(&subject.case),
        "review:next" | "answer:next" => format!("/next?{}", visit.address.split_once('?').unwrap_or_default().1),
        _ => visit.address.clone(),
    };
    Ok((text, next))
}

async fn attempt(visit: &Visit, subject: &Subject, fields: &Fields) -> Result<Line, Trouble> {
    let (action, argument) = fields.get("action").split_once(':').unwrap_or((fields.get("action"), ""));
    let db = visit.begin(if fields.is_about_holds() { Mode::Write } else { Mode::WriteAsShown }).await?;
    // The table of holds may have no policy of its own, and the console still keeps to the role's cases.
    let Condition { case_id, is_cleared, .. } = reading::case_of(&db, subject).await?;
    let (case_id, subject) = (&*case_id, &subject.spelled(&case_id));
    // A form about holds needs no receipt. If it is sent again, a hold that is still in force is recognised by its
    // reason, and one that was released meanwhile should be placed again.
    if !fields.is_about_holds()
        && let Some(text) = Receipt::find(&visit.console, &db, fields).await?
    {
        return Ok(text);
    }
    if is_cleared {
        return Err(Trouble::refused(CLEARED));
    }
    if argument == "next" && !fields.get("reason").is_empty() {
        return Err(Trouble::refused(
            "You typed a reason for a hold. Press “Hold the case” first, or delete the reason.",
        ));
    }
    let (before, _) = reading::head(&db, case_id).await?;
    let text = match action {
        "hold" => holds::place(&db, case_id, fields).await,
        "release" => holds::release(&db, case_id, argument).await,
        "review" => review::save(&db, subject, fields).await,
        "answer" => answer::save(&db, subject, fields).await,
        "correct" => correct::save(&db, subject, fields).await,
        _ => Err(Trouble::refused("The form names no action.")),
    }?;
    let (seq, hash) = reading::head(&db, case_id).await?;
    if seq > before {
        visit.console.receipts.put(fields.fingerprint(), Receipt { case_id: case_id.into(), seq, hash }, 0);
    }
    db.commit().await.map(|()| text)
}

/// Refuses a form whose page showed another state of the case than the present one.
///
/// An agent that keeps writing must not be able to keep a person from saying no. So a no is refused only once.
fn require_as_shown(current_hash: &str, fields: &Fields, is_a_no: bool) -> Result<(), Trouble> {
    if current_hash == fields.get("read") || (is_a_no && !fields.get("warned").is_empty()) {
        return Ok(());
    }
    Err(Trouble::refused("The case changed after you had read it. See what changed before you go on."))
}

/// Such as `You` or `duty_officer`, to start a sentence about who was first.
fn who(db: &Transaction, role: &str) -> Line {
    if role == db.access.role { "You, or someone with your role,".into() } else { Line::text(role) }
}
