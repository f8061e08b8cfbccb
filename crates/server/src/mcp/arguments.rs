//! A call's arguments, as models write them. Numbers and nested values stay text, so that no digit is lost.

use std::{collections::HashMap, fmt};

use credence_core::{
    Hash,
    text::{brief, folded, quoted},
};
use serde::{
    Deserializer,
    de::{Error as _, IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{
    failure::{Failure, STALE},
    options::Fixed,
};

pub struct Arguments<'a> {
    names: &'static [&'static str],
    given: HashMap<String, &'a str>,
}

impl<'a> Arguments<'a> {
    pub fn parse(json: &'a str, names: &'static [&'static str]) -> Result<Self, Failure> {
        if !json.starts_with('{') {
            return Err(Failure::bad_argument("the arguments must be a JSON object"));
        }
        let parsed = serde_json::Deserializer::from_str(json).deserialize_map(Self { names, given: HashMap::new() });
        parsed.map_err(Failure::bad_argument)
    }

    /// The argument as JSON text.
    pub fn json(&self, name: &str) -> Result<&'a str, Failure> {
        self.given.get(name).copied().ok_or_else(|| missing(name))
    }

    /// None if it is blank. A number, such as an id, is taken as its digits.
    pub fn optional(&self, name: &str) -> Result<Option<String>, Failure> {
        let text = match self.given.get(name) {
            None => return Ok(None),
            Some(json) if json.starts_with('"') => serde_json::from_str(json)
                .map_err(|cause| Failure::bad_argument(format!("{name} is not valid Unicode: {cause}")))?,
            Some(json) if json.bytes().all(|byte| byte.is_ascii_digit()) => json.to_string(),
            Some(json) => return Err(Failure::bad_argument(format!("{name} must be a string, not {}", brief(json)))),
        };
        Ok(Some(text).filter(|text: &String| !text.trim().is_empty()))
    }

    pub fn required(&self, name: &str) -> Result<String, Failure> {
        self.optional(name)?.ok_or_else(|| missing(name))
    }

    pub fn case_id(&self, fixed: &Fixed) -> Result<String, Failure> {
        match (self.optional("case_id")?, &fixed.case) {
            (Some(given), Some(only)) if given != *only => {
                Err(Failure::not_allowed(format!("you may work only on case {}", quoted(only))))
            }
            (given, only) => given.or_else(|| only.clone()).ok_or_else(|| missing("case_id")),
        }
    }

    pub fn outcome(&self, fixed: &Fixed) -> Result<String, Failure> {
        let given = self.required("outcome")?;
        if fixed.outcomes.is_empty() {
            return Ok(given.trim().into());
        }
        one_of("outcome", &given, &fixed.outcomes).map(Into::into)
    }

    /// A model may copy the whole line, or take the short id from the top of the text.
    pub fn read(&self) -> Result<String, Failure> {
        let refusal = |fault: &str| format!("read is {fault}; call read_case, and pass the 64 digits on its last line");
        let read = self.optional("read")?.ok_or_else(|| Failure::bad_argument(refusal("missing")))?;
        let id = read.trim().trim_start_matches("read:").parse::<Hash>();
        id.map(|id| id.to_string()).map_err(|_| Failure::new(STALE, refusal("not the id of a read")))
    }

    /// The text of an object, which may have come inside a string.
    pub fn detail(&self) -> Result<Option<String>, Failure> {
        let text = match self.given.get("detail") {
            Some(json) if !json.starts_with('"') => Some(json.to_string()),
            _ => self.optional("detail")?,
        };
        let Some(text) = text.filter(|text| !["null", "[]"].contains(&text.trim())) else { return Ok(None) };
        match serde_json::from_str::<IgnoredAny>(&text) {
            Ok(_) if text.trim_start().starts_with('{') => Ok(Some(text)),
            _ => Err(Failure::bad_argument(format!(
                "detail must be a JSON object, such as {{\"amount\": 180000}}, not {}",
                brief(&text)
            ))),
        }
    }
}

/// The choice that was meant, in its own spelling.
pub fn one_of<'c>(name: &str, given: &str, choices: &'c [impl AsRef<str>]) -> Result<&'c str, Failure> {
    let meant = folded(given);
    choices.iter().map(AsRef::as_ref).find(|choice| folded(choice) == meant).ok_or_else(|| {
        let choices = Vec::from_iter(choices.iter().map(|choice| quoted(choice.as_ref()))).join(", ");
        Failure::bad_argument(format!("{name} must be one of {choices}, not {}", quoted(given)))
    })
}

fn missing(name: &str) -> Failure {
    Failure::bad_argument(format!("{name} is missing or blank"))
}

impl<'a> Visitor<'a> for Arguments<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((name, value)) = members.next_entry::<String, &RawValue>()? {
            if value.get() == "null" {
                continue;
            }
            // A model that has a case in hand passes its id to every tool.
            if name != "case_id" && !self.names.contains(&&*name) {
                let known = self.names.join(", ");
                return Err(A::Error::custom(format!("unknown argument {}; this tool takes {known}", quoted(&name))));
            }
            if self.given.insert(name.clone(), value.get()).is_some_and(|first| first != value.get()) {
                return Err(A::Error::custom(format!("{name} is given twice")));
            }
        }
        Ok(self)
    }
}
