//! What a person sent, and what became of it.
//!
//! A page has one form, so any button sends all that was typed on it. Whatever is not saved comes back with the notice.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use credence_core::{Hash, Json, render::Line};

use super::{Console, links, sessions::new_token, transaction::Transaction, trouble::Trouble};

/// The parameter that has a notice's token. Each tab so gets its own notice, and keeps it through a sign-in.
pub const SAID: &str = "said";
/// The fields that the page fills in, and not the person.
const OURS: [&str; 8] = ["csrf_token", "role", "page", "action", "once", "read", "seen", "warned"];

#[derive(Clone, Default)]
pub struct Fields(BTreeMap<String, String>);

impl Fields {
    pub fn new(sent: BTreeMap<String, String>) -> Self {
        Self(sent.into_iter().map(|(name, text)| (name, with_plain_line_ends(&text))).collect())
    }

    pub fn sent(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Trimmed, and empty if it was not sent.
    pub fn get(&self, name: &str) -> &str {
        self.sent(name).unwrap_or_default().trim()
    }

    pub fn required(&self, name: &str, otherwise: &'static str) -> Result<&str, Trouble> {
        Some(self.get(name)).filter(|text| !text.is_empty()).ok_or_else(|| Trouble::refused(otherwise))
    }

    pub fn typed(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, text)| (&**name, &**text)).filter(|(name, _)| !OURS.contains(name))
    }

    /// A hash that stays the same when a form is sent again, even from a newer page. That works because the field
    /// `once` stays with what was typed until that is saved.
    pub fn fingerprint(&self) -> String {
        let action = self.get("action").trim_end_matches(":next");
        let subject = ["case", "seq"].map(|name| links::without(self.get("page"), name).1);
        let whole = ([self.get("csrf_token"), self.get("once"), action], subject, Vec::from_iter(self.typed()));
        Hash::of(Json::of(&whole).as_bytes()).to_string()
    }

    /// Whether saving the form saves this field. A hold saves only its reason, and the rest stays as it was typed.
    fn is_used_up(&self, name: &str) -> bool {
        if self.is_about_holds() { name == "reason" && self.get("action") == "hold" } else { name != "reason" }
    }

    pub fn is_about_holds(&self) -> bool {
        self.get("action") == "hold" || self.get("action").starts_with("release:")
    }
}

/// A browser sends each line break as CR LF, whatever the page had.
pub fn with_plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

#[derive(Clone)]
pub struct Notice {
    pub is_saved: bool,
    pub text: Line,
    pub fields: Fields,
    pub since: Instant,
}

impl Notice {
    /// Keeps it, and gives the address at which `page` shows it.
    pub fn posted_on(self, page: &str, console: &Console) -> String {
        let (token, bytes) = (new_token(), self.fields.0.iter().map(|(name, text)| name.len() + text.len() + 64).sum());
        console.notices.put(token.clone(), self, bytes);
        links::with(page, SAID, token)
    }

    /// Whether the notice should still be shown. Without the script its token stays in the address, and "The case is
    /// now held" must not be repeated when it may no longer be true.
    pub fn is_news(&self) -> bool {
        !self.is_saved || self.since.elapsed() < Duration::from_secs(60)
    }

    pub fn used_up(&self) -> impl Iterator<Item = &str> {
        self.fields.typed().map(|(name, _)| name).filter(|name| self.is_saved && self.fields.is_used_up(name))
    }

    pub fn unsaved(&self) -> impl Iterator<Item = (&str, &str)> {
        self.fields.typed().filter(|(name, _)| !(self.is_saved && self.fields.is_used_up(name)))
    }
}

/// The last event that a form wrote. It is noted just before the commit, whose answer may be lost. The form was saved
/// if the journal has this event.
#[derive(Clone)]
pub struct Receipt {
    pub case_id: String,
    pub seq: i64,
    pub hash: String,
}

impl Receipt {
    /// What to tell the person, if this very form has been saved.
    pub async fn find(console: &Console, db: &Transaction, fields: &Fields) -> Result<Option<Line>, Trouble> {
        let Some(Self { case_id, seq, hash }) = console.receipts.get(&fields.fingerprint()) else {
            return Ok(None);
        };
        let sql = "SELECT FROM credence.events WHERE case_id = $1 AND seq = $2::bigint AND hash = $3";
        // It may be read much later, so it says nothing of how the case stands.
        let text = Line::from("What you sent for ").and(Line::text(&case_id)).and(" is saved, once.");
        Ok(db.rows(sql, &[&case_id, &seq.to_string(), &hash]).await?.first().map(|_| text))
    }
}
