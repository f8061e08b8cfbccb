//! A case as one self-contained page.

use askama::Template;
use credence_core::{
    Result,
    bundle::{Row, Summary},
    history::{Decision, End, Hold, Occasion, Stamp},
    render::{Line, phrases::count},
    text::plain,
};

use crate::{
    Bounds, Listing,
    case::Case,
    changes::ChangesView,
    event::erasure_reason,
    holds::HoldState,
    html, knowledge,
    people::{self, CorrectionView, ProposalView},
    present::Present,
    preservation::Preservation,
    proof,
    standing::{self, Judged, Since},
    timeline::{self, Moment},
};

/// How many documents, unknowns and holds the top of the page names.
const MOST_IN_LEAD: usize = 5;

/// Its `Display` writes the HTML.
#[derive(Template)]
#[template(path = "report.html")]
pub struct Report<'a> {
    /// The case's id with its line breaks escaped, since the title and the running head have room for only one line.
    case_id: String,
    pub(crate) summary: &'a Summary,
    pub(crate) rows: &'a [Row],
    /// The times of the first and the last event.
    pub(crate) span: Option<(String, String)>,
    last_frozen_at: Option<String>,
    /// Whether the case was held, as the last freeze or the last event of a hold has it.
    pub(crate) last_hold_state: Option<HoldState>,
    has_later_hold_event: bool,
    /// The time and reason of the last erasure.
    pub(crate) erasure: Option<(String, Line)>,
    pub(crate) preservation: Option<Preservation>,
    pub(crate) decisions: Vec<Judged<'a>>,
    proposals: Listing<ProposalView>,
    corrections: Listing<CorrectionView>,
    holds: Listing<Hold>,
    has_blind_spots: bool,
    timeline: Vec<Moment>,
    bounds: Bounds,
    origins: &'a [proof::Origin],
    is_in_archive: bool,
    present: Option<Present>,
}

impl<'a> Report<'a> {
    /// `progress` is called once for each of [`Case::decided_snapshots`].
    pub fn of(case: &'a Case, bounds: Bounds, progress: &dyn Fn()) -> Result<Self> {
        let (summary, rows) = (&case.journal.summary, &case.journal.rows);
        let (holds, when) = (case.holds(), |row: &Row| Stamp::of(&row.entry).when());
        let compared = timeline::compared(rows, bounds.max_freezes).map(|(_, id)| id);
        let states = case.states(standing::snapshots(case, bounds).into_iter().chain(compared))?;
        let changes = |diff| ChangesView::of(&states.labels, diff, timeline::MOST_LINES);
        let step = |from, to| Ok(states.diff(from, to)?.map(changes));
        let last_freeze = case.last_freeze().map(|(row, _)| row);
        let has_later_hold_event = holds.moved_after_last_freeze;
        let last_held = holds.held_after.last().copied().filter(|_| last_freeze.is_some() || has_later_hold_event);
        Ok(Self {
            case_id: plain(&summary.case_id).into(),
            summary,
            rows,
            span: rows.first().zip(rows.last()).map(|(first, last)| (when(first), when(last))),
            last_frozen_at: last_freeze.map(when),
            last_hold_state: last_held.map(HoldState::as_kept),
            has_later_hold_event,
            erasure: rows.iter().rev().find_map(|row| Some((when(row), erasure_reason(&row.entry)?))),
            preservation: Preservation::of(rows, bounds.max_items),
            decisions: standing::judge(case, &states, &holds, bounds, progress)?,
            timeline: timeline::moments(rows, &holds, bounds.max_freezes, step)?,
            proposals: people::proposals(&case.proposals, bounds.max_items),
            corrections: people::corrections(&case.journal, bounds.max_items),
            has_blind_spots: holds.has_blind_spots,
            holds: Listing::first(holds.all, bounds.max_items),
            bounds,
            origins: &[],
            is_in_archive: false,
            present: None,
        })
    }

    /// Says who signed the digests, or that nobody did.
    pub fn with_origins(self, origins: &'a [proof::Origin]) -> Self {
        Self { origins, ..self }
    }

    /// Links the page to the index beside it.
    pub fn in_archive(self) -> Self {
        Self { is_in_archive: true, ..self }
    }

    pub fn with_present(self, present: Present) -> Self {
        Self { present: Some(present), ..self }
    }

    /// The record says nothing of the time after its last freeze, so "unchanged" always comes with that date.
    pub(crate) fn since_in_words(&self, since: Since) -> String {
        match self.last_frozen_at.as_ref().filter(|_| since == Since::Unchanged) {
            Some(at) => format!("{} up to {at}", since.label()),
            None => since.label().into(),
        }
    }

    /// The decisions in force, from the newest to the oldest.
    fn in_force(&self) -> impl Iterator<Item = &Judged<'a>> {
        self.decisions.iter().rev().filter(|judged| judged.decision.life.is_in_force())
    }

    /// The overturned decisions other than the lead, from the newest to the oldest.
    pub(crate) fn other_overturns(&self) -> impl Iterator<Item = &Judged<'a>> {
        let lead = self.lead().map(|lead| lead.decision.life.seq);
        let is_other = move |life: &Decision| life.is_overturned() && Some(life.seq) != lead;
        self.decisions.iter().rev().filter(move |judged| is_other(judged.decision.life))
    }

    /// The decision that the page leads with: the latest that is in force, or else the latest.
    pub(crate) fn lead(&self) -> Option<&Judged<'a>> {
        self.in_force().next().or(self.decisions.last())
    }

    fn described(&self) -> usize {
        self.decisions.iter().filter(|judged| judged.description.is_some()).count()
    }

    /// Whether the timeline leaves out what the earliest freezes changed.
    fn has_uncompared_freezes(&self) -> bool {
        self.timeline.iter().filter(|moment| moment.class == "freeze").skip(1).count() > self.bounds.max_freezes
    }

    pub(crate) fn decisions_while(&self, hold_state: HoldState) -> usize {
        self.decisions.iter().filter(|judged| judged.decision.hold_state == hold_state).count()
    }

    /// For how many decisions in force the case has changed since, and for how many that is not known.
    pub(crate) fn changed_since(&self) -> (usize, usize) {
        let count = |test: fn(Since) -> bool| self.decisions.iter().filter(|judged| test(judged.since)).count();
        (count(|since| since == Since::Changed), count(Since::is_unknown))
    }
}

/// Shows nothing of the case: what was read before the failure is no more proven than what came after.
#[derive(Template)]
#[template(path = "unverified.html")]
pub struct Unverified<'a> {
    pub bundle: &'a str,
    pub reason: &'a str,
}

/// The shared templates pass each term through this. The console has its own words for some, and the report has none.
fn worded(term: &str) -> &str {
    term
}

/// A text as a string of CSS. All but letters and digits is escaped, so that it cannot end the string or the style.
pub(crate) fn css_string(text: &str) -> String {
    let escaped =
        |c: char| if c.is_alphanumeric() || " -_.".contains(c) { c.into() } else { format!("\\{:x} ", c as u32) };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}
