//! The index of an archive's report, and the words for what was checked.

use askama::Template;
use credence_core::{
    Hash,
    bundle::Findings,
    history::Kept,
    render::{Line, Role, phrases::count},
    text::{brief, quoted},
};

use crate::{
    Report,
    decision::DecisionView,
    holds::HoldState,
    page::readable_time,
    proof::{self, Origin},
};

pub const INDEX: &str = "index.html";
/// A longer list goes on in further pages, so that neither this program nor a browser needs room for all of it.
const CASES_ON_A_PAGE: usize = 2500;
const MOST_FAULTS: usize = 500;
const MOST_NAMES: usize = 20;
const HASH_DIGITS: usize = 32;

/// The hash makes the name unique on any file system. The letters before it only help a reader to find the file.
fn page_of(case_id: &str) -> String {
    let harmless = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let hint: String = case_id.chars().take(40).map(harmless).collect();
    format!("case-{hint}-{}.html", &Hash::of(case_id.as_bytes()).to_string()[..HASH_DIGITS])
}

/// Whether an archive's report could have a file of this name.
pub fn is_page(name: &str) -> bool {
    let Some((start, end)) = name.strip_suffix(".html").and_then(|stem| stem.rsplit_once('-')) else {
        return name == INDEX;
    };
    let is_case = start.starts_with("case-") && end.len() == HASH_DIGITS && end.chars().all(|c| c.is_ascii_hexdigit());
    is_case || (LISTS.iter().any(|list| list.file == start) && end.parse::<usize>().is_ok())
}

/// What a verified archive proves. None without a digest.
pub fn assurance(findings: &Findings, origins: &[Origin]) -> Option<String> {
    let which = match origins.last()?.is_earlier {
        true => format!("that moved between the digests is here, and {} did not move", findings.unmoved),
        false => "that the digest names is here".into(),
    };
    Some(format!("Every case {which}. Up to the digest, history was neither rewritten nor cut short."))
}

