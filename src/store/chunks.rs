//! One case's rows of `credence.chunks`.

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use credence_core::{
    Hash,
    chunk::{ChunkStore, Snapshot, Tree},
    text::quoted,
};

use super::{CaseId, as_owner, journal, relation};
use crate::{
    error::{Error, Result},
    pg::{self, Probe, Sql},
};

/// How much of what was read is kept for the next snapshot of the same call.
const KEPT_BYTES: usize = 64 << 20;
/// How many chunks one INSERT stores.
const BATCH: usize = 16;
/// The position of the column `body` in the table.
const BODY: usize = 2;

/// Reads at the active snapshot, and lives no longer than one call.
pub struct CaseChunks<'a> {
    case_id: &'a CaseId,
    index: Probe,
    kept: Option<RefCell<HashMap<Hash, Vec<u8>>>>,
    kept_bytes: Cell<usize>,
    since_erasure: OnceCell<Result<Option<HashSet<Hash>>>>,
}

impl<'a> CaseChunks<'a> {
    pub fn of(case_id: &'a CaseId) -> Result<Self> {
        Ok(Self {
            case_id,
            index: Probe::open(relation(c"chunks"), relation(c"chunks_pkey"), case_id)?,
            kept: None,
            kept_bytes: Cell::new(0),
            since_erasure: OnceCell::new(),
        })
    }

    /// For going through many snapshots, which share most of their chunks.
    pub fn remembering(case_id: &'a CaseId) -> Result<Self> {
        Ok(Self { kept: Some(RefCell::default()), ..Self::of(case_id)? })
    }

    /// None unless the id is that of a sound snapshot of this case.
    pub fn find(&self, id: Hash) -> Option<Snapshot<'_>> {
        Snapshot::open(self, self.case_id, id).ok().flatten()
    }

    /// Opens a snapshot that this case is known to have. None if its content was erased.
    pub fn open_unless_erased(&self, id: Hash) -> Result<Option<Snapshot<'_>>> {
        match Snapshot::open(self, self.case_id, id)? {
            None if !self.was_erased(id)? => {
                Err(credence_core::Error::Damaged(format!("the content of snapshot {id} is missing")).into())
            }
            snapshot => Ok(snapshot),
        }
    }

    /// Whether the journal accounts for this snapshot's content being gone.
    fn was_erased(&self, id: Hash) -> Result<bool> {
        let kept = self.since_erasure.get_or_init(|| journal::frozen_since_erasure(self.case_id));
        Ok(kept.as_ref().map_err(Error::clone)?.as_ref().is_some_and(|kept| !kept.contains(&id)))
    }

    pub fn open(&self, id: Hash) -> Result<Snapshot<'_>> {
        self.open_unless_erased(id)?.ok_or_else(|| {
            Error::wrong_state(format!("snapshot {id} was erased"))
                .detail(format!("The journal of case {} says when and why.", quoted(self.case_id)))
        })
    }

    pub fn has(&self, id: &Hash) -> bool {
        self.index.has(&id.0)
    }

    /// Stores the chunks that are new. The case must be locked.
    pub(super) fn save(&self, tree: &Tree) -> Result<()> {
        let mut new = tree.missing(|id| self.has(id));
        as_owner(|| {
            loop {
                match new.by_ref().take(BATCH).collect::<Vec<_>>() {
                    batch if batch.is_empty() => return Ok(()),
                    batch => self.insert(&batch)?,
                }
            }
        })
    }

    /// One plan serves a batch of any size: the rows that it does not fill are NULL.
    fn insert(&self, batch: &[(Hash, Vec<u8>)]) -> Result<()> {
        static SQL: LazyLock<String> = LazyLock::new(|| {
            let rows: Vec<_> = (1..=BATCH).map(|row| format!("(${}, ${})", 2 * row, 2 * row + 1)).collect();
            format!(
                "INSERT INTO credence.chunks (case_id, id, body) \
                 SELECT $1, * FROM (VALUES {}) AS batch (id, body) WHERE id IS NOT NULL",
                rows.join(", ")
            )
        });
        let (mut parameters, compression) = (vec![Sql::Text(self.case_id)], self.index.compression(BODY));
        parameters.extend(batch.iter().flat_map(|(id, body)| [Sql::Bytes(&id.0), Sql::Compressed(body, compression)]));
        parameters.resize(1 + 2 * BATCH, Sql::Null(pg::catalog::BYTEAOID));
        pg::execute(&SQL, &parameters)
    }
}

impl ChunkStore for CaseChunks<'_> {
    fn fetch(&self, id: &Hash) -> Option<Vec<u8>> {
        if let Some(body) = self.kept.as_ref().and_then(|kept| kept.borrow().get(id).cloned()) {
            return Some(body);
        }
        let body = self.index.read(&id.0, BODY, |body| body.bytes().into_owned())?;
        if let Some(mut kept) = self.kept.as_ref().map(RefCell::borrow_mut) {
            if self.kept_bytes.get() > KEPT_BYTES {
                kept.clear();
                self.kept_bytes.set(0);
            }
            self.kept_bytes.set(self.kept_bytes.get() + body.len());
            kept.insert(*id, body.clone());
        }
        Some(body)
    }
}
