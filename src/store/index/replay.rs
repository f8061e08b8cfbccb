//! Works out a case's index from its journal, contents and chunks.

use std::collections::HashMap;

use credence_core::{
    chunk::Snapshot,
    diff::Outline,
    history::{Decision, Decisions, Event},
    interrupt,
    journal::content::Described,
};

use super::{
    Facts,
    sources::{self, Cited},
};
use crate::{
    error::Result,
    store::{
        CaseId,
        chunks::CaseChunks,
        contents::{self, Stored},
        journal,
    },
};

pub struct Replayed {
    pub facts: Vec<Facts>,
    pub sources: Cited,
}

impl Replayed {
    /// What is damaged counts as not known, so that damage to old history does not stop new decisions.
    pub fn of(case_id: &CaseId) -> Result<Self> {
        let (chunks, erased_at) = (CaseChunks::remembering(case_id)?, journal::last_erasure(case_id)?);
        let with_content = contents::seqs(case_id)?;
        let (mut decisions, mut cited, mut stored_last) = (Decisions::default(), Cited::new(), None::<Snapshot>);
        let (mut outlines, mut decided_last) = (HashMap::new(), None::<(Snapshot, Outline)>);
        journal::for_each(case_id, |journal::Event { entry, .. }| {
            let content = with_content.contains(&entry.seq).then(|| contents::get(case_id, entry.seq));
            let content = content.transpose()?.flatten();
            let event = Event { entry, content: content.as_ref().map(Stored::value) };
            decisions.follow(event, |id| {
                let snapshot = chunks.find(id).filter(|_| entry.seq > erased_at);
                let other = decided_last.as_ref().map(|(snapshot, outline)| (snapshot, outline.answers));
                decided_last = snapshot.and_then(|this| Outline::of_snapshot(&this, other).ok().map(|it| (this, it)));
                outlines.entry(entry.seq).insert_entry(decided_last.as_ref()?.1.clone()).get().autonomy
            });
            if !entry.stores_content() {
                return Ok(());
            }
            if let Some(snapshot) = event.state_found().filter(|_| entry.seq > erased_at).and_then(|id| chunks.find(id))
                && let Ok(added) = sources::added(stored_last.as_ref(), &snapshot)
            {
                added.into_iter().for_each(|reference| _ = cited.entry(reference).or_default());
                stored_last = Some(snapshot);
            }
            let described = content.and_then(|content| content.read::<Described>());
            let described = described.into_iter().flat_map(|described| described.sources);
            cited.extend(described.map(|source| (source.reference.clone(), Some(source))));
            Ok(())
        })?;
        let with_outline = |decision: Decision| {
            interrupt::check();
            let outline = outlines.get(&decision.seq);
            Facts::new(decision, outline)
        };
        Ok(Self { facts: decisions.finish().into_iter().map(with_outline).collect(), sources: cited })
    }
}
