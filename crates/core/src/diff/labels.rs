//! What people call the claims and sources that a diff mentions. Labels are users' text, and are not escaped.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use foldhash::{HashMap, HashSet};
use memchr::memmem::Finder;

use super::{Diff, State};
use crate::{
    Json, Result, interrupt,
    payload::{Claim, Field, Relation, Source},
    text::{cut, shortened},
};

/// A label for each ref.
pub type Labels = BTreeMap<String, String>;

/// Up to this many refs, searching a chunk's text for each is quicker than decoding the chunk.
const MOST_SEARCHED: usize = 16;

/// How much of each part a label shows: [`clipped`] for a terminal or a prompt, and [`whole`] for a page.
type Show = fn(&str) -> Cow<'_, str>;

fn whole(text: &str) -> Cow<'_, str> {
    Cow::Borrowed(text)
}

fn clipped(text: &str) -> Cow<'_, str> {
    cut(text).map_or(Cow::Borrowed(text), |at| Cow::Owned(format!("{}…", &text[..at])))
}

/// Such as `applicant / income = 52000`.
fn claim_label(claim: &Claim, show: Show) -> String {
    format!("{} / {} = {}", show(&claim.subject), show(&claim.key), show(claim.value.as_str()))
}

/// The source's kind and URI, or its short ref if it has neither.
fn source_name(source: &Source, show: Show) -> String {
    let name = Vec::from_iter([&source.kind, &source.uri].into_iter().flatten().map(|text| show(text))).join(" ");
    if name.trim().is_empty() { shortened(&source.reference).into() } else { name }
}

/// Such as `payslip s3://loans/7/payslip.pdf (revision 2)`.
fn source_label(source: &Source) -> String {
    let name = source_name(source, clipped);
    let meta = match source.meta.as_str() {
        "{}" | "null" => return name,
        _ if source.meta.is_object() => {
            let members = source.meta.members().into_iter();
            members.map(|(key, value)| format!("{key} {}", unquoted(&value))).collect::<Vec<_>>().join(", ")
        }
        other => other.to_owned(),
    };
    format!("{name} ({})", clipped(&meta))
}

/// A source's label for a page. Nothing is cut, and the meta has none of JSON's punctuation.
fn whole_source_label(source: &Source) -> String {
    fn in_words(value: &Json) -> String {
        let members = value.members().into_iter().filter(|(_, member)| !member.is_null());
        match value.decode::<Vec<Json>>("list") {
            Ok(items) => items.iter().map(in_words).collect::<Vec<_>>().join(", "),
            _ if value.is_object() => {
                Vec::from_iter(members.map(|(key, it)| format!("{key} {}", in_words(&it)))).join(", ")
            }
            _ => value.as_text().unwrap_or_default(),
        }
    }
    let (name, meta) = (source_name(source, whole), in_words(&source.meta));
    if meta.is_empty() { name } else { format!("{name} ({meta})") }
}

/// A different label for each source, with all of its description.
pub fn label_sources_in_full<'a>(sources: impl IntoIterator<Item = &'a Source>) -> Labels {
    distinct(sources.into_iter().map(|source| (source.reference.clone(), whole_source_label(source))).collect())
}

/// A string loses its quotes only if it cannot then pass for another value, or for several members.
fn unquoted(value: &Json) -> Cow<'_, str> {
    let is_plain = |text: &String| !(text.is_empty() || text.contains(", ") || Json::parse(text).is_ok());
    value.decode::<String>("text").ok().filter(is_plain).map_or(Cow::Borrowed(value.as_str()), Cow::Owned)
}

/// Adds its ref to each label that several refs share: first the short ref, and the whole one if that is not enough.
fn distinct(mut labels: Labels) -> Labels {
    for is_last_resort in [false, true] {
        let mut uses = HashMap::<&str, usize>::default();
        for label in labels.values() {
            interrupt::check();
            *uses.entry(label).or_default() += 1;
        }
        if uses.len() == labels.len() {
            break;
        }
        let shared: HashSet<String> = uses.into_iter().filter(|(_, n)| *n > 1).map(|(label, _)| label.into()).collect();
        for (reference, label) in labels.iter_mut().filter(|(_, label)| shared.contains(*label)) {
            *label = format!("{label} [{}]", if is_last_resort { reference } else { shortened(reference) });
        }
    }
    labels
}

/// A different label for each claim. Of two with one ref, the later is used.
fn label_claims<'a>(claims: impl IntoIterator<Item = &'a Claim>, show: Show) -> Labels {
    let claims = claims.into_iter().inspect(|_| interrupt::check());
    distinct(claims.map(|claim| (claim.reference.clone(), claim_label(claim, show))).collect())
}

/// A different label for each claim, with nothing cut, for a page.
pub fn label_claims_in_full<'a>(claims: impl IntoIterator<Item = &'a Claim>) -> Labels {
    label_claims(claims, whole)
}

/// A label for each of a state's claims that one of its relations names.
pub fn label_related_claims(claims: &[Claim], relations: &[Relation]) -> Labels {
    let ends: HashSet<&str> = relations.iter().flat_map(Relation::ends).collect();
    label_claims(claims.iter().filter(|claim| ends.contains(&*claim.reference)), clipped)
}

/// A different label for each ref: from its description if there is one, and otherwise the short ref.
pub fn label_sources<'a, 'b>(
    references: impl IntoIterator<Item = &'a str>,
    descriptions: impl IntoIterator<Item = &'b Source>,
) -> Labels {
    let references = references.into_iter().inspect(|_| interrupt::check());
    let mut labels: Labels = references.map(|reference| (reference.into(), shortened(reference).into())).collect();
    for source in descriptions {
        interrupt::check();
        if let Some(label) = labels.get_mut(&source.reference) {
            *label = source_label(source);
        }
    }
    distinct(labels)
}

