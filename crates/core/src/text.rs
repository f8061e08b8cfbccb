//! Users' text, made safe to show on a line of its own.

use std::borrow::Cow;

use crate::Hash;

/// Longer text is cut, with a hash of the whole so that two long texts that differ never look alike.
const LONGEST: usize = 400;

/// Characters that break a line, drive a terminal, reorder what follows, pass for a space, or cannot be seen.
pub(crate) fn is_unsafe(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_control();
    }
    c.is_control()
        || c.is_whitespace()
        || matches!(u32::from(c),
            0xad | 0x34f | 0x61c | 0x115f | 0x1160 | 0x17b4 | 0x17b5 | 0x180b..=0x180f | 0x200b..=0x200f
            | 0x202a..=0x202e | 0x2060..=0x206f | 0x2800 | 0x3164 | 0xfe00..=0xfe0f | 0xfeff | 0xffa0
            | 0xfff0..=0xfffc | 0x13430..=0x1343f | 0x1bca0..=0x1bca3 | 0x1d173..=0x1d17a | 0xe0000..=0xe0fff)
}

/// Invisible characters that are part of the ordinary spelling of emoji, Persian and the Indic scripts.
pub(crate) fn is_joiner(c: char) -> bool {
    matches!(c, '\u{200c}' | '\u{200d}' | '\u{fe0e}' | '\u{fe0f}')
}

/// Whether the character at this offset is a joiner in a place where it shapes its neighbours.
fn shapes_its_neighbours(text: &str, at: usize, c: char) -> bool {
    const KEYCAP: &str = "\u{fe0f}\u{20e3}";
    const FIRST_JOINING_SCRIPT: char = '\u{600}';
    let before = &text[..at];
    let before = if c == '\u{200d}' { before.strip_suffix('\u{fe0f}').unwrap_or(before) } else { before };
    let can_be_shaped = |base: char| (base >= FIRST_JOINING_SCRIPT || matches!(base, '©' | '®')) && !is_unsafe(base);
    is_joiner(c) && (before.chars().next_back().is_some_and(can_be_shaped) || text[at..].starts_with(KEYCAP))
}

/// Escapes a character as JSON does.
pub fn escape(c: char) -> String {
    match c {
        '\n' | '\r' | '\t' => c.escape_default().collect(),
        _ => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
    }
}

/// Escapes what is unsafe, and each character that `also` picks by its offset.
pub(crate) fn escaped(text: &str, also: impl Fn(usize, char) -> bool) -> Cow<'_, str> {
    let must_escape = |(at, c)| (is_unsafe(c) && !shapes_its_neighbours(text, at, c)) || also(at, c);
    if !text.char_indices().any(must_escape) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for (at, c) in text.char_indices() {
        if must_escape((at, c)) { escaped.push_str(&escape(c)) } else { escaped.push(c) }
    }
    Cow::Owned(escaped)
}

/// The text with line breaks, control characters, unusual spaces and invisible characters escaped, and nothing cut.
pub fn plain(text: &str) -> Cow<'_, str> {
    escaped(text, |_, _| false)
}

/// The offset at which a very long text is cut.
pub(crate) fn cut(text: &str) -> Option<usize> {
    if text.len() <= LONGEST { None } else { text.char_indices().nth(LONGEST).map(|(at, _)| at) }
}

/// What follows a text that is not shown whole.
pub(crate) fn size_and_hash(text: &str) -> String {
    format!(" ({} bytes, sha256 {})", text.len(), Hash::of(text.as_bytes()).short())
}

/// The text escaped, and cut if it is very long.
pub fn brief(text: &str) -> Cow<'_, str> {
    match cut(text) {
        None => plain(text),
        Some(cut) => Cow::Owned(format!("{}…{}", plain(&text[..cut]), size_and_hash(text))),
    }
}

/// What two texts share if they differ only in letter case and surrounding space.
pub fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.trim().to_ascii_lowercase();
    }
    // Going through upper case makes ß equal to ss, and the two forms of the Greek sigma equal to each other.
    text.trim().chars().flat_map(char::to_lowercase).flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
}

/// A name in a message.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", brief(text))
}

/// A value as JSON, so that 7 and "7" read differently.
pub fn value(json: &impl AsRef<str>) -> Cow<'_, str> {
    brief(json.as_ref())
}

/// A ref, with the hash in a generated one cut to twelve digits. It is not escaped.
pub(crate) fn shortened(reference: &str) -> &str {
    match reference.split_once(':') {
        Some((kind @ ("claim" | "source"), hash))
            if hash.len() == 64 && hash.bytes().all(|b| b.is_ascii_hexdigit()) =>
        {
            &reference[..kind.len() + 13]
        }
        _ => reference,
    }
}
