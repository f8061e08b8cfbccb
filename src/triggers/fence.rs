//! `credence_fence`: makes a change of oversight and a freeze of the same case take turns, and journals a change of holds.
//! It also does all that `credence_track` does.

use std::{
    cell::LazyCell,
    collections::{BTreeSet, HashMap},
};

use credence_core::text::quoted;

use super::{CaseColumn, track::track};
use crate::{
    binding::{self, Bindings, CaseHolds, HoldRow, Section, Sight, Source},
    error::{Error, Result, SqlState},
    pg::{
        self, PerTransaction, Relation, Trigger, catalog,
        scope::{self, Instant},
    },
    record::hold_events,
    store::{self, CaseId, CaseLock},
};

pub fn fence(trigger: &Trigger) -> Result<()> {
    track(trigger)?;
    let CaseColumn { old, new, .. } = CaseColumn::of(trigger)?;
    if store::comes_from_publisher(c"heads")? {
        return Ok(());
    }
    // The latest bindings, since a freeze that starts now will use those.
    let bindings = scope::at(Instant::Latest, Bindings::load)?;
    for text in old.into_iter().chain(new).collect::<BTreeSet<_>>() {
        // A broken ledger must not keep a hold from being placed. If a check fails, the case is locked anyway.
        let spelled = scope::at(Instant::Latest, || pg::attempt(|| bindings.cases()?.spelling(&text)));
        let case_id = spelled.unwrap_or_else(|_| Some(CaseId::exact(&text)));
        if let Some(case_id) = case_id.filter(CaseId::is_storable)
            && pg::attempt(|| bears_on(trigger, &bindings, &case_id)).unwrap_or(true)
            && let Some(mut lock) = CaseLock::fence(&case_id)?
            // Before the row is written there is nothing to compare. The next fence or freeze journals it as late.
            && !trigger.is_before()
            && is_first_row(trigger, &case_id)
        {
            lock.actor = trigger.acting_role();
            scope::at(Instant::Fresh, || journal(trigger, &bindings, &lock))?;
        }
    }
    Ok(())
}

/// AFTER triggers fire once the command has written every row, so only its first row of each case needs journalling.
fn is_first_row(trigger: &Trigger, case_id: &CaseId) -> bool {
    thread_local! {
        static LAST_COMMAND: PerTransaction<HashMap<CaseId, u32>> = PerTransaction::default();
    }
    let command = trigger.command();
    LAST_COMMAND.with(|last| last.with(|last| last.insert(case_id.clone(), command))) != Some(command)
}

fn journal(trigger: &Trigger, bindings: &Bindings, lock: &CaseLock) -> Result<()> {
    let read = || binding::read_holds(&bindings.source(Section::Holds)?, lock.case_id);
    // A journal under an id that no case has would keep that id from ever being used.
    let is_case =
        || Ok::<_, Error>(lock.had_journal() || bindings.cases()?.find_stored(lock.case_id, Sight::Every)?.is_some());
    let before =
        LazyCell::new(|| pg::attempt(|| scope::at(Instant::BeforeCommand(trigger.command()), read)).ok().flatten());
    let reconcile =
        |rows, before: &dyn Fn() -> _| hold_events::reconcile(lock, &CaseHolds::of(lock.case_id, rows)?, before);
    match pg::attempt(|| if is_case()? { read() } else { Ok(None) }) {
        // A replication worker repeats a change that another role made at another time, so its events are marked as
        // late.
        Ok(Some(now)) => {
            // A hold that the journal never saw must enter it before its row goes.
            let is_gone =
                |row: &HoldRow| now.binary_search_by(|it| it.hold.reference.cmp(&row.hold.reference)).is_err();
            if let Some(earlier) =
                trigger.old_row().and_then(|_| before.clone()).filter(|rows| rows.iter().any(is_gone))
            {
                reconcile(earlier, &|| None)?;
            }
            reconcile(now, &|| (!pg::is_replicating()).then(|| before.clone()).flatten())
        }
        Ok(None) => Ok(()),
        Err(cause) => {
            let message = format!("a change of the holds of case {} was not journalled", quoted(lock.case_id));
            let hint = "The change itself was made. Once the holds can be read, the next freeze journals it as late.";
            pg::warn(Error::new(SqlState::WARNING, message).detail(cause.in_full()).hint(hint));
            Ok(())
        }
    }
}

/// Whether the trigger's table has anything to do with the case.
fn bears_on(trigger: &Trigger, bindings: &Bindings, case_id: &CaseId) -> Result<bool> {
    for section in Section::ALL {
        if matches!(bindings.source(section)?, Source::Bound(other) if other.reads(trigger.table())) {
            return Ok(true);
        }
    }
    let source = bindings.source(Section::Holds)?;
    let Source::Bound(holds) = &source else { return Ok(false) };
    // A function in the view may read any table. So a table counts if its owner has the rights of the function's owner
    // or of the view's.
    let Some(table) = Relation::lock(trigger.table()).filter(|_| !holds.functions.is_empty()) else { return Ok(false) };
    let mut owners = holds.functions.iter().map(|function| function.owner).chain([holds.relation.owner]);
    if owners.any(|owner| catalog::has_rights_of(table.owner, owner)) {
        return Ok(true);
    }
    // A table of any other owner counts only if this statement changed what the view shows.
    let read = |instant| scope::at(instant, || binding::read_holds(&source, case_id));
    Ok(read(Instant::Statement)? != read(Instant::StatementAndOwnWrites)?)
}
