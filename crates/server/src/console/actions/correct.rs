//! A person's corrections, as batches for `ledger.correct`.

use credence_core::{
    Json,
    diff::State,
    payload::{Claim, Field, Finding, Item, Obligation, Payload},
    render::Line,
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
        fn named<T: Item + DeserializeOwned>(
            live: &Payload,
            field: Field,
            name: &Option<String>,
        ) -> Result<(Option<T>, Vec<T>), Trouble> {
            let mut all: Vec<T> =
                name.as_ref().map(|_| State::Whole(live).list(field)).transpose()?.flatten().unwrap_or_default();
            let place = all.iter().position(|item| Some(handle(item.reference())) == *name);
            Ok((place.map(|place| all.remove(place)), all))
        }
        if let (Some(claim), mut rivals) = named::<Claim>(live, Field::Claims, &subject.claim)? {
            rivals.retain(|rival| rival.group() == claim.group() && rival.value != claim.value);
            return Ok(Some(Self::Claim(claim, rivals)));
        }
        let unknown = named(live, Field::Findings, &subject.unknown)?.0.map(Self::Unknown);
        let obligation = named(live, Field::Obligations, &subject.obligation)?.0.map(Self::Obligation);
        Ok(unknown.or(obligation).or(subject.add.map(Self::New)))
    }
}

pub async fn save(db: &Transaction, subject: &Subject, fields: &Fields) -> Result<Line, Trouble> {
    let ledger = db.access.corrects_in.as_ref().ok_or_else(|| Trouble::refused("Your role may not correct a case."))?;
    require_as_shown(db, &subject.case, fields, false).await?;
    let target = Target::find(subject, &reading::live(db, &subject.case).await?)?;
    let (changes, done) = batch(target.ok_or_else(|| Trouble::refused("That is no longer in the case."))?, fields)?;
    let call = format!("SELECT {ledger}.correct($1, $2::jsonb, $3, nullif($4, ''))");
    db.row(&call, &[&subject.case, changes.as_str(), fields.get("read"), fields.get("note")]).await?;
    Ok(format!("{done} The agent cannot undo that.").into())
}

/// `serde_json::Value` would round a long number.
fn object<const N: usize>(members: [(&str, Json); N]) -> Json {
    Json::of(&std::collections::BTreeMap::from(members))
}

fn claim(subject: &str, key: &str, value: Json, replace: bool) -> (&'static str, Json) {
    let members =
        [("subject", Json::of(subject)), ("key", Json::of(key)), ("value", value), ("replace", Json::of(&replace))];
    ("claims", Json::of(&[object(members)]))
}

/// With what to tell the person.
fn batch(target: Target, fields: &Fields) -> Result<(Json, &'static str), Trouble> {
    let one = |name, item: Json| object([(name, Json::of(&[item]))]);
    Ok(match target {
        Target::Claim(old, rivals) => {
            let verdict = fields.required("verdict", "Choose whether to verify, correct or withdraw the value.")?;
            let value = if verdict == "withdraw" { old.value.clone() } else { editor::edited(&old.value, fields)? };
            match (verdict, value == old.value) {
                ("withdraw", _) => (one("withdraw", Json::of(&old.reference)), "The value is withdrawn."),
                ("correct", false) => (object([claim(&old.subject, &old.key, value, true)]), "The value is corrected."),
                ("correct", true) => {
                    return Err(Trouble::refused("The value is the same as before. Change it, or choose Verify."));
                }
                (_, false) => return Err(Trouble::refused("You changed the value, but chose Verify. Choose Correct.")),
                (_, true) => {
                    let rivals = Json::of(&Vec::from_iter(rivals.iter().map(Item::reference)));
                    (
                        object([claim(&old.subject, &old.key, value, false), ("withdraw", rivals)]),
                        "The value is verified.",
                    )
                }
            }
        }
        Target::Unknown(finding) => (one("resolve", Json::of(finding.reference())), "The question is closed."),
        Target::Obligation(owed) => (one("met", Json::of(owed.reference())), "The obligation is closed."),
        Target::New(Addition::Claim) => {
            let [subject, key, value] =
                ["subject", "key", "value"].map(|name| fields.required(name, "A fact needs all three fields."));
            (object([claim(subject?, key?, editor::guessed(value?), false)]), "The fact is added, as verified.")
        }
        Target::New(Addition::Unknown) => {
            let summary = fields.required("summary", "Write the question.")?;
            (one("unknowns", object([("summary", Json::of(summary))])), "The question is added.")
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
            (one("obligations", object(owed)), "The obligation is added.")
        }
    })
}
