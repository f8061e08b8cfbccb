//! A case's history: what its journal says of each decision and hold, whether a decision may be made, and whether
//! it still stands.
//!
//! The index, the views, the report and the console all learn that here. The verifier does not, so that a fault in
//! this code cannot make a journal verify.
//!
//! Nothing here refuses a damaged event, since old damage must not stop new work. What cannot be read is not known.

mod decisions;
mod event;
pub mod gate;
mod holds;
mod standing;

pub use decisions::{Decision, Decisions, Review, Turn};
pub use event::{Event, Kept, Stamp, stored_id};
pub use holds::{End, Freeze, Hold, Holds, Occasion, Wording};
pub use standing::{CaseRecord, Standings};
