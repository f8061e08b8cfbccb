//! What the views of `credence_reports` need from Rust: the reader's cases, and the rows that take a state to work out.

pub mod rows;
mod standing;
mod viewer;

pub use standing::standing;
pub use viewer::{CaseList, Viewer};
