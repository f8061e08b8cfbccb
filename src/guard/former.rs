//! What the journal has of a row that is being changed or deleted, beyond what the guard records now.

use std::cell::OnceCell;

use super::{
    Firing,
    expected::{self, Expected},
    recording,
};
use crate::{
    error::{Error, Result, SqlState},
    pg::{
        self, Sql, Tuple,
        scope::{self, Instant},
    },
    store::{self, CaseId, index::facts},
};

/// What the journal has of one decision's row. It is read at most once, and only if it is needed.
pub(super) struct Journalled<'a> {
    firing: &'a Firing<'a>,
    case_id: &'a CaseId,
    seq: i64,
    expected: OnceCell<Result<Vec<Expected>>>,
}

impl<'a> Firing<'a> {
    pub(super) fn journalled(&'a self, case_id: &'a CaseId, seq: i64) -> Journalled<'a> {
        Journalled { firing: self, case_id, seq, expected: OnceCell::new() }
    }
}

impl Journalled<'_> {
    fn expected(&self) -> Result<&[Expected]> {
        let Self { firing, case_id, seq, .. } = *self;
        let read = || {
            let decision = facts::find(case_id, seq)?.map(|facts| facts.decision).filter(|it| it.is_in_force());
            let Some(decision) = decision else { return Ok(Vec::new()) };
            let content_seq = decision.amended.map_or(seq, |(seq, _)| seq);
            expected::of(&firing.table()?, Some(&firing.guard), case_id, seq, content_seq)
        };
        self.expected.get_or_init(|| scope::at(Instant::Fresh, read)).as_deref().map_err(Error::clone)
    }

    /// The columns that were recorded for this decision, and that the guard has since given up. Its amendments go on
    /// recording them, or else narrowing a guard for a moment would hide a change.
    pub(super) fn former_columns(&self) -> Result<Vec<String>> {
        let guard = &self.firing.guard;
        if guard.records_every_column() {
            return Ok(Vec::new());
        }
        let (recorded, options) = (recording::columns(&self.firing.table()?, guard), &guard.options);
        let is_followed = |was: &Expected| {
            let part = if was.is_outcome { &options.outcome_column } else { &options.scope_column };
            recorded.contains(&was.column) || part.as_ref() == Some(&was.column)
        };
        let mut former =
            Vec::from_iter(self.expected()?.iter().filter(|was| !is_followed(was)).map(|was| was.column.clone()));
        former.sort();
        former.dedup();
        Ok(former)
    }

    /// Whether the old row differs from the journal. The next event must say so, or an unrecorded change would look
    /// like part of that event.
    pub(super) fn has_unseen_change(&self, old: &Tuple) -> Result<bool> {
        let (table, expected) = (self.firing.table()?, self.expected()?);
        let names: Vec<_> = expected.iter().map(|was| was.column.clone()).collect();
        let compare = || expected::changed(&table, expected, &recording::object(old, &names, "the old row")?);
        let differs = match compare() {
            // A value that is too large to record is not the recorded one, and must not keep the row from being mended.
            Err(error) if error.code == SqlState::PAST_LIMIT => true,
            changed => !changed?.is_empty(),
        };
        Ok(differs && !(old.is_own() && self.may_be_out_of_turn()?))
    }

    /// Whether a difference in a row that this transaction wrote may only mean that its event is still to come. Outside
    /// a nested trigger, that is not assumed once the transaction has altered the table or its triggers.
    fn may_be_out_of_turn(&self) -> Result<bool> {
        let sql = "SELECT xmin FROM pg_class WHERE oid = $1 UNION ALL SELECT xmin FROM pg_trigger WHERE tgrelid = $1";
        let is_own = |row: &pg::Row| Ok(row.at(0).is_own_transaction());
        let altered = || store::as_owner(|| pg::query_all(sql, &[Sql::Oid(self.firing.trigger.table())], is_own));
        Ok(pg::trigger_depth() > 1 || !scope::at(Instant::Fresh, altered)?.contains(&true))
    }
}
