//! Compares what is kept for the views with the record that it follows from.

use credence_core::journal::Problem;

use crate::{
    error::Result,
    pg::{self, Sql},
    store::{
        self, CaseId, format,
        index::{self, Replayed, facts, sources},
        journal,
    },
};

pub fn check(case_id: &CaseId) -> Result<Vec<Problem>> {
    let nothing = || Ok(Replayed { facts: Vec::new(), sources: sources::Cited::new() });
    let expected = if index::is_indexed(case_id)? { Replayed::of(case_id) } else { nothing() }?;
    let (stored, mut faults) = (facts::stored(case_id)?, Vec::new());
    // An earlier release followed other rules, and the upgrade's second step mends what they left here.
    let compared = if format::current()? == format::NEWEST { stored.len().max(expected.facts.len()) } else { 0 };
    if let Some(place) = (0..compared).find(|i| stored.get(*i) != expected.facts.get(*i)) {
        let seq = [stored.get(place), expected.facts.get(place)].into_iter().flatten().map(|it| it.decision.seq).min();
        faults.push(format!("credence.decision_facts does not have what the record says of seq {}", seq.unwrap_or(0)));
    }
    if !sources::are_stored(case_id, &expected.sources)? {
        faults.push("credence.cited_sources does not have just the sources that the record has".into());
    }
    // The verdicts of a sweep were about the ledger as it was then, so only their subjects can be checked.
    let sql = "SELECT decision_seq FROM credence.standings WHERE case_id = $1 AND (decision_seq < $2 AND \
            (verdict, reasons[2]) IS DISTINCT FROM ('indeterminate', NULL) \
        OR decision_seq NOT IN (SELECT decision_seq FROM credence.decision_facts WHERE case_id = $1))";
    let about = [case_id.sql(), Sql::Bigint(journal::last_erasure(case_id)?)];
    let stray = |row: &pg::Row| {
        Ok(format!("credence.standings has a result for seq {} that no sweep gave", row.at(0).bigint()))
    };
    faults.extend(store::as_owner(|| pg::query_all(sql, &about, stray))?);
    Ok(faults
        .into_iter()
        .map(|fault| Problem::new("index_damaged", format!("{fault}; credence_reindex mends that")))
        .collect())
}
