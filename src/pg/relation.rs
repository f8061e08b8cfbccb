//! What the relation cache knows of a table or view.

use std::{ffi::c_int, ptr};

use pgrx::pg_sys::{self, Oid};

use super::{
    catalog::{Column, column, quote},
    strings::take_string,
};

unsafe extern "C-unwind" {
    fn find_all_inheritors(parent: Oid, lock: c_int, parent_counts: *mut *mut pg_sys::List) -> *mut pg_sys::List;
    fn typeInheritsFrom(child: Oid, parent: Oid) -> bool;
}

const SHARE_LOCK: c_int = pg_sys::AccessShareLock as c_int;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Table,
    View,
    /// A materialised view, a foreign table, or something that yields no rows at all.
    Other,
}

/// A relation that is locked against changes of shape until the transaction ends.
pub struct Relation {
    pub oid: Oid,
    pub kind: Kind,
    pub owner: Oid,
    pub is_temporary: bool,
    pub is_partitioned: bool,
    pub has_row_security: bool,
    pub is_security_invoker: bool,
    has_children: bool,
    /// For a view, the relations that its query names.
    reads: Vec<Oid>,
}

impl Relation {
    /// None if it was dropped.
    pub fn lock(oid: Oid) -> Option<Self> {
        with_open(oid, |relation| {
            // SAFETY: an open relation has its pg_class row, and a view's options are ViewOptions if it has any.
            unsafe {
                let class = &*(*relation).rd_rel;
                let kind = match class.relkind as u8 {
                    pg_sys::RELKIND_RELATION | pg_sys::RELKIND_PARTITIONED_TABLE => Kind::Table,
                    pg_sys::RELKIND_VIEW => Kind::View,
                    _ => Kind::Other,
                };
                let options = (*relation).rd_options.cast::<pg_sys::ViewOptions>();
                Self {
                    oid,
                    kind,
                    owner: class.relowner,
                    is_temporary: class.relpersistence as u8 == pg_sys::RELPERSISTENCE_TEMP,
                    is_partitioned: class.relkind as u8 == pg_sys::RELKIND_PARTITIONED_TABLE,
                    has_children: class.relhassubclass,
                    has_row_security: class.relrowsecurity,
                    is_security_invoker: kind == Kind::View && options.as_ref().is_some_and(|o| o.security_invoker),
                    reads: if kind == Kind::View { relations_in_view(relation) } else { Vec::new() },
                }
            }
        })
    }

    /// Takes the lock in a later transaction. The relation may have changed, or be gone, by now.
    pub fn lock_again(&self) {
        // SAFETY: any oid may be locked.
        unsafe { pg_sys::LockRelationOid(self.oid, SHARE_LOCK) }
    }

    /// Everything under a view, through any depth of views, each locked.
    pub fn underlying(&self) -> Vec<Relation> {
        let (mut found, mut pending) = (Vec::<Relation>::new(), self.reads.clone());
        while let Some(oid) = pending.pop() {
            if oid != self.oid
                && !found.iter().any(|relation| relation.oid == oid)
                && let Some(relation) = Self::lock(oid)
            {
                pending.extend(&relation.reads);
                found.push(relation);
            }
        }
        found
    }

    /// Its partitions and inheritance children, at any depth, each locked.
    pub fn descendants(&self) -> Vec<Relation> {
        if !self.has_children {
            return Vec::new();
        }
        // SAFETY: this returns a list of oids, and the last argument may be null.
        let family = unsafe {
            oids_in(pg_sys::ffi::pg_guard_ffi_boundary(|| find_all_inheritors(self.oid, SHARE_LOCK, ptr::null_mut())))
        };
        family.into_iter().filter(|oid| *oid != self.oid).filter_map(Self::lock).collect()
    }

    /// Whether reading this relation reads that table's rows: it is the table, or an ancestor of it.
    pub fn includes(&self, table: Oid) -> bool {
        // SAFETY: both look-ups accept any oid.
        self.oid == table
            || self.has_children
                && unsafe {
                    let (child, parent) = (pg_sys::get_rel_type_id(table), pg_sys::get_rel_type_id(self.oid));
                    pg_sys::ffi::pg_guard_ffi_boundary(|| typeInheritsFrom(child, parent))
                }
    }

    /// With its schema, quoted for use in SQL.
    pub fn name(&self) -> String {
        // SAFETY: the lock keeps the relation, and so its schema, from being dropped.
        let (schema, name) = unsafe {
            let schema = pg_sys::get_namespace_name(pg_sys::get_rel_namespace(self.oid));
            (take_string(schema), take_string(pg_sys::get_rel_name(self.oid)))
        };
        format!("{}.{}", quote(&schema.unwrap_or_default()), quote(&name.unwrap_or_default()))
    }

    pub fn column(&self, name: &str) -> Option<Column> {
        column(self.oid, name)
    }

