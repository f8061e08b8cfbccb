//! The command line and its help.

use std::path::{Path, PathBuf};

use clap::{Parser, Subcommand};

use crate::signers::Moment;

/// Verify, read and report on cases exported from credence_snapshots, without a database
#[derive(Parser)]
#[command(
    name = "credence",
    version,
    after_help = "\
Examples:
  psql -XAtc \"SELECT credence_export('loan-7')\" > loan-7.jsonl
  credence verify loan-7.jsonl --digest digest.json
  credence log loan-7.jsonl
  credence diff loan-7.jsonl 3f9a c41e
  credence report loan-7.jsonl -o case.html
  credence verify quarter.jsonl --digest end.json --since start.json

Every command verifies the whole bundle first. verify and report also read an archive of many bundles.
A file named - is standard input.

Exit codes:
     diff                                             the other commands
  0  unchanged                                        it verifies
  1  changed                                          it does not
  2  an error, or a bundle that does not verify       an error, or a file that is no bundle
  3  no change was found, but not all was compared    an archive verifies, but is not proven complete"
)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Recompute every hash and link of a bundle or an archive
    #[command(after_help = "\
Examples:
  credence verify loan-7.jsonl --digest digest.json
  psql -XAtc \"SELECT credence_export('loan-7')\" | credence verify -
  credence verify quarter.jsonl --digest end.json --since start.json \\
    --signature end.json.sig --allowed-signers allowed_signers")]
    Verify {
        #[command(flatten)]
        evidence: Evidence,
    },
    /// List the case's journal
    #[command(after_help = "\
Examples:
  credence log loan-7.jsonl
  credence log loan-7.jsonl --json | jq 'select(.event == \"decision.recorded\")'")]
    Log {
        #[command(flatten)]
        bundle: Bundle,
        /// Print a JSON object for each event
        #[arg(long)]
        json: bool,
    },
    /// Print one snapshot
    #[command(after_help = "\
Examples:
  credence show loan-7.jsonl 3f9a
  credence show loan-7.jsonl 3f9a --json > payload.json")]
    Show {
        #[command(flatten)]
        bundle: Bundle,
        /// A snapshot's id, or a unique prefix of it
        id: String,
        /// Print the payload in canonical form, with nothing cut
        #[arg(long)]
        json: bool,
    },
    /// Compare two snapshots of a bundle, or two payload files
    #[command(
        override_usage = "credence diff [OPTIONS] <BUNDLE> <FROM_ID> <TO_ID>\n       \
                          credence diff [OPTIONS] <FROM_FILE> <TO_FILE>",
        after_help = "\
Examples:
  credence diff loan-7.jsonl 3f9a c41e
  credence diff before.json after.json --json

Exit codes: 0 unchanged, 1 changed, 2 an error or a bundle that does not verify, 3 indeterminate."
    )]
    Diff(Diff),
    /// Write the case as one self-contained page to read and print, or an archive as a directory of them
    #[command(after_help = "\
Examples:
  credence report loan-7.jsonl --digest digest.json -o case.html
  credence report loan-7.jsonl --max-items 500 -o case.html
  credence report quarter.jsonl --digest end.json --since start.json -o quarter")]
    Report {
        #[command(flatten)]
        evidence: Evidence,
        /// Write the page here, not to standard output; for an archive, the directory for its pages
        #[arg(short, long, value_name = "PATH")]
        output: Option<PathBuf>,
        #[command(flatten)]
        bounds: Bounds,
    },
}

#[derive(clap::Args)]
pub struct Bundle {
    /// What credence_export() returned (for verify and report, also credence_archive()), or - for standard input
    #[arg(value_name = "BUNDLE")]
    pub path: PathBuf,
    #[command(flatten)]
    pub digests: Digests,
}

impl Bundle {
    /// Every file that is read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let Digests { paths, signatures, allowed_signers, .. } = &self.digests;
        paths.iter().chain(signatures).chain(allowed_signers).chain([&self.path]).map(PathBuf::as_path)
    }
}

/// A bundle or an archive.
#[derive(clap::Args)]
pub struct Evidence {
    #[command(flatten)]
    pub bundle: Bundle,
    /// The earlier digest that an archive starts from; every case that has moved since must be there
    #[arg(long, value_name = "FILE", requires = "paths")]
    pub since: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Digests {
    /// What credence_digest() returned earlier; proves that history up to then was not rewritten (repeatable)
    #[arg(long = "digest", value_name = "FILE")]
    pub paths: Vec<PathBuf>,
    /// A digest's signature, made by ssh-keygen -Y sign -n credence (repeatable: one for each digest)
    #[arg(long = "signature", value_name = "FILE", requires_all = ["paths", "allowed_signers"])]
    pub signatures: Vec<PathBuf>,
    /// The keys that may sign, in the format of ssh-keygen(1)
    #[arg(long, value_name = "FILE", requires = "signatures")]
    pub allowed_signers: Option<PathBuf>,
    /// Ask whether a key was valid at this time, such as 20270131Z, and not whether it is now (once for all signatures, or
    /// once for each, in their order)
    #[arg(long = "verify-time", value_name = "TIME", requires = "signatures", value_parser = Moment::parse)]
    pub verify_times: Vec<Moment>,
}

#[derive(clap::Args)]
pub struct Diff {
    /// A bundle and two ids (unique prefixes will do), or two payload files
    #[arg(required = true, num_args = 1..=3, value_name = "OPERAND")]
    pub operands: Vec<PathBuf>,
    #[command(flatten)]
    pub digests: Digests,
    /// Print what credence_diff() returns, not words
    #[arg(long)]
    pub json: bool,
}

/// Limits on a report. Without them its size would be the number of decisions times the size of the case.
#[derive(clap::Args, Clone, Copy)]
pub struct Bounds {
    /// Describe in full only the latest N decisions; all are listed
    #[arg(long, value_name = "N", default_value_t = credence_report::Bounds::USUAL.max_decisions)]
    pub max_decisions: usize,
    /// Say what changed only for the latest N freezes; the timeline lists all
    #[arg(long, value_name = "N", default_value_t = credence_report::Bounds::USUAL.max_freezes)]
    pub max_freezes: usize,
    /// Show at most N items of each list, and count the rest
    #[arg(long, value_name = "N", default_value_t = credence_report::Bounds::USUAL.max_items)]
    pub max_items: usize,
}
