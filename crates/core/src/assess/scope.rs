//! The part of a case that a decision depended on.
//!
//! Subjects and keys are compared without regard to letter case and surrounding space, and a blank one is left out.

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};

use super::topics::{Topics, name};
use crate::{
    Error, Json, Result,
    canonical::MAX_VALUE_BYTES,
    diff::{Diff, ListDiff},
    interrupt::{self, LongList},
    json::object,
    payload::{Claim, Finding, Relation},
    render::{Line, phrases},
    text::{folded, shortened},
};

const MOST_ENTRIES: usize = 100_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ScopeEntry {
    subject: String,
    key: Option<String>,
    may_be_absent: Option<bool>,
}

/// The entries by their folded subject, and then by their folded key or by None for any key.
pub struct Scope(BTreeMap<String, BTreeMap<Option<String>, Entry>>);

/// An entry of a scope, in words.
#[derive(Clone)]
pub struct Entry {
    /// Such as `applicant / income`.
    pub name: Line,
    pub may_be_absent: bool,
    /// The subject and the key as they were first given.
    spelling: (String, Option<String>),
}

impl Scope {
    /// Reads a scope, or says why it cannot be read. A page then shows the whole case, with that sentence.
    pub fn or_why_not(json: Option<&Json>) -> (Option<Self>, Option<String>) {
        match json.map(Self::from_json).transpose() {
            Ok(scope) => (scope, None),
            Err(cause) => (None, Some(format!("The scope cannot be read, so the whole case is shown: {cause}"))),
        }
    }

    pub fn from_json(json: &Json) -> Result<Self> {
        const WHAT: &str = "scope, which must be [{\"subject\": …, \"key\": …}]";
        if json.as_bytes().len() > MAX_VALUE_BYTES {
            return Err(Error::Limit("scope is larger than 16 MiB".into()));
        }
        // A list of ignored values takes no memory, so the entries are counted before any is decoded.
        if json.decode::<LongList<IgnoredAny>>(WHAT)?.0.len() > MOST_ENTRIES {
            return Err(Error::Limit(format!("scope has more than {MOST_ENTRIES} entries")));
        }
        let entries: Vec<Json> = json.decode(WHAT)?;
        if entries.is_empty() {
            return Err(Error::Invalid("scope is empty: name at least one subject, or pass no scope".into()));
        }
        let mut subjects = BTreeMap::<_, BTreeMap<_, Entry>>::new();
        for entry in entries {
            interrupt::check();
            let ScopeEntry { subject, key, may_be_absent } = object(entry.as_str(), "scope entry")?;
            let key = key.filter(|key| !key.trim().is_empty());
            let new = || Entry {
                name: phrases::group(&subject, key.as_deref().unwrap_or("any key")),
                may_be_absent: true,
                spelling: (subject.clone(), key.clone()),
            };
            let entry = subjects.entry(folded(&subject)).or_default().entry(name(key.as_deref())).or_insert_with(new);
            // An entry that is given twice may be absent only if both say so. A blank subject is a slip in any case.
            entry.may_be_absent &= may_be_absent == Some(true) && !subject.trim().is_empty();
        }
        Ok(Self(subjects))
    }

