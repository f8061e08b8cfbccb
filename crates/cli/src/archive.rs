//! `credence verify` and `credence report`, for an archive.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::Path,
};

use console::style;
use credence_core::{
    bundle::{ArchiveVerifier, Fault, Findings, Step},
    render::phrases::count,
};
use credence_report::{
    Bounds, Report,
    archive::{self, Card, Catalogue, Checked, INDEX, Index},
    case::CaseBuilder,
};

use crate::{
    args::Evidence,
    input::{self, Lines, name},
    outcome::{Outcome, Status, Stop},
    trust::{Trust, origin_lines},
};

/// Without a limit, a digest of another database would fill the terminal with a fault for each of its cases.
const MOST_FAULTS: usize = 100;

pub fn verify(evidence: &Evidence, lines: Lines) -> Result<Outcome, Stop> {
    let Trust { digests, since, origins } = evidence.trust()?;
    let findings = read(lines, ArchiveVerifier::new(digests, since), |_| Ok(()))?;
    require_no_faults(evidence, &findings)?;
    let checked = Checked { findings: &findings, origins: &origins };
    let verdict = match checked.shortfall() {
        None => style("Verified").green(),
        Some(_) => style("Verified, but not proven complete").yellow(),
    };
    let mut lines =
        vec![format!("{}: an archive of {}, {}", verdict.bold(), count(findings.cases, "case"), checked.totals())];
    lines.extend(checked.period().into_iter().chain(checked.assurance()));
    lines.extend(checked.doubts().into_iter().map(|doubt| style(doubt).yellow().to_string()));
    let status = if checked.shortfall().is_some() { Status::Indeterminate } else { Status::Yes };
    Ok(Outcome { status, ..Outcome::lines(lines.into_iter().chain(origin_lines(&origins))) })
}

/// Writes each case's page once its bundle has verified. The index comes last, so an interrupted run leaves none.
pub fn report(evidence: &Evidence, lines: Lines, directory: &Path, bounds: Bounds) -> Result<Outcome, Stop> {
    let (trust, refusal) = match evidence.trust() {
        Err(Stop::Unverified { reason, .. }) => (Trust::default(), Some(Fault { case_id: None, reason })),
        trust => (trust?, None),
    };
    clear(directory).map_err(|cause| unwritable(directory, cause))?;
    let (mut case, mut cards) = (CaseBuilder::default(), Vec::new());
    let visit = |step| {
        match step {
            Step::Begun => case = CaseBuilder::default(),
            Step::Row(row) => case.push(*row),
            Step::Verified(summary, period) => {
                let case = std::mem::take(&mut case).finish(summary);
                let report = Report::of(&case, bounds, &|| {})?.with_origins(&trust.origins).in_archive();
                let card = Card::of(&report, period);
                write(&directory.join(&card.page), &report)?;
                cards.push(card);
            }
        }
        Ok(())
    };
    let findings = match refusal {
        Some(fault) => Findings { faults: vec![fault], ..Findings::default() },
        None => read(lines, ArchiveVerifier::new(trust.digests, trust.since), visit)?,
    };
    let (file, catalogue) = (name(&evidence.bundle.path), &Catalogue::of(cards));
    catalogue.sheets().try_for_each(|sheet| write(&directory.join(sheet.page()), &sheet))?;
    let checked = Checked { findings: &findings, origins: &trust.origins };
    write(&directory.join(INDEX), &Index { file: &file, checked, catalogue })?;
    require_no_faults(evidence, &findings)?;
    checked.shortfall().map_or(Ok(Outcome::SILENT), |reason| Err(Stop::Unproven { archive: file, reason }))
}

fn read(
    lines: Lines,
    mut verifier: ArchiveVerifier,
    mut visit: impl FnMut(Step) -> Result<(), Stop>,
) -> Result<Findings, Stop> {
    let path = lines.path;
    lines.for_each(|line| {
        let step = verifier.push(line).map_err(|failure| input::trouble(path, failure))?;
        let rebuilt = if let Some(Step::Row(row)) = &step { input::payload_bytes(row) } else { 0 };
        step.map_or(Ok(()), &mut visit).map(|()| rebuilt)
    })?;
    Ok(verifier.finish())
}

fn require_no_faults(evidence: &Evidence, Findings { faults, .. }: &Findings) -> Result<(), Stop> {
    let reason = match &faults[..] {
        [] => return Ok(()),
        [fault] => fault.to_string(),
        _ => {
            let listed: String = faults.iter().take(MOST_FAULTS).map(|fault| format!("\n  {fault}")).collect();
            let cut =
                if faults.len() > MOST_FAULTS { format!("; these are the first {MOST_FAULTS}") } else { "".into() };
            format!("it has {}{cut}{listed}", count(faults.len(), "fault"))
        }
    };
    Err(Stop::Unverified { bundle: name(&evidence.bundle.path), reason })
}

/// Removes an earlier report's pages, which could pass for part of this one. Other files stay.
fn clear(directory: &Path) -> io::Result<()> {
    fs::create_dir_all(directory)?;
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if entry.file_name().to_str().is_some_and(archive::is_page) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

fn write(path: &Path, page: &impl std::fmt::Display) -> Result<(), Stop> {
    let write = |mut file: BufWriter<File>| write!(file, "{page}").and_then(|()| file.flush());
    File::create_new(path).map(BufWriter::new).and_then(write).map_err(|cause| unwritable(path, cause))
}

pub fn unwritable(path: &Path, cause: io::Error) -> Stop {
    Stop::Trouble(format!("cannot write {}: {cause}", name(path)))
}
