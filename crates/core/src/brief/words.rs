//! A brief as text for a prompt.

use std::borrow::Cow;

use super::{Answer, Brief, Rival};
use crate::{
    Json,
    interrupt::Cancellable,
    payload::{Autonomy, Status},
    render::{Names, phrases},
    text::{brief, plain, quoted},
};

/// A number with a higher exponent is a magnitude, and would fill the prompt with zeros.
const HIGHEST_EXPONENT_IN_FULL: usize = 100;

const SCOPE_NOTE: &str = "Only the answers and unknowns within your scope are shown, and the case has others. \
    A misspelled subject or key shows nothing.";

/// Oversight comes first. Each line starts with our own words, so users' text cannot pose as one.
pub fn render(case: &Brief) -> String {
    let mut lines = oversight(case);
    lines.push(format!("Case {}, state {}", quoted(&case.case_id), case.hash.short()));
    lines.extend(case.is_partial.then(|| SCOPE_NOTE.into()));
    let answers = case.answers.iter().cancellable().flat_map(answer).collect();
    lines.extend(section("Answers", Some(answers)));
    lines.extend(section("Unknowns", case.unknowns.as_deref().map(|unknowns| items("Unknown", unknowns))));
    lines.extend(section("Obligations", case.obligations.as_deref().map(|owed| items("Owed", owed))));
    if case.not_recorded.iter().any(|name| name == "sources") {
        lines.extend(section("Sources", None));
    }
    lines.join("\n")
}

fn oversight(case: &Brief) -> Vec<String> {
    let holds = case.holds.as_deref().unwrap_or_default();
    let held = match case.held {
        Some(false) if holds.is_empty() => "Not held.",
        None if holds.is_empty() => "Oversight is not recorded, so the case may be held. Do not decide.",
        _ => "HELD. Do not decide: stop, and wait until a person releases the case.",
    };
    let mut lines = vec![held.to_owned()];
    lines.extend(phrases::each(holds, &Names::default()).map(|hold| format!("  Held {hold}")));
    lines.extend(case.autonomy.map(|autonomy| {
        let meaning = match autonomy {
            Autonomy::Permitted => "you may act without a person",
            Autonomy::Denied => "do not act without a person",
            Autonomy::Undetermined => "nobody has said that you may act without a person",
        };
        format!("Autonomy is {}: {meaning}.", autonomy.name())
    }));
    lines.extend(case.blockers.iter().flatten().cancellable().map(|reason| format!("  Blocked: {}", brief(reason))));
    lines
}

pub(crate) fn section(heading: &str, lines: Option<Vec<String>>) -> Vec<String> {
    match lines {
        None => vec![format!("{heading}: not recorded, so there may be some")],
        Some(lines) if lines.is_empty() => vec![format!("{heading}: none")],
        Some(lines) => [format!("{heading}:")].into_iter().chain(lines).collect(),
    }
}

fn items<T: phrases::Phrase>(label: &str, items: &[T]) -> Vec<String> {
    let names = Names::default();
    let phrases = phrases::each(items, &names).zip(items).cancellable();
    phrases.map(|(phrase, item)| format!("  {label}: {phrase} [{}]", plain(item.reference()))).collect()
}

fn answer(answer: &Answer) -> Vec<String> {
    let group = phrases::group(&answer.subject, &answer.key);
    let first = match answer.tied {
        true => format!("  Tied: {group} has no single answer"),
        false => {
            let assertion = assertion(&answer.value, answer.status, &answer.sources, &answer.refs.join(", "));
            format!("  Answer: {group} = {assertion}")
        }
    };
    let rival = |label: &str, rival: &Rival| {
        format!("    {label}: {}", assertion(&rival.value, rival.status, &rival.sources, &rival.reference))
    };
    let tie = answer.tie.iter().cancellable().map(|claim| rival("One claim", claim));
    let weaker = answer.weaker.iter().cancellable().map(|claim| rival("A weaker claim disagrees", claim));
    [first].into_iter().chain(tie).chain(weaker).collect()
}

/// A value is never cut, since a decision will be recorded as having read it.
fn assertion(value: &Json, status: Status, sources: &Option<Vec<String>>, refs: &str) -> String {
    let sources: Vec<_> = sources.iter().flatten().cancellable().map(|label| plain(label)).collect();
    let from = if sources.is_empty() { String::new() } else { format!(", from {}", sources.join(" and ")) };
    format!("{} ({}){from} [{}]", whole(value), status.name(), plain(refs))
}

/// A value that a model may have to copy: escaped, and never cut.
pub fn whole(value: &Json) -> String {
    plain(&with_numbers_in_full(value)).into()
}

/// The canonical form gives a number of more than 21 digits an exponent, and a model would miscopy an account number.
fn with_numbers_in_full(value: &Json) -> String {
    let (mut is_in_string, mut is_escaped) = (false, false);
    let ends_token = |c| {
        is_in_string ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        !is_in_string && matches!(c, '[' | ']' | '}' | ',' | ':' | '-')
    };
    let tokens = value.as_str().split_inclusive(ends_token).cancellable();
    tokens.map(|token| in_full(token).map_or(Cow::Borrowed(token), Cow::Owned)).collect()
}

/// None unless the token is a number with a positive exponent. What follows the number is kept.
fn in_full(token: &str) -> Option<String> {
    let (mantissa, rest) = token.split_once("e+").filter(|_| token.starts_with(|c: char| c.is_ascii_digit()))?;
    let end = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let exponent = rest.strip_suffix(end)?.parse().ok().filter(|exponent| *exponent <= HIGHEST_EXPONENT_IN_FULL)?;
    let (first, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let (whole, fraction) = fraction.split_at(fraction.len().min(exponent));
    let point = if fraction.is_empty() { "" } else { "." };
    Some(format!("{first}{whole:0<exponent$}{point}{fraction}{end}"))
}
