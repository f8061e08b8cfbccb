//! The functions that repeat a part of a view of `credence_reports`. They have no rules of their own.
//!
//! Restoring a dump of 0.1.0 may refresh a materialized view over them before any case is indexed, so they can also
//! answer from the journal.

mod on_source;

use credence_core::history::Decision;
pub use on_source::decisions_on_source;

use super::{Viewer, standing};
use crate::{
    access::{Caller, Reach},
    binding::Sight,
    error::Result,
    pg::{
        self, Rows, Sql,
        scope::{self, Instant},
    },
    store::{CaseId, decisions, history},
};

/// The columns of `credence.decisions`, with `more` before the last.
fn columns<'a>(case_id: &'a CaseId, decision: &'a Decision, more: &[Sql<'a>]) -> Vec<Sql<'a>> {
    let first = [
        case_id.sql(),
        Sql::Text(&decision.table),
        Sql::json(&decision.key),
        Sql::Text(&decision.snapshot_id),
        Sql::utc_or_null(Some(&decision.made.at)),
        Sql::Text(&decision.made.role),
        Sql::bool_or_null(decision.held),
    ];
    [&first, more, &[Sql::utc_or_null(decision.deleted_at.as_deref())]].concat()
}

/// Assesses the decisions of the one case given, or else of every case that the caller reaches.
pub fn assess_decisions(only: Option<&str>, rows: &mut Rows) -> Result<()> {
    scope::at(Instant::Statement, || {
        let viewer = Viewer::current()?;
        let (ledger, caller) = (viewer.ledger()?, &viewer.reach.caller);
        if let Some(given) = only {
            return assess_case(&viewer, &caller.stored_case(given)?, rows);
        }
        // A tenant starts from their own cases, so that everyone else's cost nothing.
        let own = (caller.sight_to_read() == Sight::Own).then(|| ledger.cases.all(Sight::Own)).transpose()?;
        let own: Option<Vec<_>> = own.map(|own| own.into_iter().map(|(case_id, _)| case_id).collect());
        for_each_reached(decisions::cases(own.as_deref())?, |case_id| assess_case(&viewer, case_id, rows))
    })
}

/// Bare decisions have no scope and no verdict, so each is compared whole, and from its own snapshot.
fn assess_case(viewer: &Viewer, case_id: &CaseId, rows: &mut Rows) -> Result<()> {
    let (decisions, now) = (history::bare_decisions(case_id)?, viewer.now(case_id)?);
    for (decision, judged) in decisions.iter().zip(standing::judge(case_id, &now, &decisions)?) {
        let [reasons, not_compared] = [&judged.reasons, &judged.not_compared].map(|list| standing::texts(list));
        let assessed = [
            Sql::Text(judged.verdict.name()),
            Sql::Texts(&reasons),
            Sql::Texts(&not_compared),
            standing::held_now(&now),
        ];
        rows.push(&columns(case_id, decision, &assessed))?;
    }
    Ok(())
}

/// Visits those of the cases that the caller reaches.
fn for_each_reached(
    cases: impl IntoIterator<Item = CaseId>,
    mut visit: impl FnMut(&CaseId) -> Result<()>,
) -> Result<()> {
    let mut reach = Reach::of(Caller::current());
    for case_id in cases {
        if reach.includes(&case_id)? {
            pg::in_scratch_memory(|| visit(&case_id))?;
        }
    }
    Ok(())
}
