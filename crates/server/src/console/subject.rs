//! The query of a page about one case, or one thing in it.

use credence_core::text::quoted;
use serde::Deserialize;

use super::trouble::Trouble;

#[derive(Deserialize, Clone)]
pub struct Subject {
    pub case: String,
    #[serde(default)]
    pub seq: i64,
    show: Option<usize>,
    /// Of a correction: the handle of what is changed, or the kind of thing that is added.
    pub claim: Option<String>,
    pub unknown: Option<String>,
    pub obligation: Option<String>,
    pub add: Option<Addition>,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Addition {
    Claim,
    Unknown,
    Obligation,
}

impl Subject {
    /// How many items of each list to show.
    pub fn most(&self) -> usize {
        self.show.unwrap_or(50).clamp(1, 1_000_000)
    }

    /// With the case's id as it is stored.
    pub fn spelled(&self, case_id: &str) -> Self {
        Self { case: case_id.into(), ..self.clone() }
    }

    /// Another tenant's case gets the same words as one that does not exist.
    pub fn not_found(&self) -> Trouble {
        Trouble::NotFound(format!("There is no case {}, or your role does not reach it.", quoted(&self.case)))
    }
}
