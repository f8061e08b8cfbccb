//! Functions that SQL calls. `sql/` declares them, with their overloads, defaults and comments.

use credence_core::Json;
use pgrx::pg_sys::{self, Datum, FunctionCallInfo};

use super::{Handler, Sql, Trigger, Value, boundary::guarded, catalog, in_scratch_memory};
use crate::error::{Error, Result, SqlState};

/// Exports each `fn(&Call) -> Result<Reply>` under a symbol, which `LANGUAGE c` declarations name. Each call must
/// first pass `$check`.
macro_rules! sql_functions {
    (after $check:expr; $($symbol:ident => $function:path),* $(,)?) => {$(
        #[allow(unsafe_code)]
        const _: () = {
            #[unsafe(no_mangle)]
            unsafe extern "C-unwind" fn $symbol(info: pgrx::pg_sys::FunctionCallInfo) -> pgrx::pg_sys::Datum {
                // SAFETY: only the function manager calls this symbol, and this frame has nothing to drop.
                unsafe { $crate::pg::dispatch(info, |call| $check.and_then(|()| $function(call))) }
            }

            #[unsafe(export_name = concat!("pg_finfo_", stringify!($symbol)))]
            extern "C" fn calling_convention() -> &'static pgrx::pg_sys::Pg_finfo_record {
                &pgrx::pg_sys::Pg_finfo_record { api_version: 1 }
            }
        };
    )*};
}
pub(crate) use sql_functions;

/// # Safety
/// `info` must come from the function manager, through frames that have nothing to drop.
pub unsafe fn dispatch(info: FunctionCallInfo, function: fn(&Call) -> Result<Reply>) -> Datum {
    // SAFETY: as the caller promised.
    unsafe {
        let result = guarded(|| {
            let call = Call { info };
            call.datum_of(function(&call)?)
        });
        (*info).isnull = result.is_none();
        result.unwrap_or(Datum::null())
    }
}

/// What a function returns. It is checked against the function's declaration before it becomes a datum.
pub enum Reply {
    Void,
    Bool(bool),
    Integer(i32),
    Bigint(i64),
    Timestamp(Option<i64>),
    Text(Option<String>),
    Json(Option<Json>),
    /// Well-formed JSON text.
    JsonText(Vec<u8>),
    /// The rows have been handed over by [`Call::rows`].
    Rows,
    Handler(Handler),
    /// A trigger lets its operation go on, perhaps with a column set to this text.
    Proceed(Option<(String, String)>),
    /// The result of a trigger for a statement.
    NoRow,
}

impl Reply {
    pub fn json(value: &impl serde::Serialize) -> Self {
        Self::Json(Some(Json::of(value)))
    }

    pub fn text(text: impl ToString) -> Self {
        Self::Text(Some(text.to_string()))
    }
}

/// One call from SQL.
pub struct Call {
    info: FunctionCallInfo,
}

impl Call {
    fn datum_of(&self, reply: Reply) -> Result<Option<Datum>> {
        // SAFETY: the function manager fills in `flinfo`, and the function is in the catalog while it runs.
        let (declared, returns_set) =
            unsafe { (pg_sys::get_func_rettype((*(*self.info).flinfo).fn_oid), (*(*self.info).flinfo).fn_retset) };
        let require = |fits: bool| assert!(fits, "a result does not match the function's declaration");
        let value = match &reply {
            Reply::Proceed(change) => return self.trigger()?.row_to_go_on_with(change.as_ref()).map(Some),
            Reply::NoRow => {
                require(declared == pg_sys::TRIGGEROID);
                return Ok(Some(Datum::null()));
            }
            Reply::Void | Reply::Rows => {
                require(if matches!(reply, Reply::Rows) { returns_set } else { declared == pg_sys::VOIDOID });
                return Ok(Some(Datum::null()));
            }
            Reply::Handler(Handler(routine)) => {
                require(declared == pg_sys::FDW_HANDLEROID);
                return Ok(Some(*routine));
            }
            Reply::Bool(flag) => Sql::Bool(*flag),
            Reply::Integer(number) => Sql::Integer(*number),
            Reply::Bigint(number) => Sql::Bigint(*number),
            Reply::Timestamp(micros) => Sql::timestamp_or_null(*micros),
            Reply::Text(text) => Sql::text_or_null(text.as_deref()),
            Reply::Json(json) => Sql::json_or_null(json.as_ref()),
            Reply::JsonText(text) => Sql::Jsonb(text),
        };
        require(value.type_oid() == declared);
        value.datum()
    }

