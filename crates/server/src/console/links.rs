//! The address of each page. A case id goes in the query, since a browser would rewrite one such as `..` in a path.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
pub const CASE_PAGES: [&str; 7] = ["/case", "/decision", "/proposal", "/correct", "/compare", "/verify", "/report"];

pub fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn case(case_id: &str) -> String {
    format!("/case?case={}", encoded(case_id))
}

pub fn decision(case_id: &str, seq: i64) -> String {
    format!("/decision?case={}&seq={seq}", encoded(case_id))
}

pub fn proposal(case_id: &str, seq: i64) -> String {
    format!("/proposal?case={}&seq={seq}", encoded(case_id))
}

/// Any other page of a case.
pub fn of(page: &str, case_id: &str) -> String {
    format!("/{page}?case={}", encoded(case_id))
}

pub fn sign_in(next: &str, why: Option<&str>) -> String {
    format!("/sign-in?next={}{}", encoded(own_page(next)), why.map(|why| format!("&why={why}")).unwrap_or_default())
}

/// The address if it is a page of the console, and otherwise home. A link must not send people elsewhere.
pub fn own_page(address: &str) -> &str {
    let path = address.split('?').next().unwrap_or_default();
    let is_page = ["/queue", "/next", "/cases"].contains(&path) || CASE_PAGES.contains(&path);
    if is_page && address.bytes().all(|byte| byte.is_ascii_graphic()) { address } else { "/" }
}

/// The address without this parameter, and the value that it had, still encoded.
pub fn without<'a>(address: &'a str, name: &str) -> (String, Option<&'a str>) {
    let Some((path, query)) = address.split_once('?') else { return (address.into(), None) };
    let value = |pair: &'a str| pair.strip_prefix(name)?.strip_prefix('=');
    let rest = Vec::from_iter(query.split('&').filter(|pair| !pair.is_empty() && value(pair).is_none())).join("&");
    (if rest.is_empty() { path.into() } else { format!("{path}?{rest}") }, query.split('&').find_map(value))
}

pub fn with(address: &str, name: &str, value: impl ToString) -> String {
    let (address, _) = without(address, name);
    format!("{address}{}{name}={}", if address.contains('?') { '&' } else { '?' }, encoded(&value.to_string()))
}
