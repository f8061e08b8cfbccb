//! Checks a bundle a line at a time, and keeps one working payload in memory.

use serde::Deserialize;

use super::{
    events::{Events, Offered, Row},
    line::{Check, Line},
    working::{Working, invalid},
};
use crate::{
    Error, Json, Result,
    journal::{Counts, Digest, Entry, Frozen, Head},
    text::quoted,
};

/// Why a bundle cannot be trusted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// Lines count from 1, blank ones included.
    #[error("line {line}: {reason}")]
    Unsound { line: u64, reason: String },
    /// It may be sound, but this release cannot tell.
    #[error("the bundle has version {0}, and this release reads versions 1 to 3")]
    OtherVersion(u64),
    #[error("the archive has version {0}, and this release reads version 1")]
    OtherArchiveVersion(u64),
}

/// The totals of a bundle that verified.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Summary {
    pub case_id: String,
    pub version: u32,
    pub events: i64,
    /// The last row's hash.
    pub head: Option<String>,
    pub counts: Counts,
    /// The last `seq` that a digest vouches for; None if there was no digest.
    pub witnessed: Option<i64>,
}

#[derive(PartialEq)]
enum Place {
    BeforeHeader,
    BetweenEvents,
    InPayload,
    AfterEnd,
}

/// Give it each line, then call [`Verifier::finish`]: nothing that it returns is proven until that succeeds.
pub struct Verifier {
    line: u64,
    place: Place,
    failure: Option<Failure>,
    check: Check,
    case_id: String,
    digests: Vec<Vec<Head>>,
    witnessed: Option<i64>,
    head: Option<String>,
    working: Working,
    offered: Offered,
    events: Events,
}

impl Verifier {
    /// Each digest must name the bundle's case, and the journal must reach the head that it saw.
    pub fn new(digests: &[Digest]) -> Self {
        Self {
            line: 0,
            place: Place::BeforeHeader,
            failure: None,
            check: Check::default(),
            case_id: String::new(),
            digests: digests.iter().map(|digest| digest.heads.clone()).collect(),
            witnessed: None,
            head: None,
            working: Working::default(),
            offered: Offered::default(),
            events: Events::default(),
        }
    }

