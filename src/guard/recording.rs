//! The columns of a guarded row as JSON, which is how the journal keeps them.

use std::collections::BTreeSet;

use credence_core::{
    Json,
    canonical::{MAX_VALUE_BYTES, check_limits},
    text::folded,
};

use super::Firing;
use crate::{
    error::{Error, Result},
    pg::{
        self, Oid, Relation, Sql, Tuple,
        catalog::{self, Column},
        scope,
    },
    store::guards::Guard,
};

/// The columns that the guard records. A virtual one has no value in a trigger, and follows from the others.
pub fn columns(table: &Relation, guard: &Guard) -> Vec<String> {
    if !guard.records_every_column() {
        return guard.options.record_columns.clone().unwrap_or_default();
    }
    table
        .column_names()
        .into_iter()
        .filter(|name| table.column(name).is_some_and(|column| !column.is_virtual))
        .collect()
}

/// The recorded columns, plus the outcome and scope columns, which a decision always records.
pub fn columns_in_content(table: &Relation, guard: &Guard) -> Vec<String> {
    let others = guard.options.outcome_column.iter().chain(&guard.options.scope_column).cloned();
    columns(table, guard).into_iter().chain(others).collect::<BTreeSet<_>>().into_iter().collect()
}

/// An expression for the JSON object of some columns, given an expression for each. It has room for any number.
pub fn object_of(names: &[String], value: impl Fn(usize, &str) -> String) -> String {
    let member = |(place, name): (usize, &String)| {
        let name = catalog::quote(name);
        format!("{} AS {name}", value(place, &name))
    };
    let members: Vec<_> = names.iter().enumerate().map(member).collect();
    format!("(SELECT to_jsonb(members.*) FROM (SELECT {}) AS members)", members.join(", "))
}

/// A column as its base type, since a domain over an enum has no operators.
pub fn comparable(name: &str, base_type: Oid) -> String {
    format!("{}::{}", catalog::quote(name), catalog::type_name(base_type))
}

/// An expression for whether a row of the table has one of the guard's outcomes. None if it has no outcome column.
pub fn is_decided(table: &Relation, guard: &Guard) -> Option<String> {
    let (exactly, name) = (is_decided_as_spelled(table, guard)?, guard.options.outcome_column.as_ref()?);
    let Some(outcomes) = guard.options.outcomes.as_ref().filter(|_| table.column(name).is_some_and(Column::is_string))
    else {
        return Some(exactly);
    };
    let outcomes: Vec<_> = outcomes.iter().map(|outcome| literal(&folded(outcome))).collect();
    Some(format!("({exactly} OR credence.folded({}::text) IN ({}))", catalog::quote(name), outcomes.join(", ")))
}

/// An expression for whether inserting a row makes a decision.
pub fn would_be_decision(table: &Relation, guard: &Guard) -> String {
    is_decided(table, guard).filter(|_| !guard.decides_on_every_insert()).unwrap_or("true".into())
}

pub(super) fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', r"\\").replace('\'', "''"))
}

/// As [`is_decided`], but letter case and space count. Stored contents keep this text to tell whether the outcomes have
/// changed, so its form must stay as it is.
pub(super) fn is_decided_as_spelled(table: &Relation, guard: &Guard) -> Option<String> {
    let name = guard.options.outcome_column.as_ref()?;
    let base_type = table.column(name)?.base_type;
    let (equality, name) = (catalog::equality(base_type)?, comparable(name, base_type));
    let Some(outcomes) = &guard.options.outcomes else { return Some(format!("{name} IS NOT NULL")) };
    let is = |outcome: &String| format!("{name} {equality} {}", literal(outcome));
    Some(format!("({})", outcomes.iter().map(is).collect::<Vec<_>>().join(" OR ")))
}

/// Whether `text` equals any of `others` by the column's own equality, under which `1.0` is `1.00`. In a text column,
/// letter case and surrounding space are ignored. The caller must check for identical texts first.
pub fn equals_any(column: Column, text: &str, others: &[String]) -> Result<bool> {
    if column.is_string() && others.iter().any(|other| folded(other) == folded(text)) {
        return Ok(true);
    }
    is_equal_by_type(column, text, others)
}

