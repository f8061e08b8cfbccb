"""The timeline, the state at a time, and the history of one answer."""

from datetime import timedelta

import pytest

from support.loans import APPROVE, PAYSLIP, guard_approvals, open_loan, set_income

HISTORY = "SELECT seq, status, value, tied FROM credence_history('c', 'applicant', 'income')"


@pytest.fixture
def states(db):
    """The journal: A taken, B taken, a decision on B, A revisited."""
    open_loan(db)
    guard_approvals(db)
    a = db.freeze()
    db.freeze(db.add_case("other"))
    set_income(db, 31000)
    b = db.one(APPROVE, "c")
    set_income(db, 52000)
    db.freeze()
    return a, b


def test_the_timeline_gives_each_row_the_state_frozen_before_it(db, states):
    a, b = states
    assert db.rows("SELECT case_id, snapshot_id, previous_snapshot_id FROM credence.timeline ORDER BY 1, seq")[:4] == [
        ("c", a, None),
        ("c", b, a),
        ("c", b, b),
        ("c", a, b),
    ]
    assert db.one("SELECT previous_snapshot_id FROM credence.timeline WHERE seq = 4") == b
    assert db.one("SELECT previous_snapshot_id FROM credence.timeline WHERE case_id = 'other'") is None


def test_as_of_gives_the_state_last_frozen_at_that_time(db, states):
    a, b = states
    first, second, _, fourth = db.column("SELECT at FROM credence.events WHERE case_id = 'c' ORDER BY seq")
    tick = timedelta(microseconds=1)
    for at, expected in [(first - tick, None), (first, a), (second - tick, a), (second, b), (fourth, a)]:
        assert db.one("SELECT credence_as_of('c', %s)", at) == expected


def test_a_decision_on_an_old_snapshot_is_not_a_freeze_of_it(db, states):
    a, b = states
    db.run("SELECT credence_record_decision(%s, 'elsewhere', %s)", b, {"id": 1})
    assert db.one("SELECT credence_as_of('c', 'infinity')") == db.freeze() == a
    assert [value for _, _, value, _ in db.rows(HISTORY)] == [52000, 31000, 52000]


def test_history_has_a_row_for_each_frozen_change_of_the_answer_and_no_other(db, states):
    for change in [
        "UPDATE ledger.claims SET value = '1' WHERE ref = 'phone'",
        "SELECT ledger.assert_claim('c', 'applicant', 'income', '1', 'assumed')",
        "SELECT ledger.assert_claim('c', 'applicant', 'income', '1', 'reported')",
        "UPDATE ledger.claims SET status = 'verified', value = 'null' WHERE ref = 'income'",
        "UPDATE ledger.claims SET withdrawn_at = now()",
    ]:
        db.run(change)
        db.freeze()
    assert db.rows(HISTORY.replace("value", "value::text"))[:-1] == [
        (1, "reported", "52000", False),
        (2, "reported", "31000", False),
        (4, "reported", "52000", False),
        (7, "reported", "[1, 52000]", True),
        (8, "verified", "null", False),
    ]
    assert db.rows(HISTORY.replace("value", "value::text"))[-1][:3] == (9, None, None)
    places = "SELECT seq, at, snapshot_id FROM "
    assert db.rows(f"{places} credence_history('c', 'applicant', 'income') EXCEPT {places} credence.events") == []


def test_an_answer_that_never_was_has_no_history_and_an_unknown_case_is_an_error(db, states):
    assert db.rows("SELECT * FROM credence_history('c', 'applicant', 'age')") == []
    assert db.one("SELECT credence_as_of(%s, now())", db.add_case("never frozen")) is None
    db.refuses("P0002", "SELECT * FROM credence_history('typo', 'applicant', 'income')")
    db.refuses("P0002", "SELECT credence_as_of('typo', now())")


def test_history_does_not_pass_over_erased_snapshots_unless_told_to(db, states):
    db.run("SELECT credence_erase('c', 'on request')")
    set_income(db, 1)
    db.freeze()
    db.refuses("55000", HISTORY)
    assert db.rows(HISTORY.replace("'income'", "'income', after_seq => 5")) == [(6, "reported", 1, False)]


def test_every_report_works_in_a_read_only_transaction_and_takes_no_transaction_id(db, states):
    a, b = states
    diff = f"credence_diff('{a}', '{b}')"
    reports = [
        f"SELECT * FROM {source}"
        for source in [
            diff,
            f"credence_diff('{b}', credence_current_payload('c'))",
            f"credence_render_diff({diff})",
            f"credence_diff_rows({diff})",
            f"credence_assess('{b}')",
            "credence_assess_decisions()",
            f"credence_decisions_on_source('{PAYSLIP}')",
            "credence.timeline",
            "credence.decisions",
            "credence_as_of('c', now())",
            "credence_history('c', 'applicant', 'income')",
        ]
    ]
    expected = [db.rows(report) for report in reports]
    assert all(expected)
    reader = db.connect()
    with reader.transaction("REPEATABLE READ READ ONLY"):
        assert [reader.rows(report) for report in reports] == expected
        assert reader.one("SELECT pg_current_xact_id_if_assigned()") is None
