//! Finds the rows of a guarded table by the keys that the store has, whatever their columns' names and types are now.

use std::collections::BTreeMap;

use credence_core::{Json, text::quoted};

use crate::{
    error::{Error, Result},
    guard::{key, recording},
    pg::{self, Relation, Sql, catalog, scope},
};

/// How many keys to look for at a time, which bounds the memory that their rows take.
pub const AT_A_TIME: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
enum Match {
    /// Reads each key in the columns' present types, and probes the primary key.
    ByIndex,
    /// Reads the whole table. Not every array or row comes back from its JSON as the same value.
    AsJson,
}

pub struct Search<'a, T> {
    pub table: &'a Relation,
    /// The columns of the key now.
    pub key_columns: &'a [String],
    /// Expressions over the row `decision`. `read` finds them from column 1 on.
    pub selected: &'a str,
    pub read: &'a dyn Fn(&pg::Row) -> Result<T>,
}

impl<T> Search<'_, T> {
    /// The rows that have each key. There can be several while a deferrable key is not yet checked.
    pub fn rows_with<'k>(&self, keys: impl Iterator<Item = &'k Json>) -> Result<Vec<Vec<T>>> {
        let (mut by_columns, mut found) = (BTreeMap::<Vec<String>, (Vec<usize>, Vec<_>)>::new(), Vec::new());
        for key in keys {
            let members = key::in_present_columns(self.table, self.key_columns, key)?;
            let (places, alike) = by_columns.entry(members.keys().cloned().collect()).or_default();
            places.push(found.len());
            alike.push(members);
            found.push(Vec::new());
        }
        for (columns, (places, keys)) in by_columns {
            let is_scalar = |name: &String| self.table.column(name).is_some_and(|it| catalog::is_scalar(it.base_type));
            let find = |how| self.find(&columns, &keys, how);
            let rows = match pg::attempt(|| find(Match::ByIndex)) {
                Ok(rows) if !rows.iter().any(Vec::is_empty) => rows,
                outcome if columns.iter().all(is_scalar) => outcome?,
                _ => find(Match::AsJson)?,
            };
            places.into_iter().zip(rows).for_each(|(place, rows)| found[place] = rows);
        }
        Ok(found)
    }

    fn find(&self, names: &[String], keys: &[BTreeMap<String, Json>], how: Match) -> Result<Vec<Vec<T>>> {
        let (mut columns, mut conditions) = (Vec::new(), Vec::new());
        for name in names {
            let unfit = || Error::wrong_state(format!("its key column {} cannot be compared", quoted(name)));
            let key_type = self.table.column(name).ok_or_else(unfit)?.base_type;
            let compared = recording::comparable(name, key_type);
            let (name, equality) = (catalog::quote(name), catalog::equality(key_type).ok_or_else(unfit)?);
            let (column_type, condition) = match (how, key_type) {
                // jsonb_to_record reads JSON null as NULL, which a key never is.
                (_, catalog::JSONBOID) => {
                    ("jsonb".into(), format!("decision.{name} = coalesce(wanted.{name}, 'null')"))
                }
                (Match::AsJson, _) if !catalog::is_scalar(key_type) => {
                    ("jsonb".into(), format!("to_jsonb(decision.{name}) = wanted.{name}"))
                }
                _ => (catalog::type_name(key_type), format!("decision.{compared} {equality} wanted.{name}")),
            };
            columns.push(format!("{name} {column_type}"));
            conditions.push(condition);
        }
        // OFFSET 0 keeps this to one index probe for each key. Columns that are no longer the key may have no index.
        let is_indexed = how == Match::ByIndex && self.key_columns.first().is_some_and(|first| names.contains(first));
        let sql = format!(
            "SELECT keys.position, found.* FROM jsonb_array_elements($1) WITH ORDINALITY AS keys (key, position), \
             jsonb_to_record(keys.key) AS wanted ({}), LATERAL (SELECT {} FROM {} AS decision WHERE {} {}) AS found",
            columns.join(", "),
            self.selected,
            self.table.name(),
            conditions.join(" AND "),
            if is_indexed { "OFFSET 0" } else { "" },
        );
        let mut rows: Vec<Vec<T>> = keys.iter().map(|_| Vec::new()).collect();
        let read = |row: &pg::Row| (self.read)(row).map(|found| rows[row.at(0).bigint() as usize - 1].push(found));
        let keys = Json::of(&keys);
        scope::as_role(self.table.owner, scope::PLAIN_FORMATS, || pg::query(&sql, &[Sql::json(&keys)], read))?;
        Ok(rows)
    }
}
