//! Whether each decision of a case still stands.

use std::collections::HashMap;

use super::Decision;
use crate::{
    Error, Hash, Json,
    assess::{Judge, Judgement, Scope},
    chunk::{Snapshot, Tree},
    diff::Comparator,
    payload::Source,
};

/// Where a case's content is kept: in the store, or in a bundle.
pub trait CaseRecord {
    type Error: From<Error>;

    /// None if its content was erased.
    fn snapshot(&self, id: Hash) -> Result<Option<Snapshot<'_>>, Self::Error>;

    /// The scope in the content of the decision that has this `seq`.
    fn scope(&self, seq: i64) -> Result<Json, Self::Error>;

    /// Those of the sources that it has a description of.
    fn describe(&self, refs: &[&str]) -> Result<Vec<Source>, Self::Error>;
}

/// What a judgement depends on, so that decisions that share it are judged once.
#[derive(PartialEq, Eq, Hash)]
struct Basis {
    decided: Hash,
    baseline: Hash,
    scope: Option<String>,
}

/// Judges decisions against one state. It is quickest if given them from the newest to the oldest.
pub struct Standings<'a, R> {
    record: &'a R,
    judge: Judge<'a>,
    known: HashMap<Basis, Judgement>,
}

impl<'a, R: CaseRecord> Standings<'a, R> {
    pub fn new(record: &'a R, now: &'a Tree<'a>, comparator: Comparator<'a>) -> Self {
        Self { record, judge: Judge::new(now, comparator), known: HashMap::new() }
    }

    /// Compares the state with the decision's baseline, within the decision's scope.
    pub fn of(&mut self, decision: &Decision) -> Result<Judgement, R::Error> {
        let erased = || Judgement::indeterminate("The snapshot was erased");
        if decision.is_erased {
            return Ok(erased());
        }
        let (record, decided, baseline) = (self.record, decision.snapshot()?, decision.baseline()?);
        let scope = decision.is_scoped.then(|| record.scope(decision.seq)).transpose()?;
        let basis = Basis { decided, baseline, scope: scope.as_ref().map(|scope| scope.as_str().into()) };
        if let Some(judgement) = self.known.get(&basis) {
            return Ok(judgement.clone());
        }
        let decided = record.snapshot(decided)?;
        let baseline = if baseline == basis.decided { decided } else { record.snapshot(baseline)? };
        let judgement = match (decided.zip(baseline), scope.as_ref().map(Scope::from_json).transpose()) {
            (None, _) => erased(),
            (_, Err(cause)) => Judgement::indeterminate(format!("The scope cannot be read: {cause}")),
            (Some((decided, baseline)), Ok(scope)) => {
                self.judge.judge(decided, Some(baseline), scope.as_ref(), |refs| record.describe(refs))?
            }
        };
        Ok(self.known.entry(basis).or_insert(judgement).clone())
    }
}
