//! A case's journal: rows chained by hash, and the digest of their heads that is kept outside the database.

mod chain;
mod checker;
pub mod content;
mod detail;
mod digest;
mod entry;
mod period;

pub use chain::Chain;
pub use checker::{Checked, Checker, Counts, Expected, Frozen, Recorded};
pub use content::Content;
pub use detail::{
    AnswerDetail, CorrectionDetail, DecisionDetail, FreezeDetail, HoldDetail, PreservationDetail, ProposalDetail,
    ReviewDetail,
};
pub use digest::{Digest, Head};
pub use entry::{Entry, kind};
pub use period::{Period, Times};

/// Something wrong with a case's history.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    /// A stable name for programs, such as `event_changed`.
    pub problem: &'static str,
    pub detail: String,
}

impl Problem {
    /// A row matches its hash, but says something that the extension would never write.
    pub const EVENT_INVALID: &str = "event_invalid";
    pub const RESTORED_WITHOUT_ERASURE: &str = "restored_without_erasure";
    /// An event's content does not match its `contentHash`.
    pub const CONTENT_CHANGED: &str = "content_changed";
    /// An event's content is gone, and no erasure came after it.
    pub const CONTENT_MISSING: &str = "content_missing";
    /// There is content for an event that never had any, or that lies before an erasure.
    pub const CONTENT_STRAY: &str = "content_stray";
    /// An event's content matches its hash, but does not have the shape that its kind has.
    pub const CONTENT_INVALID: &str = "content_invalid";

    pub fn new(problem: &'static str, detail: impl Into<String>) -> Self {
        Self { problem, detail: detail.into() }
    }
}
