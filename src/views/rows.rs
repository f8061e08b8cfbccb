//! The parts of the views of `credence_reports` that need a state to be read. The caller must reach the case.

use std::collections::HashMap;

use credence_core::{
    Hash, Json,
    chunk::{Snapshot, Tree},
    diff::{self, Answer, Outline, State, groups},
    payload::{Claim, Field},
};

use super::viewer::Viewer;
use crate::{
    binding::host,
    error::Result,
    pg::{self, Rows, Sql},
    record::descriptions,
    store::{CaseId, chunks::CaseChunks, index::facts, journal},
};

pub fn live_state(viewer: &Viewer, case_id: &CaseId, rows: &mut Rows) -> Result<()> {
    let Ok(live) = viewer.ledger_now(case_id)? else { return Ok(()) };
    let Outline { autonomy, unknowns, obligations, .. } = Outline::of_payload(&live.payload)?;
    rows.push(&[
        Sql::bool_or_null(live.oversight.map(|oversight| oversight.held)),
        Sql::text_or_null(autonomy.map(|autonomy| autonomy.name())),
        Sql::bigint_or_null(unknowns),
        Sql::bigint_or_null(obligations),
    ])
}

pub fn live_answers(viewer: &Viewer, case_id: &CaseId, rows: &mut Rows) -> Result<()> {
    let live = viewer.ledger_now(case_id)?.ok();
    answers(live.as_ref().map(|live| Tree::of(&live.payload)).as_ref().map(Tree::snapshot).as_ref(), rows)
}

/// Gives `read` the snapshot, or None if it was erased.
fn frozen<T>(case_id: &CaseId, id: Option<Hash>, read: impl FnOnce(Option<&Snapshot>) -> Result<T>) -> Result<T> {
    let chunks = CaseChunks::of(case_id)?;
    read(id.map(|id| chunks.open_unless_erased(id)).transpose()?.flatten().as_ref())
}

pub fn frozen_answers(case_id: &CaseId, id: Option<Hash>, rows: &mut Rows) -> Result<()> {
    frozen(case_id, id, |snapshot| answers(snapshot, rows))
}

fn answers(snapshot: Option<&Snapshot>, rows: &mut Rows) -> Result<()> {
    let Some(snapshot) = snapshot else {
        let text = Sql::text_or_null(None);
        return rows.push(&[text, text, Sql::json_or_null(None), text, Sql::bool_or_null(None), Sql::Bool(true)]);
    };
    let claims: Vec<Claim> = State::Chunked(snapshot).list(Field::Claims)?.unwrap_or_default();
    for (claim, Answer { status, value, tied }) in
        groups(&claims).filter_map(|group| Some((&group[0], Answer::of(group)?)))
    {
        let (subject, key, status) = (Sql::Text(&claim.subject), Sql::Text(&claim.key), Sql::Text(status.name()));
        rows.push(&[subject, key, Sql::json(&value), status, Sql::Bool(tied), Sql::Bool(false)])?;
    }
    Ok(())
}

pub fn frozen_sources(case_id: &CaseId, id: Option<Hash>, rows: &mut Rows) -> Result<()> {
    let list = |snapshot: &Snapshot| State::Chunked(snapshot).list::<String>(Field::SourceRefs);
    let Some(refs) = frozen(case_id, id, |snapshot| Ok(snapshot.map(list).transpose()?.flatten()))? else {
        let (text, hash) = (Sql::text_or_null(None), Sql::Null(pg::catalog::BYTEAOID));
        return rows.push(&[hash, text, text, text, Sql::json_or_null(None), Sql::Bool(true)]);
    };
    let described = descriptions::describe(case_id, &refs.iter().map(String::as_str).collect::<Vec<_>>())?;
    let described: HashMap<_, _> = described.iter().map(|source| (&source.reference, source)).collect();
    refs.iter().try_for_each(|reference| {
        let source = described.get(reference);
        rows.push(&[
            Sql::Bytes(&Hash::of(reference.as_bytes()).0),
            Sql::Text(reference),
            Sql::text_or_null(source.and_then(|source| source.kind.as_deref())),
            Sql::text_or_null(source.and_then(|source| source.uri.as_deref())),
            Sql::json_or_null(source.map(|source| &source.meta)),
            Sql::Bool(false),
        ])
    })
}

pub fn frozen_meta(case_id: &CaseId, id: Option<Hash>) -> Result<Option<Json>> {
    frozen(case_id, id, |snapshot| Ok(snapshot.map(|it| State::Chunked(it).value(Field::Meta)).transpose()?.flatten()))
}

pub fn facts(case_id: &CaseId, rows: &mut Rows) -> Result<()> {
    facts::stored(case_id)?.iter().try_for_each(|facts| rows.push(&facts.columns(case_id)))
}

pub fn changes(case_id: &CaseId, rows: &mut Rows) -> Result<()> {
    let (chunks, comparator) = (CaseChunks::remembering(case_id)?, host::comparator(None));
    // A host comparator that fails for one case must not hide every change. The diff then goes without it.
    let comparator = |a: &Json, b: &Json| pg::attempt(|| Ok(comparator(a, b))).ok().flatten();
    for pair in journal::freezes(case_id, 0)?.windows(2) {
        let when =
            [Sql::Bigint(pair[1].seq), Sql::Timestamp(pair[1].at), Sql::text_or_null(pair[1].trigger.as_deref())];
        let Some((a, b)) = chunks.open_unless_erased(pair[0].id)?.zip(chunks.open_unless_erased(pair[1].id)?) else {
            let (text, json) = (Sql::text_or_null(None), Sql::json_or_null(None));
            let unknown =
                [Sql::Text("everything"), Sql::Text("indeterminate"), text, text, text, json, json, text, text];
            rows.push(&[&when[..], &unknown].concat())?;
            continue;
        };
        let compare = |comparator: diff::Comparator| diff::diff(State::Chunked(&a), State::Chunked(&b), comparator);
        let mut diff = compare(&comparator).or_else(|_| compare(&|_, _| None))?;
        diff.describe_sources(|refs| descriptions::describe(case_id, refs))?;
        for row in diff.rows() {
            rows.push(&[&when[..], &diff_columns(&row), &[Sql::text_or_null(diff.name_of(&row))]].concat())?;
        }
    }
    Ok(())
}

/// The columns of `credence_diff_rows`.
pub fn diff_columns<'a>(row: &'a diff::Row) -> [Sql<'a>; 8] {
    [
        Sql::Text(row.section),
        Sql::Text(row.change.name()),
        Sql::text_or_null(row.subject),
        Sql::text_or_null(row.key),
        Sql::text_or_null(row.reference),
        Sql::json_or_null(row.before.as_ref()),
        Sql::json_or_null(row.after.as_ref()),
        Sql::text_or_null(row.field),
    ]
}
