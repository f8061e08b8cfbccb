//! The approvals that each decision used, and what happened to it after it was made, in words.

use std::collections::HashMap;

use credence_core::{
    bundle::Row,
    history::{Decision, Kept, Proposals, Stamp, Turn},
    journal::content::Reviewed,
    render::Line,
};

use crate::{
    event::{amendments, review},
    people,
};

pub struct Sequel {
    pub title: &'static str,
    pub stamp: Stamp,
    /// The event's words, and the noun with which a page says that they are missing.
    pub words: Option<(Kept<Line>, &'static str)>,
    /// Whether it upheld a decision that was amended afterwards, and so upheld something else.
    pub is_void: bool,
}

/// Gives the sequels of each decision by its `seq`, in the journal's order. A row before `first` is only there because
/// a later one refers to it, so it adds nothing but an approval.
pub(crate) fn of(rows: &[Row], first: i64, decisions: &[Decision], proposals: &Proposals) -> HashMap<i64, Vec<Sequel>> {
    let (mut all, mut columns) = (HashMap::<i64, Vec<Sequel>>::new(), amendments(rows));
    for row in rows {
        if let Some(proposal) = row.decision.as_ref().and_then(|detail| proposals.find(detail.proposal_seq?))
            && let Some((used, answer)) = proposal.used.zip(proposal.answer.as_ref())
        {
            let title = if used.seq == used.decision_seq { "Approved beforehand" } else { "Amendment approved" };
            let (stamp, words) = (answer.stamp.clone(), Some((people::approval(proposal), "terms")));
            all.entry(used.decision_seq).or_default().push(Sequel { title, stamp, words, is_void: false });
        }
        let Some((seq, turn)) = Turn::of(&row.entry).filter(|_| row.entry.seq >= first) else { continue };
        let Ok(place) = decisions.binary_search_by_key(&seq, |decision| decision.seq) else { continue };
        let (decision, sequels) = (&decisions[place], all.entry(seq).or_default());
        let upholds = || row.event().read().shown().is_some_and(|said: &Reviewed| said.verdict == Reviewed::UPHELD);
        let is_void = turn == Turn::Reviewed && decision.was_amended_after(row.entry.seq) && upholds();
        let was_held = row.decision.as_ref().is_some_and(|detail| detail.held == Some(true));
        let mut add = |title, words| sequels.push(Sequel { title, stamp: Stamp::of(&row.entry), words, is_void });
        if row.decision.as_ref().is_some_and(|detail| detail.unseen_change) {
            add("The row was found to have been changed behind the guard's back", None);
        }
        match turn {
            Turn::Amended { .. } => {
                let changed = columns.remove(&row.entry.seq).unwrap_or(Kept::NotRecorded);
                let title = if was_held { "Amended while the case was held" } else { "Amended" };
                add(title, Some((changed.map(|changed| Line::join(changed, "; ")), "columns")));
            }
            Turn::Reviewed => add("Reviewed", Some((row.event().read().map(|said| review(&said)), "verdict"))),
            Turn::Deleted if was_held => add("This decision's row was deleted while the case was held", None),
            Turn::Deleted => add("This decision's row was deleted", None),
            Turn::Superseded => {}
        }
        // A row that left the outcomes may get another decision later, which does not end this one a second time.
        let ends = matches!(turn, Turn::Superseded | Turn::Amended { ends: true });
        if ends && decision.superseded_at.as_ref() == Some(&row.entry.at) {
            add("Superseded", None);
        }
    }
    all
}
