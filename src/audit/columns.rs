//! Compares the columns of a guarded row with the content of its decision.

use credence_core::{
    Json,
    journal::{Recorded, content::Amended},
};

use crate::{
    error::Result,
    guard::{expected::Expected, recording, shape::Shape},
    pg::{
        self, Relation, Sql,
        catalog::{self, Column},
        scope,
    },
    store::{CaseId, contents, guards::Guard},
};

/// The columns in which a row differs from the journal, in order.
pub fn changed(table: &Relation, expected: &[Expected], row: &Json) -> Result<Vec<String>> {
    let (row, mut changed) = (row.members(), Vec::new());
    for was in expected {
        if let Some((column, now)) = table.column(&was.column).zip(row.get(&was.column))
            && !(was.is_replaced && now.is_null())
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

/// Whether the column has another type now, and `ALTER TABLE` would have made this of the recorded value. It casts from
/// the old type, or with `USING` by way of text, and does so in the time zone of its own session.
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

/// Whether the row was amended to a value that is no outcome, and the guard's outcomes have not changed since.
pub fn left_outcomes(
    table: &Relation,
    guard: &Guard,
    case_id: &CaseId,
    recorded: &Recorded,
    row: &Json,
) -> Result<bool> {
    if !recorded.superseded {
        return Ok(false);
    }
    let stored = recorded.content_seq.map(|seq| contents::get(case_id, seq)).transpose()?.flatten();
    let then = stored.as_ref().and_then(Shape::stored_with);
    // Release 0.2.0 took an outcome in other letters for none, so the row may still have the value that it left for.
    let outcome_in = |row: &Json| row.members().remove(guard.options.outcome_column.as_ref()?);
    let left_for = stored.and_then(|stored| outcome_in(&stored.read::<Amended>()?.row));
    let has_stayed = left_for.is_some() && left_for == outcome_in(row);
    Ok(!has_stayed && then.is_none_or(|then| Shape::of(table, guard).keeps_outcomes(&then)))
}
