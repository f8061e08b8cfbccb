//! The events that a page of the console shows, with what it takes to put them in words.

use std::collections::HashMap;

use credence_core::{
    diff::State,
    excerpt::{Excerpt, Sketch},
    history::{Turn, stored_id},
    journal::{Entry, kind},
    payload::Field,
    text::quoted,
};

use crate::{
    error::{Error, Result, SqlState},
    store::{
        CaseId,
        chunks::CaseChunks,
        index::{self, facts},
        journal, related,
    },
};

pub fn latest(case_id: &CaseId, most: i64) -> Result<Excerpt> {
    let mut builder = Builder::new(case_id)?;
    let shown = related::latest(case_id, most)?;
    builder.show(&shown)?;
    // Whether the case was held at each event follows from the freeze before, and the holds since.
    let freeze = related::freeze_before(case_id, builder.excerpt.first)?;
    let start = freeze.map(|seq| builder.add(seq)).transpose()?;
    let tells_holds = |entry: &Entry| {
        let sketch = entry.snapshot_id.as_ref().and_then(|id| builder.excerpt.snapshots.get(id));
        sketch.is_some_and(|sketch| sketch.oversight.is_some())
    };
    let after = start.filter(tells_holds).map_or(0, |entry| entry.seq);
    for seq in related::holds_between(case_id, after, builder.excerpt.first)? {
        builder.add(seq)?;
    }
    index::require_for(case_id)?;
    let (decisions, earlier) = facts::last(case_id, most)?;
    for decision in &decisions {
        builder.add(decision.seq)?;
        decision.amended.as_ref().map(|(seq, _)| builder.add(*seq)).transpose()?;
    }
    Ok(Excerpt { decisions, earlier_decisions: earlier, ..builder.finish() })
}

pub fn item(case_id: &CaseId, seq: i64, most: i64) -> Result<Excerpt> {
    let mut builder = Builder::new(case_id)?;
    let entry = builder.add(seq)?;
    if entry.event == kind::PROPOSED {
        builder.show(&related::of_proposal(case_id, seq)?)?;
        return Ok(builder.finish());
    }
    index::require_for(case_id)?;
    let Some(decision) = facts::find(case_id, seq)?.map(|facts| facts.decision) else { return Ok(builder.finish()) };
    let mut shown = related::of_decision(case_id, seq, most)?;
    shown.extend((shown.len() < most as usize).then_some(seq));
    builder.show(&shown)?;
    builder.add_referred_to(&entry)?;
    decision.amended.as_ref().map(|(seq, _)| builder.add(*seq)).transpose()?;
    let last_meta = related::last_meta(case_id, &builder.chunks)?;
    Ok(Excerpt { decisions: vec![decision], last_meta, ..builder.finish() })
}

struct Builder<'a> {
    case_id: &'a CaseId,
    chunks: CaseChunks<'a>,
    erased_at: i64,
    /// The place in `excerpt.events` of each event that was added, by its `seq`.
    places: HashMap<i64, usize>,
    excerpt: Excerpt,
}

impl<'a> Builder<'a> {
    fn new(case_id: &'a CaseId) -> Result<Self> {
        let (chunks, erased_at) = (CaseChunks::remembering(case_id)?, journal::last_erasure(case_id)?);
        Ok(Self { case_id, chunks, erased_at, places: HashMap::new(), excerpt: Excerpt::default() })
    }

    fn show(&mut self, seqs: &[i64]) -> Result<()> {
        self.excerpt.first = seqs.iter().copied().min().unwrap_or(1);
        seqs.iter().try_for_each(|seq| self.add(*seq).and_then(|entry| self.add_referred_to(&entry)))
    }

    fn add_referred_to(&mut self, entry: &Entry) -> Result<()> {
        let mut earlier = Vec::new();
        if let Some((seq, turn)) = Turn::of(entry) {
            earlier.push(seq);
            if matches!(turn, Turn::Amended { .. }) {
                earlier.extend(related::amendment_before(self.case_id, seq, entry.seq)?);
            }
        }
        if let Some(seq) = entry.detail.members().get("proposalSeq").and_then(|seq| seq.decode("seq").ok()) {
            earlier.extend(related::of_proposal(self.case_id, seq)?);
        }
        earlier.into_iter().try_for_each(|seq| self.add(seq).map(drop))
    }

    fn add(&mut self, seq: i64) -> Result<Entry> {
        if let Some(place) = self.places.get(&seq) {
            return Ok(self.excerpt.events[*place].0.clone());
        }
        let place = || format!("seq {seq} of case {}", quoted(self.case_id));
        let missing = || Error::new(SqlState::NOT_FOUND, format!("there is no event with {}", place()));
        let journal::Event { entry, hash, .. } = journal::event(self.case_id, seq)?.ok_or_else(missing)?;
        if entry.hash().to_string() != hash {
            return Err(
                credence_core::Error::Damaged(format!("the event with {} does not match its hash", place())).into()
            );
        }
        if let Some(id) = entry.snapshot_id.as_ref().filter(|id| !self.excerpt.snapshots.contains_key(*id))
            && let Some(snapshot) = self.chunks.open_unless_erased(stored_id(Some(id))?)?
        {
            let state = State::Chunked(&snapshot);
            let sketch = Sketch { meta: state.value(Field::Meta)?, oversight: state.value(Field::Oversight)? };
            self.excerpt.snapshots.insert(id.clone(), sketch);
        }
        // The content of a freeze only describes sources, and may be large.
        let is_wanted = seq > self.erased_at && !entry.is_freeze();
        let content = is_wanted.then(|| journal::checked_content(self.case_id, &entry)).transpose()?.flatten();
        self.places.insert(seq, self.excerpt.events.len());
        self.excerpt.events.push((entry.clone(), content));
        Ok(entry)
    }

    fn finish(mut self) -> Excerpt {
        self.excerpt.events.sort_by_key(|(entry, _)| entry.seq);
        self.excerpt
    }
}
