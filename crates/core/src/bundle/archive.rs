//! Checks an archive a line at a time: a header, and then the bundle of each case that moved in a period.

use std::{collections::HashSet, fmt, ops::RangeInclusive};

use serde::Deserialize;

use super::{Failure, Row, Summary, Verifier};
use crate::{
    Json,
    journal::{Digest, Period, Times, kind},
    render::phrases::count,
    text::quoted,
};

const VERSION: u64 = 1;
/// Ample for either kind of header, since a case id has at most 1000 bytes.
const LONGEST_HEADER_BYTES: usize = 1 << 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Header {
    cases: usize,
    /// Whether the archive was made with an earlier digest.
    since: bool,
    #[serde(rename = "version")]
    _version: u64,
}

/// What a line of an archive led to.
pub enum Step {
    /// A case's bundle begins. If the case before it was not `Verified`, that case's rows must be discarded.
    Begun,
    Row(Box<Row>),
    /// A case verified. The range has the `seq`s of its events that lie within the period.
    Verified(Summary, RangeInclusive<i64>),
}

/// Why an archive cannot be trusted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub case_id: Option<String>,
    pub reason: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.case_id.iter().try_for_each(|case_id| write!(f, "case {}: ", quoted(case_id)))?;
        f.write_str(&self.reason)
    }
}

/// What was found in an archive. It verified if there are no faults; the counts are of the cases that did.
#[derive(Debug, Default)]
pub struct Findings {
    pub faults: Vec<Fault>,
    pub times: Times,
    pub cases: usize,
    pub in_period: Totals,
    /// The events from before the period, with which the cases' bundles start.
    pub earlier_events: usize,
    pub erased_cases: usize,
    /// The cases whose last erasure lies after the digest, which therefore does not vouch for it.
    pub erased_later: Vec<String>,
    /// The events that lie after the head that the digest has for their case.
    pub later_events: usize,
    /// The cases that have the same head in both digests, and so need not be in the archive.
    pub unmoved: usize,
}

#[derive(Debug, Default, Clone, Copy)]
pub struct Totals {
    pub events: usize,
    pub snapshots: usize,
    pub decisions: usize,
}

enum Place {
    BeforeHeader,
    BetweenBundles,
    InBundle(Box<OpenBundle>),
    /// After a fault, nothing is read until the next bundle begins.
    Skipping,
}

struct OpenBundle {
    case_id: String,
    verifier: Verifier,
    erased_at: Option<i64>,
    period: RangeInclusive<i64>,
    /// What the archive's totals will be if this case verifies.
    totals: Totals,
}

/// It goes on after a case that fails, so that every such case is named. It keeps one bundle's state at a time.
pub struct ArchiveVerifier {
    line: u64,
    place: Place,
    header: Option<Header>,
    period: Option<Period>,
    has_since: bool,
    seen: HashSet<String>,
    findings: Findings,
}

impl ArchiveVerifier {
    /// Whether this line is the header with which an archive starts.
    pub fn is_header(line: &[u8]) -> bool {
        member(line, "archive").is_some()
    }

    /// Without digests, only the archive's own consistency is checked.
    pub fn new(digests: Vec<Digest>, since: Option<Digest>) -> Self {
        Self {
            line: 0,
            place: Place::BeforeHeader,
            header: None,
            has_since: since.is_some(),
            period: (!digests.is_empty()).then(|| Period::new(digests, since)),
            seen: HashSet::new(),
            findings: Findings::default(),
        }
    }

    /// Takes the next line. The only failure is a version that this release cannot read.
    pub fn push(&mut self, line: &[u8]) -> Result<Option<Step>, Failure> {
        self.line += 1;
        if self.is_blank(line) {
            return Ok(None);
        }
        if let Some(case_id) = member(line, "header").and_then(|header| header.members().get("caseId")?.as_text()) {
            self.begin(case_id);
            return self.read_in_bundle(line).map(|_| Some(Step::Begun));
        }
        match self.place {
            Place::BeforeHeader => self.read_header(line)?,
            Place::BetweenBundles => self.fail(None, format!("line {}: it is part of no bundle", self.line)),
            Place::InBundle(_) => return self.read_in_bundle(line),
            Place::Skipping => {}
        }
        Ok(None)
    }

