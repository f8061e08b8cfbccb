//! What surrounds every page, and the page for a request that failed.

use std::sync::Arc;

use askama::Template;
use axum::{
    http::{StatusCode, header::CONTENT_TYPE},
    response::{Html, IntoResponse, Response},
};

use super::{
    Console, links,
    sessions::{Notice, Session},
    trouble::Trouble,
};

pub struct Frame {
    pub database: String,
    pub session: Option<Arc<Session>>,
    pub address: String,
    pub notice: Option<Notice>,
}

impl Frame {
    pub(super) fn signed_out(console: &Console) -> Self {
        Self { database: console.database.name().to_owned(), session: None, address: "/".into(), notice: None }
    }

    pub fn csrf_token(&self) -> &str {
        self.session.as_ref().map_or("", |session| &session.csrf_token)
    }

    pub fn is_at(&self, path: &str) -> bool {
        self.address.split('?').next() == Some(path)
    }

    /// The page of the case that this page is about. A person can hold the case there even if this page fails.
    pub fn case_page(&self) -> Option<String> {
        let (path, query) = self.address.split_once('?')?;
        ["/decision", "/compare", "/report"].contains(&path).then(|| format!("/case?{query}"))
    }
}

#[derive(Template)]
#[template(path = "trouble.html")]
struct TroublePage {
    frame: Frame,
    trouble: Trouble,
}

/// Gives a page to a [`Trouble`], and to axum's own refusal of a malformed address or form.
pub fn dress(mut response: Response, frame: impl FnOnce() -> Frame) -> Response {
    let status = response.status();
    let is_page = response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    let trouble = match response.extensions_mut().remove() {
        Some(trouble) => trouble,
        None if is_page || !status.is_client_error() || status == StatusCode::MISDIRECTED_REQUEST => return response,
        None => Trouble::BadRequest("A part of the address or of the form is missing, too long or malformed.".into()),
    };
    (status, Html(TroublePage { frame: frame(), trouble }.to_string())).into_response()
}
