//! `credence.bindings`, compared with the catalog as it is now.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use super::{Binding, Cases, Section};
use crate::{
    error::{Error, Result},
    pg::{self, Oid, Relation, Sql},
    store,
};

/// What is known of a section.
pub enum Source {
    NotRecorded,
    /// This ledger has no such thing.
    Empty,
    Bound(Rc<Binding>),
}

/// A relation, and what it was like when it was bound.
#[derive(Clone, PartialEq)]
struct Saved {
    oid: Oid,
    bound_as: String,
    /// The names, separated by commas.
    optional_columns: String,
}

/// The rows of `credence.bindings`. They are read on each call, so a rebinding is seen at once.
pub struct Bindings(Vec<(String, Option<Saved>)>);

impl Bindings {
    pub fn load() -> Result<Self> {
        let sql = "SELECT section, relation, bound_as, array_to_string(optional_columns, ',') FROM credence.bindings";
        let read = |row: &pg::Row| {
            let saved = |oid: pg::Value| Saved {
                oid: oid.oid(),
                bound_as: row.at(2).string(),
                optional_columns: row.at(3).string(),
            };
            Ok((row.at(0).string(), row.get(1).map(saved)))
        };
        store::as_owner(|| pg::query_all(sql, &[], read)).map(Self)
    }

    /// A relation that is gone or no longer fits is an error, never "not recorded".
    pub fn source(&self, section: Section) -> Result<Source> {
        match self.0.iter().find(|(bound, _)| bound == section.name()) {
            None => Ok(Source::NotRecorded),
            Some((_, None)) => Ok(Source::Empty),
            Some((_, Some(saved))) => saved.binding(section).map(Source::Bound),
        }
    }

    pub fn required(&self, section: Section) -> Result<Rc<Binding>> {
        match self.source(section)? {
            Source::Bound(binding) => Ok(binding),
            _ => Err(Error::wrong_state(format!("there is no ledger: {} is not bound", section.name()))
                .hint("Call credence_create_ledger(), or bind cases and claims with credence_bind.")),
        }
    }

    pub fn cases(&self) -> Result<Cases> {
        self.required(Section::Cases).map(Cases::new)
    }
}

/// A section's last check. It stays valid while neither the saved row nor anything in the catalog has changed.
struct Checked {
    saved: Saved,
    generation: u64,
    binding: Rc<Binding>,
}

thread_local! {
    static CHECKED: RefCell<HashMap<Section, Checked>> = RefCell::default();
}

impl Saved {
    /// Returns the section's binding, and locks its relations.
    fn binding(&self, section: Section) -> Result<Rc<Binding>> {
        let last = CHECKED.with_borrow_mut(|checked| checked.remove(&section));
        let last = last.filter(|last| last.saved == *self && last.generation == pg::catalog_generation());
        last.iter().flat_map(|last| last.binding.all_relations()).for_each(Relation::lock_again);
        let generation = pg::catalog_generation();
        let current = match last {
            Some(last) if last.generation == generation => last,
            _ => Checked { saved: self.clone(), generation, binding: Rc::new(self.check(section)?) },
        };
        let binding = Rc::clone(&current.binding);
        CHECKED.with_borrow_mut(|checked| checked.insert(section, current));
        Ok(binding)
    }

    fn check(&self, section: Section) -> Result<Binding> {
        let (Self { oid, bound_as, optional_columns }, name) = (self, section.name());
        let broken = |why: String| {
            Error::wrong_state(format!("the binding of {name} is broken: {why}"))
                .hint(format!("Mend the relation, or call credence_bind('{name}', …) again."))
        };
        let relation = match Relation::lock(*oid) {
            Some(relation) if relation.name() == *bound_as || is_witnessed(section)? => relation,
            _ => return Err(broken(format!("{bound_as} was dropped"))),
        };
        let was_there = |column: &str| optional_columns.split(',').any(|saved| saved == column);
        let binding = Binding::new(section, relation, was_there).map_err(|misfit| broken(misfit.in_full()))?;
        let is_gone = |column: &&str| binding.relation.column(column).is_none();
        if let Some(column) = optional_columns.split_terminator(',').find(is_gone) {
            return Err(broken(format!("{} no longer has the column {column}", binding.name)));
        }
        // After "rename the old, create the new", following the rename would freeze a table that nobody writes.
        if binding.name != *bound_as && names_a_relation(bound_as)? {
            let renamed = &binding.name;
            return Err(broken(format!("{bound_as} was renamed to {renamed}, and another relation took its name")));
        }
        Ok(binding)
    }
}

/// False if the section's relation was gone at the time of a dump that this database comes from.
fn is_witnessed(section: Section) -> Result<bool> {
    let sql = "SELECT 1 FROM credence.binding_witnesses WHERE section = $1";
    store::as_owner(|| pg::has_rows(sql, &[Sql::Text(section.name())]))
}

fn names_a_relation(name: &str) -> Result<bool> {
    let sql = "SELECT 1 WHERE to_regclass($1) IS NOT NULL";
    store::as_owner(|| pg::has_rows(sql, &[Sql::Text(name)]))
}
