//! Reads bundles, archives and payloads from files or standard input.

use std::{
    fmt::Display,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use credence_core::{
    Json,
    bundle::{ArchiveVerifier, Failure, Row, Summary, Verifier},
    journal::Digest,
    payload::{Payload, StateRef},
    text::plain,
};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::{args::Bundle, outcome::Stop};

/// A shorter read ends too soon to need a progress bar.
const LONG_READ_BYTES: u64 = 1 << 20;
/// Ample for a header, whose case id has at most 1000 bytes.
const LONGEST_HEADER_BYTES: u64 = 1 << 16;
/// Each line of an export was one text value in PostgreSQL, which allows at most 1 GiB.
const LONGEST_LINE_BYTES: u64 = 1 << 30;
/// A file that is read whole may be as large as a payload, and no larger.
const LONGEST_TEXT_BYTES: u64 = 1 << 31;

pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// A file as messages call it.
pub fn name(path: &Path) -> String {
    if is_standard_stream(path) { "standard input".into() } else { plain(&path.to_string_lossy()).into_owned() }
}

/// Refuses to read standard input twice, since the second reading would find it empty.
pub fn at_most_one_stream<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<(), Stop> {
    match paths.into_iter().filter(|path| is_standard_stream(path)).count() {
        0 | 1 => Ok(()),
        _ => Err(Stop::Trouble("only one file can be standard input".into())),
    }
}

/// Draws on standard error if that is a terminal, and is wiped when dropped.
pub fn progress(length: Option<u64>, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are fixed");
    length.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style).with_finish(ProgressFinish::AndClear)
}

pub fn trouble(path: &Path, cause: impl Display) -> Stop {
    Stop::Trouble(format!("{}: {cause}", name(path)))
}

/// The file, and its length if it has one.
fn open(path: &Path) -> io::Result<(Box<dyn Read>, Option<u64>)> {
    if is_standard_stream(path) {
        return Ok((Box::new(io::stdin()), None));
    }
    let file = File::open(path)?;
    // Windows has no metadata for a device such as NUL, which can still be read.
    let length = file.metadata().ok().filter(|metadata| metadata.is_file()).map(|metadata| metadata.len());
    Ok((Box::new(file), length))
}

/// A bundle or an archive, opened once, since it may be a pipe.
pub struct Lines<'a> {
    pub path: &'a Path,
    pub is_archive: bool,
    reader: Box<dyn BufRead>,
    length: Option<u64>,
}

impl<'a> Lines<'a> {
    /// An archive is recognised by its first line. With `since`, the file is read as an archive in any case.
    pub fn open(bundle: &'a Bundle, since: Option<&Path>) -> Result<Self, Stop> {
        at_most_one_stream(bundle.files().chain(since))?;
        let path = &*bundle.path;
        let (file, length) = open(path).map_err(|cause| trouble(path, cause))?;
        let mut reader = BufReader::new(file);
        let mut start = through_first_line(&mut reader).map_err(|cause| trouble(path, cause))?;
        if start.len() as u64 == LONGEST_HEADER_BYTES && !start.ends_with(b"\n") {
            return Err(trouble(path, "it is no bundle or archive, since its first line is longer than 64 KiB"));
        }
        let is_archive = since.is_some() || ArchiveVerifier::is_header(&start);
        // A bundle whose header is damaged is still one, and fails to verify.
        if !starts_as_bundle(&*start) {
            (&mut reader).take(LONGEST_HEADER_BYTES).read_to_end(&mut start).map_err(|cause| trouble(path, cause))?;
            if !String::from_utf8_lossy(&start).contains("\"check\":") {
                let what = if start.trim_ascii().is_empty() { "it is empty" } else { "it is no bundle or archive" };
                return Err(trouble(path, format!("{what}; export one in UTF-8 with psql -At -o FILE")));
            }
        }
        Ok(Self { path, is_archive, reader: Box::new(io::Cursor::new(start).chain(reader)), length })
    }

