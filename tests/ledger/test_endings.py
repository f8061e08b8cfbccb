"""When a row of the ready-made ledger ends, and what a claim has when it comes back."""

import pytest

from support.agents import PAYSLIP, apply, claim
from support.checks import faults, only_fault
from support.loans import live, open_loan

ENDS = {
    "claims": "withdrawn_at",
    "evidence": "retracted_at",
    "relations": "withdrawn_at",
    "holds": "released_at",
    "blockers": "cleared_at",
}


def test_an_end_in_the_future_is_refused_but_a_fast_clock_is_not(db):
    open_loan(db)
    db.hold()
    db.run("INSERT INTO ledger.blockers VALUES ('c', 'Identity')")
    db.refuses("22023", "INSERT INTO ledger.blockers VALUES ('c', 'Until Monday', now() + '3 days')")
    for table, column in ENDS.items():
        for future in ["now() + '1 hour'", "'infinity'"]:
            assert column in db.refuses("22023", f"UPDATE ledger.{table} SET {column} = {future}")
        db.run(f"UPDATE ledger.{table} SET {column} = now() + '1 minute'")
    assert faults(db) == []


def test_the_check_names_a_stored_hold_that_ends_next_week_until_the_case_is_held_again(db):
    db.add_case()
    db.run("""BEGIN; SET LOCAL session_replication_role = replica;
              INSERT INTO ledger.holds (case_id, ref, held_by, reason, released_at)
              VALUES ('c', 'h', 'risk', 'Wait', now() + '7 days'); COMMIT""")
    db.run("UPDATE ledger.holds SET released_at = released_at")
    assert "released_at in the future" in only_fault(db, "warning")
    db.hold()
    assert faults(db) == []


ASSERT = "SELECT ledger.assert_claim('c', 'applicant', 'income', '52000'{})"
SCAN = {"kind": "scan", "uri": "file:genuine"}


@pytest.mark.parametrize(
    ("again", "detail", "kinds"),
    [
        (ASSERT.format(""), None, []),
        (ASSERT.format(", sources => ARRAY[ledger.add_source('scan', 'file:genuine')]"), None, ["scan"]),
        (ASSERT.format(", detail => '2'"), 2, []),
        ({}, None, []),
        ({"sources": [SCAN], "detail": 2}, 2, ["scan"]),
        ({"sources": [PAYSLIP]}, None, ["payslip"]),
    ],
)
def test_a_claim_comes_back_with_only_what_it_is_given_now(db, again, detail, kinds):
    first = claim("income", 52000, "verified", detail={"quote": "Forged"}, sources=[PAYSLIP])
    apply(db, "withdraw", {"withdraw": apply(db, "first", {"open": {}, "claims": [first]})["claims"]})
    db.run(again) if isinstance(again, str) else apply(db, "again", {"claims": [claim("income", 52000, **again)]})

    [back] = live(db)["claims"]
    assert (back["status"], back.get("detail")) == ("reported", detail)
    assert db.column("SELECT kind FROM ledger.sources WHERE ref = ANY (%s::text[])", back["sources"]) == kinds
