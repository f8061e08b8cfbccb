//! Reads a stored payload, checking each chunk against its hash.

use foldhash::{HashMap, HashSet};

use super::{ChunkStore, Root, Roots, children, manifest};
use crate::{
    Error, Hash, Result,
    interrupt::Cancellable,
    payload::{Buffer, Field, write_document},
};

/// Far above any tree that a payload within the size limit can have.
const MAX_HEIGHT: u8 = 64;

/// A stored payload of which only the manifest has been read.
#[derive(Clone, Copy)]
pub struct Snapshot<'a> {
    id: Hash,
    case_id: &'a str,
    version: u32,
    roots: Roots,
    store: &'a dyn ChunkStore,
}

impl<'a> Snapshot<'a> {
    pub(super) fn new(id: Hash, case_id: &'a str, version: u32, roots: Roots, store: &'a dyn ChunkStore) -> Self {
        Self { id, case_id, version, roots, store }
    }

    /// None if the store has no manifest under this id.
    pub fn open(store: &'a dyn ChunkStore, case_id: &'a str, id: Hash) -> Result<Option<Self>> {
        let Some(body) = store.fetch(&id) else { return Ok(None) };
        let (version, roots) = manifest::decode(&id, case_id, &body)
            .ok_or_else(|| Error::Damaged(format!("the manifest of snapshot {id} does not match its hash")))?;
        Ok(Some(Self::new(id, case_id, version, roots, store)))
    }

    pub fn id(&self) -> Hash {
        self.id
    }

