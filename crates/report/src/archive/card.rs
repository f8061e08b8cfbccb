//! A case's row in the index of an archive.

use std::{collections::HashSet, ops::RangeInclusive};

use credence_core::{
    Hash,
    history::{Kept, Turn},
    render::Line,
};

use crate::{
    Listing, Report,
    holds::HoldState,
    proof,
    standing::{Judged, Since},
};

pub(super) const HASH_DIGITS: usize = 32;
const MOST_OVERTURNS: usize = 5;

/// Counts of decisions within the period.
#[derive(Default, Clone, Copy)]
pub(super) struct Tally {
    pub while_held: usize,
    pub oversight_unknown: usize,
    pub amended: usize,
    /// Those whose row was not recorded, so that an amendment would not be in the journal.
    pub row_unrecorded: usize,
    pub overturned: usize,
    pub verdict_erased: usize,
    pub changed: usize,
    pub not_compared: usize,
}

pub(super) struct Overturn {
    pub seq: i64,
    pub name: Line,
    pub decided: Kept<Line>,
}

pub struct Card {
    /// The name of the case's file.
    pub page: String,
    pub(super) case_id: String,
    pub(super) decisions: usize,
    pub(super) earlier_decisions: usize,
    /// What was decided last, and whether that is overturned.
    pub(super) latest_decision: Option<(Kept<Line>, bool)>,
    /// The overturned decisions besides that one.
    pub(super) overturns: Listing<Overturn>,
    pub(super) last_event_at: Option<String>,
    /// Each tag's class and words. These are of the case's whole history.
    pub(super) marks: Vec<(&'static str, String)>,
    pub(super) stands_out: bool,
    pub(super) tally: Tally,
}

impl Card {
    /// `period` has the `seq`s of the case's events that lie within it.
    pub fn of(report: &Report, period: RangeInclusive<i64>) -> Self {
        let any = |test: fn(&Judged) -> bool| report.decisions.iter().any(test);
        let is_past_digest = report.summary.witnessed.is_some() && !proof::is_fully_witnessed(report.summary);
        let alerts = [
            (report.decisions_while(HoldState::Held) > 0, "held", "Decided while held"),
            (any(|it| it.decision.life.amended.is_some()), "alert", "Amended"),
            (any(|it| it.decision.life.deleted_at.is_some()), "alert", "Decision deleted"),
            (report.rows.iter().flat_map(|row| &row.decision).any(|it| it.unseen_change), "held", "Changed unseen"),
            (any(|it| it.since == Since::Changed), "changed", "Changed since"),
            (is_past_digest, "unknown", "Goes past the digest"),
        ];
        let is_unchanged = any(|it| it.since == Since::Unchanged) && report.changed_since() == (0, 0);
        let unchanged = report.since_in_words(Since::Unchanged);
        let remarks = [
            (report.decisions_while(HoldState::NotRecorded) > 0, "unknown", HoldState::NotRecorded.label()),
            (any(|it| it.since.is_unknown()), "unknown", "Change unknown"),
            (is_unchanged, "free", &*unchanged),
            (report.erasure.is_some(), "unknown", "Erased"),
            (report.last_hold_state == Some(HoldState::Held), "free", "Still held"),
            (report.preservation.is_some(), "free", "Preserved"),
        ];
        let overturn = |judged: &Judged| {
            let decision = &judged.decision;
            Overturn { seq: decision.life.seq, name: decision.name.clone(), decided: decision.decided.clone() }
        };
        let made =
            |test: &dyn Fn(&i64) -> bool| report.decisions.iter().filter(|it| test(&it.decision.life.seq)).count();
        Self {
            page: page_of(&report.summary.case_id),
            case_id: report.summary.case_id.clone(),
            decisions: made(&|seq| period.contains(seq)),
            earlier_decisions: made(&|seq| seq < period.start()),
            latest_decision: report.lead().map(|it| (it.decision.decided.clone(), it.decision.life.is_overturned())),
            overturns: Listing::of(report.other_overturns(), MOST_OVERTURNS, overturn),
            last_event_at: report.span.as_ref().map(|(_, last)| last.clone()),
            marks: alerts.iter().chain(&remarks).filter(|mark| mark.0).map(|mark| (mark.1, mark.2.into())).collect(),
            stands_out: alerts.iter().any(|alert| alert.0) || any(|it| it.decision.life.is_overturned()),
            tally: Tally::of(report, &period),
        }
    }
}

impl Tally {
    /// An amendment or a review counts if it lies within the period, even if its decision is older.
    fn of(report: &Report, period: &RangeInclusive<i64>) -> Self {
        let within = report.rows.iter().filter(|row| period.contains(&row.entry.seq));
        let turns: Vec<_> = within.filter_map(|row| Turn::of(&row.entry)).collect();
        let seqs = |test: fn(Turn) -> bool| turns.iter().filter(move |turn| test(turn.1)).map(|turn| turn.0);
        let amended: HashSet<_> = seqs(|turn| matches!(turn, Turn::Amended { .. })).collect();
        let reviewed: HashSet<_> = seqs(|turn| turn == Turn::Reviewed).collect();
        let count = |among: &dyn Fn(&i64) -> bool, test: fn(&Judged) -> bool| {
            report.decisions.iter().filter(|it| among(&it.decision.life.seq) && test(it)).count()
        };
        let (made, reviewed) = (&|seq: &i64| period.contains(seq), &|seq: &i64| reviewed.contains(seq));
        Self {
            while_held: count(made, |it| it.decision.hold_state == HoldState::Held),
            oversight_unknown: count(made, |it| it.decision.hold_state == HoldState::NotRecorded),
            amended: amended.len(),
            row_unrecorded: count(made, |it| {
                it.decision.life.amended.is_none() && matches!(it.decision.decided, Kept::NotRecorded)
            }),
            overturned: count(reviewed, |it| it.decision.life.is_overturned()),
            verdict_erased: count(reviewed, |it| {
                it.decision.life.review.as_ref().is_some_and(|it| it.verdict.is_none())
            }),
            changed: count(made, |it| it.since == Since::Changed),
            not_compared: count(made, |it| it.since.is_unknown()),
        }
    }

    pub fn add(&mut self, other: Self) {
        self.while_held += other.while_held;
        self.oversight_unknown += other.oversight_unknown;
        self.amended += other.amended;
        self.row_unrecorded += other.row_unrecorded;
        self.overturned += other.overturned;
        self.verdict_erased += other.verdict_erased;
        self.changed += other.changed;
        self.not_compared += other.not_compared;
    }
}

/// The name has only lower-case letters, digits and hyphens, and starts with `case-`, so Windows accepts it. The hash
/// keeps it unique where letter case is ignored. The letters before the hash only help a reader to find the file.
fn page_of(case_id: &str) -> String {
    let harmless = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let hint: String = case_id.chars().take(40).map(harmless).collect();
    format!("case-{hint}-{}.html", &Hash::of(case_id.as_bytes()).to_string()[..HASH_DIGITS])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_has_a_name_of_its_own_on_windows_and_macos_too() {
        let long = "x".repeat(1000);
        let ids = ["loan", "LOAN", "loan.", "loan ", "é", "e\u{301}", "CON", "nul.txt", "a:b", "a\\b", "..", &long];
        let names = HashSet::from(ids.map(page_of));
        assert_eq!(names.len(), ids.len());
        for name in names {
            let stem = name.strip_prefix("case-").and_then(|rest| rest.strip_suffix(".html")).unwrap();
            assert!(stem.len() < 80 && stem.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-')), "{name}");
        }
    }
}
