//! The row that is being checked, and the rules that concern it alone.

use std::fmt::Display;

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Hash,
    journal::{DecisionDetail, Entry, Problem, kind},
    json::{exact, object},
    text::quoted,
};

/// One row, as far as it could be read, and what is wrong with it.
#[derive(Debug, Default)]
pub struct Checked {
    pub problems: Vec<Problem>,
    pub snapshot: Option<Hash>,
    /// The detail of a decision, or of its amendment or deletion.
    pub decision: Option<DecisionDetail>,
}

pub(super) struct Row<'a> {
    pub entry: &'a Entry,
    pub format: u32,
    pub checked: Checked,
}

impl<'a> Row<'a> {
    pub fn new(entry: &'a Entry, problems: Vec<Problem>) -> Self {
        Self { entry, format: entry.format(), checked: Checked { problems, ..Checked::default() } }
    }

    /// Notes a problem whose detail is a sentence with this row as its subject.
    pub fn report(&mut self, problem: &'static str, fault: impl Display) {
        self.checked.problems.push(Problem::new(problem, format!("seq {} {fault}", self.entry.seq)));
    }

    pub fn invalid(&mut self, fault: impl Display) {
        self.report(Problem::EVENT_INVALID, fault);
    }

    /// An id must be spelled as a freeze spells it, so that one snapshot cannot go by two names.
    pub fn read_snapshot_id(&mut self) {
        let Entry { event, snapshot_id, .. } = self.entry;
        self.checked.snapshot = snapshot_id.as_deref().and_then(|text| text.parse().ok());
        if let Some(text) = snapshot_id.as_deref().filter(|text| !is_lower_hex(text, 64)) {
            self.invalid(format_args!("names snapshot {}, which is not 64 lower-case hex digits", quoted(text)));
        }
        if kind::names_snapshot(event) != Some(snapshot_id.is_some()) {
            let with = if snapshot_id.is_some() { "with" } else { "without" };
            self.invalid(format_args!("is unknown: a journal has no event {} {with} a snapshot", quoted(event)));
        }
    }

    /// The detail, or None if it is malformed. Format 1's is read as leniently as the release that wrote it read it.
    pub fn detail<T: Serialize + DeserializeOwned>(&mut self) -> Option<T> {
        let text = self.entry.detail.as_str();
        let detail = if self.format == 1 { object(text, "detail") } else { exact(text, "detail") };
        detail.map_err(|error| self.invalid(format_args!("has a {error}"))).ok()
    }

    /// For the kinds of event to which no later format adds anything.
    pub fn require_format_1(&mut self) {
        if self.format != 1 {
            self.reject_member();
        }
    }

    pub fn reject_member(&mut self) {
        let event = &self.entry.event;
        self.invalid(format_args!("has a malformed detail: it has a member that {event} never has"));
    }
}

pub(super) fn is_lower_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}