impl Relation {
    pub fn ends(&self) -> impl Iterator<Item = &str> {
        [&self.from, &self.to].into_iter().filter_map(Option::as_deref)
    }
}

impl Diff {
    /// The claims that were removed, amended or added, with the earlier version of each before the later.
    pub(crate) fn claims(&self) -> impl Iterator<Item = &Claim> {
        self.removed.iter().chain(self.amended.iter().flat_map(|pair| [&pair.from, &pair.to])).chain(&self.added)
    }

    /// The sources of the claims that changed, and those that a claim gained or lost. Some may be repeated.
    pub(crate) fn sources_cited(&self) -> impl Iterator<Item = &str> {
        let moved = self.evidence_deltas.iter().flatten().flat_map(|delta| delta.added.iter().chain(&delta.removed));
        self.claims().flat_map(|claim| claim.sources.iter().flatten()).chain(moved).map(String::as_str)
    }

    pub(crate) fn sources(&self) -> impl Iterator<Item = &str> {
        let listed = self.source_refs.iter().flat_map(|sources| sources.added.iter().chain(&sources.removed));
        self.sources_cited().chain(listed.map(String::as_str))
    }

    pub(crate) fn relation_ends(&self) -> impl Iterator<Item = &str> {
        let relations = self.relations.iter().flat_map(|list| {
            list.added.iter().chain(&list.removed).chain(list.amended.iter().flat_map(|pair| [&pair.from, &pair.to]))
        });
        relations.flat_map(Relation::ends)
    }

    /// The refs to find descriptions for, in order. An end of a relation that is no claim may be a source.
    fn source_refs_mentioned(&self) -> Vec<&str> {
        let ends = self.relation_ends().filter(|end| is_generated("source:", end) || !self.names.contains_key(*end));
        self.sources().chain(ends).inspect(|_| interrupt::check()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// For a page: gives the claims that changed their whole labels. A ref that a source has too stays the source's.
    pub fn name_claims_in_full(&mut self) {
        let sources: HashSet<&str> = self.sources().collect();
        let mut labels = label_claims_in_full(self.claims().filter(|claim| !sources.contains(&*claim.reference)));
        self.names.append(&mut labels);
    }

    /// Labels the sources with what `describe` finds for their refs. It is called only if the diff mentions any.
    pub fn describe_sources<E>(
        &mut self,
        describe: impl FnOnce(&[&str]) -> std::result::Result<Vec<Source>, E>,
    ) -> std::result::Result<(), E> {
        let wanted = self.source_refs_mentioned();
        if !wanted.is_empty() {
            let descriptions = describe(&wanted)?;
            self.name_sources(&descriptions);
        }
        Ok(())
    }

    /// A description of a source that the diff does not mention is ignored.
    fn name_sources<'a>(&mut self, descriptions: impl IntoIterator<Item = &'a Source>) {
        let mut labels = label_sources(self.source_refs_mentioned(), descriptions);
        let sources: HashSet<&str> = self.sources().collect();
        labels.retain(|reference, label| label != reference || sources.contains(&**reference));
        self.names.append(&mut labels);
    }

    /// Labels the claims, and gives the sources their short refs. `later` has the later state's claims that may differ.
    pub(super) fn name_claims(&mut self, later: &[Claim], later_state: State) -> Result<()> {
        let citing = self.evidence_deltas.iter().flatten().map(|delta| &*delta.reference);
        let mut wanted: HashSet<&str> = citing.chain(self.relation_ends()).collect();
        wanted.retain(|reference| !is_generated("source:", reference));
        if !wanted.is_empty() {
            self.claims().for_each(|claim| _ = wanted.remove(&*claim.reference));
        }
        let at_hand: Vec<&Claim> = later.iter().filter(|claim| wanted.remove(&*claim.reference)).collect();
        let unchanged = find_claims(later_state, &wanted)?;
        let mut labels = label_claims(self.claims().chain(at_hand).chain(&unchanged), clipped);
        for withdrawn in wanted.into_iter().filter(|reference| is_generated("claim:", reference)) {
            labels.entry(withdrawn.into()).or_insert_with(|| shortened(withdrawn).into());
        }
        self.names = labels;
        self.name_sources([]);
        Ok(())
    }
}

fn is_generated(prefix: &str, reference: &str) -> bool {
    reference.starts_with(prefix) && shortened(reference) != reference
}

/// Claims are in order of subject and key, so finding one by its ref reads them all.
fn find_claims(state: State, wanted: &HashSet<&str>) -> Result<Vec<Claim>> {
    let mut found = Vec::new();
    if wanted.is_empty() {
        return Ok(found);
    }
    let finder = |reference: &&str| Finder::new(Json::of(reference).as_bytes()).into_owned();
    let finders = (wanted.len() <= MOST_SEARCHED).then(|| wanted.iter().map(finder).collect::<Vec<_>>());
    let mut search = |array: &[u8]| {
        interrupt::check();
        if finders.as_ref().is_none_or(|finders| finders.iter().any(|finder| finder.find(array).is_some())) {
            let claims: Vec<Claim> = state.decode(Field::Claims, array)?;
            found.extend(claims.into_iter().filter(|claim| wanted.contains(&*claim.reference)));
        }
        Ok(())
    };
    match state {
        State::Whole(payload) => payload.items(Field::Claims).map_or(Ok(()), |array| search(&array)),
        State::Chunked(snapshot) => snapshot.for_each_leaf(Field::Claims, &mut search),
    }?;
    Ok(found)
}
