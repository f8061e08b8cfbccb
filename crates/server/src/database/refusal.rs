//! Why there is no connection.

use std::error::Error as _;

use tokio_postgres::error::{DbError, SqlState};

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    /// The role or the password is wrong.
    #[error("the server refused the connection: {0}")]
    Refused(String),
    /// The server answers, but admits nobody or not this role, as during maintenance.
    #[error("the server does not take the connection: {0}")]
    Closed(String),
    #[error("cannot connect to the database: {0}")]
    Unreachable(String),
    #[error("the server admits this role without a password")]
    Unchecked,
}

impl From<tokio_postgres::Error> for ConnectError {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.as_db_error() {
            Some(said) if [SqlState::CANNOT_CONNECT_NOW, SqlState::TOO_MANY_CONNECTIONS].contains(said.code()) => {
                Self::Unreachable(said.message().to_owned())
            }
            Some(said) if is_about_credentials(said) => Self::Refused(said.message().to_owned()),
            Some(said) => Self::Closed(said.message().to_owned()),
            None if wants_password(&error) => Self::Refused("it asks for a password, and none was given".to_owned()),
            None => Self::Unreachable(format!("{:#}", anyhow::Error::new(error))),
        }
    }
}

/// A failed LDAP login has the same code as a rule of pg_hba.conf that rejects everyone, and a pooler has one code for
/// everything.
fn is_about_credentials(said: &DbError) -> bool {
    let says = |words| said.message().contains(words);
    *said.code() == SqlState::INVALID_PASSWORD
        || said.routine() == Some("auth_failed")
        || (said.routine() == Some("InitializeSessionUserId") && says("does not exist"))
        || (said.routine().is_none() && (says("authentication failed") || says("no such user")))
}

/// The driver gives this failure no type of its own.
pub fn wants_password(error: &tokio_postgres::Error) -> bool {
    error.source().is_some_and(|cause| cause.to_string() == "password missing")
}
