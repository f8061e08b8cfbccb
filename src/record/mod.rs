//! Bringing a case from the ledger into its record: its state, its holds, and the descriptions of its sources. Also
//! whether an approval in that record still holds.

pub mod approvals;
pub mod descriptions;
pub mod freeze;
pub mod hold_events;
