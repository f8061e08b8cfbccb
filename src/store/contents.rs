//! `credence.contents`: what people and applications wrote for an event, which an erasure destroys.

use std::collections::BTreeSet;

use credence_core::{Json, history::Decision, journal::Content};
use serde::{Serialize, de::DeserializeOwned};

use super::{CaseId, as_owner};
use crate::{
    error::Result,
    pg::{self, Sql},
};

pub struct Stored {
    pub content: Content,
    /// For a guarded row, the number and type of each column when it was recorded. No hash covers this.
    pub columns: Option<String>,
}

impl Stored {
    /// Gives the value a fresh salt.
    pub fn new(value: &impl Serialize) -> Result<Self> {
        Ok(Self { content: Content::new(pg::random_bytes(), value)?, columns: None })
    }

    pub fn hash(&self) -> String {
        self.content.hash().to_string()
    }

    pub fn value(&self) -> &Json {
        &self.content.value
    }

    /// None if it has another shape, which `credence_verify` reports.
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        self.content.value.decode("content").ok()
    }

    /// The caller must have the rights of the store's owner.
    pub(super) fn insert(&self, case_id: &CaseId, seq: i64) -> Result<()> {
        let sql = "INSERT INTO credence.contents (case_id, seq, salt, content, columns) VALUES ($1, $2, $3, $4, $5)";
        let (Content { salt, value }, columns) = (&self.content, Sql::text_or_null(self.columns.as_deref()));
        pg::execute(sql, &[case_id.sql(), Sql::Bigint(seq), Sql::Text(salt), Sql::json(value), columns])
    }
}

/// As it is stored, unchecked.
pub fn get(case_id: &CaseId, seq: i64) -> Result<Option<Stored>> {
    let sql = "SELECT salt, content, columns FROM credence.contents WHERE case_id = $1 AND seq = $2";
    let read = |row: &pg::Row| {
        Ok(Stored { content: Content { salt: row.at(0).string(), value: row.at(1).json()? }, columns: row.string(2) })
    };
    as_owner(|| pg::query_one(sql, &[case_id.sql(), Sql::Bigint(seq)], read))
}

/// A decision's recorded columns, as they were last amended. None if they were erased.
pub fn last_row(case_id: &CaseId, decision: &Decision) -> Result<Option<Json>> {
    let seq = decision.amended.as_ref().map_or(decision.seq, |(seq, _)| *seq);
    Ok(get(case_id, seq)?.and_then(|last| last.value().members().remove("row")))
}

/// The events of the case for which there is a row.
pub fn seqs(case_id: &CaseId) -> Result<BTreeSet<i64>> {
    let sql = "SELECT seq FROM credence.contents WHERE case_id = $1";
    as_owner(|| pg::query_all(sql, &[case_id.sql()], |row| Ok(row.at(0).bigint()))).map(BTreeSet::from_iter)
}
