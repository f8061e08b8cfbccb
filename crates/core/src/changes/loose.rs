//! Two habits of models: writing a blank for what they have nothing to say about, and writing JSON inside a string.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, SeqAccess, Visitor},
};

use crate::{Error, Json, Result, canonical::check_limits, interrupt};

/// Whether a value has nothing in it but nulls and blank strings.
pub(super) fn is_blank(value: &Json) -> bool {
    serde_json::from_str::<Blank>(value.as_str()).is_ok()
}

/// The JSON that a string spells, if it starts as an object or a list does, or is `null`. Otherwise the value itself.
pub(super) fn within_string(place: &str, value: Json) -> Result<Json> {
    let text = if value.as_str().starts_with('"') { value.decode(place)? } else { String::new() };
    if !text.trim().starts_with(['{', '[']) && text.trim() != "null" {
        return Ok(value);
    }
    Json::parse(&text).map_err(|cause| match cause {
        Error::Limit(cause) => Error::Limit(format!("{place}: {cause}")),
        cause => Error::Invalid(format!("{place} is a string with {cause}")),
    })
}

/// Reads a detail, which may be any value. A string that holds a JSON object is taken as that object, and a string that
/// starts like one but is malformed is refused.
pub fn object_or_as_given(place: &str, value: Json) -> Result<Json> {
    let starts_object = |text: String| {
        text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with(['"', '}']))
    };
    if !(value.as_str().starts_with('"') && value.decode(place).is_ok_and(starts_object)) {
        return Ok(value);
    }
    // The caller has checked the string, which says nothing of the object's depth.
    let object = within_string(place, value)?;
    check_limits(object.as_bytes(), || place.into()).map(|()| object)
}

/// Deserialising this fails at the first value that is not blank.
struct Blank;

impl<'de> Deserialize<'de> for Blank {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        interrupt::check();
        deserializer.deserialize_any(Blank)
    }
}

impl<'de> Visitor<'de> for Blank {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a blank")
    }

    fn visit_unit<E>(self) -> std::result::Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> std::result::Result<Self, E> {
        if text.trim().is_empty() { Ok(self) } else { Err(E::custom("not blank")) }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> std::result::Result<Self, A::Error> {
        while items.next_element::<Blank>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> std::result::Result<Self, A::Error> {
        while members.next_entry::<IgnoredAny, Blank>()?.is_some() {}
        Ok(self)
    }
}
