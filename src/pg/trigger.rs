//! The call of a row-level trigger.

use std::ffi::CStr;

use credence_core::text::quoted;
use pgrx::pg_sys::{self, Datum, Oid};

use super::{Sql, Value, catalog, merge, scope};
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Insert,
    Update,
    Delete,
}

pub struct Trigger<'a> {
    data: &'a pg_sys::TriggerData,
}

impl<'a> Trigger<'a> {
    /// Any role can make a temporary table, so no trigger of ours accepts one.
    pub(super) fn for_row_of_shared_table(data: &'a pg_sys::TriggerData) -> Option<Self> {
        // SAFETY: trigger data always has its open relation.
        let is_temporary = unsafe { (*(*data.tg_relation).rd_rel).relpersistence } as u8 == pg_sys::RELPERSISTENCE_TEMP;
        (data.tg_event & pg_sys::TRIGGER_EVENT_ROW != 0 && !is_temporary).then_some(Self { data })
    }

    fn operation(&self) -> Operation {
        match self.data.tg_event & pg_sys::TRIGGER_EVENT_OPMASK {
            pg_sys::TRIGGER_EVENT_INSERT => Operation::Insert,
            pg_sys::TRIGGER_EVENT_UPDATE => Operation::Update,
            _ => Operation::Delete,
        }
    }

    pub fn is_before(&self) -> bool {
        self.data.tg_event & pg_sys::TRIGGER_EVENT_TIMINGMASK == pg_sys::TRIGGER_EVENT_BEFORE
    }

    fn definition(&self) -> &'a pg_sys::Trigger {
        // SAFETY: trigger data always has its trigger.
        unsafe { &*self.data.tg_trigger }
    }

    pub fn arguments(&self) -> Vec<String> {
        let pg_sys::Trigger { tgnargs, tgargs, .. } = *self.definition();
        // SAFETY: a trigger has `tgnargs` C strings.
        (0..tgnargs as usize)
            .map(|i| unsafe { CStr::from_ptr(*tgargs.add(i)) }.to_string_lossy().into_owned())
            .collect()
    }

    /// Whether a partition has this trigger from its parent.
    pub fn is_inherited(&self) -> bool {
        self.definition().tgisclone
    }

    pub fn table(&self) -> Oid {
        // SAFETY: trigger data always has its open relation.
        unsafe { (*self.data.tg_relation).rd_id }
    }

    pub fn old_row(&self) -> Option<Tuple<'_>> {
        (self.operation() != Operation::Insert).then_some(Tuple { trigger: self, tuple: self.data.tg_trigtuple })
    }

    pub fn new_row(&self) -> Option<Tuple<'_>> {
        let tuple = match self.operation() {
            Operation::Insert => self.data.tg_trigtuple,
            Operation::Update => self.data.tg_newtuple,
            Operation::Delete => return None,
        };
        Some(Tuple { trigger: self, tuple })
    }

    /// After an insert or an update: whether the new row has been neither updated nor deleted since.
    pub fn row_is_current(&self) -> bool {
        self.row_is_visible_to(&raw mut pg_sys::SnapshotSelfData)
    }

    /// After an insert: whether the active snapshot was taken before the row was written. It was, unless the trigger is
    /// deferred.
    pub fn row_is_newer_than_snapshot(&self) -> bool {
        // SAFETY: the active snapshot is asked for only if there is one.
        unsafe { pg_sys::ActiveSnapshotSet() && !self.row_is_visible_to(pg_sys::GetActiveSnapshot()) }
    }

    fn row_is_visible_to(&self, snapshot: pg_sys::Snapshot) -> bool {
        assert!(!self.is_before(), "a row is not in its table yet");
        let pg_sys::TriggerData { tg_relation: table, tg_trigslot, tg_newslot, .. } = *self.data;
        let slot = if self.operation() == Operation::Update { tg_newslot } else { tg_trigslot };
        // SAFETY: the slot holds a row of this table, and this is the test that foreign keys make of it.
        unsafe {
            let is_visible = (*(*table).rd_tableam).tuple_satisfies_snapshot.expect("every table has this method");
            pg_sys::ffi::pg_guard_ffi_boundary(|| is_visible(table, slot, snapshot))
        }
    }

    /// The command of this transaction that changes the row. In a deferred trigger, that is not the one running.
    pub fn command(&self) -> u32 {
        // SAFETY: a statement runs under a snapshot. After the change, its rows have command ids of this transaction.
        unsafe {
            match self.new_row() {
                _ if self.is_before() => pg_sys::ActiveSnapshotSet().then(|| (*pg_sys::GetActiveSnapshot()).curcid),
                Some(new) => Some(pg_sys::HeapTupleHeaderGetCmin((*new.tuple).t_data)),
                None => Some(pg_sys::HeapTupleHeaderGetCmax((*self.data.tg_trigtuple).t_data)),
            }
            .unwrap_or_else(|| pg_sys::GetCurrentCommandId(false))
        }
    }

    /// Before an update: whether the SET that this row gets names the column, whatever value it gives.
    pub fn sets(&self, name: &str) -> Result<bool> {
        let number = i32::from(self.column(name)?.number);
        let member = number - pg_sys::FirstLowInvalidHeapAttributeNumber;
        // SAFETY: the set is null or the executor's.
        let is_in_statement = unsafe { pg_sys::bms_is_member(member, self.data.tg_updatedcols) };
        Ok(is_in_statement && merge::columns_set(self.data).is_none_or(|columns| columns.contains(&number)))
    }

    /// The role whose statement caused the change. PostgreSQL 18 runs the AFTER triggers of a foreign key's cascade as
    /// the table's owner. Such a row was changed by a later command than the statement whose triggers are firing.
    pub fn acting_role(&self) -> Oid {
        // SAFETY: the old row of an AFTER trigger was changed by this transaction, so it has a command id for that.
        unsafe {
            let is_cascade = cfg!(feature = "pg18")
                && !self.is_before()
                && self.operation() != Operation::Insert
                && pg_sys::InLocalUserIdChange()
                && pg_sys::ActiveSnapshotSet()
                && pg_sys::HeapTupleHeaderGetCmax((*self.data.tg_trigtuple).t_data)
                    > (*pg_sys::GetActiveSnapshot()).curcid;
            if is_cascade { pg_sys::GetOuterUserId() } else { scope::current_role() }
        }
    }

    /// The trigger's result: its row, perhaps with a column read from a text as an INSERT would read it.
    pub(super) fn row_to_go_on_with(&self, change: Option<&(String, String)>) -> Result<Datum> {
        let row = self.new_row().or(self.old_row()).expect("a row trigger has a row");
        let Some((name, text)) = change else { return Ok(row.tuple.into()) };
        let column = self.column(name)?;
        let (mut number, mut is_null) = (column.number.into(), false);
        let mut datum = column.input(text).datum()?.unwrap_or(Datum::null());
        // SAFETY: the column exists, and the datum is of its type.
        Ok(unsafe {
            pg_sys::heap_modify_tuple_by_cols(row.tuple, row.shape(), 1, &mut number, &mut datum, &mut is_null)
        }
        .into())
    }

    pub fn column(&self, name: &str) -> Result<catalog::Column> {
        catalog::column(self.table(), name).ok_or_else(|| {
            // SAFETY: a trigger's name is a C string.
            let trigger = unsafe { CStr::from_ptr(self.definition().tgname) }.to_string_lossy();
            Error::wrong_state(format!("trigger {} needs column {}, which is gone", quoted(&trigger), quoted(name)))
                .hint("Call credence_guard again, or create the trigger again, with the column's new name.")
        })
    }
}

