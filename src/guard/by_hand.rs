//! Recording a decision from a trigger that the user wrote.

use credence_core::{
    Hash, Json,
    diff::{Outline, State},
    history::{
        consent::{Outcome, Request},
        gate::{Rules, Table, names_table},
        terms::JsonRow,
    },
    journal::{DecisionDetail, content::Decided},
    payload::{Field, Oversight},
};

use super::{
    passage::{NEEDS_APPROVAL, pass_decision},
    refusal,
};
use crate::{
    access::Caller,
    binding::Ledger,
    error::{Error, Result},
    pg::{
        self, Sql,
        scope::{self, Instant},
    },
    record::{approvals::Check, freeze::open_ledger},
    store::{self, CaseLock, chunks::CaseChunks, contents::Stored, decisions, proposals},
};

pub fn record_decision(caller: &Caller, id: Hash, table: String, key: Json, row: Option<Json>) -> Result<()> {
    if key.members().is_empty() {
        return Err(Error::bad_argument("decision_key must be a JSON object that names the row, such as {\"id\": 7}"));
    }
    pg::require_writable("record a decision")?;
    let case_id = scope::at(Instant::Fresh, || caller.case_of(id, caller.sight_to_write()))?;
    let (mut ledger, opened_in) = open_ledger()?;
    let lock = CaseLock::take(&case_id)?;
    scope::at(Instant::Fresh, || {
        if opened_in.is_over() {
            ledger = Ledger::open()?;
        }
        let chunks = CaseChunks::of(&case_id)?;
        let snapshot = chunks.open(id)?;
        let frozen: Option<Oversight> = State::Chunked(&snapshot).value(Field::Oversight)?;
        // The snapshot may be from an earlier transaction, which the case's lock did not cover.
        let now = ledger.current_oversight(&case_id)?;
        ledger.require_latest_oversight(&case_id, now.as_ref())?;
        now.as_ref().and_then(|now| refusal::missed_hold(&case_id, id, frozen.as_ref(), now)).map_or(Ok(()), Err)?;
        let is_this_row = |other: &DecisionDetail| other.guard.is_some() && names_table(&table, &other.table);
        if decisions::with_key(&case_id, id, &key)?.iter().any(|recorded| is_this_row(&recorded.decision)) {
            return Ok(());
        }
        let given = JsonRow::new(row.as_ref().map(Json::members).unwrap_or_default());
        let needs_approval = match given.0.get(NEEDS_APPROVAL).map(Json::as_str) {
            Some("false") => Some(false),
            Some("true" | "null") => Some(true),
            // A value that is not a boolean, such as "true" or 1, says no more than a missing one.
            _ => asks_for_approval(&table)?.then_some(true),
        };
        let outcome = given.0.get("outcome").map(Json::as_text);
        let check = Check::new(&case_id);
        let request = Request {
            proposals: &*proposals::of(&lock)?,
            outcome: outcome
                .as_ref()
                .map_or(Outcome::NoColumn, |text| text.as_deref().map_or(Outcome::Null, Outcome::Is)),
            row: &given,
            differences: &|proposal| {
                Ok([check.against_snapshot(proposal, id)?, check.against_ledger(proposal)?].concat())
            },
        };
        // What a person has said since the snapshot counts as much as what it shows.
        let named = Table { name: table.clone(), guards: Vec::new() };
        let pass = |oversight| pass_decision(Rules::ONLY_MARK, &lock, oversight, (&named, needs_approval), &request);
        let passed = pass(frozen.as_ref())?;
        let is_marked = passed.is_marked || pass(now.as_ref())?.is_marked;
        let held = frozen.map(|oversight| oversight.held);
        let content =
            row.map(|row| Stored::new(&Decided { outcome: Json::null(), row, scope: Json::null() })).transpose()?;
        let decision = DecisionDetail { held, key, proposal_seq: passed.approval, table, ..DecisionDetail::default() };
        let outline = Outline::of_snapshot(&snapshot, None)?;
        decisions::record(&lock, (id, &outline), decision, is_marked, content.as_ref()).map(drop)
    })
}

/// Whether any table of this name has a boolean `needs_approval`. The row itself cannot be read, since it may not be
/// written yet.
fn asks_for_approval(table: &str) -> Result<bool> {
    let sql = "SELECT FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid JOIN pg_type ON pg_type.oid = atttypid \
        WHERE relname = ANY (ARRAY[$1, btrim(regexp_replace($1, '^.*[.]', ''), '\"')]::name[]) AND relkind IN ('r', 'p') \
            AND $1 IN (relname, quote_ident(relname), pg_class.oid::regclass::text) AND attname = $2 AND typcategory = 'B'";
    store::as_owner(|| pg::has_rows(sql, &[Sql::Text(table), Sql::Text(NEEDS_APPROVAL)]))
}
