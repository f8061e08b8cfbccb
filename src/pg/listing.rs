//! A foreign table with a text column, and perhaps a boolean one, whose values come from Rust.
//!
//! Unlike a function in FROM, it learns of `column = value`, `column IN (…)` and an OR of those, in a filter or a join,
//! and then only asks whether those values are listed. The executor still checks every condition itself.

use std::{
    collections::BTreeSet,
    ffi::{c_int, c_void},
    ptr::null_mut,
};

use pgrx::{
    PgMemoryContexts, is_a,
    pg_sys::{self, Datum, ForeignScanState, List, Node, NodeTag, Oid, PlannerInfo, RelOptInfo, RestrictInfo},
};

use super::{Sql, Value, boundary::guarded, relation::cells, scope};
use crate::error::Result;

/// In the planner's units, in which reading a page in sequence costs 1.
const COST_OF_LOOK_UP: f64 = 0.8;
const COST_OF_LISTED_ROW: f64 = 0.02;
/// The planner's own guess for an array that it cannot see.
const VALUES_IN_ARRAY: u32 = 10;

pub trait Listing: Sized + 'static {
    fn open(table: Oid) -> Result<Self>;
    /// Called when a query starts to run. The planner may have had an older snapshot.
    fn begin(&self) -> Result<()>;
    /// About how many values there are.
    fn size(&self) -> Result<f64>;
    fn all(&self) -> Result<Vec<String>>;
    fn has(&self, value: &str) -> Result<bool>;
    /// The second column of a listed value, in a table that has one.
    fn flag(&self, value: &str) -> Result<bool>;
}

/// Sets the search path, which for a foreign table nothing else does. Otherwise a reader's own objects could stand in
/// for those that a listing's queries name.
fn pinned<T>(body: impl FnOnce() -> T) -> T {
    scope::with_settings(&[(c"search_path", c"pg_catalog, pg_temp")], body)
}

/// What a function that returns `fdw_handler` gives.
pub struct Handler(pub(super) Datum);

impl Handler {
    pub fn of<L: Listing>() -> Self {
        // SAFETY: a zeroed routine has no callbacks, and those that a scan needs are set here.
        let mut routine = unsafe { pgrx::PgBox::<pg_sys::FdwRoutine>::alloc_node(NodeTag::T_FdwRoutine) };
        routine.GetForeignRelSize = Some(estimate::<L>);
        routine.GetForeignPaths = Some(add_paths);
        routine.GetForeignPlan = Some(plan);
        routine.BeginForeignScan = Some(begin::<L>);
        routine.IterateForeignScan = Some(next::<L>);
        routine.ReScanForeignScan = Some(restart::<L>);
        routine.EndForeignScan = Some(end);
        Self(routine.into_pg().into())
    }
}

/// # Safety
/// `list` must be null, or a list of pointers to `T`.
unsafe fn pointers<T>(list: *mut List) -> Vec<*mut T> {
    // SAFETY: as the caller promised.
    unsafe { cells(list).iter().map(|cell| cell.ptr_value.cast()).collect() }
}

/// # Safety
/// Both must be the planner's.
unsafe fn is_column(mut node: *mut Node, table: *mut RelOptInfo) -> bool {
    // SAFETY: each node is read as the type that its tag names.
    unsafe {
        while is_a(node, NodeTag::T_RelabelType) {
            node = (*node.cast::<pg_sys::RelabelType>()).arg.cast();
        }
        let variable = is_a(node, NodeTag::T_Var).then(|| *node.cast::<pg_sys::Var>());
        variable.is_some_and(|variable| variable.varno as u32 == (*table).relid && variable.varattno == 1)
    }
}

