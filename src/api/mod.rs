//! The functions that SQL calls, a file to a topic. `sql/` declares them under the symbols given here.
//! Each reads its arguments and calls one thing.

mod approvals;
mod audit;
mod bindings;
mod brief;
mod console;
mod diff;
mod freeze;
mod guard;
mod json;
mod questions;
mod record;
mod retention;
mod views;

use crate::{
    error::Result,
    pg::{Call, Reply, sql_functions},
    store::format,
};

fn retired(_: &Call) -> Result<Reply> {
    Err(format::needs_update())
}

// Placing a hold or taking a dump may call these before the extension is updated. So they skip the check of the SQL's
// release, and each refuses whatever needs the update.
sql_functions! {
    after Ok(());
    credence_canonical => json::canonical,
    credence_hash => json::hash,
    credence_folded => json::folded,
    credence_check_value => json::check_value,
    credence_check_meta => json::check_meta,
    credence_tidy_changes => json::tidy_changes,
    credence_fingerprint => json::fingerprint,
    credence_respell => json::respell,
    credence_refs_of_changes => json::refs_of_changes,
    credence_plan_claims => json::plan_claims,
    credence_read_detail => json::read_detail,
    credence_quoted => json::quoted,
    credence_render_diff => diff::render,
    credence_diff_rows => diff::rows,
    credence_render_brief => brief::render,
    credence_require_level => record::require_level,
    credence_guard_row => guard::guard_row,
    credence_guard_decision => guard::guard_row,
    credence_fence => bindings::fence,
    credence_track => bindings::track,
    credence_refuse_reuse => bindings::refuse_reuse,
    credence_can_see => bindings::can_see,
    credence_reindex => record::reindex,
}

// Only the SQL of earlier releases names these. PostgreSQL looks for them when it runs that SQL's update scripts, and
// in pg_upgrade.
sql_functions! {
    after Ok(());
    credence_require_format_2 => retired,
    credence_has_all_holds => retired,
    credence_check_changes => retired,
}

sql_functions! {
    after format::require_newest_sql();
    credence_snapshot => freeze::snapshot,
    credence_current_payload => freeze::current_payload,
    credence_current_hash => freeze::current_hash,
    credence_payload => diff::payload,
    credence_diff => diff::diff,
    credence_brief => brief::brief,
    credence_register_guard => guard::register,
    credence_note_earlier_rows => guard::note_earlier_rows,
    credence_unguard => guard::unguard,
    credence_record_decision => guard::record_decision,
    credence_record_decision_with_content => guard::record_decision_with_content,
    credence_format => record::format,
    credence_upgrade_history => record::upgrade_history,
    credence_event_content => record::event_content,
    credence_review => record::review,
    credence_read => approvals::read,
    credence_propose => approvals::propose,
    credence_answer => approvals::answer,
    credence_may_act => approvals::may_act,
    credence_result_of_decision => approvals::result_of_decision,
    credence_correct_case => approvals::correct,
    credence_correction_in_the_way => approvals::correction_in_the_way,
    credence_sweep => record::sweep,
    credence_sweep_cases => record::sweep_cases,
    credence_last_sweep => record::last_sweep,
    credence_empty_test_store => record::empty_test_store,
    credence_list_cases => views::list_cases,
    credence_plans_for_every_case => views::plans_for_every_case,
    credence_plans_for_few_cases => views::plans_for_few_cases,
    credence_reads_every_case => views::reads_every_case,
    credence_live_state => views::live_state,
    credence_live_answers => views::live_answers,
    credence_frozen_answers => views::frozen_answers,
    credence_frozen_sources => views::frozen_sources,
    credence_frozen_meta => views::frozen_meta,
    credence_facts_of => views::facts_of,
    credence_standing_of => views::standing_of,
    credence_changes_of => views::changes_of,
    credence_holds_of => views::holds_of,
    credence_proposals_of => views::proposals_of,
    credence_reviews_of => views::reviews_of,
    credence_assess_decisions => views::assess_decisions,
    credence_decisions_on_source => views::decisions_on_source,
    credence_record_of => console::record_of,
    credence_waiting_proposals => console::waiting_proposals,
    credence_about_case => console::about_case,
    credence_cases_that_are => console::cases_that_are,
    credence_queue_lags => console::queue_lags,
    credence_assess => questions::assess,
    credence_as_of => questions::as_of,
    credence_history => questions::answer_trail,
    credence_check_binding => bindings::check_binding,
    credence_origin_of_cases => bindings::origin_of_cases,
    credence_check => bindings::check,
    credence_verify => audit::verify,
    credence_digest => audit::digest,
    credence_export => audit::export,
    credence_moved_heads => audit::moved_heads,
    credence_export_to_head => audit::export_to_head,
    credence_erase => retention::erase,
    credence_preserve => retention::preserve,
    credence_unpreserve => retention::unpreserve,
    credence_expire => retention::expire,
    credence_erase_ledger_case => retention::erase_ledger_case,
    credence_expire_ledger => retention::expire_ledger,
    credence_date_ledger_cases => retention::date_ledger_cases,
    credence_keep_preserved => bindings::keep_preserved,
}
