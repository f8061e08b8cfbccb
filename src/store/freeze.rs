//! Puts a payload in the store, or finds that it is there.

use std::collections::BTreeSet;

use credence_core::{
    Hash, Json,
    chunk::Tree,
    diff::State,
    journal::{FreezeDetail, content::Described, kind},
    payload::{Field, Payload, Source},
    time,
};
use serde::Serialize;

use super::{
    CaseId, CaseLock, SnapshotRow, as_owner,
    chunks::CaseChunks,
    contents::Stored,
    index::sources,
    journal::{self, Event, NewEvent},
    snapshot_row,
};
use crate::{
    error::Result,
    pg::{self, Sql},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    pub id: Hash,
    payload_hash: Hash,
    case_id: String,
    trigger: String,
    taken_at: String,
    created: bool,
}

/// The descriptions of one freeze must fit in one jsonb, which can be six times as large as their text. Those that do
/// not fit wait for the next freeze.
const MOST_DESCRIBED_BYTES: usize = 40 << 20;

/// Gives the descriptions that the ledger has for some source refs.
pub type Describe<'a> = &'a dyn Fn(&[&str]) -> Result<Vec<Source>>;

/// The active snapshot must have been taken after the lock, and after [`super::index::prepare`].
pub fn store(lock: &CaseLock, payload: &Payload, trigger: &str, describe: Option<Describe>) -> Result<Receipt> {
    let (id, chunks) = (payload.id(), CaseChunks::of(lock.case_id)?);
    let earlier = snapshot_row(id)?;
    let frozen_last = journal::frozen_last(lock.case_id)?;
    // A freeze changes no standing, since a decision is compared with the ledger. But its meta can change
    // `agent_changed`, which a sweep stores.
    let needs_sweep = payload.text_of(Field::Meta).is_some();
    let event = |event| NewEvent { snapshot_id: Some(id), trigger: Some(trigger), needs_sweep, ..NewEvent::of(event) };
    let save = |name| {
        let tree = Tree::of(payload);
        let content = note_sources(lock.case_id, &tree, &chunks, frozen_last, describe)?;
        chunks.save(&tree)?;
        let detail = Json::of(&FreezeDetail::new(payload.version(), content.as_ref().map(Stored::hash)));
        lock.append(NewEvent { detail: Some(detail), content: content.as_ref(), ..event(name) })
    };
    let created = earlier.is_none();
    let first = match earlier {
        None => insert_snapshot(lock.case_id, &save(kind::TAKEN)?)?,
        Some(first) if !chunks.has(&id) => save(kind::RESTORED).map(|_| first)?,
        Some(first) if frozen_last == Some(id) => first,
        Some(first) => lock.append(event(kind::REVISITED)).map(|_| first)?,
    };
    let SnapshotRow { case_id, trigger, taken_at } = first;
    Ok(Receipt { id, payload_hash: id, case_id: case_id.to_string(), trigger, taken_at: time::utc(taken_at), created })
}

/// Indexes the sources that the payload is the first to cite. Gives the descriptions that the record lacks.
fn note_sources(
    case_id: &CaseId,
    tree: &Tree,
    chunks: &CaseChunks,
    frozen_last: Option<Hash>,
    describe: Option<Describe>,
) -> Result<Option<Stored>> {
    let added = sources::added(frozen_last.and_then(|id| chunks.find(id)).as_ref(), &tree.snapshot())?;
    let mut found = Vec::new();
    if let Some(describe) = describe {
        let mut wanted: BTreeSet<&str> = added.iter().map(String::as_str).collect();
        for known in sources::described(case_id, &Vec::from_iter(wanted.iter().copied()))? {
            wanted.remove(&*known.reference);
        }
        let mut earlier = sources::undescribed(case_id)?;
        if !earlier.is_empty() {
            let cited: Vec<String> = State::Whole(tree.payload()).list(Field::SourceRefs)?.unwrap_or_default();
            earlier.retain(|reference| cited.binary_search(reference).is_ok());
        }
        wanted.extend(earlier.iter().map(String::as_str));
        found = describe(&Vec::from_iter(wanted))?;
        let mut taken = 0;
        found.retain(|source| {
            let texts = source.kind.iter().chain(&source.uri).map(String::len).sum::<usize>();
            let with_this = taken + texts + source.meta.as_bytes().len();
            let fits = taken == 0 || with_this <= MOST_DESCRIBED_BYTES;
            taken = if fits { with_this } else { taken };
            fits
        });
    }
    let mut cited: sources::Cited = added.into_iter().map(|reference| (reference, None)).collect();
    cited.extend(found.iter().map(|source| (source.reference.clone(), Some(source.clone()))));
    sources::save(case_id, &cited)?;
    (!found.is_empty()).then(|| Stored::new(&Described::new(found))).transpose()
}

fn insert_snapshot(case_id: &CaseId, Event { entry, at, .. }: &Event) -> Result<SnapshotRow> {
    let sql = "INSERT INTO credence.snapshots (payload_hash, case_id, trigger, taken_at, taken_by) \
        VALUES ($1, $2, $3, $4, $5)";
    let (id, trigger) = (Sql::text_or_null(entry.snapshot_id.as_deref()), entry.trigger.clone().unwrap_or_default());
    let row = [id, case_id.sql(), Sql::Text(&trigger), Sql::Timestamp(*at), Sql::Text(&entry.actor)];
    as_owner(|| pg::execute(sql, &row))?;
    Ok(SnapshotRow { case_id: case_id.clone(), trigger, taken_at: *at })
}
