//! A case as a bundle.

use credence_core::bundle;

use crate::{
    error::Result,
    store::{
        CaseId,
        chunks::CaseChunks,
        contents,
        journal::{self, Event},
    },
};

/// Gives `emit` each line. Contents go out as they are stored, so that the bundle's reader sees any damage to them.
pub fn export(case_id: &CaseId, emit: &mut dyn FnMut(&str)) -> Result<()> {
    export_through(case_id, i64::MAX, emit)
}

/// Ends the bundle at `last_seq`, which must not lie before the case's last erasure.
pub(super) fn export_through(case_id: &CaseId, last_seq: i64, emit: &mut dyn FnMut(&str)) -> Result<()> {
    let (chunks, erased_at) = (CaseChunks::remembering(case_id)?, journal::last_erasure(case_id)?);
    let with_content = contents::seqs(case_id)?;
    let (mut writer, mut previous) = (bundle::Writer::new(case_id, version(case_id, last_seq)?, emit), None);
    journal::for_each_through(case_id, last_seq, |Event { entry, hash, .. }| {
        if entry.stores_content() && entry.seq > erased_at {
            let next = chunks.open(credence_core::history::stored_id(entry.snapshot_id.as_deref())?)?;
            writer.payload(previous.as_ref(), &next)?;
            previous = Some(next);
        }
        let stored =
            (entry.seq > erased_at && with_content.contains(&entry.seq)).then(|| contents::get(case_id, entry.seq));
        writer.event(entry, hash, stored.transpose()?.flatten().as_ref().map(|stored| &stored.content));
        Ok(())
    })?;
    writer.finish();
    Ok(())
}

/// The lowest bundle version that the events need, so that auditors' older programs still read older cases.
fn version(case_id: &CaseId, last_seq: i64) -> Result<u32> {
    let mut version = 1;
    journal::for_each_through(case_id, last_seq, |event| {
        version = version.max(event.entry.format());
        Ok(())
    })?;
    Ok(version)
}
