//! Freezes the case for a decision, and checks the reads that it states.

use std::rc::Rc;

use credence_core::{
    Hash, Json,
    assess::{self, Scope, Standing},
    chunk::Tree,
    diff::{Outline, State},
    payload::{Field, Oversight},
};

use super::{Firing, refusal};
use crate::{
    binding::host,
    error::{Error, Result},
    pg::{
        self, Tuple,
        scope::{self, Instant},
    },
    record::{descriptions, freeze::Frozen},
    store::{CaseId, chunks::CaseChunks},
};

/// What the freeze for a row found.
pub(super) struct Admission {
    pub case_id: CaseId,
    pub frozen: Hash,
    pub oversight: Option<Rc<Oversight>>,
    /// An error here is raised only after the gate has passed the row. An agent that is told of a stale read tries
    /// again, so it must hear of a hold first.
    pub basis: Result<Basis>,
}

/// What a decision rests on.
#[derive(PartialEq)]
pub(super) struct Basis {
    pub is_read: bool,
    /// Whether that is an earlier state than the one frozen now.
    pub is_earlier: bool,
    pub outline: Outline,
}

impl Admission {
    pub fn is_like(&self, other: &Self) -> bool {
        self.frozen == other.frozen && matches!((&self.basis, &other.basis), (Ok(mine), Ok(theirs)) if mine == theirs)
    }
}

impl Firing<'_> {
    /// Leaves the admission for the trigger after the row, and returns the id that the row keeps: that of its first read.
    pub(super) fn admit(&self, row: &Tuple, reads: &[String]) -> Result<String> {
        let action = if self.always_decides() { "insert a guarded decision" } else { "make a guarded decision" };
        let (case_id, scope) = (self.case(row)?, self.scope(row)?);
        let frozen = self.freeze(action, &case_id, self.meta(row)?)?;
        let respelled = |read: &String| read.parse::<Hash>().map_or_else(|_| read.clone(), |id| id.to_string());
        let id = reads.first().map_or_else(|| frozen.receipt.id.to_string(), respelled);
        let (case_id, oversight) = (frozen.case_id.clone(), frozen.oversight.clone());
        let basis = basis(&frozen, reads, scope.as_ref());
        self.leave_admission(row, &id, Admission { case_id, frozen: frozen.receipt.id, oversight, basis })?;
        Ok(id)
    }
}

fn basis(frozen: &Frozen, reads: &[String], scope: Option<&Json>) -> Result<Basis> {
    let checked = reads.iter().map(|read| check_read(frozen, read, scope)).collect::<Result<Vec<_>>>()?;
    let earlier = checked.into_iter().next().flatten();
    Ok(Basis {
        is_read: !reads.is_empty(),
        is_earlier: earlier.is_some(),
        outline: earlier.map_or_else(|| frozen.outline(), Ok)?,
    })
}

/// Fails with CR001 unless what was read is the state frozen now, or an earlier one that stands within the scope.
/// Gives the outline of that earlier one.
pub fn check_read(frozen: &Frozen, read: &str, scope: Option<&Json>) -> Result<Option<Outline>> {
    let stale = refusal::stale_read(&frozen.case_id, read, frozen.receipt.id);
    let Ok(id) = read.parse::<Hash>() else { return Err(stale) };
    if id == frozen.receipt.id {
        return Ok(None);
    }
    let compared = match scope {
        Some(_) => compare(frozen, id, scope)?,
        // Without a scope the read is stale whatever changed. The comparison only words the error, so its failure is
        // ignored.
        None => pg::attempt(|| compare(frozen, id, None)).unwrap_or(Err(Vec::new())),
    };
    compared.map(Some).map_err(|reasons| refusal::with_reasons(stale, &reasons, scope.is_some()))
}

/// The outline of the snapshot that was read, or the reasons why a decision cannot rest on it.
fn compare(frozen: &Frozen, id: Hash, scope: Option<&Json>) -> Result<std::result::Result<Outline, Vec<String>>> {
    let refuse = |reason: String| Ok(Err(vec![reason]));
    let scope = match scope.map(Scope::from_json).transpose() {
        Ok(scope) => scope,
        Err(cause) => return refuse(format!("The scope cannot be read: {cause}")),
    };
    scope::at(Instant::Fresh, || {
        let chunks = CaseChunks::of(&frozen.case_id)?;
        let Some(read) = chunks.find(id) else {
            let reason =
                "What was read is not a stored snapshot of this case, so it cannot be compared within the scope";
            return Ok(Err(Vec::from_iter(scope.map(|_| reason.into()))));
        };
        let now = Tree::of(&frozen.payload);
        let describe = |refs: &[&str]| descriptions::describe(&frozen.case_id, refs);
        let mut assessment = assess::assess(&read, None, &now, scope.as_ref(), &host::comparator(None), describe)?;
        if State::Chunked(&read).value::<Json>(Field::Meta)? != State::Whole(&frozen.payload).value(Field::Meta)? {
            assessment.reasons.insert(0, "What was read has another meta".into());
        } else if assessment.verdict == Standing::Stands && scope.is_some() {
            return Ok(Ok(Outline::of_snapshot(&read, Some((&now.snapshot(), frozen.outline()?.answers)))?));
        }
        Ok::<_, Error>(Err(assessment.reasons))
    })
}