    pub fn column_names(&self) -> Vec<String> {
        let names = |relation: pg_sys::Relation| {
            // SAFETY: an open relation has a descriptor, which this wrapper does not free.
            let shape = unsafe { pgrx::PgTupleDesc::from_pg_unchecked((*relation).rd_att) };
            shape.iter().filter(|column| !column.is_dropped()).map(|column| column.name().to_owned()).collect()
        };
        with_open(self.oid, names).unwrap_or_default()
    }

    /// The relation and the column number that a view's column comes from, if it is not computed.
    pub fn origin(&self, column: i16) -> Option<(Oid, i16)> {
        // SAFETY: the query belongs to the open view, and its target list has an entry for each column.
        let find = |view| unsafe {
            let entry = cells((*pg_sys::get_view_query(view)).targetList).get(column as usize - 1)?;
            entry.ptr_value.cast::<pg_sys::TargetEntry>().as_ref().map(|entry| (entry.resorigtbl, entry.resorigcol))
        };
        let origin = (self.kind == Kind::View).then(|| with_open(self.oid, find)).flatten().flatten();
        origin.filter(|(relation, column)| *relation != Oid::INVALID && *column > 0)
    }

    pub fn calls_volatile_function(&self) -> bool {
        // SAFETY: the query belongs to the open view, and is only read.
        let inspect = |view| unsafe { pg_sys::contain_volatile_functions(pg_sys::get_view_query(view).cast()) };
        self.kind == Kind::View && with_open(self.oid, inspect) == Some(true)
    }

    /// Whether it is a view that calls a function which is not IMMUTABLE, such as `now()`.
    pub fn calls_mutable_function(&self) -> bool {
        // SAFETY: the query belongs to the open view, and is only read.
        let inspect = |view| unsafe { pg_sys::contain_mutable_functions(pg_sys::get_view_query(view).cast()) };
        self.kind == Kind::View && with_open(self.oid, inspect) == Some(true)
    }

    /// Whether the relation's catalog row was written by a transaction that the active snapshot does not see.
    pub fn altered_since_snapshot(&self) -> bool {
        // SAFETY: the cached tuple is read before it is released, and functions run under an active snapshot.
        unsafe {
            let tuple = pg_sys::SearchSysCache1(pg_sys::SysCacheIdentifier::RELOID as c_int, self.oid.to_u32().into());
            assert!(!tuple.is_null(), "a locked relation has no catalog row");
            let writer = pg_sys::HeapTupleHeaderGetXmin((*tuple).t_data);
            pg_sys::ReleaseSysCache(tuple);
            pg_sys::XidInMVCCSnapshot(writer, pg_sys::GetActiveSnapshot())
        }
    }
}

pub fn has_no_pages(table: Oid) -> bool {
    // SAFETY: the relation is open, and is asked for its size only if it is a plain table.
    let is_empty = |table: pg_sys::Relation| unsafe {
        (*(*table).rd_rel).relkind as u8 == pg_sys::RELKIND_RELATION
            && pg_sys::RelationGetNumberOfBlocksInFork(table, pg_sys::ForkNumber::MAIN_FORKNUM) == 0
    };
    with_open(table, is_empty) == Some(true)
}

fn with_open<T>(oid: Oid, body: impl FnOnce(pg_sys::Relation) -> T) -> Option<T> {
    // SAFETY: the relation is closed below or by the abort. The lock is kept.
    unsafe {
        let relation = ptr::NonNull::new(pg_sys::try_relation_open(oid, SHARE_LOCK))?.as_ptr();
        let result = body(relation);
        pg_sys::relation_close(relation, pg_sys::NoLock as c_int);
        Some(result)
    }
}

/// # Safety
/// `view` must be an open view.
unsafe fn relations_in_view(view: pg_sys::Relation) -> Vec<Oid> {
    let (mut oids, mut functions, mut has_row_security) = (ptr::null_mut(), ptr::null_mut(), false);
    // SAFETY: the query is only read, and the first list returned holds oids.
    unsafe {
        let query = pg_sys::get_view_query(view).cast();
        pg_sys::extract_query_dependencies(query, &mut oids, &mut functions, &mut has_row_security);
        oids_in(oids)
    }
}

/// # Safety
/// `list` must be null, or a list of oids.
unsafe fn oids_in(list: *const pg_sys::List) -> Vec<Oid> {
    // SAFETY: as the caller promised.
    unsafe { cells(list).iter().map(|cell| cell.oid_value).collect() }
}

/// # Safety
/// `list` must be null, or a list that outlives the result.
pub(super) unsafe fn cells<'a>(list: *const pg_sys::List) -> &'a [pg_sys::ListCell] {
    // SAFETY: a list has `length` cells.
    unsafe { list.as_ref().map_or(&[], |list| std::slice::from_raw_parts(list.elements, list.length as usize)) }
}