    /// None if the argument is NULL.
    pub fn optional(&self, position: usize) -> Option<Value<'_>> {
        // SAFETY: the call has `nargs` arguments, which outlive it, and the catalog says what type each is.
        unsafe {
            let argument = (*self.info).args.as_slice((*self.info).nargs as usize)[position];
            let type_oid = || catalog::argument_type((*(*self.info).flinfo).fn_oid, position);
            (!argument.isnull).then(|| Value::new(argument.value, type_oid()))
        }
    }

    pub fn required(&self, position: usize, name: &str) -> Result<Value<'_>> {
        self.optional(position).ok_or_else(|| Error::bad_argument(format!("{name} must not be NULL")))
    }

    /// An optional jsonb argument that must be within the limits of a value.
    pub fn limited_json(&self, position: usize, name: &str) -> Result<Option<Json>> {
        self.optional(position).map(|value| value.limited_json(name)).transpose()
    }

    fn trigger_data(&self) -> Option<&pg_sys::TriggerData> {
        // SAFETY: in a trigger's call, the context is its TriggerData, which outlives the call.
        unsafe { pgrx::called_as_trigger(self.info).then(|| &*(*self.info).context.cast::<pg_sys::TriggerData>()) }
    }

    pub fn is_truncate_trigger(&self) -> bool {
        self.trigger_data()
            .is_some_and(|it| it.tg_event & pg_sys::TRIGGER_EVENT_OPMASK == pg_sys::TRIGGER_EVENT_TRUNCATE)
    }

    pub fn trigger(&self) -> Result<Trigger<'_>> {
        self.trigger_data().and_then(Trigger::for_row_of_shared_table).ok_or_else(|| {
            let message = "this function must be fired FOR EACH ROW of a table that is not temporary";
            Error::new(SqlState::WRONG_TRIGGER, message)
        })
    }

    /// Returns a set. The rows go to a tuplestore, which spills to disk past `work_mem`.
    pub fn rows(&self, fill: impl FnOnce(&mut Rows) -> Result<()>) -> Result<Reply> {
        // SAFETY: this checks that the caller accepts a set, and leaves a store and a descriptor in `resultinfo`.
        let mut rows = unsafe {
            pg_sys::InitMaterializedSRF(self.info, pg_sys::MAT_SRF_USE_EXPECTED_DESC);
            let result = &*(*self.info).resultinfo.cast::<pg_sys::ReturnSetInfo>();
            Rows { store: result.setResult, shape: result.setDesc }
        };
        fill(&mut rows).map(|()| Reply::Rows)
    }

    /// Gives `body` a value that lasts as long as the query that calls this function from this place.
    /// One function must always ask for the same type.
    pub fn with_memory<M: Default + 'static, T>(&self, body: impl FnOnce(&mut M) -> T) -> T {
        type Slot = std::cell::RefCell<Box<dyn std::any::Any>>;
        // SAFETY: `fn_extra` is ours, and is null or the slot put there below, which lives as long as `fn_mcxt`.
        let slot = unsafe {
            let site = (*self.info).flinfo;
            if (*site).fn_extra.is_null() {
                let slot = Slot::new(Box::new(M::default()));
                (*site).fn_extra = pgrx::PgMemoryContexts::For((*site).fn_mcxt).leak_and_drop_on_delete(slot).cast();
            }
            &*(*site).fn_extra.cast::<Slot>()
        };
        body(slot.borrow_mut().downcast_mut().expect("a function keeps one type of memory"))
    }
}

/// The set that a function returns.
pub struct Rows {
    store: *mut pg_sys::Tuplestorestate,
    shape: pg_sys::TupleDesc,
}

impl Rows {
    pub fn push(&mut self, columns: &[Sql]) -> Result<()> {
        credence_core::interrupt::check();
        // SAFETY: the descriptor lives as long as the call.
        let declared = unsafe { super::query::column_types(self.shape) };
        assert!(columns.iter().map(Sql::type_oid).eq(declared), "a row does not match the function's declaration");
        in_scratch_memory(|| {
            let datums = columns.iter().map(Sql::datum).collect::<Result<Vec<_>>>()?;
            let mut nulls: Vec<bool> = datums.iter().map(Option::is_none).collect();
            let mut values: Vec<Datum> = datums.iter().map(|datum| datum.unwrap_or(Datum::null())).collect();
            // SAFETY: the values match the descriptor, as asserted above, and the store copies them.
            unsafe { pg_sys::tuplestore_putvalues(self.store, self.shape, values.as_mut_ptr(), nulls.as_mut_ptr()) };
            Ok(())
        })
    }
}
