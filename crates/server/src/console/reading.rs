//! Reads one case: its live state, a few of its events, and how its decisions stand.

use std::collections::HashMap;

use credence_core::{
    Hash, Json,
    diff::{Diff, Labels, State, label_sources_in_full},
    excerpt::{Condition, Grounds, Judged, LiveHold, Question},
    payload::{Field, Payload, Source},
    render::Line,
};
use credence_report::{Listing, changes::ChangesView, extract::Extract, knowledge::Knowledge, present::Standing};
use serde::de::DeserializeOwned;

use super::{
    subject::Subject,
    transaction::Transaction,
    trouble::Trouble,
    wording::{plain_changes, what_a_hold_misses},
};

pub async fn ask<T: DeserializeOwned>(db: &Transaction, case_id: &str, question: Question) -> Result<T, Trouble> {
    let question = Json::of(&question);
    let row = db.row("SELECT credence.about_case($1, $2::jsonb)", &[case_id, question.as_str()]).await?;
    serde_json::from_str(row.get(0)).map_err(Trouble::failed)
}

pub async fn condition(db: &Transaction, case_id: &str) -> Result<Condition, Trouble> {
    ask(db, case_id, Question::Condition).await
}

/// The holds in force. None if holds are not recorded, or cannot be read now.
pub async fn holds(db: &Transaction, case_id: &str) -> Result<Option<Vec<LiveHold>>, Trouble> {
    Ok(condition(db, case_id).await?.holds)
}

/// Warns if a hold may not stop every decision. The question may fail by itself, since that must not prevent a hold.
pub async fn hold_warning(db: &Transaction, case_id: &str) -> Result<Option<Line>, Trouble> {
    db.attempt(ask(db, case_id, Question::MarkingTables)).await.map(what_a_hold_misses)
}

/// A decision or a proposal, with the latest events about it.
pub async fn item(db: &Transaction, case_id: &str, seq: i64, most: usize) -> Result<Extract, Trouble> {
    ask(db, case_id, Question::Item { seq, most: most as i64 }).await.map(Extract::of)
}

/// The case that an address names.
pub async fn case_of(db: &Transaction, subject: &Subject) -> Result<Condition, Trouble> {
    match condition(db, &subject.case).await {
        Err(Trouble::NotFound(_)) => Err(subject.not_found()),
        found => found,
    }
}

pub async fn current_hash(db: &Transaction, case_id: &str) -> Result<String, Trouble> {
    Ok(db.row("SELECT credence_current_hash($1)", &[case_id]).await?.get(0))
}

pub async fn live(db: &Transaction, case_id: &str) -> Result<Payload, Trouble> {
    payload(db, "SELECT credence_current_payload($1)::text", case_id).await
}

pub async fn frozen(db: &Transaction, id: Hash) -> Result<Payload, Trouble> {
    payload(db, "SELECT credence_payload($1)::text", &id.to_string()).await
}

async fn payload(db: &Transaction, sql: &str, of: &str) -> Result<Payload, Trouble> {
    Ok(Payload::from_json(&Json::parse(db.row(sql, &[of]).await?.get(0))?)?)
}

/// `at` is the instant against which obligations are overdue.
pub async fn knowledge(db: &Transaction, payload: &Payload, at: &str, most: usize) -> Result<Knowledge, Trouble> {
    let refs = State::Whole(payload).list(Field::SourceRefs)?.unwrap_or_default();
    let labels = labels(db, payload.case_id(), refs).await?;
    Ok(Knowledge::of_state(State::Whole(payload), &labels, at, most)?)
}

pub async fn labels(db: &Transaction, case_id: &str, refs: Vec<String>) -> Result<Labels, Trouble> {
    let sources: Vec<Source> =
        if refs.is_empty() { Vec::new() } else { ask(db, case_id, Question::Sources(refs)).await? };
    Ok(label_sources_in_full(&sources))
}

