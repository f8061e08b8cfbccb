//! What the console asks the database about one case, and the answers. Each costs what a page shows of the case, and
//! not what its history holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Json,
    diff::Diff,
    history::{Decision, Stamp},
    journal::Entry,
    payload::{Hold, Oversight},
};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Question {
    /// An [`Excerpt`] with this many of the latest events, and of the latest decisions.
    Latest(i64),
    /// An [`Excerpt`] with one decision or proposal, and at most this many of the latest events about it.
    Item { seq: i64, most: i64 },
    /// A [`Judged`] for each of these decisions that is in force.
    Standings(Vec<i64>),
    /// The [`Grounds`] of a decision's verdict.
    Grounds(i64),
    /// The description of each of these sources that has one.
    Sources(Vec<String>),
    /// Its [`Condition`].
    Condition,
    /// The names of the tables in which a decision is not refused under a hold. Null if no table records decisions.
    MarkingTables,
}

/// Some events of a journal. Each matches its own hash, but only a whole record can show that none is missing.
#[derive(Default, Serialize, Deserialize)]
pub struct Excerpt {
    /// The events in order, each with its content. These are those that were asked for, and the earlier ones that they
    /// refer to.
    pub events: Vec<(Entry, Option<Json>)>,
    /// The `seq` of the first that was asked for.
    pub first: i64,
    /// The decisions in order, each as it is after the journal's last event.
    pub decisions: Vec<Decision>,
    pub earlier_decisions: usize,
    /// By id, for each snapshot that the events name and that was not erased.
    pub snapshots: BTreeMap<String, Sketch>,
    /// The meta of the latest state that has one.
    pub last_meta: Option<Json>,
}

/// Each is None where the snapshot does not record it.
#[derive(Serialize, Deserialize)]
pub struct Sketch {
    pub meta: Option<Json>,
    pub oversight: Option<Oversight>,
}

/// The same as in `credence_reports.standing`.
#[derive(Serialize, Deserialize)]
pub struct Judged {
    pub decision: Decision,
    pub verdict: String,
    pub needs_review: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Grounds {
    pub diff: Diff,
    /// The part of the diff that counts, if the decision has a scope.
    pub within_scope: Option<Diff>,
    /// Why the scope could not be followed.
    pub doubts: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Condition {
    /// The id as it is stored, which may be spelled differently from the one in the question.
    pub case_id: String,
    /// Those in force, the newest first. None if holds are not recorded, or cannot be read now.
    pub holds: Option<Vec<LiveHold>>,
    /// The time of the last erasure.
    pub erased_at: Option<String>,
    /// Whether that also emptied the ledger, which then takes no more work on the case.
    pub is_cleared: bool,
}

#[derive(Serialize, Deserialize)]
pub struct LiveHold {
    pub words: Hold,
    /// None if the journal did not witness it.
    pub placed: Option<Stamp>,
}
