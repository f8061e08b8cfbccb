//! What the journal has of a row that is being changed or deleted, beyond what the guard records now.

use super::{
    Firing,
    expected::{self, Expected},
    recording,
};
use crate::{
    error::{Result, SqlState},
    pg::{
        self, Sql, Tuple,
        scope::{self, Instant},
    },
    store::{self, CaseId, index::facts},
};

impl Firing<'_> {
    fn expected(&self, case_id: &CaseId, seq: i64) -> Result<Vec<Expected>> {
        scope::at(Instant::Fresh, || {
            let decision = facts::find(case_id, seq)?.map(|facts| facts.decision).filter(|it| it.is_in_force());
            let Some(decision) = decision else { return Ok(Vec::new()) };
            let content_seq = decision.amended.map_or(seq, |(seq, _)| seq);
            expected::of(&self.table()?, Some(&self.guard), case_id, seq, content_seq)
        })
    }

    /// The columns that were recorded for this decision, and that the guard has since given up. Its amendments go on
    /// recording them, or else narrowing a guard for a moment would hide a change.
    pub(super) fn former_columns(&self, case_id: &CaseId, seq: i64) -> Result<Vec<String>> {
        if self.guard.records_every_column() {
            return Ok(Vec::new());
        }
        let (recorded, options) = (recording::columns(&self.table()?, &self.guard), &self.guard.options);
        let is_followed = |was: &Expected| {
            let part = if was.is_outcome { &options.outcome_column } else { &options.scope_column };
            recorded.contains(&was.column) || part.as_ref() == Some(&was.column)
        };
        let mut former = Vec::from_iter(
            self.expected(case_id, seq)?.into_iter().filter(|was| !is_followed(was)).map(|was| was.column),
        );
        former.sort();
        former.dedup();
        Ok(former)
    }

    /// Whether the old row differs from the journal. The event must say so, or it would make that change look like its own.
    pub(super) fn has_unseen_change(&self, case_id: &CaseId, seq: i64, old: &Tuple) -> Result<bool> {
        let (table, expected) = (self.table()?, self.expected(case_id, seq)?);
        let names: Vec<_> = expected.iter().map(|was| was.column.clone()).collect();
        let compare = || expected::changed(&table, &expected, &recording::object(old, &names, "the old row")?);
        let differs = match compare() {
            // A value that is too large to record is not the recorded one, and must not keep the row from being mended.
            Err(error) if error.code == SqlState::PAST_LIMIT => true,
            changed => !changed?.is_empty(),
        };
        Ok(differs && !(old.is_own() && self.may_be_out_of_turn()?))
    }

    /// This transaction's own writes may still be waiting for their events, unless it has altered the table or its guard.
    fn may_be_out_of_turn(&self) -> Result<bool> {
        let sql = "SELECT xmin FROM pg_class WHERE oid = $1 UNION ALL SELECT xmin FROM pg_trigger WHERE tgrelid = $1";
        let is_own = |row: &pg::Row| Ok(row.at(0).is_own_transaction());
        let altered = || store::as_owner(|| pg::query_all(sql, &[Sql::Oid(self.trigger.table())], is_own));
        Ok(pg::trigger_depth() > 1 || !scope::at(Instant::Fresh, altered)?.contains(&true))
    }
}
