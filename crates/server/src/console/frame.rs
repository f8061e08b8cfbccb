//! What surrounds every page, and the page for a request that failed.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use askama::Template;
use axum::{
    http::{StatusCode, header::CONTENT_TYPE},
    response::{Html, IntoResponse, Response},
};
use credence_report::html;

use super::{
    Console,
    form::{Notice, SAID},
    links,
    sessions::{Session, new_token},
    shelf::lock,
    trouble::Trouble,
};

pub struct Frame {
    pub database: String,
    pub session: Option<Arc<Session>>,
    pub address: String,
    pub said: Option<String>,
    pub notice: Option<Notice>,
    /// The fields that the template has filled in so far.
    pub filled: Mutex<HashSet<String>>,
}

impl Frame {
    pub(super) fn signed_out(console: &Console) -> Self {
        let database = console.database.name().to_owned();
        Self { database, session: None, address: "/".into(), said: None, notice: None, filled: Mutex::default() }
    }

    pub fn csrf_token(&self) -> &str {
        self.session.as_ref().map_or("", |session| &session.csrf_token)
    }

    pub fn role(&self) -> &str {
        self.session.as_ref().map_or("", |session| &session.role)
    }

    pub fn is_at(&self, path: &str) -> bool {
        self.address.split('?').next() == Some(path)
    }

    /// The notice, if its form was on this page.
    pub fn own_notice(&self) -> Option<&Notice> {
        self.notice.as_ref().filter(|notice| notice.fields.get("page") == self.address)
    }

    /// What the person had typed or chosen in this field, unless that was saved.
    pub fn typed(&self, name: &str) -> Option<&str> {
        lock(&self.filled).insert(name.into());
        self.own_notice()?.unsaved().find(|(typed, _)| *typed == name).map(|(_, text)| text)
    }

    /// Tells a form that is sent again from a new one with the same words.
    pub fn once(&self) -> String {
        self.own_notice()
            .filter(|notice| !notice.is_saved)
            .map_or_else(new_token, |notice| notice.fields.get("once").into())
    }

    pub fn chose(&self, name: &str, value: &str) -> bool {
        self.typed(name) == Some(value)
    }

    /// What they had typed for which the page has no field any more. This is known only at the end of the page.
    pub fn left_over(&self) -> Vec<&str> {
        let is_tick = |name: &str| name == "replace" || name.starts_with("release");
        let unsaved = self.own_notice().into_iter().flat_map(Notice::unsaved);
        let left =
            unsaved.filter(|(name, text)| !(text.is_empty() || is_tick(name) || lock(&self.filled).contains(*name)));
        left.map(|(_, text)| text).collect()
    }

    /// This page again, with its notice.
    pub fn again(&self) -> String {
        let page = links::own_page(&self.address);
        self.said.as_ref().map_or(page.into(), |token| links::with(page, SAID, token))
    }

    /// The page of the case that this page is about. A person can hold the case there even if this page fails.
    pub fn case_page(&self) -> Option<String> {
        let is_of_case = links::CASE_PAGES[1..].iter().any(|path| self.is_at(path));
        links::without(&self.address, "case").1.filter(|_| is_of_case).map(|case| format!("/case?case={case}"))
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
        None if status == StatusCode::PAYLOAD_TOO_LARGE => {
            Trouble::BadRequest("The text is too long to be saved. Go back, and shorten it.".into())
        }
        None => Trouble::BadRequest("A part of the address or of the form is missing, too long or malformed.".into()),
    };
    (status, Html(TroublePage { frame: frame(), trouble }.to_string())).into_response()
}
