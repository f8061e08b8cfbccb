use serde::{Deserialize, Serialize};

use super::{
    Hold,
    order::{in_order, sorted_set},
};
use crate::Result;

/// Whether the agent may act without a person.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Autonomy {
    Permitted,
    Denied,
    Undetermined,
}

impl Autonomy {
    pub fn name(self) -> &'static str {
        match self {
            Self::Permitted => "permitted",
            Self::Denied => "denied",
            Self::Undetermined => "undetermined",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Oversight {
    pub autonomy: Autonomy,
    pub blockers: Vec<String>,
    pub held: bool,
    /// Every hold ever placed, so that a stop and a release between two snapshots still shows.
    pub hold_count: u32,
    /// Those in force.
    pub holds: Vec<Hold>,
}

/// How the summary in an oversight disagrees with its lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Contradiction {
    #[error("held is false, but a hold is in force")]
    HiddenHold,
    #[error("held is true, but no hold is in force")]
    MissingHold,
    #[error("holdCount is less than the number of holds in force")]
    LowCount,
    #[error("autonomy is not denied, but a hold or a blocker is in force")]
    Undenied,
}

impl Oversight {
    /// Summarises a case's oversight, given the holds that were released and those in force.
    pub fn of(released: Vec<Hold>, holds: Vec<Hold>, blockers: Vec<String>, autonomous: Option<bool>) -> Result<Self> {
        let ever_placed = in_order([released, holds.clone()].concat())?;
        let held = !holds.is_empty();
        let autonomy = match autonomous {
            _ if held || !blockers.is_empty() => Autonomy::Denied,
            Some(false) => Autonomy::Denied,
            Some(true) => Autonomy::Permitted,
            None => Autonomy::Undetermined,
        };
        Self { autonomy, blockers, held, hold_count: ever_placed.len() as u32, holds }.in_order()
    }

    /// The most serious way in which this differs from what [`Oversight::of`] could have given.
    pub fn contradiction(&self) -> Option<Contradiction> {
        let is_hindered = self.held || !self.blockers.is_empty();
        match (self.held, self.holds.len()) {
            (false, 1..) => Some(Contradiction::HiddenHold),
            (true, 0) => Some(Contradiction::MissingHold),
            (_, in_force) if (self.hold_count as usize) < in_force => Some(Contradiction::LowCount),
            _ if is_hindered && self.autonomy != Autonomy::Denied => Some(Contradiction::Undenied),
            _ => None,
        }
    }

    pub(crate) fn in_order(self) -> Result<Self> {
        Ok(Self { blockers: sorted_set(self.blockers), holds: in_order(self.holds)?, ..self })
    }
}