    pub fn case_id(&self) -> &'a str {
        self.case_id
    }

    /// The payload's version.
    pub fn version(&self) -> u32 {
        self.version
    }

    pub fn records(&self, field: Field) -> bool {
        self.roots[field as usize].is_some()
    }

    /// Whether both record the field with the same content, or neither records it.
    pub fn shares(&self, other: &Snapshot, field: Field) -> bool {
        self.roots[field as usize] == other.roots[field as usize]
    }

    /// The whole canonical form, checked against the snapshot's id.
    pub fn canonical(&self) -> Result<Vec<u8>> {
        let recorded = Field::ALL.into_iter().filter(|field| self.records(*field));
        let text = write_document(Buffer::default(), self.case_id, self.version, recorded, |field, out| {
            self.write_items(out, self.root(field))
        })?;
        if Hash::of(&text) != self.id {
            return Err(Error::Damaged(format!("the content of snapshot {} does not match its hash", self.id)));
        }
        Ok(text)
    }

    /// The field's items as a JSON array, or None if it is not recorded.
    pub fn items(&self, field: Field) -> Result<Option<Vec<u8>>> {
        self.roots[field as usize].map(|root| self.array([root.id])).transpose()
    }

    /// Gives `visit` the field's items in order, a small JSON array at a time.
    pub fn for_each_leaf(&self, field: Field, visit: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.roots[field as usize].map_or(Ok(()), |root| self.walk(&root.id, 0, visit))
    }

    /// Each side's items, as JSON arrays, without those in segments that both sides have, which are never read.
    /// None unless both sides record the field.
    pub fn unshared(&self, other: &Snapshot, field: Field) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
        self.unshared_segments(other, field)?.map(|[a, b]| Ok((self.array(a)?, other.array(b)?))).transpose()
    }

    /// The same items, a leaf at a time. A leaf that a huge group has on both sides is read once.
    pub(crate) fn unshared_leaves(&self, other: &Snapshot, field: Field) -> Result<Option<Leaves>> {
        let Some(segments) = self.unshared_segments(other, field)? else { return Ok(None) };
        let (mut leaves, mut places) = (Leaves::default(), HashMap::default());
        for ((snapshot, segments), side) in [self, other].into_iter().zip(segments).zip(&mut leaves.sides) {
            let mut pending: Vec<_> = segments.into_iter().rev().map(|id| (id, 0)).collect();
            while let Some((id, depth)) = pending.pop() {
                if let Some(place) = places.get(&id) {
                    side.push(*place);
                    continue;
                }
                let body = snapshot.chunk(&id, depth)?;
                if let Some(below) = children(&body).map(Vec::from_iter) {
                    pending.extend(below.into_iter().rev().map(|id| (id, depth + 1)));
                } else {
                    side.push(*places.entry(id).or_insert(leaves.bodies.len()));
                    leaves.bodies.push(body);
                }
            }
        }
        Ok(Some(leaves))
    }

    fn unshared_segments(&self, other: &Snapshot, field: Field) -> Result<Option<[Vec<Hash>; 2]>> {
        let (Some(a), Some(b)) = (self.roots[field as usize], other.roots[field as usize]) else { return Ok(None) };
        let (mut a, mut b) = (Frontier::at(a), Frontier::at(b));
        loop {
            if a.height == b.height {
                a.drop_shared(&mut b);
            }
            match a.height.max(b.height) {
                0 => return Ok(Some([a.ids, b.ids])),
                top if top == a.height && top == b.height => (a, b) = (self.descend(a)?, other.descend(b)?),
                top if top == a.height => a = self.descend(a)?,
                _ => b = other.descend(b)?,
            }
        }
    }

    fn root(&self, field: Field) -> Option<Hash> {
        self.roots[field as usize].map(|root| root.id)
    }

    fn descend(&self, frontier: Frontier) -> Result<Frontier> {
        let mut ids = Vec::new();
        for id in &frontier.ids {
            ids.extend(children(&self.chunk(id, 0)?).ok_or_else(|| self.damaged(id, "is malformed"))?);
        }
        Ok(Frontier { ids, height: frontier.height - 1 })
    }

    fn array(&self, ids: impl IntoIterator<Item = Hash>) -> Result<Vec<u8>> {
        let mut out = Buffer::default();
        out.push(b"[")?;
        self.write_items(&mut out, ids)?;
        out.push(b"]")?;
        Ok(out.into_bytes())
    }

    fn write_items(&self, out: &mut Buffer, ids: impl IntoIterator<Item = Hash>) -> Result<()> {
        let start = out.len();
        let mut append = |leaf: &[u8]| {
            out.push(if out.len() > start { b"," } else { b"" })?;
            Ok(out.push(&leaf[1..leaf.len() - 1])?)
        };
        ids.into_iter().try_for_each(|id| self.walk(&id, 0, &mut append))
    }

    fn walk(&self, id: &Hash, depth: u8, visit: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let body = self.chunk(id, depth)?;
        match children(&body) {
            Some(mut ids) => ids.try_for_each(|id| self.walk(&id, depth + 1, visit)),
            None if matches!(body[..], [b'[', .., b']']) => visit(&body),
            None => Err(self.damaged(id, "is malformed")),
        }
    }

    fn chunk(&self, id: &Hash, depth: u8) -> Result<Vec<u8>> {
        match self.store.fetch(id) {
            None => Err(self.damaged(id, "is missing")),
            Some(body) if Hash::of(&body) != *id => Err(self.damaged(id, "does not match its hash")),
            Some(_) if depth > MAX_HEIGHT => Err(self.damaged(id, "lies too deep")),
            Some(body) => Ok(body),
        }
    }

    fn damaged(&self, chunk: &Hash, how: &str) -> Error {
        Error::Damaged(format!("chunk {chunk} of snapshot {} {how}", self.id))
    }
}

/// Some leaves of two snapshots: each as a JSON array, and for each side the places of its own, in order.
#[derive(Default)]
pub(crate) struct Leaves {
    pub bodies: Vec<Vec<u8>>,
    pub sides: [Vec<usize>; 2],
}

/// The chunks of one tree, all at one height and in order, that may still differ from the other tree.
struct Frontier {
    ids: Vec<Hash>,
    height: u8,
}

impl Frontier {
    fn at(root: Root) -> Self {
        Self { ids: vec![root.id], height: root.height }
    }

    fn drop_shared(&mut self, other: &mut Self) {
        let mine: HashSet<Hash> = self.ids.iter().copied().cancellable().collect();
        let shared: HashSet<Hash> = other.ids.extract_if(.., |id| mine.contains(id)).collect();
        self.ids.retain(|id| !shared.contains(id));
    }
}
