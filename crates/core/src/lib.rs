//! Everything credence_snapshots knows that does not need a database: the canonical form and its hash, chunked
//! storage, the diff and its words, the journal's chain, a case's history and the bundle.

#![forbid(unsafe_code)]

pub mod assess;
pub mod brief;
pub mod bundle;
pub mod canonical;
pub mod changes;
pub mod chunk;
pub mod diff;
mod error;
pub mod excerpt;
mod hash;
pub mod history;
mod id;
pub mod interrupt;
pub mod journal;
mod json;
pub mod payload;
pub mod reading;
pub mod render;
pub mod text;
pub mod time;

pub use error::{Error, Result};
pub use hash::Hash;
pub use json::Json;
