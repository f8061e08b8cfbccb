//! `credence verify`.

use console::style;
use credence_core::{render::phrases::count, text::brief};
use credence_report::proof::{is_fully_witnessed, proof};

use crate::{
    archive,
    args::Evidence,
    input::Lines,
    outcome::{Outcome, Stop},
    trust::origin_lines,
};

pub fn run(evidence: &Evidence) -> Result<Outcome, Stop> {
    let input = Lines::open(&evidence.bundle, evidence.since.as_deref())?;
    if input.is_archive {
        return archive::verify(evidence, input);
    }
    let trust = evidence.trust()?;
    let summary = input.verify(&trust.digests, drop)?;
    let counts = [
        count(summary.events as usize, "event"),
        count(summary.counts.snapshots, "snapshot"),
        count(summary.counts.decisions, "decision"),
    ];
    let verified = style("Verified").green().bold();
    let mut lines = vec![format!("{verified}: case {}, {}", brief(&summary.case_id), counts.join(", "))];
    lines.extend(summary.head.iter().map(|head| format!("Head: {head}")));
    let kept_contents = summary.counts.contents - summary.counts.erased_contents;
    if kept_contents > 0 {
        lines.push(format!("The content of {} matches the journal.", count(kept_contents, "event")));
    }
    for (erased, noun) in [(summary.counts.erased_snapshots, "snapshot"), (summary.counts.erased_contents, "event")] {
        if erased > 0 {
            lines.push(style(format!("The content of {} was erased.", count(erased, noun))).yellow().to_string());
        }
    }
    let proof = style(proof(&summary));
    lines.push(if is_fully_witnessed(&summary) { proof } else { proof.yellow() }.to_string());
    Ok(Outcome::lines(lines.into_iter().chain(origin_lines(&trust.origins))))
}
