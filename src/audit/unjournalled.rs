//! Finds the decided rows that neither a decision nor a note accounts for.

use credence_core::{journal::Problem, text};

use super::{
    keys::{AT_A_TIME, Search},
    tables::Table,
};
use crate::{
    error::Result,
    guard::{
        recording,
        rows::{self, DecidedRow, PLACE},
    },
    pg::{self, Relation, Sql, catalog, scope},
    store::{CaseId, decision_tables, guards::Guard},
};

/// Each problem, with the case that its row names. The decisions of `only`, or else of every case, must have been checked.
pub fn check(known: &Table, only: Option<&CaseId>) -> Vec<(Option<String>, Problem)> {
    let Some(guard) = known.guard.as_ref().filter(|_| known.has_noted_rows && !known.is_unreadable.get()) else {
        return Vec::new();
    };
    let table = known.lock().unwrap_or_else(|retry| pg::raise(retry));
    let name = text::brief(&table.name()).into_owned();
    let find = || match unaccounted(&table, known, guard, only, only)? {
        // A row that was noted may have moved to this case since.
        found if only.is_some() && !found.is_empty() => unaccounted(&table, known, guard, only, None),
        found => Ok(found),
    };
    let problem = |row: DecidedRow| {
        let detail =
            format!("row {} of {name} is decided, but the journal has no decision for it", text::value(&row.key));
        (row.case_id, Problem::new("decision_not_journalled", detail))
    };
    pg::attempt(find).map(|found| found.into_iter().map(problem).collect()).unwrap_or_else(|error| {
        let detail = format!("{name} cannot be searched for rows that the journal lacks: {error}");
        vec![(only.map(|case_id| case_id.to_string()), Problem::new("decision_unreadable", detail))]
    })
}

fn unaccounted(
    table: &Relation,
    known: &Table,
    guard: &Guard,
    only: Option<&CaseId>,
    noted_in: Option<&CaseId>,
) -> Result<Vec<DecidedRow>> {
    let read = |row: &pg::Row| Ok(row.at(1).string().into_boxed_str());
    let search = Search { table, key_columns: &guard.key_columns, selected: PLACE, read: &read };
    let (mut accounted, mut found) = (known.accounted.borrow_mut(), Vec::new());
    for keys in decision_tables::noted_keys(&known.guard_ids, noted_in)?.chunks(AT_A_TIME) {
        accounted.extend(pg::in_scratch_memory(|| search.rows_with(keys.iter()))?.into_iter().flatten());
    }
    let (condition, parameters) = match only.zip(table.column(&guard.case_column)) {
        None => ("true".into(), Vec::new()),
        Some((case_id, column)) => {
            let case_type = column.base_type;
            if scope::with_settings(scope::PLAIN_FORMATS, || pg::respell(case_id, case_type))?.is_none() {
                return Ok(found);
            }
            let (compared, equality) =
                (recording::comparable(&guard.case_column, case_type), catalog::equality(case_type));
            (format!("{compared} {} $1", equality.unwrap_or("=".into())), vec![Sql::Input(case_id, case_type, -1)])
        }
    };
    rows::for_each_decided(table, guard, (&condition, &parameters), |row| {
        found.extend(Some(row).filter(|row| !accounted.contains(&*row.place)));
        Ok(())
    })?;
    Ok(found)
}
