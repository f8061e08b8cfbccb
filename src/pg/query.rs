//! Queries with kept plans, whose rows stream to a closure without being copied.
//!
//! pgrx's `Spi` takes a new snapshot for each query once the transaction has written, which would tear a freeze.

use std::{ffi::c_int, ptr};

use pgrx::pg_sys::{self, Datum, Oid};

use super::{Sql, Value, boundary::guarded, plans};
use crate::error::Result;

/// One row of a result.
pub struct Row<'a> {
    values: &'a [Datum],
    nulls: &'a [bool],
    types: &'a [Oid],
}

impl<'a> Row<'a> {
    /// None if the column is NULL.
    #[inline]
    pub fn get(&self, column: usize) -> Option<Value<'a>> {
        // SAFETY: the executor made this datum with this type, and keeps it until the next row.
        (!self.nulls[column]).then(|| unsafe { Value::new(self.values[column], self.types[column]) })
    }

    /// A column of the extension's own that is never NULL.
    pub fn at(&self, column: usize) -> Value<'a> {
        self.get(column).expect("a NOT NULL column is NULL")
    }

    pub fn string(&self, column: usize) -> Option<String> {
        self.get(column).map(Value::string)
    }
}

/// Reads at the active snapshot, so that any number of queries see one instant. Takes no transaction id.
pub fn query(sql: &str, parameters: &[Sql], mut each: impl FnMut(&Row) -> Result<()>) -> Result<()> {
    query_while(sql, parameters, |row| each(row).map(|()| true)).map(drop)
}

/// As [`query`], but it stops when `each` returns false. Returns false if it stopped early.
pub fn query_while(sql: &str, parameters: &[Sql], mut each: impl FnMut(&Row) -> Result<bool>) -> Result<bool> {
    run(sql, parameters, true, &mut each)
}

pub fn query_all<T>(sql: &str, parameters: &[Sql], mut read: impl FnMut(&Row) -> Result<T>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    query(sql, parameters, |row| read(row).map(|item| all.push(item)))?;
    Ok(all)
}

pub fn query_one<T>(sql: &str, parameters: &[Sql], read: impl FnMut(&Row) -> Result<T>) -> Result<Option<T>> {
    Ok(query_all(sql, parameters, read)?.pop())
}

pub fn has_rows(sql: &str, parameters: &[Sql]) -> Result<bool> {
    Ok(query_one(sql, parameters, |_| Ok(()))?.is_some())
}

/// Runs a statement of its own, which may write, and under READ COMMITTED takes a new snapshot.
pub fn execute(sql: &str, parameters: &[Sql]) -> Result<()> {
    run(sql, parameters, false, &mut |_| Ok(true)).map(drop)
}

/// As [`execute`], reading each row returned.
pub fn execute_all<T>(sql: &str, parameters: &[Sql], mut read: impl FnMut(&Row) -> Result<T>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    run(sql, parameters, false, &mut |row| read(row).map(|item| all.push(item)).map(|()| true))?;
    Ok(all)
}

pub fn execute_one<T>(sql: &str, parameters: &[Sql], read: impl FnMut(&Row) -> Result<T>) -> Result<Option<T>> {
    Ok(execute_all(sql, parameters, read)?.pop())
}

#[repr(C)]
struct Receiver<'a> {
    base: pg_sys::DestReceiver,
    each: &'a mut dyn FnMut(&Row) -> Result<bool>,
    types: Vec<Oid>,
    goes_on: Result<bool>,
}

fn run(sql: &str, parameters: &[Sql], read_only: bool, each: &mut dyn FnMut(&Row) -> Result<bool>) -> Result<bool> {
    let base = pg_sys::DestReceiver {
        receiveSlot: Some(receive_row),
        rStartup: Some(start),
        rShutdown: Some(do_nothing),
        rDestroy: Some(do_nothing),
        mydest: pg_sys::CommandDest::DestTuplestore,
    };
    let mut receiver = Receiver { base, each, types: Vec::new(), goes_on: Ok(true) };
    // SAFETY: the parameters are allocated between connect and finish, and match the plan's types. The receiver starts
    // with a DestReceiver, and outlives the execution.
    unsafe {
        pg_sys::SPI_connect();
        let outcome = plans::for_query(sql, parameters).and_then(|plan| {
            let (params, dest) = (parameter_list(parameters)?, (&raw mut receiver).cast());
            let options = pg_sys::SPIExecuteOptions { params, read_only, dest, ..Default::default() };
            let status = pg_sys::SPI_execute_plan_extended(plan.pointer, &options);
            assert!(status >= 0, "SPI refused a query with status {status}");
            Ok(())
        });
        pg_sys::SPI_finish();
        outcome?;
    }
    receiver.goes_on
}

fn parameter_list(parameters: &[Sql]) -> Result<pg_sys::ParamListInfo> {
    if parameters.is_empty() {
        return Ok(ptr::null_mut());
    }
    // SAFETY: the list has room for this many parameters, and each is written before the list is used.
    unsafe {
        let list = pg_sys::makeParamList(parameters.len() as c_int);
        for (position, parameter) in parameters.iter().enumerate() {
            let datum = parameter.datum()?;
            (*list).params.as_mut_ptr().add(position).write(pg_sys::ParamExternData {
                value: datum.unwrap_or(Datum::null()),
                isnull: datum.is_none(),
                pflags: pg_sys::PARAM_FLAG_CONST as u16,
                ptype: parameter.type_oid(),
            });
        }
        Ok(list)
    }
}

/// # Safety
/// `shape` must be a valid descriptor.
pub(super) unsafe fn column_types(shape: pg_sys::TupleDesc) -> Vec<Oid> {
    // SAFETY: as the caller promised; this wrapper does not free it.
    unsafe { pgrx::PgTupleDesc::from_pg_unchecked(shape) }.iter().map(|column| column.atttypid).collect()
}

unsafe extern "C-unwind" fn start(this: *mut pg_sys::DestReceiver, _: c_int, shape: pg_sys::TupleDesc) {
    // SAFETY: the executor passes the receiver that `run` gave it, and the result's descriptor.
    unsafe { (*this.cast::<Receiver>()).types = column_types(shape) }
}

unsafe extern "C-unwind" fn do_nothing(_: *mut pg_sys::DestReceiver) {}

unsafe extern "C-unwind" fn receive_row(slot: *mut pg_sys::TupleTableSlot, this: *mut pg_sys::DestReceiver) -> bool {
    // SAFETY: the executor passes the receiver that `run` gave it, and a slot of the shape that `start` saw, whose
    // arrays are filled here if they are not yet.
    unsafe {
        let receiver = &mut *this.cast::<Receiver>();
        guarded(|| {
            let count = receiver.types.len();
            if ((*slot).tts_nvalid as usize) < count {
                pg_sys::slot_getsomeattrs_int(slot, count as c_int);
            }
            let values = std::slice::from_raw_parts((*slot).tts_values, count);
            let nulls = std::slice::from_raw_parts((*slot).tts_isnull, count);
            if matches!(receiver.goes_on, Ok(true)) {
                receiver.goes_on = (receiver.each)(&Row { values, nulls, types: &receiver.types });
            }
            Ok(matches!(receiver.goes_on, Ok(true)))
        })
    }
}
