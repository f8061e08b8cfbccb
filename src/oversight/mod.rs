//! What people say of a case and its decisions, and how they learn what needs them.

mod correction;
mod decided;
mod proposal;
mod queue;
mod review;
mod undoing;
mod witness;

pub use correction::correct;
pub use decided::result_of_decision;
pub use proposal::{answer, propose};
pub use queue::sweep;
pub use review::review;
pub use undoing::KnownCorrections;
