use serde::Serialize;

use super::{
    Buffer, ClaimSet, Field, Finding, Item, Layout, Obligation, Oversight, Payload, Relation, Tally,
    order::{in_order, sorted_set},
    writer::{ItemWriter, Written, write_document},
};
use crate::{Error, Hash, Json, Result, canonical::check_limits};

/// The parts of a payload, in any order. A section left as None is not recorded.
#[derive(Default)]
pub struct PayloadBuilder {
    pub case_id: String,
    pub claims: ClaimSet,
    pub findings: Option<Vec<Finding>>,
    pub obligations: Option<Vec<Obligation>>,
    pub relations: Option<Vec<Relation>>,
    pub source_refs: Option<Vec<String>>,
    pub oversight: Option<Oversight>,
    pub meta: Option<Json>,
    pub host: Option<Json>,
}

impl PayloadBuilder {
    /// Checks meta, and gives None where it says nothing.
    pub fn meaningful_meta(meta: Option<Json>) -> Result<Option<Json>> {
        let Some(meta) = meta.filter(|meta| !matches!(meta.as_str(), "null" | "{}")) else { return Ok(None) };
        if !meta.is_object() {
            return Err(Error::Invalid("meta must be a JSON object".into()));
        }
        check_limits(meta.as_bytes(), || "meta".into())?;
        Ok(Some(meta))
    }

    /// Puts every list in order, writes the canonical form and hashes it.
    pub fn finish(mut self) -> Result<Payload> {
        self.claims.index_refs()?;
        let findings = self.findings.map(in_order).transpose()?;
        let obligations = self.obligations.map(in_order).transpose()?;
        let relations = self.relations.map(in_order).transpose()?;
        let source_refs = self.source_refs.map(sorted_set);
        let oversight = self.oversight.map(Oversight::in_order).transpose()?;
        let meta = Self::meaningful_meta(self.meta)?;
        let host = self.host.filter(|host| !host.is_null());
        host.iter().try_for_each(|host| check_limits(host.as_bytes(), || "host".into()))?;

        let recorded = Field::ALL.into_iter().filter(|field| match field {
            Field::Claims => true,
            Field::Findings => findings.is_some(),
            Field::Host => host.is_some(),
            Field::Meta => meta.is_some(),
            Field::Obligations => obligations.is_some(),
            Field::Oversight => oversight.is_some(),
            Field::Relations => relations.is_some(),
            Field::SourceRefs => source_refs.is_some(),
        });
        let version = self.claims.version();
        let claim_bytes = self.claims.size_hint();
        let room = Buffer::with_capacity(claim_bytes + claim_bytes / 8 + 8192);
        let mut layouts: [Option<Layout>; 8] = Default::default();
        let mut tally = Tally::default();
        let text = write_document(room, &self.case_id, version, recorded, |field, out| {
            let mut writer = ItemWriter::new(out);
            match field {
                Field::Claims => self.claims.write(&mut writer, &mut tally),
                Field::Findings => write_items(&mut writer, &findings),
                Field::Host => write_value(&mut writer, &host),
                Field::Meta => write_value(&mut writer, &meta),
                Field::Obligations => write_items(&mut writer, &obligations),
                Field::Oversight => write_value(&mut writer, &oversight),
                Field::Relations => write_items(&mut writer, &relations),
                Field::SourceRefs => source_refs
                    .iter()
                    .flatten()
                    .try_for_each(|source| writer.item(source.as_bytes(), |out| out.push_string(source.as_bytes()))),
            }?;
            layouts[field as usize] = Some(writer.layout);
            Ok(())
        })?;
        Ok(Payload { id: Hash::of(&text), case_id: self.case_id, version, text, layouts, tally: Some(tally) })
    }
}

fn write_items<T: Item + Serialize>(writer: &mut ItemWriter, items: &Option<Vec<T>>) -> Written {
    items.iter().flatten().try_for_each(|item| writer.item(item.reference().as_bytes(), |out| out.push_json(item)))
}

fn write_value(writer: &mut ItemWriter, value: &Option<impl Serialize>) -> Written {
    value.iter().try_for_each(|value| writer.item(b"", |out| out.push_json(value)))
}
