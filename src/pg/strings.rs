//! C strings, to and from PostgreSQL.

use std::{
    ffi::{CStr, CString},
    ptr,
};

use pgrx::pg_sys;

use crate::error::{Error, Result};

pub(super) fn c_string(text: impl Into<Vec<u8>>) -> Result<CString> {
    CString::new(text).map_err(|_| Error::bad_argument("text cannot hold U+0000"))
}

/// # Safety
/// `text` must be null, or a C string from `palloc` that nothing else uses.
pub(super) unsafe fn take_string(text: *mut std::ffi::c_char) -> Option<String> {
    // SAFETY: as the caller promised.
    ptr::NonNull::new(text).map(|text| unsafe {
        let copy = CStr::from_ptr(text.as_ptr()).to_string_lossy().into_owned();
        pg_sys::pfree(text.as_ptr().cast());
        copy
    })
}