/// Compares by the column's own equality alone. For plain text it returns false without a query, since only identical
/// texts are equal there.
pub(super) fn is_equal_by_type(column: Column, text: &str, others: &[String]) -> Result<bool> {
    let is_plain = matches!(column.base_type, catalog::TEXTOID | catalog::VARCHAROID) && column.collation().is_none();
    let Some(equality) = catalog::equality(column.base_type).filter(|_| !is_plain) else { return Ok(false) };
    let sql = format!("SELECT 1 WHERE $1 {equality} $2 {}", column.collation().unwrap_or_default());
    let value = |text| Sql::Input(text, column.base_type, -1);
    scope::with_settings(scope::PLAIN_FORMATS, || {
        let mut found = others.iter().map(|other| pg::has_rows(&sql, &[value(text), value(other)]));
        found.find(|found| !matches!(found, Ok(false))).unwrap_or(Ok(false))
    })
}

pub(super) fn object(row: &Tuple, names: &[String], what: &str) -> Result<Json> {
    object_from(names, &names.iter().map(|name| row.parameter(name)).collect::<Result<Vec<_>>>()?, what)
}

/// `what` names the object in errors.
pub(super) fn object_from(names: &[String], values: &[Sql], what: &str) -> Result<Json> {
    let mut members: Vec<_> = names.iter().zip(values).collect();
    members.sort_by(|a, b| a.0.encode_utf16().cmp(b.0.encode_utf16()));
    members.dedup_by_key(|member| member.0);
    let mut text = b"{".to_vec();
    let write = |(place, (name, value)): (usize, (&String, &Sql))| {
        text.extend([if place > 0 { &b","[..] } else { b"" }, Json::of(name).as_bytes(), b":"].concat());
        value.write_as_json(&mut text, MAX_VALUE_BYTES)
    };
    let write_all = || members.into_iter().enumerate().try_for_each(write);
    scope::with_settings(scope::PLAIN_FORMATS, || pg::in_scratch_memory(write_all))?;
    text.push(b'}');
    check_limits(&text, || what.into())?;
    Ok(Json::from_canonical(&text)?)
}

impl Firing<'_> {
    pub(super) fn recorded_columns(&self, row: &Tuple, more: &[String]) -> Result<Json> {
        let with_remedy = |error: Error| match error.hint {
            None => error.hint("Guard the table with record_columns that leave such a column out."),
            Some(_) => error,
        };
        object(row, &[&columns(&self.table()?, &self.guard), more].concat(), "the row to be recorded")
            .map_err(with_remedy)
    }

    /// Some columns of the row that has this key under the active snapshot, if there is one.
    pub(super) fn read_row(&self, key: &[Option<String>], names: &[String]) -> Result<Option<Json>> {
        let (table, mut conditions, mut values) = (self.table()?, Vec::new(), Vec::new());
        for (name, text) in self.guard.key_columns.iter().zip(key) {
            let key_type = self.trigger.column(name)?.base_type;
            values.push(text.as_ref().map_or(Sql::Null(key_type), |text| Sql::Input(text, key_type, -1)));
            let equality = catalog::equality(key_type).unwrap_or_else(|| "=".into());
            conditions.push(format!("{} {equality} ${}", comparable(name, key_type), values.len()));
        }
        let object = object_of(names, |_, name| format!("guarded.{name}"));
        let sql = format!("SELECT {object} FROM {} AS guarded WHERE {}", table.name(), conditions.join(" AND "));
        let read = || pg::query_one(&sql, &values, |row| row.at(0).limited_json("the row to be recorded"));
        scope::as_role(table.owner, scope::PLAIN_FORMATS, read)
    }
}

/// None if the guard has no outcome column, or the table has lost it.
pub fn outcome_column<'a>(table: &Relation, guard: &'a Guard) -> Option<&'a String> {
    guard.options.outcome_column.as_ref().filter(|name| table.column(name).is_some())
}
