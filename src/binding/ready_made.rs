//! The tables of the ready-made ledger, and what each keeps of a case that is cleared.

use std::ffi::CString;

use super::{Bindings, Section, Source};
use crate::{
    error::Result,
    pg::{self, Kind, Relation, catalog},
    store,
};

/// A table whose rows belong to cases.
pub struct Part {
    pub name: &'static str,
    /// The columns that stay as they are. There are none if the rows are deleted.
    pub kept: &'static [&'static str],
    /// The columns that have words, each with the expression that takes their place.
    pub blanked: &'static [(&'static str, &'static str)],
}

impl Part {
    const fn deleted(name: &'static str) -> Self {
        Self { name, kept: &[], blanked: &[] }
    }

    /// The part that has this table's name, in whatever schema.
    pub fn named_like(table: &Relation) -> Option<&'static Self> {
        let name = table.name();
        PARTS.iter().find(|part| name.rsplit('.').next() == Some(part.name))
    }

    pub fn is_deleted(&self) -> bool {
        self.kept.is_empty()
    }
}

/// Every insert for a case locks its row of `cases` through a foreign key, so that comes first.
const PARTS: [Part; 10] = [
    // With its blockers gone, the case must not look as if the agent may act on it.
    Part {
        name: "cases",
        kept: &["case_id"],
        blanked: &[("title", "NULL"), ("autonomous", "nullif(autonomous, true)")],
    },
    Part {
        name: "decisions",
        kept: &["case_id", "step", "snapshot_id", "decided_at"],
        blanked: &[("outcome", "NULL"), ("meta", "NULL"), ("scope", "NULL"), ("detail", "NULL")],
    },
    Part {
        name: "holds",
        kept: &["case_id", "ref", "placed_at", "released_at"],
        blanked: &[("held_by", "''"), ("reason", "''"), ("intervention_point", "NULL"), ("released_by", "NULL")],
    },
    Part {
        name: "steps",
        kept: &["case_id", "call", "step", "turn", "taken_at"],
        blanked: &[("request_hash", "NULL"), ("result", "NULL")],
    },
    Part::deleted("evidence"),
    Part::deleted("claims"),
    Part::deleted("relations"),
    Part::deleted("findings"),
    Part::deleted("obligations"),
    Part::deleted("blockers"),
];

pub struct ReadyMade {
    pub schema: String,
}

impl ReadyMade {
    /// None if the database has none.
    pub fn find() -> Result<Option<Self>> {
        let read = |row: &pg::Row| Ok(Self { schema: row.at(0).string() });
        store::as_owner(|| pg::query_one("SELECT * FROM credence.ready_made_ledger()", &[], read))
    }

    /// None if the user has dropped it.
    pub fn table(&self, name: &str) -> Option<Relation> {
        let (schema, name) = (CString::new(&*self.schema).ok()?, CString::new(name).ok()?);
        catalog::relation_named(&schema, &name).and_then(Relation::lock)
    }

    pub fn parts(&self) -> impl Iterator<Item = (&'static Part, Relation)> {
        PARTS.iter().filter_map(|part| Some((part, self.table(part.name)?)))
    }

    /// The user's own tables that a section is read from.
    pub fn other_tables(&self, section: Section) -> Vec<Relation> {
        let Ok(Source::Bound(binding)) = pg::attempt(|| Bindings::load()?.source(section)) else { return Vec::new() };
        let ours: Vec<_> =
            self.parts().map(|(_, table)| table).chain(self.table("sources")).map(|table| table.oid).collect();
        let others = binding.all_relations().filter(|table| table.kind == Kind::Table && !ours.contains(&table.oid));
        others.filter_map(|table| Relation::lock(table.oid)).collect()
    }

    /// False only if both `cases` and `claims` are now read from other tables.
    pub fn is_in_use(&self) -> Result<bool> {
        let bindings = Bindings::load()?;
        let is_elsewhere = |section: Section| match pg::attempt(|| bindings.source(section)) {
            Ok(Source::Bound(binding)) => self.table(section.name()).is_none_or(|table| !binding.reads(table.oid)),
            _ => false,
        };
        Ok(![Section::Cases, Section::Claims].into_iter().all(is_elsewhere))
    }
}
