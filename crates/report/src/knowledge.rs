//! What one snapshot knew, did not know and owed, and who had the case stopped.

use credence_core::{
    Hash, Json, Result,
    diff::{Answer, Labels, State, groups, label_related_claims},
    history::CaseRecord,
    payload::{Autonomy, Claim, Field, Finding, Obligation, Oversight, Relation},
    render::{Contrast, Line, Names, phrases},
};

use crate::{Listing, event::member, states::States};

/// How many of a claim's sources are named beside it.
const MOST_SOURCES: usize = 3;

/// A section is None where it was not recorded.
pub struct Knowledge {
    pub oversight: Option<OversightView>,
    pub claims: Listing<ClaimView>,
    pub documents: Option<Listing<DocumentView>>,
    pub unknowns: Option<Listing<Line>>,
    pub obligations: Option<Listing<ObligationView>>,
    pub relations: Option<Listing<Line>>,
    pub meta: Option<Listing<Line>>,
    pub host: Option<Line>,
}

pub struct OversightView {
    pub holds: Listing<Line>,
    pub blockers: Listing<Line>,
    pub released_before: usize,
    pub autonomy: Autonomy,
}

impl OversightView {
    pub fn past_autonomy(&self) -> &'static str {
        match self.autonomy {
            Autonomy::Permitted => "The agent was permitted to act without a person.",
            Autonomy::Denied => "The agent was not permitted to act without a person.",
            Autonomy::Undetermined => "Whether the agent could act without a person was not determined.",
        }
    }
}

pub struct ClaimView {
    pub subject: Line,
    pub key: Line,
    pub value: Line,
    pub status: &'static str,
    /// How it stands among other claims about the same thing, if they disagree.
    pub rivalry: Option<&'static str>,
    pub sources: Option<Listing<Line>>,
    pub detail: Listing<Line>,
}

pub struct DocumentView {
    pub name: Line,
    /// If not, its name is only its ref.
    pub is_described: bool,
}

pub struct ObligationView {
    pub words: Line,
    /// Whether it was past due at the time asked about.
    pub overdue: bool,
}

impl Knowledge {
    /// None if the snapshot was erased. `at` is the instant against which obligations are overdue.
    pub fn of(states: &States, id: Hash, at: &str, most: usize) -> Result<Option<Self>> {
        let Some(snapshot) = states.snapshot(id)? else { return Ok(None) };
        Self::of_state(State::Chunked(&snapshot), &states.journal.source_labels, at, most).map(Some)
    }

    /// For any state, such as the live one. `labels` names its sources.
    pub fn of_state(state: State, labels: &Labels, at: &str, most: usize) -> Result<Self> {
        let claims: Vec<Claim> = state.list(Field::Claims)?.unwrap_or_default();
        let relations: Option<Vec<Relation>> = state.list(Field::Relations)?;
        let related = label_related_claims(&claims, relations.as_deref().unwrap_or_default());
        let names = Names::new(labels, &related);
        let document = |reference: String| DocumentView {
            name: names.document(&reference),
            is_described: labels.contains_key(&reference),
        };
        let owed = |obligations: Vec<Obligation>| {
            let is_overdue = obligations.iter().map(|owed| owed.due_at.as_deref().is_some_and(|due| due < at));
            let worded = phrases::each(&obligations, &names).zip(is_overdue);
            Listing::of(worded, most, |(words, overdue)| ObligationView { words, overdue })
        };
        let open = |findings: Vec<Finding>| Listing::first(phrases::each(&findings, &names), most);
        Ok(Self {
            oversight: state.value(Field::Oversight)?.map(|oversight| oversight_view(&oversight, &names, most)),
            claims: claim_views(&claims, &names, most),
            documents: state.list(Field::SourceRefs)?.map(|refs| Listing::of(refs, most, document)),
            unknowns: state.list(Field::Findings)?.map(open),
            obligations: state.list(Field::Obligations)?.map(owed),
            relations: relations.map(|relations| Listing::first(phrases::each(&relations, &names), most)),
            meta: state.value::<Json>(Field::Meta)?.map(|meta| Listing::of(meta.members(), most, member)),
            host: state.value::<Json>(Field::Host)?.as_ref().map(Line::value),
        })
    }
}

fn claim_views(claims: &[Claim], names: &Names, most: usize) -> Listing<ClaimView> {
    let contrast = Contrast::of(claims.iter().take(most).flat_map(phrases::Phrase::texts));
    let ranked = groups(claims).flat_map(|group| {
        let answer = Answer::of(group).filter(|_| group.iter().any(|claim| claim.value != group[0].value));
        group.iter().map(move |claim| (claim, answer.as_ref().and_then(|answer| rivalry(claim, answer))))
    });
    Listing::of(ranked, most, |(claim, rivalry)| ClaimView {
        subject: contrast.text(&claim.subject),
        key: contrast.text(&claim.key),
        value: contrast.value(&claim.value),
        status: claim.status.name(),
        rivalry,
        sources: claim.sources.as_ref().map(|refs| Listing::of(refs, MOST_SOURCES, |source| names.document(source))),
        detail: match &claim.detail {
            Some(detail) if detail.is_object() => Listing::of(detail.members(), most, member),
            other => Listing::of(other, most, Line::value),
        },
    })
}

fn rivalry(claim: &Claim, answer: &Answer) -> Option<&'static str> {
    match claim.status == answer.status {
        true => answer.tied.then_some("in conflict"),
        false => (answer.tied || claim.value != answer.value).then_some("outranked"),
    }
}

fn oversight_view(oversight: &Oversight, names: &Names, most: usize) -> OversightView {
    OversightView {
        holds: Listing::of(phrases::each(&oversight.holds, names), most, |hold| Line::from("Held ").and(hold)),
        blockers: Listing::of(&oversight.blockers, most, |reason| Line::text(reason)),
        released_before: oversight.hold_count as usize - oversight.holds.len(),
        autonomy: oversight.autonomy,
    }
}
