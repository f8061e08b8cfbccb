//! The checks that reviews, answers and corrections share: the verdict must be known, and the case must be as the
//! person read it.

use credence_core::{Hash, text::quoted};
use serde::Serialize;

use crate::{
    error::{Error, Result},
    guard,
    record::freeze::Frozen,
};

pub const SHOW_AGAIN: &str =
    "Show the person the case again, and pass its credence_current_hash, without meta, as read.";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    pub seq: i64,
    pub snapshot_id: Hash,
}

/// The verdict without its capitals and outer spaces. A yes needs a read, and a no does not.
pub fn verdict(given: &str, [yes, no]: [&str; 2], read: Option<&str>) -> Result<String> {
    let verdict = given.trim().to_lowercase();
    if verdict == yes {
        require_read(read, &format!("the verdict '{yes}'"))?;
    } else if verdict != no {
        return Err(Error::bad_argument(format!("verdict must be '{yes}' or '{no}', not {}", quoted(given))));
    }
    Ok(verdict)
}

pub fn require_read(read: Option<&str>, what: &str) -> Result<()> {
    match read {
        None | Some("") => Err(Error::bad_argument(format!("{what} needs the state that the person has read"))
            .hint("Pass the case's credence_current_hash, from when it was shown, as read.")),
        Some(_) => Ok(()),
    }
}

/// Fails with CR001 if anything in the case has changed since the person read it.
pub fn check_read(frozen: &Frozen, read: Option<&str>) -> Result<()> {
    let check = |read| guard::check_read(frozen, read, None).map(drop).map_err(|stale| stale.hint(SHOW_AGAIN));
    read.filter(|read| !read.is_empty()).map_or(Ok(()), check)
}
