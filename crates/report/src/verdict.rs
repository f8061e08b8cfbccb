//! Whether a decision stands, or a case has changed.

use credence_core::diff;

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

    pub fn of_diff(verdict: diff::Verdict) -> Self {
        match verdict {
            diff::Verdict::Unchanged => Self::Stands,
            diff::Verdict::Changed => Self::Changed,
            diff::Verdict::Indeterminate => Self::Indeterminate,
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
