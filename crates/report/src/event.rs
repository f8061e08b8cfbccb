//! What each event of a journal says, for the timeline and for `credence log`.

use std::collections::HashMap;

use credence_core::{
    Json,
    bundle::Row,
    diff::Labels,
    history::{Kept, Turn},
    journal::{
        DecisionDetail, Entry,
        content::{Amended, Decided, Described, HoldPlaced, HoldReleased, Preserved, Reviewed},
        kind,
    },
    render::{Line, Names, first_few, listed, phrases},
};

use crate::{Listing, journal::find, people};

/// A summary has room for only the first columns of a wide row, so it starts with those whose names have such a word.
const OUTCOME_WORDS: [&str; 6] = ["outcome", "decision", "verdict", "result", "status", "approved"];

/// The `seq` of the decision that the row amends, reviews or deletes.
pub fn recorded_seq(row: &Row) -> Option<i64> {
    Turn::of(&row.entry).filter(|(_, turn)| *turn != Turn::Superseded).map(|(seq, _)| seq)
}

/// The `seq` of the proposal that the row answers, or whose approval it uses.
pub fn proposal_seq(row: &Row) -> Option<i64> {
    row.entry.detail.members().get("proposalSeq")?.decode("seq").ok()
}

/// A decision's table and key, such as `public.approvals (id 7)`.
pub fn decision_name(decision: &DecisionDetail) -> Line {
    let members = decision.key.members();
    let key: Vec<_> =
        members.iter().map(|(column, value)| Line::text(column).and(" ").and(Line::value(value))).collect();
    let key = if key.is_empty() { Line::value(&decision.key) } else { Line::join(key, ", ") };
    Line::text(&decision.table).and(" (").and(key).and(")")
}

/// Why the case was erased, if the row is an erasure.
pub fn erasure_reason(entry: &Entry) -> Option<Line> {
    let reason = || entry.detail.members().get("reason").and_then(|reason| reason.decode::<String>("reason").ok());
    (entry.event == kind::ERASED).then(|| reason().map_or("(no reason given)".into(), |reason| Line::text(&reason)))
}

/// A string without its quotes, and any other value as JSON.
pub(crate) fn bare(json: &Json) -> Line {
    let text = json.decode::<String>("text").ok().filter(|text| !text.trim().is_empty());
    text.map_or_else(|| Line::value(json), |text| Line::text(&text))
}

pub(crate) fn member((name, value): (String, Json)) -> Line {
    Line::text(&name).and(": ").and(Line::value(&value))
}

/// A member that is null says nothing, and is left out.
pub(crate) fn members(object: &Json, most: usize) -> Listing<Line> {
    Listing::of(object.members().into_iter().filter(|(_, value)| !value.is_null()), most, member)
}

/// The outcome, or else the row's columns without those that only repeat its key, case, snapshot or `meta`.
pub(crate) fn what_was_decided(row: &Row, decided: &Decided, meta: Option<&Json>) -> Line {
    if !decided.outcome.is_null() {
        return bare(&decided.outcome);
    }
    let key = row.decision.iter().flat_map(|decision| decision.key.members()).collect::<HashMap<_, _>>();
    let repeated = [Json::of(&row.entry.case_id), Json::of(&row.entry.snapshot_id), Json::null()];
    let mut columns = decided.row.members();
    columns.retain(|name, value| !(key.contains_key(name) || repeated.contains(value) || meta == Some(value)));
    let mut columns = Vec::from_iter(columns);
    columns.sort_by_key(|(name, _)| !OUTCOME_WORDS.iter().any(|word| name.to_lowercase().contains(word)));
    match columns.is_empty() {
        true => "a row with no outcome among its recorded columns".into(),
        false => first_few(columns.into_iter().map(member)),
    }
}

/// For the `seq` of each amendment, every column that it changed, from what to what.
pub(crate) fn amendments(rows: &[Row]) -> HashMap<i64, Kept<Vec<Line>>> {
    let (mut changed, mut last_rows) = (HashMap::new(), HashMap::<i64, Option<Json>>::new());
    for row in rows {
        let Some((seq, Turn::Amended { .. })) = Turn::of(&row.entry) else { continue };
        let decided = || Some(find(rows, seq)?.event().read::<Decided>().shown()?.row.clone());
        let last = last_rows.entry(seq).or_insert_with(decided);
        let before = last.take();
        let columns = row.event().read().map(|Amended { row }| amended_columns(before.as_ref(), last.insert(row)));
        changed.insert(row.entry.seq, columns);
    }
    changed
}

/// `before` is None if the earlier row is not in the record.
fn amended_columns(before: Option<&Json>, after: &Json) -> Vec<Line> {
    let Some(before) = before else {
        let now = |(name, value): (String, Json)| Line::text(&name).and(": (not recorded) → ").and(Line::value(&value));
        return after.members().into_iter().map(now).collect();
    };
    let changed = phrases::changed_members(before, after);
    if changed.is_empty() { vec!["no recorded column changed".into()] } else { changed }
}

pub(crate) fn review(reviewed: &Reviewed) -> Line {
    Line::text(&reviewed.verdict).and(people::noted(reviewed.note.as_deref()))
}

pub(crate) fn release(released: &HoldReleased) -> Line {
    match (&released.by, released.removed) {
        (_, true) => "its row was deleted, not released".into(),
        (Some(by), false) => Line::from("released by ").and(Line::text(by)),
        (None, false) => "released, with no name recorded".into(),
    }
}

/// Each row with its content in words, which is None for a kind of event that needs no content.
pub fn contents<'a>(rows: &'a [Row], labels: &'a Labels) -> impl Iterator<Item = (&'a Row, Option<Kept<Line>>)> {
    let (names, mut amendments) = (Names::of_documents(labels), amendments(rows));
    rows.iter().map(move |row| {
        let said = match row.entry.event.as_str() {
            kind::DECISION_RECORDED => {
                row.event().read().map(|decided| Line::from("decided ").and(what_was_decided(row, &decided, None)))
            }
            kind::DECISION_AMENDED => {
                let columns = amendments.remove(&row.entry.seq).unwrap_or(Kept::NotRecorded);
                columns.map(|columns| Line::from("changed ").and(listed(columns.into_iter())))
            }
            kind::DECISION_REVIEWED => row.event().read().map(|reviewed| review(&reviewed)),
            kind::PROPOSED => row.event().read().map(|proposed| Line::from("proposed ").and(people::asked(&proposed))),
            kind::ANSWERED => row.event().read().map(|answered| people::answer(&answered)),
            kind::CORRECTED => row.event().read().map(|corrected| people::correction(&corrected)),
            kind::HOLD_PLACED => {
                row.event().read().map(|hold: HoldPlaced| Line::from("held ").and(phrases::hold(&hold)))
            }
            kind::HOLD_RELEASED => row.event().read().map(|released| release(&released)),
            kind::PRESERVED | kind::UNPRESERVED => {
                row.event().read().map(|preserved: Preserved| Line::from("reason: ").and(Line::text(&preserved.reason)))
            }
            _ if row.entry.content_hash().is_none() => return (row, None),
            _ => row.event().read().map(|Described { sources }| {
                Line::from("describes ").and(listed(sources.iter().map(|source| names.document(&source.reference))))
            }),
        };
        (row, Some(said))
    })
}
