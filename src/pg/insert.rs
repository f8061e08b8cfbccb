//! Adds a row without a query, which takes a third of the time. Every write to the ledger adds such a row.

use std::{ffi::c_int, ptr};

use pgrx::pg_sys::{self, Datum, Oid};

use super::{Sql, in_scratch_memory, query::column_types};
use crate::error::Result;

/// Takes a value for each column. It ignores rights and policies, and belongs to the command that is running.
pub fn insert(table: Oid, row: &[Sql]) -> Result<()> {
    in_scratch_memory(|| {
        let datums = row.iter().map(Sql::datum).collect::<Result<Vec<_>>>()?;
        // SAFETY: this is how a logical replication worker inserts. The values are checked to match the columns. What is
        // opened is closed below, or by the abort.
        unsafe {
            let table = pg_sys::table_open(table, pg_sys::RowExclusiveLock as c_int);
            assert!(row.iter().map(Sql::type_oid).eq(column_types((*table).rd_att)), "a row does not match its table");
            let (executor, slot) = (pg_sys::CreateExecutorState(), pg_sys::table_slot_create(table, ptr::null_mut()));
            for (column, datum) in datums.into_iter().enumerate() {
                *(*slot).tts_values.add(column) = datum.unwrap_or(Datum::null());
                *(*slot).tts_isnull.add(column) = datum.is_none();
            }
            let mut target = pg_sys::ResultRelInfo::default();
            pg_sys::InitResultRelInfo(&mut target, table, 0, ptr::null_mut(), 0);
            pg_sys::ExecOpenIndices(&mut target, false);
            pg_sys::ExecSimpleRelationInsert(&mut target, executor, pg_sys::ExecStoreVirtualTuple(slot));
            pg_sys::ExecCloseIndices(&mut target);
            pg_sys::ExecDropSingleTupleTableSlot(slot);
            pg_sys::FreeExecutorState(executor);
            pg_sys::table_close(table, pg_sys::NoLock as c_int);
        }
        Ok(())
    })
}
