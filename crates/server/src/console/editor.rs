//! Lets a person edit a JSON value without seeing JSON: each number, text and yes or no in it is a field.

use std::collections::BTreeMap;

use credence_core::{Json, render::Line};

use super::{
    form::{Fields, with_plain_line_ends},
    numbers::{TWO_READINGS, number},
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
        match typed {
            "" => Err(refused(&field.label, "must not be empty.")),
            _ if field.is_number => number(typed, field.text.parse().ok()).map_err(|why| refused(&field.label, why)),
            _ if field.is_yes_or_no => Ok(Json::of(&(typed == "true"))),
            _ if part.is_null() => guessed(&field.label, typed),
            _ => Ok(Json::of(typed)),
        }
    })
}

/// Chooses a type for a value that has none yet. Digits with a leading zero or with spaces are a code, such as a
/// telephone number, and so are text. So are digits in double quotes, which are saved without the quotes.
pub fn guessed(label: &str, typed: &str) -> Result<Json, Trouble> {
    let within_quotes = typed.strip_prefix(['"', '“']).and_then(|rest| rest.strip_suffix(['"', '”']));
    if let Some(text) = within_quotes.filter(|text| matches!(number(text, None), Ok(_) | Err(TWO_READINGS))) {
        return Ok(Json::of(text));
    }
    let is_code = typed.contains(' ') || typed.strip_prefix('0').is_some_and(|rest| rest.starts_with(char::is_numeric));
    match number(typed, None) {
        Ok(number) if !is_code => Ok(number),
        Err(TWO_READINGS) => Err(refused(label, TWO_READINGS)),
        _ => Ok(typed.parse().map_or_else(|_| Json::of(typed), |flag: bool| Json::of(&flag))),
    }
}

fn refused(label: &str, why: &'static str) -> Trouble {
    Trouble::refused(Line::from("“").and(Line::text(label)).and("” ").and(why))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_added_value_that_reads_as_a_number_is_one_unless_it_is_in_quotes() {
        let numbers = [("1.10", "1.1"), ("100", "100"), ("1,250.50", "1250.5"), ("1250.50", "1250.5")];
        let texts =
            [(r#""1.10""#, r#""1.10""#), ("“4.125”", r#""4.125""#), ("01.10", r#""01.10""#), (r#""a""#, r#""\"a\"""#)];
        for (typed, saved) in numbers.into_iter().chain(texts) {
            assert_eq!(guessed("Value", typed).unwrap().as_str(), saved);
        }
    }
}
