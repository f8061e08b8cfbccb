//! A diff in plain words.

mod changes;
mod claims;
mod contrast;
mod evidence;
mod groups;
mod likeness;
mod line;
mod names;
pub mod phrases;
mod rivals;

pub use changes::{Changes, Section};
pub use contrast::Contrast;
use line::words;
pub use line::{Line, Role};
pub use names::{Names, first_few, listed};
pub use rivals::{Rivals, escapes, is_invisible};

use crate::{
    diff::{Diff, Verdict},
    text::brief,
};

/// The verdict, then oversight, then what moved, then whether it was the world or the agent.
///
/// Only the lines of a section are indented, and each starts with our own words, so users' text cannot pose as one.
pub fn render(diff: &Diff) -> String {
    let verdict = match diff.verdict {
        Verdict::Unchanged => "No epistemic change",
        Verdict::Changed => "Changed",
        Verdict::Indeterminate => "Indeterminate",
    };
    let mut lines =
        vec![format!("{verdict}: case {}, {} → {}", brief(&diff.case_id), diff.from.short(), diff.to.short())];
    if diff.oversight.as_ref().is_some_and(|oversight| oversight.held_from && oversight.held_to) {
        lines.push("Still held".to_owned());
    }
    let (changes, names) = (Changes::of(diff), Names::default());
    let still_open = phrases::each(diff.still_unknown.as_deref().unwrap_or_default(), &names);
    let still_open = changes::section("Still unknown", still_open.map(|finding| words!["Open: ", finding]));
    for section in changes.sections().chain([still_open]) {
        let mut indented = section.lines.map(|line| format!("  {line}")).peekable();
        lines.extend(indented.peek().map(|_| section.heading.to_owned()));
        lines.extend(indented);
    }
    let agent = match diff.agent_changed {
        Some(true) => "The agent changed.",
        Some(false) => "The agent did not change.",
        None => "Whether the agent changed is unknown.",
    };
    lines.push(format!("{} {agent}", changes.world()));
    lines.join("\n")
}
