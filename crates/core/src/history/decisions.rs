//! Each decision, from its recording to its end.
//!
//! | a later event | does this to the decision |
//! |---|---|
//! | an amendment | voids a review that upheld it, and marks it. Supersedes it if the row has left the outcomes |
//! | a review | replaces any earlier review |
//! | another decision of its row | supersedes it |
//! | a deletion | ends it |
//! | an erasure of the case | takes its outcome, scope and verdict for good, even if its snapshot is frozen again |

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::{
    Event, Proposal, Proposals, Stamp,
    consent::Consent,
    gate::{self, Act, Mark, Objection, Rules, Table, gate},
    stored_id,
};
use crate::{
    Hash, Json, Result,
    assess::Standing,
    interrupt::Cancellable,
    journal::{
        DecisionDetail, Entry,
        content::{Decided, Reviewed},
        kind,
    },
    payload::Autonomy,
};

/// The index stores exactly this, so that a decision which is read from there can go on following events.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    /// The `seq` of its `decision.recorded`.
    pub seq: i64,
    pub made: Stamp,
    pub table: String,
    pub key: Json,
    pub snapshot_id: String,
    /// Whether the case was held when it was made. None where that was not recorded.
    pub held: Option<bool>,
    /// None if it was erased, or the guard names no outcome.
    pub outcome: Option<String>,
    pub is_scoped: bool,
    pub is_erased: bool,
    /// The `seq` and the time of the last amendment.
    pub amended: Option<(i64, String)>,
    pub superseded_at: Option<String>,
    pub deleted_at: Option<String>,
    /// The last review, unless an amendment has voided it.
    pub review: Option<Review>,
    pub mark: Option<Mark>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    pub stamp: Stamp,
    /// None if it was erased.
    pub verdict: Option<String>,
    /// The state that the reviewer saw.
    pub snapshot_id: String,
}

/// What an event does to an earlier decision.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    /// `ends` says that the row now has no decision.
    Amended {
        ends: bool,
    },
    Reviewed,
    Superseded,
    Deleted,
}

impl Turn {
    /// Gives the `seq` of the decision too. None if the event is not about an earlier decision.
    pub fn of(entry: &Entry) -> Option<(i64, Self)> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Links {
            recorded_seq: Option<i64>,
            supersedes: Option<i64>,
            superseded: Option<bool>,
        }
        let links = || entry.detail.decode::<Links>("detail").ok();
        Some(match entry.event.as_str() {
            kind::DECISION_RECORDED => (links()?.supersedes?, Self::Superseded),
            kind::DECISION_REVIEWED => (links()?.recorded_seq?, Self::Reviewed),
            kind::DECISION_DELETED => (links()?.recorded_seq?, Self::Deleted),
            kind::DECISION_AMENDED => {
                let links = links()?;
                (links.recorded_seq?, Self::Amended { ends: links.superseded == Some(true) })
            }
            _ => return None,
        })
    }
}

fn table_of(detail: &DecisionDetail) -> Table {
    Table { name: detail.table.clone(), guards: Vec::from_iter(detail.guard.clone()) }
}

/// What people had said in a case by the time of a decision.
#[derive(Clone, Copy, Default)]
pub struct Said<'a> {
    pub objections: &'a [Objection],
    pub proposals: &'a [Proposal],
}

impl Decision {
    /// The mark that the record shows a decision to deserve. `autonomy` is that of its snapshot.
    pub fn evident_mark(detail: &DecisionDetail, autonomy: Option<Autonomy>, said: Said) -> Option<Mark> {
        // Only the gate could tell whether a later no was about the approved row, so none counts against an approval
        // here.
        let Said { objections, proposals } = if detail.proposal_seq.is_none() { said } else { Said::default() };
        let case = gate::Case { held: detail.held, autonomy, is_preserved: false, objections, proposals };
        let consent = detail.proposal_seq.map_or(Consent::NotAsked, Consent::Given);
        let act = Act::Decide { table: &table_of(detail), outcome: None, needs_approval: false, consent };
        gate(Rules::ONLY_MARK, &case, &act).unwrap_or_default()
    }

    /// From a `decision.recorded`.
    pub fn recorded(event: Event, autonomy: Option<Autonomy>, said: Said) -> Self {
        let (detail, decided) = (event.detail::<DecisionDetail>(), event.read::<Decided>());
        let evident = Self::evident_mark(&detail, autonomy, said);
        let unshown = if detail.proposal_seq.is_some() { Mark::ApprovedBeforeRefusal } else { Mark::Unapproved };
        let mark = detail.marked.map_or(evident, |is_marked| is_marked.then_some(unshown));
        let DecisionDetail { table, key, held, .. } = detail;
        Self {
            seq: event.entry.seq,
            made: Stamp::of(event.entry),
            table,
            key,
            snapshot_id: event.entry.snapshot_id.clone().unwrap_or_default(),
            held,
            mark,
            outcome: decided.shown().and_then(|decided| decided.outcome.as_text()),
            is_scoped: decided.shown().is_some_and(|decided| !decided.scope.is_null()),
            ..Self::default()
        }
    }

