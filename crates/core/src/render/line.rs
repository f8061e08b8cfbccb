//! A sentence in parts, so that a page can set users' text apart from our words without parsing the sentence.

use std::{borrow::Cow, fmt, sync::Arc};

use super::Rivals;
use crate::{Json, text::brief};

/// What a part of a line is. All but `Words` are users' text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Words,
    Text,
    /// JSON.
    Value,
    /// The label of a source.
    Document,
    /// The label of a claim, which ends in ` = ` and its JSON.
    Claim,
    /// An instant, spelled as in a payload.
    Time,
}

/// A terminal or a prompt gets each part escaped, and cut if it is long. A page has room for all of it.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Part {
    role: Role,
    spelled: Cow<'static, str>,
    /// The text for a page. None if it is the same as `spelled`.
    whole: Option<Box<str>>,
    rivals: Option<Arc<Rivals>>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Line(Vec<Part>);

/// Joins string literals, strings of our own words, lines and optional lines into one [`Line`].
macro_rules! words {
    ($($part:expr),* $(,)?) => { $crate::render::Line::default()$(.and($part))* };
}
pub(super) use words;

impl Line {
    pub(super) fn of(role: Role, whole: &str, spelled: Cow<str>, rivals: Option<Arc<Rivals>>) -> Self {
        let whole = (whole != spelled).then(|| whole.into());
        Self(vec![Part { role, spelled: Cow::Owned(spelled.into()), whole, rivals }])
    }

    /// Users' text.
    pub fn text(text: &str) -> Self {
        Self::of(Role::Text, text, brief(text), None)
    }

    pub fn value(json: &Json) -> Self {
        Self::of(Role::Value, json.as_str(), brief(json.as_str()), None)
    }

    /// Makes a line that reads as this one on a page, and as `words` anywhere else.
    pub(super) fn or_briefly(mut self, words: String) -> Self {
        for part in &mut self.0 {
            let spelled = std::mem::take(&mut part.spelled);
            part.whole.get_or_insert_with(|| spelled.into());
        }
        self.and(Self::of(Role::Words, "", words.into(), None))
    }

    pub fn and(mut self, more: impl Into<Self>) -> Self {
        self.0.extend(more.into().0);
        self
    }

    pub fn join(lines: impl IntoIterator<Item = Self>, separator: &'static str) -> Self {
        lines.into_iter().reduce(|all, line| all.and(separator).and(line)).unwrap_or_default()
    }

    /// Replaces each run of our own words by what `other` gives for it.
    pub fn reworded(mut self, other: fn(&str) -> &str) -> Self {
        for part in self.0.iter_mut().filter(|part| part.role == Role::Words) {
            part.spelled = Cow::Owned(other(&part.spelled).into());
        }
        self
    }

    /// Gives a page each part, neither escaped nor cut, with the texts that it must not be mistaken for.
    pub fn parts(&self) -> impl Iterator<Item = (Role, &str, Option<&Rivals>)> {
        self.0.iter().map(|part| (part.role, part.whole.as_deref().unwrap_or(&part.spelled), part.rivals.as_deref()))
    }

    fn of_words(spelled: Cow<'static, str>) -> Self {
        Self(vec![Part { role: Role::Words, spelled, whole: None, rivals: None }])
    }
}

impl From<&'static str> for Line {
    fn from(words: &'static str) -> Self {
        Self::of_words(words.into())
    }
}

impl From<String> for Line {
    fn from(words: String) -> Self {
        Self::of_words(words.into())
    }
}

impl<T: Into<Line>> From<Option<T>> for Line {
    fn from(line: Option<T>) -> Self {
        line.map(Into::into).unwrap_or_default()
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| f.write_str(&part.spelled))
    }
}
