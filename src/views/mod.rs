//! What the views of `credence_reports` need from Rust: the reader's cases, and the rows that take a state to work out.

mod cases;
mod holds;
mod people;
pub mod present;
pub mod rows;
mod standing;
pub mod twins;
mod viewer;

pub use cases::CaseList;
pub use holds::holds;
pub use people::{proposals, reviews};
pub use standing::{may_act, may_act_on, standing};
pub use viewer::Viewer;
