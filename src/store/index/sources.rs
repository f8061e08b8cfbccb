//! `credence.cited_sources`: the sources that a case's stored snapshots cite.

use std::collections::{BTreeMap, BTreeSet};

use credence_core::{
    Hash, Json,
    chunk::Snapshot,
    diff::State,
    payload::{Field, Source},
};

use crate::{
    error::Result,
    pg::{self, Probe, Sql},
    store::{CaseId, as_owner, relation},
};

/// How many sources one statement stores.
const BATCH: usize = 1000;
/// The position of the column `description` in the table.
const DESCRIPTION: usize = 3;

/// Each ref, with its description if the record has one.
pub type Cited = BTreeMap<String, Option<Source>>;

/// The refs that a snapshot cites and an earlier one did not. What the two share is not read.
pub fn added(earlier: Option<&Snapshot>, snapshot: &Snapshot) -> credence_core::Result<Vec<String>> {
    let state = State::Chunked(snapshot);
    match earlier.map(|earlier| State::Chunked(earlier).narrowed::<String>(&state, Field::SourceRefs)) {
        Some(Ok(Some((before, mut now)))) => {
            now.retain(|reference| before.binary_search(reference).is_err());
            Ok(now)
        }
        _ => Ok(state.list(Field::SourceRefs)?.unwrap_or_default()),
    }
}

/// Adds the sources that are new, and the descriptions of those that had none.
pub fn save(case_id: &CaseId, cited: &Cited) -> Result<()> {
    let sql = "INSERT INTO credence.cited_sources AS cited \
        SELECT $1, sha256(convert_to(ref, 'UTF8')), ref, nullif(description, '')::jsonb \
        FROM unnest($2, $3) AS given (ref, description) \
        ON CONFLICT (case_id, ref_hash) DO UPDATE SET description = excluded.description \
        WHERE cited.description IS NULL AND excluded.description IS NOT NULL";
    for batch in cited.iter().collect::<Vec<_>>().chunks(BATCH) {
        let descriptions: Vec<_> = batch.iter().map(|(_, source)| source.as_ref().map(Json::of)).collect();
        let descriptions: Vec<_> = descriptions.iter().map(|json| json.as_ref().map_or("", Json::as_str)).collect();
        let refs: Vec<_> = batch.iter().map(|(reference, _)| reference.as_str()).collect();
        as_owner(|| pg::execute(sql, &[case_id.sql(), Sql::Texts(&refs), Sql::Texts(&descriptions)]))?;
    }
    Ok(())
}

fn description(value: pg::Value) -> Result<Source> {
    Ok(value.json()?.decode("description of a source")?)
}

/// Those of the sources that the case's record describes.
pub fn described(case_id: &CaseId, refs: &[&str]) -> Result<Vec<Source>> {
    if refs.is_empty() {
        return Ok(Vec::new());
    }
    let index = Probe::open(relation(c"cited_sources"), relation(c"cited_sources_pkey"), case_id)?;
    let find = |reference: &&str| index.read(&Hash::of(reference.as_bytes()).0, DESCRIPTION, description);
    refs.iter().filter_map(find).collect()
}

pub fn undescribed(case_id: &CaseId) -> Result<Vec<String>> {
    let sql = "SELECT ref FROM credence.cited_sources WHERE case_id = $1 AND description IS NULL";
    as_owner(|| pg::query_all(sql, &[case_id.sql()], |row| Ok(row.at(0).string())))
}

/// Whether the table has just these rows for the case.
pub fn are_stored(case_id: &CaseId, cited: &Cited) -> Result<bool> {
    let sql = "SELECT ref, description, ref_hash = sha256(convert_to(ref, 'UTF8')) \
        FROM credence.cited_sources WHERE case_id = $1";
    let is_expected = |row: &pg::Row| {
        let expected = cited.get(&*row.at(0).text()).map(|source| source.as_ref().map(Json::of));
        Ok(row.at(2).bool() && expected == Some(row.get(1).map(pg::Value::json).transpose()?))
    };
    let rows = as_owner(|| pg::query_all(sql, &[case_id.sql()], is_expected))?;
    Ok(rows.len() == cited.len() && rows.into_iter().all(|is_expected| is_expected))
}

/// The cases that cite this ref, or one that starts with `prefix`, by ref.
pub fn citing(reference: &str, prefix: Option<&str>) -> Result<BTreeMap<String, BTreeSet<CaseId>>> {
    let sql = "SELECT ref, case_id FROM credence.cited_sources WHERE ref = $1 \
        UNION ALL SELECT ref, case_id FROM credence.cited_sources WHERE ref ^@ $2";
    let mut found = BTreeMap::<_, BTreeSet<_>>::new();
    let note = |row: &pg::Row| {
        found.entry(row.at(0).string()).or_default().insert(CaseId::found(row, 1));
        Ok(())
    };
    as_owner(|| pg::query(sql, &[Sql::Text(reference), Sql::text_or_null(prefix)], note))?;
    Ok(found)
}

/// A case, with how many of its decisions have sources that were not recorded, or were erased.
pub type Doubtful = (CaseId, i64);

/// Lists such cases in order. `most` limits their number, and `among` the cases that are considered.
pub fn doubtful_cases(most: Option<usize>, among: Option<&[&str]>) -> Result<Vec<Doubtful>> {
    let sql = format!(
        "SELECT case_id, count(*) FROM credence.decision_facts WHERE NOT has_sources {} \
        GROUP BY case_id ORDER BY case_id LIMIT $1",
        among.map_or("", |_| "AND case_id = ANY ($2)")
    );
    let parameters = [Sql::bigint_or_null(most.map(|most| most as i64)), Sql::Texts(among.unwrap_or_default())];
    as_owner(|| pg::query_all(&sql, &parameters, |row| Ok((CaseId::found(row, 0), row.at(1).bigint()))))
}
