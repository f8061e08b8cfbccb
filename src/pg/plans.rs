//! Query plans that are kept between calls. PostgreSQL plans each again when anything that it depends on changes.

use std::{cell::RefCell, collections::HashMap, ffi::c_int, rc::Rc};

use pgrx::pg_sys::{self, Oid};

use super::{Sql, scope, strings::c_string};
use crate::error::Result;

/// A pooled connection may serve thousands of roles, and each plan takes some 20 kB.
const MOST_PLANS_OF_ONE_QUERY: usize = 8;
/// Queries name the user's relations, which can be renamed and bound anew without end.
const MOST_QUERIES: usize = 256;

/// A prepared plan. It is freed once it has left the cache and no query is running it.
pub(super) struct Plan {
    /// Rights on schemas are checked only when a query is parsed, so roles cannot share a plan.
    role: Oid,
    types: Vec<Oid>,
    pub pointer: pg_sys::SPIPlanPtr,
}

impl Drop for Plan {
    fn drop(&mut self) {
        // While an error unwinds, PostgreSQL may not be called.
        if !std::thread::panicking() {
            // SAFETY: the plan was kept by SPI, and nothing else refers to it.
            unsafe { pg_sys::SPI_freeplan(self.pointer) };
        }
    }
}

thread_local! {
    /// The plans for each SQL text, newest first. They are not freed at exit, when PostgreSQL is already gone.
    static PLANS: &'static RefCell<HashMap<String, Vec<Rc<Plan>>>> = Box::leak(Box::default());
}

/// # Safety
/// SPI must be connected.
pub(super) unsafe fn for_query(sql: &str, parameters: &[Sql]) -> Result<Rc<Plan>> {
    let (role, types) = (scope::current_role(), || parameters.iter().map(Sql::type_oid));
    let plans = PLANS.with(|plans| *plans);
    if let Some(kept) = plans.borrow_mut().get_mut(sql)
        && let Some(place) = kept.iter().position(|plan| plan.role == role && plan.types.iter().copied().eq(types()))
    {
        kept[..=place].rotate_right(1);
        return Ok(Rc::clone(&kept[0]));
    }
    let (text, mut types) = (c_string(sql)?, types().collect::<Vec<_>>());
    // SAFETY: SPI copies the text and the types, and a kept plan lives until it is freed.
    let plan = unsafe {
        let generic = pg_sys::CURSOR_OPT_GENERIC_PLAN as c_int;
        let pointer = pg_sys::SPI_prepare_cursor(text.as_ptr(), types.len() as c_int, types.as_mut_ptr(), generic);
        assert_eq!(pg_sys::SPI_keepplan(pointer), 0, "SPI could not keep a plan");
        Rc::new(Plan { role, types, pointer })
    };
    let mut plans = plans.borrow_mut();
    if plans.len() >= MOST_QUERIES {
        plans.clear();
    }
    let kept = plans.entry(sql.into()).or_default();
    kept.truncate(MOST_PLANS_OF_ONE_QUERY - 1);
    kept.insert(0, Rc::clone(&plan));
    Ok(plan)
}
