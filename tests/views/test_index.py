"""What is kept for the reports goes with its case, is verified, and is filled in for the history of 0.1.0."""

import pytest

from support import cases
from support.damage import ENTRY_HASH, for_a_moment, found
from support.released import with_released_dump
from support.views import assert_views_follow_the_record, read_all

TABLES = ["decision_facts", "cited_sources", "standings", "unswept"]
UNINDEXED = "SELECT count(*) FROM credence.heads WHERE NOT is_indexed"
SOURCE = "credence_source_ref('payslip', 'file:payslip-march.pdf')"


def test_an_erasure_leaves_no_word_in_the_index_or_its_statistics(db):
    db.run("""CREATE TABLE verdicts (id int PRIMARY KEY, case_id text, outcome text, meta jsonb, snapshot_id text);
               SELECT credence_guard('verdicts', '{*}'::text[], meta_column => 'meta', outcome_column => 'outcome');
               INSERT INTO ledger.cases VALUES ('c');
               SELECT ledger.assert_claim('c', 'a', 'b', '"secret"', NULL::text,
                   ARRAY[ledger.add_source('k', 'secret')]);
               INSERT INTO verdicts SELECT n, 'c', 'secret', '{"model": "secret"}' FROM generate_series(1, 3) n;
               UPDATE ledger.claims SET status = 'verified'; SELECT credence_sweep(); ANALYZE""")

    def places():
        relations = {name: f"credence.{name}" for name in TABLES}
        relations["statistics"] = "(SELECT * FROM pg_stats WHERE schemaname = 'credence')"
        return [
            name for name, it in relations.items() if db.rows(f"SELECT FROM {it} r WHERE r::text ~ 'secret|source:'")
        ]

    assert places() == TABLES[:3]
    db.run("SELECT credence_erase('c', 'on request')")
    assert places() == []
    assert cases.problems(db) == []


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE credence.decision_facts SET held = NOT held WHERE case_id = 'c'",
        "UPDATE credence.decision_facts SET model = 'other' WHERE case_id = 'c'",
        "UPDATE credence.decision_facts SET deleted_at = now() WHERE case_id = 'c'",
        "UPDATE credence.decision_facts SET review_verdict = 'upheld' WHERE case_id = 'c'",
        "DELETE FROM credence.decision_facts WHERE case_id = 'c' AND held",
        "UPDATE credence.cited_sources SET ref = 'other' WHERE case_id = 'c'",
        "UPDATE credence.cited_sources SET description = NULL WHERE case_id = 'c'",
        "DELETE FROM credence.cited_sources WHERE case_id = 'c'",
        "UPDATE credence.standings SET decision_seq = 99 WHERE case_id = 'c'",
        "UPDATE credence.unswept SET decision_seq = 99 WHERE case_id = 'c'",
        "UPDATE credence.heads SET is_indexed = false WHERE case_id = 'c'",
    ],
)
def test_verify_finds_a_damaged_index_and_reindex_mends_it(loans, damage):
    with for_a_moment(loans, damage):
        assert list(found(loans)) == ["index_damaged"]
        assert loans.one("SELECT credence_reindex('c')") == 1
        assert found(loans) == {}
        assert_views_follow_the_record(loans)


def assert_old_history_is_reported(db):
    shown = assert_views_follow_the_record(db)
    assert [len(shown[view]) for view in ["decisions", "standing", "review_queue"]] == [4, 3, 3]
    assert read_all(db.connect("internal_audit")) == shown
    assert read_all(db.connect("underwriting")) == read_all(db, "case_id <> 'arrears'")
    assert read_all(db.connect("underwriting"), "case_id = 'held'") == read_all(db, "case_id = 'held'")
    assert read_all(db.connect("collections")) == read_all(db, "case_id = 'arrears'")
    for source in (
        f"credence_decisions_on_source({SOURCE})",
        f"credence_reports.decision_sources WHERE source_ref = {SOURCE}",
    ):
        assert db.column(f"SELECT case_id FROM {source}") == ["loan-7"] * 2
    assert cases.problems(db) == []
    return shown


def test_the_update_indexes_old_history_for_the_roles_that_were_there(new_server):
    db = with_released_dump(new_server(), "CREATE EXTENSION credence_snapshots VERSION '0.1.0'")
    db.run("ALTER EXTENSION credence_snapshots UPDATE")
    assert db.one(UNINDEXED) == 0
    assert_old_history_is_reported(db)


def test_an_old_dump_is_reported_alike_before_and_after_it_is_indexed(new_server):
    db = with_released_dump(new_server(), "CREATE EXTENSION credence_snapshots")
    assert db.one(UNINDEXED) == 4
    before = assert_old_history_is_reported(db)

    assert db.rows("SELECT credence_reindex(), credence_reindex()") == [(4, 0)]

    assert assert_old_history_is_reported(db) == before


def test_a_decision_by_the_old_library_is_reported_at_once(db):
    """That library adds the event and moves the head, and knows of no index."""
    cases.guard_approvals(db)
    cases.loan(db)
    db.run("SELECT credence_sweep()")
    db.run(f"""
        INSERT INTO credence.events SELECT *, {ENTRY_HASH} FROM (
            SELECT case_id, seq + 1 AS seq, 'decision.recorded' AS event, snapshot_id, NULL AS trigger, actor, at,
                '{{"table": "elsewhere", "key": {{"id": 1}}, "held": false}}'::jsonb AS detail, hash AS prev_hash
            FROM credence.events ORDER BY seq DESC LIMIT 1) AS entry;
        UPDATE credence.heads SET seq = seq + 1, moved_by = pg_current_xact_id(), moves = 1""")

    assert db.one(UNINDEXED) == 1
    assert len(assert_views_follow_the_record(db)["decisions"]) == 3
    cases.decide(db)
    assert db.one(UNINDEXED) == 0
    assert len(assert_views_follow_the_record(db)["decisions"]) == 4
    assert cases.problems(db) == []


@pytest.mark.parametrize("forget", ["credence_reindex('c')", "credence_erase('c', 'asked to')"])
def test_a_decision_that_changed_after_its_review_stays_queued_when_the_sweeps_result_is_deleted(db, forget):
    cases.guard_approvals(db)
    db.claim(db.add_case("c"), "income", 52000)
    cases.decide(db, "c")
    review = "SELECT credence_review('c', 2, %s, read => credence_current_hash('c'))"
    queue = "SELECT verdict FROM credence_reports.review_queue"
    db.run(review, "upheld")
    assert db.column(queue) == []
    db.claim("c", "debts", 9000)
    db.run("SELECT credence_sweep()")
    assert db.column(queue) == ["changed"]

    db.run(f"SELECT {forget}")
    assert db.column(queue) == ["indeterminate"]
    db.run(review, "overturned")
    assert db.column(queue) == []
    db.run("SELECT credence_reindex('c')")
    assert db.column(queue) == []
