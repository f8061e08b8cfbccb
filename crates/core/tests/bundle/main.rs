//! The bundle's writer and verifier, without a database.

mod checker;
mod content;
mod damage;
mod forgery;
mod history;
mod holds;
mod round_trip;
mod support;
