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
use serde::Deserialize;

use super::{
    Console,
    frame::Frame,
    gate::{SESSION_COOKIE, Visit},
    links,
    pages::render,
    sessions::{check_token, new_token},
    transaction::{Mode, Transaction},
    trouble::Trouble,
};
use crate::database::Login;

/// There is no session yet, so the form's token is checked against a cookie of its own.
const FORM_COOKIE: &str = "form";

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
        "unsaved" => Some("Your sign-in had ended, so the form was not saved. Sign in, and send it again."),
        _ => None,
    };
    Ok(([(SET_COOKIE, console.site.set_cookie(FORM_COOKIE, &fields.csrf_token))], page(&console, &fields, message)?))
}

pub async fn sign_in(
    State(console): State<Arc<Console>>,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Result<Response, Trouble> {
    check_token(console.site.cookie(&headers, FORM_COOKIE).ok_or(Trouble::Forged)?, &fields.csrf_token)?;
    let (role, password) = (fields.role.clone(), fields.password.clone());
    let admitted = if role.is_empty() || role.contains('\0') || password.contains('\0') {
        Err(Trouble::SignedOut("the role is empty, or the role or the password has a zero byte".into()))
    } else {
        let login = Login::Typed { role, password, must_be_checked: console.site.checks_passwords };
        Transaction::begin(&console, &login, Mode::Read).await.map(drop)
    };
    if let Err(trouble) = admitted {
        eprintln!("sign-in of role {} failed: {trouble}", quoted(&fields.role));
        // The server's own words could tell a stranger which roles exist, or where the server is.
        let message = match trouble {
            Trouble::SignedOut(_) => "The database did not accept this role and password.".into(),
            Trouble::Lost(_) => "The database cannot be reached. Try again in a moment.".into(),
            _ => trouble.to_string(),
        };
        return Ok((trouble.status(), page(&console, &fields, Some(&message))?).into_response());
    }
    console.site.cookie(&headers, SESSION_COOKIE).inspect(|earlier| console.sessions.end(earlier));
    let cookie = console.site.set_cookie(SESSION_COOKIE, &console.sessions.start(fields.role, fields.password));
    Ok(([(SET_COOKIE, cookie)], Redirect::to(links::own_page(&fields.next))).into_response())
}

pub async fn sign_out(
    State(console): State<Arc<Console>>,
    Extension(visit): Extension<Visit>,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Result<impl IntoResponse, Trouble> {
    check_token(&visit.session.csrf_token, &fields.csrf_token)?;
    console.site.cookie(&headers, SESSION_COOKIE).inspect(|cookie| console.sessions.end(cookie));
    let forget = [(SET_COOKIE, console.site.set_cookie(SESSION_COOKIE, ""))];
    Ok((forget, Redirect::to("/sign-in")))
}
