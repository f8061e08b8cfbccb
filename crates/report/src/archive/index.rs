//! The index of an archive's report, and the further pages of its lists.

use askama::Template;
use credence_core::render::phrases::count;

use super::{
    Card, Checked,
    card::{HASH_DIGITS, Tally},
};
use crate::{html, page::css_string, proof};

pub const INDEX: &str = "index.html";
/// A longer list goes on in further pages, so that a browser needs no room for all of it.
const CASES_ON_A_PAGE: usize = 2500;
const MOST_FAULTS: usize = 500;

/// Whether an archive's report could have a file of this name.
pub fn is_page(name: &str) -> bool {
    let Some((start, end)) = name.strip_suffix(".html").and_then(|stem| stem.rsplit_once('-')) else {
        return name == INDEX;
    };
    let is_case = start.starts_with("case-") && end.len() == HASH_DIGITS && end.chars().all(|c| c.is_ascii_hexdigit());
    is_case || (LISTS.iter().any(|list| list.file == start) && end.parse::<usize>().is_ok())
}

struct ListName {
    file: &'static str,
    title: &'static str,
}

const LISTS: [ListName; 2] = [
    ListName { file: "notable-cases", title: "Cases that stand out" },
    ListName { file: "other-cases", title: "Other cases" },
];

impl ListName {
    fn page(&self, number: &usize) -> String {
        format!("{}-{number}.html", self.file)
    }
}

/// The cases of an archive, in the order of [`LISTS`].
#[derive(Default)]
pub struct Catalogue {
    lists: [Vec<Card>; 2],
    tally: Tally,
}

impl Catalogue {
    pub fn of(mut cards: Vec<Card>) -> Self {
        let mut catalogue = Self::default();
        cards.sort_by(|a, b| natural_key(&a.case_id).cmp(natural_key(&b.case_id)).then(a.case_id.cmp(&b.case_id)));
        for card in cards {
            catalogue.tally.add(card.tally);
            catalogue.lists[usize::from(!card.stands_out)].push(card);
        }
        catalogue
    }

    /// The pages of each list after its first, which the index has.
    pub fn sheets(&self) -> impl Iterator<Item = Sheet<'_>> {
        self.lists.iter().zip(&LISTS).flat_map(|(list, name)| {
            list.chunks(CASES_ON_A_PAGE).zip(1..).skip(1).map(move |(cards, number)| Sheet { name, number, cards })
        })
    }
}

/// Orders runs of digits as numbers, so that `loan-9` comes before `loan-10`.
fn natural_key(text: &str) -> impl Iterator<Item = (u8, usize, &[u8])> {
    text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|run| {
        let digits = &run[run.iter().take_while(|byte| **byte == b'0').count()..];
        if run[0].is_ascii_digit() { (b'0', digits.len(), digits) } else { (run[0].to_ascii_lowercase(), 0, &[][..]) }
    })
}

/// A further page of a long list. Its `Display` writes the HTML.
#[derive(Template)]
#[template(path = "archive/sheet.html")]
pub struct Sheet<'a> {
    name: &'static ListName,
    number: usize,
    cards: &'a [Card],
}

impl Sheet<'_> {
    /// The name of its file.
    pub fn page(&self) -> String {
        self.name.page(&self.number)
    }
}

/// Its `Display` writes the HTML.
#[derive(Template)]
#[template(path = "archive/index.html")]
pub struct Index<'a> {
    /// The archive's name.
    pub file: &'a str,
    pub checked: Checked<'a>,
    pub catalogue: &'a Catalogue,
}

fn first_page(list: &[Card]) -> &[Card] {
    list.chunks(CASES_ON_A_PAGE).next().unwrap_or_default()
}
