"""Decisions against holds and changes made by other connections, at each isolation level."""

import psycopg
import pytest

from support import in_background
from support.loans import (
    APPROVE,
    APPROVE_AS_READ,
    ISOLATION_LEVELS,
    guard_approvals,
    income_in,
    live_hash,
    open_loan,
    set_income,
    stored,
)

at_each_level = pytest.mark.parametrize("isolation", ISOLATION_LEVELS)
# A case's lock row is made on first use, and locking one that does not exist yet would miss the hold.
on_new_and_old_cases = pytest.mark.parametrize("frozen_before", [False, True], ids=["new case", "frozen case"])


@pytest.fixture(autouse=True)
def approvals(db):
    open_loan(db)
    guard_approvals(db)


def begin(db, isolation):
    """Another connection, in a transaction that has already looked at the ledger."""
    other = db.connect()
    other.run(f"BEGIN ISOLATION LEVEL {isolation}; SELECT FROM ledger.holds")
    return other


def refuse_when_held(db):
    db.run("SELECT credence_guard('approvals', on_hold => 'refuse')")


def assert_the_hold_is_not_missed(agent, isolation, decision):
    if isolation == "READ COMMITTED":
        [(snapshot,)] = decision.result(timeout=30)
    else:
        assert getattr(decision.exception(timeout=30), "sqlstate", None) == "40001"
        agent.run(f"ROLLBACK; BEGIN ISOLATION LEVEL {isolation}")
        snapshot = agent.one(APPROVE, "c")
    agent.run("COMMIT")
    assert stored(agent, snapshot)["oversight"]["held"] is True
    assert agent.column("SELECT held FROM credence.decisions") == [True]


@at_each_level
def test_the_record_shows_what_the_agent_saw_not_what_was_in_flight(db, isolation):
    db.run("BEGIN")
    set_income(db, 31000)
    agent = begin(db, isolation)
    snapshot = agent.one(APPROVE_AS_READ, "c", live_hash(agent))
    db.run("COMMIT")
    agent.run("COMMIT")
    assert income_in(db, db.one("SELECT snapshot_id FROM credence.decisions")) == 52000
    assert "52000 → 31000" in db.one("SELECT credence_assess(%s)", snapshot)["reasons"][0]


@at_each_level
@on_new_and_old_cases
def test_a_decision_waits_for_a_hold_in_flight(db, isolation, frozen_before):
    if frozen_before:
        db.freeze()
    agent = begin(db, isolation)
    with db.transaction():
        db.hold()
        decision = agent.start_blocked(APPROVE, "c")
    assert_the_hold_is_not_missed(agent, isolation, decision)


@at_each_level
@on_new_and_old_cases
def test_a_decision_does_not_miss_a_hold_that_just_committed(db, isolation, frozen_before):
    if frozen_before:
        db.freeze()
    agent = begin(db, isolation)
    db.hold()
    assert_the_hold_is_not_missed(agent, isolation, in_background(agent.rows, APPROVE, "c"))


@at_each_level
@pytest.mark.parametrize("decided_before", [False, True])
def test_a_hold_cannot_commit_ahead_of_a_decision_in_flight(db, isolation, decided_before):
    if decided_before:
        db.run(APPROVE, "c")
    agent = begin(db, isolation)
    agent.run(APPROVE, "c")
    hold = db.start_blocked("SELECT ledger.place_hold('c', 'compliance', 'fraud', NULL)")
    agent.run("COMMIT")
    hold.result(timeout=30)
    assert set(db.rows("SELECT held, held_now, verdict FROM credence_assess_decisions()")) == {(False, True, "changed")}


@at_each_level
def test_a_hold_that_rolls_back_lets_the_decision_through(db, isolation):
    refuse_when_held(db)
    agent = begin(db, isolation)
    db.run("BEGIN")
    db.hold()
    decision = agent.start_blocked(APPROVE, "c")
    db.run("ROLLBACK")
    assert decision.result(timeout=30) == [(live_hash(db),)]


@at_each_level
def test_a_decision_recorded_by_hand_does_not_miss_a_hold_in_flight(db, isolation):
    snapshot, agent = db.freeze(), begin(db, isolation)
    with db.transaction():
        db.hold()
        decision = agent.start_blocked("SELECT credence_record_decision(%s, 'elsewhere', %s)", snapshot, {"id": 1})
    assert decision.exception(timeout=30).sqlstate == ("CR001" if isolation == "READ COMMITTED" else "40001")


@at_each_level
def test_no_decision_commits_after_the_hold_however_they_race(db, isolation):
    refuse_when_held(db)

    def decide_until_stopped(agent, case):
        while True:
            try:
                with agent.transaction(isolation):
                    agent.run(APPROVE, case)
            except psycopg.Error as error:
                if error.sqlstate != "40001":
                    return error.sqlstate

    agents, count = [db.connect() for _ in range(3)], "SELECT count(*) FROM approvals"
    for round_number in range(8):
        case = db.add_case(f"race {round_number}")
        deciding = [in_background(decide_until_stopped, agent, case) for agent in agents]
        for _ in range(round_number):
            db.run(APPROVE, case)
        db.hold(case)
        when_held = db.one(count)
        assert [agent.result(timeout=60) for agent in deciding] == ["CR002"] * 3
        assert db.one(count) == when_held
    assert db.rows("SELECT * FROM credence_verify()") == []


