//! Look-ups in an index that stays open. Reading a snapshot takes dozens, each of which depends on the one before, and
//! a query for each would cost several times as much.

use std::{
    ffi::{c_char, c_int},
    ptr,
    rc::{Rc, Weak},
};

use pgrx::pg_sys::{self, BYTEAOID, Datum, Oid, TEXTOID};

use super::{Sql, Value, query::column_types};
use crate::error::Result;

const LOCK: c_int = pg_sys::AccessShareLock as c_int;
const KEEP_LOCK: c_int = pg_sys::NoLock as c_int;

/// Reads a table through a B-tree on `(prefix text, key bytea)`, for one prefix and at the snapshot that was active
/// when it was opened. It ignores rights and policies.
pub struct Probe {
    scan: pg_sys::IndexScanDesc,
    slot: *mut pg_sys::TupleTableSlot,
    /// The prefix, and a bytea of 32 bytes that each look-up fills in.
    wanted: [Datum; 2],
    /// The scan keeps memory and pins between look-ups, so each must run where it was opened.
    home: Place,
    /// This is dropped together with the scan's memory context, which shows that the scan is gone.
    memory: Weak<()>,
}

type Place = (pg_sys::MemoryContext, pg_sys::ResourceOwner, pg_sys::SubTransactionId);

fn current_place() -> Place {
    // SAFETY: this only reads the backend's state.
    unsafe { (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner, pg_sys::GetCurrentSubTransactionId()) }
}

impl Probe {
    pub fn open(table: Oid, index: Oid, prefix: &str) -> Result<Self> {
        let wanted =
            [Sql::Text(prefix).datum()?, Sql::Bytes(&[0; 32]).datum()?].map(|key| key.unwrap_or(Datum::null()));
        let alive = Rc::new(());
        let memory = Rc::downgrade(&alive);
        // SAFETY: the shapes are checked before the scan begins. What is opened is closed on drop, or by the abort.
        unsafe {
            let (table, index) = (pg_sys::table_open(table, LOCK), pg_sys::index_open(index, LOCK));
            let fits = pg_sys::ActiveSnapshotSet()
                && (*(*index).rd_index).indrelid == (*table).rd_id
                && (*(*index).rd_rel).relam == pg_sys::BTREE_AM_OID
                && column_types((*index).rd_att) == [TEXTOID, BYTEAOID];
            assert!(fits, "a probe needs a snapshot, and an index of its shape");
            pgrx::PgMemoryContexts::CurrentMemoryContext.leak_and_drop_on_delete(alive);
            let snapshot = pg_sys::RegisterSnapshot(pg_sys::GetActiveSnapshot());
            #[cfg(not(feature = "pg18"))]
            let scan = pg_sys::index_beginscan(table, index, snapshot, 2, 0);
            #[cfg(feature = "pg18")]
            let scan = pg_sys::index_beginscan(table, index, snapshot, ptr::null_mut(), 2, 0);
            let slot = pg_sys::table_slot_create(table, ptr::null_mut());
            Ok(Self { scan, slot, wanted, home: current_place(), memory })
        }
    }

    fn is_at_home(&self) -> bool {
        self.memory.strong_count() > 0 && self.home == current_place()
    }

    fn require_home(&self) {
        assert!(self.is_at_home(), "a probe is used outside the scope that opened it");
    }

    fn attribute(&self, column: usize) -> pg_sys::FormData_pg_attribute {
        self.require_home();
        // SAFETY: the slot has the descriptor of the open table.
        let shape = unsafe { pgrx::PgTupleDesc::from_pg_unchecked((*self.slot).tts_tupleDescriptor) };
        *shape.get(column).expect("the table has the column")
    }

    pub fn compression(&self, column: usize) -> c_char {
        self.attribute(column).attcompression
    }

    pub fn has(&self, key: &[u8; 32]) -> bool {
        self.require_home();
        let mut keys = [pg_sys::ScanKeyData::default(); 2];
        // SAFETY: the keys are the index's two columns, in its collations. The bytea has room for the key behind its
        // four-byte header.
        unsafe {
            self.wanted[1].cast_mut_ptr::<u8>().add(pg_sys::VARHDRSZ).cast::<[u8; 32]>().write(*key);
            for (column, equality) in [pg_sys::F_TEXTEQ, pg_sys::F_BYTEAEQ].into_iter().enumerate() {
                let (number, strategy) = (column as i16 + 1, pg_sys::BTEqualStrategyNumber as u16);
                pg_sys::ScanKeyInit(&mut keys[column], number, strategy, equality.into(), self.wanted[column]);
                keys[column].sk_collation = *(*(*self.scan).indexRelation).rd_indcollation.add(column);
            }
            pg_sys::index_rescan(self.scan, keys.as_mut_ptr(), 2, ptr::null_mut(), 0);
            pg_sys::index_getnext_slot(self.scan, pg_sys::ScanDirection::ForwardScanDirection, self.slot)
        }
    }

    /// Gives `read` a column of the row with this key, unless there is none or the column is NULL.
    pub fn read<T>(&self, key: &[u8; 32], column: usize, read: impl FnOnce(Value) -> T) -> Option<T> {
        let type_oid = self.attribute(column).atttypid;
        // SAFETY: after a look-up that found a row, the slot holds it until the next, and the column has this type.
        self.has(key).then(|| unsafe {
            pg_sys::slot_getsomeattrs_int(self.slot, column as c_int + 1);
            let is_null = *(*self.slot).tts_isnull.add(column);
            (!is_null).then(|| read(Value::new(*(*self.slot).tts_values.add(column), type_oid)))
        })?
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        // We cannot close the scan during an error, or outside the scope that opened it. The transaction's end does.
        if std::thread::panicking() || !self.is_at_home() {
            return;
        }
        // SAFETY: each was opened in `open`, and is closed once.
        unsafe {
            let pg_sys::IndexScanDescData { heapRelation: table, indexRelation: index, xs_snapshot, .. } = *self.scan;
            pg_sys::ExecDropSingleTupleTableSlot(self.slot);
            pg_sys::index_endscan(self.scan);
            pg_sys::UnregisterSnapshot(xs_snapshot);
            pg_sys::index_close(index, KEEP_LOCK);
            pg_sys::table_close(table, KEEP_LOCK);
        }
    }
}
