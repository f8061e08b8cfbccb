//! `credence log`.

use console::style;
use credence_core::{Json, bundle::Row, history::Kept, render::Line, text::brief};
use credence_report::event::{contents, decision_name, erasure_reason, proposal_seq, recorded_seq};

use crate::{
    args::Bundle,
    journal,
    outcome::{Outcome, Stop},
};

pub fn run(bundle: &Bundle, json: bool) -> Result<Outcome, Stop> {
    let journal = journal::read(bundle, drop)?;
    let labels = journal.source_labels();
    let rows = contents(&journal.rows, &labels).map(|(row, content)| {
        let erased = row.snapshot.is_some_and(|id| journal.is_erased(&id)) || content == Some(Kept::Erased);
        (row, content, erased)
    });
    if json {
        return Ok(Outcome::lines(rows.map(|(row, _, erased)| as_json(row, erased))));
    }
    let width = journal.summary.events.to_string().len().max("seq".len());
    let heading = format!("{:>width$}  {:19}  {:18}  {:12}  detail", "seq", "at (UTC)", "event", "snapshot");
    let lines = rows.map(|(row, content, erased)| in_words(row, content, erased, width));
    Ok(Outcome::lines([style(heading).bold().to_string()].into_iter().chain(lines)))
}

/// Writes the entry's fields, its hash and any content, and says whether its content or its snapshot was erased.
fn as_json(row: &Row, erased: bool) -> String {
    let mut members = Json::of(&row.entry).members();
    members.extend([("hash".into(), Json::of(&row.entry.hash())), ("erased".into(), Json::of(&erased))]);
    members.extend(row.content.clone().map(|content| ("content".into(), content)));
    Json::of(&members).as_str().into()
}

fn in_words(row: &Row, content: Option<Kept<Line>>, erased: bool, width: usize) -> String {
    let (entry, stamp) = (&row.entry, row.event().stamp());
    // Our own marks come before users' text, which therefore cannot pose as one.
    let mut details = Vec::new();
    let gaps = [(erased, "content erased"), (stamp.is_none(), "noticed late, so its time and role are not recorded")];
    details.extend(gaps.into_iter().filter(|(is_so, _)| *is_so).map(|(_, gap)| style(gap).yellow().to_string()));
    details.extend(recorded_seq(row).map(|seq| format!("of the decision at seq {seq}")));
    let link = if row.decision.is_some() { "with the approval of the proposal" } else { "of the proposal" };
    details.extend(proposal_seq(row).map(|seq| format!("{link} at seq {seq}")));
    match &row.decision {
        Some(decision) => {
            let held = match decision.held {
                Some(true) => style("HELD").red().bold(),
                Some(false) => style("not held"),
                None => style("oversight not recorded").yellow(),
            };
            details.extend(decision.supersedes.map(|seq| format!("supersedes seq {seq}")));
            details.extend(decision.superseded.then(|| "now superseded".to_owned()));
            details.extend([held.to_string(), decision_name(decision).to_string()]);
        }
        None => details.extend(entry.trigger.iter().map(|trigger| format!("trigger {}", brief(trigger)))),
    }
    details.extend(erasure_reason(entry).map(|reason| format!("reason: {reason}")));
    details.extend(stamp.iter().map(|stamp| format!("by {}", stamp.who())));
    match content {
        Some(Kept::Shown(said)) => details.push(said.to_string()),
        Some(Kept::NotRecorded) => details.push(style("content not recorded").yellow().to_string()),
        Some(Kept::Erased) | None => {}
    }
    let event = if entry.is_freeze() { style(&entry.event) } else { style(&entry.event).bold() };
    let id = style(row.snapshot.map(|id| id.short()).unwrap_or_default()).cyan();
    let when = stamp.map(|stamp| stamp.when()).unwrap_or_default();
    format!("{:>width$}  {when:19}  {event:18}  {id:12}  {}", entry.seq, details.join(", "))
}
