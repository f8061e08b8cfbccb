//! Placing and releasing holds.

use credence_core::{excerpt::LiveHold, render::Line};
use credence_report::knowledge::handle;

use crate::console::{form::Fields, reading, transaction::Transaction, trouble::Trouble};

fn ledger(db: &Transaction) -> Result<&str, Trouble> {
    db.access.ledger.as_deref().ok_or_else(|| Trouble::refused("Holds are read-only here."))
}

pub async fn place(db: &Transaction, case_id: &str, fields: &Fields) -> Result<Line, Trouble> {
    let reason = fields.required("reason", "A hold needs a reason.")?;
    db.run("SAVEPOINT hold").await?;
    db.row(&format!("SELECT {}.place_hold($1, current_user::text, $2)", ledger(db)?), &[case_id, reason]).await?;
    // A double click sends the form twice. The case is locked by now, so the second sees the first and is undone.
    let is_twin =
        |it: &&LiveHold| it.words.reason.as_deref() == Some(reason) && it.words.by.as_ref() == Some(&db.access.role);
    if reading::holds(db, case_id).await?.iter().flatten().filter(is_twin).count() > 1 {
        db.run("ROLLBACK TO hold").await?;
    }
    Ok(Line::from("The case is now held. ").and(reading::hold_warning(db, case_id).await?))
}

/// `which` is the handle of the hold.
pub async fn release(db: &Transaction, case_id: &str, which: &str) -> Result<Line, Trouble> {
    let holds = reading::holds(db, case_id)
        .await?
        .ok_or_else(|| Trouble::refused("The holds of this case cannot be read now."))?;
    let text = match holds.iter().find(|hold| handle(&hold.words.reference) == which) {
        Some(hold) if lift(db, case_id, hold).await? => named(hold).and(" is released."),
        _ => {
            let sql = "SELECT reason, coalesce(released_as, released_by) FROM credence.holds_of($1) \
                WHERE released AND encode(sha256(convert_to(ref, 'UTF8')), 'hex') = $2 ORDER BY released_at DESC LIMIT 1";
            let rows = db.rows(sql, &[case_id, which]).await?;
            let said = |column| rows.first().and_then(|row| row.get::<_, Option<&str>>(column));
            with_reason(said(0))
                .and(" had already been released")
                .and(said(1).map(|by| Line::from(" by ").and(Line::text(by))))
                .and(".")
        }
    };
    Ok(text.and(still_held(db, case_id).await?.unwrap_or(" The case is no longer held.".into())))
}

/// Says whether it was still in force.
pub async fn lift(db: &Transaction, case_id: &str, hold: &LiveHold) -> Result<bool, Trouble> {
    let sql = format!("SELECT {}.release_hold($1, $2, current_user::text)", ledger(db)?);
    match db.row(&sql, &[case_id, &hold.words.reference]).await {
        // The hold is there, so a policy hides it from this role's update.
        Err(Trouble::NotFound(_)) => Err(Trouble::refused("Your role may not release this hold.")),
        row => Ok(row?.get(0)),
    }
}

pub fn named(hold: &LiveHold) -> Line {
    with_reason(hold.words.reason.as_deref())
}

fn with_reason(reason: Option<&str>) -> Line {
    Line::from("The hold").and(reason.map(|reason| Line::from(" “").and(Line::text(reason)).and("”")))
}

/// A sentence to add, unless the case is known not to be held.
pub async fn still_held(db: &Transaction, case_id: &str) -> Result<Option<Line>, Trouble> {
    let Some(holds) = reading::holds(db, case_id).await? else { return Ok(Some(" The case may be held.".into())) };
    let by = |hold: &LiveHold| hold.words.by.as_deref().map_or("someone".into(), Line::text);
    Ok((!holds.is_empty())
        .then(|| Line::from(" The case is still held, by ").and(Line::join(holds.iter().map(by), " and ")).and(".")))
}
