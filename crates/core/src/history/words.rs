//! Corrected items in words, for the agent's prompt and for the report.

use crate::{
    journal::content::{CorrectedItem, ItemKind},
    render::{Line, phrases},
};

impl CorrectedItem {
    /// What the person did to it.
    pub fn phrase(&self) -> Line {
        let verb = match (self.kind, self.in_force) {
            (ItemKind::Claim, true) => "set ",
            (ItemKind::Claim, false) => "withdrew ",
            (ItemKind::Unknown, true) => "added the unknown ",
            (ItemKind::Unknown, false) => "resolved the unknown ",
            (ItemKind::Obligation, true) => "added the obligation ",
            (ItemKind::Obligation, false) => "closed the obligation ",
        };
        let (subject, key) = (self.subject.as_deref().unwrap_or_default(), self.key.as_deref().unwrap_or_default());
        let about = (self.kind == ItemKind::Claim).then(|| phrases::group(subject, key).and(" = "));
        let status = self.status.filter(|_| self.in_force).map(|status| format!(" ({})", status.name()));
        Line::from(verb).and(about).and(Line::value(&self.value)).and(status)
    }
}