/// The `seq` and the hash of the case's last event.
pub async fn head(db: &Transaction, case_id: &str) -> Result<(i64, String), Trouble> {
    let sql = "SELECT seq, hash FROM credence.events WHERE case_id = $1 ORDER BY seq DESC LIMIT 1";
    Ok(db.rows(sql, &[case_id]).await?.first().map(|row| (row.get(0), row.get(1))).unwrap_or_default())
}

pub async fn title(db: &Transaction, case_id: &str) -> Result<Option<String>, Trouble> {
    let Some(cases) = &db.access.titles else { return Ok(None) };
    let sql = format!("SELECT nullif(btrim(title::text), '') FROM {cases} WHERE case_id::text = $1");
    let rows = db.attempt(db.rows(&sql, &[case_id])).await?.unwrap_or_default();
    Ok(rows.first().and_then(|row| row.get(0)))
}

/// For those of the decisions that are in force, by `seq`.
pub async fn standings(db: &Transaction, case_id: &str, seqs: Vec<i64>) -> Result<HashMap<i64, Standing>, Trouble> {
    let judged: Vec<Judged> = ask(db, case_id, Question::Standings(seqs)).await?;
    Ok(judged.iter().map(|judged| (judged.decision.seq, Standing::of(judged))).collect())
}

/// None if it is no longer in force. One that cannot be read is not known, so that it cannot hide the rest of a list.
pub async fn standing(db: &Transaction, case_id: &str, seq: i64) -> Result<Option<Standing>, Trouble> {
    Ok(db.attempt(standings(db, case_id, vec![seq])).await?.map_or(Some(Standing::unknown()), |mut it| it.remove(&seq)))
}

/// The first few changes or doubts of a decision that does not stand.
pub async fn reasons(db: &Transaction, case_id: &str, seq: i64, most: usize) -> Result<Listing<Line>, Trouble> {
    let Ok(Moved { counted, .. }) = db.attempt(Moved::since(db, case_id, seq, most)).await? else {
        return Ok(Listing::first(["The case cannot be compared.".into()], most));
    };
    let total = counted.size() + counted.gaps.len() + counted.doubts.total();
    let gaps = Vec::from_iter(counted.gap_sentences().map(Line::from));
    let lines = counted.sections.into_iter().flat_map(|(_, lines)| lines.shown).chain(gaps).chain(counted.doubts.shown);
    Ok(Listing { shown: lines.take(most).collect(), more: total.saturating_sub(most) })
}

/// What has changed under a decision.
pub struct Moved {
    /// Within its scope, if it has one.
    pub counted: ChangesView,
    /// Everything, if the scope leaves something out.
    pub whole: Option<ChangesView>,
}

impl Moved {
    pub async fn since(db: &Transaction, case_id: &str, seq: i64, most: usize) -> Result<Self, Trouble> {
        let Grounds { diff, within_scope, doubts } = ask(db, case_id, Question::Grounds(seq)).await?;
        let whole = changes(db, diff, most).await?;
        let Some(narrowed) = within_scope else {
            return Ok(Self { counted: whole.with_doubts(doubts, most), whole: None });
        };
        let counted = changes(db, narrowed, most).await?.with_doubts(doubts, most);
        Ok(Self { whole: (whole.size() > counted.size()).then_some(whole), counted })
    }
}

/// From a snapshot to another, or to the live state. The database compares, since it has the host's comparator.
pub async fn compare(db: &Transaction, from: &str, to: Option<&str>, most: usize) -> Result<ChangesView, Trouble> {
    let row = match to {
        Some(to) => db.row("SELECT credence_diff($1, $2)::text", &[from, to]).await?,
        None => db.row("SELECT (credence_assess($1) -> 'diff')::text", &[from]).await?,
    };
    changes(db, Diff::from_json(&Json::parse(row.get(0))?)?, most).await
}

pub async fn changes(db: &Transaction, diff: Diff, most: usize) -> Result<ChangesView, Trouble> {
    let refs = diff.names.keys().filter(|reference| !reference.starts_with("claim:")).cloned().collect();
    Ok(plain_changes(ChangesView::of(&labels(db, &diff.case_id, refs).await?, diff, most)))
}
