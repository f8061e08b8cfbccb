//! ATTACH PARTITION brings rows into a guarded table without firing any trigger.

use std::collections::{HashMap, HashSet};

use super::{Fault, warning};
use crate::{
    error::Result,
    guard::recording,
    pg::{self, Relation, Sql, catalog, scope},
    store::{
        self, decisions,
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

/// An expression for whether inserting a row makes a decision.
fn would_be_decision(table: &Relation, guard: &Guard) -> String {
    recording::is_decided(table, guard).filter(|_| !guard.decides_on_every_insert()).unwrap_or("true".into())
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
        would_be_decision(table, guard),
    );
    let mut found = Vec::new();
    let compare = |row: &pg::Row| {
        let (partition, has_too_many) =
            (row.at(0).oid(), row.at(2).bigint() > *decided.get(&row.string(1)).unwrap_or(&0));
        found.extend(Some(partition).filter(|oid| has_too_many && later.contains(oid) && !found.contains(oid)));
        Ok(())
    };
    scope::as_role(table.owner, &[], || pg::query(&sql, &[], compare))?;
    // Too many rows on a snapshot do not show which partition has them. Keys do, but can change their type, so both
    // signs are needed.
    let mut names = Vec::new();
    let journalled = if found.is_empty() { HashSet::new() } else { journalled_keys(guard)? };
    for partition in found.into_iter().filter_map(Relation::lock) {
        if has_other_rows(table, &partition, guard, &journalled)? {
            names.push(partition.name());
        }
    }
    Ok(names)
}

/// The snapshot and the key of each of the guard's decisions that has not been deleted.
fn journalled_keys(guard: &Guard) -> Result<HashSet<Vec<u8>>> {
    let sql = "SELECT jsonb_build_array(snapshot_id, detail -> 'key') FROM credence.events \
        WHERE event LIKE 'decision.%' AND detail ->> 'guard' = $1 GROUP BY 1 \
        HAVING count(*) FILTER (WHERE event = 'decision.recorded') > count(*) FILTER (WHERE event = 'decision.deleted')";
    let keys = store::as_owner(|| pg::query_all(sql, &[Sql::Text(&guard.id)], |row| Ok(row.at(0).canonical())))?;
    Ok(keys.into_iter().collect())
}

fn has_other_rows(table: &Relation, partition: &Relation, guard: &Guard, keys: &HashSet<Vec<u8>>) -> Result<bool> {
    let key_columns: Vec<_> = guard.key_columns.iter().map(|name| catalog::quote(name)).collect();
    let sql = format!(
        "SELECT jsonb_build_array({}::text, (SELECT to_jsonb(key.*) FROM (SELECT {}) AS key)) \
         FROM {} WHERE tableoid = $1 AND {}",
        catalog::quote(&guard.snapshot_column),
        key_columns.join(", "),
        table.name(),
        would_be_decision(table, guard),
    );
    let mut has_other = false;
    let compare = |row: &pg::Row| {
        has_other |= !keys.contains(&row.at(0).canonical());
        Ok(())
    };
    let settings = scope::PLAIN_FORMATS;
    scope::as_role(table.owner, settings, || pg::query(&sql, &[Sql::Oid(partition.oid)], compare))?;
    Ok(has_other)
}
