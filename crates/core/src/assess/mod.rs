//! Whether a decision still stands: its snapshot against the live state.

mod approval;
mod drift;
mod judge;
mod scope;
mod topics;

pub use approval::differences;
pub use judge::{Judge, Judgement};
pub use scope::{Entry, Scope};
use serde::Serialize;
pub use topics::Topics;

use crate::{
    Error,
    chunk::{Snapshot, Tree},
    diff::{Comparator, Diff, Moves, OversightDiff, State, Verdict, diff_from, require_one_case},
    payload::{Field, Oversight, Source},
    render::{Changes, Section},
};

/// Past this many, the reasons are counted and left to the diff.
const MOST_REASONS: usize = 50;
const AND_MORE: &str = "And more: the diff has every change";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Stands,
    Changed,
    Indeterminate,
}

impl Standing {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stands => "stands",
            Self::Changed => "changed",
            Self::Indeterminate => "indeterminate",
        }
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Assessment {
    pub verdict: Standing,
    /// Whether the case is held now; None where oversight is not recorded.
    pub held: Option<bool>,
    pub reasons: Vec<String>,
    pub not_compared: Vec<String>,
    /// The whole diff, even if there is a scope.
    pub diff: Diff,
    /// The part of the diff that counted, if there is a scope.
    #[serde(skip)]
    pub within_scope: Option<Diff>,
    /// A reason for each entry of the scope that should match something and does not.
    #[serde(skip)]
    pub unmatched: Vec<String>,
    #[serde(skip)]
    has_other_answers: bool,
}

/// Which parts of a case moved, within the scope. None where the part could not be compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Moved {
    /// An effective answer appeared, vanished, or has another value or status.
    pub answers: bool,
    /// The documents that are cited, or which claim cites which.
    pub sources: Option<bool>,
    pub unknowns: Option<bool>,
    pub oversight: Option<bool>,
}

impl Assessment {
    /// The part of the diff that the verdict rests on.
    fn counted(&self) -> &Diff {
        self.within_scope.as_ref().unwrap_or(&self.diff)
    }

    pub fn moved(&self) -> Moved {
        let diff = self.counted();
        Moved {
            answers: self.has_other_answers,
            sources: (!diff.sources_indeterminate).then(|| diff.sources_moved()),
            unknowns: (!diff.unknowns_indeterminate).then(|| diff.unknowns_moved()),
            oversight: diff.oversight.as_ref().map(OversightDiff::moved),
        }
    }
}

/// Meta is compared only if the live state was given one. `describe` is as for [`Diff::describe_sources`].
/// `upheld` is the state in which a review upheld the decision. The comparison then starts from there.
pub fn assess<E: From<Error>>(
    decided: &Snapshot,
    upheld: Option<&Snapshot>,
    live: &Tree,
    scope: Option<&Scope>,
    comparator: Comparator,
    describe: impl FnOnce(&[&str]) -> Result<Vec<Source>, E>,
) -> Result<Assessment, E> {
    let (frozen, now) = (upheld.unwrap_or(decided), live.snapshot());
    let (a, b) = (State::Chunked(frozen), State::Chunked(&now));
    require_one_case(a, b)?;
    let topics = &Topics::of(live.payload());
    Comparison { decided, frozen, live, topics, scope }.assess(Moves::between(a, b)?, comparator, describe)
}

struct Comparison<'a> {
    decided: &'a Snapshot<'a>,
    /// The snapshot of the decision, or of the review that upheld it.
    frozen: &'a Snapshot<'a>,
    live: &'a Tree<'a>,
    topics: &'a Topics<'a>,
    scope: Option<&'a Scope>,
}

impl Comparison<'_> {
    fn assess<E: From<Error>>(
        self,
        moves: Moves,
        comparator: Comparator,
        describe: impl FnOnce(&[&str]) -> Result<Vec<Source>, E>,
    ) -> Result<Assessment, E> {
        let Self { decided, frozen, live, topics, scope } = self;
        let counts = |subject, key| scope.is_none_or(|scope| scope.covers(subject, key));
        let has_other_answers = moves.claims.answers.iter().any(|answer| counts(&answer.subject, &answer.key));
        let now = live.snapshot();
        let (a, b) = (State::Chunked(frozen), State::Chunked(&now));
        let live_meta = b.value(Field::Meta)?;
        let meta_left_out = live_meta.is_none() && (frozen.records(Field::Meta) || decided.records(Field::Meta));
        let frozen_meta = if meta_left_out { None } else { a.value(Field::Meta)? };
        let mut diff = diff_from(a, b, moves, (frozen_meta, live_meta), comparator)?;
        // The decision had host state and the review has none. The diff flags any other section that is missing, but it
        // takes host state that neither side has as equal, so that is flagged here.
        if decided.records(Field::Host) && !frozen.records(Field::Host) {
            (diff.host, diff.host_indeterminate) = (None, true);
            diff.conclude();
        }
        diff.describe_sources(describe)?;

        let narrowed = scope.map(|scope| scope.narrow(&diff, topics)).transpose()?;
        let counted = narrowed.as_ref().unwrap_or(&diff);
        let unmatched = scope.map(|scope| scope.unmatched(topics, &diff)).transpose()?.unwrap_or_default();
        // Unless its author expected that, an entry that matches nothing is more likely a typo than a settled matter.
        let (absent, missing): (Vec<_>, Vec<_>) = unmatched.into_iter().partition(|entry| entry.may_be_absent);
        let doubt = |entry: &Entry| format!("Nothing on either side matches the scope entry {}", entry.name);
        let unmatched: Vec<String> = missing.iter().map(doubt).collect();
        let verdict = match counted.verdict_of_contents() {
            Verdict::Changed => Standing::Changed,
            Verdict::Unchanged if unmatched.is_empty() => Standing::Stands,
            _ => Standing::Indeterminate,
        };

        let mut not_compared: Vec<_> = counted.flags().map(|flag| flag.section()).collect();
        not_compared.extend(meta_left_out.then_some("meta"));
        if scope.is_some() {
            not_compared.extend(["claims outside the scope", "unknowns outside the scope", "obligations"]);
            not_compared.extend((!diff.relations_indeterminate).then_some("relations outside the scope"));
            not_compared.extend((!diff.sources_indeterminate).then_some("sources outside the scope"));
        }
        let absent = absent.iter().map(|entry| format!("{} (absent on both sides)", entry.name));
        let not_compared = not_compared.into_iter().map(str::to_owned).chain(absent).collect();
        let held = match &diff.oversight {
            Some(oversight) => Some(oversight.held_to),
            None => b.value::<Oversight>(Field::Oversight)?.map(|oversight| oversight.held),
        };
        let reasons = match verdict {
            Standing::Stands => Vec::new(),
            _ => reasons_in(Changes::of(counted).sections(), unmatched.iter().cloned()),
        };
        Ok(Assessment {
            verdict,
            held,
            reasons,
            not_compared,
            diff,
            within_scope: narrowed,
            unmatched,
            has_other_answers,
        })
    }
}

fn reasons_in<'a>(sections: impl IntoIterator<Item = Section<'a>>, more: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines = sections.into_iter().flat_map(|section| section.lines).map(|line| line.to_string()).chain(more);
    let mut reasons: Vec<String> = lines.by_ref().take(MOST_REASONS).collect();
    reasons.extend(lines.next().map(|_| AND_MORE.to_owned()));
    reasons
}
