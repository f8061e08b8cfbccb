//! Writes users' text as HTML. Nothing is cut, JSON is shown as nested lists, and strings are shown as plain text.
//!
//! Each text is isolated and has its own direction, so that right-to-left text reads rightly, and cannot swap a before
//! with its after.

use askama::filters::{Escaper, Html, Safe};
use credence_core::{
    Json,
    render::{Line, Rivals, Role, escapes, is_invisible},
    text::{escape, plain},
};

pub fn words(line: &Line) -> Safe<String> {
    let mut page = Page::default();
    for (role, text, rivals) in line.parts() {
        page.rivals = rivals;
        match role {
            Role::Words => page.escaped(text),
            Role::Text => page.element("bdi", text),
            Role::Document => page.element("cite", text),
            Role::Claim => page.claim(text),
            Role::Time => page.time(text),
            Role::Value => match Json::from_canonical(text.as_bytes()) {
                Ok(value) => page.value(&value, rivals.is_some_and(|rivals| rivals.needs_nulls(&value))),
                Err(_) => page.element("b", text),
            },
        }
    }
    Safe(page.html)
}

pub fn text(text: &str) -> Safe<String> {
    let mut page = Page::default();
    page.element("bdi", text);
    Safe(page.html)
}

#[derive(Default)]
struct Page<'a> {
    html: String,
    rivals: Option<&'a Rivals>,
}

impl Page<'_> {
    fn escaped(&mut self, text: &str) {
        Html.write_escaped_str(&mut self.html, text).expect("writing to memory cannot fail");
    }

    fn element(&mut self, name: &str, text: &str) {
        self.html += &format!("<{name}{}>", if name == "bdi" { "" } else { " dir=\"auto\"" });
        let (escapes, changed) = (escapes(text, self.rivals), self.rivals.and_then(|rivals| rivals.changed_part(text)));
        let changed = changed.filter(|part| !part.is_empty());
        for (at, c) in text.char_indices() {
            let end = at + c.len_utf8();
            self.html.extend(changed.as_ref().filter(|part| part.start == at).map(|_| "<u>"));
            match escapes.contains(&at) {
                // An escape has a letter in it, which must not set the direction of the text.
                true => self.html += &format!("<code class=\"sign\" dir=\"ltr\">{}</code>", escape(c)),
                false => self.escaped(&text[at..end]),
            }
            self.html.extend(changed.as_ref().filter(|part| part.end == end).map(|_| "</u>"));
        }
        self.html += &format!("</{name}>");
    }

    fn value(&mut self, value: &Json, shows_nulls: bool) {
        let (class, when_empty, members): (_, _, Vec<(Option<String>, Json)>) = match value.as_bytes()[0] {
            b'{' => {
                let members = value.members().into_iter().filter(|(_, member)| shows_nulls || !member.is_null());
                ("members", "no details", members.map(|(name, member)| (Some(name), member)).collect())
            }
            b'[' => {
                let items = value.decode::<Vec<Json>>("list").into_iter().flatten();
                ("members list", "empty list", items.map(|item| (None, item)).collect())
            }
            b'"' => return self.string(&value.as_text().unwrap_or_default()),
            b'n' => return self.html.push_str("<i>(no value)</i>"),
            _ => return self.element("b", value.as_str()),
        };
        if members.is_empty() {
            return self.html.push_str(&format!("<i>({when_empty})</i>"));
        }
        self.html += &format!("<span class=\"{class}\">");
        for (name, member) in members {
            self.html += "<span>";
            if let Some(name) = name {
                self.element("bdi", &name);
                self.html += ": ";
            }
            self.value(&member, shows_nulls);
            self.html += "</span> ";
        }
        self.html += "</span>";
    }

    /// A string keeps its quotes only if it could otherwise pass for another value, as "7" could for 7.
    fn string(&mut self, text: &str) {
        let seen = text.replace(is_invisible, "");
        let is_like_ours = seen.starts_with('“') || (seen.starts_with('(') && seen.ends_with(')'));
        let is_plain = !(seen.is_empty() || seen.trim() != seen || is_like_ours || Json::parse(&seen).is_ok());
        self.html += if is_plain { "" } else { "“" };
        self.element("b", text);
        self.html += if is_plain { "" } else { "”" };
    }

    /// A diff cuts the label of a claim that it only refers to, so a string value may lack its closing quote.
    fn claim(&mut self, label: &str) {
        let split = |(at, _)| {
            let json = &label[at + " = ".len()..];
            Some((&label[..at], Json::parse(json).or_else(|_| Json::parse(&format!("{json}\""))).ok()?))
        };
        let is_told_apart = !escapes(label, self.rivals).is_empty();
        let Some((about, value)) = label.match_indices(" = ").find_map(split).filter(|_| !is_told_apart) else {
            return self.element("bdi", label);
        };
        self.element("bdi", about);
        self.html += " = ";
        self.value(&value, false);
    }

    /// Writes an instant like the others on the page, unless that would drop decimals that are not zero.
    fn time(&mut self, instant: &str) {
        self.html += "<span class=\"due\">";
        self.escaped(&plain(&instant.strip_suffix(".000000Z").map_or(instant.into(), |it| it.replace('T', " "))));
        self.html += "</span>";
    }
}
