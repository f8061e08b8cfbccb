//! A few events of a case in words, for a page that does not read the whole record.

use credence_core::{
    Hash, Json, Result,
    bundle::Row,
    excerpt::{Excerpt, Sketch},
    history::{Holds, Kept, Proposal, Proposals},
    journal::kind,
    render::Line,
};

use crate::{
    aftermath,
    changes::ChangesView,
    decision::{DecisionView, model},
    timeline::{self, Moment},
};

pub struct Extract {
    pub rows: Vec<Row>,
    /// The rest of the excerpt. Its events have moved to `rows`.
    pub excerpt: Excerpt,
    proposals: Proposals,
}

impl Extract {
    pub fn of(mut excerpt: Excerpt) -> Self {
        let has_row = [kind::DECISION_RECORDED, kind::DECISION_AMENDED, kind::DECISION_DELETED];
        let rows = Vec::from_iter(std::mem::take(&mut excerpt.events).into_iter().map(|(entry, content)| Row {
            snapshot: entry.snapshot_id.as_ref().and_then(|id| id.parse().ok()),
            decision: has_row.contains(&&*entry.event).then(|| entry.detail.decode("detail").ok()).flatten(),
            payload: None,
            edits: Default::default(),
            entry,
            content,
        }));
        Self { proposals: Proposals::of(rows.iter().map(Row::event)), rows, excerpt }
    }

    pub fn decisions(&self) -> Vec<DecisionView<'_>> {
        let Excerpt { first, decisions, .. } = &self.excerpt;
        let aftermaths = aftermath::of(&self.rows, *first, decisions, &self.proposals);
        DecisionView::among(&self.rows, decisions, aftermaths, |id| self.meta(id))
    }

    /// Finds a proposal, and the id of the state on which it was made.
    pub fn proposal(&self, seq: i64) -> Option<(&Proposal, Hash)> {
        self.proposals.find(seq).zip(crate::journal::find(&self.rows, seq)?.snapshot)
    }

    pub fn model(&self, id: Hash) -> Kept<Line> {
        model(self.meta(id))
    }

    pub fn is_erased(&self, id: Hash) -> bool {
        self.meta(id).is_erased()
    }

    /// The pairs of snapshots that [`Self::moments`] asks to have compared.
    pub fn steps(&self) -> Vec<(Hash, Hash)> {
        let freezes = Vec::from_iter(timeline::compared(&self.rows, usize::MAX).map(|(_, id)| id));
        let steps = freezes.windows(2).map(|pair| (pair[1], pair[0]));
        steps.filter(|(from, to)| !self.is_erased(*from) && !self.is_erased(*to)).collect()
    }

    /// The timeline of the events that were asked for, without the earlier ones that they refer to.
    pub fn moments(&self, mut changes: impl FnMut(Hash, Hash) -> Option<ChangesView>) -> Result<Vec<Moment>> {
        let events = Vec::from_iter(self.rows.iter().map(Row::event));
        let holds = Holds::of(&events, |id| self.part(id, |sketch| sketch.oversight.as_ref()));
        let mut moments = timeline::moments(&self.rows, &holds, usize::MAX, |from, to| Ok(changes(from, to)))?;
        moments.retain(|moment| moment.seq >= self.excerpt.first);
        Ok(moments)
    }

    fn meta(&self, id: Hash) -> Kept<&Json> {
        self.part(id, |sketch| sketch.meta.as_ref())
    }

    fn part<T>(&self, id: Hash, part: fn(&Sketch) -> Option<&T>) -> Kept<&T> {
        let sketch = self.excerpt.snapshots.get(&id.to_string());
        sketch.map_or(Kept::Erased, |sketch| part(sketch).map_or(Kept::NotRecorded, Kept::Shown))
    }
}
