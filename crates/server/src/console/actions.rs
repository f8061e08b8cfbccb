//! The forms that change something. Each is sent to the page that it is on, which then says what became of it.

use axum::{
    Extension, Form,
    extract::Query,
    response::{IntoResponse, Redirect},
};
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::{
    gate::Visit,
    sessions::{Notice, check_token},
    subject::Subject,
    transaction::{Mode, Transaction},
    trouble::Trouble,
};

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Fields {
    csrf_token: String,
    action: String,
    reason: String,
    /// The ref of a hold. It is percent-encoded, since a browser changes the line breaks in a field.
    hold: String,
    verdict: String,
    note: String,
    /// The hash of the state that the page showed.
    read: String,
    /// The last event that the page showed.
    seen: i64,
}

pub async fn act(
    Extension(visit): Extension<Visit>,
    Query(subject): Query<Subject>,
    Form(fields): Form<Fields>,
) -> Result<impl IntoResponse, Trouble> {
    check_token(&visit.session.csrf_token, &fields.csrf_token)?;
    let page = visit.address.clone();
    let notice = match save(&visit, &subject, &fields).await {
        Ok(done) => Notice { page, is_failure: false, text: done.into(), reason: String::new(), note: String::new() },
        Err(signed_out @ Trouble::SignedOut(_)) => return Err(signed_out),
        Err(trouble) => {
            let text = match trouble {
                Trouble::Moved => trouble.to_string(),
                Trouble::Lost(_) => "The connection was lost, so your form may not have been saved. \
                    Look at the case before you send it again."
                    .into(),
                _ => format!("Nothing was saved: {trouble}"),
            };
            Notice { page, is_failure: true, text, reason: fields.reason, note: fields.note }
        }
    };
    visit.session.set_notice(Some(notice));
    Ok(Redirect::to(&visit.address))
}

async fn save(visit: &Visit, subject: &Subject, fields: &Fields) -> Result<&'static str, Trouble> {
    let db = visit.begin(Mode::Write).await?;
    // The table of holds may have no policy of its own, and the console still keeps to the role's cases.
    if !db.row("SELECT credence.can_see($1)", &[&subject.case]).await?.get::<_, bool>(0) {
        return Err(subject.not_found());
    }
    match &*fields.action {
        "hold" => hold(db, &subject.case, fields.reason.trim()).await,
        "release" => release(db, &subject.case, &percent_decode_str(&fields.hold).decode_utf8_lossy()).await,
        "review" => review(db, subject, fields).await,
        _ => Err(Trouble::BadRequest("the form names no action.".into())),
    }
}

fn ledger(db: &Transaction) -> Result<&str, Trouble> {
    db.access.ledger.as_deref().ok_or_else(|| Trouble::Denied("holds are read-only here.".into()))
}

async fn hold(db: Transaction, case_id: &str, reason: &str) -> Result<&'static str, Trouble> {
    if reason.is_empty() {
        return Err(Trouble::BadRequest("a hold needs a reason.".into()));
    }
    let ledger = ledger(&db)?;
    let place = format!("SELECT {ledger}.place_hold($1, current_user::text, $2)");
    let placed: String = db.row(&place, &[case_id, reason]).await?.get(0);
    // A double click sends the form twice. The case is locked by now, so the second sees the first and is rolled back.
    let twins = format!(
        "SELECT FROM {ledger}.holds \
        WHERE case_id = $1 AND reason = $2 AND held_by = current_user::text AND released_at IS NULL AND ref <> $3"
    );
    let is_repeat = db.attempt(db.rows(&twins, &[case_id, reason, &placed])).await?.is_ok_and(|rows| !rows.is_empty());
    if !is_repeat {
        db.commit().await?;
    }
    Ok("The case is now held.")
}

async fn release(db: Transaction, case_id: &str, hold: &str) -> Result<&'static str, Trouble> {
    let sql = format!("SELECT {}.release_hold($1, $2, current_user::text)", ledger(&db)?);
    let was_in_force = db.row(&sql, &[case_id, hold]).await?.get(0);
    db.commit().await?;
    Ok(if was_in_force { "The hold is released." } else { "That hold had already been released." })
}

/// For each event of the decision between the last that the page showed and the new review: is it the same review?
const UNSEEN: &str = "SELECT (unseen.event, unseen.actor, unseen.snapshot_id, credence_event_content($1, unseen.seq)) \
        IS NOT DISTINCT FROM (own.event, own.actor, own.snapshot_id, credence_event_content($1, own.seq)) \
    FROM credence.events AS unseen JOIN credence.events AS own USING (case_id) \
    WHERE case_id = $1 AND own.seq = $4::bigint \
        AND unseen.detail ->> 'recordedSeq' = $2 AND unseen.seq > $3::bigint AND unseen.seq < $4::bigint";

async fn review(db: Transaction, subject: &Subject, fields: &Fields) -> Result<&'static str, Trouble> {
    let Fields { verdict, note, read, seen, .. } = fields;
    if read.is_empty() {
        return Err(Trouble::BadRequest("the form does not say which state of the case it showed.".into()));
    }
    let (case_id, seq) = (&*subject.case, subject.seq.to_string());
    let call = "SELECT credence_review($1, $2::bigint, $3, nullif($4, ''), $5) ->> 'seq'";
    let own_seq: String = db.row(call, &[case_id, &seq, verdict, note.trim(), read]).await?.get(0);
    // The hash covers the case, but not an amendment or another person's review. The case is locked by now.
    let unseen = db.rows(UNSEEN, &[case_id, &seq, &seen.to_string(), &own_seq]).await?;
    if !unseen.iter().all(|row| row.get::<_, bool>(0)) {
        return Err(Trouble::Moved);
    }
    // A double click sends the form twice. The first was saved, so the second is rolled back.
    if unseen.is_empty() {
        db.commit().await?;
    }
    Ok("Your review is saved.")
}
