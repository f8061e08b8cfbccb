//! Running code at one instant, as another role, or under pinned settings.

use std::{
    ffi::{CStr, c_int},
    ptr,
};

use pgrx::pg_sys::{self, Oid};

pub type Settings<'a> = &'a [(&'a CStr, &'a CStr)];

/// Fixed values for the settings that change how a value is printed or parsed, and so would change a hash.
pub const PLAIN_FORMATS: Settings = &[
    (c"TimeZone", c"UTC"),
    (c"DateStyle", c"ISO, MDY"),
    (c"IntervalStyle", c"postgres"),
    (c"extra_float_digits", c"1"),
    (c"bytea_output", c"hex"),
];

/// The same, in the session's own time zone.
pub const PLAIN_FORMATS_BUT_ZONE: Settings = PLAIN_FORMATS.split_at(1).1;

/// For reading the text of views and plans, which these settings change.
pub const PLAIN_SQL: Settings = &[(c"standard_conforming_strings", c"on"), (c"quote_all_identifiers", c"off")];

/// Which moment the reads see.
#[derive(Clone, Copy)]
pub enum Instant {
    /// The start of the calling statement, without that statement's own writes. STABLE functions read at this one.
    Statement,
    /// The same moment, with every write that this transaction has made so far.
    StatementAndOwnWrites,
    /// The moment of the active snapshot, without what this transaction wrote from the given command on.
    BeforeCommand(u32),
    /// What a new statement would see: now under READ COMMITTED, and else the transaction's snapshot.
    Fresh,
    /// Now, at any isolation level.
    Latest,
}

pub fn at<T>(instant: Instant, body: impl FnOnce() -> T) -> T {
    let sees_own_writes = !matches!(instant, Instant::Statement | Instant::BeforeCommand(_));
    // SAFETY: the snapshot is copied before its command id is moved, and is popped below or by the abort.
    unsafe {
        if sees_own_writes {
            pg_sys::CommandCounterIncrement();
        }
        pg_sys::PushCopiedSnapshot(match instant {
            Instant::Statement | Instant::StatementAndOwnWrites | Instant::BeforeCommand(_)
                if pg_sys::ActiveSnapshotSet() =>
            {
                pg_sys::GetActiveSnapshot()
            }
            Instant::Latest => pg_sys::GetLatestSnapshot(),
            _ => pg_sys::GetTransactionSnapshot(),
        });
        if sees_own_writes {
            pg_sys::UpdateActiveSnapshotCommandId();
        } else if let Instant::BeforeCommand(command) = instant {
            (*pg_sys::GetActiveSnapshot()).curcid = command;
        }
        let result = body();
        pg_sys::PopActiveSnapshot();
        result
    }
}

/// Whether [`Instant::Fresh`] can lag behind [`Instant::Latest`], as it does above READ COMMITTED.
pub fn keeps_one_snapshot() -> bool {
    // SAFETY: this only reads the backend's state.
    unsafe { pg_sys::XactIsoLevel >= pg_sys::XACT_REPEATABLE_READ as c_int }
}

pub fn current_role() -> Oid {
    // SAFETY: a backend that runs a query has a user.
    unsafe { pg_sys::GetUserId() }
}

/// The settings under which our queries are planned. They are switched for each query, so their variables are set
/// directly, and are put back on drop, which an error's unwinding does too.
struct Planner([bool; 3]);

impl Planner {
    /// Kept plans serve cases of every size, so they must find a case by index even if the table was small when they
    /// were made. Without `row_security`, a policy that would hide a row is an error.
    fn by_index(row_security: bool) -> Self {
        Self(Self::swap([false, false, row_security]))
    }

    fn swap([seqscan, jit, row_security]: [bool; 3]) -> [bool; 3] {
        // SAFETY: these are plain variables without hooks, and a backend has one thread.
        unsafe {
            [
                ptr::replace(&raw mut pg_sys::enable_seqscan, seqscan),
                ptr::replace(&raw mut jit_enabled, jit),
                ptr::replace(&raw mut pg_sys::row_security, row_security),
            ]
        }
    }
}

impl Drop for Planner {
    fn drop(&mut self) {
        Self::swap(self.0);
    }
}

/// Plans for a query that may be stopped early. A bitmap scan reads all its index entries before it gives a row.
pub fn without_bitmap_scans<T>(body: impl FnOnce() -> T) -> T {
    with_settings(&[(c"enable_bitmapscan", c"off")], body)
}

unsafe extern "C" {
    static mut jit_enabled: bool;
}

/// Runs `body` with a role's rights, as REFRESH MATERIALIZED VIEW does: what it calls can leave nothing behind in the
/// session, nor take the caller's role back. It reads every row, or fails.
pub fn as_role<T>(role: Oid, settings: Settings, body: impl FnOnce() -> T) -> T {
    as_trusted_role(role, || with_settings(settings, body))
}

/// As [`as_role`], for the extension's own SQL. That changes no setting, so none needs restoring.
pub fn as_trusted_role<T>(role: Oid, body: impl FnOnce() -> T) -> T {
    let (mut caller, mut context, _planner) = (Oid::INVALID, 0, Planner::by_index(false));
    // SAFETY: the user is restored below or by the abort.
    unsafe {
        pg_sys::GetUserIdAndSecContext(&mut caller, &mut context);
        let restricted = pg_sys::SECURITY_LOCAL_USERID_CHANGE | pg_sys::SECURITY_RESTRICTED_OPERATION;
        pg_sys::SetUserIdAndSecContext(role, context | restricted as c_int);
        let result = body();
        pg_sys::SetUserIdAndSecContext(caller, context);
        result
    }
}

/// Runs `body` with the caller's rights and policies.
pub fn as_caller<T>(body: impl FnOnce() -> T) -> T {
    let _planner = Planner::by_index(true);
    with_settings(&[], body)
}

/// Afterwards every setting is as before, whatever `body` set.
pub fn with_settings<T>(settings: Settings, body: impl FnOnce() -> T) -> T {
    use pg_sys::{GucAction::GUC_ACTION_SAVE, GucContext::PGC_USERSET, GucSource::PGC_S_SESSION};
    // SAFETY: the level is left on drop, and the settings are copied.
    unsafe {
        let _level = SettingsLevel(pg_sys::NewGUCNestLevel());
        let differs = |(name, value): &&(&CStr, &CStr)| {
            CStr::from_ptr(pg_sys::GetConfigOption(name.as_ptr(), false, false)) != *value
        };
        for (name, value) in settings.iter().filter(differs) {
            let (name, value) = (name.as_ptr(), value.as_ptr());
            pg_sys::set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
        }
        body()
    }
}

/// Restores the settings on drop. After an error this must happen before [`Planner`] is dropped, and the abort comes
/// later. If a user's function with `SET jit` failed, the abort would put our value back, and the connection would keep
/// it.
struct SettingsLevel(c_int);

impl Drop for SettingsLevel {
    fn drop(&mut self) {
        // SAFETY: an abort makes the same call, and it raises no ERROR.
        unsafe { pg_sys::AtEOXact_GUC(false, self.0) }
    }
}
