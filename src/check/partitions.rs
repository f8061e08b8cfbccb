//! ATTACH PARTITION brings rows into a guarded table without firing any trigger.

use std::collections::HashMap;

use super::{Fault, warning};
use crate::{
    error::Result,
    guard::{recording, rows},
    pg::{self, Relation, Sql, catalog, scope},
    store::{
        decisions,
        guards::{self, Guard},
    },
};

pub fn rows_that_are_no_decisions() -> Result<Vec<Fault>> {
    let mut faults = Vec::new();
    for (table, guard) in Guard::all()? {
        let Some(table) = Relation::lock(table) else { continue };
        match pg::attempt(|| undecided_partitions(&table, &guard)) {
            Ok(partitions) => faults.extend(partitions.iter().map(|partition| {
                warning(
                    format!("{partition} joined the guarded table {} with rows that are not decisions", table.name()),
                    "No case was frozen for them. Detach the partition, and insert its rows through the guarded table.",
                )
            })),
            Err(error) => faults.push(warning(
                format!("the partitions of the guarded table {} cannot be read: {error}", table.name()),
                "Its owner must be able to read it whole.",
            )),
        }
    }
    Ok(faults)
}

/// Finds the partitions, attached after the guard, that have more decided rows than the journal has decisions.
fn undecided_partitions(table: &Relation, guard: &Guard) -> Result<Vec<String>> {
    let later = guards::later_partitions(&guard.id, table.oid)?;
    if later.is_empty() {
        return Ok(Vec::new());
    }
    let decided: HashMap<_, _> = decisions::count_by_snapshot(&guard.id)?.into_iter().collect();
    let sql = format!(
        "SELECT tableoid, {0}::text, (sum(count(*)) OVER (PARTITION BY {0}::text))::bigint FROM {1} \
         WHERE {2} GROUP BY 1, 2",
        catalog::quote(&guard.snapshot_column),
        table.name(),
        recording::would_be_decision(table, guard),
    );
    let mut found = Vec::new();
    let compare = |row: &pg::Row| {
        let (partition, has_too_many) =
            (row.at(0).oid(), row.at(2).bigint() > *decided.get(&row.string(1)).unwrap_or(&0));
        found.extend(Some(partition).filter(|oid| has_too_many && later.contains(oid) && !found.contains(oid)));
        Ok(())
    };
    scope::as_role(table.owner, &[], || pg::query(&sql, &[], compare))?;
    // The counts show that a snapshot has too many rows, but not in which partition. Keys show that, but stop matching
    // when their type is changed. So a partition is reported only if both say so.
    let mut with_other_rows = Vec::new();
    if !found.is_empty() {
        let journalled = decisions::undeleted_rows(std::slice::from_ref(&guard.id))?;
        rows::for_each_decided(table, guard, ("tableoid = ANY ($1)", &[Sql::Oids(&found)]), |row| {
            let is_news = !with_other_rows.contains(&row.partition) && !journalled.contains(&row.snapshot_and_key);
            with_other_rows.extend(is_news.then_some(row.partition));
            Ok(())
        })?;
    }
    Ok(with_other_rows.into_iter().filter_map(Relation::lock).map(|partition| partition.name()).collect())
}
