//! How a command ends.

use std::{
    fmt,
    io::{self, Write},
};

use console::style;

/// The exit codes: those of diff(1), and one more.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// The same, or verified.
    Yes = 0,
    /// Different, or does not verify.
    No = 1,
    Trouble = 2,
    /// No change was found but not all was compared, or an archive verifies but may not be complete.
    Indeterminate = 3,
}

/// What goes to standard output. Commands return it, so that nothing is printed before the bundle verifies.
pub struct Outcome {
    pub output: Vec<u8>,
    pub status: Status,
}

impl Outcome {
    pub const SILENT: Self = Self { output: Vec::new(), status: Status::Yes };

    pub fn lines(lines: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut output = Vec::new();
        for line in lines {
            output.extend_from_slice(line.as_ref());
            output.push(b'\n');
        }
        Self { output, status: Status::Yes }
    }
}

/// Why a command failed, or why its result is in doubt.
#[derive(Debug)]
pub enum Stop {
    Unverified { bundle: String, reason: String },
    Unproven { archive: String, reason: &'static str },
    Trouble(String),
}

impl Stop {
    /// Says it on standard error, and gives the exit code.
    pub fn tell(self) -> Status {
        // If standard error is closed too, only the exit code can report the failure.
        let _ = writeln!(io::stderr(), "{} {self}", style("credence:").for_stderr().red().bold());
        match self {
            Self::Unverified { .. } => Status::No,
            Self::Unproven { .. } => Status::Indeterminate,
            Self::Trouble(_) => Status::Trouble,
        }
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unverified { bundle, reason } => write!(f, "{bundle} does not verify: {reason}"),
            Self::Unproven { archive, reason } => {
                write!(f, "the report was written, but {archive} is not proven complete: {reason}")
            }
            Self::Trouble(message) => f.write_str(message),
        }
    }
}

impl From<credence_core::Error> for Stop {
    fn from(error: credence_core::Error) -> Self {
        Self::Trouble(error.to_string())
    }
}
