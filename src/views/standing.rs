//! The rows of `credence_reports.standing`.

use std::collections::HashMap;

use credence_core::{
    Hash, Json,
    assess::{Judge, Moved, Scope, Standing},
    chunk::Tree,
    diff::State,
    journal::content::Decided,
    payload::Field,
};

use super::viewer::Viewer;
use crate::{
    binding::host,
    error::Result,
    pg::{self, Rows, Sql},
    record::descriptions,
    store::{
        CaseId,
        chunks::CaseChunks,
        contents,
        index::{Facts, facts},
        journal,
    },
};

#[derive(Clone)]
struct Judgement {
    verdict: Standing,
    reasons: Vec<String>,
    moved: Option<Moved>,
    agent_changed: Option<bool>,
}

impl Judgement {
    fn indeterminate(reason: impl Into<String>) -> Self {
        Self { verdict: Standing::Indeterminate, reasons: vec![reason.into()], moved: None, agent_changed: None }
    }
}

/// What a judgement depends on, so that decisions that share it are judged once.
#[derive(PartialEq, Eq, Hash)]
struct Basis {
    decided: Hash,
    upheld: Option<Hash>,
    scope: Option<String>,
}

pub fn standing(viewer: &Viewer, case_id: &CaseId, rows: &mut Rows) -> Result<()> {
    let mut decisions = facts::stored(case_id)?;
    decisions.retain(Facts::is_open);
    if decisions.is_empty() {
        return Ok(());
    }
    let now = viewer.now(case_id)?;
    let held_now = now.as_ref().ok().and_then(|live| live.oversight.as_ref()).map(|oversight| oversight.held);
    // Damage to this case, or a host comparator that fails for it, must not hide every other case's decisions.
    let judged = now.and_then(|live| {
        let judge = || judge_all(case_id, &Tree::of(&live.payload), &decisions);
        pg::attempt(judge).map_err(|error| format!("The decision cannot be compared: {error}"))
    });
    let judged = judged.unwrap_or_else(|reason| vec![Judgement::indeterminate(reason); decisions.len()]);
    for (decision, Judgement { verdict, reasons, moved, agent_changed }) in decisions.iter().zip(judged) {
        let review = decision.review.as_ref();
        let review_verdict = review.and_then(|review| review.verdict.as_deref());
        let is_doubtful = verdict != Standing::Stands || (decision.held == Some(true) && review.is_none());
        rows.push(&[
            Sql::Bigint(decision.seq),
            Sql::Text(verdict.name()),
            Sql::Texts(&reasons.iter().map(String::as_str).collect::<Vec<_>>()),
            Sql::bool_or_null(moved.map(|moved| moved.answers)),
            Sql::bool_or_null(moved.and_then(|moved| moved.sources)),
            Sql::bool_or_null(moved.and_then(|moved| moved.unknowns)),
            Sql::bool_or_null(moved.and_then(|moved| moved.oversight)),
            Sql::bool_or_null(agent_changed),
            Sql::bool_or_null(held_now),
            Sql::timestamp_or_null(review.map(|review| review.at)),
            Sql::text_or_null(review.map(|review| &*review.by)),
            Sql::text_or_null(review_verdict),
            Sql::Bool(is_doubtful && review_verdict != Some("overturned")),
        ])?;
    }
    Ok(())
}

fn judge_all(case_id: &CaseId, live: &Tree, decisions: &[Facts]) -> Result<Vec<Judgement>> {
    let (chunks, comparator) = (CaseChunks::remembering(case_id)?, host::comparator(None));
    let (mut known, mut latest_meta) = (HashMap::<Basis, Judgement>::new(), None);
    let mut judge = Judge::new(live, &comparator);
    let mut judge_one = |decision: &Facts| -> Result<Judgement> {
        if decision.erased {
            return Ok(Judgement::indeterminate("The snapshot was erased"));
        }
        let scope = decision.is_scoped.then(|| scope_of(case_id, decision)).transpose()?;
        let upheld = decision.review.as_ref().filter(|review| review.verdict.as_deref() == Some("upheld"));
        let basis = Basis {
            decided: journal::stored_id(Some(&decision.snapshot_id))?,
            upheld: upheld.map(|review| journal::stored_id(Some(&review.snapshot_id))).transpose()?,
            scope: scope.as_ref().map(|scope| scope.as_str().into()),
        };
        if let Some(judgement) = known.get(&basis) {
            return Ok(judgement.clone());
        }
        let (decided, upheld) = (chunks.open(basis.decided)?, basis.upheld.map(|id| chunks.open(id)).transpose()?);
        let mut judgement = match scope.as_ref().map(Scope::from_json).transpose() {
            Err(cause) => Judgement::indeterminate(format!("The scope cannot be read: {cause}")),
            Ok(scope) => {
                let describe = |refs: &[&str]| descriptions::describe(case_id, refs);
                let found = judge.judge(decided, upheld, scope.as_ref(), describe)?;
                Judgement {
                    moved: Some(found.moved),
                    verdict: found.verdict,
                    reasons: found.reasons,
                    agent_changed: None,
                }
            }
        };
        if let Some(meta) = State::Chunked(&decided).value::<Json>(Field::Meta)? {
            latest_meta =
                latest_meta.take().map_or_else(|| last_frozen_meta(case_id, &chunks), |known| Ok(Some(known)))?;
            judgement.agent_changed = latest_meta.as_ref().map(|latest| *latest != meta);
        }
        Ok(known.entry(basis).or_insert(judgement).clone())
    };
    let newest_first = decisions.iter().rev().map(&mut judge_one).collect::<Result<Vec<_>>>()?;
    Ok(newest_first.into_iter().rev().collect())
}

fn scope_of(case_id: &CaseId, decision: &Facts) -> Result<Json> {
    let decided = contents::get(case_id, decision.seq)?.and_then(|content| content.read::<Decided>());
    let missing = || credence_core::Error::Damaged(format!("the content of seq {} is missing", decision.seq));
    Ok(decided.ok_or_else(missing)?.scope)
}

/// A freeze without meta, such as that of a review, says nothing about the agent.
fn last_frozen_meta(case_id: &CaseId, chunks: &CaseChunks) -> Result<Option<Json>> {
    for freeze in journal::freezes(case_id, 0)?.iter().rev() {
        if let Some(snapshot) = chunks.find(freeze.id).filter(|snapshot| snapshot.records(Field::Meta)) {
            return Ok(State::Chunked(&snapshot).value(Field::Meta)?);
        }
    }
    Ok(None)
}
