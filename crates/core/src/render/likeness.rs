//! Which texts look alike, and by which characters they differ.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use crate::{interrupt, text::is_joiner};

/// The lengths of the start and of the end that all the texts share. The two never overlap.
pub fn shared_ends(texts: &[&str]) -> (usize, usize) {
    fn shared(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
        a.zip(b).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
    }
    let (first, others) = (texts[0], texts[1..].iter());
    let start = others.clone().map(|other| shared(first.chars(), other.chars())).min().unwrap_or(first.len());
    let end = others.map(|other| shared(first[start..].chars().rev(), other[start..].chars().rev())).min();
    (start, end.unwrap_or(0))
}

/// What the text looks like, by Unicode's table of confusable characters. Texts with one look can be mistaken.
pub fn look(text: &str) -> Vec<char> {
    // An accent that composes with no letter may be drawn on top of another, or not at all.
    let is_stray_accent =
        |c: char| matches!(u32::from(c), 0x300..=0x36f | 0x1ab0..=0x1aff | 0x1dc0..=0x1dff | 0xfe20..=0xfe2f);
    let has_no_glyph = |c: char| matches!(u32::from(c), 0xe000..=0xf8ff | 0xf0000..);
    let spaced = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let visible = spaced.chars().filter(|c| !is_joiner(*c)).nfkc().filter(|c| !is_stray_accent(*c));
    let visible: String = visible.map(|c| if has_no_glyph(c) { char::REPLACEMENT_CHARACTER } else { c }).collect();
    let mut look: Vec<char> = unicode_security::skeleton(&visible).collect();
    // The marks on one letter are drawn alike in any order, and however often each is repeated.
    look.chunk_by_mut(|a, b| is_combining_mark(*a) && is_combining_mark(*b)).for_each(<[char]>::sort_unstable);
    look.dedup_by(|a, b| a == b && is_combining_mark(*a));
    look
}

/// The characters that make the difference among texts that look alike.
#[derive(Debug)]
pub struct Telling {
    shared_ends: (usize, usize),
    characters: HashSet<char>,
}

impl Telling {
    /// Whether the character at this offset of one of the texts is among them.
    pub fn has(&self, text: &str, at: usize, c: char) -> bool {
        (self.shared_ends.0..text.len() - self.shared_ends.1).contains(&at) && self.characters.contains(&c)
    }
}

pub fn tell_apart(texts: &[&str]) -> Telling {
    let (start, end) = shared_ends(texts);
    let middle = |text: &str| start..text.len() - end;

    let distinct: HashSet<&str> = texts.iter().copied().collect();
    let counts: HashSet<_> = distinct.iter().map(|text| count_doubtful(&text[middle(text)])).collect();
    // Where two texts have the same characters in another order, no one character is the difference.
    let printable = |text: &&str| text.chars().filter(char::is_ascii_graphic).collect::<String>();
    let is_reordered = counts.len() < distinct.len() && {
        let unordered = distinct.iter().map(|text| (printable(text), count_doubtful(text)));
        unordered.collect::<HashSet<_>>().len() < distinct.len()
    };
    let mut texts_with_count = HashMap::<(char, usize), usize>::default();
    for (c, count) in counts.iter().flatten() {
        *texts_with_count.entry((*c, *count)).or_default() += 1;
    }
    let telling = texts_with_count.into_iter().filter(|(_, texts)| is_reordered || *texts < counts.len());
    Telling { shared_ends: (start, end), characters: telling.map(|((c, _), _)| c).collect() }
}

/// How often the text has each character that an escape would make clearer.
fn count_doubtful(text: &str) -> BTreeMap<char, usize> {
    interrupt::check();
    let mut counts = BTreeMap::new();
    for c in text.chars().filter(|c| !c.is_ascii_graphic() || *c == '\\') {
        *counts.entry(c).or_default() += 1;
    }
    counts
}
