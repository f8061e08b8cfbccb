//! What every request passes through.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{
        HeaderName, HeaderValue, StatusCode,
        header::{self, HOST},
    },
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};

use super::{
    Console,
    form::SAID,
    frame::{self, Frame},
    links,
    sessions::Session,
    transaction::{Mode, Transaction},
    trouble::Trouble,
};
use crate::database::Login;

pub const SESSION_COOKIE: &str = "session";
/// Has a secret of the browser, from which the tokens of its forms are made.
pub const FORM_COOKIE: &str = "form";

/// The pages have no inline script or style.
const HEADERS: [(HeaderName, &str); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::CACHE_CONTROL, "no-store"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
];

/// A request of someone who is signed in.
#[derive(Clone)]
pub struct Visit {
    pub(super) console: Arc<Console>,
    pub session: Arc<Session>,
    /// The page's path and query, without the token of a notice.
    pub address: String,
    /// The token of the notice, if the address had one.
    pub said: Option<String>,
}

impl Visit {
    /// Each request has a connection of its own. So a lost one needs no repair, and a role that was dropped or given
    /// another password is signed out at once.
    pub async fn begin(&self, mode: Mode) -> Result<Transaction, Trouble> {
        let Session { role, password, .. } = &*self.session;
        let login = Login::Typed { role: role.clone(), password: password.clone(), must_be_checked: false };
        Transaction::begin(&self.console, &login, mode).await
    }

    pub fn frame(&self) -> Frame {
        let notice = self.said.as_ref().and_then(|token| self.console.notices.get(token));
        let notice = notice.filter(|notice| notice.fields.sent("role") == Some(&self.session.role));
        let (session, address, said) = (Some(self.session.clone()), self.address.clone(), self.said.clone());
        Frame { session, address, said, notice, ..Frame::signed_out(&self.console) }
    }
}

pub async fn protect(State(console): State<Arc<Console>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    // The token is what protects a form. This also stops a sibling site that could plant the sign-in form's cookie.
    let is_foreign = text("sec-fetch-site").is_some_and(|site| !["same-origin", "none"].contains(&site));
    let mut response = if !console.site.answers_to(text(HOST.as_str()).unwrap_or_default()) {
        let words = "This console answers only to localhost. Behind a proxy, start it with --behind-tls-proxy.\n";
        (StatusCode::MISDIRECTED_REQUEST, words).into_response()
    } else if is_foreign && !request.method().is_safe() {
        Trouble::Forged.into_response()
    } else {
        next.run(request).await
    };
    response = frame::dress(response, || Frame::signed_out(&console));
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

pub async fn require_session(State(console): State<Arc<Console>>, mut request: Request, next: Next) -> Response {
    let address = request.uri().path_and_query().map_or("/", |address| address.as_str()).to_owned();
    let Some(cookie) = console.site.cookie(request.headers(), SESSION_COOKIE).map(str::to_owned) else {
        return Redirect::to(&links::sign_in(&address, None)).into_response();
    };
    let ended = Redirect::to(&links::sign_in(&address, Some("expired")));
    let Some(session) = console.sessions.resume(&cookie) else { return ended.into_response() };

    let (address, said) = links::without(&address, SAID);
    let visit = Visit { console: console.clone(), session, address, said: said.map(Into::into) };
    request.extensions_mut().insert(visit.clone());
    let response = next.run(request).await;
    if matches!(response.extensions().get(), Some(Trouble::SignedOut)) {
        console.sessions.end(&cookie);
        return ended.into_response();
    }
    frame::dress(response, || visit.frame())
}
