//! The user's tables, as `credence.bindings` describes them. The ready-made ledger is read like any other.

mod attention;
mod cases;
mod evidence;
pub mod host;
mod read;
pub mod ready_made;
mod relation;
mod rewrite;
mod saved;
mod scans;
mod section;
mod session;
mod sources;
mod trackers;
mod tracking;

pub use attention::cases_that_are;
pub use cases::{Cases, FEW, Sight};
pub use read::{CaseHolds, HoldRow, Live, Provenance, read_holds};
pub use relation::Binding;
pub use rewrite::require_unrewritten;
pub use saved::{Bindings, Source};
pub use scans::Scans;
pub use section::Section;
pub use tracking::{Lag, Tracking};

use crate::{
    error::Result,
    pg::{self, Kind, Oid, Relation, Sql, scope},
    store,
};

/// Every section, with its relations locked.
pub struct Ledger {
    pub cases: Cases,
    claims: std::rc::Rc<Binding>,
    evidence: Source,
    relations: Source,
    findings: Source,
    obligations: Source,
    holds: Source,
    blockers: Source,
    sources: Source,
}

impl Ledger {
    pub fn open() -> Result<Self> {
        let bindings = Bindings::load()?;
        Ok(Self {
            cases: bindings.cases()?,
            claims: bindings.required(Section::Claims)?,
            evidence: bindings.source(Section::Evidence)?,
            relations: bindings.source(Section::Relations)?,
            findings: bindings.source(Section::Findings)?,
            obligations: bindings.source(Section::Obligations)?,
            holds: bindings.source(Section::Holds)?,
            blockers: bindings.source(Section::Blockers)?,
            sources: bindings.source(Section::Sources)?,
        })
    }

    fn bindings(&self) -> impl Iterator<Item = &Binding> {
        let Self { cases, claims, evidence, relations, findings, obligations, holds, blockers, sources } = self;
        let optional = [evidence, relations, findings, obligations, holds, blockers, sources];
        let bound =
            optional.into_iter().filter_map(|source| if let Source::Bound(it) = source { Some(it) } else { None });
        [&cases.0, claims].into_iter().chain(bound).map(|binding| &**binding)
    }

    /// Every table that a payload depends on. None if it also depends on a function.
    pub fn all_that_it_reads(&self) -> Result<Option<Vec<Oid>>> {
        let mut tables = Vec::new();
        for binding in self.bindings() {
            let is_unknown = |relation: &Relation| relation.kind == Kind::Other || relation.calls_volatile_function();
            if !binding.functions.is_empty() || binding.all_relations().any(is_unknown) {
                return Ok(None);
            }
            for table in binding.all_relations().filter(|relation| relation.kind == Kind::Table) {
                let partitions = table.descendants();
                if partitions.iter().any(is_unknown) {
                    return Ok(None);
                }
                tables.extend(partitions.iter().chain([table]).map(|table| table.oid));
            }
        }
        let capture = scope::at(scope::Instant::Fresh, || host::HostFunction::configured(host::Purpose::Capture))?;
        Ok(capture.is_none().then_some(tables))
    }

    /// Whether a fence is on any of the tables behind `holds`.
    pub fn holds_are_fenced(&self) -> Result<bool> {
        let Source::Bound(holds) = &self.holds else { return Ok(false) };
        for relation in holds.all_relations() {
            if store::as_owner(|| pg::has_rows("SELECT 1 WHERE credence.is_fenced($1)", &[Sql::Oid(relation.oid)]))? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
