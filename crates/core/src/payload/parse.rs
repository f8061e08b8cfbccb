//! Parses the payloads that callers pass in, and checks every part of them.

use std::collections::BTreeMap;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::{Claim, ClaimSet, Contradiction, Item, Oversight, Payload, PayloadBuilder};
use crate::{
    Error, Hash, Json, Result,
    interrupt::{self, Cancellable, LongList},
    json::{object, omissible},
    text::quoted,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Document<'a> {
    #[serde(rename = "version")]
    _version: u32,
    case_id: String,
    #[serde(borrow)]
    claims: LongList<&'a RawValue>,
    #[serde(default, deserialize_with = "omissible")]
    findings: Option<LongList<&'a RawValue>>,
    #[serde(default, deserialize_with = "omissible")]
    obligations: Option<LongList<&'a RawValue>>,
    #[serde(default, deserialize_with = "omissible")]
    relations: Option<LongList<&'a RawValue>>,
    #[serde(default, deserialize_with = "omissible")]
    source_refs: Option<LongList<String>>,
    #[serde(default, deserialize_with = "omissible")]
    oversight: Option<&'a RawValue>,
    meta: Option<Json>,
    host: Option<Json>,
}

impl Payload {
    /// Checks a payload's shape and puts its lists in order.
    pub fn from_json(json: &Json) -> Result<Self> {
        parse(json.as_str())
    }
}

fn parse(canonical: &str) -> Result<Payload> {
    // The version comes first: a newer payload would otherwise be refused for its unknown fields.
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let Versioned { version } = object(canonical, "payload")?;
    if !matches!(version, 1 | 2) {
        return Err(Error::Invalid(format!("payload has version {version}, and this release reads versions 1 and 2")));
    }
    let document: Document = object(canonical, format_args!("payload of version {version}"))?;
    let claims = claim_set(&document.claims.0, document.source_refs.is_some())?;
    if claims.version() != version {
        let (which, right) = (if version == 1 { "a" } else { "no" }, claims.version());
        return Err(Error::Invalid(format!(
            "malformed payload: it has version {version}, but {which} claim has a detail, which makes it version {right}"
        )));
    }
    PayloadBuilder {
        case_id: document.case_id,
        claims,
        findings: document.findings.map(list).transpose()?,
        obligations: document.obligations.map(list).transpose()?,
        relations: document.relations.map(list).transpose()?,
        source_refs: document.source_refs.map(|LongList(refs)| refs),
        oversight: document.oversight.map(oversight).transpose()?,
        meta: document.meta,
        host: document.host,
    }
    .finish()
}

/// Callers edit payloads to ask "what if", and the diff shows such an edit as a change. So the only contradiction that
/// is refused is the one that would let a held case pass for a free one.
fn oversight(raw: &RawValue) -> Result<Oversight> {
    let oversight: Oversight = object(raw.get(), "oversight")?;
    match oversight.contradiction() {
        Some(hidden @ Contradiction::HiddenHold) => Err(Error::Invalid(format!("malformed oversight: {hidden}"))),
        _ => Ok(oversight),
    }
}

fn item<T: Item + DeserializeOwned>((index, raw): (usize, &&RawValue)) -> Result<T> {
    interrupt::check();
    object(raw.get(), format_args!("{} at index {index} of the payload", T::NOUN))
}

fn list<T: Item + DeserializeOwned>(LongList(items): LongList<&RawValue>) -> Result<Vec<T>> {
    items.iter().enumerate().map(item).collect()
}

fn claim_set(items: &[&RawValue], sources_recorded: bool) -> Result<ClaimSet> {
    let mut claims = ClaimSet::default();
    for claim in items.iter().enumerate().map(item::<Claim>) {
        let claim = claim?;
        if sources_recorded && claim.sources.is_none() {
            let claim = quoted(&claim.reference);
            return Err(Error::Invalid(format!(
                "malformed payload: claim {claim} has no sources, though the payload has sourceRefs"
            )));
        }
        claim.check()?;
        claims.add(&claim.reference, claim.group(), claim.status, claim.value.as_bytes(), claim.sources.is_some())?;
        claim.detail.iter().try_for_each(|detail| claims.set_detail(detail.as_bytes()))?;
        claim
            .sources
            .iter()
            .flatten()
            .cancellable()
            .try_for_each(|source| claims.link(&claim.reference, source).map(drop))?;
    }
    Ok(claims)
}

/// A state as a caller names it.
pub enum StateRef {
    Id(Hash),
    Payload(Box<Payload>),
}

impl StateRef {
    /// Reads an id, or JSON if the text starts with a brace.
    pub fn from_text(text: &str) -> Result<Self> {
        if text.trim_start().starts_with('{') {
            Self::from_json(&Json::parse(text)?)
        } else {
            text.parse().map(Self::Id)
        }
    }

    /// Reads a payload, an object with a `payload` field, a receipt, or an id as a JSON string.
    pub fn from_json(json: &Json) -> Result<Self> {
        if json.as_str().starts_with('"') {
            return json.decode("snapshot id").map(Self::Id);
        }
        let members: BTreeMap<String, &RawValue> = object(json.as_str(), "state")?;
        let is_payload = members.contains_key("version") && members.contains_key("claims");
        let id = members.get("payloadHash").or(members.get("id"));
        let payload = match (members.get("payload"), id) {
            (Some(payload), _) if !is_payload => payload.get(),
            (None, Some(id)) if !members.contains_key("claims") => {
                return serde_json::from_str(id.get())
                    .map(Self::Id)
                    .map_err(|cause| Error::malformed("receipt", &cause));
            }
            _ => json.as_str(),
        };
        parse(payload).map(|payload| Self::Payload(Box::new(payload)))
    }
}
