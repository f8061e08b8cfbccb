"""What an upgrade makes of the ages, preservations and guarded rows that 0.2.0 left."""

import pytest

from support import cases, credence
from support.released import NEWEST, SET_FORMAT

LIST = "SELECT case_id, action FROM ledger.expire(%s, 'too old')"
UNSEEN = "SET session_replication_role = replica"


@pytest.fixture
def db(restored):
    return restored(NEWEST)


def test_a_case_counts_from_its_last_event_only_if_it_is_as_it_was_last_frozen(db):
    frozen = """SELECT case_id FROM ledger.cases, LATERAL (
                    SELECT credence_payload(snapshot_id) - 'meta' - 'host' AS last FROM credence.events
                    WHERE case_id = cases.case_id AND event LIKE 'snapshot.%' ORDER BY seq DESC LIMIT 1) AS frozen
                WHERE case_id NOT IN (SELECT case_id FROM credence.events WHERE event = 'case.erased')
                    AND last = credence_current_payload(case_id, host => 'null')"""
    [first, *others] = db.column(frozen)
    db.claim(first, "late", 1), db.add_case("never frozen"), db.run("SELECT ledger.add_source('letter', 'stray')")
    before = db.one("SELECT clock_timestamp()")
    db.run(SET_FORMAT)
    after = db.one("SELECT clock_timestamp()")
    db.run(SET_FORMAT)
    db.notices.clear()

    in_ledger = set(db.column("SELECT case_id FROM ledger.cases"))
    assert others and in_ledger & set(dict(db.rows(LIST, before))) == set(others)
    assert not any("source" in notice for notice in db.notices)
    assert in_ledger - set(dict(db.rows(LIST, after))) == {"withdrawn"}
    assert any("source" in notice for notice in db.notices)


@pytest.mark.parametrize("was_filled_again", [False, True])
def test_a_case_that_was_cleared_takes_no_writes_and_expires_only_if_it_has_words(db, was_filled_again):
    assert "erased" in db.refuses("55000", "SELECT ledger.apply('withdrawn', 'late', '{}')")
    if was_filled_again:
        db.claim("withdrawn", "late", 1)
    db.run(SET_FORMAT)
    assert "erased" in db.refuses("55000", "SELECT ledger.assert_claim('withdrawn', 'a', 'b', '1')")
    assert ("withdrawn" in dict(db.rows(LIST, "now"))) == was_filled_again


def test_an_earlier_preservation_counts_as_one(db, tmp_path):
    db.run(f"{SET_FORMAT}; SELECT credence_preserve('loan-8', 'court'), credence_unpreserve('loan-8', 'ruled')")
    db.refuses("55000", "SELECT credence_erase('loan-8', 'on request')")
    db.run("SELECT credence_unpreserve('loan-8', 'settled'), credence_erase('loan-8', 'on request')")
    credence("verify", cases.export(db, tmp_path, "loan-8"))


def test_the_upgrade_excuses_the_rows_that_are_there_and_a_repeat_no_others(db):
    copy = "INSERT INTO ledger.decisions (case_id, step, outcome) VALUES ('loan-8', %s, 'approved')"
    bypass = db.connect()
    bypass.run(UNSEEN), bypass.run(copy, "before")
    db.run(SET_FORMAT)
    assert cases.problems(db) == []
    bypass.run(copy, "after"), db.run(SET_FORMAT)
    [(_, problem, detail)] = cases.problems(db)
    assert (problem, '"after"' in detail) == ("decision_not_journalled", True)


def test_a_table_that_the_earlier_release_unguarded_is_verified_again(db):
    db.run("""INSERT INTO credence.lifted_guards (guard_id, decision_table, lifted_by)
              SELECT credence.drop_guard('loans'), 'public.loans', current_user""")
    db.run(SET_FORMAT)
    assert cases.problems(db) == []
    db.run("UPDATE loans SET amount = 1")
    assert {problem for _, problem, _ in cases.problems(db)} == {"decision_changed"}


@pytest.mark.parametrize(("column_type", "is_taken"), [("timestamptz", True), ("text", False)])
def test_a_column_added_at_of_the_users_is_kept(db, column_type, is_taken):
    db.run(f"ALTER TABLE ledger.sources ADD added_at {column_type} DEFAULT '2020-01-01Z'")
    if is_taken:
        db.run(SET_FORMAT)
    else:
        assert "added_at" in db.refuses("55000", SET_FORMAT)
    assert db.one("SELECT bool_and(added_at::timestamptz = '2020-01-01Z') FROM ledger.sources")