/// The old or the new row.
pub struct Tuple<'a> {
    trigger: &'a Trigger<'a>,
    tuple: pg_sys::HeapTuple,
}

impl<'a> Tuple<'a> {
    fn shape(&self) -> pg_sys::TupleDesc {
        // SAFETY: trigger data always has its open relation.
        unsafe { (*self.trigger.data.tg_relation).rd_att }
    }

    /// None if the column is NULL.
    pub fn get(&self, name: &str) -> Result<Option<Value<'a>>> {
        let (column, mut is_null) = (self.trigger.column(name)?, false);
        // SAFETY: the tuple is a row of the relation that has this column, and outlives the call.
        unsafe {
            let datum = pg_sys::SPI_getbinval(self.tuple, self.shape(), column.number.into(), &mut is_null);
            Ok((!is_null).then(|| Value::new(datum, column.base_type)))
        }
    }

    /// The column's text form, the same under any settings. None if it is NULL.
    pub fn text(&self, name: &str) -> Result<Option<String>> {
        let printed = |value: Value| match value.is_text() {
            true => value.string(),
            false => scope::with_settings(scope::PLAIN_FORMATS, || value.string()),
        };
        let column = self.trigger.column(name)?;
        // A stored generated column has no value until the row is written, and a virtual one never has.
        if column.is_virtual || (column.is_generated && self.trigger.is_before()) {
            return Ok(self.with_generated(column, printed));
        }
        Ok(self.get(name)?.map(printed))
    }

    fn with_generated<T>(&self, column: catalog::Column, read: impl FnOnce(Value) -> T) -> Option<T> {
        let mut is_null = false;
        // SAFETY: this is how the executor computes a generated column, whose expression has the column's type and
        // reads only its own row. The value is read before the executor's memory is freed.
        unsafe {
            let (executor, slot) = (
                pg_sys::CreateExecutorState(),
                pg_sys::MakeSingleTupleTableSlot(self.shape(), &pg_sys::TTSOpsHeapTuple),
            );
            let expression = pg_sys::build_column_default(self.trigger.data.tg_relation, column.number.into());
            let (state, context) =
                (pg_sys::ExecPrepareExpr(expression.cast(), executor), pg_sys::CreateExprContext(executor));
            (*context).ecxt_scantuple = pg_sys::ExecStoreHeapTuple(self.tuple, slot, false);
            let evaluate = (*state).evalfunc.expect("a prepared expression can be evaluated");
            let datum = pg_sys::ffi::pg_guard_ffi_boundary(|| evaluate(state, context, &mut is_null));
            let result = (!is_null).then(|| read(Value::new(datum, column.base_type)));
            pg_sys::ExecDropSingleTupleTableSlot(slot);
            pg_sys::FreeExecutorState(executor);
            result
        }
    }

    /// The transaction that wrote this version of the row, as `xmin` shows it.
    pub fn writer(&self) -> u32 {
        // SAFETY: a tuple has a header.
        unsafe { pg_sys::HeapTupleHeaderGetRawXmin((*self.tuple).t_data) }.into()
    }

    /// Whether this transaction wrote it.
    pub fn is_own(&self) -> bool {
        // SAFETY: any transaction id may be asked about.
        unsafe { pg_sys::TransactionIdIsCurrentTransactionId(self.writer().into()) }
    }

    /// The column as a parameter of a query.
    pub fn parameter(&self, name: &str) -> Result<Sql<'a>> {
        Ok(self.get(name)?.map_or(Sql::Null(self.trigger.column(name)?.base_type), Sql::Value))
    }
}
