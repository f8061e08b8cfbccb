//! Reads the section `sources`, which says what each source ref stands for.

use std::collections::{BTreeSet, HashSet};

use credence_core::{Json, payload::Source as Description, text::quoted};

use super::{Ledger, Source};
use crate::{
    error::{Error, Result},
    pg::{self, Row, scope},
    store::CaseId,
};

impl Ledger {
    pub fn has_sources(&self) -> bool {
        matches!(self.sources, Source::Bound(_))
    }

    /// The descriptions of those of the refs that have one.
    pub fn describe(&self, refs: &[&str]) -> Result<Vec<Description>> {
        let Source::Bound(sources) = &self.sources else { return Ok(Vec::new()) };
        let describe = |reference: &&str| {
            let mut found = None;
            let Some((key, _)) = sources.parameter(reference)? else { return Ok(None) };
            sources.read_where(key, |row| {
                let this = description(reference, row)?;
                if found.get_or_insert_with(|| this.clone()) == &this {
                    return Ok(());
                }
                Err(Error::bad_argument(format!("{} describes source {} in two ways", sources.name, quoted(reference))))
            })?;
            Ok(found)
        };
        let described = refs.iter().filter_map(|reference| pg::in_scratch_memory(|| describe(reference)).transpose());
        scope::with_settings(scope::PLAIN_FORMATS, || described.collect())
    }

    /// The same, for those of the refs that the case's evidence cites now.
    pub fn describe_cited(&self, case_id: &CaseId, refs: &HashSet<&str>) -> Result<Vec<Description>> {
        let (Source::Bound(evidence), true) = (&self.evidence, self.has_sources()) else { return Ok(Vec::new()) };
        let mut cited = BTreeSet::new();
        let note = |row: &Row| {
            cited.extend(row.get(1).and_then(|source| refs.get(&*source.text()).copied()));
            Ok(())
        };
        scope::with_settings(scope::PLAIN_FORMATS, || evidence.read(case_id, note))?;
        self.describe(&Vec::from_iter(cited))
    }
}

fn description(reference: &str, row: &Row) -> Result<Description> {
    let meta = row.get(3).map(|meta| meta.limited_json(&format!("the meta of source {}", quoted(reference))));
    let meta = meta.transpose()?.filter(|meta| !meta.is_null()).map_or_else(|| Json::parse("{}"), Ok)?;
    Ok(Description { kind: row.string(1), meta, reference: reference.into(), uri: row.string(2) })
}
