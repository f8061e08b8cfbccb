//! Each decision, from its recording to its end.
//!
//! | a later event | does this to the decision |
//! |---|---|
//! | an amendment | voids its review, and supersedes it if the row has left the outcomes |
//! | a review | replaces any earlier review |
//! | another decision of its row | supersedes it |
//! | a deletion | ends it |
//! | an erasure of the case | takes its outcome, scope and verdict for good, even if its snapshot is frozen again |

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Event, Stamp, stored_id};
use crate::{
    Hash, Json, Result,
    assess::Standing,
    interrupt::Cancellable,
    journal::{
        DecisionDetail, Entry,
        content::{Decided, Reviewed},
        kind,
    },
};

/// The index stores exactly this, so that a decision which is read from there can go on following events.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Decision {
    /// That of its `decision.recorded`.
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
}

#[derive(Debug, Clone, PartialEq, Eq)]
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
    /// With the `seq` of that decision. None if the event is about no earlier one.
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

impl Decision {
    /// From a `decision.recorded`.
    pub fn recorded(event: Event) -> Self {
        let (DecisionDetail { table, key, held, .. }, decided) = (event.detail(), event.read::<Decided>());
        Self {
            seq: event.entry.seq,
            made: Stamp::of(event.entry),
            table,
            key,
            snapshot_id: event.entry.snapshot_id.clone().unwrap_or_default(),
            held,
            outcome: decided.shown().and_then(|decided| decided.outcome.as_text()),
            is_scoped: decided.shown().is_some_and(|decided| !decided.scope.is_null()),
            ..Self::default()
        }
    }

    /// Takes a later event about this decision, and says whether that may have changed its need for review.
    pub fn follow(&mut self, turn: Turn, event: Event) -> bool {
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
                return self.review.take().is_some() || ends;
            }
        }
        true
    }

    fn erase(&mut self) {
        (self.is_erased, self.outcome, self.is_scoped) = (true, None, false);
        self.review.iter_mut().for_each(|review| review.verdict = None);
    }

    pub fn snapshot(&self) -> Result<Hash> {
        stored_id(Some(&self.snapshot_id))
    }

    pub fn is_in_force(&self) -> bool {
        self.superseded_at.is_none() && self.deleted_at.is_none()
    }

    /// That of its review.
    pub fn verdict(&self) -> Option<&str> {
        self.review.as_ref()?.verdict.as_deref()
    }

    pub fn is_overturned(&self) -> bool {
        self.verdict() == Some(Reviewed::OVERTURNED)
    }

    /// Whether an amendment has voided the review that has this `seq`.
    pub fn has_voided_review(&self, seq: i64) -> bool {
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
        let is_unreviewed_under_hold = self.held == Some(true) && self.review.is_none();
        self.is_in_force() && !self.is_overturned() && (standing != Standing::Stands || is_unreviewed_under_hold)
    }
}

/// Replays a case's decisions. It keeps no event, so a journal of any length can be streamed through it.
#[derive(Default)]
pub struct Decisions(BTreeMap<i64, Decision>);

impl Decisions {
    /// Takes the journal's next event, of any kind.
    pub fn follow(&mut self, event: Event) {
        if let Some((seq, turn)) = Turn::of(event.entry) {
            self.0.entry(seq).and_modify(|earlier| _ = earlier.follow(turn, event));
        }
        match event.entry.event.as_str() {
            kind::DECISION_RECORDED => _ = self.0.insert(event.entry.seq, Decision::recorded(event)),
            kind::ERASED => self.0.values_mut().cancellable().for_each(Decision::erase),
            _ => {}
        }
    }

    /// In the order in which they were made.
    pub fn finish(self) -> Vec<Decision> {
        self.0.into_values().collect()
    }
}
