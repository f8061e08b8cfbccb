//! Loading the library, and small facts about the server.

use std::{
    cell::RefCell,
    collections::HashMap,
    ffi::{CStr, CString, c_char},
};

use pgrx::{
    guc::{GucContext, GucFlags, GucRegistry, GucSetting},
    pg_guard, pg_sys,
};

use super::{memory, strings::c_string};
use crate::error::{Error, Result, SqlState};

const VERSION: &CStr = match CStr::from_bytes_with_nul(concat!(env!("CARGO_PKG_VERSION"), "\0").as_bytes()) {
    Ok(version) => version,
    Err(_) => panic!("a version has no NUL"),
};

static NOTIFY: GucSetting<bool> = GucSetting::<bool>::new(false);

unsafe extern "C-unwind" {
    fn Async_Notify(channel: *const c_char, payload: *const c_char);
}

#[pg_guard]
pub extern "C-unwind" fn _PG_init() {
    memory::install_hook();
    credence_core::interrupt::set_hook(|| {
        memory::check();
        pg_sys::check_for_interrupts!();
    });
    GucRegistry::define_bool_guc(
        c"credence.notify",
        c"Sends each journal event on the channel credence.",
        c"Any role may listen. NOTIFY serialises commits across the cluster, and rules out PREPARE TRANSACTION.",
        &NOTIFY,
        GucContext::Userset,
        GucFlags::default(),
    );
    GucRegistry::define_string_guc(
        c"credence.hashing",
        c"Shows which code computes SHA-256 on this processor.",
        c"",
        Box::leak(Box::new(GucSetting::<Option<CString>>::new(Some(super::hashing::choose())))),
        GucContext::Internal,
        GucFlags::DISALLOW_IN_FILE,
    );
    // A connection keeps the library that it loaded first. By this setting, SQL can tell which one that was.
    GucRegistry::define_string_guc(
        c"credence.version",
        c"Shows the release of the library that this connection has loaded.",
        c"",
        Box::leak(Box::new(GucSetting::<Option<CString>>::new(Some(VERSION)))),
        GucContext::Internal,
        GucFlags::DISALLOW_IN_FILE,
    );
}

/// Queues a notification for the commit, unless `credence.notify` is off.
///
/// PostgreSQL delivers equal notifications of one transaction only once. To keep a repeat distinct, its number is
/// appended in tabs and spaces, which a JSON parser ignores.
pub fn notify(json: &str) -> Result<()> {
    thread_local! {
        static SENT: PerTransaction<HashMap<String, u64>> = PerTransaction::default();
    }
    if NOTIFY.get() {
        let count = |sent: &mut HashMap<_, _>| *sent.entry(json.into()).and_modify(|n| *n += 1).or_default();
        let repeat: u64 = SENT.with(|sent| sent.with(count));
        let number = format!("{repeat:b}").trim_start_matches('0').replace('0', "\t").replace('1', " ");
        notify_on(c"credence", &format!("{json}{number}"))?;
    }
    Ok(())
}

/// Queues a notification for the commit.
pub fn notify_on(channel: &CStr, payload: &str) -> Result<()> {
    let payload = c_string(payload)?;
    // SAFETY: both are C strings, which the call copies.
    unsafe { pg_sys::ffi::pg_guard_ffi_boundary(|| Async_Notify(channel.as_ptr(), payload.as_ptr())) };
    Ok(())
}

pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    // SAFETY: this fills that many bytes.
    assert!(unsafe { pg_sys::pg_strong_random(bytes.as_mut_ptr().cast(), N) }, "the server has no random numbers");
    bytes
}

/// How many triggers are running, one inside another.
pub fn trigger_depth() -> i32 {
    // SAFETY: this function takes no arguments, and returns an integer.
    unsafe { pgrx::direct_function_call::<i32>(pg_sys::pg_trigger_depth, &[]).unwrap_or(0) }
}

/// The clock, in microseconds since 2000-01-01 UTC.
pub fn now() -> i64 {
    // SAFETY: this only reads the clock.
    unsafe { pg_sys::GetCurrentTimestamp() }
}

/// When the client's present statement began, on the same clock.
pub fn statement_start() -> i64 {
    // SAFETY: this only reads the backend's state.
    unsafe { pg_sys::GetCurrentStatementStartTimestamp() }
}

pub fn transaction_start() -> i64 {
    // SAFETY: this only reads the backend's state.
    unsafe { pg_sys::GetCurrentTransactionStartTimestamp() }
}

/// Whether changes are being copied from elsewhere, as a logical replication worker does.
pub fn is_replicating() -> bool {
    // SAFETY: this only reads a setting.
    unsafe { pg_sys::SessionReplicationRole == pg_sys::SESSION_REPLICATION_ROLE_REPLICA as i32 }
}

/// A value that starts afresh in each transaction. A rollback to a savepoint does not undo changes to it.
#[derive(Default)]
pub struct PerTransaction<T>(RefCell<(u64, T)>);

impl<T: Default> PerTransaction<T> {
    /// Assigns the transaction an id if it has none.
    pub fn with<R>(&self, body: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: functions run inside a transaction.
        let (transaction, mut held) = (unsafe { pg_sys::GetTopFullTransactionId().value }, self.0.borrow_mut());
        if held.0 != transaction {
            *held = (transaction, T::default());
        }
        body(&mut held.1)
    }
}

/// `action` completes "cannot …".
pub fn require_writable(action: &str) -> Result<()> {
    // SAFETY: both only read the backend's state.
    let (on_standby, read_only) = unsafe { (pg_sys::RecoveryInProgress(), pg_sys::XactReadOnly) };
    let refusal = |place| Error::new(SqlState::READ_ONLY, format!("cannot {action} {place}"));
    match (on_standby, read_only) {
        (true, _) => Err(refusal("on a standby: it needs the primary")
            .hint("Connect to the primary. credence_current_payload, credence_diff and credence_assess work here.")),
        (_, true) => Err(refusal("in a read-only transaction")
            .hint("credence_current_payload, credence_diff and credence_assess write nothing.")),
        _ => Ok(()),
    }
}

/// True during CREATE EXTENSION and ALTER EXTENSION … UPDATE.
pub fn is_running_extension_script() -> bool {
    // SAFETY: a plain flag, which only this thread writes.
    unsafe { pg_sys::creating_extension }
}
