//! Approving or rejecting a proposal.

use credence_core::{Json, history::Status, journal::content::Answered, render::Line, text::folded};

use super::{holds, require_as_shown, who};
use crate::console::{editor, form::Fields, reading, subject::Subject, transaction::Transaction, trouble::Trouble};

pub async fn save(db: &Transaction, subject: &Subject, fields: &Fields) -> Result<Line, Trouble> {
    let (case_id, seq, note) = (&*subject.case, subject.seq, fields.get("note"));
    let verdict = fields.required("verdict", "Choose whether to approve or to reject the proposal.")?;
    let is_a_no = verdict == Answered::REJECTED;
    let extract = reading::item(db, case_id, seq, 1).await?;
    let (proposal, _) = extract.proposal(seq).ok_or_else(|| Trouble::refused("There is no such proposal."))?;
    let Some(asked) = proposal.words.as_ref().filter(|_| proposal.status() != Status::Void) else {
        return Err(Trouble::refused("The proposal was erased."));
    };
    let edited = other_terms(&asked.detail, fields);
    let unused = (is_a_no && !matches!(edited, Ok(None)))
        .then_some(" A rejection has no terms, so the agent gets only your note.");
    let terms = if is_a_no { None } else { edited? };
    let saved = Line::from("Your answer in ").and(Line::text(case_id));

    if let Some((first, said)) = proposal.answer.as_ref().zip(proposal.answered()) {
        let is_same = (&*said.verdict, said.note.as_deref().unwrap_or_default()) == (verdict, note)
            && said.detail == terms.unwrap_or_default();
        if is_same && first.stamp.role == db.access.role {
            return Ok(saved.and(" was already saved."));
        }
        let what = format!(
            " got there first, and {} this proposal at {}. An answer is final.",
            said.verdict,
            first.stamp.when()
        );
        return Err(Trouble::refused(who(db, &first.stamp.role).and(what)));
    }
    let current_hash = reading::current_hash(db, case_id).await?;
    require_as_shown(&current_hash, fields, is_a_no)?;
    let call = "SELECT credence_answer($1, $2::bigint, $3, $4, nullif($5, ''), nullif($6, '')::jsonb)";
    let detail = terms.as_ref().map_or("", Json::as_str);
    db.row(call, &[case_id, &seq.to_string(), verdict, &current_hash, note, detail]).await?;
    let terms = terms.map(|terms| Line::from(", on your terms ").and(Line::value(&terms)));
    let held = if is_a_no { None } else { holds::still_held(db, case_id).await? };
    Ok(saved.and(format!(" is saved: {verdict}")).and(terms).and(".").and(unused).and(held))
}

/// None if the person left them as they were proposed.
fn other_terms(proposed: &Json, fields: &Fields) -> Result<Option<Json>, Trouble> {
    let mut terms = if proposed.is_null() { Json::null() } else { editor::edited(proposed, fields)? }.members();
    match (fields.get("term-name"), fields.get("term-value")) {
        ("", "") => {}
        ("", _) | (_, "") => return Err(Trouble::refused("A term that you add needs both a name and a value.")),
        (name, _) if terms.iter().any(|(other, term)| folded(other) == folded(name) && !term.is_null()) => {
            return Err(Trouble::refused(
                Line::from("There is a term “").and(Line::text(name)).and("” already. Change that one."),
            ));
        }
        (name, value) => _ = terms.insert(name.into(), editor::guessed(name, value)?),
    }
    Ok((terms != proposed.members()).then(|| Json::of(&terms)))
}
