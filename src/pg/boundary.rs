//! Converts between PostgreSQL's errors and Rust's errors and panics.

use std::{
    any::Any,
    borrow::Cow,
    cell::Cell,
    ffi::{CStr, CString, c_char, c_int, c_void},
    panic::{AssertUnwindSafe, catch_unwind},
    ptr,
};

use pgrx::pg_sys::{self, panic::CaughtError};

use super::{memory, raise};
use crate::error::{Error, Result, SqlState};

// pgrx leaves these out of its bindings, and its own way to raise an error cannot carry CR001.
unsafe extern "C-unwind" {
    fn errstart(level: c_int, domain: *const c_char) -> bool;
    fn errcode(code: c_int) -> c_int;
    fn errmsg_internal(format: *const c_char, ...) -> c_int;
    fn errdetail_internal(format: *const c_char, ...) -> c_int;
    fn errhint(format: *const c_char, ...) -> c_int;
    fn errfinish(file: *const c_char, line: c_int, function: *const c_char);
    fn geterrcode() -> c_int;
}

thread_local! {
    /// The code of the latest report. pgrx turns a code that it does not know, such as a user's own, into XX000.
    static LATEST_CODE: Cell<SqlState> = const { Cell::new(SqlState::INTERNAL) };
}

unsafe extern "C-unwind" fn note_code(_: *mut c_void) {
    // SAFETY: PostgreSQL calls context callbacks only while it builds a report, which is when this may be asked.
    LATEST_CODE.set(SqlState(unsafe { geterrcode() }));
    // pgrx is about to copy the report, and PostgreSQL would PANIC if that failed too.
    if LATEST_CODE.get() == SqlState::OUT_OF_MEMORY {
        memory::release_reserves();
    }
}

/// Runs Rust code that PostgreSQL called, and turns an error or a panic into a PostgreSQL error.
///
/// # Safety
/// That error is a `longjmp`: the Rust frames between PostgreSQL and this call must have nothing to drop.
pub(super) unsafe fn guarded<T>(body: impl FnOnce() -> Result<T>) -> T {
    // SAFETY: the callback's node outlives its time on the stack. After `send` has dropped the report, this frame owns
    // nothing, and the caller vouches for the others.
    unsafe {
        let previous = pg_sys::error_context_stack;
        let mut node = pg_sys::ErrorContextCallback { previous, callback: Some(note_code), arg: ptr::null_mut() };
        pg_sys::error_context_stack = &raw mut node;
        // An error can quote a value of any length, so copying it can run out of memory too.
        let work = AssertUnwindSafe(|| catch(body).and_then(|result| result).map_err(Report::of));
        let outcome = memory::renew_reserves().then(|| catch_unwind(work).ok()).flatten();
        pg_sys::error_context_stack = previous;
        match outcome.unwrap_or(Err(Report::NO_MEMORY)) {
            Ok(value) => value,
            Err(report) => {
                report.send(pg_sys::PGERROR);
                unreachable!("a report at the level ERROR does not return")
            }
        }
    }
}

/// An error as C strings, so that sending it allocates nothing in Rust.
struct Report {
    code: SqlState,
    message: Cow<'static, CStr>,
    detail: Option<CString>,
    hint: Option<CString>,
}

impl Report {
    const NO_MEMORY: Self =
        Self { code: SqlState::OUT_OF_MEMORY, message: Cow::Borrowed(c"out of memory"), detail: None, hint: None };

    fn of(Error { code, message, detail, hint }: Error) -> Self {
        let c_text = |text: String| CString::new(text.replace('\0', "\\u0000")).unwrap_or_default();
        Self { code, message: c_text(message).into(), detail: detail.map(c_text), hint: hint.map(c_text) }
    }

    /// # Safety
    /// At the level ERROR this does not return, and skips the destructors of the frames above it.
    unsafe fn send(self, level: u32) {
        // SAFETY: this is the sequence that the ereport macro expands to, and each call copies its text.
        unsafe {
            if !errstart(level as c_int, ptr::null()) {
                return;
            }
            errcode(self.code.0);
            errmsg_internal(c"%s".as_ptr(), self.message.as_ptr());
            if let Some(detail) = &self.detail {
                errdetail_internal(c"%s".as_ptr(), detail.as_ptr());
            }
            if let Some(hint) = &self.hint {
                errhint(c"%s".as_ptr(), hint.as_ptr());
            }
            drop(self);
            errfinish(c"credence_snapshots".as_ptr(), 0, ptr::null());
        }
    }
}

pub fn warn(warning: Error) {
    tell(Error { code: SqlState::WARNING, ..warning }, pg_sys::WARNING);
}

pub fn notice(message: String) {
    tell(Error::new(SqlState::SUCCESS, message), pg_sys::NOTICE);
}

fn tell(message: Error, level: u32) {
    let report = Report::of(message);
    // SAFETY: below ERROR this returns, unless it serves a pending cancellation, which the boundary turns into a panic.
    unsafe { pg_sys::ffi::pg_guard_ffi_boundary(|| report.send(level)) }
}

/// After an `Err`, PostgreSQL's state is undefined until the transaction or a subtransaction is aborted.
fn catch<T>(body: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).map_err(from_panic)
}

fn from_panic(payload: Box<dyn Any + Send>) -> Error {
    if let Some(error) = payload.downcast_ref::<Error>() {
        return error.clone();
    }
    if let Some(CaughtError::PostgresError(report)) = payload.downcast_ref() {
        let code = Some(SqlState(report.sql_error_code() as i32)).filter(|code| *code != SqlState::INTERNAL);
        return Error {
            code: code.unwrap_or(LATEST_CODE.get()),
            message: report.message().into(),
            detail: report.detail().map(Into::into),
            hint: report.hint().map(Into::into),
        };
    }
    let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    Error::new(SqlState::INTERNAL, format!("internal error in credence_snapshots: {}", message.unwrap_or("a panic")))
}

/// Lets `reword` improve an error that PostgreSQL raises in `body`. The statement still fails.
pub fn reworded<T>(body: impl FnOnce() -> T, reword: impl FnOnce(Error) -> Error) -> T {
    catch(body).unwrap_or_else(|error| raise(reword(error)))
}

/// Runs `body` in a subtransaction, and returns any error in it, PostgreSQL's too. An interruption is raised again.
pub fn attempt<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    in_subtransaction(body, |_| true)
}

/// As [`attempt`], but it also rolls back if `body` returns None. That releases the locks which `body` took.
pub fn attempt_or_undo<T>(body: impl FnOnce() -> Result<Option<T>>) -> Result<Option<T>> {
    in_subtransaction(body, Option::is_some)
}

fn in_subtransaction<T>(body: impl FnOnce() -> Result<T>, keeps: fn(&T) -> bool) -> Result<T> {
    // SAFETY: this is the protocol of a PL/pgSQL exception block: either ending restores the context and the owner.
    let result = unsafe {
        let (context, owner) = (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner);
        pg_sys::BeginInternalSubTransaction(ptr::null());
        pg_sys::CurrentMemoryContext = context;
        let result = catch(body).and_then(|result| result);
        match &result {
            Ok(value) if keeps(value) => pg_sys::ReleaseCurrentSubTransaction(),
            _ => pg_sys::RollbackAndReleaseCurrentSubTransaction(),
        }
        (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner) = (context, owner);
        result
    };
    match result {
        Err(error) if error.code.is_interruption() => raise(error),
        result => result,
    }
}
