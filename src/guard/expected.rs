//! What the journal says that a decided row has. That goes by what was recorded, and not by what the guard records now, so
//! that changing the guard hides nothing.

use credence_core::{Json, journal::content::Decided};

use super::shape::Shape;
use crate::{
    error::Result,
    pg::Relation,
    store::{CaseId, contents},
};

pub struct Expected {
    /// As the table names it now.
    pub column: String,
    pub value: Json,
    pub type_then: Option<String>,
    /// An outcome may become an equal one, such as the same in capitals, without an event.
    pub is_outcome: bool,
    /// Whether the column was dropped, and this is a new one of the same name.
    pub is_replaced: bool,
}

/// For the decision at `seq`, whose row was last recorded at `content_seq`. A column that was dropped is left out.
pub fn of(table: &Relation, case_id: &CaseId, seq: i64, content_seq: i64) -> Result<Vec<Expected>> {
    let Some(last) = contents::get(case_id, content_seq)? else { return Ok(Vec::new()) };
    let amended = (seq != content_seq).then(|| contents::get(case_id, seq)).transpose()?.flatten();
    let first = amended.as_ref().unwrap_or(&last);
    let [at_first, at_last] = [first, &last].map(|content| Shape::stored_with(content).unwrap_or_default());
    let expect = |shape: &Shape, name: &str, value, is_outcome| {
        let (column, type_then) = (shape.present_name(table, name)?, shape.type_of(name).cloned());
        Some(Expected { column, value, type_then, is_outcome, is_replaced: shape.is_replaced(table, name) })
    };
    let row = last.value().members().remove("row").unwrap_or_default().members();
    let mut all: Vec<_> = row.into_iter().filter_map(|(name, value)| expect(&at_last, &name, value, false)).collect();
    // No amendment changes the outcome or the scope, unless the guard had given up that column by then.
    if let Some(Decided { outcome, scope, .. }) = first.read() {
        let column = at_first.outcome_column().filter(|name| at_last.outcome_column() == Some(name));
        all.extend(column.and_then(|name| expect(&at_first, name, outcome, true)));
        let column = at_first.scope_column.as_ref().filter(|_| at_first.scope_column == at_last.scope_column);
        all.extend(column.and_then(|name| expect(&at_first, name, scope, false)));
    }
    Ok(all)
}
