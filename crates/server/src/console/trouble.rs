//! What can go wrong with a request, in words for the person. The database's own words go to the log.

use std::hash::{BuildHasher, RandomState};

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use credence_core::{render::Line, text::plain};
use tokio_postgres::error::Severity;

use crate::database::ConnectError;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Trouble {
    #[error("The database cannot be reached. Try again in a moment.")]
    Lost,
    #[error("The database is closed to your role at the moment, perhaps for maintenance. Try again later. {0}")]
    Closed(Logged),
    #[error("The database did not accept this role and password.")]
    SignedOut,
    #[error("There were too many wrong passwords. Wait {0} seconds, and try again.")]
    TooSoon(u64),
    #[error(
        "The database lets this role in without checking a password, so the console cannot know who you are. \
         An administrator must require passwords in pg_hba.conf."
    )]
    Unchecked,
    #[error(
        "The database would record your work under another role than your own. \
         An administrator must stop the connection pooler from forcing one user."
    )]
    OtherRole,
    #[error("The form did not come from this browser, so nothing was saved. Open the page, and send it again.")]
    Forged,
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Denied(String),
    #[error("{0}")]
    BadRequest(String),
    /// Why a form is not saved.
    #[error("{0}")]
    Refused(Line),
    #[error("Someone else was working on the case at that moment. Try again.")]
    Busy,
    #[error("The database took too long to answer. Try again.")]
    Slow,
    #[error("The record of this case is damaged, or was changed. Tell an auditor. {0}")]
    Damaged(Logged),
    #[error("{0}")]
    Failed(String),
}

/// Leads an administrator from the page to the line in the log.
#[derive(Debug, Clone, thiserror::Error)]
#[error("An administrator finds the cause in the console's log, under {0}.")]
pub struct Logged(String);

impl Logged {
    pub fn of(cause: impl ToString) -> Self {
        let reference = format!("{:06X}", RandomState::new().hash_one(()) >> 40);
        eprintln!("{reference}: {}", plain(&cause.to_string()));
        Self(reference)
    }
}

impl Trouble {
    pub fn refused(why: impl Into<Line>) -> Self {
        Self::Refused(why.into())
    }

    pub fn failed(cause: impl ToString) -> Self {
        Self::Failed(format!("Something is wrong in the database. {}", Logged::of(cause)))
    }

    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Lost | Self::Closed(_))
    }

    pub fn status(&self) -> StatusCode {
        match self {
            Self::Lost | Self::Closed(_) | Self::Busy | Self::Slow => StatusCode::SERVICE_UNAVAILABLE,
            Self::SignedOut | Self::Unchecked | Self::OtherRole | Self::Forged | Self::Denied(_) => {
                StatusCode::FORBIDDEN
            }
            Self::TooSoon(_) => StatusCode::TOO_MANY_REQUESTS,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::BadRequest(_) => StatusCode::BAD_REQUEST,
            Self::Refused(_) => StatusCode::CONFLICT,
            Self::Damaged(_) | Self::Failed(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    pub fn title(&self) -> &'static str {
        match self {
            Self::Lost => "The database cannot be reached",
            Self::Closed(_) => "The database is not letting you in",
            Self::SignedOut | Self::TooSoon(_) | Self::Unchecked | Self::OtherRole | Self::Denied(_) => {
                "Your role may not do this"
            }
            Self::Forged | Self::Refused(_) => "The form was not saved",
            Self::NotFound(_) => "Not found",
            Self::BadRequest(_) => "The console cannot read this request",
            Self::Damaged(_) => "The record does not verify",
            Self::Busy | Self::Slow | Self::Failed(_) => "This page cannot be shown",
        }
    }
}

impl From<tokio_postgres::Error> for Trouble {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(said) = error.as_db_error().filter(|said| said.parsed_severity() == Some(Severity::Error)) else {
            return ConnectError::Unreachable(format!("{:#}", anyhow::Error::new(error))).into();
        };
        // The detail is left out of the log, since it may quote a case.
        let cause = [Some(said.code().code()), Some(said.message()), said.hint()].into_iter().flatten();
        let cause = Vec::from_iter(cause).join(": ");
        match said.code().code() {
            "CR001" | "40001" | "40P01" => Self::Busy,
            "57014" | "55P03" => Self::Slow,
            "P0002" => Self::NotFound("It is not on record, or your role does not reach it.".into()),
            "42501" => Self::Denied(format!("Your role lacks a right that this needs. {}", Logged::of(cause))),
            "22021" => Self::BadRequest("The text has a character that cannot be stored.".into()),
            "55000" if said.message().starts_with("the ledger does not record") => {
                Self::Failed("This database does not record that.".into())
            }
            "25006" => Self::Failed("The database is read-only at the moment.".into()),
            // The user's own triggers raise this, in words that they chose.
            "P0001" => Self::refused(Line::from("A rule of your organisation says: ").and(Line::text(said.message()))),
            "XX001" => Self::Damaged(Logged::of(cause)),
            _ => Self::failed(cause),
        }
    }
}

impl From<ConnectError> for Trouble {
    fn from(error: ConnectError) -> Self {
        let logged = Logged::of(&error);
        match error {
            ConnectError::Refused(_) => Self::SignedOut,
            ConnectError::Closed(_) => Self::Closed(logged),
            ConnectError::Unreachable(_) => Self::Lost,
            ConnectError::Unchecked => Self::Unchecked,
        }
    }
}

impl From<credence_core::Error> for Trouble {
    fn from(error: credence_core::Error) -> Self {
        Self::failed(error)
    }
}

/// The page needs to know who is signed in, so the gate makes it, with `frame::dress`.
impl IntoResponse for Trouble {
    fn into_response(self) -> Response {
        let mut response = self.status().into_response();
        response.extensions_mut().insert(self);
        response
    }
}
