//! Claims and their evidence, gathered in any order and written in the payload's.
//!
//! This is the hot path of a freeze, so the text of every claim sits in one buffer and the rest are indexes into it.

use std::{borrow::Cow, hash::BuildHasher};

use foldhash::fast::RandomState;
use hashbrown::{HashTable, hash_table::Entry};

use super::{
    Buffer, MAX_PAYLOAD_BYTES, Status, Tally,
    buffer::TooLarge,
    order::repeated_ref,
    version_for,
    writer::{ItemWriter, Written},
};
use crate::{
    Error, Result,
    canonical::check_limits,
    interrupt::{self, Cancellable},
    text::quoted,
};

/// Offsets into the buffer, which has `subject NUL key NUL ref value` for each claim. The part before the value sorts
/// bytewise into the payload's order. A detail follows the value and ends where the next row starts, so it needs no
/// offset of its own.
#[derive(Clone, Copy)]
struct Row {
    subject: u32,
    key: u32,
    reference: u32,
    value: u32,
    end: u32,
    /// The newest of the claim's links, each of which leads to the one before.
    last_link: u32,
    status: Status,
    has_sources: bool,
    has_detail: bool,
}

struct Link {
    source: u32,
    previous: u32,
}

const NO_LINK: u32 = u32::MAX;
/// The least that a claim takes in a payload beside its own text.
const CLAIM_FRAME_BYTES: usize = r#"{"key":"","ref":"","status":"assumed","subject":"","value":}"#.len();

/// The least that the claims and their distinct sources will take in the payload. Checking that against the limit
/// bounds what is gathered, long before anything is written.
#[derive(Default)]
struct LeastSize(usize);

impl LeastSize {
    #[inline]
    fn add(&mut self, bytes: usize) -> Written {
        self.0 += bytes;
        if self.0 > MAX_PAYLOAD_BYTES { Err(TooLarge) } else { Ok(()) }
    }
}

#[derive(Default)]
pub struct ClaimSet {
    text: Buffer,
    rows: Vec<Row>,
    /// Hashes are kept beside the indexes, so that growing the table never goes back to the text.
    by_ref: HashTable<(u32, u32)>,
    sources: Vec<Box<str>>,
    source_bytes: usize,
    by_source: HashTable<(u32, u32)>,
    links: Vec<Link>,
    last_linked_row: usize,
    least_size: LeastSize,
    has_details: bool,
    hasher: RandomState,
}

fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl ClaimSet {
    /// Adds a claim whose `value` is canonical. No text may hold U+0000, which PostgreSQL cannot store.
    /// `has_sources` says whether evidence is recorded.
    pub fn add(
        &mut self,
        reference: &str,
        (subject, key): (&str, &str),
        status: Status,
        value: &[u8],
        has_sources: bool,
    ) -> Result<()> {
        check_limits(value, || format!("the value of claim {}", quoted(reference)))?;
        self.least_size.add(CLAIM_FRAME_BYTES + subject.len() + key.len() + reference.len() + value.len())?;
        let mut append = |part: &[u8], ends_with_nul: bool| {
            let start = self.text.len() as u32;
            self.text.push(part)?;
            if ends_with_nul {
                self.text.push(b"\0")?;
            }
            Ok::<_, TooLarge>(start)
        };
        let row = Row {
            subject: append(subject.as_bytes(), true)?,
            key: append(key.as_bytes(), true)?,
            reference: append(reference.as_bytes(), false)?,
            value: append(value, false)?,
            end: self.text.len() as u32,
            last_link: NO_LINK,
            status,
            has_sources,
            has_detail: false,
        };
        self.rows.push(row);
        Ok(())
    }

    /// Gives the claim added last a detail, which is `canonical`. JSON's null is no detail, as SQL's NULL is none.
    pub fn set_detail(&mut self, canonical: &[u8]) -> Result<()> {
        let Some(row) = self.rows.last_mut().filter(|row| !row.has_detail) else {
            return Err(Error::Invalid("a detail must follow its claim, and a claim has only one".into()));
        };
        if canonical == b"null" {
            return Ok(());
        }
        let reference = row.reference(&self.text);
        check_limits(canonical, || format!("the detail of claim {}", quoted(&String::from_utf8_lossy(reference))))?;
        self.least_size.add(canonical.len())?;
        self.text.push(canonical)?;
        (row.has_detail, self.has_details) = (true, true);
        Ok(())
    }

    pub(super) fn version(&self) -> u32 {
        version_for(self.has_details)
    }

    /// Refuses a repeated ref among the claims added since the last call. Indexing many at once sizes the table once,
    /// and lets the processor overlap its cache misses.
    pub(super) fn index_refs(&mut self) -> Result<()> {
        let Self { text, rows, by_ref, hasher, .. } = self;
        by_ref.reserve(rows.len() - by_ref.len(), |entry| widen(entry.0));
        for batch in rows[by_ref.len()..].chunks(64) {
            interrupt::check();
            let mut hashes = [0; 64];
            batch.iter().zip(&mut hashes).for_each(|(row, hash)| *hash = hasher.hash_one(row.reference(text)) as u32);
            for (row, hash) in batch.iter().zip(hashes) {
                let (reference, index) = (row.reference(text), by_ref.len() as u32);
                let same =
                    |&(other, row): &(u32, u32)| other == hash && rows[row as usize].reference(text) == reference;
                match by_ref.entry(widen(hash), same, |entry| widen(entry.0)) {
                    Entry::Occupied(_) => return Err(repeated_ref("claim", &String::from_utf8_lossy(reference))),
                    Entry::Vacant(slot) => slot.insert((hash, index)),
                };
            }
        }
        Ok(())
    }

    /// Adds evidence for a claim added before. Evidence for any other claim is not in force, and gives false.
    pub fn link(&mut self, claim_ref: &str, source_ref: &str) -> Result<bool> {
        let Some(row) = self.row_of(claim_ref)? else { return Ok(false) };
        if size_of_val(&self.links[..]) >= MAX_PAYLOAD_BYTES {
            return Err(TooLarge.into());
        }
        self.last_linked_row = row;
        let source = self.intern(source_ref)?;
        let previous = std::mem::replace(&mut self.rows[row].last_link, self.links.len() as u32);
        self.links.push(Link { source, previous });
        Ok(true)
    }

    pub fn has(&mut self, claim_ref: &str) -> Result<bool> {
        Ok(self.row_of(claim_ref)?.is_some())
    }

    #[inline]
    fn row_of(&mut self, claim_ref: &str) -> Result<Option<usize>> {
        if self.by_ref.len() < self.rows.len() {
            self.index_refs()?;
        }
        Ok(self.find(claim_ref))
    }

    pub fn refs(&self) -> impl ExactSizeIterator<Item = Cow<'_, str>> {
        self.rows.iter().map(|row| String::from_utf8_lossy(row.reference(&self.text)))
    }

    fn find(&self, reference: &str) -> Option<usize> {
        let is_it = |row: &Row| row.reference(&self.text) == reference.as_bytes();
        // Evidence is mostly written along with its claim, and so arrives in much the same order.
        let next = self.last_linked_row + 1;
        if self.rows.get(next).is_some_and(is_it) {
            return Some(next);
        }
        let hash = self.hasher.hash_one(reference.as_bytes()) as u32;
        let found = self.by_ref.find(widen(hash), |&(other, row)| other == hash && is_it(&self.rows[row as usize]));
        found.map(|entry| entry.1 as usize)
    }

    fn intern(&mut self, source_ref: &str) -> std::result::Result<u32, TooLarge> {
        let hash = self.hasher.hash_one(source_ref) as u32;
        let same = |&(other, source): &(u32, u32)| other == hash && &*self.sources[source as usize] == source_ref;
        match self.by_source.entry(widen(hash), same, |entry| widen(entry.0)) {
            Entry::Occupied(known) => Ok(known.get().1),
            Entry::Vacant(slot) => {
                let with_quotes_and_comma = source_ref.len() + 3;
                self.least_size.add(with_quotes_and_comma)?;
                self.source_bytes += with_quotes_and_comma;
                self.sources.push(source_ref.into());
                Ok(slot.insert((hash, self.sources.len() as u32 - 1)).get().1)
            }
        }
    }

    /// Every source behind a claim, unsorted.
    pub fn source_refs(&self) -> Vec<String> {
        self.sources.iter().cancellable().map(|source| source.to_string()).collect()
    }

    /// About how long the claims are once written.
    pub(super) fn size_hint(&self) -> usize {
        let a_source = self.source_bytes / self.sources.len().max(1);
        let a_frame = if self.has_details { 86 } else { 76 };
        self.text.len() + a_frame * self.rows.len() + a_source * self.links.len()
    }

    pub(super) fn write(&self, writer: &mut ItemWriter, tally: &mut Tally) -> Written {
        let (mut sources, mut tally) = (Vec::new(), tally.counter());
        for (_, index) in self.in_order() {
            let row = &self.rows[index as usize];
            self.sources_of(row, &mut sources);
            let part = |start: u32, end: u32| &self.text[start as usize..end as usize];
            tally.add(part(row.subject, row.reference), row.status, part(row.value, row.end));
            writer.item(part(row.subject, row.reference), |out| {
                if row.has_detail {
                    let end = self.rows.get(index as usize + 1).map_or(self.text.len() as u32, |next| next.subject);
                    out.push(b"{\"detail\":")?;
                    out.push(part(row.end, end))?;
                    out.push(b",\"key\":")?;
                } else {
                    out.push(b"{\"key\":")?;
                }
                out.push_string(part(row.key, row.reference - 1))?;
                out.push(b",\"ref\":")?;
                out.push_string(part(row.reference, row.value))?;
                if row.has_sources {
                    out.push(b",\"sources\":[")?;
                    for (position, source) in sources.iter().cancellable().enumerate() {
                        if position > 0 {
                            out.push(b",")?;
                        }
                        out.push_string(source.as_bytes())?;
                    }
                    out.push(b"]")?;
                }
                out.push(b",\"status\":\"")?;
                out.push(row.status.name().as_bytes())?;
                out.push(b"\",\"subject\":")?;
                out.push_string(part(row.subject, row.key - 1))?;
                out.push(b",\"value\":")?;
                out.push(part(row.value, row.end))?;
                out.push(b"}")
            })?;
        }
        tally.end_group();
        Ok(())
    }

    fn sources_of<'a>(&'a self, row: &Row, sources: &mut Vec<&'a str>) {
        sources.clear();
        let link = |index: u32| self.links.get(index as usize);
        for link in std::iter::successors(link(row.last_link), |later| link(later.previous)).cancellable() {
            sources.push(&self.sources[link.source as usize]);
        }
        if sources.len() > 1 {
            interrupt::sort_by(sources, Ord::cmp);
            sources.dedup();
        }
    }

    /// The rows' indexes in payload order. Most comparisons are settled by sixteen bytes kept beside the index, taken
    /// from just past the prefix that all rows share.
    fn in_order(&self) -> Vec<([u64; 2], u32)> {
        let sort_key = |row: &Row| &self.text[row.subject as usize..row.value as usize];
        let Some(first) = self.rows.first().map(sort_key) else { return Vec::new() };
        let shared = self.rows.iter().cancellable().fold(first.len(), |shared, row| {
            first[..shared].iter().zip(sort_key(row)).take_while(|(a, b)| a == b).count()
        });
        let abbreviate = |key: &[u8]| {
            let bytes =
                key.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|i| *key.get(i).unwrap_or(&0)));
            let wide = u128::from_be_bytes(bytes);
            [(wide >> 64) as u64, wide as u64]
        };
        let mut order: Vec<_> =
            self.rows.iter().cancellable().map(|row| abbreviate(&sort_key(row)[shared..])).zip(0u32..).collect();
        let wide = |halves: [u64; 2]| u128::from(halves[0]) << 64 | u128::from(halves[1]);
        interrupt::sort_by(&mut order, |a, b| wide(a.0).cmp(&wide(b.0)));
        for ties in order.chunk_by_mut(|a, b| a.0 == b.0).filter(|ties| ties.len() > 1) {
            interrupt::sort_by(ties, |a, b| sort_key(&self.rows[a.1 as usize]).cmp(sort_key(&self.rows[b.1 as usize])));
        }
        order
    }
}

impl Row {
    fn reference<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        &text[self.reference as usize..self.value as usize]
    }
}
