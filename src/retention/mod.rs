//! How long a case's content is kept: erasure, the legal hold that prevents it, and expiry.

mod clearing;
mod dating;
mod due;
mod erasure;
mod expiry;
mod preservation;
mod sources;

pub use clearing::Clearing;
pub use dating::date_earlier_cases;
pub use erasure::{erase, erase_from_ledger};
pub use expiry::{Expiry, expire};
pub use preservation::{preserve, unpreserve};