    /// Takes the next line, with or without its line break, and gives the journal row if it is one.
    /// After a failure, every call repeats it.
    pub fn push(&mut self, bytes: &[u8]) -> std::result::Result<Option<Row>, Failure> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        self.line += 1;
        self.read(bytes).inspect_err(|failure| self.failure = Some(failure.clone()))
    }

    /// As `push`, for a bundle within an archive, whose lines are numbered from the start of the archive.
    pub(super) fn push_as_line(&mut self, number: u64, bytes: &[u8]) -> std::result::Result<Option<Row>, Failure> {
        self.line = number - 1;
        self.push(bytes)
    }

    pub(super) fn has_ended(&self) -> bool {
        self.place == Place::AfterEnd
    }

    pub fn finish(self) -> std::result::Result<Summary, Failure> {
        if let Some(failure) = self.failure {
            return Err(failure);
        }
        let cut_short = |reason: &str| Err(Failure::Unsound { line: self.line + 1, reason: reason.into() });
        match self.place {
            Place::BeforeHeader => cut_short("the bundle is empty"),
            Place::BetweenEvents | Place::InPayload => cut_short("the bundle is cut short: its end line is missing"),
            Place::AfterEnd => Ok(Summary {
                case_id: self.case_id,
                version: self.events.version,
                events: self.events.checker.seq(),
                head: self.head,
                counts: self.events.checker.counts(),
                witnessed: self.witnessed,
            }),
        }
    }

    fn read(&mut self, bytes: &[u8]) -> std::result::Result<Option<Row>, Failure> {
        let line = self.line;
        let here = |error: Error| Failure::Unsound { line, reason: error.to_string() };
        let Some(json) = self.parse(bytes).map_err(here)? else { return Ok(None) };
        if self.place == Place::BeforeHeader
            && let Some(version) = version_of(&json).filter(|version| !matches!(version, 1..=3))
        {
            return Err(Failure::OtherVersion(version));
        }
        let content = self.checked(&json).map_err(here)?;
        let row = Line::read(&content).and_then(|line| self.apply(line)).map_err(here)?;
        if self.place == Place::InPayload && self.offered.payload.is_none() {
            self.offered.edits.0.push(content);
        }
        // A payload may be missing only before an erasure. After another payload or the end, no erasure can follow.
        match self.events.unbacked.filter(|_| self.place != Place::BetweenEvents) {
            Some((line, seq)) => Err(Failure::Unsound {
                line,
                reason: format!("the payload of seq {seq} is missing, and no erasure accounts for it"),
            }),
            None => Ok(row),
        }
    }

    /// None for a blank line.
    fn parse(&self, bytes: &[u8]) -> Result<Option<Json>> {
        let Ok(text) = str::from_utf8(bytes) else { return invalid("it is not UTF-8 text") };
        let text = text.strip_prefix('\u{feff}').filter(|_| self.line == 1).unwrap_or(text).trim_ascii_end();
        match Json::parse(text) {
            _ if text.is_empty() => Ok(None),
            Ok(json) => Ok(Some(json)),
            Err(_) if self.place == Place::BeforeHeader => {
                invalid("it is not a bundle's header; export with psql -At, which adds no heading and escapes nothing")
            }
            // The parser's line number is always 1, so it is left out.
            Err(error) => invalid(error.to_string().replace(" at line 1 column ", " at column ")),
        }
    }

    /// The line without its check.
    fn checked(&mut self, json: &Json) -> Result<String> {
        if self.place == Place::AfterEnd {
            return invalid("it comes after the end line");
        }
        let parts = json.as_str().strip_prefix("{\"check\":\"").and_then(|rest| rest.split_once("\","));
        let Some((carried, rest)) = parts else { return invalid("it is not a line of a bundle") };
        let content = format!("{{{rest}");
        if self.check.next(&content) != carried {
            return invalid("it was edited or moved, or a line before it is missing");
        }
        Ok(content)
    }

    fn apply(&mut self, line: Line) -> Result<Option<Row>> {
        if (self.place == Place::BeforeHeader) != matches!(line, Line::Header { .. }) {
            return invalid("a bundle has one header, on its first line");
        }
        let is_event = matches!(line, Line::Event { .. });
        if self.offered.content.is_some() && !is_event {
            return invalid("the content before it is not followed by its event");
        }
        if let Some((payload, _)) = &self.offered.payload
            && !(is_event || matches!(line, Line::Content(_)))
        {
            return invalid(format!("snapshot {} is not followed by the event that stored it", payload.id().short()));
        }
        let place = match line {
            Line::Header { .. } | Line::Content(_) | Line::Event { .. } => Place::BetweenEvents,
            Line::End { .. } => Place::AfterEnd,
            _ => Place::InPayload,
        };
        if self.place == Place::InPayload && place != Place::InPayload && self.offered.payload.is_none() {
            return invalid("the edits before it lead to no snapshot");
        }
        self.place = place;
        match line {
            Line::Header { case_id, version } => self.begin(case_id, version),
            Line::Set { .. } | Line::Unset { .. } | Line::Put { .. } | Line::Remove { .. } => self.working.edit(&line),
            Line::Snapshot { id } => self.offer(&id),
            Line::Content(content) => {
                self.offered.content = Some(content);
                Ok(())
            }
            Line::Event { entry, hash } => return self.event(entry, hash).map(Some),
            Line::End { events, head } => self.end(events, head),
        }?;
        Ok(None)
    }

    fn begin(&mut self, case_id: String, version: u32) -> Result<()> {
        let mut witnessed = Vec::new();
        for mut heads in std::mem::take(&mut self.digests) {
            heads.retain(|head| head.case_id == case_id);
            if heads.is_empty() {
                return invalid(format!("the bundle is of case {}, which the digest does not name", quoted(&case_id)));
            }
            witnessed.extend(heads);
        }
        self.witnessed = witnessed.iter().map(|head| head.seq).max();
        (self.case_id, self.events) = (case_id, Events::new(version, witnessed));
        Ok(())
    }

    fn offer(&mut self, id: &str) -> Result<()> {
        let payload = self.working.payload(&self.case_id)?;
        if payload.id().to_string() != id {
            return invalid(format!("the content of snapshot {} does not match its id", quoted(id)));
        }
        let frozen = Frozen { version: payload.version(), oversight: self.working.oversight().cloned() };
        self.offered.payload = Some((payload, frozen));
        Ok(())
    }

    fn event(&mut self, entry: Entry, hash: String) -> Result<Row> {
        if entry.case_id != self.case_id {
            return invalid(format!("seq {} belongs to another case, {}", entry.seq, quoted(&entry.case_id)));
        }
        let hash = self.head.insert(hash);
        self.events.push(self.line, entry, hash, std::mem::take(&mut self.offered))
    }

    fn end(&mut self, events: i64, head: Option<String>) -> Result<()> {
        let found = self.events.checker.seq();
        if events != found {
            return invalid(format!("the end line counts {events} events, but there are {found}"));
        }
        if head != self.head {
            return invalid("the end line's head is not the last event's hash");
        }
        self.events.finish()
    }
}

/// Looks at the version alone: a later format's header may differ in everything else.
fn version_of(line: &Json) -> Option<u64> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }
    let header: Versioned = line.members().get("header")?.decode("header").ok()?;
    Some(header.version)
}
