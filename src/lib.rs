//! The PostgreSQL side of credence_snapshots: wiring, and the order in which the SQL loads.
//!
//! Imports go one way, in Rust and in SQL. `docs/code.md` has the layers.

#![feature(alloc_error_hook)]
#![deny(unsafe_code, clippy::undocumented_unsafe_blocks)]

mod access;
mod api;
mod audit;
mod binding;
mod check;
mod error;
mod guard;
mod oversight;
#[allow(unsafe_code)]
mod pg;
mod questions;
mod record;
mod retention;
mod store;
#[cfg(feature = "pg_test")]
mod tests;
mod triggers;
mod views;

use pgrx::extension_sql_file;

pgrx::pg_module_magic!(name, version);

extension_sql_file!("../sql/store/tables.sql", name = "store_tables", bootstrap);
extension_sql_file!("../sql/store/access.sql", name = "store_access");
extension_sql_file!("../sql/store/preservation.sql", name = "store_preservation", requires = ["store_access"]);
extension_sql_file!("../sql/store/protection.sql", name = "store_protection", requires = ["store_preservation"]);
extension_sql_file!("../sql/store/locks.sql", name = "store_locks", requires = ["store_protection"]);
extension_sql_file!("../sql/store/sweeps.sql", name = "store_sweeps", requires = ["store_locks"]);
extension_sql_file!("../sql/store/ages.sql", name = "store_ages", requires = ["store_sweeps"]);
extension_sql_file!("../sql/store/decision_tables.sql", name = "store_decision_tables", requires = ["store_ages"]);
extension_sql_file!("../sql/store/format.sql", name = "store_format", requires = ["store_decision_tables"]);
extension_sql_file!("../sql/store/index.sql", name = "store_index", requires = ["store_format"]);
extension_sql_file!("../sql/record/snapshots.sql", name = "record_snapshots", requires = ["store_index"]);
extension_sql_file!("../sql/record/brief.sql", name = "record_brief", requires = ["record_snapshots"]);
extension_sql_file!("../sql/record/reuse.sql", name = "record_reuse", requires = ["record_brief"]);
extension_sql_file!("../sql/record/bindings.sql", name = "record_bindings", requires = ["record_reuse"]);
extension_sql_file!("../sql/record/guard_options.sql", name = "record_guard_options", requires = ["record_bindings"]);
extension_sql_file!("../sql/record/guard.sql", name = "record_guard", requires = ["record_guard_options"]);
extension_sql_file!("../sql/record/unguard.sql", name = "record_unguard", requires = ["record_guard"]);
extension_sql_file!("../sql/record/questions.sql", name = "record_questions", requires = ["record_unguard"]);
extension_sql_file!("../sql/record/review.sql", name = "record_review", requires = ["record_questions"]);
extension_sql_file!("../sql/record/approvals.sql", name = "record_approvals", requires = ["record_review"]);
extension_sql_file!("../sql/record/audit.sql", name = "record_audit", requires = ["record_approvals"]);
extension_sql_file!("../sql/record/retention.sql", name = "record_retention", requires = ["record_audit"]);
extension_sql_file!("../sql/views/base.sql", name = "views_base", requires = ["record_retention"]);
extension_sql_file!("../sql/views/decisions.sql", name = "views_decisions", requires = ["views_base"]);
extension_sql_file!("../sql/views/standing.sql", name = "views_standing", requires = ["views_decisions"]);
extension_sql_file!("../sql/views/cases.sql", name = "views_cases", requires = ["views_standing"]);
extension_sql_file!("../sql/views/people.sql", name = "views_people", requires = ["views_cases"]);
extension_sql_file!("../sql/views/comments.sql", name = "views_comments", requires = ["views_people"]);
extension_sql_file!("../sql/views/console.sql", name = "views_console", requires = ["views_comments"]);
extension_sql_file!("../sql/views/twins.sql", name = "views_twins", requires = ["views_console"]);
extension_sql_file!("../sql/ledger/rules.sql", name = "ledger_rules", requires = ["views_twins"]);
extension_sql_file!("../sql/ledger/agents.sql", name = "ledger_agents", requires = ["ledger_rules"]);
extension_sql_file!("../sql/ledger/writes.sql", name = "ledger_writes", requires = ["ledger_agents"]);
extension_sql_file!("../sql/ledger/changes.sql", name = "ledger_changes", requires = ["ledger_writes"]);
extension_sql_file!("../sql/ledger/steps.sql", name = "ledger_steps", requires = ["ledger_changes"]);
extension_sql_file!("../sql/ledger/apply.sql", name = "ledger_apply", requires = ["ledger_steps"]);
extension_sql_file!("../sql/ledger/decide.sql", name = "ledger_decide", requires = ["ledger_apply"]);
extension_sql_file!("../sql/ledger/correct.sql", name = "ledger_correct", requires = ["ledger_decide"]);
extension_sql_file!("../sql/ledger/erase.sql", name = "ledger_erase", requires = ["ledger_correct"]);
extension_sql_file!("../sql/ledger/home.sql", name = "ledger_home", requires = ["ledger_erase"]);
extension_sql_file!("../sql/ledger/tables.sql", name = "ledger_tables", requires = ["ledger_home"]);
extension_sql_file!("../sql/ledger/wiring.sql", name = "ledger_wiring", requires = ["ledger_tables"]);
extension_sql_file!("../sql/ledger/functions.sql", name = "ledger_functions", requires = ["ledger_wiring"]);
extension_sql_file!("../sql/ledger/tenancy.sql", name = "ledger_tenancy", requires = ["ledger_functions"]);
extension_sql_file!("../sql/ledger/grants.sql", name = "ledger_grants", requires = ["ledger_tenancy"]);
extension_sql_file!("../sql/migrate/retired.sql", name = "migrate_retired", requires = ["ledger_grants"]);
extension_sql_file!("../sql/migrate/format_1.sql", name = "migrate_format_1", requires = ["migrate_retired"]);
extension_sql_file!("../sql/migrate/ledger.sql", name = "migrate_ledger", requires = ["migrate_format_1"]);
extension_sql_file!("../sql/migrate/database.sql", name = "migrate_database", requires = ["migrate_ledger"]);
extension_sql_file!("../sql/setup/create_ledger.sql", name = "setup_create_ledger", requires = ["migrate_database"]);
extension_sql_file!("../sql/setup/testing.sql", name = "setup_testing", requires = ["setup_create_ledger"]);
extension_sql_file!("../sql/setup/policies.sql", name = "setup_policies", requires = ["setup_testing"]);
extension_sql_file!("../sql/setup/rights.sql", name = "setup_rights", finalize);
