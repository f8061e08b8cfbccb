"""Whether one decision still stands."""

import pytest

from support import Jsonb
from support.loans import NO_SUCH_ID, events, live_hash, open_loan, set_income

INCOME = [{"subject": "applicant", "key": "income"}]


@pytest.fixture
def snapshot(db):
    open_loan(db)
    return db.freeze()


def assess(db, snapshot, **options):
    named = "".join(f", {name} => %s" for name in options)
    return db.one(f"SELECT credence_assess(%s{named})", snapshot, *map(Jsonb, options.values()))


def test_a_decision_stands_while_nothing_moves(db, snapshot):
    expected = {"verdict": "stands", "held": False, "reasons": [], "notCompared": []}
    assert assess(db, snapshot.upper()) == expected | {"diff": db.diff(snapshot, snapshot)}


def test_a_change_is_told_in_words_and_nothing_is_written(db, snapshot):
    set_income(db, 31000)
    with db.transaction():
        assessment = assess(db, snapshot)
        assert db.one("SELECT pg_current_xact_id_if_assigned()") is None
    assert (assessment["verdict"], events(db)) == ("changed", ["snapshot.taken"])
    assert "applicant / income: 52000 → 31000" in assessment["reasons"][0]
    assert assessment["diff"] == db.diff(snapshot, db.freeze())


def test_held_is_the_live_value_and_null_where_oversight_is_not_recorded(db, snapshot):
    db.hold()
    assert [assess(db, snapshot)[field] for field in ["verdict", "held"]] == ["changed", True]
    assert [assess(db, db.freeze())[field] for field in ["verdict", "held"]] == ["stands", True]
    db.run("SELECT credence_unbind('holds'), credence_unbind('blockers')")
    unknown = assess(db, snapshot)
    assert (unknown["verdict"], unknown["held"], unknown["notCompared"]) == ("indeterminate", None, ["oversight"])


def test_meta_is_compared_only_when_given(db, snapshot):
    with_meta = db.freeze(meta={"model": "m1"})
    left_out = assess(db, with_meta)
    assert (left_out["verdict"], left_out["notCompared"]) == ("stands", ["meta"])
    assert assess(db, with_meta, meta={"model": "m1"})["notCompared"] == []
    assert assess(db, with_meta, meta={"model": "m2"})["verdict"] == "changed"
    assert assess(db, snapshot, meta={"model": "m1"})["verdict"] == "indeterminate"


def test_host_state_is_never_left_out(db, snapshot):
    with_host = db.freeze(host={"rate": 4})
    assert assess(db, with_host)["verdict"] == assess(db, with_host, host={"rate": 4})["verdict"] == "indeterminate"


def test_a_scope_counts_only_what_may_bear_on_it(db, snapshot):
    finding = "INSERT INTO ledger.findings (case_id, summary, subject, key) VALUES ('c', '?', {})"
    for change, verdict in {
        "UPDATE ledger.claims SET value = '1' WHERE ref = 'phone'": "stands",
        "UPDATE ledger.obligations SET status = 'met'": "stands",
        "DELETE FROM ledger.relations": "changed",
        "INSERT INTO ledger.relations VALUES ('c', 'new', 'contradicts', 'income', 'phone')": "changed",
        "INSERT INTO ledger.relations VALUES ('c', 'new', 'contradicts', 'phone', 'phone')": "stands",
        "UPDATE ledger.findings SET status = 'resolved'": "stands",
        finding.format("'applicant', 'phone'"): "stands",
        finding.format("'applicant', 'income'"): "changed",
        finding.format("NULL, NULL"): "changed",
        "UPDATE ledger.claims SET status = 'verified' WHERE ref = 'income'": "changed",
        "UPDATE ledger.claims SET subject = 'guarantor' WHERE ref = 'income'": "changed",
        "UPDATE ledger.evidence SET retracted_at = now()": "changed",
        "UPDATE ledger.cases SET autonomous = false": "changed",
        "SELECT ledger.place_hold('c', 'compliance', 'fraud', NULL)": "changed",
        "SELECT credence_unbind('evidence')": "indeterminate",
    }.items():
        db.run(f"BEGIN; {change}")
        assessment = assess(db, snapshot, scope=INCOME)
        assert assessment["verdict"] == verdict, change
        assert {"obligations", "relations outside the scope"} <= set(assessment["notCompared"])
        assert assessment["diff"]["to"] == live_hash(db) != snapshot
        db.run("ROLLBACK")


def test_an_entry_without_a_key_covers_its_whole_subject(db, snapshot):
    db.claim("c", "age", 40)
    assert assess(db, snapshot, scope=[{"subject": "applicant"}])["verdict"] == "changed"
    assert assess(db, snapshot, scope=[{"subject": "property"}])["verdict"] == "stands"


def test_an_entry_that_matches_nothing_is_indeterminate_unless_something_changed(db, snapshot):
    scope = [*INCOME, {"subject": "applicant", "key": "incmoe"}]
    typo = assess(db, snapshot, scope=scope)
    assert typo["verdict"] == "indeterminate" and "incmoe" in typo["reasons"][0]
    set_income(db, 31000)
    assert assess(db, snapshot, scope=scope)["verdict"] == "changed"


def test_a_malformed_scope_is_refused(db, snapshot):
    for scope in [[], {}, INCOME[0], ["applicant"], [{"key": "income"}], [{"subject": "applicant", "keys": "income"}]]:
        assert "scope" in db.refuses("22023", "SELECT credence_assess(%s, scope => %s)", snapshot, Jsonb(scope))


def test_an_unknown_or_erased_snapshot_or_a_deleted_case_is_an_error(db, snapshot):
    erased = db.freeze(db.add_case("other"))
    db.run("SELECT credence_erase('other', 'on request'); DELETE FROM ledger.cases WHERE case_id = 'c'")
    for sqlstate, asked in [("P0002", NO_SUCH_ID), ("55000", erased), ("P0002", snapshot)]:
        db.refuses(sqlstate, "SELECT credence_assess(%s)", asked)
