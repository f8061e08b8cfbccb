//! Which table each decision belongs to, and which of its rows the journal accounts for.
//!
//! | the decision's table | its row is |
//! |---|---|
//! | has a guard, or had its last one taken off by `credence_unguard` | compared |
//! | was dropped after `credence_unguard` | no longer looked for |
//! | lost its last guard in any other way | missing |

use std::{
    cell::{Cell, RefCell},
    collections::HashSet,
};

use crate::{
    binding::require_unrewritten,
    error::{Error, Result},
    pg::{Oid, Relation},
    store::{
        decision_tables::{self, DecisionTable},
        format,
        guards::{self, Guard},
    },
};

pub struct Table {
    oid: Oid,
    /// Its present guard, or else its last. None if an earlier release took the last one off.
    pub guard: Option<Guard>,
    pub guard_ids: Vec<String>,
    pub has_noted_rows: bool,
    /// The places of the rows that were matched with a decision or a note.
    pub accounted: RefCell<HashSet<Box<str>>>,
    pub is_unreadable: Cell<bool>,
}

impl Table {
    fn new(oid: Oid, guard: Option<Guard>, known: Option<DecisionTable>) -> Self {
        let has_noted_rows = known.as_ref().is_some_and(|known| !known.outcome_tests.is_empty());
        let (guard_ids, last_guard) = known.map(|known| (known.guard_ids, known.last_guard)).unwrap_or_default();
        let (accounted, is_unreadable) = Default::default();
        Self { oid, guard: guard.or(last_guard), guard_ids, has_noted_rows, accounted, is_unreadable }
    }

    pub fn lock(&self) -> Result<Relation> {
        let dropped = || Error::retry("a guarded table was dropped meanwhile");
        let table = Relation::lock(self.oid).ok_or_else(dropped)?;
        require_unrewritten(&table).map(|()| table)
    }

    pub fn key_columns(&self) -> &[String] {
        self.guard.as_ref().map_or(&[], |guard| &guard.key_columns)
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Home {
    /// A place in [`Tables::all`].
    Table(usize),
    Dropped,
    Lost,
}

pub struct Tables {
    pub all: Vec<Table>,
    /// The guards whose decisions are not missed once their table is dropped.
    lifted_for_good: HashSet<String>,
}

impl Tables {
    pub fn load() -> Result<Self> {
        let lifted_for_good = HashSet::from_iter(guards::lifted_for_good()?);
        let mut known = if format::current()? == format::NEWEST { decision_tables::all()? } else { Vec::new() };
        let with_history = |(oid, guard)| {
            let place = known.iter().position(|known| known.table == oid);
            Table::new(oid, Some(guard), place.map(|place| known.remove(place)))
        };
        let mut all: Vec<_> = Guard::all()?.into_iter().map(with_history).collect();
        // A table without a guard is still compared, provided that `credence_unguard` took off its last one.
        let taken_off = HashSet::<String>::from_iter(guards::lifted()?);
        known.retain(|known| known.guard_ids.last().is_some_and(|last| taken_off.contains(last)));
        all.extend(known.into_iter().map(|known| Table::new(known.table, None, Some(known))));
        Ok(Self { all, lifted_for_good })
    }

    /// Finds the table of a guard's decisions. If the guard was copied, it prefers the table that the store knows, and
    /// then the one with this name.
    pub fn home_of(&self, guard_id: &str, name: &str) -> Home {
        let has_had = |table: &Table| table.guard_ids.iter().any(|id| id == guard_id);
        let has = |table: &Table| table.guard.as_ref().is_some_and(|guard| guard.id == guard_id);
        let is_named = |table: &Table| Relation::lock(table.oid).is_some_and(|table| table.name() == name);
        let candidates = self.all.iter().enumerate().filter(|(_, table)| has_had(table) || has(table));
        match candidates.min_by_key(|(_, table)| (!has_had(table), !has_had(table) && !is_named(table))) {
            Some((place, _)) => Home::Table(place),
            None if self.lifted_for_good.contains(guard_id) => Home::Dropped,
            None => Home::Lost,
        }
    }
}
