//! Which of the ledger's tables have a trigger that notes every change of a row.

use std::collections::BTreeMap;

use crate::{
    error::Result,
    pg::{self, Oid, Relation, Sql},
    store,
};

/// A way in which a case can change unnoted.
#[derive(Debug)]
pub struct Gap {
    pub cause: String,
    pub remedy: Option<String>,
}

enum Fault {
    Unlogged,
    NoTrigger,
    NotAlways,
}

pub struct Trackers {
    /// `credence_track` and `credence_fence`.
    pub functions: Vec<Oid>,
    /// For each table that is tracked, the case columns that its triggers name.
    pub columns: BTreeMap<u32, Vec<String>>,
    /// For each other table, why not, and whether it is of the ready-made ledger.
    faults: BTreeMap<u32, (Fault, bool)>,
}

impl Trackers {
    pub fn of(tables: &[Oid]) -> Result<Self> {
        let sql = "SELECT pg_proc.oid FROM pg_proc JOIN pg_extension ON pronamespace = extnamespace \
            WHERE extname = 'credence_snapshots' AND proname IN ('credence_track', 'credence_fence') AND pronargs = 0";
        let functions = store::as_owner(|| pg::query_all(sql, &[], |row| Ok(row.at(0).oid())))?;
        let (mut columns, mut faults) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        let note = |row: &pg::Row| {
            let [is_unlogged, is_subscribed, is_ready_made] = [1, 2, 3].map(|column| row.at(column).bool());
            let column = match row.string(4) {
                _ if is_unlogged => Err(Fault::Unlogged),
                None => Err(Fault::NoTrigger),
                // The ready-made ledger must miss no write, even in replica mode. Its triggers lose ALWAYS when someone
                // runs ENABLE TRIGGER.
                Some(_) if (is_subscribed || is_ready_made) && !row.at(5).bool() => Err(Fault::NotAlways),
                Some(column) => Ok(column),
            };
            let table = row.at(0).oid().to_u32();
            match column {
                Ok(column) => columns.entry(table).or_default().push(column),
                Err(fault) => _ = faults.insert(table, (fault, is_ready_made)),
            }
            Ok(())
        };
        let sql = include_str!("../../sql/queries/trackers.sql");
        store::as_owner(|| pg::query(sql, &[Sql::Oids(tables), Sql::Oids(&functions)], note))?;
        faults.retain(|table, _| !columns.contains_key(table));
        Ok(Self { functions, columns, faults })
    }

    pub fn miss_ready_made_table(&self) -> bool {
        self.faults.values().any(|(fault, is_ready_made)| *is_ready_made && !matches!(fault, Fault::Unlogged))
    }

    /// A table of the user's own that has no trigger.
    pub fn first_untracked(&self) -> Option<Relation> {
        let mut untracked = self.faults.iter().filter(|(_, fault)| matches!(fault, (Fault::NoTrigger, false)));
        untracked.find_map(|(table, _)| Relation::lock((*table).into()))
    }

    pub fn gaps(&self) -> impl Iterator<Item = Gap> {
        self.faults.iter().map(|(table, (fault, _))| {
            let name = Relation::lock((*table).into()).map(|table| table.name()).unwrap_or_default();
            let (cause, remedy) = match fault {
                Fault::Unlogged => ("is unlogged, so a crash empties it", format!("ALTER TABLE {name} SET LOGGED")),
                Fault::NotAlways => (
                    "has a trigger that a subscription or replica mode skips",
                    format!("ALTER TABLE {name} ENABLE ALWAYS TRIGGER …"),
                ),
                Fault::NoTrigger => (
                    "is not tracked",
                    format!(
                        "CREATE TRIGGER … AFTER INSERT OR UPDATE OR DELETE ON {name} \
                        FOR EACH ROW EXECUTE FUNCTION credence_track('<its case column>')"
                    ),
                ),
            };
            Gap { cause: format!("{name} {cause}"), remedy: Some(remedy) }
        })
    }
}
