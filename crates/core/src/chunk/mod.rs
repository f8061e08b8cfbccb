//! Payloads as trees of content-defined chunks, so that snapshots of a case share whatever did not change.
//!
//! A chunk is named by the hash of its body, and is one of:
//!
//! - a *leaf*: a run of one field's items, as a canonical JSON array;
//! - a *branch*: the byte 1, then the ids of its children.
//!
//! Each recorded field has one tree, and the *manifest*, stored under the payload's own hash, lists their roots.
//! The chunks at height 0 are *segments*, and a segment holds whole (subject, key) groups: skipping one that two
//! snapshots share can never hide a sibling claim. A segment is a leaf, or a small tree of its own for a huge group.

mod manifest;
mod snapshot;
mod tree;

pub(crate) use snapshot::Leaves;
pub use snapshot::Snapshot;
pub use tree::Tree;

use crate::Hash;

const BRANCH: u8 = 1;

/// Where one case's chunks are kept. What it returns is checked against its hash before use.
pub trait ChunkStore {
    fn fetch(&self, id: &Hash) -> Option<Vec<u8>>;
}

impl<S: std::hash::BuildHasher> ChunkStore for std::collections::HashMap<Hash, Vec<u8>, S> {
    fn fetch(&self, id: &Hash) -> Option<Vec<u8>> {
        self.get(id).cloned()
    }
}

/// A chunk, and how many levels of branches lie between it and the segments.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Root {
    id: Hash,
    height: u8,
}

/// The root of each field that is recorded.
type Roots = [Option<Root>; 8];

/// The children of a branch; None for anything else.
fn children(body: &[u8]) -> Option<impl Iterator<Item = Hash> + '_> {
    match body.split_first().map(|(tag, ids)| (*tag, ids.as_chunks::<32>())) {
        Some((BRANCH, (ids, []))) => Some(ids.iter().copied().map(Hash)),
        _ => None,
    }
}
