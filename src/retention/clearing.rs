//! Taking a case's words out of the ready-made ledger. Its tables can have users' triggers, so they are written with the
//! caller's own rights.

use std::ffi::CString;

use credence_core::text::plain;

use super::sources::Sources;
use crate::{
    binding::{
        Section,
        ready_made::{Part, ReadyMade},
    },
    error::{Error, Result, SqlState},
    pg::{
        self, Relation, Sql, catalog,
        scope::{self, Instant},
    },
    store::{CaseId, ages, as_owner, unswept},
};

/// A table of the ledger, with those of its columns that the user has not dropped.
struct Table {
    part: &'static Part,
    relation: Relation,
    name: String,
    blanked: Vec<(&'static str, &'static str)>,
}

impl Table {
    fn of((part, relation): (&'static Part, Relation)) -> Self {
        let blanked = part.blanked.iter().copied().filter(|(column, _)| relation.column(column).is_some()).collect();
        Self { part, name: relation.name(), relation, blanked }
    }

    /// A condition for the rows that clearing would change.
    fn has_words(&self) -> String {
        let differs = self.blanked.iter().map(|(column, blank)| format!("{column} IS DISTINCT FROM {blank}"));
        differs.fold(self.part.is_deleted().to_string(), |others, one| format!("{others} OR {one}"))
    }

    /// None if there is nothing to clear in it.
    fn statement(&self) -> Option<String> {
        let blanks: Vec<_> = self.blanked.iter().map(|(column, blank)| format!("{column} = {blank}")).collect();
        match self.part.is_deleted() {
            true => Some(format!("DELETE FROM {} WHERE case_id = $1", self.name)),
            false if blanks.is_empty() => None,
            false => Some(format!("UPDATE {} SET {} WHERE case_id = $1", self.name, blanks.join(", "))),
        }
    }

    fn own_columns(&self) -> impl Iterator<Item = String> {
        let Part { kept, blanked, .. } = self.part;
        let is_own = |name: &String| !kept.contains(&&**name) && !blanked.iter().any(|(column, _)| column == name);
        let names = self.relation.column_names().into_iter().filter(|_| !self.part.is_deleted());
        names.filter(is_own).map(|name| format!("{}.{}", self.name, catalog::quote(&name)))
    }
}

pub struct Clearing {
    pub(super) ledger: ReadyMade,
    /// The name of the table `cases`.
    pub(super) cases: String,
    pub(super) sources: Option<Sources>,
    tables: Vec<Table>,
    search_path: CString,
}

impl Clearing {
    /// None if the user has dropped its table `cases`.
    pub(super) fn in_schema(schema: String) -> Result<Option<Self>> {
        let search_path = CString::new(format!("{}, pg_temp", catalog::quote(&schema))).unwrap_or_default();
        let ledger = ReadyMade { schema };
        let Some(cases) = ledger.table("cases").map(|cases| cases.name()) else { return Ok(None) };
        // If evidence is kept elsewhere, it is not known which sources are cited.
        let knows_citations = scope::at(Instant::Fresh, || ledger.other_tables(Section::Evidence)).is_empty();
        let (sources, tables) =
            (Sources::of(&ledger)?.filter(|_| knows_citations), ledger.parts().map(Table::of).collect());
        Ok(Some(Self { ledger, cases, sources, tables, search_path }))
    }

    /// Refuses a caller who could miss some of the ledger's rows.
    pub fn of(schema: String, is_dry_run: bool) -> Result<Self> {
        if !is_dry_run && scope::keeps_one_snapshot() {
            return Err(Error::wrong_state("a case can be cleared from the ledger only under READ COMMITTED")
                .detail("This transaction would miss the rows that were written after it began.")
                .hint("Call it after BEGIN ISOLATION LEVEL READ COMMITTED."));
        }
        let missing = Error::wrong_state(format!("the ledger {} has no table cases", catalog::quote(&schema)));
        let clearing = Self::in_schema(schema)?.ok_or(missing)?;
        let sql = "SELECT relation::text FROM credence.ledger_tables($1) WHERE row_security_active(relation) LIMIT 1";
        let hidden = || pg::execute_one(sql, &[Sql::Text(&clearing.ledger.schema)], |row| Ok(row.at(0).string()));
        match scope::as_caller(hidden)? {
            None => Ok(clearing),
            Some(table) => {
                let message = format!("row-level security on {table} may hide rows from the erasure");
                Err(Error::new(SqlState::NOT_ALLOWED, message)
                    .hint("Erase as a superuser, or as an administrator with BYPASSRLS."))
            }
        }
    }

    /// None if the user has dropped it.
    pub(super) fn table(&self, name: &str) -> Option<&str> {
        self.tables.iter().find(|table| table.part.name == name).map(|table| &*table.name)
    }

