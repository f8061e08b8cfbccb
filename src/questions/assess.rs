//! Whether decisions still stand.

use std::collections::{HashMap, hash_map::Entry};

use credence_core::{
    Hash,
    assess::{self, Assessment, Judge, Judgement, Scope, Standing},
    chunk::Tree,
};

use super::{for_each_reached, once_frozen};
use crate::{
    access::Caller,
    binding::{Ledger, Live, Provenance, Sight, host},
    error::{Error, Result, SqlState},
    pg::{
        self, Rows, Sql,
        scope::{self, Instant},
    },
    record::descriptions,
    store::{CaseId, chunks::CaseChunks, decisions},
};

pub fn assess(id: Hash, provenance: &Provenance, scope: Option<&Scope>) -> Result<Assessment> {
    once_frozen(|| {
        let caller = Caller::current();
        let case_id = caller.case_of(id, caller.sight_to_read())?;
        let chunks = CaseChunks::of(&case_id)?;
        let frozen = chunks.open(id)?;
        let live = Ledger::open()?.read(&case_id, provenance.clone())?.ok_or_else(|| Error::no_such_case(&case_id))?;
        let describe = |refs: &[&str]| descriptions::describe(&case_id, refs);
        assess::assess(&frozen, &Tree::of(&live.payload), scope, &host::comparator(None), describe)
    })
}

/// Assesses the decisions of the one case given, or else of every case that the caller reaches.
pub fn sweep(only: Option<&str>, rows: &mut Rows) -> Result<()> {
    scope::at(Instant::Statement, || {
        let (ledger, caller) = (Ledger::open()?, Caller::current());
        if let Some(given) = only {
            return sweep_case(&ledger, &caller.stored_case(given)?, rows);
        }
        // A tenant's sweep starts from their own cases, so that it costs nothing for everyone else's.
        let own = (caller.sight_to_read() == Sight::Own).then(|| ledger.cases.all(Sight::Own)).transpose()?;
        let own: Option<Vec<_>> = own.map(|own| own.into_iter().map(|(case_id, _)| case_id).collect());
        for_each_reached(decisions::cases(own.as_deref())?, |case_id| sweep_case(&ledger, case_id, rows))
    })
}

/// The live state, or why there is none. One case's bad row must not keep the others from being assessed.
fn live_state(ledger: &Ledger, case_id: &CaseId) -> Result<std::result::Result<Live, String>> {
    match pg::attempt(|| ledger.read(case_id, Provenance::default())) {
        Ok(live) => Ok(live.ok_or_else(|| "The case no longer exists in the ledger".into())),
        Err(error) if error.code.is_bad_data() || error.code == SqlState::PAST_LIMIT => {
            Ok(Err(format!("The case cannot be frozen now: {error}")))
        }
        Err(error) => Err(error),
    }
}

/// An assessment without its diff.
struct Summary {
    verdict: Standing,
    reasons: Vec<String>,
    not_compared: Vec<String>,
}

impl Summary {
    fn indeterminate(reason: &str) -> Self {
        Self { verdict: Standing::Indeterminate, reasons: vec![reason.into()], not_compared: vec!["everything".into()] }
    }
}

/// Reads the live state once, and assesses each distinct snapshot once.
fn sweep_case(ledger: &Ledger, case_id: &CaseId, rows: &mut Rows) -> Result<()> {
    let live = live_state(ledger, case_id)?;
    let held_now = live.as_ref().ok().and_then(|live| live.oversight.as_ref()).map(|oversight| oversight.held);
    let tree = live.as_ref().map(|live| Tree::of(&live.payload));
    let (chunks, comparator) = (CaseChunks::remembering(case_id)?, host::comparator(None));
    let mut judge = tree.as_ref().map(|tree| Judge::new(tree, &comparator));
    let mut summarise = |id| -> Result<Summary> {
        let judge = match &mut judge {
            Ok(judge) => judge,
            Err(reason) => return Ok(Summary::indeterminate(reason)),
        };
        let Some(frozen) = chunks.open_unless_erased(id)? else {
            return Ok(Summary::indeterminate("The snapshot was erased"));
        };
        let Judgement { verdict, reasons, not_compared, .. } =
            judge.judge(frozen, None, None, |refs| descriptions::describe(case_id, refs))?;
        Ok(Summary { verdict, reasons, not_compared })
    };
    let (decisions, mut summaries) = (decisions::of_case(case_id)?, HashMap::new());
    for decision in decisions.iter().rev() {
        if let Entry::Vacant(slot) = summaries.entry(decision.snapshot_id) {
            slot.insert(summarise(decision.snapshot_id)?);
        }
    }
    for decision in decisions {
        let summary = &summaries[&decision.snapshot_id];
        let reasons: Vec<&str> = summary.reasons.iter().map(String::as_str).collect();
        let not_compared: Vec<&str> = summary.not_compared.iter().map(String::as_str).collect();
        let assessed = [
            Sql::Text(summary.verdict.name()),
            Sql::Texts(&reasons),
            Sql::Texts(&not_compared),
            Sql::bool_or_null(held_now),
        ];
        rows.push(&decision.columns(case_id, &assessed))?;
    }
    Ok(())
}