    pub fn finish(mut self) -> Findings {
        self.close();
        let Self { header, period, seen, mut findings, has_since, .. } = self;
        let mut fail = |case_id: Option<&String>, reason: String| {
            findings.faults.push(Fault { case_id: case_id.cloned(), reason });
        };
        let missing = period.iter().flat_map(Period::moved).filter(|head| !seen.contains(&head.case_id));
        let mut missing = missing.peekable();
        match header {
            None => fail(None, "it does not start with an archive's header".into()),
            Some(header) if header.since && !has_since && missing.peek().is_some() => {
                fail(None, "it has only the cases that moved since an earlier digest, and none was given".into());
            }
            Some(header) if header.cases != seen.len() && missing.peek().is_none() => {
                fail(None, format!("its header counts {}, but it has {}", count(header.cases, "case"), seen.len()));
            }
            Some(_) => {}
        }
        let times = period.as_ref().map(|period| period.times.clone()).unwrap_or_default();
        if times.are_swapped() {
            fail(None, "the earlier digest was taken after the later one; they are swapped".into());
        }
        for head in missing {
            fail(Some(&head.case_id), format!("it is missing, though the digest saw it reach seq {}", head.seq));
        }
        for (head, end) in period.iter().flat_map(Period::shrunk) {
            let later = end.map_or("does not name it".into(), |seq| format!("saw only seq {seq}"));
            let reason = format!("the earlier digest saw seq {}, but the later one {later}", head.seq);
            fail(Some(&head.case_id), format!("{reason}; history was destroyed, or the digests are swapped"));
        }
        findings.times = times;
        findings.unmoved = period.iter().flat_map(Period::cases).filter(|(_, has_moved)| !has_moved).count();
        findings
    }

    fn is_blank(&self, line: &[u8]) -> bool {
        line.strip_prefix("\u{feff}".as_bytes()).filter(|_| self.line == 1).unwrap_or(line).trim_ascii().is_empty()
    }

    fn fail(&mut self, case_id: Option<String>, reason: String) {
        self.findings.faults.push(Fault { case_id, reason });
        self.place = Place::Skipping;
    }

    fn read_header(&mut self, line: &[u8]) -> Result<(), Failure> {
        let header = member(line, "archive").filter(Json::is_object).unwrap_or_default();
        let version = header.members().get("version").and_then(|version| version.decode("version").ok());
        if let Some(version) = version.filter(|version| *version != VERSION) {
            return Err(Failure::OtherArchiveVersion(version));
        }
        self.header = header.decode("header").ok();
        self.place = if self.header.is_some() { Place::BetweenBundles } else { Place::Skipping };
        Ok(())
    }

    fn begin(&mut self, case_id: String) {
        self.close();
        if !self.seen.insert(case_id.clone()) {
            return self.fail(Some(case_id), format!("line {}: the archive has it more than once", self.line));
        }
        let digest = self.period.as_ref().map(|period| Digest::of(period.witnessed(&case_id)));
        let verifier = Verifier::new(digest.as_slice());
        let period = self.period.as_ref().map_or(1..=i64::MAX, |period| period.events_of(&case_id));
        let totals = self.findings.in_period;
        self.place = Place::InBundle(Box::new(OpenBundle { case_id, verifier, erased_at: None, period, totals }));
    }

    fn read_in_bundle(&mut self, line: &[u8]) -> Result<Option<Step>, Failure> {
        let Place::InBundle(bundle) = &mut self.place else { return Ok(None) };
        match bundle.verifier.push_as_line(self.line, line) {
            Ok(Some(row)) => {
                bundle.erased_at = (row.entry.event == kind::ERASED).then_some(row.entry.seq).or(bundle.erased_at);
                if bundle.period.contains(&row.entry.seq) {
                    bundle.totals.events += 1;
                    bundle.totals.snapshots += usize::from(row.entry.event == kind::TAKEN);
                    bundle.totals.decisions += usize::from(row.entry.event == kind::DECISION_RECORDED);
                }
                Ok(Some(Step::Row(Box::new(row))))
            }
            Ok(None) if !bundle.verifier.has_ended() => Ok(None),
            Ok(None) | Err(Failure::Unsound { .. }) => Ok(self.close()),
            Err(other_version) => Err(other_version),
        }
    }

    /// Ends the bundle that is open, and says so if it verified.
    fn close(&mut self) -> Option<Step> {
        let Place::InBundle(bundle) = std::mem::replace(&mut self.place, Place::BetweenBundles) else { return None };
        let OpenBundle { case_id, verifier, erased_at, period, totals } = *bundle;
        let summary = verifier.finish().map_err(|failure| self.fail(Some(case_id), failure.to_string())).ok()?;
        let (findings, witnessed) = (&mut self.findings, summary.witnessed.unwrap_or(summary.events));
        findings.cases += 1;
        findings.in_period = totals;
        findings.earlier_events += (period.start() - 1) as usize;
        findings.erased_cases += usize::from(erased_at.is_some());
        findings.erased_later.extend((erased_at > Some(witnessed)).then(|| summary.case_id.clone()));
        findings.later_events += (summary.events - witnessed) as usize;
        Some(Step::Verified(summary, period))
    }
}

/// A member of a line that may be a header. Most lines are ruled out without being parsed.
fn member(line: &[u8], name: &str) -> Option<Json> {
    let text = str::from_utf8(line).ok().filter(|text| text.len() <= LONGEST_HEADER_BYTES && text.contains(name))?;
    Json::parse(text.trim_start_matches('\u{feff}')).ok()?.members().remove(name)
}
