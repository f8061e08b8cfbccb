//! Compares the journal's decisions with the rows of their tables.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use credence_core::{
    Json,
    journal::{DecisionDetail, Problem, Recorded},
    text::{self, quoted},
};

use super::{
    keys::{AT_A_TIME, Search},
    outcomes::left_outcomes,
    tables::{Home, Table, Tables},
};
use crate::{
    binding::Bindings,
    error::Result,
    guard::{
        expected::{self, Expected},
        recording,
        rows::PLACE,
    },
    pg::{self, Relation, catalog},
    store::CaseId,
};

fn problem_of(recorded: &Recorded, problem: &'static str, fault: &str) -> Problem {
    problem_at(recorded.seq, &recorded.decision, problem, fault)
}

fn problem_at(seq: i64, decision: &DecisionDetail, problem: &'static str, fault: &str) -> Problem {
    let (key, table) = (text::value(&decision.key), text::brief(&decision.table));
    Problem::new(problem, format!("decision {key} of {table}, recorded at seq {seq}, {fault}"))
}

/// For an event in which the guard noted that the row had changed behind its back.
pub fn unseen_change(seq: i64, event: &DecisionDetail) -> Option<Problem> {
    let recorded_seq = event.recorded_seq.or(event.supersedes).filter(|_| event.unseen_change)?;
    Some(problem_at(recorded_seq, event, "decision_changed", &format!("had been changed unseen before seq {seq}")))
}

pub fn check<'a>(
    tables: &Tables,
    case_id: &CaseId,
    recorded: impl Iterator<Item = &'a Recorded>,
) -> Result<Vec<Problem>> {
    let mut by_home = BTreeMap::<Home, Vec<&Recorded>>::new();
    for recorded in recorded.filter(|recorded| !recorded.replaced) {
        if let Some(guard_id) = &recorded.decision.guard {
            by_home.entry(tables.home_of(guard_id, &recorded.decision.table)).or_default().push(recorded);
        }
    }
    let mut problems = Vec::new();
    for (home, recorded) in by_home {
        let all = |problem, fault: &str| recorded.iter().map(|one| problem_of(one, problem, fault)).collect::<Vec<_>>();
        problems.extend(match home {
            Home::Table(place) => {
                let table = &tables.all[place];
                pg::attempt(|| check_rows(table, case_id, &recorded)).unwrap_or_else(|error| {
                    table.is_unreadable.set(true);
                    all("decision_unreadable", &format!("cannot be read: {error}"))
                })
            }
            Home::Dropped => Vec::new(),
            Home::Lost => all("decision_missing", "is gone with its table or its guard, without credence_unguard"),
        });
    }
    Ok(problems)
}

/// Each row is matched to its key's latest decision. An earlier decision with that key had lost its row by then.
fn check_rows(known: &Table, case_id: &CaseId, recorded: &[&Recorded]) -> Result<Vec<Problem>> {
    let (table, mut taken, mut problems) = (known.lock()?, HashSet::new(), Vec::new());
    for some in recorded.rchunks(AT_A_TIME) {
        // A row whose decision was superseded may change freely.
        let expect = |one: &&Recorded| match one.content_seq.filter(|_| !one.superseded) {
            Some(content_seq) => expected::of(&table, known.guard.as_ref(), case_id, one.seq, content_seq),
            None => Ok(Vec::new()),
        };
        let expected = some.iter().map(expect).collect::<Result<Vec<_>>>()?;
        let rows = find_rows(&table, known, some, &expected)?;
        for ((one, expected), rows) in some.iter().zip(&expected).zip(rows).rev() {
            let judge = |row: GuardedRow| Ok((row.faults(&table, known, case_id, one, expected)?, row));
            let judged = rows.into_iter().filter(|row| !taken.contains(&row.place)).map(judge);
            let likeness = |(faults, row): &(Vec<String>, GuardedRow)| (row.has_snapshot_of(one), faults.is_empty());
            match judged.collect::<Result<Vec<_>>>()?.into_iter().max_by_key(likeness) {
                None => problems.push(problem_of(one, "decision_missing", "is gone, with no decision.deleted")),
                Some((faults, row)) => {
                    problems.extend(faults.iter().map(|fault| problem_of(one, "decision_changed", fault)));
                    taken.insert(row.place);
                }
            }
        }
    }
    known.accounted.borrow_mut().extend(taken);
    problems.reverse();
    Ok(problems)
}

struct GuardedRow {
    place: Box<str>,
    /// The snapshot and the case. None if it is not known which columns have them.
    ties: Option<(String, String)>,
    columns: Json,
    is_decided: bool,
}

impl GuardedRow {
    fn has_snapshot_of(&self, recorded: &Recorded) -> bool {
        self.ties.as_ref().is_none_or(|(snapshot_id, _)| *snapshot_id == recorded.snapshot_id)
    }

    fn faults(
        &self,
        table: &Relation,
        known: &Table,
        case_id: &CaseId,
        recorded: &Recorded,
        expected: &[Expected],
    ) -> Result<Vec<String>> {
        let mut faults = Vec::new();
        if let Some((snapshot_id, its_case)) = &self.ties {
            if **its_case != **case_id && !Bindings::load()?.cases()?.is_spelling_of(its_case, case_id)? {
                faults.push(format!("is now in case {}", quoted(its_case)));
            }
            if !self.has_snapshot_of(recorded) {
                faults.push(format!("points at snapshot {}, not at {}", quoted(snapshot_id), recorded.snapshot_id));
            }
        }
        let changed: Vec<_> =
            expected::changed(table, expected, &self.columns)?.iter().map(|name| quoted(name)).collect();
        if !changed.is_empty() {
            faults.push(format!("differs in {} from what the journal last recorded", changed.join(", ")));
        }
        if let Some(guard) = known.guard.as_ref().filter(|_| self.is_decided)
            && left_outcomes(table, guard, case_id, recorded, &self.columns)?
        {
            faults.push("has an outcome again, with no new decision".into());
        }
        Ok(faults)
    }
}

fn find_rows(
    table: &Relation,
    known: &Table,
    recorded: &[&Recorded],
    expected: &[Vec<Expected>],
) -> Result<Vec<Vec<GuardedRow>>> {
    let guard = known.guard.as_ref();
    let outcome = guard.and_then(|guard| recording::outcome_column(table, guard));
    let names: BTreeSet<_> = expected.iter().flatten().map(|was| &was.column).chain(outcome).cloned().collect();
    let as_text = |name: &String| format!("decision.{}::text", catalog::quote(name));
    let selected = format!(
        "{PLACE}, {}, {}, {}",
        guard.map_or("NULL, NULL".into(), |guard| [&guard.snapshot_column, &guard.case_column].map(as_text).join(", ")),
        recording::object_of(&Vec::from_iter(names), |_, name| format!("decision.{name}")),
        guard.and_then(|guard| recording::is_decided(table, guard)).unwrap_or("NULL::boolean".into()),
    );
    let read = |row: &pg::Row| {
        let [place, snapshot_id, case_id] = [1, 2, 3].map(|column| row.string(column).unwrap_or_default());
        let (ties, is_decided) = (guard.map(|_| (snapshot_id, case_id)), row.get(5).is_some_and(pg::Value::bool));
        Ok(GuardedRow { place: place.into(), ties, columns: row.at(4).json()?, is_decided })
    };
    let search = Search { table, key_columns: known.key_columns(), selected: &selected, read: &read };
    search.rows_with(recorded.iter().map(|one| &one.decision.key))
}
