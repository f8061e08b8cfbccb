//! Checks a batch against its published schema, and writes each thing in it in one way.

use std::{collections::HashMap, sync::LazyLock};

use serde_json::{Value, value::RawValue};

use super::{
    Members, SCHEMA,
    loose::{is_blank, object_or_as_given, within_string},
};
use crate::{
    Error, Json, Result,
    canonical::check_limits,
    interrupt::{self, LongList},
    text, time,
};

/// How long the canonical form of a batch may be.
const MAX_BYTES: usize = 64 << 20;
/// A ref and its case's id must fit together in one entry of an index.
const MAX_REF_BYTES: usize = 1000;
/// A strict schema makes a model fill these in even where it has nothing to say.
const CHOICES: [&str; 2] = ["replace", "status"];

/// The batch without its blanks. An error names the place of what does not fit, or could not be frozen.
pub fn tidy(changes: &Json) -> Result<Json> {
    static PARSED: LazyLock<Value> = LazyLock::new(|| serde_json::from_str(SCHEMA).expect("the schema is JSON"));
    if changes.as_bytes().len() > MAX_BYTES {
        return Err(Error::Limit("changes is larger than 64 MiB; apply it in several steps".into()));
    }
    let changes = read_within("changes", changes.clone(), &PARSED)?;
    require_type("changes", &changes, &PARSED)?;
    Ok(Json::of(&members("changes", &changes, &PARSED)?))
}

/// None if it means "left out". This recurses no deeper than the schema, however deep the value is.
fn part(place: &str, name: &str, value: Json, schema: &Value) -> Result<Option<Json>> {
    interrupt::check();
    let value = read_within(place, value, schema)?;
    let is_taken_as_given = match name {
        "value" => true,
        "meta" => value.is_object(),
        // A program opens a case with {}. But a strict schema makes a model write a title of "" even when it does not
        // mean to open one, so that counts as blank.
        "open" => value.is_object() && value.members().values().all(Json::is_null),
        _ => false,
    };
    if !is_taken_as_given && is_blank(&value) || name == "replace" && value.as_str() == "false" {
        return Ok(None);
    }
    require_type(place, &value, schema)?;
    if let Some(item) = schema.get("items") {
        return list(place, &value, item);
    }
    if schema.get("properties").is_some() {
        let members = members(place, &value, schema)?;
        if !is_taken_as_given && members.iter().all(|(name, it)| CHOICES.contains(&&**name) || is_blank(it)) {
            return Ok(None);
        }
        return match names(&schema["required"]).iter().find(|name| !members.contains_key(**name)) {
            Some(name) => Err(Error::Invalid(format!("{place}.{name} is missing or blank"))),
            None => Ok(Some(Json::of(&members))),
        };
    }
    check_limits(value.as_bytes(), || place.into())?;
    match name {
        "value" | "meta" => Ok(Some(value)),
        "detail" => detail(place, value),
        _ if value.as_str().starts_with('"') => Ok(Some(Json::of(&string(place, name, &value, schema)?))),
        _ => Ok(Some(value)),
    }
}

/// Where an object or a list belongs, a string may spell it.
fn read_within(place: &str, value: Json, schema: &Value) -> Result<Json> {
    let types = names(&schema["type"]);
    let is_container = !types.contains(&"string") && matches!(types[0], "object" | "array");
    if is_container { within_string(place, value) } else { Ok(value) }
}

fn require_type(place: &str, value: &Json, schema: &Value) -> Result<()> {
    let (found, types) = (type_of(value), names(&schema["type"]));
    if types.contains(&found) {
        return Ok(());
    }
    Err(Error::Invalid(format!("{place} must be {}, not {}", with_article(types[0]), with_article(found))))
}

fn members(place: &str, object: &Json, schema: &Value) -> Result<Members> {
    let known = schema["properties"].as_object().expect("the schema is that of a closed object");
    let mut kept = Members::new();
    for (name, value) in object.members() {
        let place = format!("{place}.{}", text::brief(&name));
        match known.get(&name) {
            Some(schema) => kept.extend(part(&place, &name, value, schema)?.map(|value| (name, value))),
            None if is_blank(&value) => {}
            None => {
                let known = known.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
                return Err(Error::Invalid(format!("unknown member {place}; the members there are {known}")));
            }
        }
    }
    Ok(kept)
}

fn list(place: &str, list: &Json, schema: &Value) -> Result<Option<Json>> {
    let (mut kept, mut by_ref) = (Vec::new(), HashMap::new());
    for (index, item) in list.decode::<LongList<&RawValue>>(place)?.0.into_iter().enumerate() {
        let place = format!("{place}[{index}]");
        match part(&place, "", Json::of(item), schema)? {
            // A blank ref stays as null, so that an error about a later ref still gives the right index.
            None if schema["type"] == "string" => kept.push(Json::null()),
            None => {}
            Some(item) => {
                let reference = schema["properties"].get("ref").and_then(|_| item.members().remove("ref")?.as_text());
                if let Some(reference) = reference
                    && kept
                        .get(*by_ref.entry(reference.clone()).or_insert(kept.len()))
                        .is_some_and(|first| *first != item)
                {
                    let reference = text::quoted(&reference);
                    return Err(Error::Invalid(format!(
                        "{place}.ref repeats {reference}; give each item its own, or none"
                    )));
                }
                kept.push(item);
            }
        }
    }
    Ok((!kept.is_empty()).then(|| Json::of(&kept)))
}

fn detail(place: &str, value: Json) -> Result<Option<Json>> {
    let value = object_or_as_given(place, value)?;
    if !value.is_object() {
        return Ok(Some(value));
    }
    let mut members = value.members();
    members.retain(|_, value| !is_blank(value));
    Ok((!members.is_empty()).then(|| Json::of(&members)))
}

fn string(place: &str, name: &str, value: &Json, schema: &Value) -> Result<String> {
    let given: String = value.decode(place)?;
    let refusal = |wanted: &str| Error::Invalid(format!("{place} must be {wanted}, not {}", text::value(value)));
    match name {
        "subject" | "key" => Ok(given.trim().into()),
        "status" => {
            let (status, choices) = (given.trim().to_ascii_lowercase(), names(&schema["enum"]));
            if choices.contains(&&*status) {
                Ok(status)
            } else {
                Err(refusal(&format!("one of {}", choices.join(", "))))
            }
        }
        "dueAt" => time::from_iso(given.trim())
            .map(time::utc)
            .ok_or_else(|| refusal("an ISO 8601 date or time, such as 2031-03-01 or 2031-03-01T12:00:00Z")),
        "ref" if given.len() > MAX_REF_BYTES => {
            Err(Error::Limit(format!("{place} may have {MAX_REF_BYTES} bytes, and has {}", given.len())))
        }
        _ => Ok(given),
    }
}

/// The strings of a keyword that has one, or a list of them.
fn names(keyword: &Value) -> Vec<&str> {
    keyword.as_array().map_or(std::slice::from_ref(keyword), Vec::as_slice).iter().filter_map(Value::as_str).collect()
}

fn type_of(value: &Json) -> &'static str {
    match value.as_bytes().first() {
        Some(b'{') => "object",
        Some(b'[') => "array",
        Some(b'"') => "string",
        Some(b't' | b'f') => "boolean",
        Some(b'n') => "null",
        _ => "number",
    }
}

fn with_article(type_name: &str) -> String {
    match type_name {
        "null" => type_name.into(),
        "object" | "array" => format!("an {type_name}"),
        _ => format!("a {type_name}"),
    }
}
