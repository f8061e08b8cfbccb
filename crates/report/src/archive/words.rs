//! What the verification of an archive proves, and what it does not.

use credence_core::{
    bundle::{Findings, Totals},
    journal::Times,
    render::phrases::count,
    text::quoted,
    time::to_the_second,
};

use crate::proof::{self, Origin};

const MOST_NAMES: usize = 20;

#[derive(Clone, Copy)]
pub struct Checked<'a> {
    pub findings: &'a Findings,
    pub origins: &'a [Origin],
}

impl Checked<'_> {
    fn earlier(&self) -> Option<&Origin> {
        self.origins.iter().find(|origin| origin.is_earlier)
    }

    /// Why a case or its content could have been withheld unnoticed. None if completeness is proven.
    pub fn shortfall(&self) -> Option<&'static str> {
        if self.origins.is_empty() {
            Some("no digest was given")
        } else if self.findings.times.is_partial {
            Some("a digest is of one case only")
        } else if proof::is_signed(self.origins) && self.earlier().is_some_and(|earlier| earlier.signer.is_none()) {
            Some("the earlier digest is unsigned")
        } else {
            (!self.findings.erased_later.is_empty()).then_some("an erasure came after the digest")
        }
    }

    pub(super) fn is_beyond_doubt(&self) -> bool {
        let Findings { times, later_events, .. } = self.findings;
        let is_dated = times.end.is_some() && (times.start.is_some() || self.earlier().is_none());
        let is_proven = proof::is_signed(self.origins) && self.shortfall().is_none();
        is_proven && is_dated && *later_events == 0 && !self.is_empty_period()
    }

    /// An empty period is suspect: someone could pass the later digest as the earlier one too, with a valid signature.
    fn is_empty_period(&self) -> bool {
        self.findings.cases == 0 && self.earlier().is_some()
    }

    /// The events, snapshots and decisions.
    pub fn totals(&self) -> String {
        let Totals { events, snapshots, decisions } = self.findings.in_period;
        let counts = [(events, "event"), (snapshots, "snapshot"), (decisions, "decision")];
        let place = if self.earlier().is_some() { " in the period" } else { "" };
        counts.map(|(number, noun)| count(number, noun)).join(", ") + place
    }

    /// None without a digest.
    pub fn period(&self) -> Option<String> {
        let Times { start, end, is_partial } = &self.findings.times;
        let when =
            |at: &Option<String>, undated: &str| at.as_ref().map_or(undated.into(), |at| to_the_second(at) + " UTC");
        let start =
            self.earlier().map_or("the first event".into(), |_| when(start, "an earlier digest that has no date"));
        match is_partial {
            _ if self.origins.is_empty() => None,
            true => Some("No period is proven, since a digest is of one case only.".into()),
            false => Some(format!("Period: from {start} to {}.", when(end, "a digest that has no date"))),
        }
    }

    /// None without a digest.
    pub fn assurance(&self) -> Option<String> {
        let which = match self.origins.last()?.is_earlier {
            true => format!("that moved between the digests is here, and {} did not move", self.findings.unmoved),
            false => "that the digest names is here".into(),
        };
        Some(format!("Every case {which}. Up to the digest, history was neither rewritten nor cut short."))
    }

    /// Warnings about a verified archive: what it does not prove, and what was erased from it.
    pub fn doubts(&self) -> Vec<String> {
        let Findings { erased_cases, erased_later, later_events, times, .. } = self.findings;
        let names: Vec<_> = erased_later.iter().take(MOST_NAMES).map(|case_id| quoted(case_id)).collect();
        let names = names.join(", ") + if erased_later.len() > MOST_NAMES { ", and more" } else { "" };
        let erased_later = count(erased_later.len(), "case");
        [
            self.origins.is_empty().then(|| {
                "No digest was given, so a case that was left out, rewritten whole or cut short would not show.".into()
            }),
            (self.earlier().is_some() && times.start.is_none()).then(|| {
                "Only its time stamp can show that the earlier digest is from the start of the period.".into()
            }),
            self.is_empty_period().then(|| {
                "No case moved. If you expected some, check that the earlier digest is from the start of the period.".into()
            }),
            (*erased_cases > 0).then(|| format!("The content of {} was erased.", count(*erased_cases, "case"))),
            (*later_events > 0)
                .then(|| format!("The digest does not vouch for {} after it.", count(*later_events, "event"))),
            (!names.is_empty()).then(|| {
                format!(
                    "The erasure of {erased_later} came after the digest, so only a later digest can confirm it: {names}."
                )
            }),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}