    /// In order of subject and key, each once.
    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.0.values().flat_map(BTreeMap::values).cloned()
    }

    /// Each folded subject, with a folded key unless the entry names none.
    pub(super) fn groups(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.0.iter().flat_map(|(subject, keys)| keys.keys().map(|key| (&**subject, key.as_deref())))
    }

    pub(super) fn covers(&self, subject: &str, key: &str) -> bool {
        interrupt::check();
        self.0.get(&folded(subject)).is_some_and(|keys| keys.contains_key(&None) || keys.contains_key(&name(Some(key))))
    }

    pub(crate) fn covers_claim(&self, claim: &Claim) -> bool {
        self.covers(&claim.subject, &claim.key)
    }

    /// A finding with no subject may bear on anything, and one with no key on any key of its subject.
    pub(crate) fn covers_finding(&self, finding: &Finding) -> bool {
        match (name(finding.subject.as_deref()), name(finding.key.as_deref())) {
            (None, _) => true,
            (Some(subject), None) => self.0.contains_key(&subject),
            (Some(subject), Some(key)) => self.covers(&subject, &key),
        }
    }

    /// The part of the diff that counts for this scope. `now` has the topics of the diff's later state.
    pub fn narrow(&self, diff: &Diff, now: &Topics) -> Result<Diff> {
        let mut diff = diff.clone();
        diff.added.retain(|claim| self.covers_claim(claim));
        diff.removed.retain(|claim| self.covers_claim(claim));
        diff.amended.retain(|pair| self.covers_claim(&pair.from) || self.covers_claim(&pair.to));
        diff.value_deltas.retain(|delta| self.covers(&delta.subject, &delta.key));
        diff.status_transitions.retain(|step| self.covers(&step.subject, &step.key));
        if let Some(deltas) = &mut diff.evidence_deltas {
            deltas.retain(|delta| self.covers(&delta.subject, &delta.key));
        }
        for findings in [&mut diff.new_unknowns, &mut diff.resolved_unknowns].into_iter().flatten() {
            findings.retain(|finding| self.covers_finding(finding));
        }
        if let Some(amended) = &mut diff.amended_unknowns {
            amended.retain(|pair| self.covers_finding(&pair.from) || self.covers_finding(&pair.to));
        }
        // A source counts only through a claim in the scope. It is kept so that the words can say that it is new.
        if let Some(mut sources) = diff.source_refs.take() {
            let cited: foldhash::HashSet<&str> = diff.sources_cited().collect();
            sources.added.retain(|source| cited.contains(&**source));
            sources.removed.retain(|source| cited.contains(&**source));
            diff.source_refs = Some(sources);
        }
        (diff.obligations, diff.obligations_indeterminate) = (Some(ListDiff::empty()), false);
        if let Some(mut relations) = diff.relations.take() {
            self.narrow_relations(&mut relations, &diff, now)?;
            diff.relations = Some(relations);
        }
        Ok(diff)
    }

    /// Keeps the relations that touch a claim in the scope, on either side. A relation may name the claim by its whole
    /// ref, or by the short one that a brief shows.
    fn narrow_relations(&self, relations: &mut ListDiff<Relation>, narrowed: &Diff, now: &Topics) -> Result<()> {
        if relations.added.is_empty() && relations.removed.is_empty() && relations.amended.is_empty() {
            return Ok(());
        }
        let mut refs = foldhash::HashSet::from_iter(earlier_claims(narrowed).map(|claim| shortened(&claim.reference)));
        for (subject, key) in self.groups() {
            refs.extend(now.claim_refs(subject, key)?.map(shortened));
        }
        let touches = |relation: &Relation| {
            interrupt::check();
            relation.from.iter().chain(&relation.to).any(|end| refs.contains(shortened(end)))
        };
        relations.added.retain(touches);
        relations.removed.retain(touches);
        relations.amended.retain(|pair| touches(&pair.from) || touches(&pair.to));
        Ok(())
    }

    /// The entries that name nothing on either side.
    pub(super) fn unmatched(&self, now: &Topics, diff: &Diff) -> Result<Vec<Entry>> {
        // Whatever the snapshot has and the live state lacks is in the diff.
        let amended = diff.amended_unknowns.iter().flatten().map(|pair| &pair.from);
        let findings = diff.resolved_unknowns.iter().flatten().chain(amended);
        let gone: foldhash::HashSet<(String, Option<String>)> = earlier_claims(diff)
            .map(|claim| (folded(&claim.subject), name(Some(&claim.key))))
            .chain(findings.filter_map(|it| Some((name(it.subject.as_deref())?, name(it.key.as_deref())))))
            .inspect(|_| interrupt::check())
            .flat_map(|(subject, key)| [(subject.clone(), key), (subject, None)])
            .collect();
        let mut unmatched = Vec::new();
        for ((subject, key), entry) in self.groups().zip(self.0.values().flat_map(BTreeMap::values)) {
            interrupt::check();
            let is_gone = gone.contains(&(subject.into(), key.map(Into::into)));
            if !is_gone && !now.has(&entry.spelling.0, entry.spelling.1.as_deref())? {
                unmatched.push(entry.clone());
            }
        }
        Ok(unmatched)
    }
}

fn earlier_claims(diff: &Diff) -> impl Iterator<Item = &Claim> {
    diff.removed.iter().chain(diff.amended.iter().map(|pair| &pair.from))
}
