//! The gate that every decision passes, whatever table or call makes it.
//!
//! A new decision meets the first of these states that holds. To *mark* it is to let it through, but it then needs
//! review until it has had one.
//!
//! | state | default | `on_hold => 'record'` | `require_autonomy => false` |
//! |---|---|---|---|
//! | the case is held, or its oversight is not recorded | refused | marked | as `on_hold` says |
//! | an approval admits it, but a person has since said no to the same | marked | marked | passes |
//! | an approval admits it | passes | passes | passes |
//! | autonomy is denied | refused | marked | passes |
//! | its outcome is overturned in this case and table | refused | marked | passes |
//! | a proposal stops it | refused | marked | passes |
//! | its `needs_approval` is not false | refused | refused | refused |
//! | any decision of this case and table is overturned | marked | marked | passes |
//! | a proposal in this case was rejected, or it or a verdict was erased | marked | marked | passes |
//! | it may be what a proposal of another outcome is about | marked | marked | passes |
//!
//! `require_autonomy => true` refuses an unapproved decision unless autonomy is permitted, whatever `on_hold` says. A
//! decision that a user's own trigger records is marked wherever the table says refused. `consent.rs` says which rows an
//! approval admits, and which a proposal stops.
//!
//! | state | an amendment | leaving the outcomes | a deletion |
//! |---|---|---|---|
//! | the case is preserved | passes | passes | refused |
//! | the first row above would refuse a decision | refused | refused, unless it is overturned | likewise |
//! | its `needs_approval` turns from false, or its terms move | refused without an approval | passes | |

use super::{Proposal, Status, consent::Consent};
use crate::{payload::Autonomy, text::folded};

/// What a guard was told about its table.
#[derive(Debug, Clone, Copy)]
pub struct Rules {
    pub refusing: Refusing,
    pub require_autonomy: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusing {
    Always,
    /// Refuses only for `needs_approval` and `require_autonomy`, as with `on_hold => 'record'`.
    WhereTold,
    Never,
}

impl Rules {
    /// Whether a decision under a hold is refused, and not only marked.
    pub fn heed_holds(self) -> bool {
        self.refusing == Refusing::Always || self.require_autonomy == Some(true)
    }

    /// For a decision that has been made already.
    pub const ONLY_MARK: Self = Self { refusing: Refusing::Never, require_autonomy: None };
}

/// The table of a decision. It is known by both its name and its guards, since guarding it again keeps the name and
/// renaming it keeps the guards.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Table {
    pub name: String,
    pub guards: Vec<String>,
}

impl Table {
    pub fn is(&self, other: &Self) -> bool {
        self.guards.iter().any(|guard| other.guards.contains(guard))
            || names_table(&self.name, &other.name)
            || names_table(&other.name, &self.name)
    }
}

/// Whether the name that a user's own trigger gave, with or without a schema, is that of this table.
pub fn names_table(given: &str, qualified: &str) -> bool {
    qualified.strip_suffix(given).is_some_and(|schema| schema.is_empty() || schema.ends_with('.'))
}

/// A review that says no to a decision, or that may have. It counts even once that decision has ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Objection {
    /// The `seq` of the decision.
    pub seq: i64,
    pub table: Table,
    pub outcome: Option<String>,
    /// When the review was made.
    pub at: String,
    /// Whether the verdict was erased, so that nobody knows what it was.
    pub is_erased: bool,
}

/// What the gate knows of a case. `held` and `autonomy` are None where they are not recorded.
pub struct Case<'a> {
    pub held: Option<bool>,
    pub autonomy: Option<Autonomy>,
    pub is_preserved: bool,
    pub objections: &'a [Objection],
    pub proposals: &'a [Proposal],
}

pub enum Act<'a> {
    Decide {
        table: &'a Table,
        outcome: Option<&'a str>,
        needs_approval: bool,
        consent: Consent,
    },
    Amend {
        needs_approval: bool,
        consent: Consent,
    },
    LeaveOutcomes {
        is_overturned: bool,
    },
    /// `is_void` says that the decision was overturned or has ended, so that nothing may rest on it.
    Delete {
        is_void: bool,
    },
}

/// Why an act is refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    /// The case is held, or may be because its oversight is not recorded.
    Held,
    NoAutonomy,
    /// With the `seq` of the decision that had the outcome.
    Overturned(i64),
    NeedsApproval,
    /// A proposal stops it, or an amendment moves its terms.
    Proposed,
    Preserved,
}

/// Why a decision needs review even if it stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Mark {
    Held,
    OversightNotRecorded,
    AutonomyDenied,
    AfterOverturn,
    AfterRejection,
    AfterErasedVerdict,
    /// It used an approval that a later rejection or overturn puts in doubt.
    ApprovedBeforeRefusal,
    AmendedAfterReview,
    /// The gate marked it for a reason that the rest of the record does not show.
    Unapproved,
}

