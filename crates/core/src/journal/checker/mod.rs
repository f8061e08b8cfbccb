//! What a journal's rows must say about each other, for `credence_verify` and for bundles alike.

mod contents;
mod decisions;
mod holds;
mod proposals;
mod row;
mod snapshots;

use std::collections::BTreeMap;

use contents::Contents;
use decisions::Decisions;
pub use decisions::Recorded;
use holds::Holds;
use proposals::Proposals;
pub use row::Checked;
use row::Row;
pub use snapshots::Frozen;
use snapshots::Snapshots;

use super::{Chain, Content, CorrectionDetail, Entry, Head, PreservationDetail, Problem, kind};
use crate::{Hash, text::quoted};

/// What a journal says should be in the store and in the guarded tables.
#[derive(Debug)]
pub struct Expected {
    /// The `snapshot.taken` row of each snapshot, by its id as the row spells it.
    pub taken: BTreeMap<String, Entry>,
    /// The snapshots whose payloads were stored since the last erasure, and the `seq` that last stored each.
    pub stored: BTreeMap<Hash, i64>,
    /// Those that were not deleted, by `seq`.
    pub decisions: BTreeMap<i64, Recorded>,
}

/// How many of each thing a journal has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Counts {
    pub snapshots: usize,
    /// Those of `snapshots` whose payload is gone.
    pub erased_snapshots: usize,
    /// Deleted ones included.
    pub decisions: usize,
    /// The events that have a `contentHash`.
    pub contents: usize,
    /// Those of `contents` that lie before the last erasure.
    pub erased_contents: usize,
}

/// Takes one case's rows in order. It goes on after any problem, so that a caller can collect them all.
#[derive(Default)]
pub struct Checker {
    chain: Chain,
    /// Whether a row so far was changed or is missing.
    is_damaged: bool,
    last_at: String,
    /// The `seq` of the last erasure, or 0.
    erased_at: i64,
    preservations: i64,
    snapshots: Snapshots,
    decisions: Decisions,
    holds: Holds,
    proposals: Proposals,
    contents: Contents,
}

impl Checker {
    /// The journal must reach each head that a digest `witnessed`.
    pub fn new(witnessed: Vec<Head>) -> Self {
        Self { chain: Chain::new(witnessed), ..Self::default() }
    }

    /// The last row's `seq`, or 0.
    pub fn seq(&self) -> i64 {
        self.chain.seq()
    }

    /// Takes the next row, with the hash and whatever content is stored for it, even if it lies before an erasure.
    /// Give `frozen` if the row stored a payload that can be read.
    pub fn push(&mut self, entry: &Entry, hash: &str, content: Option<&Content>, frozen: Option<&Frozen>) -> Checked {
        let mut row = Row::new(entry, self.chain.push(entry, hash));
        self.is_damaged |= !row.checked.problems.is_empty();
        self.advance_clock(&mut row);
        row.read_snapshot_id();
        match entry.event.as_str() {
            kind::TAKEN | kind::RESTORED | kind::REVISITED => {
                if let Some(holds) = self.snapshots.freeze(&mut row, frozen) {
                    self.holds.compare(&mut row, holds);
                }
            }
            kind::DECISION_RECORDED => self.decisions.record(&mut row, &mut self.snapshots),
            kind::DECISION_AMENDED => self.decisions.amend(&mut row, &self.snapshots, self.erased_at),
            kind::DECISION_REVIEWED => self.decisions.review(&mut row, &self.snapshots),
            kind::DECISION_DELETED => self.decisions.delete(&mut row, &self.snapshots),
            kind::HOLD_PLACED | kind::HOLD_RELEASED => self.holds.change(&mut row, self.erased_at),
            kind::PRESERVED | kind::UNPRESERVED => self.count_preservation(&mut row),
            kind::ERASED => self.erase(&mut row),
            event => {
                self.snapshots.require_taken(&mut row);
                match event {
                    kind::PROPOSED => self.proposals.make(&mut row, content),
                    kind::ANSWERED => self.proposals.answer(&mut row, content),
                    kind::CORRECTED => {
                        if let Some(CorrectionDetail { before, .. }) = row.detail() {
                            self.snapshots.require_id_taken(&mut row, &before.to_string());
                        }
                    }
                    _ => {}
                }
            }
        }
        self.proposals.admit(&mut row, content);
        self.contents.check(&mut row, content);
        // Rows that follow damage may contradict it through no fault of their own, and the damage is reported already.
        if self.is_damaged {
            row.checked.problems.retain(|found| found.problem != Problem::EVENT_INVALID);
        }
        row.checked
    }

    /// What is wrong if the journal ends here.
    pub fn finish(&self) -> Vec<Problem> {
        self.chain.finish().into_iter().chain(self.contents.missing()).collect()
    }

    pub fn counts(&self) -> Counts {
        let Snapshots { taken, stored, .. } = &self.snapshots;
        Counts {
            snapshots: taken.len(),
            erased_snapshots: taken.len().saturating_sub(stored.len()),
            decisions: self.decisions.ever_recorded.len(),
            contents: self.contents.count,
            erased_contents: self.contents.erased,
        }
    }

    pub fn into_expected(self) -> Expected {
        Expected { taken: self.snapshots.taken, stored: self.snapshots.stored, decisions: self.decisions.undeleted }
    }

    fn advance_clock(&mut self, row: &mut Row) {
        let at = &row.entry.at;
        let shape = at.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
        if !shape.eq(*b"0000-00-00T00:00:00.000000Z") {
            return row.invalid(format_args!("is dated {}, which is not a time in UTC with six decimals", quoted(at)));
        }
        if *at < self.last_at {
            row.invalid("is dated before the row before it");
        }
        self.last_at.clone_from(at);
    }

    /// In format 2, preservations did not add up. So an event without a count is valid wherever at most one was in
    /// force.
    fn count_preservation(&mut self, row: &mut Row) {
        let (before, is_start) = (self.preservations, row.entry.event == kind::PRESERVED);
        let after = if is_start { before + 1 } else { (before - 1).max(0) };
        let count = row.detail::<PreservationDetail>().and_then(|detail| detail.in_force);
        if count.map_or(before > 1, |count| count != after || before.max(after) < 2) {
            row.invalid(format_args!("miscounts the preservations, of which it leaves {after}"));
        }
        self.preservations = if count.is_some() { after } else { is_start.into() };
    }

    fn erase(&mut self, row: &mut Row) {
        row.require_format_1();
        if self.preservations > 0 {
            row.invalid("erases the case while it is preserved");
        }
        self.erased_at = row.entry.seq;
        self.snapshots.stored.clear();
        self.decisions.erase();
        self.proposals.erase();
        self.contents.erase(row);
    }
}
