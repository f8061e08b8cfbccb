//! A guarded row's primary key as a JSON object, which is how the journal names the row.

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

use credence_core::{Json, text::quoted};

use super::{Firing, recording};
use crate::{
    error::{Error, Result},
    pg::{self, PerTransaction, Relation, Sql, Tuple, catalog},
    store::{CaseId, decisions, guards::Guard},
};

const WHAT: &str = "a decision's key";

pub fn of(guard: &Guard, row: &Tuple) -> Result<Json> {
    recording::object(row, &guard.key_columns, WHAT)
}

/// An earlier key's values, under the names that their columns have now. If a column is gone, its value is taken to be
/// in the column that replaced it in the `present` key.
pub fn in_present_columns(table: &Relation, present: &[String], key: &Json) -> Result<BTreeMap<String, Json>> {
    let members = key.members();
    let mut joined = present.iter().filter(|name| !members.contains_key(*name) && table.column(name).is_some());
    let rename = |(name, value): (&String, &Json)| {
        let gone = || Error::wrong_state(format!("its key column {} is gone", quoted(name)));
        let name = table.column(name).map(|_| name).or_else(|| joined.next()).ok_or_else(gone)?;
        Ok((name.clone(), value.clone()))
    };
    members.iter().map(rename).collect()
}

/// Maps a list of present columns, and then a key in those columns, to the journal's keys for the same row.
type Converted = Rc<HashMap<Vec<String>, HashMap<String, Vec<Json>>>>;

thread_local! {
    /// The converted keys of each guard, case and catalog generation. Without this cache, deleting many rows whose key
    /// has changed would take quadratic time.
    static CONVERTED: PerTransaction<HashMap<(String, CaseId, u64), Converted>> = PerTransaction::default();
}

impl Firing<'_> {
    /// The other ways in which the journal named this row, before its key was given other columns or types.
    pub(super) fn former_keys(&self, guard_ids: &[String], case_id: &CaseId, row: &Tuple) -> Result<Vec<Json>> {
        let place = (self.guard.id.clone(), case_id.clone(), pg::catalog_generation());
        let known = CONVERTED.with(|known| known.with(|known| known.get(&place).cloned()));
        let converted = known.map_or_else(|| self.convert_keys(guard_ids, case_id), Ok)?;
        CONVERTED.with(|known| known.with(|known| known.insert(place, Rc::clone(&converted))));
        let mut found = Vec::new();
        for (columns, keys) in converted.iter() {
            found.extend(keys.get(recording::object(row, columns, WHAT)?.as_str()).into_iter().flatten().cloned());
        }
        Ok(found)
    }

    fn convert_keys(&self, guard_ids: &[String], case_id: &CaseId) -> Result<Converted> {
        let (table, mut converted) = (self.table()?, HashMap::<_, HashMap<_, Vec<_>>>::new());
        for former in decisions::keys_of(case_id, guard_ids)? {
            let Ok(members) = in_present_columns(&table, &self.guard.key_columns, &former) else { continue };
            // A key that the present types cannot hold is no key of a present row.
            let Ok(now) = pg::attempt(|| pg::in_scratch_memory(|| self.in_present_types(&members))) else { continue };
            let is_present_key = members.len() == self.guard.key_columns.len()
                && self.guard.key_columns.iter().all(|name| members.contains_key(name));
            if now != former || !is_present_key {
                let keys = converted.entry(members.into_keys().collect()).or_default();
                keys.entry(now.as_str().into()).or_default().push(former);
            }
        }
        Ok(Rc::new(converted))
    }

    fn in_present_types(&self, members: &BTreeMap<String, Json>) -> Result<Json> {
        let mut texts = Vec::new();
        for (name, member) in members {
            let column = self.trigger.column(name)?;
            let unquoted = member.decode::<String>("key").ok().filter(|_| column.base_type != catalog::JSONBOID);
            texts.push((column, unquoted.unwrap_or_else(|| member.as_str().into())));
        }
        let values: Vec<Sql> = texts.iter().map(|(column, text)| column.input(text)).collect();
        recording::object_from(&Vec::from_iter(members.keys().cloned()), &values, WHAT)
    }
}