impl Mark {
    const WORDS: [(Self, &'static str, &'static str); 9] = [
        (Self::Held, "held", "Made under a hold"),
        (Self::OversightNotRecorded, "oversight not recorded", "Made with no record of holds"),
        (Self::AutonomyDenied, "autonomy denied", "Made without autonomy"),
        (Self::AfterOverturn, "after an overturn", "Made after an overturn"),
        (Self::AfterRejection, "after a rejection", "Made after a rejection"),
        (Self::AfterErasedVerdict, "after an erased verdict", "Made after a verdict that was erased"),
        (Self::ApprovedBeforeRefusal, "approved before a no", "Approved, but a person then said no to the same"),
        (Self::AmendedAfterReview, "amended after review", "Amended after it was upheld"),
        (Self::Unapproved, "not approved", "Made without approval"),
    ];

    /// As the view `decisions` has it.
    pub fn name(self) -> &'static str {
        Self::WORDS[self as usize].1
    }

    /// For people.
    pub fn label(self) -> &'static str {
        Self::WORDS[self as usize].2
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::WORDS.iter().find(|words| words.1 == name).map(|words| words.0)
    }
}

/// Refuses the act, or lets it through with the mark that a new decision gets.
pub fn gate(rules: Rules, case: &Case, act: &Act) -> Result<Option<Mark>, Obstacle> {
    let (refuses, requires_autonomy) = (rules.refusing == Refusing::Always, rules.require_autonomy == Some(true));
    let refuse_if = |applies: bool, obstacle| if applies { Err(obstacle) } else { Ok(None) };
    let is_stopped = case.held != Some(false) && rules.heed_holds();
    let binds = rules.require_autonomy != Some(false);
    let (table, outcome, needs_approval, consent) = match *act {
        Act::Decide { table, outcome, needs_approval, consent } => {
            (table, outcome.map(folded), needs_approval, consent)
        }
        Act::Amend { needs_approval, consent } => {
            let obstacle = if needs_approval { Obstacle::NeedsApproval } else { Obstacle::Proposed };
            let is_unapproved = consent == Consent::Missing && (binds || needs_approval);
            return refuse_if(is_stopped, Obstacle::Held).and(refuse_if(is_unapproved, obstacle));
        }
        Act::Delete { .. } if case.is_preserved => return Err(Obstacle::Preserved),
        Act::LeaveOutcomes { is_overturned: is_void } | Act::Delete { is_void } => {
            return refuse_if(is_stopped && !is_void, Obstacle::Held);
        }
    };

    refuse_if(is_stopped, Obstacle::Held)?;
    let of_holds = case.held.map_or(Some(Mark::OversightNotRecorded), |held| held.then_some(Mark::Held));
    let is_denied = binds && case.autonomy == Some(Autonomy::Denied);
    let objections = || case.objections.iter().filter(|_| binds);
    let proposals = || case.proposals.iter().filter(|_| binds);
    let overturns = || objections().filter(|objection| !objection.is_erased && objection.table.is(table));
    let has_this_outcome =
        |overturn: &&Objection| outcome.is_some() && overturn.outcome.as_deref().map(folded) == outcome;

    if let Some(seq) = consent.approval() {
        let approved_at = case.proposals.iter().find(|proposal| proposal.seq == seq).and_then(Proposal::answered_at);
        let is_later = |overturn: &Objection| Some(&*overturn.at) >= approved_at;
        let is_overturned = overturns().any(|it| is_later(it) && (outcome.is_none() || has_this_outcome(&it)));
        let is_in_doubt = is_overturned || (binds && consent != Consent::Given(seq));
        return Ok(of_holds.or(is_in_doubt.then_some(Mark::ApprovedBeforeRefusal)));
    }
    refuse_if(requires_autonomy && case.autonomy != Some(Autonomy::Permitted), Obstacle::NoAutonomy)?;
    refuse_if(refuses && is_denied, Obstacle::NoAutonomy)?;
    if refuses && let Some(overturn) = overturns().rfind(has_this_outcome) {
        return Err(Obstacle::Overturned(overturn.seq));
    }
    refuse_if(needs_approval && rules.refusing != Refusing::Never, Obstacle::NeedsApproval)?;
    refuse_if(refuses && binds && consent == Consent::Missing, Obstacle::Proposed)?;

    let marks = [
        (is_denied, Mark::AutonomyDenied),
        (overturns().next().is_some(), Mark::AfterOverturn),
        (proposals().any(|proposal| proposal.status() == Status::Rejected), Mark::AfterRejection),
        (objections().any(|objection| objection.is_erased), Mark::AfterErasedVerdict),
        (proposals().any(Proposal::is_erased), Mark::AfterErasedVerdict),
        (needs_approval || (binds && consent != Consent::NotAsked), Mark::Unapproved),
    ];
    Ok(of_holds.or(marks.into_iter().find_map(|(applies, mark)| applies.then_some(mark))))
}
