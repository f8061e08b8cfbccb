//! A reading as text for a prompt. As in a brief, each line starts with our own words. People's notes and the terms of
//! proposals are never cut.

use std::collections::HashMap;

use super::{Past, PastDecision, PastProposal};
use crate::{
    Json,
    brief::{self, Brief, section, whole},
    history::{Correction, Status, terms::DETAIL},
    interrupt::Cancellable,
    journal::content::Reviewed,
    text::{folded, plain, quoted, value},
};

const EARLIER: &str = "  Earlier decisions are left out, except those that a person overturned.";
const ERASED: &str = "This case has been erased, so what is missing above may once have been known.";
/// A long correction can be cut, since the answers above already show its effect.
const MOST_ITEMS: usize = 50;

pub(super) fn render(brief: &Brief, past: &Past) -> String {
    let mut lines = vec![brief::render(brief)];
    lines.extend(past.was_erased.then(|| ERASED.into()));
    if !past.corrections.is_empty() {
        let corrections = past.corrections.iter().cancellable().flat_map(correction).collect();
        lines.extend(section("Corrections by people, which you may not undo", Some(corrections)));
    }
    let earlier = past.has_earlier_decisions.then(|| EARLIER.to_owned());
    let decisions = earlier.into_iter().chain(past.decisions.iter().cancellable().flat_map(decision)).collect();
    lines.extend(section("Decisions", Some(decisions)));
    // Advice on a proposal that a later one has overtaken, or on a held case, would contradict the rest of the text.
    let outcome = |proposal: &PastProposal| proposal.reply.outcome.as_deref().map(folded);
    let last: HashMap<_, _> = past.proposals.iter().map(|it| (outcome(it), it.reply.proposal_seq)).collect();
    let advice = |proposal: &PastProposal| match proposal.reply.status {
        Status::Approved if brief.held != Some(false) => Some("It can be used only once the case is not held."),
        status @ (Status::Approved | Status::Waiting) => Some(next_step(status)),
        status => (last[&outcome(proposal)] == proposal.reply.proposal_seq).then(|| next_step(status)),
    };
    let proposals = past.proposals.iter().cancellable().flat_map(|it| proposal(it, advice(it)));
    lines.extend(section("Proposals", Some(proposals.collect())));
    lines.join("\n")
}

fn noted(note: Option<&str>) -> String {
    note.filter(|note| !note.trim().is_empty()).map(|note| format!(": {}", plain(note))).unwrap_or_default()
}

fn correction(correction: &Correction) -> Vec<String> {
    let who = correction.stamp.who();
    let Some(words) = &correction.words else {
        return vec![format!("  Corrected by {who}; what they said was erased")];
    };
    let items = words.items.iter().take(MOST_ITEMS).map(|item| format!("    They {}", item.phrase()));
    let more = words.items.len().checked_sub(MOST_ITEMS + 1).map(|more| format!("    And {} more", more + 1));
    [format!("  Corrected by {who}{}", noted(words.note.as_deref()))].into_iter().chain(items).chain(more).collect()
}

fn decision(decision: &PastDecision) -> Vec<String> {
    let outcome = match &decision.outcome {
        _ if decision.erased => "something that was erased".into(),
        Some(outcome) => quoted(outcome),
        None => format!("a row of {}", quoted(&decision.table)),
    };
    let ended = if decision.in_force { "" } else { ", no longer in force" };
    let amended = if decision.is_amended { ", as amended" } else { "" };
    // With its step, another conversation can replay the decision instead of making it again.
    let step = decision.key.members().get("step").map(|step| format!(" in step {}", value(step))).unwrap_or_default();
    let (said, seq) = (said(decision), decision.decision_seq);
    let mut lines = vec![format!("  Decided: {outcome}{said}{step}{amended}{ended} [decision {seq}]")];
    let mark = decision.mark.filter(|_| decision.in_force && decision.review.is_none());
    lines.extend(mark.map(|mark| format!("    Marked ({mark}): do not act on it until a person has reviewed it.")));
    lines.extend(decision.review.iter().map(|review| {
        let (by, note) = (plain(&review.by), noted(review.note.as_deref()));
        match review.verdict.as_deref() {
            Some(Reviewed::UPHELD) => format!("    Upheld by {by}{note}"),
            Some(_) => format!(
                "    OVERTURNED by {by}{note}\n    Do not decide that again, in any words, without an approval."
            ),
            None => format!("    Reviewed by {by}; the verdict was erased, and may have been no"),
        }
    }));
    lines
}

/// The row without its outcome and the columns that only tie it to its case. If just `detail` is left, its value stands alone.
fn said(decision: &PastDecision) -> String {
    const TIES: [&str; 6] = ["case_id", "decided_at", "meta", "needs_approval", "scope", "snapshot_id"];
    let (mut columns, key) = (decision.row.members(), decision.key.members());
    columns.retain(|name, value| {
        let is_outcome = value.as_text() == decision.outcome;
        !(value.is_null() || is_outcome || key.contains_key(name) || TIES.contains(&&**name))
    });
    match columns.get(DETAIL) {
        _ if columns.is_empty() => String::new(),
        Some(detail) if columns.len() == 1 => format!(" with {}", value(detail)),
        _ => format!(" with {}", value(&Json::of(&columns))),
    }
}

fn proposal(proposal: &PastProposal, advice: Option<&str>) -> Vec<String> {
    let reply = &proposal.reply;
    let Some((outcome, step)) = reply.outcome.as_ref().zip(proposal.step.as_ref()) else {
        return vec![format!(
            "  Proposed: something that was erased, so it admits nothing more [proposal {}]",
            reply.proposal_seq
        )];
    };
    let reason = proposal.reason.as_deref().map(|reason| format!(", because {}", quoted(reason))).unwrap_or_default();
    let (outcome, step, seq) = (plain(outcome), quoted(step), reply.proposal_seq);
    let lines = [
        format!("  Proposed: \"{outcome}\" in step {step}{reason} [proposal {seq}]"),
        format!("    It {}", proposal.fate()),
    ];
    let differences = proposal.differences.iter().map(|difference| format!("      Since then: {difference}"));
    lines.into_iter().chain(differences).chain(advice.map(|advice| format!("    {advice}"))).collect()
}

impl PastProposal {
    /// What became of it, as a sentence without its subject.
    pub fn fate(&self) -> String {
        let (by, note) = (plain(self.answered_by.as_deref().unwrap_or_default()), noted(self.reply.note.as_deref()));
        let terms =
            self.reply.detail.as_ref().map_or("on no terms".into(), |terms| format!("on the terms {}", whole(terms)));
        match self.reply.status {
            Status::Waiting => format!("is waiting for an answer, {terms}"),
            Status::Rejected => format!("was rejected, {terms}, by {by}{note}"),
            Status::Approved => format!("is approved, only {terms}, by {by}{note}"),
            Status::Used => {
                format!(
                    "was used by decision {}, and had been approved {terms} by {by}{note}",
                    self.decision_seq.unwrap_or(0)
                )
            }
            Status::Void => format!("is void, since the case has changed, and had been approved {terms} by {by}{note}"),
        }
    }
}

/// What the agent should do about a proposal that has this status.
pub fn next_step(status: Status) -> &'static str {
    match status {
        Status::Waiting => "Wait until a person answers it.",
        Status::Rejected => {
            "Do not decide that, in any words. If you have something new to ask, propose it in a new step."
        }
        Status::Approved => "Decide with exactly that outcome and those terms, or propose others in a new step.",
        Status::Used => "An approval admits one decision. For anything more, propose it in a new step.",
        Status::Void => "Read the case again, and propose in a new step.",
    }
}
