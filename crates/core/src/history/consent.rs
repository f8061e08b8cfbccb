//! What a case's proposals say of one row: whether an approval admits it, or a proposal stops it.

use std::cmp::Reverse;

use super::{
    Proposal, Proposals, Status,
    terms::{Fit, Row, count_terms, fit},
};
use crate::{Json, interrupt::Cancellable, text::folded};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Consent {
    NotAsked,
    /// The row has no outcome, so it may be what some proposal is about.
    Doubtful,
    Missing,
    /// With the `seq` of the proposal.
    Given(i64),
}

impl Consent {
    pub fn approval(self) -> Option<i64> {
        if let Self::Given(seq) = self { Some(seq) } else { None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome<'a> {
    /// Any approval may admit such a row.
    NoColumn,
    /// No approval admits such a row.
    Null,
    Is(&'a str),
}

impl<'a> Outcome<'a> {
    pub fn text(self) -> Option<&'a str> {
        if let Self::Is(text) = self { Some(text) } else { None }
    }
}

/// Says what differs from the state in which a proposal was approved.
pub type Differences<'a, E> = &'a dyn Fn(&Proposal) -> Result<Vec<String>, E>;

/// A row that is about to be decided or amended.
pub struct Request<'a, R: Row> {
    pub proposals: &'a Proposals,
    pub outcome: Outcome<'a>,
    pub row: &'a R,
    pub differences: Differences<'a, R::Error>,
}

impl<'a, R: Row> Request<'a, R> {
    /// `is_small` says that the row's `needs_approval` is false.
    pub fn to_decide(&self, is_small: bool) -> Result<Consent, R::Error> {
        if let Some(seq) = self.approval()? {
            return Ok(Consent::Given(seq));
        }
        let mut consent = Consent::NotAsked;
        for proposal in self.related() {
            let is_stopped = match self.outcome {
                Outcome::Is(_) if !is_small => true,
                Outcome::Is(_) => fit(proposal.terms(), self.row)? == Fit::Exact || names(proposal, self.row)?,
                Outcome::NoColumn | Outcome::Null => names(proposal, self.row)?,
            };
            if is_stopped {
                return Ok(Consent::Missing);
            }
            consent = if is_small { consent } else { Consent::Doubtful };
        }
        Ok(consent)
    }

    /// `before` is the row as it was. Taking on the terms of a proposal counts as much as leaving those of an approval,
    /// or a row could be decided small and then be amended to what a person had refused.
    pub fn to_amend(&self, decision_seq: i64, before: &R, comes_to_need_approval: bool) -> Result<Consent, R::Error> {
        let own = self.proposals.used_by(decision_seq).filter(|own| !own.is_erased());
        let mut needs_one = comes_to_need_approval;
        if let Some(own) = own {
            needs_one |= fit(own.terms(), self.row)? != Fit::Exact;
        }
        for proposal in self.related() {
            needs_one = needs_one || (names(proposal, self.row)? && !names(proposal, before)?);
        }
        Ok(if needs_one { self.approval()?.map_or(Consent::Missing, Consent::Given) } else { Consent::NotAsked })
    }

    /// The proposal that a refused agent most needs to hear of, with what differs if it is a void approval.
    pub fn nearest(&self) -> Result<Option<(&'a Proposal, Vec<String>)>, R::Error> {
        let mut ranked = Vec::new();
        for proposal in self.related() {
            let (status, is_named) = (proposal.status(), names(proposal, self.row)?);
            let differences = if status == Status::Approved { (self.differences)(proposal)? } else { Vec::new() };
            let (is_waiting, is_usable) =
                (status == Status::Waiting, status == Status::Approved && differences.is_empty());
            ranked.push(((is_waiting && is_named, is_usable, is_named, is_waiting), (proposal, differences)));
        }
        Ok(ranked.into_iter().max_by_key(|(rank, _)| *rank).map(|(_, found)| found))
    }

    fn related(&self) -> impl Iterator<Item = &'a Proposal> + use<'a, R> {
        let outcome = self.outcome.text().map(folded);
        let is_related = move |proposal: &&Proposal| {
            proposal.outcome().is_some_and(|own| outcome.as_ref().is_none_or(|outcome| *outcome == folded(own)))
        };
        self.proposals.all.iter().cancellable().filter(is_related)
    }

    /// Of those that admit the row, the one with the most terms, since a wider one may be meant for another row.
    fn approval(&self) -> Result<Option<i64>, R::Error> {
        let is_open = |proposal: &&Proposal| self.outcome != Outcome::Null && proposal.status() == Status::Approved;
        let mut open: Vec<_> = self.related().filter(is_open).collect();
        open.sort_by_cached_key(|proposal| Reverse(count_terms(proposal.terms())));
        for proposal in open {
            if fit(proposal.terms(), self.row)? == Fit::Exact && (self.differences)(proposal)?.is_empty() {
                return Ok(Some(proposal.seq));
            }
        }
        Ok(None)
    }
}

/// Whether an update moves a row to or from the terms of any proposal.
pub fn moves_terms<R: Row>(proposals: &Proposals, before: &R, after: &R) -> Result<bool, R::Error> {
    for terms in proposals.all.iter().cancellable().flat_map(wordings) {
        if fit(terms, before)? != fit(terms, after)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// What was proposed, and what was approved in its place.
fn wordings(proposal: &Proposal) -> [Option<&Json>; 2] {
    [proposal.words.as_ref().map(|words| &words.detail), proposal.terms()]
}

/// Whether the proposal has terms, and the row has all of them. A member that is added to the row changes nothing.
fn names<R: Row>(proposal: &Proposal, row: &R) -> Result<bool, R::Error> {
    for terms in wordings(proposal) {
        if count_terms(terms) > 0 && fit(terms, row)? != Fit::Other {
            return Ok(true);
        }
    }
    Ok(false)
}
