"""Finding a source by the ref that a person copied."""

import re

import pytest

from support.loans import APPROVE, PAYSLIP, guard_approvals, open_loan

FIND = "SELECT case_id FROM credence_decisions_on_source(%s)"


@pytest.fixture(autouse=True)
def decided(db):
    open_loan(db)
    guard_approvals(db)
    db.run(APPROVE, "c")


def cite(db, case, *source_refs):
    """Decides a new case on sources whose refs are chosen freely."""
    db.run("""CREATE TABLE IF NOT EXISTS citations AS TABLE ledger.bound_evidence;
              SELECT credence_bind('evidence', 'citations')""")
    claim = db.claim(db.add_case(case), "income", 1)
    db.run("INSERT INTO citations SELECT %s, %s, unnest(%s::text[])", case, claim, list(source_refs))
    db.run(APPROVE, case)


def test_the_ref_that_a_diff_prints_finds_the_decision(db):
    before = db.freeze()
    db.run("UPDATE ledger.evidence SET retracted_at = now()")
    unnamed = db.one("SELECT credence_render_diff(credence_diff(%s::text, %s::text) - 'names')", before, db.freeze())
    printed = min(re.findall(r"source:\w+", unnamed), key=len)
    assert printed != PAYSLIP

    for given in printed, printed.upper(), f" {printed}… ", PAYSLIP[7:19], PAYSLIP[7:], PAYSLIP:
        assert db.column(FIND, given) == ["c"], given
    assert db.notices == []


def test_a_prefix_of_two_refs_is_refused(db):
    twin = PAYSLIP[:30] + "0" * 41
    cite(db, "other", twin)
    refusal = db.refuses("22023", FIND, PAYSLIP[:19])
    assert PAYSLIP in refusal and twin in refusal
    assert db.column(FIND, twin[:50]) == ["other"]


def test_a_ref_of_ones_own_is_never_taken_for_the_start_of_another(db):
    cite(db, "short", PAYSLIP[:19], "doc-12")
    assert db.column(FIND, PAYSLIP[:19]) == ["short"]
    assert db.column(FIND, "doc-1") == []


@pytest.mark.parametrize("given", ["source:" + "0" * 64, "source:000000000000", "payslip.pdf", ""])
def test_a_ref_that_no_snapshot_has_gives_a_warning(db, given):
    assert db.column(FIND, given) == []
    assert [notice.startswith("no snapshot has a source") for notice in db.notices] == [True]


def test_a_source_that_was_frozen_but_never_decided_on_gives_none(db):
    later = db.one("SELECT ledger.add_source('letter', 'file:letter.pdf')")
    db.run("INSERT INTO ledger.evidence VALUES ('c', 'phone', %s)", later)
    db.freeze()
    assert db.column(FIND, later) == db.column(FIND, later[:19]) == db.notices == []


def test_another_tenants_source_looks_like_one_that_no_snapshot_has(db, new_role):
    db.run("""ALTER TABLE ledger.cases ENABLE ROW LEVEL SECURITY;
              GRANT USAGE ON SCHEMA ledger TO PUBLIC; GRANT SELECT ON ledger.cases TO PUBLIC""")
    stranger = db.as_role(new_role(), "reader")
    assert stranger.column(FIND, PAYSLIP[:19]) == []
    assert stranger.notices == [f'no snapshot has a source "{PAYSLIP[:19]}"']


def test_each_role_is_warned_of_its_own_erased_decisions_however_many_others_there_are(db, new_role):
    for case in [*(f"other-{n}" for n in range(30)), "own"]:
        db.run(APPROVE, db.add_case(case))
        db.run("SELECT credence_erase(%s, 'too old')", case)
    db.run("""ALTER TABLE ledger.cases ENABLE ROW LEVEL SECURITY;
              CREATE POLICY own ON ledger.cases USING (case_id IN ('c', 'own'));
              GRANT USAGE ON SCHEMA ledger TO PUBLIC; GRANT SELECT ON ledger.cases TO PUBLIC""")
    for asker, count in [(db, "at least 10"), (db.as_role(new_role(), "reader"), "1")]:
        assert asker.column(FIND, PAYSLIP) == ["c"]
        assert asker.notices == [f"{count} other decision(s) may have rested on this source"]
    assert db.one("SELECT count(*) FROM credence_decisions_on_source(%s, true)", PAYSLIP) == 32