/// The texts and arrays of texts that a condition compares the column with, if it admits no other value.
///
/// # Safety
/// All must be the planner's.
unsafe fn admitted(root: *mut PlannerInfo, table: *mut RelOptInfo, clause: *mut Node) -> Option<Vec<*mut Node>> {
    // SAFETY: each node is read as the type that its tag names.
    unsafe {
        if is_a(clause, NodeTag::T_BoolExpr) {
            let either = &*clause.cast::<pg_sys::BoolExpr>();
            let arms = (either.boolop == pg_sys::BoolExprType::OR_EXPR).then(|| pointers(either.args))?;
            let arms: Option<Vec<_>> = arms.into_iter().map(|arm| admitted(root, table, arm)).collect();
            return arms.map(|arms| arms.concat());
        }
        let (operator, collation, arguments) = if is_a(clause, NodeTag::T_OpExpr) {
            let comparison = &*clause.cast::<pg_sys::OpExpr>();
            (comparison.opno, comparison.inputcollid, comparison.args)
        } else {
            let any = is_a(clause, NodeTag::T_ScalarArrayOpExpr).then(|| &*clause.cast::<pg_sys::ScalarArrayOpExpr>());
            any.filter(|any| any.useOr).map(|any| (any.opno, any.inputcollid, any.args))?
        };
        let is_exact =
            operator.to_u32() == pg_sys::TextEqualOperator && pg_sys::get_collation_isdeterministic(collation);
        let other = match pointers::<Node>(arguments)[..] {
            [left, right] if is_exact && is_column(left, table) => right,
            [left, right] if is_exact && is_column(right, table) => left,
            _ => return None,
        };
        let is_known_first = !pg_sys::bms_is_member((*table).relid as c_int, pg_sys::pull_varnos(root, other))
            && !pg_sys::contain_volatile_functions(other)
            && !pg_sys::contain_subplans(other);
        (is_known_first && TEXT_TYPES.contains(&pg_sys::exprType(other))).then(|| vec![other])
    }
}

/// What the narrowest of the conditions admits, and about how many values that is.
///
/// # Safety
/// All must be the planner's, and `conditions` a list of `RestrictInfo`.
unsafe fn wanted(
    root: *mut PlannerInfo,
    table: *mut RelOptInfo,
    conditions: *mut List,
) -> Option<(Vec<*mut Node>, u32)> {
    // SAFETY: as the caller promised.
    unsafe {
        let size = |node: &*mut Node| if pg_sys::exprType(*node) == pg_sys::TEXTOID { 1 } else { VALUES_IN_ARRAY };
        let clauses = pointers::<RestrictInfo>(conditions).into_iter().map(|condition| (*condition).clause.cast());
        let choices = clauses.filter_map(|clause| admitted(root, table, clause));
        choices.map(|nodes| (nodes.clone(), nodes.iter().map(size).sum())).min_by_key(|(_, size)| *size)
    }
}

const TEXT_TYPES: [Oid; 2] = [pg_sys::TEXTOID, pg_sys::TEXTARRAYOID];

unsafe extern "C-unwind" fn estimate<L: Listing>(root: *mut PlannerInfo, table: *mut RelOptInfo, oid: Oid) {
    // SAFETY: the planner calls this with its own structures.
    unsafe {
        guarded(|| {
            (*table).rows = match wanted(root, table, (*table).baserestrictinfo) {
                Some((_, size)) => size.into(),
                None if pg_sys::ActiveSnapshotSet() => pinned(|| L::open(oid)?.size())?.max(1.0),
                None => VALUES_IN_ARRAY.into(),
            };
            (*table).tuples = (*table).rows;
            Ok(())
        })
    }
}

unsafe extern "C-unwind" fn is_our_member(
    _: *mut PlannerInfo,
    table: *mut RelOptInfo,
    _: *mut pg_sys::EquivalenceClass,
    member: *mut pg_sys::EquivalenceMember,
    _: *mut c_void,
) -> bool {
    // SAFETY: the planner calls this with its own structures.
    unsafe { is_column((*member).em_expr.cast(), table) }
}