    /// Runs `body` as the caller, with the ledger's schema on the search path. Users' triggers then find its tables, as
    /// they do under the ledger's other functions.
    pub(super) fn writing<T>(&self, body: impl FnOnce() -> T) -> T {
        scope::as_caller(|| scope::with_settings(&[(c"search_path", &self.search_path)], body))
    }

    /// Whether a statement about the case gives a row.
    fn finds(&self, sql: &str, case_id: &CaseId) -> Result<bool> {
        self.writing(|| Ok(pg::execute_one(sql, &[case_id.sql()], |_| Ok(()))?.is_some()))
    }

    /// Waits for the inserts that are under way, and keeps later ones out. False if there is no such case.
    pub(super) fn lock(&self, case_id: &CaseId) -> Result<bool> {
        self.finds(&format!("SELECT FROM {} WHERE case_id = $1 FOR UPDATE", self.cases), case_id)
    }

    /// Locks every row of the case without waiting. False if another transaction has one of them.
    pub(super) fn lock_if_free(&self, case_id: &CaseId) -> Result<bool> {
        for Table { name, .. } in &self.tables {
            let sql = format!(
                "SELECT WHERE (SELECT count(*) FROM {name} WHERE case_id = $1) \
                    > (SELECT count(*) FROM (SELECT FROM {name} WHERE case_id = $1 FOR UPDATE SKIP LOCKED) AS locked)"
            );
            if self.finds(&sql, case_id)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the table `holds` has a hold in force, even one that the user's view of it leaves out.
    pub(super) fn has_hold(&self, case_id: &CaseId) -> Result<bool> {
        let sql = |holds| format!("SELECT FROM {holds} WHERE case_id = $1 AND released_at IS NULL LIMIT 1");
        self.table("holds").map_or(Ok(false), |holds| self.finds(&sql(holds), case_id))
    }

    /// An expression for whether anything is left to clear of the case that `case_id` gives.
    pub(super) fn has_words_of(&self, case_id: &str) -> String {
        let has = |table: &Table| {
            format!("EXISTS (SELECT FROM {} WHERE case_id = {case_id} AND ({}))", table.name, table.has_words())
        };
        self.tables.iter().map(has).collect::<Vec<_>>().join(" OR ")
    }

    /// Call this right after erasing the record, since only then do the triggers let decisions and holds be blanked.
    pub(super) fn clear(&self, case_id: &CaseId) -> Result<()> {
        // A row in `steps` survives DROP EXTENSION, so a ledger that is bound again still knows that the case was
        // cleared.
        if let Some(steps) = self.table("steps")
            && !ages::is_cleared(case_id)?
        {
            let note = format!(
                "INSERT INTO {steps} (case_id, call, step) SELECT case_id, 'erase_case', 'erase' FROM {} \
                WHERE case_id = $1 ON CONFLICT DO NOTHING",
                self.cases
            );
            self.finds(&note, case_id)?;
        }
        ages::note_cleared(case_id)?;
        unswept::forget();
        self.tables.iter().filter_map(Table::statement).try_for_each(|sql| self.finds(&sql, case_id).map(drop))
    }

    /// Warns of the user's own columns and tables, which are not cleared. Only the user knows whether they have
    /// personal data, or what may take its place.
    pub(super) fn name_what_stays(&self, cleared: &[String]) -> Result<()> {
        // A table may have been renamed or dropped since, so it is found by its guard.
        let sql = "SELECT relation::text FROM credence.decision_tables JOIN pg_class ON oid = relation \
            WHERE guard_ids && ARRAY(SELECT DISTINCT detail ->> 'guard' FROM credence.events \
                WHERE case_id = ANY ($1) AND event LIKE 'decision.%' AND detail ? 'guard') ORDER BY 1";
        let mut tables = as_owner(|| pg::execute_all(sql, &[Sql::Strings(cleared)], |row| Ok(row.at(0).string())))?;
        let bound = scope::at(Instant::Fresh, || Section::ALL.map(|section| self.ledger.other_tables(section)));
        tables.extend(bound.iter().flatten().map(Relation::name));
        match &self.sources {
            Some(sources) => {
                tables.extend(sources.referrers.iter().filter(|it| it.is_restricting).map(|it| it.table.clone()))
            }
            None => tables.extend(self.ledger.table("sources").map(|sources| sources.name())),
        }
        tables.retain(|name| self.tables.iter().all(|ours| ours.name != *name));
        tables.sort();
        tables.dedup();
        let columns = self.tables.iter().flat_map(Table::own_columns).collect();
        for (kind, names) in
            [("columns", columns), ("tables", tables)].into_iter().filter(|(_, names)| !names.is_empty())
        {
            let message = format!("erasure does not clear your own {kind}: {}", plain(&names.join(", ")));
            pg::warn(Error::new(SqlState::WARNING, message).hint("If they have personal data, clear them yourself."));
        }
        Ok(())
    }
}
