//! A case's journal and payloads as JSON Lines, which can be checked without a database. See `docs/file-formats.md`.
//!
//! Payloads travel as edits to one working payload, so a bundle grows with what changed.

mod archive;
mod events;
mod line;
mod replay;
mod verifier;
mod working;
mod writer;

pub use archive::{ArchiveVerifier, Fault, Findings, Step, Totals};
pub use events::Row;
pub use replay::{Edits, Replay};
pub use verifier::{Failure, Summary, Verifier};
pub use writer::Writer;
