//! A case as people read it: view models made from journal rows and structured diffs, and the page that shows
//! them. The view models choose and bound the lists, and `html` sets users' text. Nothing here reads a file or a
//! socket.

#![forbid(unsafe_code)]

pub mod aftermath;
pub mod archive;
pub mod case;
pub mod changes;
pub mod decision;
pub mod event;
pub mod extract;
pub mod holds;
pub mod html;
pub mod journal;
pub mod knowledge;
mod listing;
mod outline;
mod page;
pub mod people;
pub mod present;
mod preservation;
pub mod proof;
pub mod standing;
pub mod states;
pub mod timeline;
pub mod verdict;

pub use listing::{Bounds, Listing};
pub use page::{Report, Unverified};

/// The report's look, for pages that share its templates.
pub const STYLE: &str = include_str!("../templates/style.css");
