//! Signing in and out. The database checks the password.

use std::sync::Arc;

use askama::Template;
use axum::{
    Extension, Form,
    extract::{Query, State},
    http::{HeaderMap, header::SET_COOKIE},
    response::{IntoResponse, Redirect, Response},
};
use credence_core::text::quoted;
use credence_report::html;
use serde::Deserialize;

use super::{
    Console,
    frame::Frame,
    gate::{FORM_COOKIE, SESSION_COOKIE, Visit},
    links,
    pages::render,
    sessions::{Session, check_token, csrf_token, new_token},
    transaction::{Mode, Transaction},
    trouble::Trouble,
};
use crate::database::Login;

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage<'a> {
    frame: Frame,
    csrf_token: &'a str,
    next: &'a str,
    role: &'a str,
    message: Option<&'a str>,
    checks_passwords: bool,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Fields {
    csrf_token: String,
    next: String,
    why: String,
    role: String,
    password: String,
}

fn page(console: &Console, fields: &Fields, message: Option<&str>) -> Result<Response, Trouble> {
    let Fields { csrf_token, next, role, .. } = fields;
    let (frame, checks_passwords) = (Frame::signed_out(console), console.site.checks_passwords);
    render(SignInPage { frame, csrf_token, next, role, message, checks_passwords })
}

pub async fn show(
    State(console): State<Arc<Console>>,
    headers: HeaderMap,
    Query(mut fields): Query<Fields>,
) -> Result<impl IntoResponse, Trouble> {
    fields.csrf_token = console.site.cookie(&headers, FORM_COOKIE).map_or_else(new_token, str::to_owned);
    let message = match &*fields.why {
        "expired" => Some("Your sign-in has ended. Sign in again to go on."),
        "unsaved" => Some("Your sign-in had ended, so the form was not saved. Sign in again. What you typed is kept."),
        _ => None,
    };
    Ok(([(SET_COOKIE, console.site.set_cookie(FORM_COOKIE, &fields.csrf_token))], page(&console, &fields, message)?))
}

pub async fn sign_in(
    State(console): State<Arc<Console>>,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Result<Response, Trouble> {
    // There is no sign-in yet, so the form's token is the browser's secret itself.
    let browser = console.site.cookie(&headers, FORM_COOKIE).ok_or(Trouble::Forged)?;
    check_token(browser, &fields.csrf_token)?;
    let role = fields.role.trim();
    let session =
        Session { role: role.into(), password: fields.password.clone(), csrf_token: csrf_token(browser, role) };
    if let Err(trouble) = admit(&console, &session).await {
        eprintln!("sign-in of role {} failed: {trouble}", quoted(role));
        return Ok((trouble.status(), page(&console, &fields, Some(&trouble.to_string()))?).into_response());
    }
    console.site.cookie(&headers, SESSION_COOKIE).inspect(|earlier| console.sessions.end(earlier));
    let cookie = console.site.set_cookie(SESSION_COOKIE, &console.sessions.start(session));
    Ok(([(SET_COOKIE, cookie)], Redirect::to(links::own_page(&fields.next))).into_response())
}

async fn admit(console: &Console, session: &Session) -> Result<(), Trouble> {
    let (role, password) = (session.role.clone(), session.password.clone());
    if role.is_empty() || role.contains('\0') || password.contains('\0') {
        return Err(Trouble::SignedOut);
    }
    let attempt =
        console.throttle.admit(&role, &session.csrf_token).map_err(|wait| Trouble::TooSoon(wait.as_secs() + 1))?;
    let login = Login::Typed { role, password, must_be_checked: console.site.checks_passwords };
    let admitted = Transaction::begin(console, &login, Mode::Read).await.map(drop);
    if !matches!(admitted, Err(Trouble::SignedOut)) {
        console.throttle.give_back(attempt);
    }
    admitted.inspect(|()| console.throttle.trust(&session.csrf_token))
}

pub async fn sign_out(
    State(console): State<Arc<Console>>,
    Extension(visit): Extension<Visit>,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Result<impl IntoResponse, Trouble> {
    check_token(&visit.session.csrf_token, &fields.csrf_token)?;
    console.site.cookie(&headers, SESSION_COOKIE).inspect(|cookie| console.sessions.end(cookie));
    console.presence.leave_all(&visit.session);
    let forget = [(SET_COOKIE, console.site.set_cookie(SESSION_COOKIE, ""))];
    Ok((forget, Redirect::to("/sign-in")))
}
