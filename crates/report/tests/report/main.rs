//! The view models and the page, on bundles that the core's writer made.

mod holds;
#[expect(dead_code, reason = "the tools of a forger are not needed here")]
#[path = "../../../core/tests/bundle/support.rs"]
mod journal;
mod page;
mod standing;
mod support;
mod values;
