//! A person's corrections, as batches for `ledger.correct`.

use credence_core::{
    Json,
    diff::State,
    payload::{Claim, Field, Finding, Item, Obligation, Payload},
    render::Line,
    text::folded,
};
use credence_report::knowledge::handle;
use serde::de::DeserializeOwned;

use super::require_as_shown;
use crate::console::{
    editor,
    form::Fields,
    reading,
    subject::{Addition, Subject},
    transaction::Transaction,
    trouble::Trouble,
};

/// What the address of a correction names.
pub enum Target {
    /// With the claims that give its subject and key another value.
    Claim(Claim, Vec<Claim>),
    Unknown(Finding),
    Obligation(Obligation),
    New(Addition),
}

impl Target {
    /// None if it is not in force.
    pub fn find(subject: &Subject, live: &Payload) -> Result<Option<Self>, Trouble> {
        let is = |name: &Option<String>, reference: &str| name.as_ref().is_some_and(|name| *name == handle(reference));
        let mut claims: Vec<Claim> = all(live, Field::Claims)?;
        if let Some(place) = claims.iter().position(|it| is(&subject.claim, it.reference())) {
            let claim = claims.remove(place);
            claims.retain(|rival| rival.group() == claim.group() && rival.value != claim.value);
            return Ok(Some(Self::Claim(claim, claims)));
        }
        let unknown = all(live, Field::Findings)?.into_iter().find(|it: &Finding| is(&subject.unknown, it.reference()));
        let owed =
            all(live, Field::Obligations)?.into_iter().find(|it: &Obligation| is(&subject.obligation, it.reference()));
        Ok(unknown.map(Self::Unknown).or(owed.map(Self::Obligation)).or(subject.add.map(Self::New)))
    }
}

pub async fn save(db: &Transaction, subject: &Subject, fields: &Fields) -> Result<Line, Trouble> {
    let ledger = db.access.corrects_in.as_ref().ok_or_else(|| Trouble::refused("Your role may not correct a case."))?;
    let live = reading::live(db, &subject.case).await?;
    require_as_shown(&live.id().to_string(), fields, false)?;
    let target = Target::find(subject, &live)?.ok_or_else(|| Trouble::refused("That is no longer in the case."))?;
    require_new(&target, &live, fields)?;
    let (changes, done) = batch(target, fields)?;
    let call = format!("SELECT {ledger}.correct($1, $2::jsonb, $3, nullif($4, ''))");
    db.row(&call, &[&subject.case, changes.as_str(), fields.get("read"), fields.get("note")]).await?;
    if reading::current_hash(db, &subject.case).await? == fields.get("read") {
        return Err(Trouble::refused(
            "That would change nothing. It is so already, or this database does not record it.",
        ));
    }
    Ok(done.and(" The agent cannot undo that."))
}

/// Adding is not how a person changes what is there, and a second copy would help nobody.
fn require_new(target: &Target, live: &Payload, fields: &Fields) -> Result<(), Trouble> {
    let is = |name, text: &str| folded(text) == folded(fields.get(name));
    let may_be = |name, text: &Option<String>| is(name, text.as_deref().unwrap_or_default());
    let is_there = match target {
        Target::New(Addition::Claim) => {
            all::<Claim>(live, Field::Claims)?.iter().any(|it| is("subject", &it.subject) && is("key", &it.key))
        }
        Target::New(Addition::Unknown) => {
            all::<Finding>(live, Field::Findings)?.iter().any(|it| may_be("summary", &it.summary))
        }
        Target::New(Addition::Obligation) => {
            let is_same = |it: &Obligation| may_be("description", &it.description) && may_be("owed-by", &it.owed_by);
            all(live, Field::Obligations)?.iter().any(is_same)
        }
        _ => false,
    };
    if is_there {
        Err(Trouble::refused("The case has that already. To change it, go back to the case."))
    } else {
        Ok(())
    }
}

fn all<T: DeserializeOwned>(live: &Payload, field: Field) -> Result<Vec<T>, Trouble> {
    Ok(State::Whole(live).list(field)?.unwrap_or_default())
}

/// Builds an object without `serde_json::Value`, which would round a long number.
fn object<const N: usize>(members: [(&str, Json); N]) -> Json {
    Json::of(&std::collections::BTreeMap::from(members))
}

fn claim(subject: &str, key: &str, value: &Json, replace: bool) -> (&'static str, Json) {
    let members = [
        ("subject", Json::of(subject)),
        ("key", Json::of(key)),
        ("value", value.clone()),
        ("replace", Json::of(&replace)),
    ];
    ("claims", Json::of(&[object(members)]))
}

/// Gives the batch, and what to tell the person once it is saved.
fn batch(target: Target, fields: &Fields) -> Result<(Json, Line), Trouble> {
    let one = |name, item: Json| object([(name, Json::of(&[item]))]);
    Ok(match target {
        Target::Claim(old, rivals) => {
            let verdict = fields.required("verdict", "Choose whether to verify, correct or withdraw the value.")?;
            let value = editor::edited(&old.value, fields)?;
            let done = |what| Line::from("The value ").and(Line::value(&value)).and(what);
            match (verdict, value == old.value) {
                ("correct", true) => {
                    return Err(Trouble::refused("The value is the same as before. Change it, or choose Verify."));
                }
                ("correct", false) => {
                    (object([claim(&old.subject, &old.key, &value, true)]), done(" is saved, as verified."))
                }
                (_, false) => return Err(Trouble::refused("You changed the value. To save that, choose Correct.")),
                ("withdraw", true) => (one("withdraw", Json::of(&old.reference)), done(" is withdrawn.")),
                (_, true) => {
                    let rivals = Json::of(&Vec::from_iter(rivals.iter().map(Item::reference)));
                    (
                        object([claim(&old.subject, &old.key, &value, false), ("withdraw", rivals)]),
                        done(" is verified."),
                    )
                }
            }
        }
        Target::Unknown(finding) => (one("resolve", Json::of(finding.reference())), "The question is closed.".into()),
        Target::Obligation(owed) => (one("met", Json::of(owed.reference())), "The obligation is closed.".into()),
        Target::New(Addition::Claim) => {
            let [subject, key, value] =
                ["subject", "key", "value"].map(|name| fields.required(name, "A fact needs all three fields."));
            let value = editor::guessed("Value", value?)?;
            let done = Line::from("The value ").and(Line::value(&value)).and(" is added, as verified.");
            (object([claim(subject?, key?, &value, false)]), done)
        }
        Target::New(Addition::Unknown) => {
            let summary = fields.required("summary", "Write the question.")?;
            (one("unknowns", object([("summary", Json::of(summary))])), "The question is added.".into())
        }
        Target::New(Addition::Obligation) => {
            let description = Json::of(fields.required("description", "Write what is owed.")?);
            // What is due on a day is not overdue until that day has ended.
            let due = Some(fields.get("due")).filter(|day| !day.is_empty()).map(|day| format!("{day}T23:59:59Z"));
            if due.as_deref().is_some_and(|due| credence_core::time::from_iso(due).is_none()) {
                return Err(Trouble::refused("The due date must be a day, such as 2031-03-01."));
            }
            let owed =
                [("description", description), ("owedBy", Json::of(fields.get("owed-by"))), ("dueAt", Json::of(&due))];
            (one("obligations", object(owed)), "The obligation is added.".into())
        }
    })
}
