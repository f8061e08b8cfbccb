//! Lets a person edit a JSON value without seeing JSON: each number, text and yes or no in it is a field.

use std::collections::BTreeMap;

use credence_core::{Json, render::Line};

use super::{
    form::{Fields, with_plain_line_ends},
    trouble::Trouble,
};

/// The parts of a value past these stay as they are.
const MOST_FIELDS: usize = 200;

pub struct Field {
    pub name: String,
    /// Such as `payee › name`. It is `Value` for a value that has no parts.
    pub label: String,
    pub text: String,
    pub is_yes_or_no: bool,
    pub is_number: bool,
}

pub fn fields(value: &Json) -> Vec<Field> {
    let mut all = Vec::new();
    let collect = &mut |field, part: &Json| {
        all.push(field);
        Ok(part.clone())
    };
    _ = walk(value, "", &mut 0, collect);
    all
}

/// The value with what the person typed. Each part keeps its type, and one that was not touched keeps its bytes.
pub fn edited(value: &Json, sent: &Fields) -> Result<Json, Trouble> {
    walk(value, "", &mut 0, &mut |field, part| {
        let Some(typed) = sent.sent(&field.name).map(str::trim).filter(|typed| *typed != field.text.trim()) else {
            return Ok(part.clone());
        };
        let refuse = |why: &'static str| Trouble::refused(Line::from("“").and(Line::text(&field.label)).and(why));
        match typed {
            "" => Err(refuse("” must not be empty.")),
            _ if field.is_number => number(typed, !field.text.contains('.'))
                .ok_or_else(|| refuse("” must be a number, such as 50000 or 1,250.50.")),
            _ if field.is_yes_or_no => Ok(Json::of(&(typed == "true"))),
            _ if part.is_null() => Ok(guessed(typed)),
            _ => Ok(Json::of(typed)),
        }
    })
}

/// For a value that has no type yet. A leading zero marks a code, such as an account number.
pub fn guessed(typed: &str) -> Json {
    let is_code = typed.starts_with('0') && typed != "0" && !typed.starts_with("0.");
    number(typed, true).filter(|_| !is_code && !typed.contains(' ')).unwrap_or_else(|| Json::of(typed))
}

type Visitor<'a> = &'a mut dyn FnMut(Field, &Json) -> Result<Json, Trouble>;

fn walk(value: &Json, path: &str, count: &mut usize, visit: Visitor) -> Result<Json, Trouble> {
    let mut within = |name: &str, part: &Json| match path {
        _ if part.is_null() => Ok(Json::null()),
        "" => walk(part, name, count, visit),
        _ => walk(part, &format!("{path} › {name}"), count, visit),
    };
    if value.is_object() {
        let members = value.members().into_iter().map(|(name, part)| within(&name, &part).map(|part| (name, part)));
        return Ok(Json::of(&members.collect::<Result<BTreeMap<_, _>, _>>()?));
    }
    if let Ok(items) = value.decode::<Vec<Json>>("list") {
        let items = items.iter().zip(1..).map(|(item, place): (_, usize)| within(&place.to_string(), item));
        return Ok(Json::of(&items.collect::<Result<Vec<_>, _>>()?));
    }
    *count += 1;
    let field = Field {
        name: format!("value-{count}"),
        label: if path.is_empty() { "Value" } else { path }.into(),
        text: with_plain_line_ends(&value.as_text().unwrap_or_default()),
        is_yes_or_no: ["true", "false"].contains(&value.as_str()),
        is_number: matches!(value.as_bytes()[0], b'-' | b'0'..=b'9'),
    };
    if *count > MOST_FIELDS { Ok(value.clone()) } else { visit(field, value) }
}

/// Takes a currency sign, and commas or spaces between thousands. It refuses what two countries would read differently:
/// `12,5`, and `50.000` in place of a whole number.
fn number(typed: &str, was_whole: bool) -> Option<Json> {
    let (sign, rest) = typed.strip_prefix(['-', '−']).map_or(("", typed), |rest| ("-", rest));
    let rest = rest.trim_matches(|c: char| c.is_whitespace() || "$£€¥₹".contains(c));
    let (whole, decimals) = rest.split_once('.').unwrap_or((rest, ""));
    let groups = Vec::from_iter(whole.split(|c: char| c == ',' || c == '\'' || c.is_whitespace()));
    let is_grouped =
        groups.len() == 1 || ((1..=3).contains(&groups[0].len()) && groups[1..].iter().all(|it| it.len() == 3));
    let is_doubtful = was_whole && decimals.len() == 3 && (1..=3).contains(&whole.len()) && whole != "0";
    let digits = groups.concat();
    let is_number = !(digits.is_empty() && decimals.is_empty())
        && [&digits, decimals].concat().bytes().all(|it| it.is_ascii_digit());
    let digits = format!("{:0>1}", digits.trim_start_matches('0'));
    Json::parse(&format!("{sign}{digits}.{decimals}0")).ok().filter(|_| is_number && is_grouped && !is_doubtful)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_as_people_write_it() {
        for typed in ["50000", "50,000", "50 000", "50\u{202f}000", "£50,000", "50000.00", "50'000 €", "050000"] {
            assert_eq!(number(typed, true), Some(Json::of(&50000)), "{typed}");
        }
        assert_eq!(number("−$1,250.50", true).unwrap().as_str(), "-1250.5");
        assert_eq!(number("4.125", false).unwrap().as_str(), "4.125");
        for typed in ["50.000", "12,5", "50k", "1e5", "5,00,0", ".", "£", "1.2.3", "--1"] {
            assert_eq!(number(typed, true), None, "{typed}");
        }
    }

    #[test]
    fn a_new_value_is_a_number_only_if_it_cannot_be_a_code() {
        let guesses = ["1,200", "0.5", "007", "555 123 456", "yes"].map(|typed| guessed(typed).as_str().to_owned());
        assert_eq!(guesses, ["1200", "0.5", "\"007\"", "\"555 123 456\"", "\"yes\""]);
    }
}