unsafe extern "C-unwind" fn add_paths(root: *mut PlannerInfo, table: *mut RelOptInfo, _: Oid) {
    // SAFETY: the planner calls this with its own structures, and a path may have no target, order or private data.
    unsafe {
        guarded(|| {
            let add = |rows: f64, cost: f64, outer: pg_sys::Relids| {
                #[rustfmt::skip]
                let path = pg_sys::create_foreignscan_path(
                    root, table, null_mut(), rows,
                    #[cfg(feature = "pg18")] 0,
                    cost, cost, null_mut(), outer, null_mut(),
                    #[cfg(any(feature = "pg17", feature = "pg18"))] null_mut(),
                    null_mut(),
                );
                pg_sys::add_path(table, path.cast());
            };
            add((*table).rows, COST_OF_LOOK_UP + (*table).rows * COST_OF_LISTED_ROW, (*table).lateral_relids);
            let barred = (*table).lateral_referencers;
            let joins =
                pg_sys::generate_implied_equalities_for_column(root, table, Some(is_our_member), null_mut(), barred);
            // The conditions of an outer join imply no equality, and are kept apart.
            let outer_joins = pointers::<RestrictInfo>((*table).joininfo);
            let outer_joins = outer_joins.into_iter().filter(|join| pg_sys::join_clause_is_movable_to(*join, table));
            for join in pointers::<RestrictInfo>(joins).into_iter().chain(outer_joins) {
                let outer = pg_sys::bms_difference((*join).clause_relids, (*table).relids);
                if let Some((_, size)) = wanted(root, table, pg_sys::lappend(null_mut(), join.cast()))
                    && !outer.is_null()
                {
                    let rows = f64::from(size);
                    add(rows, rows * COST_OF_LOOK_UP, pg_sys::bms_union(outer, (*table).lateral_relids));
                }
            }
            Ok(())
        })
    }
}

unsafe extern "C-unwind" fn plan(
    root: *mut PlannerInfo,
    table: *mut RelOptInfo,
    _: Oid,
    _: *mut pg_sys::ForeignPath,
    targets: *mut List,
    conditions: *mut List,
    outer: *mut pg_sys::Plan,
) -> *mut pg_sys::ForeignScan {
    // SAFETY: the planner calls this with its own structures.
    unsafe {
        guarded(|| {
            let append = |list, node: *mut Node| pg_sys::lappend(list, pg_sys::copyObjectImpl(node.cast()));
            let wanted = wanted(root, table, conditions).into_iter().flat_map(|(nodes, _)| nodes);
            let wanted = wanted.fold(null_mut(), append);
            let (checks, none) = (pg_sys::extract_actual_clauses(conditions, false), null_mut());
            Ok(pg_sys::make_foreignscan(targets, checks, (*table).relid, wanted, none, none, none, outer))
        })
    }
}

struct Scan<L> {
    /// The expressions that give the wanted values. Empty if all values are wanted.
    wanted: Vec<*mut pg_sys::ExprState>,
    listing: L,
    /// The result with its flags, and how much of it has been returned.
    values: Option<Vec<(String, bool)>>,
    returned: usize,
}

unsafe extern "C-unwind" fn begin<L: Listing>(node: *mut ForeignScanState, _: c_int) {
    // SAFETY: the executor calls this with the plan made above, in memory that lasts as long as the query.
    unsafe {
        guarded(|| {
            let expressions = (*(*node).ss.ps.plan.cast::<pg_sys::ForeignScan>()).fdw_exprs;
            let wanted = pointers(expressions).into_iter().map(|it| pg_sys::ExecInitExpr(it, &raw mut (*node).ss.ps));
            // Opened now, so that whether the caller is refused does not depend on which rows the query meets.
            let listing = pinned(|| L::open((*(*node).ss.ss_currentRelation).rd_id))?;
            pinned(|| listing.begin())?;
            let scan = Scan { wanted: wanted.collect(), listing, values: None, returned: 0 };
            (*node).fdw_state = PgMemoryContexts::CurrentMemoryContext.leak_and_drop_on_delete(scan).cast();
            Ok(())
        })
    }
}

