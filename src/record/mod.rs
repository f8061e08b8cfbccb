//! Bringing a case from the ledger into its record: its state, its holds, and the descriptions of its sources.

pub mod descriptions;
pub mod freeze;
pub mod hold_events;