def test_refusing_says_who_holds_the_case_and_why(db):
    refuse_when_held(db)
    hold = db.hold(by="compliance", reason="sanctions match")
    error = db.refuses("CR002", APPROVE, "c")
    assert "compliance" in error and "sanctions match" in error
    db.run("SELECT ledger.release_hold('c', %s, 'compliance')", hold)
    assert db.one(APPROVE, "c") == live_hash(db)


def test_oversight_that_is_not_recorded_is_never_taken_for_not_held(db):
    db.run("SELECT credence_unbind('holds'), credence_unbind('blockers')")
    db.run(APPROVE, "c")
    assert db.column("SELECT held FROM credence.decisions") == [None]
    refuse_when_held(db)
    assert "not recorded" in db.refuses("CR002", APPROVE, "c")


def test_deciding_two_cases_in_opposite_orders_deadlocks_and_one_side_wins(db):
    db.add_case("other")
    first, second = begin(db, "READ COMMITTED"), begin(db, "READ COMMITTED")
    first.run(APPROVE, "c")
    second.run(APPROVE, "other")
    crossing = [first.start_blocked(APPROVE, "other"), in_background(second.run, APPROVE, "c")]
    assert {getattr(side.exception(timeout=60), "sqlstate", None) for side in crossing} == {"40P01", None}


@pytest.mark.parametrize("by_hand", [False, True], ids=["guard", "by hand"])
def test_a_decision_sees_a_hold_in_a_table_that_was_bound_while_it_waited(db, by_hand):
    refuse_when_held(db)
    db.run("""CREATE TABLE stops (case_id text, ref text, held_by text, reason text, released boolean);
              CREATE TRIGGER fence AFTER INSERT OR UPDATE OR DELETE ON stops
                  FOR EACH ROW EXECUTE FUNCTION credence_fence('case_id')""")
    record = """SELECT credence_record_decision(%s, 'referrals', '{"id": 1}')"""
    statement, refusal = ((record, db.freeze()), "CR001") if by_hand else ((APPROVE, "c"), "CR002")
    with db.connect() as other, other.transaction():
        other.run("SELECT credence_bind('holds', 'stops')")
        other.run("INSERT INTO stops VALUES ('c', 'h', 'compliance', 'fraud', false)")
        decision = db.start_blocked(*statement)
    assert getattr(decision.exception(timeout=30), "sqlstate", None) == refusal


@at_each_level
@pytest.mark.parametrize(
    ("stop", "refusal"),
    [("SELECT ledger.place_hold('c', 'risk', 'Stop')", "CR002"), ("SELECT credence_preserve('c', 'Dispute')", "55000")],
    ids=["hold", "preservation"],
)
def test_a_deletion_waits_for_what_would_refuse_it(db, isolation, stop, refusal):
    refuse_when_held(db)
    db.run(APPROVE, "c")
    agent = begin(db, isolation)
    with db.transaction():
        db.run(stop)
        deletion = agent.start_blocked("DELETE FROM approvals")
    assert deletion.exception(timeout=30).sqlstate == (refusal if isolation == "READ COMMITTED" else "40001")


@at_each_level
def test_a_decision_that_waits_for_an_overturn_of_another_outcome_is_marked(db, isolation):
    decide = "SELECT ledger.decide('c', %s, %s) -> 'decisionSeq'"
    seq, agent = db.one(decide, "first", "pay"), begin(db, isolation)
    with db.transaction():
        db.run("SELECT credence_review('c', %s, 'overturned')", seq)
        decision = agent.start_blocked(decide, "second", "settle")
    if isolation != "READ COMMITTED":
        assert decision.exception(timeout=30).sqlstate == "40001"
        agent.run(f"ROLLBACK; BEGIN ISOLATION LEVEL {isolation}")
        decision = in_background(agent.rows, decide, "second", "settle")
    decision.result(timeout=30)
    agent.run("COMMIT")
    assert db.column("SELECT mark FROM credence_reports.decisions ORDER BY decision_seq") == [None, "after an overturn"]


@at_each_level
def test_a_blocker_that_passed_no_fence_is_not_missed_by_an_old_snapshot(db, isolation):
    refuse_when_held(db)
    db.run("DROP TRIGGER fence_autonomy ON ledger.blockers")
    agent = begin(db, isolation)
    db.run("INSERT INTO ledger.blockers VALUES ('c', 'unsigned')")
    agent.refuses("CR002" if isolation == "READ COMMITTED" else "40001", APPROVE, "c")
