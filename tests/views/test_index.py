"""What is kept for the views goes with its case, is verified, and is filled in for the history of 0.1.0."""

import pytest

from support import cases
from support.damage import for_a_moment, found, rechain
from support.released import SET_FORMAT, with_released_dump
from support.views import VIEWS, assert_views_follow_the_record, read_all

TABLES = ["decision_facts", "cited_sources", "standings", "unswept", "feed"]
UNINDEXED = "SELECT count(*) FROM credence.heads WHERE NOT is_indexed"
SOURCE = "credence_source_ref('payslip', 'file:payslip-march.pdf')"


def test_an_erasure_leaves_no_word_in_the_index_or_its_statistics(db):
    db.run("""CREATE TABLE verdicts (id int PRIMARY KEY, case_id text, outcome text, meta jsonb, snapshot_id text);
               SELECT credence_guard('verdicts', on_hold => 'record');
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
        "UPDATE credence.heads SET is_indexed = false WHERE case_id = 'c'",
    ],
)
def test_verify_finds_a_damaged_index_and_reindex_mends_it(loans, damage):
    with for_a_moment(loans, damage):
        assert list(found(loans)) == ["index_damaged"]
        assert loans.one("SELECT credence_reindex('c')") == 1
        assert found(loans) == {}
        assert_views_follow_the_record(loans)


def assert_old_history_is_shown(db):
    shown = assert_views_follow_the_record(db)
    assert [len(shown[view]) for view in ["decisions", "standing", "review_queue"]] == [4, 3, 1]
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


def assert_nothing_is_answered_from_the_index(db, remedy):
    sources = [f"credence_reports.{view}" for view in VIEWS if view not in ("cases", "answers", "feed")]
    for source in sources:
        assert remedy in db.refuses("55000", f"SELECT * FROM {source}"), source


def test_the_upgrade_indexes_old_history_for_the_roles_that_were_there(new_server):
    db = with_released_dump(new_server(), "CREATE EXTENSION credence_snapshots VERSION '0.1.0'")
    db.run("ALTER EXTENSION credence_snapshots UPDATE")
    db.run(SET_FORMAT)
    assert db.one(UNINDEXED) == 0
    assert_old_history_is_shown(db)


def test_an_old_dump_is_shown_only_once_it_is_upgraded(new_server):
    db = with_released_dump(new_server(), "CREATE EXTENSION credence_snapshots")
    assert db.one(UNINDEXED) == 4
    for reader in db, db.connect("underwriting"):
        assert_nothing_is_answered_from_the_index(reader, "credence_set_format(3)")

    db.run(SET_FORMAT)

    assert db.one(UNINDEXED) == db.one("SELECT credence_reindex()") == 0
    assert_old_history_is_shown(db)


@pytest.mark.parametrize("mend", ["credence_reindex()", "credence_sweep()", "credence_snapshot('c')"])
def test_a_journal_that_was_changed_by_hand_is_shown_only_once_it_is_indexed_again(loans, readers, mend):
    loans.run("""SET session_replication_role = replica;
                 UPDATE credence.events SET actor = 'mended' WHERE case_id = 'c' AND event = 'decision.recorded'""")
    rechain(loans)
    loans.run("RESET session_replication_role")
    assert loans.one(UNINDEXED) == 1
    for reader in readers.tenant, readers.auditor:
        assert_nothing_is_answered_from_the_index(reader, "credence_reindex()")

    loans.run(f"SELECT {mend}")

    assert loans.one(UNINDEXED) == 0
    assert_views_follow_the_record(loans)
    assert readers.tenant.column("SELECT decided_by FROM credence_reports.decisions") == ["mended"] * 3
    assert cases.problems(loans) == []


def test_a_view_answers_in_the_statement_that_built_the_index(loans):
    loans.run("SELECT credence.forget_index(case_id) FROM ledger.cases; UPDATE credence.heads SET is_indexed = false")
    loans.run("""DO $$ BEGIN
                     PERFORM credence_reindex();
                     ASSERT EXISTS (TABLE credence_reports.decisions) AND EXISTS (TABLE credence_reports.standing);
                 END $$""")


def test_a_decision_that_changed_after_its_review_stays_queued_when_the_sweeps_result_is_deleted(db):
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

    db.run("SELECT credence_reindex('c')")
    assert db.column(queue) == ["changed"]
    db.run(review, "overturned")
    assert db.column(queue) == []
    db.run("SELECT credence_reindex('c')")
    assert db.column(queue) == []
