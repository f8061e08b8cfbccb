//! A verified case: its journal, an outline of every payload, and the edits from which any payload can be rebuilt.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use credence_core::{
    Hash, Json, Result,
    bundle::{Edits, Replay, Row, Summary},
    history::{Decision, Decisions, Holds, Kept, Proposals},
};

use crate::{
    aftermath,
    decision::DecisionView,
    journal::{Journal, JournalBuilder},
    outline::Outline,
    states::States,
};

/// Collects the rows of a bundle as they are verified.
#[derive(Default)]
pub struct CaseBuilder {
    journal: JournalBuilder,
    edits: Vec<(Hash, Edits)>,
    outlines: HashMap<Hash, Outline>,
}

impl CaseBuilder {
    pub fn push(&mut self, mut row: Row) {
        let edits = std::mem::take(&mut row.edits);
        if let Some(payload) = self.journal.push(row) {
            let before = self.edits.last().and_then(|(id, _)| self.outlines.get(id));
            self.outlines.insert(payload.id(), Outline::of(&payload, before));
            self.edits.push((payload.id(), edits));
        }
    }

    /// Asks for the summary, which only a bundle that verified has.
    pub fn finish(self, summary: Summary) -> Case {
        let (journal, mut decisions) = (self.journal.finish(summary), Decisions::default());
        let autonomy = |id| Some(self.outlines.get(&id)?.oversight.as_ref()?.autonomy);
        journal.rows.iter().for_each(|row| decisions.follow(row.event(), autonomy));
        let proposals = Proposals::of(journal.rows.iter().map(Row::event));
        Case { journal, decisions: decisions.finish(), proposals, edits: self.edits, outlines: self.outlines }
    }
}

pub struct Case {
    pub journal: Journal,
    pub decisions: Vec<Decision>,
    pub(crate) proposals: Proposals,
    edits: Vec<(Hash, Edits)>,
    outlines: HashMap<Hash, Outline>,
}

impl Case {
    /// The snapshots that decisions rest on.
    pub fn decided_snapshots(&self) -> HashSet<Hash> {
        self.decisions.iter().flat_map(Decision::snapshot).collect()
    }

    /// In the order in which they were made. No payload is read.
    pub fn decision_views(&self) -> Vec<DecisionView<'_>> {
        let aftermaths = aftermath::of(&self.journal.rows, 1, &self.decisions, &self.proposals);
        DecisionView::among(&self.journal.rows, &self.decisions, aftermaths, |id| self.meta(id))
    }

    pub fn holds(&self) -> Holds {
        let events: Vec<_> = self.journal.rows.iter().map(Row::event).collect();
        Holds::of(&events, |id| self.part(id, |outline| &outline.oversight))
    }

    /// Rebuilds these payloads in one pass. Rebuilding all of them would cost more than verifying the bundle did.
    pub fn states(&self, wanted: impl IntoIterator<Item = Hash>) -> Result<States<'_>> {
        let mut wanted: HashSet<Hash> = wanted.into_iter().filter(|id| !self.journal.is_erased(id)).collect();
        let (mut replay, mut states) = (Replay::default(), States::new(&self.journal));
        for (id, edits) in &self.edits {
            replay.apply(edits)?;
            if wanted.remove(id) {
                states.add(&replay.payload(&self.journal.summary.case_id)?);
            }
        }
        Ok(states)
    }

    /// None if the snapshot was erased.
    pub(crate) fn outline(&self, id: Hash) -> Option<&Outline> {
        self.outlines.get(&id)
    }

    fn meta(&self, id: Hash) -> Kept<&Json> {
        self.part(id, |outline| &outline.meta)
    }

    fn part<T>(&self, id: Hash, part: fn(&Outline) -> &Option<Arc<T>>) -> Kept<&T> {
        self.outline(id).map_or(Kept::Erased, |outline| part(outline).as_deref().map_or(Kept::NotRecorded, Kept::Shown))
    }

    /// The last row that froze the case, and the state that it found.
    pub fn last_freeze(&self) -> Option<(&Row, Hash)> {
        self.journal.rows.iter().rev().find_map(|row| Some((row, row.event().state_found()?)))
    }

    /// The meta of the latest state that has one.
    pub(crate) fn last_meta(&self) -> Option<&Json> {
        self.journal
            .rows
            .iter()
            .rev()
            .filter_map(|row| row.event().state_found())
            .find_map(|id| self.meta(id).shown().copied())
    }
}
