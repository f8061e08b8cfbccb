//! `credence`: verifies, reads and reports on exported cases, without a database.

#![forbid(unsafe_code)]
#![feature(alloc_error_hook)]

mod archive;
mod args;
mod diff;
mod input;
mod journal;
mod log;
mod outcome;
mod report;
mod show;
mod signers;
mod trust;
mod verify;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use args::{Args, Command};
use clap::Parser;
use outcome::{Outcome, Status, Stop};

fn main() -> ExitCode {
    // Left to itself, Rust would abort, and a script could not tell that from a crash.
    std::alloc::set_alloc_error_hook(|_| {
        let _ =
            io::stderr().write_all(b"credence: out of memory; the input has a line or a payload too large for it\n");
        std::process::exit(Status::Trouble as i32)
    });
    let status = run(Args::parse().command).and_then(print).unwrap_or_else(Stop::tell);
    ExitCode::from(status as u8)
}

fn run(command: Command) -> Result<Outcome, Stop> {
    match command {
        Command::Verify { evidence } => verify::run(&evidence),
        Command::Log { bundle, json } => log::run(&bundle, json),
        Command::Show { bundle, id, json } => show::run(&bundle, &id, json),
        Command::Diff(args) => diff::run(args),
        Command::Report { evidence, output, bounds } => report::run(&evidence, output.as_deref(), bounds),
    }
}

/// A pipe that is closed early, as by `head`, does not change the exit code.
fn print(outcome: Outcome) -> Result<Status, Stop> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(&outcome.output).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Stop::Trouble(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(outcome.status),
    }
}
