//! Holds, in words.

use credence_core::{
    history::Kept,
    journal::content::{HoldPlaced, HoldReleased},
    render::{Line, phrases},
};

use crate::event;

/// Whether the case was held at some moment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HoldState {
    Held,
    Free,
    NotRecorded,
    Erased,
    /// The ledger cannot be read now, or does not record holds.
    NotKnown,
}

impl HoldState {
    pub fn of(held: Option<bool>) -> Self {
        held.map_or(Self::NotRecorded, |held| if held { Self::Held } else { Self::Free })
    }

    pub fn as_kept(held: Kept<bool>) -> Self {
        if held.is_erased() { Self::Erased } else { Self::of(held.shown().copied()) }
    }

    pub fn class(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Free => "free",
            Self::NotRecorded | Self::Erased | Self::NotKnown => "unknown",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Held => "Held",
            Self::Free => "Not held",
            Self::NotRecorded => "Holds not recorded",
            Self::Erased => "Erased",
            Self::NotKnown => "Not known",
        }
    }
}

pub fn placement(words: &Kept<HoldPlaced>) -> Kept<Line> {
    words.as_ref().map(|hold| Line::from("Held ").and(phrases::hold(hold)))
}

pub fn release(words: &Kept<HoldReleased>) -> Kept<Line> {
    words.as_ref().map(event::release)
}
