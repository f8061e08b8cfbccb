"""Whether decisions stand, and people's reviews of them."""

import pytest

from support import format_1
from support.applications import (
    INCOME,
    approve,
    guard,
    journal,
    last_decision,
    queue,
    review,
    set_up,
    setting,
    standing,
    sweep,
)
from support.cases import META, problems
from support.loans import live_hash, open_loan, set_income
from support.released import SET_FORMAT

REVIEW = "SELECT credence_review(%s, %s, %s, read => %s)"
FLAGS = ["answers_changed", "sources_changed", "unknowns_changed", "oversight_changed", "agent_changed"]


@pytest.fixture
def db(db):
    set_up(db)
    yield db
    assert problems(db) == []


def summary(db):
    row = standing(db)
    return row["verdict"], row["review_verdict"], row["needs_review"]


@pytest.mark.parametrize(
    ("change", "flag", "verdict"),
    [
        ("UPDATE ledger.claims SET value = '1' WHERE ref = 'income'", "answers_changed", "changed"),
        ("UPDATE ledger.evidence SET retracted_at = now()", "sources_changed", "changed"),
        ("UPDATE ledger.findings SET status = 'resolved'", "unknowns_changed", "changed"),
        ("SELECT ledger.place_hold('c', 'compliance', 'fraud')", "oversight_changed", "changed"),
        ("""SELECT credence_snapshot('c', meta => '{"model": "next"}')""", "agent_changed", "stands"),
    ],
)
def test_standing_says_which_part_moved(db, change, flag, verdict):
    approve(db, agent=META)
    assert summary(db) == ("stands", None, False) and not any(standing(db)[name] for name in FLAGS)
    db.run(change)
    row = standing(db)
    assert [name for name in FLAGS if row[name]] == [flag]
    assert (row["verdict"], row["held_now"]) == (verdict, flag == "oversight_changed")
    assert row["needs_review"] == bool(row["reasons"]) == (verdict == "changed")


def test_what_is_not_recorded_or_erased_never_stands(db):
    approve(db)
    db.run("BEGIN; SELECT credence_unbind('findings')")
    assert summary(db) == ("indeterminate", None, True) and standing(db)["unknowns_changed"] is None
    review(db)
    db.run("SELECT credence_bind('findings', 'ledger.bound_findings')")
    assert summary(db) == ("indeterminate", "upheld", True)
    db.run("ROLLBACK; SELECT credence_erase('c', 'asked')")
    db.freeze()
    assert summary(db) == ("indeterminate", None, False)
    review(db, "overturned")
    assert summary(db) == ("indeterminate", "overturned", False)


def test_a_review_does_not_vouch_for_host_state_that_it_did_not_see(db):
    db.run("SELECT credence_record_decision(%s, 'elsewhere', %s)", db.freeze(host={"queue": 1}), {"id": 1})
    review(db)
    assert summary(db) == ("indeterminate", "upheld", True)


def test_an_upheld_decision_is_compared_with_what_the_reviewer_read(db):
    approve(db, agent=META, scope=INCOME)
    set_income(db, 50000)
    receipt = review(db)
    event = journal(db)[-1]
    assert receipt == {"seq": event["seq"], "snapshotId": live_hash(db)}
    assert (event["event"], event["recordedSeq"]) == ("decision.reviewed", last_decision(db))
    assert event["content"] == {"verdict": "upheld", "note": "Looked at it"}
    db.claim("c", "hobby", "chess")
    assert summary(db) == ("stands", "upheld", False) and standing(db)["agent_changed"] is False
    set_income(db, 52000)
    assert summary(db) == ("changed", "upheld", True) and "50000 → 52000" in standing(db)["reasons"][0]


def test_a_decision_under_a_hold_needs_review_though_it_stands(db):
    guard(db, on_hold="record")
    db.hold()
    approve(db)
    assert summary(db) == ("stands", None, True)
    review(db)
    assert summary(db) == ("stands", "upheld", False)
    db.run(*setting(note="amended"))
    assert summary(db) == ("stands", None, True)


def test_the_last_review_counts_and_an_amendment_voids_it(db):
    approve(db)
    set_income(db, 31000)
    for verdict, expected in [("upheld", "stands"), ("overturned", "changed"), ("upheld", "stands")]:
        review(db, verdict)
        assert summary(db) == (expected, verdict, False)
    db.run(*setting(note="amended"))
    assert summary(db) == ("changed", None, True) and standing(db)["reviewed_by"] is None