/// Warnings about a verified archive: what it does not prove, and what was erased from it.
pub fn doubts(findings: &Findings, origins: &[Origin]) -> Vec<String> {
    let Findings { erased_cases, erased_later, later_events, .. } = findings;
    let names: Vec<_> = erased_later.iter().take(MOST_NAMES).map(|case_id| quoted(case_id)).collect();
    let names = names.join(", ") + if erased_later.len() > MOST_NAMES { ", and more" } else { "" };
    let erased_later = count(erased_later.len(), "case");
    [
        origins.is_empty().then(|| {
            "No digest was given, so a case that was left out, rewritten whole or cut short would not show.".into()
        }),
        is_empty_period(findings, origins).then(|| {
            "No case moved. If you expected some, check that the earlier digest is from the start of the period.".into()
        }),
        (*erased_cases > 0).then(|| format!("The content of {} was erased.", count(*erased_cases, "case"))),
        (*later_events > 0)
            .then(|| format!("The digest does not vouch for {} after it.", count(*later_events, "event"))),
        (!names.is_empty()).then(|| {
            format!(
                "The erasure of {erased_later} came after the digest, so only a later digest can confirm it: {names}."
            )
        }),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// A digest has no date, so the later one could be given as the earlier one too, with the same valid signature.
fn is_empty_period(findings: &Findings, origins: &[Origin]) -> bool {
    findings.cases == 0 && origins.iter().any(|origin| origin.is_earlier)
}

/// Counts of decisions.
#[derive(Default, Clone, Copy)]
struct Tally {
    while_held: usize,
    oversight_unknown: usize,
    amended: usize,
    /// Those whose row was not recorded, so that an amendment would not be in the journal.
    row_unrecorded: usize,
    changed: usize,
    not_compared: usize,
}

/// A case's row in the index.
pub struct Card {
    /// The name of the case's file.
    pub page: String,
    case_id: String,
    decisions: usize,
    latest_decision: Option<Kept<Line>>,
    last_event_at: Option<String>,
    tally: Tally,
    /// Each tag's class and words.
    marks: Vec<(&'static str, &'static str)>,
    stands_out: bool,
}

impl Card {
    pub fn of(report: &Report) -> Self {
        let those = |test: fn(&DecisionView) -> bool| report.decisions.iter().filter(|it| test(&it.decision)).count();
        let (changed, not_compared) = report.changed_since();
        let tally = Tally {
            while_held: report.decisions_while(HoldState::Held),
            oversight_unknown: report.decisions_while(HoldState::NotRecorded),
            amended: those(|it| it.life.amended.is_some()),
            row_unrecorded: those(|it| it.life.amended.is_none() && matches!(it.decided, Kept::NotRecorded)),
            changed,
            not_compared,
        };
        let is_past_digest = report.summary.witnessed.is_some() && !proof::is_fully_witnessed(report.summary);
        let alerts = [
            (tally.while_held > 0, "held", "Decided while held"),
            (tally.amended > 0, "alert", "Amended"),
            (those(|it| it.life.is_overturned()) > 0, "alert", "Overturned"),
            (those(|it| it.life.deleted_at.is_some()) > 0, "alert", "Decision deleted"),
            (changed > 0, "changed", "Changed since"),
            (is_past_digest, "unknown", "Goes past the digest"),
        ];
        let remarks = [
            (tally.oversight_unknown > 0, "unknown", HoldState::NotRecorded.label()),
            (not_compared > 0, "unknown", "Change unknown"),
            (report.erasure.is_some(), "unknown", "Erased"),
            (report.last_hold_state == Some(HoldState::Held), "free", "Still held"),
            (report.preservation.is_some(), "free", "Preserved"),
        ];
        Self {
            page: page_of(&report.summary.case_id),
            case_id: brief(&report.summary.case_id).into(),
            decisions: report.decisions.len(),
            latest_decision: report.lead().map(|judged| judged.decision.decided.clone()),
            last_event_at: report.span.as_ref().map(|(_, last)| last.clone()),
            tally,
            marks: alerts.iter().chain(&remarks).filter(|mark| mark.0).map(|mark| (mark.1, mark.2)).collect(),
            stands_out: alerts.iter().any(|alert| alert.0),
        }
    }
}

struct ListName {
    file: &'static str,
    title: &'static str,
}

const LISTS: [ListName; 2] = [
    ListName { file: "notable-cases", title: "Cases that stand out" },
    ListName { file: "other-cases", title: "Other cases" },
];

#[derive(Default)]
struct List {
    total: usize,
    /// The cards that the index itself shows.
    first: Vec<Card>,
    /// Those of the page that is being filled.
    waiting: Vec<Card>,
}

impl List {
    fn pages(&self) -> usize {
        self.total.div_ceil(CASES_ON_A_PAGE)
    }

    fn sheet(&mut self, name: &'static ListName) -> Option<Sheet> {
        let cards = Some(std::mem::take(&mut self.waiting)).filter(|cards| !cards.is_empty())?;
        Some(Sheet { name, number: self.pages(), cards })
    }
}

/// Collects the cases of an archive, in the order of [`LISTS`].
#[derive(Default)]
pub struct Catalogue {
    lists: [List; 2],
    tally: Tally,
}

impl Catalogue {
    /// Hands back a further page once that is full.
    pub fn push(&mut self, card: Card) -> Option<Sheet> {
        let (sum, tally) = (&mut self.tally, card.tally);
        sum.while_held += tally.while_held;
        sum.oversight_unknown += tally.oversight_unknown;
        sum.amended += tally.amended;
        sum.row_unrecorded += tally.row_unrecorded;
        sum.changed += tally.changed;
        sum.not_compared += tally.not_compared;
        let which = usize::from(!card.stands_out);
        let list = &mut self.lists[which];
        list.total += 1;
        if list.total <= CASES_ON_A_PAGE { &mut list.first } else { &mut list.waiting }.push(card);
        if list.waiting.len() == CASES_ON_A_PAGE { list.sheet(&LISTS[which]) } else { None }
    }

    /// The last further page of each list, if it is only partly full.
    pub fn last_sheets(&mut self) -> Vec<Sheet> {
        self.lists.iter_mut().zip(&LISTS).filter_map(|(list, name)| list.sheet(name)).collect()
    }
}

impl ListName {
    fn page(&self, number: &usize) -> String {
        format!("{}-{number}.html", self.file)
    }
}

/// A further page of a long list. Its `Display` writes the HTML.
#[derive(Template)]
#[template(path = "archive/sheet.html")]
pub struct Sheet {
    name: &'static ListName,
    number: usize,
    cards: Vec<Card>,
}

impl Sheet {
    /// The name of its file.
    pub fn page(&self) -> String {
        self.name.page(&self.number)
    }
}

/// Its `Display` writes the HTML.
#[derive(Template)]
#[template(path = "archive/index.html")]
pub struct Index<'a> {
    /// The archive's name.
    pub file: &'a str,
    pub findings: &'a Findings,
    pub origins: &'a [Origin],
    pub catalogue: Catalogue,
}

impl Index<'_> {
    /// The earlier digest needs a signature too, since whoever can edit it can leave any case out.
    fn is_beyond_doubt(&self) -> bool {
        let Self { findings, origins, .. } = self;
        let are_all_signed = !origins.is_empty() && origins.iter().all(|origin| origin.signer.is_some());
        are_all_signed && findings.later_events == 0 && !is_empty_period(findings, origins)
    }
}
