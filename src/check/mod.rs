//! `credence_check`: what is unbound, unfenced, unindexed or broken.
//!
//! The questions about the catalog are the queries in `sql/checks`.

mod end_times;
mod partitions;
mod queue;

use std::rc::Rc;

use credence_core::Json;

use crate::{
    binding::{
        Binding, Bindings, Cases, Scans, Section, Source,
        host::{HostFunction, Purpose},
    },
    error::{Error, Result},
    pg::{
        self, Sql, catalog,
        scope::{self, Instant},
    },
    store,
};

/// An `error` makes calls fail; a `warning` weakens their answers or slows them.
pub struct Fault {
    pub severity: &'static str,
    pub problem: String,
    pub hint: String,
}

fn warning(problem: String, hint: impl Into<String>) -> Fault {
    Fault { severity: "warning", problem, hint: hint.into() }
}

fn failure(error: Error) -> Fault {
    Fault { severity: "error", problem: error.in_full(), hint: error.hint.unwrap_or("Mend the relation.".into()) }
}

/// The rows of a query that gives a severity, a problem and a hint.
fn ask(sql: &str, parameters: &[Sql]) -> Result<Vec<Fault>> {
    let read = |row: &pg::Row| {
        let severity = if row.at(0).text() == "error" { "error" } else { "warning" };
        Ok(Fault { severity, problem: row.at(1).string(), hint: row.at(2).string() })
    };
    store::as_owner(|| pg::query_all(sql, parameters, read))
}

pub fn check() -> Result<Vec<Fault>> {
    scope::with_settings(scope::PLAIN_SQL, || scope::at(Instant::Fresh, everything))
}

fn everything() -> Result<Vec<Fault>> {
    let (bindings, mut faults) = (Bindings::load()?, Vec::new());
    faults.extend(store::format::require_newest().err().map(failure));
    for section in Section::ALL {
        let outcome = pg::attempt(|| match bindings.source(section)? {
            Source::Bound(binding) => check_binding(binding, &bindings, &mut faults),
            _ if section.is_required() => bindings.required(section).map(drop),
            Source::Empty => Ok(()),
            Source::NotRecorded if section == Section::Sources && !could_name_documents(&bindings) => Ok(()),
            Source::NotRecorded => {
                faults.push(unbound(section));
                Ok(())
            }
        });
        faults.extend(outcome.err().map(failure));
    }
    faults.extend(mixed_case_types(&bindings));
    match [Purpose::Capture, Purpose::Compare].map(HostFunction::configured) {
        [Ok(Some(capture)), Ok(None)] => faults.push(warning(
            format!("host state is captured by {capture}, but has no comparator, so no diff can be unchanged"),
            "Give credence_set_host a compare function.",
        )),
        functions => faults.extend(functions.into_iter().filter_map(Result::err).map(failure)),
    }
    faults.extend(ask("SELECT 'warning', problem, hint FROM credence.guard_problems()", &[])?);
    faults.extend(partitions::rows_that_are_no_decisions()?);
    faults.extend(ask(include_str!("../../sql/checks/protection.sql"), &[])?);
    faults.extend(ask(include_str!("../../sql/checks/ledger.sql"), &[])?);
    faults.extend(ask(include_str!("../../sql/checks/trackers.sql"), &[])?);
    faults.extend(end_times::ended_too_soon()?);
    faults.extend(queue::faults(&bindings)?);
    faults.sort_by_key(|fault| fault.severity);
    Ok(faults)
}

/// A uuid or a number can be written as text in several ways, of which a freeze finds only one.
fn mixed_case_types(bindings: &Bindings) -> Vec<Fault> {
    let type_family = |binding: &Binding| catalog::type_family(binding.key_type);
    let bound = |section| pg::attempt(|| bindings.required(section)).ok();
    let Some(cases) = bound(Section::Cases) else { return Vec::new() };
    let of_cases = Section::ALL.into_iter().filter(|section| section.key() == "case_id");
    let mixed = of_cases.filter_map(bound).filter(|binding| type_family(binding) != type_family(&cases));
    let describe = |binding: &Binding| format!("{} in {}", catalog::type_name(binding.key_type), binding.name);
    let problem = |binding: &Binding| format!("case_id is {}, but {}", describe(binding), describe(&cases));
    mixed
        .map(|binding| warning(problem(&binding), "Give it one type, or an id spelled another way is missed."))
        .collect()
}

/// Only the sources that evidence cites are described.
fn could_name_documents(bindings: &Bindings) -> bool {
    pg::attempt(|| bindings.required(Section::Evidence)).is_ok()
}

fn unbound(section: Section) -> Fault {
    let name = section.name();
    let consequence = match section {
        Section::Holds | Section::Blockers => "oversight, which needs both holds and blockers, is",
        Section::Sources => "the names of documents are",
        _ => "it is",
    };
    warning(
        format!("{name} is not bound, so {consequence} not recorded"),
        format!("Call credence_bind('{name}', …), or credence_bind_empty('{name}') if this ledger has none."),
    )
}

fn check_binding(binding: Rc<Binding>, bindings: &Bindings, faults: &mut Vec<Fault>) -> Result<()> {
    let (section, name, relations) = (binding.section.name(), &binding.name, binding.family());
    faults.extend(ask(include_str!("../../sql/checks/relations.sql"), &[Sql::json(&relations), Sql::Text(section)])?);
    for view in binding.all_relations().filter(|view| view.calls_volatile_function()) {
        faults.push(warning(
            format!("the view {}, behind {section}, calls a volatile function", view.name()),
            "A volatile function reads at an instant of its own. Make it STABLE, or take it out of the view.",
        ));
    }
    let Scans { plan, of_tables: scans } = binding.scans()?;
    let plan = Sql::Jsonb(plan.as_bytes());
    faults.extend(ask(
        include_str!("../../sql/checks/indexes.sql"),
        &[plan, Sql::json(&scans), Sql::Text(section), Sql::Text(name)],
    )?);
    if binding.section == Section::Holds {
        let cases =
            pg::attempt(|| bindings.required(Section::Cases)).map_or_else(|_| Json::of(&[0]), |cases| cases.family());
        let about = [Sql::json(&relations), Sql::json(&scans), Sql::Text(name), Sql::json(&cases)];
        faults.extend(ask(include_str!("../../sql/checks/fences.sql"), &about)?);
        faults.extend(binding.functions.iter().map(|function| {
            warning(
                format!(
                    "holds calls {}, so it is not known which tables it reads, or that they are fenced",
                    function.name
                ),
                "Name those tables in the view itself. If the function reads none, declare it IMMUTABLE.",
            )
        }));
    }
    if binding.section == Section::Cases {
        let sql = format!("SELECT min(case_id::text) FROM {name} GROUP BY case_id HAVING count(*) > 1 LIMIT 10");
        let repeated = binding.as_its_owner(|| pg::query_all(&sql, &[], |row| Ok(row.string(0))))?;
        faults.extend(ask(include_str!("../../sql/checks/reuse.sql"), &[Sql::json(&relations), Sql::Text(name)])?);
        let cases = Cases::new(binding);
        faults.extend(repeated.iter().flatten().map(|case_id| failure(cases.repeated(case_id))));
        cases.require_policies_apply()?;
    }
    Ok(())
}
