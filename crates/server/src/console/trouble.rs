//! What can go wrong with a request.

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use tokio_postgres::error::Severity;

use crate::database::ConnectError;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Trouble {
    #[error("{0}")]
    Lost(String),
    /// The server does not accept the role and password.
    #[error("{0}")]
    SignedOut(String),
    #[error(
        "The database lets this role in without checking a password, so the console cannot know who you are. \
         An administrator must require passwords in pg_hba.conf."
    )]
    Unchecked,
    #[error("The form did not come from this sign-in, so nothing was saved. Open the page, and send it again.")]
    Forged,
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Denied(String),
    #[error("{0}")]
    BadRequest(String),
    #[error("The case changed after this page was shown, so your review was not saved. This is the case as it is now.")]
    Moved,
    #[error("{0}")]
    Failed(String),
}

impl Trouble {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Lost(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::SignedOut(_) | Self::Unchecked | Self::Forged | Self::Denied(_) => StatusCode::FORBIDDEN,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::BadRequest(_) => StatusCode::BAD_REQUEST,
            Self::Moved => StatusCode::CONFLICT,
            Self::Failed(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    pub fn title(&self) -> &'static str {
        match self {
            Self::Lost(_) => "The database cannot be reached",
            Self::SignedOut(_) | Self::Unchecked | Self::Denied(_) => "Your role may not do this",
            Self::Forged | Self::Moved => "The form was not saved",
            Self::NotFound(_) => "Not found",
            Self::BadRequest(_) => "The console cannot read this request",
            Self::Failed(_) => "This page cannot be shown",
        }
    }
}

impl From<tokio_postgres::Error> for Trouble {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(said) = error.as_db_error() else { return Self::Lost(format!("{:#}", anyhow::Error::new(error))) };
        let sentences: Vec<_> = [Some(said.message()), said.detail(), said.hint()].into_iter().flatten().collect();
        let words = sentences.iter().map(|sentence| format!("{}.", sentence.trim_end_matches('.')));
        let words = words.collect::<Vec<_>>().join(" ");
        match said.code().code() {
            _ if said.parsed_severity() != Some(Severity::Error) => Self::Lost(words),
            "CR001" => Self::Moved,
            "P0002" => Self::NotFound(words),
            "42501" => Self::Denied(words),
            "22021" | "22023" => Self::BadRequest(words),
            _ => Self::Failed(words),
        }
    }
}

impl From<ConnectError> for Trouble {
    fn from(error: ConnectError) -> Self {
        match error {
            ConnectError::Refused(words) => Self::SignedOut(words),
            ConnectError::Unreachable(words) => Self::Lost(words),
            ConnectError::Unchecked => Self::Unchecked,
        }
    }
}

impl From<credence_core::Error> for Trouble {
    fn from(error: credence_core::Error) -> Self {
        Self::Failed(error.to_string())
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
