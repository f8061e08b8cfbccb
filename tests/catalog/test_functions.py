"""Every function has the volatility, parallel safety, search path and grants that are declared here."""

from collections import defaultdict

PURE, PLANS, READS, WRITES = "immutable, parallel safe", "immutable", "stable", "volatile"

DECLARED = {
    ("public", PURE): """
        credence_canonical credence_hash credence_source_ref credence_render_diff credence_diff_rows
        credence.require_argument credence.check_value credence.claim_ref credence.claim_status
        credence.tidy_changes credence.items_of credence.plan_claims credence.quoted credence_render_brief
        credence.folded credence.clock_skew credence.fingerprint credence.respell credence.read_detail
        credence.check_meta credence.as_number""",
    ("public", PLANS): "credence.plans_for_every_case credence.plans_for_few_cases",
    ("public", WRITES): """
        credence_reset_test_database credence.empty_test_store
        ledger.add_source ledger.assert_claim ledger.withdraw_claim ledger.place_hold ledger.release_hold
        credence.spelled_as_in_case credence.require_not_erased credence.refuse_other_work credence.result_of_decision
        credence.enter_step credence.apply_claims credence.close_items credence.refs_of_changes credence.apply_changes
        credence.decide_once credence.add_source credence.assert_claim credence.assert_detailed_claim
        credence.withdraw_claim credence.place_hold credence.release_hold ledger.apply ledger.decide ledger.erase_case
        credence.register_guard credence.put_guard credence.guard_decision credence_guard credence_record_decision
        credence.bring_back_claim credence_read credence_propose credence_answer credence_may_act credence.write_changes
        credence.correction_in_the_way credence.lock_case credence.write_correction credence.correct_case
        credence.named_items ledger.correct credence_track credence.refuse_agent ledger.expire""",
    ("public", READS): """
        credence_brief credence.ready_made_ledger credence.schema_of credence_last_sweep
        credence_archive credence.moved_heads credence.export_to_head
        credence_format credence_event_content credence.require_level credence.guard_options
        credence.require_guard_options credence.is_test_database credence.reads_every_case credence.live_state
        credence.live_answers credence.frozen_answers credence.frozen_sources credence.frozen_meta credence.facts_of
        credence.standing_of credence.changes_of credence.holds_of credence.proposals_of credence.reviews_of
        credence.record_of credence.cases_that_are credence.is_agent credence.choose_guard_options
        credence.queue_lags credence.about_case credence.waiting_proposals""",
    ("reader", READS): """
        credence_current_payload credence_current_hash credence_payload credence_diff credence_assess
        credence_assess_decisions credence_decisions_on_source credence_as_of credence_history credence.can_see""",
    ("writer", PURE): "credence.writer_mark",
    ("writer", READS): "credence.guards credence.with_partitions credence.require_guard_column",
    ("writer", WRITES): """
        credence_snapshot credence_record_decision credence_guard credence_unguard credence_fence credence_refuse_reuse
        credence.guard_row credence.drop_guard credence.refuse_change""",
    ("agent", PURE): "credence.agent_mark",
    ("overseer", PURE): "credence.overseer_mark",
    ("reviewer", PURE): "credence.reviewer_mark",
    ("reviewer", WRITES): "credence_review",
    ("auditor", PURE): "credence.auditor_mark",
    ("auditor", READS): "credence_verify credence_digest credence_export",
    ("auditor", WRITES): "credence_check",
    ("administrator", PURE): """
        credence.tables_scanned_whole credence.ledger_views credence.require_format credence.ledger_triggers""",
    ("administrator", READS): """
        credence.require_unpreserved
        credence.require_administrator credence.require_section credence.check_binding credence.is_fenced
        credence.checked_host_function credence.guard_problems credence.members credence.grantee
        credence.depends_on_session credence.lost_guards credence.locks_of_upgrade credence.ledger_functions
        credence.ledger_owner credence.ledger_anchor credence.unrecorded_ledger credence.is_released_function
        credence.is_ledger_of_format_1 credence.origin_of_cases credence.table_of_cases credence.ledger_tables
        credence.missing_ledger_triggers credence.tables_not_following_cases credence.claims_without_index
        credence.view_that_policies_would_bind credence.ledger_rights credence.level_holders credence.owned_ledger""",
    ("administrator", WRITES): """
        credence_preserve credence_unpreserve credence_expire credence.expire_ledger credence.keep_preserved
        credence.date_ledger_cases credence.date_sources credence.note_earlier_rows
        credence_create_ledger credence_bind credence_bind_empty credence_unbind credence_set_host credence_erase
        credence_grant credence_revoke credence.grant_levels credence.save_binding credence.require_erasure
        credence.create_ledger_tables credence.create_ledger_triggers credence.create_ledger_function
        credence.prepare_claim credence.prepare_source credence.fill_ref credence.allow_only_release
        credence.create_step_tables credence.create_ledger_view credence.erase_ledger_case
        credence_unguard_dropped credence_set_format credence_sweep credence_reindex credence.lock_together
        credence.record_ledger credence.meet_old_library credence.forget_index credence.list_cases credence.check_detail
        credence.upgrade_ledger credence.add_view_column credence.outdate_index credence.guard_ledger_decisions
        credence.upgrade_ledger_functions credence.upgrade_guards credence.extend_ledger_of_format_1
        credence.attach_upgraded_ledger credence.create_detail_write credence.create_ledger_steps credence.has_all_holds
        credence.create_ledger_writes credence.require_format_2 credence.switch_format
        credence.refuse_reuse_of_cases credence.refuse_future_end credence.limit_agent credence.follow_cases
        credence.grant_on_ledger credence.revoke_on_ledger credence.upgrade_history
        credence.check_changes credence.due_time credence.take_step credence.claim_strength
        credence.limit_claims credence.limit_evidence credence.limit_open_items credence.index_claims_in_force""",
}
OURS = "pronamespace::regnamespace::text IN ('public', 'credence', 'ledger')"
NAME = "split_part(oid::regprocedure::text, '(', 1)"


def test_every_function_is_as_declared(db, level_of):
    kinds = {("i", "s"): PURE, ("i", "u"): PLANS, ("s", "u"): READS, ("v", "u"): WRITES}
    found, declared = defaultdict(set), defaultdict(set)
    for properties, names in DECLARED.items():
        for name in names.split():
            declared[name].add(properties)
    for oid, name, *kind in db.rows(f"SELECT oid, {NAME}, provolatile, proparallel FROM pg_proc WHERE {OURS}"):
        found[name].add((level_of("function", oid, "EXECUTE"), kinds.get(tuple(kind), tuple(kind))))
    assert found == declared


def test_every_function_pins_its_search_path_or_was_parsed_when_it_was_made(db):
    for name, *found in db.rows(f"SELECT {NAME}, proconfig[1], prosqlbody IS NOT NULL FROM pg_proc WHERE {OURS}"):
        assert found == ([None, True] if name.startswith("ledger.") else ["search_path=pg_catalog, pg_temp", False]), (
            name
        )


def test_no_function_is_security_definer_leakproof_or_strict(db):
    """A strict function would answer a NULL argument with NULL, and no error."""
    assert db.column(f"SELECT {NAME} FROM pg_proc WHERE {OURS} AND (prosecdef OR proleakproof OR proisstrict)") == []
