//! An event as the history reads it.

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Error, Hash, Json, Result,
    journal::{DecisionDetail, Entry, HoldDetail, kind},
    text::{brief, quoted},
};

/// Something that the record may lack, because it was erased or never recorded. Neither means that there was none.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kept<T> {
    Shown(T),
    Erased,
    NotRecorded,
}

impl<T> Kept<T> {
    pub fn map<U>(self, view: impl FnOnce(T) -> U) -> Kept<U> {
        match self {
            Self::Shown(value) => Kept::Shown(view(value)),
            Self::Erased => Kept::Erased,
            Self::NotRecorded => Kept::NotRecorded,
        }
    }

    pub fn as_ref(&self) -> Kept<&T> {
        match self {
            Self::Shown(value) => Kept::Shown(value),
            Self::Erased => Kept::Erased,
            Self::NotRecorded => Kept::NotRecorded,
        }
    }

    pub fn shown(&self) -> Option<&T> {
        if let Self::Shown(value) = self { Some(value) } else { None }
    }

    pub fn into_shown(self) -> Option<T> {
        if let Self::Shown(value) = self { Some(value) } else { None }
    }

    pub fn is_erased(&self) -> bool {
        matches!(self, Self::Erased)
    }
}

/// When an event was journalled, and under which database role.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// As [`Entry::at`] has it.
    pub at: String,
    pub role: String,
}

impl Stamp {
    pub fn of(entry: &Entry) -> Self {
        Self { at: entry.at.clone(), role: entry.actor.clone() }
    }

    pub fn when(&self) -> String {
        crate::time::to_the_second(&self.at)
    }

    /// The role, escaped for people to read.
    pub fn who(&self) -> String {
        brief(&self.role).into()
    }
}

#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub entry: &'a Entry,
    /// None if it has none, or that was erased.
    pub content: Option<&'a Json>,
}

impl Event<'_> {
    /// The content, as the type that this kind of event has.
    pub fn read<T: DeserializeOwned>(self) -> Kept<T> {
        match self.content {
            Some(content) => content.decode("content").map_or(Kept::NotRecorded, Kept::Shown),
            None if self.entry.content_hash().is_some() => Kept::Erased,
            None => Kept::NotRecorded,
        }
    }

    /// None for a change of a hold that was only noticed later, since the event's role and time are not the change's.
    pub fn stamp(self) -> Option<Stamp> {
        (!self.hold().is_some_and(|detail| detail.late)).then(|| Stamp::of(self.entry))
    }

    /// The state that the case was in at this time, if the event says. A guard, a review and the like freeze the case
    /// even when that adds no event of its own, whereas a decision recorded by hand may name any earlier snapshot.
    pub fn state_found(self) -> Option<Hash> {
        let named = || self.entry.snapshot_id.as_ref()?.parse().ok();
        match self.entry.event.as_str() {
            kind::DECISION_RECORDED => {
                let DecisionDetail { guard, at_commit, .. } = self.detail();
                guard.and(at_commit.or_else(named))
            }
            kind::DECISION_REVIEWED | kind::PROPOSED | kind::ANSWERED | kind::CORRECTED => named(),
            _ => named().filter(|_| self.entry.is_freeze()),
        }
    }

    pub(super) fn hold(self) -> Option<HoldDetail> {
        [kind::HOLD_PLACED, kind::HOLD_RELEASED].contains(&&*self.entry.event).then(|| self.detail())
    }

    /// An event whose detail is damaged still happened, so it counts, with nothing known of it.
    pub(super) fn detail<T: DeserializeOwned + Default>(self) -> T {
        self.entry.detail.decode("detail").unwrap_or_default()
    }
}

/// Reads a snapshot's id from the journal, where anything else is damage.
pub fn stored_id(text: Option<&str>) -> Result<Hash> {
    let text = text.unwrap_or_default();
    text.parse().map_err(|_| Error::Damaged(format!("the journal names a snapshot {}", quoted(text))))
}
