//! The effective answer of the claims that share a subject and a key.

use crate::{
    Json, Result,
    interrupt::{self, Cancellable},
    payload::{Claim, Status},
};

/// A group's highest status, and the distinct values that have that status.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Answer {
    pub status: Status,
    /// The one value, or if `tied` an array of them sorted by canonical bytes.
    pub value: Json,
    pub tied: bool,
}

impl Answer {
    /// None if the group has no claims.
    pub fn of(group: &[Claim]) -> Option<Self> {
        let texts = group.iter().map(|claim| (claim.status, claim.value.as_bytes()));
        Self::of_texts(texts).expect("values that were read as JSON are JSON")
    }

    /// From each claim's status and canonical value.
    pub(super) fn of_texts<'a>(group: impl Iterator<Item = (Status, &'a [u8])> + Clone) -> Result<Option<Self>> {
        let Some(status) = group.clone().map(|claim| claim.0).max() else { return Ok(None) };
        let mut values: Vec<&[u8]> = group.filter(|claim| claim.0 == status).map(|claim| claim.1).collect();
        interrupt::sort_by(&mut values, Ord::cmp);
        values.dedup();
        let value = match values[..] {
            [only] => Json::from_canonical(only),
            _ => Json::from_canonical(&[b"[", &values.join(&b',')[..], b"]"].concat()),
        };
        Ok(Some(Self { status, value: value?, tied: values.len() > 1 }))
    }
}

/// Claims in payload order, a group at a time.
pub fn groups(claims: &[Claim]) -> impl Iterator<Item = &[Claim]> {
    claims.chunk_by(|a, b| a.group() == b.group()).cancellable()
}
