//! How long a case's content is kept: erasure, the legal hold that prevents it, and expiry.

mod due;
mod erasure;
mod expiry;
mod preservation;

pub use erasure::erase;
pub use expiry::expire;
pub use preservation::{preserve, unpreserve};
