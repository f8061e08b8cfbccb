//! Why a tool failed, and what the model should do next.

use std::fmt;

use crate::database::ConnectError;

pub const STALE: &str = "CR001";
const HELD: &str = "CR002";
const STEP_TAKEN: &str = "CR003";
const NOT_ALLOWED: &str = "42501";
const TOO_DEEP: &str = "54001";
const BAD_ARGUMENT: &str = "22023";
const CONNECTION_FAILURE: &str = "08006";
const TELL: &str = "Stop, and tell a person this message.";

pub struct Failure {
    /// A SQLSTATE.
    code: String,
    cause: String,
}

impl Failure {
    pub fn new(code: &str, cause: impl fmt::Display) -> Self {
        Self { code: code.into(), cause: cause.to_string() }
    }

    pub fn bad_argument(cause: impl fmt::Display) -> Self {
        Self::new(BAD_ARGUMENT, cause)
    }

    pub fn not_allowed(cause: impl fmt::Display) -> Self {
        Self::new(NOT_ALLOWED, cause)
    }

    /// A conflict with another transaction, or a connection that was lost.
    pub fn is_passing(&self) -> bool {
        ["40", "08", "57P"].iter().any(|class| self.code.starts_with(class))
    }

    fn next_step(&self) -> &'static str {
        match (&*self.code, self.code.get(..2).unwrap_or_default()) {
            (STALE, _) => "Nothing was recorded. Read again: call read_case, and go on from what it says.",
            (HELD, _) => "Nothing new was recorded, and you may not act. The same call will be refused again.",
            (STEP_TAKEN, _) => "What you sent now was NOT recorded.",
            ("P0002", _) => {
                "Nothing was changed. Check the id or ref; list_cases and read_case show them, and record_changes opens a case."
            }
            (NOT_ALLOWED, _) => "Nothing was changed. You may not do this. Leave it out, or stop and tell a person.",
            (_, "22" | "23" | "54") => "Nothing was changed. Correct the arguments, and call again.",
            // This does not say that nothing was changed: a login may be refused on a retry, after a commit whose
            // answer was lost.
            (_, "28") => TELL,
            _ if self.is_passing() => "Call again later with the same arguments, which is safe.",
            _ => "Nothing was changed. Stop, and tell a person this message.",
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Error {}: {}\n{}", self.code, self.cause, self.next_step())
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(said) = error.as_db_error() else { return Self::new(CONNECTION_FAILURE, error) };
        let code = said.code().code();
        // The first line of this detail has the present state's id, with which a model could decide without reading.
        let detail =
            said.detail().and_then(|all| if code == STALE { Some(all.split_once('\n')?.1) } else { Some(all) });
        // The model has the tool propose, and cannot call the other functions that a hint may name.
        let hint = said
            .hint()
            .filter(|_| ![STALE, TOO_DEEP].contains(&code))
            .map(|hint| hint.replace("credence_propose", "propose"));
        let hint = hint.map(|hint| if code == HELD && hint.contains("credence_") { TELL.into() } else { hint });
        let lines: Vec<_> = [Some(said.message()), detail, hint.as_deref()].into_iter().flatten().collect();
        Self::new(code, lines.join("\n"))
    }
}

impl From<ConnectError> for Failure {
    fn from(error: ConnectError) -> Self {
        Self::new(if matches!(error, ConnectError::Refused(_)) { "28000" } else { CONNECTION_FAILURE }, error)
    }
}
