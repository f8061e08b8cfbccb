//! The journal, with what each freeze changed.

use credence_core::{
    Hash, Result,
    bundle::Row,
    diff::Labels,
    history::{Holds, Kept, Stamp},
    journal::kind,
    render::Line,
};

use crate::{
    changes::ChangesView,
    event::{contents, decision_name, erasure_reason, proposal_seq, recorded_seq},
    holds::HoldState,
    journal::find,
    preservation,
};

/// How many lines of each kind of change a freeze gets.
pub const MOST_LINES: usize = 5;

pub struct Moment {
    pub seq: i64,
    /// None for a change of a hold that was only noticed later.
    pub stamp: Option<Stamp>,
    pub snapshot: Option<Hash>,
    pub class: &'static str,
    pub title: &'static str,
    /// The trigger, the decision's name, or the reason for an erasure.
    pub subject: Option<Line>,
    /// The event's content. That of a freeze is left out, since its changes name the documents.
    pub content: Option<Kept<Line>>,
    /// As last known at this event; for a decision, as the journal has it.
    pub hold_state: HoldState,
    /// How a freeze differs from the one before, if it is among those compared. The inner None is for an erased side.
    pub step: Option<Option<ChangesView>>,
}

/// The freezes to compare, latest first, by `seq`: the latest `most`, and the one before them.
pub fn compared(rows: &[Row], most: usize) -> impl Iterator<Item = (i64, Hash)> {
    let freezes = rows.iter().rev().filter(|row| row.entry.is_freeze());
    freezes.filter_map(|row| Some((row.entry.seq, row.snapshot?))).take(most.saturating_add(1))
}

/// `changes` compares two of the snapshots that are [`compared`], and gives None if either was erased.
pub fn moments(
    rows: &[Row],
    holds: &Holds,
    most: usize,
    mut changes: impl FnMut(Hash, Hash) -> Result<Option<ChangesView>>,
) -> Result<Vec<Moment>> {
    let first_compared = compared(rows, most).last().map_or(0, |(seq, _)| seq);
    let mut previous = None;
    let moment = |((row, content), held): ((&Row, Option<Kept<Line>>), &Kept<bool>)| {
        let Row { entry, snapshot, decision, .. } = row;
        let frozen = snapshot.filter(|_| entry.is_freeze());
        let step = frozen
            .filter(|_| entry.seq >= first_compared)
            .and_then(|id| Some(changes(previous.replace(id)?, id)))
            .transpose()?;
        let (class, title) = class_and_title(row);
        Ok(Moment {
            seq: entry.seq,
            stamp: row.event().stamp(),
            snapshot: *snapshot,
            class,
            title,
            subject: subject(rows, row),
            content: content.filter(|_| frozen.is_none()),
            hold_state: match decision {
                Some(decision) if entry.event == kind::DECISION_RECORDED => HoldState::of(decision.held),
                _ => HoldState::as_kept(*held),
            },
            step,
        })
    };
    contents(rows, &Labels::new()).zip(&holds.held_after).map(moment).collect()
}

fn class_and_title(row: &Row) -> (&'static str, &'static str) {
    match row.entry.event.as_str() {
        kind::TAKEN => ("freeze", "Frozen"),
        kind::REVISITED => ("freeze", "Back in an earlier state"),
        kind::RESTORED => ("freeze", "Frozen again after an erasure"),
        kind::DECISION_RECORDED => ("decided", "Decision"),
        kind::DECISION_AMENDED => ("followed", "Decision amended"),
        kind::DECISION_REVIEWED => ("followed", "Decision reviewed"),
        kind::DECISION_DELETED => ("destroyed", "Decision deleted"),
        kind::PROPOSED => ("followed", "Proposal"),
        kind::ANSWERED => ("followed", "Proposal answered"),
        kind::CORRECTED => ("followed", "Corrected by a person"),
        kind::HOLD_PLACED => ("hold", "Hold placed"),
        kind::HOLD_RELEASED => ("hold", "Hold ended"),
        kind::PRESERVED => ("retention", "Record preserved against erasure"),
        kind::UNPRESERVED if preservation::left_by(row) > Some(0) => ("retention", "One of its preservations ended"),
        kind::UNPRESERVED => ("retention", "Record no longer preserved"),
        kind::ERASED => ("destroyed", "Content erased"),
        _ => ("unknown", "An event of a kind that this report does not know"),
    }
}

fn subject(rows: &[Row], row: &Row) -> Option<Line> {
    let recorded = || find(rows, recorded_seq(row)?)?.decision.as_ref();
    let decision = row.decision.as_ref().or_else(recorded).map(decision_name);
    let answered = || Some(Line::from("that of event ").and(proposal_seq(row)?.to_string()));
    decision.or_else(answered).or_else(|| erasure_reason(&row.entry)).or(row.entry.trigger.as_deref().map(Line::text))
}