def test_upholding_needs_the_state_now_whatever_the_scope(db):
    approve(db, scope=INCOME)
    seq, read = last_decision(db), db.freeze()
    db.claim("c", "hobby", "chess")
    assert "chess" in db.refuses("CR001", REVIEW, "c", seq, "upheld", read)
    assert "without meta" in db.refuses("CR001", REVIEW, "c", seq, "upheld", db.freeze(meta=META))
    db.refuses("CR001", REVIEW, "c", seq, "overturned", read)
    for nothing in [None, ""]:
        db.refuses("22023", REVIEW, "c", seq, "upheld", nothing)
    db.run(REVIEW, "c", seq, "overturned", None)


def test_a_review_waits_for_a_hold_and_then_finds_its_read_stale(db):
    approve(db)
    arguments = "c", last_decision(db), "upheld", live_hash(db)
    with db.transaction():
        db.hold()
        attempt = db.connect().start_blocked(REVIEW, *arguments)
    assert attempt.exception(timeout=60).sqlstate == "CR001"


def test_only_a_decision_that_is_in_force_can_be_reviewed(db):
    approve(db)
    first = last_decision(db)
    for sqlstate, case, seq, verdict in [
        ("22023", "c", first, "fine"),
        ("22023", "c", None, "overturned"),
        ("22023", "c", first, None),
        ("P0002", "c", 1, "overturned"),
        ("P0002", "c", -1, "overturned"),
        ("P0002", "missing", first, "overturned"),
    ]:
        db.refuses(sqlstate, REVIEW, case, seq, verdict, None)
    db.run(*setting(status="declined"))
    assert "superseded" in db.refuses("55000", REVIEW, "c", first, "overturned", None)
    db.run("DELETE FROM loans")
    assert "deleted" in db.refuses("55000", REVIEW, "c", last_decision(db), "overturned", None)


def test_a_decision_of_format_1_is_reviewed_only_after_the_upgrade(empty):
    db, overturn = format_1.restore(empty), (REVIEW, "loan-7", 5, "overturned", None)
    assert "credence_set_format(3)" in db.refuses("55000", *overturn)
    db.run(SET_FORMAT)
    db.run(*overturn)
    assert standing(db, "loan-7")["review_verdict"] == "overturned"
    assert problems(db) == []


def test_only_a_reviewer_reviews_and_a_reviewer_does_not_decide(db, new_role):
    approve(db)
    db.run("GRANT USAGE ON SCHEMA ledger TO PUBLIC; GRANT ALL ON ledger.cases, loans TO PUBLIC")
    for level in [None, "reader", "writer", "auditor"]:
        other = db.as_role(new_role(), level)
        other.refuses("42501", REVIEW, "c", last_decision(db), "overturned", None)
        other.refuses("42501", "SELECT credence_sweep()")
    role = new_role()
    reviewer = db.as_role(role, "reviewer")
    review(reviewer)
    assert standing(reviewer)["reviewed_by"] == role
    for sql in ["SELECT credence_snapshot('c')", "SELECT credence_sweep()", "UPDATE loans SET status = 'declined'"]:
        reviewer.refuses("42501", sql)


def test_a_reviewer_sees_and_reviews_only_their_own_cases(db, new_role):
    open_loan(db, "theirs")
    db.run("INSERT INTO loans (id, case_id, status) VALUES (2, 'c', 'approved'), (3, 'theirs', 'approved')")
    db.run(
        """GRANT USAGE ON SCHEMA ledger TO PUBLIC; GRANT SELECT ON ledger.cases TO PUBLIC;
           ALTER TABLE ledger.cases ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON ledger.cases USING (case_id = 'c');
           UPDATE ledger.claims SET value = '1'"""
    )
    reviewer = db.as_role(new_role(), "reviewer")
    assert queue(reviewer) == [("c", "changed")]
    assert sweep(db) == 2
    assert queue(reviewer) == [("c", "changed")]
    assert reviewer.column("SELECT case_id FROM credence_reports.standing") == ["c"]
    reviewer.refuses("P0002", REVIEW, "theirs", last_decision(db, "theirs"), "overturned", None)
    review(reviewer)
    assert (queue(reviewer), queue(db)) == ([], [("theirs", "changed")])
