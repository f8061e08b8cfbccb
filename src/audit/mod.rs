//! `credence_verify`: compares a case's journal, snapshots, chunks and guarded rows with each other.

mod archive;
mod content;
mod decisions;
mod export;
mod index;
mod keys;
mod outcomes;
mod selection;
mod tables;
mod unjournalled;

use std::collections::{BTreeMap, HashSet};

pub use archive::{export_to_head, moved_heads};
use credence_core::{
    diff::State,
    journal::{Checker, Entry, Frozen, Head, Problem},
    text::quoted,
    time,
};
pub use export::export;
pub use selection::cases_to_verify;
use tables::Tables;

use crate::{
    error::Result,
    pg::{self, Sql},
    store::{
        self, CaseId,
        chunks::CaseChunks,
        contents,
        journal::{self, Event},
    },
};

pub struct Verifier {
    tables: Tables,
}

impl Verifier {
    /// Everything is read at the active snapshot, so concurrent writes raise no false alarm.
    pub fn new() -> Result<Self> {
        Ok(Self { tables: Tables::load()? })
    }

    pub fn verify(&self, case_id: &CaseId, witnessed: Vec<Head>) -> Result<Vec<Problem>> {
        let (mut checker, mut problems, mut unseen) = (Checker::new(witnessed), Vec::new(), Vec::new());
        let (chunks, mut with_content) = (CaseChunks::remembering(case_id)?, contents::seqs(case_id)?);
        journal::for_each(case_id, |Event { entry, hash, .. }| {
            let stored =
                with_content.remove(&entry.seq).then(|| contents::get(case_id, entry.seq)).transpose()?.flatten();
            // A payload that cannot be read is reported below.
            let id = entry.snapshot_id.as_ref().filter(|_| entry.stores_content());
            let frozen = id.and_then(|id| Frozen::of(State::Chunked(&chunks.find(id.parse().ok()?)?)).ok());
            let content = stored.as_ref().map(|stored| &stored.content);
            let checked = checker.push(entry, hash, content, frozen.as_ref());
            problems.extend(checked.problems);
            unseen.extend(checked.decision.and_then(|decision| decisions::unseen_change(entry.seq, &decision)));
            Ok(())
        })?;
        let stray = |seq| format!("there is content for seq {seq}, which the journal does not have");
        problems.extend(with_content.into_iter().map(|seq| Problem::new(Problem::CONTENT_STRAY, stray(seq))));
        problems.extend(check_length(case_id, checker.seq())?);
        problems.extend(checker.finish());
        let expected = checker.into_expected();
        problems.extend(check_snapshot_rows(case_id, expected.taken)?);
        problems.extend(content::check(case_id, expected.stored)?);
        // The index is derived from the record, so checking it now would report the same damage twice.
        if problems.is_empty() {
            problems = index::check(case_id)?;
        }
        problems.extend(unseen);
        problems.extend(decisions::check(&self.tables, case_id, expected.decisions.values())?);
        let mut seen = HashSet::new();
        problems.retain(|found| seen.insert(found.detail.clone()));
        Ok(problems)
    }

    /// Finds the decided rows that bypassed their guard, each with the case that it names. Call it after the last
    /// `verify`.
    pub fn finish(self, only: Option<&CaseId>) -> Vec<(Option<String>, Problem)> {
        self.tables.all.iter().flat_map(|table| unjournalled::check(table, only)).collect()
    }
}

/// A journal that lost its last rows still has valid hashes, but `credence.heads` has the `seq` that it reached.
fn check_length(case_id: &CaseId, last_seq: i64) -> Result<Option<Problem>> {
    let sql = "SELECT seq FROM credence.heads WHERE case_id = $1 AND seq > $2";
    store::as_owner(|| {
        pg::query_one(sql, &[Sql::Text(case_id), Sql::Bigint(last_seq)], |row| {
            let detail = format!("the journal ends at seq {last_seq}, but had reached seq {}", row.at(0).bigint());
            Ok(Problem::new("event_missing", detail))
        })
    })
}

fn check_snapshot_rows(case_id: &CaseId, mut taken: BTreeMap<String, Entry>) -> Result<Vec<Problem>> {
    let sql = "SELECT payload_hash, trigger, taken_at, taken_by FROM credence.snapshots WHERE case_id = $1";
    let mut problems = Vec::new();
    let compare = |row: &pg::Row| {
        let id = row.at(0).string();
        let Some(entry) = taken.remove(&id) else {
            let detail = format!("snapshot {} has no snapshot.taken in the journal", quoted(&id));
            problems.push(Problem::new("snapshot_not_journalled", detail));
            return Ok(());
        };
        let columns = [
            ("trigger", row.at(1).string(), entry.trigger.unwrap_or_default()),
            ("taken_at", time::utc(row.at(2).timestamp()), entry.at),
            ("taken_by", row.at(3).string(), entry.actor),
        ];
        for (column, stored, journalled) in columns.iter().filter(|(_, stored, journalled)| stored != journalled) {
            let (stored, journalled, seq) = (quoted(stored), quoted(journalled), entry.seq);
            let detail = format!("snapshot {id} has {column} {stored}, but seq {seq} of the journal says {journalled}");
            problems.push(Problem::new("snapshot_changed", detail));
        }
        Ok(())
    };
    store::as_owner(|| pg::query(sql, &[Sql::Text(case_id)], compare))?;
    problems.extend(taken.iter().map(|(id, entry)| {
        let detail = format!("snapshot {}, taken at seq {}, is not in credence.snapshots", quoted(id), entry.seq);
        Problem::new("snapshot_missing", detail)
    }));
    Ok(problems)
}
