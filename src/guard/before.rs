//! Before a row is written: whether it is a decision, and which reads it states. Each function gives the id to put in
//! the row's snapshot column, if any.

use super::{Firing, pending::Seen};
use crate::{
    error::Result,
    pg::{
        self, Tuple,
        scope::{self, Instant},
    },
};

impl Firing<'_> {
    pub(super) fn before_insert(&self, row: &Tuple) -> Result<Option<String>> {
        let read = self.snapshot(row)?;
        let key = self.key_texts(row)?;
        if self.take_seen().is_some_and(|seen| !seen.is_insert && seen.key == key) {
            return Ok(None);
        }
        let id = self.inserts_decision(row)?.then(|| self.admit(row, &Vec::from_iter(read.clone()))).transpose()?;
        self.leave_seen(Seen { is_insert: true, key, filled: id.clone().filter(|_| read.is_none()), read });
        Ok(id)
    }

    /// A decided row may not change its key, case or snapshot. A move between partitions fires no AFTER UPDATE, so that
    /// is checked here too.
    pub(super) fn before_update(&self, old: &Tuple, new: &Tuple) -> Result<Option<String>> {
        let proposed = self.proposed_row(old)?;
        let (stored, mut written) = (self.snapshot(old)?, self.snapshot(new)?);
        // `SET snapshot_id = excluded.snapshot_id` copies what the guard filled in, which the application never read.
        written.take_if(|written| proposed.as_ref().and_then(|row| row.filled.as_ref()) == Some(written));
        let keeps_stored = written.is_none();
        let id = if keeps_stored { stored } else { written };

        let decides = self.changes_outcome(old, new)? && self.is_decided(new)?;
        let tie = self.changed_tie(old, new, (!decides).then_some(&id))?;
        let last = (self.has_outcomes() && (decides || tie.is_some())).then(|| self.last_decision(old));
        let last = last.transpose()?.flatten();
        if let Some(column) = tie.filter(|_| last.is_some() || !self.has_outcomes()) {
            return Err(self.tie_error(column)?);
        }
        if !decides {
            // The guard's own id must not stay in a row that had none, where it would pass for a read.
            return Ok(if keeps_stored && self.snapshot(new)? != id { Some(id.unwrap_or_default()) } else { None });
        }

        let is_set = !keeps_stored && self.trigger.sets(&self.guard.snapshot_column)?;
        let is_left_over =
            |id: &String| !is_set && last.as_ref().is_some_and(|last| last.recorded.snapshot_id.to_string() == *id);
        let reads = id.filter(|id| !is_left_over(id)).into_iter().chain(proposed.and_then(|row| row.read));
        let id = self.admit(new, &Vec::from_iter(reads))?;
        self.leave_seen(Seen { is_insert: false, key: self.key_texts(new)?, read: None, filled: None });
        Ok(Some(id))
    }

    /// The row that an upsert proposed, if this update is what became of it.
    fn proposed_row(&self, old: &Tuple) -> Result<Option<Seen>> {
        let seen = self.take_seen().filter(|seen| seen.is_insert && (seen.read.is_some() || seen.filled.is_some()));
        let Some(seen) = seen else { return Ok(None) };
        // MERGE can also insert one row and then update another. The difference is that MERGE has really written the
        // first row by now.
        let command = self.trigger.command();
        let is_there = || pg::attempt(|| self.read_row(&seen.key, &[])).is_ok_and(|row| row.is_some());
        let was_inserted =
            || scope::at(Instant::Fresh, || is_there() && !scope::at(Instant::BeforeCommand(command), is_there));
        Ok((seen.key == self.key_texts(old)? || !was_inserted()).then_some(seen))
    }
}
