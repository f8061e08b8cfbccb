//! The items in which two states differ. A diff is made from these, and so is everything else that follows a case
//! through its states.

use foldhash::{HashMap, HashSet};
use serde::de::DeserializeOwned;

use super::{
    Answer, State, StatusTransition, ValueDelta,
    skim::{self, Group, Skimmed},
};
use crate::{
    Error, Result,
    chunk::Leaves,
    interrupt::{self, Cancellable},
    payload::{Claim, Field, Finding, Obligation, Relation},
};

/// The items of the earlier and of the later state, each in payload order. Items that both have may be left out.
pub type Sides<T> = (Vec<T>, Vec<T>);

/// A section is None unless both states record it.
pub(crate) struct Moves {
    pub claims: ClaimMoves,
    pub findings: Option<Sides<Finding>>,
    pub obligations: Option<Sides<Obligation>>,
    pub relations: Option<Sides<Relation>>,
    pub source_refs: Option<Sides<String>>,
}

#[derive(Default)]
pub(crate) struct ClaimMoves {
    pub sides: Sides<Claim>,
    /// In order of subject and key.
    pub answers: Vec<AnswerMove>,
}

/// An effective answer that changed, appeared or vanished.
pub(crate) struct AnswerMove {
    pub subject: String,
    pub key: String,
    pub from: Option<Answer>,
    pub to: Option<Answer>,
}

impl Moves {
    pub fn between(a: State, b: State) -> Result<Self> {
        Ok(Self {
            claims: ClaimMoves::between(Some(a), b)?,
            findings: a.narrowed(&b, Field::Findings)?,
            obligations: a.narrowed(&b, Field::Obligations)?,
            relations: a.narrowed(&b, Field::Relations)?,
            source_refs: a.narrowed(&b, Field::SourceRefs)?,
        })
    }
}

impl ClaimMoves {
    /// Most of a changed chunk has not changed, and finding where a claim ends costs far less than decoding it. So
    /// claims are compared as text, and only those that differ are decoded. Without `a`, all of them are new.
    pub fn between(a: Option<State>, b: State) -> Result<Self> {
        let Leaves { bodies, sides } = leaves(a, b)?;
        let unreadable =
            || Error::Damaged(format!("the claims of snapshot {} or {} cannot be read", a.unwrap_or(b).id(), b.id()));
        let skimmed =
            bodies.iter().map(|body| skim::claims(body)).collect::<Option<Vec<_>>>().ok_or_else(unreadable)?;
        let mut uses = vec![0u8; bodies.len()];
        sides.iter().flatten().for_each(|leaf| uses[*leaf] = uses[*leaf].saturating_add(1));
        let unshared =
            |side: usize| sides[side].iter().filter(|leaf| uses[**leaf] == 1).flat_map(|leaf| &skimmed[*leaf]);
        let only = |side: usize| -> Vec<&Skimmed> {
            let other: HashSet<&[u8]> = unshared(1 - side).cancellable().map(|claim| claim.text).collect();
            unshared(side).cancellable().filter(|claim| !other.contains(claim.text)).collect()
        };
        let (only_a, only_b) = (only(0), only(1));
        let (before, after) = (decode::<Claim>(a.unwrap_or(b), &only_a)?, decode::<Claim>(b, &only_b)?);

        let touched = only_a.iter().zip(&before).chain(only_b.iter().zip(&after)).cancellable();
        let mut touched: HashMap<Group, (&Claim, [Option<Answer>; 2])> =
            touched.map(|(skimmed, claim)| (skimmed.group, (claim, [None, None]))).collect();
        for (side, leaves) in sides.iter().enumerate() {
            let claims: Vec<&Skimmed> = leaves.iter().flat_map(|leaf| &skimmed[*leaf]).collect();
            for group in claims.chunk_by(|a, b| a.group == b.group).cancellable() {
                if let Some((_, answers)) = touched.get_mut(&group[0].group) {
                    answers[side] = Answer::of_texts(group.iter().map(|claim| (claim.status, claim.value)))?;
                }
            }
        }
        let moved = touched.into_values().filter(|(_, [from, to])| from != to);
        let mut answers: Vec<_> = moved
            .map(|(claim, [from, to])| AnswerMove { subject: claim.subject.clone(), key: claim.key.clone(), from, to })
            .collect();
        interrupt::sort_by(&mut answers, |a, b| (&a.subject, &a.key).cmp(&(&b.subject, &b.key)));
        Ok(Self { sides: (before, after), answers })
    }
}

/// Every claim of each group that may differ.
fn leaves(a: Option<State>, b: State) -> Result<Leaves> {
    let missing = |state: State| Error::Damaged(format!("snapshot {} has no claims", state.id()));
    if let (Some(State::Chunked(earlier)), State::Chunked(later)) = (a, b) {
        return earlier.unshared_leaves(later, Field::Claims)?.ok_or_else(|| missing(b));
    }
    let all = |state: State| state.items(Field::Claims)?.ok_or_else(|| missing(state));
    Ok(Leaves { bodies: vec![a.map_or(Ok(b"[]".into()), all)?, all(b)?], sides: [vec![0], vec![1]] })
}

fn decode<T: DeserializeOwned>(state: State, claims: &[&Skimmed]) -> Result<Vec<T>> {
    let texts: Vec<&[u8]> = claims.iter().map(|claim| claim.text).collect();
    state.decode(Field::Claims, &[b"[", &texts.join(&b',')[..], b"]"].concat())
}

/// An answer that appears or vanishes is in neither list.
pub(super) fn compare_answers(answers: Vec<AnswerMove>) -> (Vec<ValueDelta>, Vec<StatusTransition>) {
    let (mut values, mut statuses) = (Vec::new(), Vec::new());
    for AnswerMove { subject, key, from, to } in answers.into_iter().cancellable() {
        let Some((from, to)) = from.zip(to) else { continue };
        if from.status != to.status {
            let (subject, key, from, to) = (subject.clone(), key.clone(), from.status, to.status);
            statuses.push(StatusTransition { subject, key, from, to, clarified: to > from });
        }
        if (&from.value, from.tied) != (&to.value, to.tied) {
            let (from_tied, to_tied) = (from.tied, to.tied);
            values.push(ValueDelta { subject, key, from: from.value, to: to.value, from_tied, to_tied });
        }
    }
    (values, statuses)
}
