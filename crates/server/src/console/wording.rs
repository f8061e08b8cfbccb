//! The console's words for the terms of the manual, and for numbers and times.

use credence_core::{history::Kept, render::Line};
use credence_report::{changes::ChangesView, timeline::Moment};

use super::connection::Known;

pub const CLEARED: &str = "This case was erased, and nothing more can be recorded for it.";
pub const NOTHING_TO_REVIEW: &str = "This decision was erased, so nothing is left to review.";
const OUR_TRIGGERS: [&str; 6] = ["pre_decision", "read", "proposal", "answer", "review", "correction"];

/// The headings, titles and parts of sentences that the console shares with the diff and the report.
const PLAIN: &[(&str, &str)] = &[
    ("Oversight", "Holds and limits"),
    ("Answers", "Facts"),
    ("Claims", "Other values"),
    ("Evidence", "Documents"),
    ("New unknowns", "New questions"),
    ("Closed unknowns — resolved or dismissed", "Closed questions"),
    ("Amended unknowns", "Reworded questions"),
    ("Obligations", "Owed"),
    ("Relations", "Links"),
    ("Meta", "The agent"),
    ("Host state", "Your application"),
    ("meta", "the agent"),
    ("host", "your application"),
    ("oversight", "holds and limits"),
    ("unknowns", "questions"),
    ("sources", "documents"),
    ("Answer to ", ""),
    ("Claim ", "Value "),
    ("; claim ", "; value "),
    ("Unknown", "Question"),
    ("Autonomy: ", "Acting without a person: "),
    ("added the unknown ", "added the question "),
    ("resolved the unknown ", "closed the question "),
    ("No claim was in force.", "No fact was recorded."),
    ("No claim cited a document.", "No document was cited."),
    ("How claims were related", "How the facts were linked"),
    ("No relation was in force.", "No link was recorded."),
    ("Claims may have rested on documents.", "The facts may have rested on documents."),
    ("Claims may have been related.", "The facts may have been linked."),
    ("that of event ", "no. "),
    ("Corrected by a person", "Corrected"),
    ("Frozen", "Facts recorded"),
    ("Frozen again after an erasure", "Facts recorded again after an erasure"),
    ("Indeterminate", "Not known"),
    ("Made without autonomy", "Made when the agent needed a person"),
];

pub fn plain(term: &str) -> &str {
    PLAIN.iter().find(|(ours, _)| *ours == term).map_or(term, |(_, plain)| plain)
}

pub fn plain_content(content: &Kept<Line>) -> Kept<Line> {
    content.clone().map(|line| line.reworded(plain))
}

/// A freeze that a decision, a review or the like made is followed by that event, which says more than its trigger.
pub fn plain_subject(moment: &Moment) -> Option<Line> {
    let is_ours = |trigger: &Line| OUR_TRIGGERS.contains(&&*trigger.to_string());
    moment
        .subject
        .clone()
        .filter(|subject| !(moment.class == "freeze" && is_ours(subject)))
        .map(|it| it.reworded(plain))
}

pub fn gap_names(changes: &ChangesView) -> String {
    Vec::from_iter(changes.gaps.iter().map(|flag| plain(flag.section()))).join(", ")
}

pub fn plain_changes(mut changes: ChangesView) -> ChangesView {
    for (heading, lines) in &mut changes.sections {
        *heading = plain(heading);
        lines.shown.iter_mut().for_each(|line| *line = std::mem::take(line).reworded(plain));
    }
    changes
}

/// A number with commas between its thousands.
pub fn grouped(number: impl ToString) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub fn ago(seconds: i64) -> String {
    let unit = [(86_400, "day"), (3600, "hour"), (60, "minute")].into_iter().find(|(length, _)| seconds >= *length);
    let counted = |(length, name)| credence_core::render::phrases::count((seconds / length) as usize, name);
    unit.map_or("just now".into(), |unit| format!("{} ago", counted(unit)))
}

/// Words a warning from the answer to `Question::MarkingTables`. None if a hold is known to stop every decision.
pub fn what_a_hold_misses(marking: Known<Option<Vec<String>>>) -> Option<Line> {
    let Ok(marking) = marking else {
        return Some(
            "It is not known whether a hold stops every decision here, since the guards cannot be read now.".into(),
        );
    };
    let Some(tables) = marking else {
        return Some("A hold may not stop the agent here, since no table of decisions is guarded.".into());
    };
    let names = Line::join(tables.iter().map(|table| Line::text(table)), " and ");
    let lead = Line::from("A hold does not stop every decision: those in ");
    (!tables.is_empty()).then(|| lead.and(names).and(" still go through, and are only marked for review."))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::console::trouble::Trouble;

    #[test]
    fn guards_that_cannot_be_read_do_not_pass_for_none() {
        let warning = |marking| what_a_hold_misses(marking).unwrap_or_default().to_string();
        assert!(warning(Err(Trouble::Slow)).starts_with("It is not known whether"));
        assert!(warning(Ok(None)).contains("no table of decisions is guarded"));
        assert_eq!(warning(Ok(Some(Vec::new()))), "");
    }
}