/// # Safety
/// `state` must be an expression of one of the `TEXT_TYPES` that is ready to run in `context`.
unsafe fn evaluate(state: *mut pg_sys::ExprState, context: *mut pg_sys::ExprContext) -> BTreeSet<String> {
    let (mut is_null, mut elements, mut nulls, mut count) = (false, null_mut(), null_mut(), 0);
    // SAFETY: as the caller promised. An array of text is taken apart as pg_type describes text.
    unsafe {
        let text = |datum| Value::new(datum, pg_sys::TEXTOID).string();
        let run = (*state).evalfunc.expect("a prepared expression can be evaluated");
        let datum = pg_sys::ffi::pg_guard_ffi_boundary(|| run(state, context, &mut is_null));
        if is_null || pg_sys::exprType((*state).expr.cast()) == pg_sys::TEXTOID {
            return (!is_null).then(|| text(datum)).into_iter().collect();
        }
        let (array, align) = (pg_sys::pg_detoast_datum(datum.cast_mut_ptr()).cast(), pg_sys::TYPALIGN_INT as _);
        pg_sys::deconstruct_array(array, pg_sys::TEXTOID, -1, false, align, &mut elements, &mut nulls, &mut count);
        (0..count as usize).filter(|place| !*nulls.add(*place)).map(|place| text(*elements.add(place))).collect()
    }
}

fn list(listing: &impl Listing, wanted: Option<BTreeSet<String>>, has_flag: bool) -> Result<Vec<(String, bool)>> {
    let listed = |value: String| Ok(super::in_scratch_memory(|| listing.has(&value))?.then_some(value));
    let values = match wanted {
        None => listing.all()?,
        Some(wanted) => wanted.into_iter().map(listed).filter_map(Result::transpose).collect::<Result<_>>()?,
    };
    let flagged = |value: String| {
        credence_core::interrupt::check();
        let flag = has_flag && listing.flag(&value)?;
        Ok((value, flag))
    };
    values.into_iter().map(flagged).collect()
}

unsafe extern "C-unwind" fn next<L: Listing>(node: *mut ForeignScanState) -> *mut pg_sys::TupleTableSlot {
    // SAFETY: `begin` left the scan. The slot is that of a table whose columns are checked below.
    unsafe {
        guarded(|| {
            let (scan, slot) = (&mut *(*node).fdw_state.cast::<Scan<L>>(), (*node).ss.ss_ScanTupleSlot);
            let has_flag = (*(*slot).tts_tupleDescriptor).natts > 1;
            if scan.values.is_none() {
                let columns = super::query::column_types((*slot).tts_tupleDescriptor);
                let fits = matches!(columns[..], [pg_sys::TEXTOID] | [pg_sys::TEXTOID, pg_sys::BOOLOID]);
                assert!(fits, "a listing has other columns than expected");
                let context = (*node).ss.ps.ps_ExprContext;
                let wanted = scan.wanted.iter().flat_map(|wanted| evaluate(*wanted, context));
                let wanted = (!scan.wanted.is_empty()).then(|| wanted.collect());
                scan.values = Some(pinned(|| list(&scan.listing, wanted, has_flag))?);
            }
            (*(*slot).tts_ops).clear.expect("every slot can be cleared")(slot);
            if let Some((value, flag)) = scan.values.as_ref().and_then(|values| values.get(scan.returned)) {
                scan.returned += 1;
                (*(*slot).tts_values, *(*slot).tts_isnull) =
                    (Sql::Text(value).datum()?.unwrap_or(Datum::null()), false);
                if has_flag {
                    (*(*slot).tts_values.add(1), *(*slot).tts_isnull.add(1)) = ((*flag).into(), false);
                }
                pg_sys::ExecStoreVirtualTuple(slot);
            }
            Ok(slot)
        })
    }
}

unsafe extern "C-unwind" fn restart<L: Listing>(node: *mut ForeignScanState) {
    // SAFETY: `begin` left the scan.
    let scan = unsafe { &mut *(*node).fdw_state.cast::<Scan<L>>() };
    scan.returned = 0;
    scan.values.take_if(|_| !scan.wanted.is_empty());
}

unsafe extern "C-unwind" fn end(_: *mut ForeignScanState) {}
