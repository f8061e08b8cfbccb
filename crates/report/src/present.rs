//! A case as it is now, which only a program that reaches the database can add to a report.

use std::collections::HashMap;

use credence_core::{history::Decision, journal::content::Reviewed, render::Line};

use crate::{Listing, changes::ChangesView, holds::HoldState};

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Stands,
    Changed,
    Indeterminate,
}

impl Verdict {
    /// A word that this release does not know is no reason to say that nothing changed.
    pub fn named(name: &str) -> Self {
        match name {
            "stands" => Self::Stands,
            "changed" => Self::Changed,
            _ => Self::Indeterminate,
        }
    }

    pub fn class(self) -> &'static str {
        match self {
            Self::Stands => "unchanged",
            Self::Changed => "changed",
            Self::Indeterminate => "unknown",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Stands => "Stands",
            Self::Changed => "Changed",
            Self::Indeterminate => "Indeterminate",
        }
    }
}

/// A row of `credence_reports.standing`. A decision that was superseded or deleted has none.
pub struct Standing {
    pub verdict: Verdict,
    pub reasons: Vec<String>,
    pub review_verdict: Option<String>,
    pub needs_review: bool,
}

impl Standing {
    /// For a decision whose standing cannot be read.
    pub fn unknown(cause: String) -> Self {
        Self { verdict: Verdict::Indeterminate, reasons: vec![cause], review_verdict: None, needs_review: true }
    }

    pub fn is_overturned(&self) -> bool {
        self.review_verdict.as_deref() == Some(Reviewed::OVERTURNED)
    }
}

pub struct Present {
    /// To the second.
    pub at: String,
    pub is_unreadable: bool,
    pub hold_state: HoldState,
    /// Those in force.
    pub holds: Listing<Line>,
    /// By `decision_seq`.
    pub standings: HashMap<i64, Standing>,
    /// Stands in for each that `standings` lacks.
    pub otherwise: Standing,
    /// Since the last freeze, or why that is not known.
    pub changes: Result<ChangesView, String>,
}

impl Present {
    /// None if the decision is no longer in force.
    pub(crate) fn standing_of(&self, decision: &Decision) -> Option<&Standing> {
        decision.is_in_force().then(|| self.standings.get(&decision.seq).unwrap_or(&self.otherwise))
    }
}
