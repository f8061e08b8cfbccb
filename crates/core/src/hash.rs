use std::{fmt, sync::OnceLock};

use serde::{Serialize, Serializer};
use sha2::{Digest, Sha256};

/// Other code for SHA-256, for a host program that has something quicker on its processor.
type Engine = fn(&[&[u8]]) -> [u8; 32];

static ENGINE: OnceLock<Engine> = OnceLock::new();

/// A SHA-256 digest: the id of a payload, a chunk or a journal row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hash(pub [u8; 32]);

impl Hash {
    /// Only the first call in a process counts.
    pub fn use_engine(engine: Engine) {
        ENGINE.get_or_init(|| engine);
    }

    pub fn of(bytes: &[u8]) -> Self {
        Self::of_parts(&[bytes])
    }

    /// The hash of the parts laid end to end.
    pub fn of_parts(parts: &[&[u8]]) -> Self {
        if let Some(engine) = ENGINE.get() {
            return Self(engine(parts));
        }
        let mut hasher = Sha256::new();
        for block in parts.iter().flat_map(|part| part.chunks(1 << 20)) {
            crate::interrupt::check();
            hasher.update(block);
        }
        Self(hasher.finalize().into())
    }

    /// The first twelve hex digits, for people to read.
    pub fn short(&self) -> String {
        hex::encode(&self.0[..6])
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = [0; 64];
        hex::encode_to_slice(self.0, &mut digits).map_err(|_| fmt::Error)?;
        f.write_str(str::from_utf8(&digits).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Hash {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A quick hash, the same on every machine, that picks chunk boundaries. Only sharing depends on it, never an answer.
#[inline]
pub(crate) fn scatter(bytes: &[u8]) -> u32 {
    let mix = |state: u64, word: u64| {
        let product = u128::from(state ^ word) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    };
    let (words, tail) = bytes.as_chunks::<8>();
    let state = words.iter().fold(0x243f_6a88_85a3_08d3, |state, word| mix(state, u64::from_le_bytes(*word)));
    let tail = tail.iter().fold(1, |word, &byte| word << 8 | u64::from(byte));
    (mix(mix(state, tail), 0) >> 32) as u32
}
