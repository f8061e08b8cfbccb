//! The decisions that rested on a source.

use std::collections::BTreeSet;

use credence_core::{chunk::Snapshot, diff::State, payload::Field, text::quoted};

use super::{columns, for_each_reached};
use crate::{
    access::{Caller, Reach},
    binding::Sight,
    error::{Error, Result, SqlState},
    pg::{
        self, Rows, Sql,
        scope::{self, Instant},
    },
    store::{
        chunks::CaseChunks,
        index::{
            self, Facts, Replayed, facts,
            sources::{self, Doubtful},
        },
    },
};

/// Expiry can erase most of a database's cases, and a warning is not worth reading them all.
const MOST_COUNTED: usize = 10;

pub fn decisions_on_source(given: &str, include_indeterminate: bool, rows: &mut Rows) -> Result<()> {
    scope::at(Instant::Statement, || {
        let unindexed = index::unindexed_cases()?;
        let source_ref = match shortened(given) {
            Some(prefix) => completed(given, &prefix)?.unwrap_or_else(|| given.into()),
            None => given.into(),
        };
        let (mut found, mut left_out) = (false, 0);
        // The index says which cases to read. Decisions with unknown sources are only counted, unless asked for.
        let mut cases: BTreeSet<_> = sources::citing(&source_ref, None)?.into_values().flatten().collect();
        cases.extend(unindexed.iter().cloned());
        let (doubtful_cases, are_all) = reached_doubtful_cases((!include_indeterminate).then_some(MOST_COUNTED))?;
        for (case_id, decisions) in doubtful_cases {
            if include_indeterminate || cases.contains(&case_id) {
                cases.insert(case_id);
            } else {
                left_out += decisions;
            }
        }
        for_each_reached(cases, |case_id| {
            let (chunks, mut last) = (CaseChunks::remembering(case_id)?, None);
            let all = if unindexed.contains(case_id) { Replayed::of(case_id)?.facts } else { facts::stored(case_id)? };
            for Facts { decision, has_sources, .. } in all {
                let snapshot = has_sources.then(|| chunks.open(decision.snapshot()?)).transpose()?;
                let rests = snapshot.map(|snapshot| cites(&snapshot, &source_ref, last)).transpose()?;
                last = snapshot.zip(rests);
                found |= rests == Some(true);
                match rests {
                    Some(false) => {}
                    None if !include_indeterminate => left_out += 1,
                    _ => rows.push(&columns(case_id, &decision, &[Sql::Bool(rests.is_none())]))?,
                }
            }
            Ok(())
        })?;
        if left_out > 0 {
            let count = if are_all { left_out.to_string() } else { format!("at least {left_out}") };
            pg::warn(
                Error::new(SqlState::WARNING, format!("{count} other decision(s) may have rested on this source"))
                    .detail("Their snapshots were erased, or their sources were not recorded.")
                    .hint("Pass include_indeterminate => true to list them."),
            );
        }
        if !found && unindexed.is_empty() && in_any_snapshot(&source_ref, None)?.is_empty() {
            pg::warn(
                Error::new(SqlState::WARNING, format!("no snapshot has a source {}", quoted(given)))
                    .hint("Give the source's ref, or the short form that reports print. It may be mistyped."),
            );
        }
        Ok(())
    })
}

/// Whether the snapshot cites the source. `last` is another snapshot and whether that one does, so that the chunks
/// which they share need not be read.
fn cites(snapshot: &Snapshot, source_ref: &String, last: Option<(Snapshot, bool)>) -> Result<bool> {
    let state = State::Chunked(snapshot);
    let Some((other, was_cited)) = last else {
        return Ok(state.list::<String>(Field::SourceRefs)?.unwrap_or_default().contains(source_ref));
    };
    let (before, now) = State::Chunked(&other).narrowed::<String>(&state, Field::SourceRefs)?.unwrap_or_default();
    Ok(now.contains(source_ref) || (was_cited && !before.contains(source_ref)))
}

/// The caller's cases with decisions whose sources are unknown, and whether these are all of them. If they are not, at
/// least one is certain to be left out of the answer.
fn reached_doubtful_cases(most: Option<usize>) -> Result<(Vec<Doubtful>, bool)> {
    let (mut reach, mut reached) = (Reach::of(Caller::current()), Vec::new());
    let first = sources::doubtful_cases(most, None)?;
    let are_all = most.is_none_or(|most| first.len() < most);
    for doubtful in first {
        if reach.includes(&doubtful.0)? {
            reached.push(doubtful);
        }
    }
    if are_all || !reached.is_empty() {
        return Ok((reached, are_all));
    }
    let own = reach.caller.cases()?.all(Sight::Own)?;
    let own = own.iter().map(|(case_id, outcome)| outcome.clone().map(|()| &**case_id)).collect::<Result<Vec<_>>>()?;
    Ok((sources::doubtful_cases(None, Some(&own))?, true))
}

/// The start of a ref that `credence_source_ref` made, as people copy it; None for anything else, or for a whole ref.
/// A ref of the user's own is never completed, since `doc-1` is not short for `doc-12`.
fn shortened(given: &str) -> Option<String> {
    let plain = given.trim().trim_end_matches(['…', '.']).to_ascii_lowercase();
    let digits = plain.strip_prefix("source:").unwrap_or(&plain);
    let is_hex = !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    let is_long_enough = digits.len() >= 12 || digits.len() < plain.len();
    Some(format!("source:{digits}")).filter(|prefix| is_hex && is_long_enough && (digits.len() < 64 || prefix != given))
}

fn completed(given: &str, prefix: &str) -> Result<Option<String>> {
    index::require_whole()?;
    let mut found = in_any_snapshot(given, Some(prefix))?;
    if found.len() > 1 && !found.contains(given) {
        let some: Vec<&str> = found.iter().take(5).map(String::as_str).collect();
        return Err(Error::bad_argument(format!("{} is the start of {} source refs", quoted(given), found.len()))
            .detail(format!("Among them are {}.", some.join(", ")))
            .hint("Give more of the ref."));
    }
    Ok(found.take(given).or_else(|| found.pop_first()))
}

/// The ref itself, and the generated ones that start with `prefix`, in all the snapshots that the caller reaches,
/// whether or not a decision rests on them.
fn in_any_snapshot(reference: &str, prefix: Option<&str>) -> Result<BTreeSet<String>> {
    let is_generated = |candidate: &str| candidate.len() == "source:".len() + 64;
    let wanted = |candidate: &str| {
        candidate == reference
            || (is_generated(candidate) && prefix.is_some_and(|prefix| candidate.starts_with(prefix)))
    };
    let (mut found, mut reach) = (BTreeSet::new(), Reach::of(Caller::current()));
    for (candidate, cases) in sources::citing(reference, prefix)?.into_iter().filter(|(candidate, _)| wanted(candidate))
    {
        let reached = cases.iter().map(|case_id| reach.includes(case_id)).find(|reached| !matches!(reached, Ok(false)));
        found.extend(reached.transpose()?.map(|_| candidate));
    }
    Ok(found)
}
