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

use super::{Binding, Ledger, Section};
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
    /// Whether this transaction has changed the shape. It could then change it again, and leave no trace.
    pub is_being_reshaped: bool,
    pub gaps: Vec<Gap>,
    ledger: Ledger,
    /// The case columns that each table's triggers name.
    columns: BTreeMap<u32, Vec<String>>,
}

/// A way in which a case can change unnoted.
#[derive(Debug, PartialEq)]
pub struct Gap {
    pub cause: String,
    pub remedy: Option<String>,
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
        pg::attempt(read).ok()
    }

    fn of(ledger: Ledger, bindings: String, has_host: bool) -> Result<Self> {
        let (mut gaps, mut every, mut tracked) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        let mut gap = |cause: String| gaps.push(Gap { cause, remedy: None });
        for binding in ledger.bindings() {
            // An owner who loses a right changes the standing of every case.
            binding.as_its_owner(|| pg::has_rows(&format!("SELECT * FROM {} LIMIT 0", binding.name), &[]))?;
            let partitions: Vec<_> = binding.all_relations().flat_map(Relation::descendants).collect();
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
        let functions = tracking_functions()?;
        let columns = tracked_columns(&oids(tracked), &functions, &mut gaps)?;
        let (mut parts, mut is_being_reshaped) = (vec![format!("{bindings} {gaps:?}")], false);
        let note = |row: &pg::Row| {
            parts.push(row.at(0).string());
            is_being_reshaped |= row.get(1).is_some_and(pg::Value::is_own_transaction);
            Ok(())
        };
        let sql = include_str!("../../sql/queries/ledger_shape.sql");
        store::as_owner(|| pg::query(sql, &[Sql::Oids(&oids(every)), Sql::Oids(&functions)], note))?;
        parts.sort();
        let shape = Hash::of(parts.join("\0").as_bytes()).to_string();
        Ok(Self { shape, bindings, is_being_reshaped, gaps, ledger, columns })
    }

    /// The tracked tables of which a row may bear on other cases than the one in its trigger's column. Each comes with a
    /// column that would have told the case, if it has one.
    pub fn shared_tables(&self) -> Result<BTreeMap<u32, Option<String>>> {
        let mut shared = BTreeMap::<_, Option<_>>::new();
        for binding in self.ledger.bindings().filter(|binding| binding.section != Section::Sources) {
            for (table, better) in self.shared_by(binding)? {
                shared
                    .entry(table)
                    .and_modify(|known| _ = known.take_if(|it| Some(&*it) != better.as_ref()))
                    .or_insert(better);
            }
        }
        Ok(shared)
    }

    fn shared_by(&self, binding: &Binding) -> Result<Vec<(u32, Option<String>)>> {
        #[derive(Deserialize)]
        struct Scan {
            table: String,
            columns: Vec<String>,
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
            let (table, named) = self.columns.get_key_value(&scan.table.parse().ok()?)?;
            let telling: Vec<_> = scan.columns.into_iter().filter(|name| is_plain && is_case(*table, name)).collect();
            (!named.iter().any(|name| telling.contains(name))).then(|| (*table, telling.into_iter().next()))
        };
        Ok(scans.of_tables.decode::<Vec<Scan>>("scans")?.into_iter().filter_map(shared).collect())
    }
}

/// How far a queue with gaps is behind.
pub struct Lag {
    pub gaps: Vec<Gap>,
    pub last_sweep: Option<i64>,
    pub is_old: bool,
}

impl Lag {
    /// None if the queue follows every change at once.
    pub fn now() -> Result<Option<Self>> {
        let Some(Tracking { gaps, .. }) = Tracking::now().filter(|it| !it.gaps.is_empty()) else { return Ok(None) };
        let last_sweep = sweep::last()?;
        Ok(Some(Self { gaps, last_sweep, is_old: last_sweep.is_none_or(|at| at < pg::now() - LONGEST_LAG) }))
    }
}

/// The family of the column's type, if equal values of it are always written alike. With `citext` they are not.
fn spelling(column: catalog::Column) -> Option<Oid> {
    match column.base_type {
        catalog::TEXTOID | catalog::VARCHAROID if column.collation().is_none() => Some(catalog::TEXTOID),
        catalog::INT2OID | catalog::INT4OID | catalog::INT8OID => Some(catalog::INT8OID),
        catalog::UUIDOID => Some(catalog::UUIDOID),
        _ => None,
    }
}

fn oids(numbers: BTreeSet<u32>) -> Vec<Oid> {
    numbers.into_iter().map(Oid::from).collect()
}

fn tracking_functions() -> Result<Vec<Oid>> {
    let sql = "SELECT pg_proc.oid FROM pg_proc JOIN pg_extension ON pronamespace = extnamespace \
        WHERE extname = 'credence_snapshots' AND proname IN ('credence_track', 'credence_fence') AND pronargs = 0";
    store::as_owner(|| pg::query_all(sql, &[], |row| Ok(row.at(0).oid())))
}

/// Adds a gap for each of the tables that can change without its trigger.
fn tracked_columns(tables: &[Oid], functions: &[Oid], gaps: &mut Vec<Gap>) -> Result<BTreeMap<u32, Vec<String>>> {
    let (mut columns, mut faults) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
    let note = |row: &pg::Row| {
        let (table, is_unlogged, is_subscribed) = (row.at(0).oid().to_u32(), row.at(1).bool(), row.at(2).bool());
        match row.string(3) {
            Some(column) if !is_unlogged && (!is_subscribed || row.at(4).bool()) => {
                columns.entry(table).or_default().push(column)
            }
            column => _ = faults.insert(table, (is_unlogged, column.is_some())),
        }
        Ok(())
    };
    let sql = include_str!("../../sql/queries/trackers.sql");
    store::as_owner(|| pg::query(sql, &[Sql::Oids(tables), Sql::Oids(functions)], note))?;
    for (table, (is_unlogged, has_trigger)) in faults.into_iter().filter(|(table, _)| !columns.contains_key(table)) {
        let name = Relation::lock(table.into()).map(|table| table.name()).unwrap_or_default();
        let (cause, remedy) = match (is_unlogged, has_trigger) {
            (true, _) => ("is unlogged, so a crash empties it", format!("ALTER TABLE {name} SET LOGGED")),
            (_, true) => (
                "is written by a subscription, which skips its trigger",
                format!("ALTER TABLE {name} ENABLE ALWAYS TRIGGER …"),
            ),
            _ => (
                "is not tracked",
                format!(
                    "CREATE TRIGGER … AFTER INSERT OR UPDATE OR DELETE ON {name} \
                    FOR EACH ROW EXECUTE FUNCTION credence_track('<its case column>')"
                ),
            ),
        };
        gaps.push(Gap { cause: format!("{name} {cause}"), remedy: Some(remedy) });
    }
    Ok(columns)
}
