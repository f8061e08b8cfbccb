//! The parts of `credence_archive`, which `sql/record/audit.sql` joins into one stream.

use credence_core::{
    journal::{Head, Period},
    text::quoted,
};

use super::export::export_through;
use crate::{
    error::{Error, Result, SqlState},
    pg,
    store::{CaseId, journal},
};

/// The head of each case that belongs in the archive.
pub fn moved_heads(period: &Period) -> Result<impl Iterator<Item = &Head>> {
    if let Some((head, Some(end))) = period.shrunk().find(|(_, end)| end.is_some()) {
        let (case_id, start) = (quoted(&head.case_id), head.seq);
        return Err(Error::bad_argument("since is later than digest")
            .detail(format!("Case {case_id} has seq {start} in since, and seq {end} in digest."))
            .hint("Give the later digest first. If you did, history was cut short: run credence_verify with since."));
    }
    if period.times.are_swapped() {
        return Err(Error::bad_argument("since is later than digest").hint("Give the later digest first."));
    }
    if let Some((head, _)) = period.shrunk().next() {
        warn(format!("case {} is in since, but not in digest", quoted(&head.case_id)));
    }
    Ok(period.moved())
}

/// The case's bundle up to the head. If the case was erased later, the bundle continues to that erasure, which explains
/// why content is missing.
///
/// A journal that lacks the head goes out as it is. The reader then sees the damage, and still gets every other case.
pub fn export_to_head(head: &Head, emit: &mut dyn FnMut(&str)) -> Result<()> {
    let case_id = CaseId::exact(&head.case_id);
    if journal::event(&case_id, head.seq)?.map(|event| event.hash) != head.hash {
        warn(format!("case {} does not have the seq {} that the digest saw", quoted(&case_id), head.seq));
    }
    export_through(&case_id, head.seq.max(journal::last_erasure(&case_id)?), emit)
}

fn warn(message: String) {
    let hint = "Either the digest is of another database, or history was changed: run credence_verify with it.";
    pg::warn(Error::new(SqlState::WARNING, message).detail("The archive will not verify.").hint(hint));
}
