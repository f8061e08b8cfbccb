//! `credence diff`.

use std::path::Path;

use console::{Style, style};
use credence_core::{
    Json,
    diff::{Diff, State, Verdict, diff, no_comparator},
    payload::Payload,
    render::render,
};

use crate::{
    args::{self, Bundle, Digests},
    input,
    journal::{Selection, select},
    outcome::{Outcome, Status, Stop},
};

pub fn run(args::Diff { operands, digests, json }: args::Diff) -> Result<Outcome, Stop> {
    let diff = match &operands[..] {
        [bundle, from, to] => in_bundle(bundle, digests, [&from.to_string_lossy(), &to.to_string_lossy()]),
        [_, _] if !digests.paths.is_empty() => Err(Stop::Trouble("--digest goes with a bundle, not payloads".into())),
        [from, to] => of_files(from, to),
        _ => Err(Stop::Trouble("diff takes a bundle and two ids, or two payload files".into())),
    }?;
    let (status, colour) = match diff.verdict {
        Verdict::Unchanged => (Status::Yes, Style::new().green()),
        Verdict::Changed => (Status::No, Style::new().red()),
        Verdict::Indeterminate => (Status::Indeterminate, Style::new().yellow()),
    };
    let outcome = if json { Outcome::lines([Json::of(&diff).as_bytes()]) } else { in_words(&diff, colour) };
    Ok(Outcome { status, ..outcome })
}

fn in_bundle(path: &Path, digests: Digests, ids: [&str; 2]) -> Result<Diff, Stop> {
    // For diff, exit code 1 means "changed". A bundle that does not verify must get another code.
    let Selection { journal, payloads, ids: [from, to] } =
        select(&Bundle { path: path.into(), digests }, ids).map_err(|stop| Stop::Trouble(stop.to_string()))?;
    let mut diff = compare(&payloads[&from], &payloads[&to])?;
    journal.name_sources(&mut diff);
    Ok(diff)
}

fn of_files(from: &Path, to: &Path) -> Result<Diff, Stop> {
    input::at_most_one_stream([from, to])?;
    compare(&input::payload(from)?, &input::payload(to)?)
}

fn compare(from: &Payload, to: &Payload) -> Result<Diff, Stop> {
    Ok(diff(State::Whole(from), State::Whole(to), &no_comparator)?)
}

fn in_words(diff: &Diff, verdict: Style) -> Outcome {
    Outcome::lines(render(diff).split('\n').enumerate().map(|(index, line)| match index {
        0 => verdict.apply_to(line).bold().to_string(),
        _ if line.starts_with(' ') => line.to_owned(),
        _ => style(line).bold().to_string(),
    }))
}
