//! `credence_refuse_reuse`: whoever took over the id of a deleted or renamed case would see its history.

use credence_core::text::quoted;

use super::CaseColumn;
use crate::{
    binding::{Bindings, Section},
    error::{Error, Result},
    pg::{
        self, Relation, Sql, Trigger, catalog,
        scope::{self, Instant},
    },
    store::{self, CaseId, CaseLock, journal},
};

pub fn refuse_reuse(trigger: &Trigger) -> Result<()> {
    let column = CaseColumn::of(trigger)?;
    let Some(text) = column.new.as_ref().filter(|new| Some(*new) != column.old.as_ref()) else { return Ok(()) };
    let case_id = CaseId::exact(text);
    case_id.require_storable()?;
    // The lock waits for a first freeze that has not committed, and fails if our snapshot is too old to see one.
    let cases = scope::at(Instant::Latest, || pg::attempt(|| Bindings::load()?.required(Section::Cases)));
    if cases.is_ok_and(|cases| cases.reads(trigger.table())) && !store::comes_from_publisher(c"heads")? {
        CaseLock::fence(&case_id)?;
    }
    // The statement that makes a case may also place a hold on it, whose fence can fire first.
    let own_writes = if trigger.is_before() { Instant::Statement } else { Instant::BeforeCommand(trigger.command()) };
    if scope::at(Instant::Latest, || scope::at(own_writes, || journal::head(&case_id)))?.seq == 0
        || pg::attempt(|| moved_between_partitions(trigger, &column, &case_id)).unwrap_or(false)
    {
        return Ok(());
    }
    Err(Error::wrong_state(format!("case id {} belongs to a deleted case", quoted(&case_id)))
        .detail("Its journal is kept under that id.")
        .hint("Give the new case a new id."))
}

/// An UPDATE that moves a row to another partition fires AFTER INSERT with no old row. It is recognised by counting:
/// the table has one row with the id both before the statement and after its writes.
fn moved_between_partitions(trigger: &Trigger, column: &CaseColumn, case_id: &CaseId) -> Result<bool> {
    if column.old.is_some() || trigger.is_before() || !trigger.row_is_newer_than_snapshot() {
        return Ok(false);
    }
    let root = "SELECT pg_partition_root($1)";
    let root = pg::query_one(root, &[Sql::Oid(trigger.table())], |row| Ok(row.get(0).map(|root| root.oid())))?;
    let case_type = trigger.column(&column.name)?.base_type;
    let Some((root, equality)) = root.flatten().and_then(Relation::lock).zip(catalog::equality(case_type)) else {
        return Ok(false);
    };
    let (table, name) = (root.name(), catalog::quote(&column.name));
    let sql = format!("SELECT count(*) FROM {table} WHERE {name} {equality} $1 AND {name}::text COLLATE \"C\" = $2");
    let (id, settings) = ([Sql::Input(case_id, case_type, -1), case_id.sql()], scope::PLAIN_FORMATS);
    let count = || scope::as_role(root.owner, settings, || pg::query_one(&sql, &id, |row| Ok(row.at(0).bigint())));
    Ok(scope::at(Instant::Statement, count)? == Some(1) && scope::at(Instant::StatementAndOwnWrites, count)? == Some(1))
}
