//! Errors in PostgreSQL's style: a SQLSTATE, a short message, facts in the detail and the remedy in the hint.

use credence_core::{Hash, text::quoted};

/// Five characters packed as PostgreSQL packs them. pgrx's own enum has no room for codes of our own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SqlState(pub i32);

impl SqlState {
    pub const SUCCESS: Self = Self::new(b"00000");
    pub const WARNING: Self = Self::new(b"01000");
    pub const BAD_ARGUMENT: Self = Self::new(b"22023");
    pub const READ_ONLY: Self = Self::new(b"25006");
    pub const WRONG_TRIGGER: Self = Self::new(b"39P01");
    pub const RETRY: Self = Self::new(b"40001");
    pub const NOT_ALLOWED: Self = Self::new(b"42501");
    pub const OUT_OF_MEMORY: Self = Self::new(b"53200");
    pub const PAST_LIMIT: Self = Self::new(b"54000");
    pub const WRONG_STATE: Self = Self::new(b"55000");
    pub const STALE: Self = Self::new(b"CR001");
    pub const HELD: Self = Self::new(b"CR002");
    pub const STEP_TAKEN: Self = Self::new(b"CR003");
    pub const NOT_FOUND: Self = Self::new(b"P0002");
    pub const INTERNAL: Self = Self::new(b"XX000");
    pub const DAMAGED: Self = Self::new(b"XX001");

    const fn new(code: &[u8; 5]) -> Self {
        let (mut packed, mut position) = (0, 0);
        while position < 5 {
            packed |= ((code[position] - b'0') as i32) << (6 * position);
            position += 1;
        }
        Self(packed)
    }

    fn is_in_class_of(self, other: Self) -> bool {
        self.0 & 0xfff == other.0 & 0xfff
    }

    /// Class 22: a value does not fit its type or purpose.
    pub fn is_bad_data(self) -> bool {
        self.is_in_class_of(Self::BAD_ARGUMENT)
    }

    /// No such relation, or no such function.
    pub fn is_unknown_name(self) -> bool {
        [Self::new(b"42P01"), Self::new(b"42883")].contains(&self)
    }

    /// A cancellation, a deadlock or the like, which says nothing about what was being done and must not be swallowed.
    pub fn is_interruption(self) -> bool {
        [Self::RETRY, Self::new(b"53000"), Self::new(b"57000")].iter().any(|class| self.is_in_class_of(*class))
            || self == Self::new(b"55P03")
    }
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: SqlState,
    pub message: String,
    pub detail: Option<String>,
    pub hint: Option<String>,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(code: SqlState, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), detail: None, hint: None }
    }

    pub fn bad_argument(message: impl Into<String>) -> Self {
        Self::new(SqlState::BAD_ARGUMENT, message)
    }

    pub fn wrong_state(message: impl Into<String>) -> Self {
        Self::new(SqlState::WRONG_STATE, message)
    }

    /// For a conflict with another transaction, which a new transaction will not meet.
    pub fn retry(message: impl Into<String>) -> Self {
        Self::new(SqlState::RETRY, message).hint("Retry the transaction.")
    }

    /// Worded alike whether the case is absent or only hidden from the caller.
    pub fn no_such_case(case_id: &str) -> Self {
        Self::new(SqlState::NOT_FOUND, format!("case {} does not exist", quoted(case_id)))
    }

    /// Worded alike whether the snapshot is absent or only hidden from the caller.
    pub fn no_such_snapshot(id: Hash) -> Self {
        Self::new(SqlState::NOT_FOUND, format!("snapshot {id} does not exist"))
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// The message and the detail on one line.
    pub fn in_full(&self) -> String {
        self.detail.as_ref().map_or_else(|| self.message.clone(), |detail| format!("{}. {detail}", self.message))
    }
}

impl From<credence_core::Error> for Error {
    fn from(error: credence_core::Error) -> Self {
        match error {
            credence_core::Error::Invalid(message) => Self::bad_argument(message),
            credence_core::Error::Limit(message) => Self::new(SqlState::PAST_LIMIT, message),
            credence_core::Error::Damaged(message) => Self::new(SqlState::DAMAGED, message)
                .hint("Run credence_verify() to see the extent of the damage, and restore from a backup."),
        }
    }
}
