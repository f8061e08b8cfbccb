//! Shows texts that are read side by side so that a reader can see where they differ.

use std::{borrow::Cow, hash::BuildHasher, ops::Range, sync::Arc};

use foldhash::{HashMap, fast::RandomState};

use super::{
    Line, Rivals, Role,
    likeness::{look, shared_ends, tell_apart},
};
use crate::{
    Json, interrupt,
    text::{brief, cut, escaped, plain, size_and_hash},
};

/// How many characters are shown on each side of a difference in a long text.
const CONTEXT: usize = 60;

/// The texts of one comparison. Any that could be mistaken for another gets a spelling that shows the difference.
#[derive(Default)]
pub struct Contrast<'a> {
    spellings: HashMap<&'a str, String>,
    rivals: Option<Arc<Rivals>>,
}

impl<'a> Contrast<'a> {
    pub fn of(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut texts: Vec<&str> = texts.into_iter().inspect(|_| interrupt::check()).collect();
        let are_plain = texts.len() < 2 || texts.iter().all(|text| is_unmistakable(text));
        // A page leaves out null members, and shows what an escape of JSON stands for.
        let differ_on_a_page =
            || texts.len() > 1 && texts.iter().any(|text| text.contains(":null") || text.contains('\\'));
        let rivals = (!are_plain || differ_on_a_page()).then(|| Arc::new(Rivals::of(&texts)));
        if are_plain {
            return Self { rivals, ..Self::default() };
        }
        interrupt::sort_by(&mut texts, |a, b| a.cmp(b));
        texts.dedup();
        let mut excerpts = excerpts(&texts);
        let mut spellings = HashMap::default();
        let (mut by_look, hasher) = (HashMap::<u64, Vec<(&str, Cow<str>)>>::default(), RandomState::default());
        for text in texts {
            interrupt::check();
            let shown = excerpts.remove(text).map_or(Cow::Borrowed(text), Cow::Owned);
            by_look.entry(hasher.hash_one(look(&plain(&shown)))).or_default().push((text, shown));
        }
        for alike in by_look.into_values() {
            let shown: Vec<&str> = alike.iter().map(|(_, shown)| &**shown).collect();
            let telling = tell_apart(&shown);
            for (text, shown) in &alike {
                interrupt::check();
                let spelling = escaped(shown, |at, c| telling.has(shown, at, c));
                if shown != text {
                    spellings.insert(*text, format!("{spelling}{}", size_and_hash(text)));
                } else if alike.len() > 1 {
                    spellings.insert(*text, spelling.into_owned());
                }
            }
        }
        Self { spellings, rivals }
    }

    pub(super) fn part(&self, role: Role, text: &str) -> Line {
        let spelled = self.spellings.get(text).map_or_else(|| brief(text), |spelling| Cow::Borrowed(spelling));
        Line::of(role, text, spelled, self.rivals.clone())
    }

    pub fn text(&self, text: &str) -> Line {
        self.part(Role::Text, text)
    }

    /// A value as JSON, so that 7 and "7" read differently.
    pub fn value(&self, json: &Json) -> Line {
        self.part(Role::Value, json.as_str())
    }
}

/// Whether the text is of the usual kind, any two of which read differently as they are.
fn is_unmistakable(text: &str) -> bool {
    cut(text).is_none()
        && text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && !(text.starts_with(' ') || text.ends_with(' ') || text.contains("  "))
}

/// What to show of each long text. The texts are sorted, so the one that starts most like it is next to it.
fn excerpts<'a>(texts: &[&'a str]) -> HashMap<&'a str, String> {
    let long = texts.iter().enumerate().filter_map(|(index, text)| Some((index, *text, cut(text)?)));
    long.map(|(index, text, cut)| {
        interrupt::check();
        let neighbours = [index.checked_sub(1), Some(index + 1)].into_iter().filter_map(|index| texts.get(index?));
        let rivals = neighbours.map(|other| (other, shared_ends(&[text, other])));
        let rivals = rivals.filter(|(other, (start, _))| *start >= CONTEXT || self::cut(other).is_some());
        let mut places: Vec<usize> = rivals.flat_map(|(_, (start, end))| [start, text.len() - end]).collect();
        places.sort_unstable();
        let head = if places.first().is_some_and(|first| *first >= cut) { around(text, 0) } else { 0..cut };
        (text, excerpt(text, head, places.into_iter().map(|place| around(text, place))))
    })
    .collect()
}

fn around(text: &str, place: usize) -> Range<usize> {
    let before: usize = text[..place].chars().rev().take(CONTEXT).map(char::len_utf8).sum();
    let after: usize = text[place..].chars().take(CONTEXT).map(char::len_utf8).sum();
    place - before..place + after
}

/// The head and the later parts of the text, with an ellipsis for each gap.
fn excerpt(text: &str, head: Range<usize>, parts: impl Iterator<Item = Range<usize>>) -> String {
    let mut end = head.end;
    let mut shown = text[head].to_owned();
    for part in parts {
        if part.end > end {
            shown.extend((part.start > end).then_some('…'));
            shown.push_str(&text[part.start.max(end)..part.end]);
            end = part.end;
        }
    }
    shown.extend((end < text.len()).then_some('…'));
    shown
}
