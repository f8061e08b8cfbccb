//! What one snapshot knew, did not know and owed, and who had the case stopped.

use std::collections::HashSet;

use credence_core::{
    Hash, Json, Result,
    diff::{Answer, Labels, State, groups, label_claims_in_full},
    history::CaseRecord,
    payload::{Autonomy, Claim, Field, Finding, Obligation, Oversight, Relation},
    render::{
        Contrast, Line, Names,
        phrases::{self, Phrase},
    },
};

use crate::{Listing, event::members, states::States};

/// A section is None where it was not recorded.
pub struct Knowledge {
    pub oversight: Option<OversightView>,
    /// Those in a tie come first.
    pub claims: Listing<ClaimView>,
    /// How many subjects and keys have a tie.
    pub ties: usize,
    pub documents: Option<Listing<DocumentView>>,
    pub unknowns: Option<Listing<OpenItem>>,
    pub obligations: Option<Listing<OpenItem>>,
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
    pub reference: String,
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
    /// False if the record has no description of the document, whose name is then only its ref.
    pub is_described: bool,
}

/// An unknown or an obligation.
pub struct OpenItem {
    pub reference: String,
    pub words: Line,
    /// Whether it was past due at the time asked about.
    pub overdue: bool,
}

impl Knowledge {
    /// None if the snapshot was erased. `at` is the instant against which obligations are overdue.
    pub fn of(states: &States, id: Hash, at: &str, most: usize) -> Result<Option<Self>> {
        let Some(snapshot) = states.snapshot(id)? else { return Ok(None) };
        Self::of_state(State::Chunked(&snapshot), &states.labels, at, most).map(Some)
    }

    /// For any state, such as the live one. `labels` names its sources.
    pub fn of_state(state: State, labels: &Labels, at: &str, most: usize) -> Result<Self> {
        let claims: Vec<Claim> = state.list(Field::Claims)?.unwrap_or_default();
        let relations: Option<Vec<Relation>> = state.list(Field::Relations)?;
        let ends: HashSet<&str> = relations.iter().flatten().flat_map(Relation::ends).collect();
        let related = label_claims_in_full(claims.iter().filter(|claim| ends.contains(&*claim.reference)));
        let names = Names::new(labels, &related);
        let document = |reference: String| DocumentView {
            name: names.document(&reference),
            is_described: labels.contains_key(&reference),
        };
        let is_overdue = |owed: &Obligation| owed.due_at.as_deref().is_some_and(|due| due < at);
        let owed = |obligations: Vec<Obligation>| open_items(&obligations, &names, most, is_overdue);
        let open = |findings: Vec<Finding>| open_items(&findings, &names, most, |_| false);
        let (claims, ties) = claim_views(&claims, &names, most);
        Ok(Self {
            oversight: state.value(Field::Oversight)?.map(|oversight| oversight_view(&oversight, &names, most)),
            claims,
            ties,
            documents: state.list(Field::SourceRefs)?.map(|refs| Listing::of(refs, most, document)),
            unknowns: state.list(Field::Findings)?.map(open),
            obligations: state.list(Field::Obligations)?.map(owed),
            relations: relations.map(|relations| Listing::first(phrases::each(&relations, &names), most)),
            meta: state.value::<Json>(Field::Meta)?.map(|meta| members(&meta, most)),
            host: state.value::<Json>(Field::Host)?.as_ref().map(Line::value),
        })
    }

    /// About how much text it puts on a page.
    pub(crate) fn bytes(&self) -> usize {
        let claims = self.claims.shown.iter();
        let lists = claims
            .clone()
            .flat_map(|it| it.sources.iter().chain([&it.detail]))
            .chain(&self.relations)
            .chain(&self.meta);
        let open = self.unknowns.iter().chain(&self.obligations).flat_map(|list| &list.shown).map(|item| &item.words);
        let lines = claims.flat_map(|it| [&it.subject, &it.key, &it.value]).chain(lists.flat_map(|list| &list.shown));
        lines.chain(open).chain(&self.host).flat_map(Line::parts).map(|(_, text, _)| text.len()).sum()
    }

    /// Whether any list is cut short.
    pub fn is_cut(&self) -> bool {
        let of_claims = self.claims.shown.iter().flat_map(|claim| claim.sources.iter().chain([&claim.detail]));
        let of_oversight = self.oversight.iter().flat_map(|oversight| [&oversight.holds, &oversight.blockers]);
        let mut lines = self.relations.iter().chain(&self.meta).chain(of_claims).chain(of_oversight);
        self.claims.more > 0
            || lines.any(|list| list.more > 0)
            || self.unknowns.iter().chain(&self.obligations).any(|list| list.more > 0)
            || self.documents.iter().any(|list| list.more > 0)
    }
}

fn open_items<T: Phrase>(
    items: &[T],
    names: &Names,
    most: usize,
    is_overdue: impl Fn(&T) -> bool,
) -> Listing<OpenItem> {
    let view =
        |(item, words): (&T, _)| OpenItem { reference: item.reference().into(), words, overdue: is_overdue(item) };
    Listing::of(items.iter().zip(phrases::each(items, names)), most, view)
}

/// Also gives the number of subjects and keys that have a tie.
fn claim_views(claims: &[Claim], names: &Names, most: usize) -> (Listing<ClaimView>, usize) {
    let contested = |group: &[Claim]| Answer::of(group).filter(|_| group.iter().any(|it| it.value != group[0].value));
    let answered = groups(claims).map(|group| (group, contested(group)));
    let (tied, rest): (Vec<_>, Vec<_>) = answered.partition(|(_, answer)| answer.as_ref().is_some_and(|it| it.tied));
    let ranked = tied.iter().chain(&rest).flat_map(|(group, answer)| {
        group.iter().map(move |claim| (claim, answer.as_ref().and_then(|answer| rivalry(claim, answer))))
    });
    let contrast = Contrast::of(ranked.clone().take(most).flat_map(|(claim, _)| claim.texts()));
    let views = Listing::of(ranked, most, |(claim, rivalry)| ClaimView {
        reference: claim.reference.clone(),
        subject: contrast.text(&claim.subject),
        key: contrast.text(&claim.key),
        value: contrast.value(&claim.value),
        status: claim.status.name(),
        rivalry,
        sources: claim.sources.as_ref().map(|refs| Listing::of(refs, most, |source| names.document(source))),
        detail: match &claim.detail {
            Some(detail) if detail.is_object() => members(detail, most),
            other => Listing::of(other, most, Line::value),
        },
    });
    (views, tied.len())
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

/// Names a claim, an unknown or an obligation in an address. A ref can be any text, of any length.
pub fn handle(reference: &str) -> String {
    Hash::of(reference.as_bytes()).to_string()
}
