//! What people do about decisions, and how they learn which ones need them.

mod queue;
mod review;

pub use queue::sweep;
pub use review::review;
