//! Whether every change of a case is noted in `credence.unswept`, so that what a sweep found holds for all the others.
//!
//! | a case can change by | which is caught by |
//! |---|---|
//! | an event in its journal | the journal, which notes the case |
//! | a write to a row of its own | `credence_track` or `credence_fence`, which note the case in their column |
//! | a write to a *shared* table, whose trigger's column is not known to be the case | the same note, taken for all cases |
//! | TRUNCATE, a replaced view, a trigger that was off, a new binding or a restore | another *shape* of the ledger |
//! | anything else, which is a *gap* | no less than a sweep of every case |

use std::collections::{BTreeMap, BTreeSet};

use credence_core::Hash;
use serde::Deserialize;

use super::{
    Binding, Ledger, Section,
    trackers::{Gap, Trackers},
};
use crate::{
    error::Result,
    pg::{
        self, Kind, Oid, Relation, Sql, catalog,
        scope::{self, Instant},
    },
    store::{self, sweep},
};

/// In microseconds. A queue that is as of a sweep counts as old after an hour.
const LONGEST_LAG: i64 = 3_600_000_000;

/// The ledger at the active snapshot. The names of sources are only wording, so that section need not be tracked.
pub struct Tracking {
    pub shape: String,
    /// The part of the shape that [`sweep::bindings`] gives.
    pub bindings: String,
    /// Whether a sweep's results could go out of date while the shape stays the same. That can happen if this
    /// transaction has changed the shape, since a second change would leave the same `xmin`, or while the ready-made
    /// ledger lacks a trigger.
    pub is_unsettled: bool,
    pub gaps: Vec<Gap>,
    ledger: Ledger,
    trackers: Trackers,
}

impl Tracking {
    /// None if the ledger cannot be read.
    pub fn now() -> Option<Self> {
        Self::with_catalog_at(Instant::Statement)
    }

    /// The same, with the bindings of the active snapshot and the catalog of another instant.
    pub fn with_catalog_at(instant: Instant) -> Option<Self> {
        let read = || {
            let (ledger, bindings) = (Ledger::open()?, sweep::bindings()?);
            let has_host = store::as_owner(|| pg::has_rows("SELECT FROM credence.host", &[]))?;
            scope::at(instant, || Self::of(ledger, bindings, has_host))
        };
        pg::attempt(|| scope::with_settings(scope::PLAIN_SQL, read)).ok()
    }

    fn of(ledger: Ledger, bindings: String, has_host: bool) -> Result<Self> {
        let (mut gaps, mut every, mut tracked) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        let mut gap = |cause: String| gaps.push(Gap { cause, remedy: None });
        for binding in ledger.bindings() {
            // Check that the owner can still read the relation. Losing that right changes every case's standing, but
            // not the shape.
            binding.as_its_owner(|| pg::has_rows(&format!("SELECT * FROM {} LIMIT 0", binding.name), &[]))?;
            let partitions = binding.partitions();
            for relation in binding.all_relations().chain(&partitions) {
                every.insert(relation.oid.to_u32());
                if binding.section == Section::Sources || !tracked.insert(relation.oid.to_u32()) {
                    continue;
                }
                if relation.kind == Kind::Other {
                    gap(format!("{} is no table, and can change without a write", relation.name()));
                } else if relation.calls_mutable_function() {
                    gap(format!("the view {} calls a function that is not IMMUTABLE", relation.name()));
                }
            }
        }
        if has_host {
            gap("host state can change without a write".into());
        }
        let trackers = Trackers::of(&oids(tracked))?;
        gaps.extend(trackers.gaps());
        let (mut parts, mut is_unsettled) = (vec![format!("{bindings} {gaps:?}")], trackers.miss_ready_made_table());
        let note = |row: &pg::Row| {
            parts.push(row.at(0).string());
            is_unsettled |= row.get(1).is_some_and(pg::Value::is_own_transaction);
            Ok(())
        };
        let sql = include_str!("../../sql/queries/ledger_shape.sql");
        store::as_owner(|| pg::query(sql, &[Sql::Oids(&oids(every)), Sql::Oids(&trackers.functions)], note))?;
        parts.sort();
        let shape = Hash::of(parts.join("\0").as_bytes()).to_string();
        Ok(Self { shape, bindings, is_unsettled, gaps, ledger, trackers })
    }

    pub fn untracked_table(&self) -> Option<Relation> {
        self.trackers.first_untracked()
    }

    /// None if the queue follows every change at once.
    pub fn lag(&self) -> Result<Option<Lag>> {
        if self.gaps.is_empty() {
            return Ok(None);
        }
        let last_sweep = sweep::last()?;
        Ok(Some(Lag { last_sweep, is_old: last_sweep.is_none_or(|at| at < pg::now() - LONGEST_LAG) }))
    }

    /// The tracked tables in which a row may affect other cases than the one that its trigger notes. Each comes with
    /// the column that the trigger should have named, if there is one.
    pub fn shared_tables(&self) -> Result<BTreeMap<u32, Option<String>>> {
        let mut shared = BTreeMap::new();
        for binding in self.ledger.bindings().filter(|binding| binding.section != Section::Sources) {
            for (table, better) in self.shared_by(binding)? {
                // A column is of use only if it tells the case for every scan of the table.
                let agrees = shared.get(&table).is_none_or(|known| *known == better);
                shared.insert(table, better.filter(|_| agrees));
            }
        }
        Ok(shared)
    }

    fn shared_by(&self, binding: &Binding) -> Result<Vec<(u32, Option<String>)>> {
        #[derive(Deserialize)]
        struct Scan {
            table: String,
            columns: Vec<String>,
            is_recast: bool,
        }
        let scans = binding.scans()?;
        // The case id is the plan's one parameter, unless the view has a subquery that gives another.
        let is_plain = scans.plan.matches("\"Parent Relationship\": \"InitPlan\"").count() <= 1;
        let key = binding.relation.column("case_id").and_then(spelling);
        let is_case = |table: u32, name: &String| {
            let column = Relation::lock(table.into()).and_then(|table| table.column(name)).and_then(spelling);
            key.is_some() && column.is_some() && (key == column || key == Some(catalog::TEXTOID))
        };
        let shared = |scan: Scan| {
            let (table, named) = self.trackers.columns.get_key_value(&scan.table.parse().ok()?)?;
            let telling: Vec<_> =
                scan.columns.into_iter().filter(|name| is_plain && !scan.is_recast && is_case(*table, name)).collect();
            (!named.iter().any(|name| telling.contains(name))).then(|| (*table, telling.into_iter().next()))
        };
        Ok(scans.of_tables.decode::<Vec<Scan>>("scans")?.into_iter().filter_map(shared).collect())
    }
}

/// How far a queue with gaps is behind.
pub struct Lag {
    pub last_sweep: Option<i64>,
    pub is_old: bool,
}

/// The family of the column's type, if equal values of it are always written alike. With `citext` they are not.
fn spelling(column: catalog::Column) -> Option<Oid> {
    let family = catalog::type_family(column.base_type);
    let is_written_alike = matches!(family, catalog::TEXTOID | catalog::INT8OID | catalog::UUIDOID);
    (is_written_alike && column.collation().is_none()).then_some(family)
}

fn oids(numbers: BTreeSet<u32>) -> Vec<Oid> {
    numbers.into_iter().map(Oid::from).collect()
}
