//! A case as it is now, which only a program that reaches the database can add to a report.

use std::collections::HashMap;

use credence_core::{excerpt::Judged, history::Decision, render::Line};

use crate::{Listing, changes::ChangesView, holds::HoldState, verdict::Verdict};

/// A decision in force, against the case as it is now.
pub struct Standing {
    pub verdict: Verdict,
    /// The first few changes or doubts, where a page asked for them.
    pub reasons: Listing<Line>,
    pub is_overturned: bool,
    pub needs_review: bool,
}

impl Standing {
    pub fn of(judged: &Judged) -> Self {
        let (verdict, is_overturned) = (Verdict::named(&judged.verdict), judged.decision.is_overturned());
        Self { verdict, reasons: Listing::first([], 0), is_overturned, needs_review: judged.needs_review }
    }

    /// For a decision whose standing cannot be read.
    pub fn unknown() -> Self {
        Self {
            verdict: Verdict::Indeterminate,
            reasons: Listing::first([], 0),
            is_overturned: false,
            needs_review: true,
        }
    }
}

pub struct Present {
    /// To the second.
    pub at: String,
    pub hold_state: HoldState,
    /// Those in force.
    pub holds: Listing<Line>,
    /// By `decision_seq`.
    pub standings: HashMap<i64, Standing>,
    /// The standing of any decision that `standings` lacks.
    pub otherwise: Standing,
    /// What has changed since the last freeze, or why that is not known.
    pub changes: Result<ChangesView, String>,
}

impl Present {
    /// None if the decision is no longer in force.
    pub(crate) fn standing_of(&self, decision: &Decision) -> Option<&Standing> {
        decision.is_in_force().then(|| self.standings.get(&decision.seq).unwrap_or(&self.otherwise))
    }
}