    /// Takes a later event about this decision.
    pub fn follow(&mut self, turn: Turn, event: Event) {
        let (entry, now) = (event.entry, || event.entry.at.clone());
        match turn {
            Turn::Superseded => _ = self.superseded_at.get_or_insert_with(now),
            Turn::Deleted => _ = self.deleted_at.get_or_insert_with(now),
            Turn::Reviewed => {
                let verdict = event.read::<Reviewed>().shown().map(|reviewed| reviewed.verdict.clone());
                let snapshot_id = entry.snapshot_id.clone().unwrap_or_default();
                self.review = Some(Review { stamp: Stamp::of(entry), verdict, snapshot_id });
            }
            Turn::Amended { ends } => {
                self.amended = Some((entry.seq, now()));
                self.superseded_at = self.superseded_at.take().or(ends.then(now));
                let voided = self.review.take_if(|review| review.verdict.as_deref() == Some(Reviewed::UPHELD));
                self.mark = self.mark.or(voided.as_ref().map(|_| Mark::AmendedAfterReview));
            }
        }
    }

    fn erase(&mut self) {
        (self.is_erased, self.outcome, self.is_scoped) = (true, None, false);
        self.review.iter_mut().for_each(|review| review.verdict = None);
        // Only the marks about holds stay, since the others would reveal what was erased.
        self.mark.take_if(|mark| !matches!(mark, Mark::Held | Mark::OversightNotRecorded));
    }

    pub fn snapshot(&self) -> Result<Hash> {
        stored_id(Some(&self.snapshot_id))
    }

    pub fn is_in_force(&self) -> bool {
        self.superseded_at.is_none() && self.deleted_at.is_none()
    }

    /// The verdict of its review.
    pub fn verdict(&self) -> Option<&str> {
        self.review.as_ref()?.verdict.as_deref()
    }

    pub fn is_overturned(&self) -> bool {
        self.verdict() == Some(Reviewed::OVERTURNED)
    }

    /// What its review says against it. `guard` is the one that recorded it.
    pub fn objection(&self, guard: Option<String>) -> Option<Objection> {
        let review = self.review.as_ref()?;
        let is_erased = review.verdict.is_none();
        let table = Table { name: self.table.clone(), guards: Vec::from_iter(guard) };
        (is_erased || self.is_overturned()).then(|| Objection {
            seq: self.seq,
            table,
            outcome: self.outcome.clone(),
            at: review.stamp.at.clone(),
            is_erased,
        })
    }

    /// Whether it was amended after the event that has this `seq`.
    pub fn was_amended_after(&self, seq: i64) -> bool {
        self.amended.as_ref().is_some_and(|(amended, _)| *amended > seq)
    }

    /// The review that upheld it, while it is in force.
    pub fn upheld(&self) -> Option<&Review> {
        self.review.as_ref().filter(|_| self.is_in_force() && self.verdict() == Some(Reviewed::UPHELD))
    }

    /// The state that the case is compared from: the one in which the decision was upheld, or else its own.
    pub fn baseline(&self) -> Result<Hash> {
        self.upheld().map_or_else(|| self.snapshot(), |review| stored_id(Some(&review.snapshot_id)))
    }

    pub fn needs_review(&self, standing: Standing) -> bool {
        // The index of an earlier release has no marks until the upgrade's second step.
        let is_marked = (self.mark.is_some() || self.held == Some(true)) && self.review.is_none();
        // Nothing is left of an erased decision that a person could review.
        self.is_in_force() && !self.is_overturned() && !self.is_erased && (standing != Standing::Stands || is_marked)
    }
}

/// Replays a case's decisions. It keeps no event, so a journal of any length can be streamed through it.
#[derive(Default)]
pub struct Decisions {
    all: BTreeMap<i64, Decision>,
    guards: HashMap<i64, String>,
    objections: Vec<Objection>,
    proposals: Proposals,
}

impl Decisions {
    /// Takes the journal's next event, of any kind. `autonomy` looks up the autonomy in a decision's snapshot.
    pub fn follow(&mut self, event: Event, autonomy: impl FnOnce(Hash) -> Option<Autonomy>) {
        let entry = event.entry;
        self.proposals.follow(event);
        if let Some((seq, turn)) = Turn::of(entry)
            && let Some(earlier) = self.all.get_mut(&seq)
        {
            earlier.follow(turn, event);
            if turn == Turn::Reviewed {
                self.objections.retain(|objection| objection.seq != seq);
                self.objections.extend(earlier.objection(self.guards.get(&seq).cloned()));
            }
        }
        match entry.event.as_str() {
            kind::DECISION_RECORDED => {
                let autonomy = stored_id(entry.snapshot_id.as_deref()).ok().and_then(autonomy);
                let said = Said { objections: &self.objections, proposals: &self.proposals.all };
                self.all.insert(entry.seq, Decision::recorded(event, autonomy, said));
                self.guards.extend(event.detail::<DecisionDetail>().guard.map(|guard| (entry.seq, guard)));
            }
            kind::ERASED => {
                self.all.values_mut().cancellable().for_each(Decision::erase);
                self.objections = self.all.values().filter_map(|decision| decision.objection(None)).collect();
            }
            _ => {}
        }
    }

    /// In the order in which they were made.
    pub fn finish(self) -> Vec<Decision> {
        self.all.into_values().collect()
    }
}
