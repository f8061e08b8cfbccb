//! What a case's proposals say of one row: whether an approval admits it, or a proposal stops it.

use std::cmp::Reverse;

use super::{
    Proposal, Proposals, Status,
    terms::{Fit, Row},
};
use crate::{interrupt::Cancellable, text::folded};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Consent {
    NotAsked,
    /// The row may be what some proposal is about, though it has no outcome or another one.
    Doubtful,
    Missing,
    /// The approval of the proposal with this `seq` admits the row.
    Given(i64),
    /// That approval admits the row, but a person has since rejected another proposal of this very row.
    Gainsaid(i64),
}

impl Consent {
    pub fn approval(self) -> Option<i64> {
        if let Self::Given(seq) | Self::Gainsaid(seq) = self { Some(seq) } else { None }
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

/// The proposal that a refused agent most needs to hear of.
pub struct Nearest<'a> {
    pub proposal: &'a Proposal,
    /// What has changed, if it is a void approval.
    pub differences: Vec<String>,
    pub fit: Fit,
}

impl<'a, R: Row> Request<'a, R> {
    /// `is_small` says that the row's `needs_approval` is false.
    pub fn to_decide(&self, is_small: bool) -> Result<Consent, R::Error> {
        if let Some(approval) = self.approval()? {
            return Ok(approval);
        }
        let has_outcome = self.outcome.text().is_some();
        for proposal in self.related() {
            if (has_outcome && !is_small) || self.is_row_of(proposal)? {
                return Ok(Consent::Missing);
            }
        }
        for proposal in self.proposals.all.iter().cancellable() {
            let is_open_or_refused = proposal.status() == Status::Waiting || proposal.was_refused();
            if (!has_outcome && !is_small) || (is_open_or_refused && proposal.asked.describe(self.row)?) {
                return Ok(Consent::Doubtful);
            }
        }
        Ok(Consent::NotAsked)
    }

    /// `before` is the row as it was. An amendment needs an approval if the row leaves the terms of its own approval,
    /// takes on those of a proposal, or changes what a refused proposal names. Otherwise an agent could decide a small
    /// row, and then amend it into one that a person refused.
    pub fn to_amend(&self, decision_seq: i64, before: &R, mut needs_one: bool) -> Result<Consent, R::Error> {
        if let Some(own) = self.proposals.used_by(decision_seq).filter(|own| !own.is_erased()) {
            needs_one |= own.terms().fit(self.row)? != Fit::Exact;
        }
        for proposal in self.related() {
            needs_one = needs_one
                || (describes(proposal, self.row)? && !describes(proposal, before)?)
                || (proposal.was_refused() && proposal.asked.are_touched(before, self.row)?);
        }
        if !needs_one {
            return Ok(Consent::NotAsked);
        }
        // An amendment cannot be marked for review, so an approval that is in doubt does not admit it.
        Ok(self.approval()?.filter(|approval| matches!(approval, Consent::Given(_))).unwrap_or(Consent::Missing))
    }

    pub fn nearest(&self) -> Result<Option<Nearest<'a>>, R::Error> {
        let mut ranked = Vec::new();
        for proposal in self.related() {
            let (status, is_described) = (proposal.status(), describes(proposal, self.row)?);
            let differences = if status == Status::Approved { (self.differences)(proposal)? } else { Vec::new() };
            let (is_waiting, is_usable) =
                (status == Status::Waiting, status == Status::Approved && differences.is_empty());
            let found = Nearest { proposal, differences, fit: proposal.terms().fit(self.row)? };
            ranked.push(((is_waiting && is_described, is_usable, is_described, is_waiting), found));
        }
        Ok(ranked.into_iter().max_by_key(|(rank, _)| *rank).map(|(_, found)| found))
    }

    /// The proposals that have the row's outcome, or all of them if the row has none.
    fn related(&self) -> impl Iterator<Item = &'a Proposal> + use<'a, R> {
        let outcome = self.outcome.text().map(folded);
        let is_related =
            move |proposal: &&Proposal| proposal.about.is_some() && (outcome.is_none() || outcome == proposal.about);
        self.proposals.all.iter().cancellable().filter(is_related)
    }

    /// Whether this row is what a related proposal asks for. Where there are no terms, only the outcome can tell.
    fn is_row_of(&self, proposal: &Proposal) -> Result<bool, R::Error> {
        let is_bare = self.outcome.text().is_some() && proposal.asked.count() == 0;
        Ok(describes(proposal, self.row)? || (is_bare && proposal.asked.fit(self.row)? == Fit::Exact))
    }

    /// Chooses among the approvals that admit the row. The one with the most terms wins, since a wider one may be meant
    /// for another row. Among equals the latest wins, since a rejection is least likely to have followed it.
    fn approval(&self) -> Result<Option<Consent>, R::Error> {
        let is_open = |proposal: &&Proposal| self.outcome != Outcome::Null && proposal.status() == Status::Approved;
        let mut open: Vec<_> = self.related().filter(is_open).collect();
        open.sort_by_cached_key(|proposal| Reverse((proposal.terms().count(), proposal.answered_at())));
        for approved in open {
            if approved.terms().fit(self.row)? != Fit::Exact || !(self.differences)(approved)?.is_empty() {
                continue;
            }
            for other in self.related().filter(|other| other.status() == Status::Rejected) {
                if other.answered_at() >= approved.answered_at() && self.is_row_of(other)? {
                    return Ok(Some(Consent::Gainsaid(approved.seq)));
                }
            }
            return Ok(Some(Consent::Given(approved.seq)));
        }
        Ok(None)
    }
}

/// Whether an update does anything that [`Request::to_amend`] looks at.
pub fn moves_terms<R: Row>(proposals: &Proposals, before: &R, after: &R) -> Result<bool, R::Error> {
    for terms in proposals.all.iter().cancellable().flat_map(|proposal| [&proposal.asked, proposal.terms()]) {
        if terms.are_touched(before, after)? || terms.fit(before)? != terms.fit(after)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the row has the terms that were proposed, or those that were approved in their place.
fn describes<R: Row>(proposal: &Proposal, row: &R) -> Result<bool, R::Error> {
    Ok(proposal.asked.describe(row)? || proposal.granted.as_ref().map_or(Ok(false), |terms| terms.describe(row))?)
}
