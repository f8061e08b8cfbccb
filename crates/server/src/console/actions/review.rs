//! Upholding or overturning a decision.

use credence_core::{
    history::{Decision, Stamp, Turn},
    journal::content::Reviewed,
    render::Line,
};
use credence_report::{extract::Extract, knowledge::handle};

use super::{holds, require_as_shown, who};
use crate::console::{
    form::Fields, reading, subject::Subject, transaction::Transaction, trouble::Trouble, wording::NOTHING_TO_REVIEW,
};

pub async fn save(db: &Transaction, subject: &Subject, fields: &Fields) -> Result<Line, Trouble> {
    let (case_id, seq, note) = (&*subject.case, subject.seq, fields.get("note"));
    let verdict = fields.required("verdict", "Choose whether to uphold or to overturn the decision.")?;
    let is_a_no = verdict == Reviewed::OVERTURNED;
    let extract = reading::item(db, case_id, seq, subject.most()).await?;
    let decision = extract.excerpt.decisions.first().ok_or_else(|| Trouble::refused("There is no such decision."))?;
    let mut to_lift = reading::holds(db, case_id).await?.unwrap_or_default();
    to_lift.retain(|hold| !is_a_no && !fields.get(&format!("release-{}", handle(&hold.words.reference))).is_empty());
    let saved = Line::from("Your review of ").and(Line::text(case_id));
    let mut current_hash = reading::current_hash(db, case_id).await?;

    // The same words on the same facts add nothing, even if they come from a newer page or after a restart.
    let reviewed = Reviewed { verdict: verdict.into(), note: Some(note.into()).filter(|_| !note.is_empty()) };
    if let Some(last) = &decision.review
        && last.stamp.role == db.access.role
        && last_review(&extract).is_some_and(|(_, said)| said == Some(reviewed))
        && (is_a_no || last.snapshot_id == current_hash)
        && to_lift.is_empty()
    {
        return Ok(saved.and(" was already saved."));
    }
    require_no_news(db, &extract, decision, fields)?;
    require_as_shown(&current_hash, fields, is_a_no)?;

    let mut text = saved.and(if is_a_no { " is saved: overturned." } else { " is saved: upheld." });
    // The release comes first, or it would be a change after the review. This transaction sees no change but its own.
    for hold in &to_lift {
        if holds::lift(db, case_id, hold).await? {
            text = text.and(" ").and(holds::named(hold)).and(" is released.");
        }
    }
    if !to_lift.is_empty() {
        current_hash = reading::current_hash(db, case_id).await?;
    }
    let call = "SELECT credence_review($1, $2::bigint, $3, nullif($4, ''), $5)";
    db.row(call, &[case_id, &seq.to_string(), verdict, note, &current_hash]).await?;
    Ok(text.and(holds::still_held(db, case_id).await?))
}

/// The `seq` and the words of the last review. The words are None if they were erased.
fn last_review(extract: &Extract) -> Option<(i64, Option<Reviewed>)> {
    let is_review = |row: &&credence_core::bundle::Row| matches!(Turn::of(&row.entry), Some((_, Turn::Reviewed)));
    extract.rows.iter().rfind(is_review).map(|row| (row.entry.seq, row.event().read().into_shown()))
}

/// Refuses the form if there is an amendment or a review that its page did not show. The case's hash covers neither.
fn require_no_news(db: &Transaction, extract: &Extract, decision: &Decision, fields: &Fields) -> Result<(), Trouble> {
    let seen = fields.get("seen").parse().unwrap_or(0);
    if decision.is_erased {
        return Err(Trouble::refused(NOTHING_TO_REVIEW));
    }
    if !decision.is_in_force() {
        let fate = if decision.deleted_at.is_some() { "deleted" } else { "replaced" };
        return Err(Trouble::refused(format!("The decision has been {fate}, so it needs no review.")));
    }
    if decision.was_amended_after(seen) {
        return Err(Trouble::refused("The decision was amended after you had read it. Read what it says now."));
    }
    let Some(review) = &decision.review else { return Ok(()) };
    let (Stamp { role, at }, when) = (&review.stamp, review.stamp.when());
    let what = format!("{} this decision at {when}.", review.verdict.as_deref().unwrap_or("reviewed"));
    if last_review(extract).is_some_and(|(seq, _)| seq > seen) {
        return Err(Trouble::refused(who(db, role).and(" got there first, and ").and(what)));
    }
    if *role != db.access.role && fields.get("replace") != at {
        let ask = " To replace that review with yours, tick the box and send it again.";
        return Err(Trouble::refused(Line::text(role).and(" ").and(what).and(ask)));
    }
    Ok(())
}