    /// Shows progress. `each` says how many bytes it had to hash beyond the line's own.
    pub fn for_each(mut self, mut each: impl FnMut(&[u8]) -> Result<u64, Stop>) -> Result<(), Stop> {
        let bar = match self.length {
            Some(_) => progress(self.length, "Verifying {wide_bar} {bytes}/{total_bytes}, {eta} left"),
            None => progress(None, "Verifying {spinner} {bytes}"),
        };
        let (mut read, mut hashed) = (0, 0);
        let mut line = Vec::new();
        for number in 1.. {
            line.clear();
            match (&mut self.reader).take(LONGEST_LINE_BYTES + 1).read_until(b'\n', &mut line) {
                Err(cause) => return Err(trouble(self.path, cause)),
                Ok(0) => break,
                Ok(length) if length as u64 > LONGEST_LINE_BYTES => {
                    return Err(trouble(self.path, format!("line {number} is longer than 1 GiB")));
                }
                Ok(length) => read += length as u64,
            }
            hashed += each(line.strip_suffix(b"\n").unwrap_or(&line))?;
            if read + hashed > LONG_READ_BYTES {
                bar.set_position(read);
            }
        }
        Ok(())
    }

    /// Verifies a bundle, giving `visit` each row on the way. What `visit` kept is proven only if this succeeds.
    pub fn verify(self, digests: &[Digest], mut visit: impl FnMut(Row)) -> Result<Summary, Stop> {
        let path = self.path;
        if self.is_archive {
            return Err(trouble(path, "it is an archive, which only verify and report read"));
        }
        let stop = |failure| match failure {
            Failure::Unsound { .. } => Stop::Unverified { bundle: name(path), reason: failure.to_string() },
            Failure::OtherVersion(_) | Failure::OtherArchiveVersion(_) => trouble(path, failure),
        };
        let mut verifier = Verifier::new(digests);
        self.for_each(|line| {
            let Some(row) = verifier.push(line).map_err(stop)? else { return Ok(0) };
            let hashed = payload_bytes(&row);
            visit(row);
            Ok(hashed)
        })?;
        verifier.finish().map_err(stop)
    }
}

pub fn payload_bytes(row: &Row) -> u64 {
    row.payload.as_ref().map_or(0, |payload| payload.canonical().len() as u64)
}

/// Reads any blank lines and the first other one, but no more than a header could take.
fn through_first_line(reader: impl BufRead) -> io::Result<Vec<u8>> {
    let (mut reader, mut start) = (reader.take(LONGEST_HEADER_BYTES), Vec::new());
    while !start.iter().any(u8::is_ascii_graphic) && reader.read_until(b'\n', &mut start)? > 0 {}
    Ok(start)
}

/// Whether the first line that is not blank is the header of a bundle or of an archive.
pub fn starts_as_bundle(file: impl Read) -> bool {
    let start = through_first_line(BufReader::new(file)).unwrap_or_default();
    let is_header = |line: Json| line.members().contains_key("header");
    ArchiveVerifier::is_header(&start)
        || Json::parse(without_mark(&String::from_utf8_lossy(&start))).is_ok_and(is_header)
}

pub fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

pub fn text(path: &Path) -> Result<String, Stop> {
    let too_long = || trouble(path, "it is larger than 2 GiB");
    let (file, length) = open(path).map_err(|cause| trouble(path, cause))?;
    if length > Some(LONGEST_TEXT_BYTES) {
        return Err(too_long());
    }
    let text = io::read_to_string(file.take(LONGEST_TEXT_BYTES + 1)).map_err(|cause| trouble(path, cause))?;
    if text.len() as u64 > LONGEST_TEXT_BYTES { Err(too_long()) } else { Ok(text) }
}

pub fn json(path: &Path, text: &str) -> Result<Json, Stop> {
    let text = without_mark(text);
    if text.trim().is_empty() {
        return Err(trouble(path, "it is empty"));
    }
    let hint = if text.trim_start().starts_with('{') { "" } else { "; save it with psql -At, which adds no heading" };
    Json::parse(text).map_err(|cause| trouble(path, format!("{cause}{hint}")))
}

/// Reads a payload, or an object that has one in its `payload` field.
pub fn payload(path: &Path) -> Result<Payload, Stop> {
    let text = text(path)?;
    if starts_as_bundle(text.as_bytes()) {
        return Err(trouble(path, "it is a bundle, which needs two ids: credence diff BUNDLE FROM_ID TO_ID"));
    }
    match StateRef::from_json(&json(path, &text)?).map_err(|cause| trouble(path, cause))? {
        StateRef::Payload(payload) => Ok(*payload),
        StateRef::Id(_) => Err(trouble(path, "it names a snapshot but does not hold it; save credence_payload(id)")),
    }
}
