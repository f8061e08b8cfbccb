//! The values that a decided row should have, according to the journal. They follow from what was recorded, not from
//! what the guard records now, so that changing the guard hides nothing.

use credence_core::{Json, journal::content::Decided};

use super::{recording, shape::Shape};
use crate::{
    error::Result,
    pg::{
        self, Relation, Sql,
        catalog::{self, Column},
        scope,
    },
    store::{CaseId, contents, guards::Guard},
};

pub struct Expected {
    /// As the table names it now.
    pub column: String,
    pub value: Json,
    pub type_then: Option<String>,
    /// An outcome may become an equal one, such as the same in capitals, without an event.
    pub is_outcome: bool,
    /// True for a column that was not recorded itself, but has taken over the name or the purpose of one that was. It
    /// may be NULL in older rows.
    may_be_empty: bool,
}

/// For the decision at `seq`, whose row was last recorded at `content_seq`. A column that was dropped is left out. `guard`
/// is the table's present or last one.
pub fn of(
    table: &Relation,
    guard: Option<&Guard>,
    case_id: &CaseId,
    seq: i64,
    content_seq: i64,
) -> Result<Vec<Expected>> {
    let Some(last) = contents::get(case_id, content_seq)? else { return Ok(Vec::new()) };
    let amended = (seq != content_seq).then(|| contents::get(case_id, seq)).transpose()?.flatten();
    let first = amended.as_ref().unwrap_or(&last);
    let [at_first, at_last] = [first, &last].map(|content| Shape::stored_with(content).unwrap_or_default());
    let expect = |shape: &Shape, name: &str, value| {
        let (column, type_then) = (shape.present_name(table, name)?, shape.type_of(name).cloned());
        Some(Expected { column, value, type_then, is_outcome: false, may_be_empty: shape.is_replaced(table, name) })
    };
    let row = last.value().members().remove("row").unwrap_or_default().members();
    let mut all: Vec<_> = row.into_iter().filter_map(|(name, value)| expect(&at_last, &name, value)).collect();
    let Some(Decided { outcome, scope, .. }) = first.read() else { return Ok(all) };
    // The scope and the outcome come from the decision itself, since an amendment cannot change them. The exception is
    // a column that the guard has given up, whose new value is in the amendment's row.
    let scope_column = at_first.scope_column.as_ref().filter(|_| at_first.scope_column == at_last.scope_column);
    all.extend(scope_column.and_then(|name| expect(&at_first, name, scope)));
    let Some(name) = at_first.outcome_column() else { return Ok(all) };
    let own = at_first.present_name(table, name);
    let present = guard.and_then(|guard| recording::outcome_column(table, guard));
    let outcome_in = |column: &String, may_be_empty| {
        let type_then = at_first.type_of(name).cloned();
        Expected { column: column.clone(), value: outcome.clone(), type_then, is_outcome: true, may_be_empty }
    };
    all.extend(own.iter().filter(|_| at_last.outcome_column() == Some(name)).map(|column| outcome_in(column, false)));
    all.extend(present.filter(|present| own.as_ref() != Some(present)).map(|column| outcome_in(column, own.is_some())));
    Ok(all)
}

/// The columns in which a row differs from the journal, in order.
pub fn changed(table: &Relation, expected: &[Expected], row: &Json) -> Result<Vec<String>> {
    let (row, mut changed) = (row.members(), Vec::new());
    for was in expected {
        if let Some((column, now)) = table.column(&was.column).zip(row.get(&was.column))
            && !(was.may_be_empty && now.is_null())
            && !is_same(column, was, &was.value, now)?
            && !is_same_after_cast(table, column, was, now)?
        {
            changed.push(was.column.clone());
        }
    }
    changed.sort();
    changed.dedup();
    Ok(changed)
}

fn is_same(column: Column, was: &Expected, then: &Json, now: &Json) -> Result<bool> {
    match (now.as_text(), then.as_text()) {
        (Some(now_text), Some(then_text)) if now != then && was.is_outcome && catalog::is_scalar(column.base_type) => {
            Ok(pg::attempt(|| recording::equals_any(column, &now_text, &[then_text])).unwrap_or(false))
        }
        _ => Ok(now == then),
    }
}

/// Whether the column's type has changed, and `ALTER TABLE` could have turned the recorded value into `now`. It may
/// have cast directly or through text, and in its session's time zone, so each way is tried.
fn is_same_after_cast(table: &Relation, column: Column, was: &Expected, now: &Json) -> Result<bool> {
    let new_type = column.type_name();
    let Some(old_type) = was.type_then.as_ref().filter(|old| **old != new_type) else { return Ok(false) };
    let find = || pg::query_one("SELECT $1::regtype::oid", &[Sql::Text(old_type)], |row| Ok(row.at(0).oid()));
    let from_old = pg::attempt(find).ok().flatten().map(catalog::type_name);
    let from_old =
        from_old.map(|old| format!("SELECT value::{new_type} FROM jsonb_to_record($1) AS was (value {old})"));
    let (name, recorded) = (["value".to_owned()], Json::of(&std::collections::BTreeMap::from([("value", &was.value)])));
    let as_json = |row: &pg::Row| {
        let value = row.get(0).map_or(Sql::Null(column.base_type), Sql::Value);
        Ok(recording::object_from(&name, &[value], "a column")?.members().into_values().next().unwrap_or_default())
    };
    for sql in from_old.into_iter().chain([format!("SELECT ($1 ->> 'value')::{new_type}")]) {
        for settings in [scope::PLAIN_FORMATS, scope::PLAIN_FORMATS_BUT_ZONE] {
            let cast =
                || scope::as_role(table.owner, settings, || pg::query_one(&sql, &[Sql::json(&recorded)], as_json));
            if let Ok(Some(then)) = pg::attempt(cast)
                && is_same(column, was, &then, now)?
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
