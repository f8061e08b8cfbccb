//! What a bundle asks of its events beyond what any journal must meet: their payloads, and the header's version.

use super::{Edits, working::invalid};
use crate::{
    Hash, Json, Result,
    history::Event,
    journal::{Checker, Content, DecisionDetail, Entry, Frozen, Head, Problem, kind},
    payload::Payload,
};

/// A journal row that has passed every check so far. Trust it only once the whole bundle has verified.
#[derive(Debug)]
pub struct Row {
    pub entry: Entry,
    /// The entry's `snapshot_id`, which the events of holds and of the case itself lack.
    pub snapshot: Option<Hash>,
    /// The detail of a decision or of its amendment or deletion.
    pub decision: Option<DecisionDetail>,
    /// The payload that the row stored, unless it was erased later.
    pub payload: Option<Payload>,
    /// The edits that turned the previous payload into `payload`.
    pub edits: Edits,
    /// The event's content. None if it has none or it was erased, which [`Entry::content_hash`] tells apart.
    pub content: Option<Json>,
}

impl Row {
    pub fn event(&self) -> Event<'_> {
        Event { entry: &self.entry, content: self.content.as_ref() }
    }
}

/// What the lines before an event gave for it.
#[derive(Default)]
pub(super) struct Offered {
    pub payload: Option<(Payload, Frozen)>,
    pub edits: Edits,
    pub content: Option<Content>,
}

#[derive(Default)]
pub(super) struct Events {
    pub checker: Checker,
    /// The header's version.
    pub version: u32,
    /// The highest format of any event so far.
    needed: u32,
    has_payloads: bool,
    /// The line and `seq` of the first event since the last erasure that came without its payload.
    pub unbacked: Option<(u64, i64)>,
}

impl Events {
    pub fn new(version: u32, witnessed: Vec<Head>) -> Self {
        Self { checker: Checker::new(witnessed), version, ..Self::default() }
    }

    pub fn push(&mut self, line: u64, entry: Entry, hash: &str, offered: Offered) -> Result<Row> {
        if entry.event == kind::ERASED {
            self.erase()?;
        }
        let (payload, frozen) = offered.payload.unzip();
        let checked = self.checker.push(&entry, hash, offered.content.as_ref(), frozen.as_ref());
        first(checked.problems)?;
        self.needed = self.needed.max(entry.format());
        if self.needed > self.version {
            let Self { needed, version, .. } = self;
            return invalid(format!("seq {} needs version {needed}, but the bundle has version {version}", entry.seq));
        }
        match &payload {
            Some(payload) if !entry.stores_content() || checked.snapshot != Some(payload.id()) => {
                let id = payload.id().short();
                return invalid(format!("snapshot {id} is not followed by the event that stored it"));
            }
            Some(_) => self.has_payloads = true,
            None if entry.stores_content() => _ = self.unbacked.get_or_insert((line, entry.seq)),
            None => {}
        }
        let content = offered.content.map(|content| content.value);
        Ok(Row {
            entry,
            snapshot: checked.snapshot,
            decision: checked.decision,
            payload,
            edits: offered.edits,
            content,
        })
    }

    pub fn finish(&self) -> Result<()> {
        first(self.checker.finish())?;
        if self.version > self.needed.max(1) {
            return invalid(format!("the bundle has version {}, but none of its events needs that", self.version));
        }
        Ok(())
    }

    fn erase(&mut self) -> Result<()> {
        if self.has_payloads {
            return invalid("the case is erased here, yet the bundle holds content from before");
        }
        self.unbacked = None;
        Ok(())
    }
}

/// Fails with the first problem. A payload that the store lost and then froze again is not one here, since the bundle
/// has that payload both times.
fn first(problems: Vec<Problem>) -> Result<()> {
    let found = problems.into_iter().find(|found| found.problem != Problem::RESTORED_WITHOUT_ERASURE);
    found.map_or(Ok(()), |found| invalid(found.detail))
}
