//! Chooses the SHA-256 code for this processor.
//!
//! With SHA extensions, the core's own is as quick as any. Without, the server's is about twice as quick if it was built
//! with OpenSSL, as packaged servers are. Both give the same hashes.

use std::ffi::{CStr, c_int, c_void};

use credence_core::{Hash, interrupt};
use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;

unsafe extern "C-unwind" {
    fn pg_cryptohash_create(algorithm: c_int) -> *mut c_void;
    fn pg_cryptohash_init(context: *mut c_void) -> c_int;
    fn pg_cryptohash_update(context: *mut c_void, bytes: *const u8, length: usize) -> c_int;
    fn pg_cryptohash_final(context: *mut c_void, digest: *mut u8, length: usize) -> c_int;
    fn pg_cryptohash_free(context: *mut c_void);
}

/// `PG_SHA256` in `common/cryptohash.h`.
const SHA_256: c_int = 3;

/// Returns what it chose, in words.
pub(super) fn choose() -> &'static CStr {
    // OpenSSL finds the extensions of other processors by itself.
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("sha") && std::env::var_os("CREDENCE_SHA_EXTENSIONS").is_none_or(|value| value != "off")
    {
        return c"SHA extensions";
    }
    Hash::use_engine(digest);
    c"the server's SHA-256"
}

fn digest(parts: &[&[u8]]) -> [u8; 32] {
    let (mut digest, require) = ([0; 32], |status: c_int| assert_eq!(status, 0, "the server's SHA-256 failed"));
    // SAFETY: this is the sequence that cryptohash.h asks for. An abort frees the context through its resource owner.
    unsafe {
        let context = pg_guard_ffi_boundary(|| pg_cryptohash_create(SHA_256));
        require(pg_cryptohash_init(context));
        for block in parts.iter().flat_map(|part| part.chunks(1 << 20)) {
            interrupt::check();
            require(pg_cryptohash_update(context, block.as_ptr(), block.len()));
        }
        require(pg_cryptohash_final(context, digest.as_mut_ptr(), digest.len()));
        pg_guard_ffi_boundary(|| pg_cryptohash_free(context));
    }
    digest
}
