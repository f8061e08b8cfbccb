//! Assesses many decisions of one case against one live state.

use super::{AND_MORE, Comparison, Moved, Scope, Standing, Topics, drift::Drift};
use crate::{
    Error,
    chunk::{Snapshot, Tree},
    diff::{Comparator, Moves, State},
    payload::{Field, Source},
};

/// An assessment without its diff.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Judgement {
    pub verdict: Standing,
    pub reasons: Vec<String>,
    pub not_compared: Vec<String>,
    /// None if nothing was compared.
    pub moved: Option<Moved>,
}

impl Judgement {
    /// The judgement for a decision of which nothing can be compared.
    pub fn indeterminate(reason: impl Into<String>) -> Self {
        let (reasons, not_compared) = (vec![reason.into()], vec!["everything".into()]);
        Self { verdict: Standing::Indeterminate, reasons, not_compared, moved: None }
    }
}

/// It is quickest if given the decisions from the newest to the oldest.
pub struct Judge<'a> {
    live: &'a Tree<'a>,
    topics: Topics<'a>,
    comparator: Comparator<'a>,
    /// The snapshot that was judged last, and how it differs from the live state.
    last: Option<(Snapshot<'a>, Drift)>,
}

impl<'a> Judge<'a> {
    pub fn new(live: &'a Tree<'a>, comparator: Comparator<'a>) -> Self {
        Self { live, topics: Topics::of(live.payload()), comparator, last: None }
    }

    /// The arguments are those of [`assess`](super::assess).
    pub fn judge<E: From<Error>>(
        &mut self,
        decided: Snapshot<'a>,
        upheld: Option<Snapshot<'a>>,
        scope: Option<&Scope>,
        describe: impl FnOnce(&[&str]) -> Result<Vec<Source>, E>,
    ) -> Result<Judgement, E> {
        let frozen = upheld.unwrap_or(decided);
        let is_alike = |last: &Snapshot| {
            let mut lists = Field::ALL.into_iter().filter(|field| field.is_list());
            lists.all(|field| last.records(field) == frozen.records(field))
        };
        let last = self.last.take().filter(|(last, _)| is_alike(last));
        let (last, mut drift) = last.unwrap_or_else(|| (self.live.snapshot(), Drift::default()));
        drift.step(Moves::between(State::Chunked(&frozen), State::Chunked(&last))?);
        let (moves, is_partial) = drift.sample(scope);
        self.last = Some((frozen, drift));

        let comparison =
            Comparison { decided: &decided, frozen: &frozen, live: self.live, topics: &self.topics, scope };
        let assessment = comparison.assess(moves, self.comparator, describe)?;
        let (verdict, moved, mut reasons) = (assessment.verdict, Some(assessment.moved()), assessment.reasons);
        if is_partial && reasons.last().is_some_and(|last| last != AND_MORE) {
            reasons.push(AND_MORE.into());
        }
        Ok(Judgement { verdict, reasons, not_compared: assessment.not_compared, moved })
    }
}
