//! Users' text as HTML: whole, JSON as structure, and strings as text.
//!
//! Each text is isolated and has its own direction, so that right-to-left text reads rightly, and cannot swap a before
//! with its after.

use std::fmt::{self, Display, Formatter, Write};

use askama::filters::{Escaper, Html, Safe};
use credence_core::{
    Json,
    render::{Line, Rivals, Role, escapes},
};

pub fn words(line: &Line) -> Safe<impl Display> {
    Safe(fmt::from_fn(move |f| {
        line.parts().try_for_each(|(role, text, rivals)| {
            let mut page = Page { f, rivals };
            match role {
                Role::Words => Html.write_escaped_str(page.f, text),
                Role::Text => page.element("bdi", text),
                Role::Document => page.element("cite", text),
                Role::Claim => page.claim(text),
                Role::Time => page.time(text),
                Role::Value => match Json::from_canonical(text.as_bytes()) {
                    Ok(value) => page.value(&value, rivals.is_some_and(|rivals| rivals.needs_nulls(&value))),
                    Err(_) => page.element("b", text),
                },
            }
        })
    }))
}

pub fn text(text: &str) -> Safe<impl Display> {
    Safe(fmt::from_fn(move |f| Page { f, rivals: None }.element("bdi", text)))
}

struct Page<'a, 'f> {
    f: &'a mut Formatter<'f>,
    rivals: Option<&'a Rivals>,
}

impl Page<'_, '_> {
    fn element(&mut self, name: &str, text: &str) -> fmt::Result {
        write!(self.f, "<{name}{}>", if name == "bdi" { "" } else { " dir=\"auto\"" })?;
        let (escapes, changed) = (escapes(text, self.rivals), self.rivals.and_then(|rivals| rivals.changed_part(text)));
        let changed = changed.unwrap_or_default();
        for (at, c) in text.char_indices() {
            self.f.write_str(if at == changed.start && !changed.is_empty() { "<u>" } else { "" })?;
            match escapes.contains(&at) {
                // An escape has a letter in it, which must not set the direction of the text.
                true => write!(self.f, "<code class=\"sign\" dir=\"ltr\">{}</code>", escape(c))?,
                false => Html.write_escaped_char(&mut *self.f, c)?,
            }
            self.f.write_str(if at + c.len_utf8() == changed.end && !changed.is_empty() { "</u>" } else { "" })?;
        }
        write!(self.f, "</{name}>")
    }

    fn value(&mut self, value: &Json, shows_nulls: bool) -> fmt::Result {
        let members: Vec<(Option<String>, Json)> = match value.as_bytes()[0] {
            b'{' => {
                let members = value.members().into_iter().filter(|(_, member)| shows_nulls || !member.is_null());
                members.map(|(name, member)| (Some(name), member)).collect()
            }
            b'[' => value.decode::<Vec<Json>>("list").into_iter().flatten().map(|item| (None, item)).collect(),
            b'"' => return self.string(&value.as_text().unwrap_or_default()),
            b'n' => return self.f.write_str("<i>(no value)</i>"),
            _ => return write!(self.f, "<b dir=\"ltr\">{}</b>", value.as_str()),
        };
        let (class, when_empty) =
            if value.is_object() { ("members", "no details") } else { ("members list", "empty list") };
        if members.is_empty() {
            return write!(self.f, "<i>({when_empty})</i>");
        }
        write!(self.f, "<span class=\"{class}\">")?;
        for (name, member) in members {
            self.f.write_str("<span>")?;
            if let Some(name) = name {
                self.element("bdi", &name).and_then(|()| self.f.write_str(": "))?;
            }
            self.value(&member, shows_nulls).and_then(|()| self.f.write_str("</span> "))?;
        }
        self.f.write_str("</span>")
    }

    /// It keeps its quotes only if it could otherwise pass for another value, as "7" could for 7.
    fn string(&mut self, text: &str) -> fmt::Result {
        let is_plain = !text.is_empty() && text.trim() == text && !text.starts_with('“') && Json::parse(text).is_err();
        let (open, close) = if is_plain { ("", "") } else { ("“", "”") };
        self.f.write_str(open).and_then(|()| self.element("b", text)).and_then(|()| self.f.write_str(close))
    }

    /// A label only names a claim that is shown elsewhere, so its value may be cut.
    fn claim(&mut self, label: &str) -> fmt::Result {
        let split = |(at, _)| {
            let json = &label[at + " = ".len()..];
            Some((&label[..at], Json::parse(json).or_else(|_| Json::parse(&format!("{json}\""))).ok()?))
        };
        let is_told_apart = !escapes(label, self.rivals).is_empty();
        let Some((about, value)) = label.match_indices(" = ").find_map(split).filter(|_| !is_told_apart) else {
            return self.element("bdi", label);
        };
        self.element("bdi", about).and_then(|()| self.f.write_str(" = ")).and_then(|()| self.value(&value, false))
    }

    /// Like the other instants on the page, unless that would drop decimals that are not zero.
    fn time(&mut self, instant: &str) -> fmt::Result {
        let readable = instant.strip_suffix(".000000Z").map_or_else(|| instant.to_owned(), |it| it.replace('T', " "));
        self.f.write_str("<span class=\"due\">")?;
        self.element("bdi", &readable).and_then(|()| self.f.write_str("</span>"))
    }
}

/// As in JSON.
fn escape(c: char) -> impl Display {
    fmt::from_fn(move |f| match c {
        '\n' | '\r' | '\t' => c.escape_default().try_for_each(|c| f.write_char(c)),
        _ => c.encode_utf16(&mut [0; 2]).iter().try_for_each(|unit| write!(f, "\\u{unit:04x}")),
    })
}
