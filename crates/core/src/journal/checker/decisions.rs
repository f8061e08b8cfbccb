//! A journal's decisions, and the events that refer back to them.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::{row::Row, snapshots::Snapshots};
use crate::{
    interrupt::Cancellable,
    journal::{DecisionDetail, ReviewDetail},
};

/// A `decision.recorded` with no `decision.deleted` after it.
#[derive(Debug)]
pub struct Recorded {
    pub seq: i64,
    pub snapshot_id: String,
    pub decision: DecisionDetail,
    /// Whether its row has since had another decision, or was amended so that it has none.
    pub superseded: bool,
    /// Whether another decision superseded it. The row is then verified against that one.
    pub replaced: bool,
    /// The event whose content has the row as it was last recorded. None if that event has no content or was erased.
    pub content_seq: Option<i64>,
}

#[derive(Default)]
pub(super) struct Decisions {
    pub undeleted: BTreeMap<i64, Recorded>,
    pub ever_recorded: HashSet<i64>,
    /// The decisions that were given a `content_seq` since the last erasure.
    with_content: Vec<i64>,
}

impl Decisions {
    pub fn record(&mut self, row: &mut Row, snapshots: &mut Snapshots) {
        snapshots.require_taken(row);
        let Some(decision): Option<DecisionDetail> = row.detail() else { return };
        if decision.recorded_seq.is_some()
            || decision.superseded
            || decision.unseen_change && decision.supersedes.is_none()
        {
            row.reject_member();
        }
        if let Some(id) = decision.at_commit {
            snapshots.require_id_taken(row, &id.to_string());
        }
        if let Some(id) = decision.at_commit.or(row.checked.snapshot) {
            snapshots.agree_on_held(row, id, decision.held);
        }
        if let Some(earlier) = decision.supersedes {
            self.require_recorded(row, "supersedes", earlier);
            self.undeleted.entry(earlier).and_modify(|earlier| (earlier.superseded, earlier.replaced) = (true, true));
        }
        let (seq, snapshot_id) = (row.entry.seq, row.entry.snapshot_id.clone().unwrap_or_default());
        let content_seq = decision.content_hash.is_some().then_some(seq);
        self.with_content.extend(content_seq);
        self.ever_recorded.insert(seq);
        row.checked.decision = Some(decision.clone());
        self.undeleted
            .insert(seq, Recorded { seq, snapshot_id, decision, superseded: false, replaced: false, content_seq });
    }

    pub fn amend(&mut self, row: &mut Row, snapshots: &Snapshots, erased_at: i64) {
        snapshots.require_taken(row);
        let Some(amendment): Option<DecisionDetail> = row.detail() else { return };
        let Some(seq) = amendment.recorded_seq else { return row.invalid("amends a decision without naming it") };
        if amendment.at_commit.is_some()
            || amendment.read.or(amendment.marked).is_some()
            || amendment.supersedes.is_some()
        {
            row.reject_member();
        }
        let Some(recorded) = self.undeleted.get_mut(&seq) else {
            return row.invalid(format_args!("amends a decision, but seq {seq} recorded none, or it was deleted"));
        };
        if row.entry.snapshot_id.as_ref() != Some(&recorded.snapshot_id) {
            row.invalid(format_args!("amends the decision of seq {seq}, but names another snapshot"));
        }
        let has_content = amendment.content_hash.is_some();
        if has_content && seq < erased_at {
            row.invalid(format_args!("has content for the decision of seq {seq}, whose content was erased"));
        }
        recorded.superseded |= amendment.superseded;
        recorded.content_seq = has_content.then_some(row.entry.seq);
        self.with_content.extend(has_content.then_some(seq));
        row.checked.decision = Some(amendment);
    }

    pub fn review(&self, row: &mut Row, snapshots: &Snapshots) {
        snapshots.require_taken(row);
        if let Some(ReviewDetail { recorded_seq, .. }) = row.detail() {
            self.require_recorded(row, "reviews", recorded_seq);
        }
    }

    pub fn delete(&mut self, row: &mut Row, snapshots: &Snapshots) {
        snapshots.require_taken(row);
        let Some(deletion): Option<DecisionDetail> = row.detail() else { return };
        let DecisionDetail { held, recorded_seq, unseen_change, .. } = deletion;
        let plain = DecisionDetail { recorded_seq, unseen_change, ..deletion.clone().follow_up(0, held) };
        if row.format != 1 && !(unseen_change && deletion == plain) {
            row.reject_member();
        }
        if let Some(seq) = deletion.recorded_seq {
            self.require_recorded(row, "deletes", seq);
            self.undeleted.remove(&seq);
        }
        row.checked.decision = Some(deletion);
    }

    pub fn erase(&mut self) {
        for seq in self.with_content.drain(..).cancellable() {
            self.undeleted.entry(seq).and_modify(|recorded| recorded.content_seq = None);
        }
    }

    fn require_recorded(&self, row: &mut Row, verb: &str, seq: i64) {
        if !self.ever_recorded.contains(&seq) {
            row.invalid(format_args!("{verb} a decision, but seq {seq} recorded none"));
        }
    }
}
