//! A case's history: what its journal says of each decision, hold, proposal and correction, whether a decision may be
//! made, and whether it still stands.
//!
//! The index, the views, the report and the console all learn that here. The verifier does not, so that a fault in
//! this code cannot make a journal verify.
//!
//! Nothing here refuses a damaged event, since old damage must not stop new work. What cannot be read is not known.

pub mod consent;
mod corrections;
mod decisions;
mod event;
pub mod gate;
mod holds;
mod proposals;
mod standing;
pub mod terms;
mod words;

pub use corrections::{Correction, Corrections, Saying};
pub use decisions::{Decision, Decisions, Review, Said, Turn};
pub use event::{Event, Kept, Stamp, stored_id};
pub use holds::{End, Freeze, Hold, Holds, Occasion, Wording};
pub use proposals::{Answer, Proposal, Proposals, Status, Use};
pub use standing::{CaseRecord, Standings};
