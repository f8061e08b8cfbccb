"""The diff as rows."""

import pytest

from support.loans import PAYSLIP, diff_after, open_loan


@pytest.fixture(autouse=True)
def loan(db):
    open_loan(db)


def rows(db, diff, columns="section, change, subject, key, ref"):
    return db.rows(f"SELECT {columns} FROM credence_diff_rows(%s)", diff)


def test_an_unchanged_case_has_no_rows(db):
    assert rows(db, diff_after(db, "SELECT")) == []


def test_each_change_has_a_row_in_its_section(db):
    db.run("CREATE FUNCTION differ(jsonb, jsonb) RETURNS jsonb RETURN jsonb_build_object('changed', $1 <> $2)")
    db.run("SELECT credence_set_host(NULL, 'differ')")
    before = db.freeze("c", {"model": "m1"}, 1)
    db.run("""
        UPDATE ledger.claims SET value = '31000' WHERE ref = 'income'; SELECT ledger.withdraw_claim('c', 'phone');
        DELETE FROM ledger.evidence; UPDATE ledger.findings SET status = 'resolved';
        UPDATE ledger.obligations SET owed_by = 'applicant'; UPDATE ledger.relations SET ref = 'new';
        UPDATE ledger.cases SET autonomous = true""")
    assert sorted(rows(db, db.diff(before, db.freeze("c", {"model": "m2"}, 2)))) == [
        ("answers", "changed", "applicant", "income", None),
        ("claims", "changed", "applicant", "income", "income"),
        ("claims", "removed", "applicant", "phone", "phone"),
        ("evidence", "removed", "applicant", "income", "income"),
        ("host", "changed", None, None, None),
        ("meta", "changed", None, "model", None),
        ("obligations", "changed", None, None, "sign"),
        ("oversight", "changed", None, None, None),
        ("relations", "added", None, None, "new"),
        ("relations", "removed", None, None, "link"),
        ("sources", "removed", None, None, PAYSLIP),
        ("unknowns", "removed", "property", None, "flood"),
    ]


def test_values_are_exact_and_json_null_is_not_sql_null(db):
    db.run("UPDATE ledger.claims SET value = 'null' WHERE ref = 'income'")
    diff = diff_after(db, "UPDATE ledger.claims SET value = '9007199254740993' WHERE ref = 'income'")
    assert rows(db, diff, "section, before::text, after::text")[0] == ("answers", "null", "9007199254740993")
    added = diff_after(db, "SELECT ledger.assert_claim('c', 'applicant', 'age', 'null')")
    assert rows(db, added, "before IS NULL, after") == [(True, added["added"][0])]


def test_a_hold_placed_and_released_has_a_row(db):
    diff = diff_after(db, "SELECT ledger.release_hold('c', ledger.place_hold('c', 'b', 'r', NULL), 'b')")
    assert rows(db, diff, "section, field, after") == [("oversight", "holdsPlaced", 1)]


def test_each_flag_has_a_row(db):
    nothing_recorded = {"version": 1, "caseId": "c", "claims": []}
    diff = db.one("SELECT credence_diff(%s, %s)", nothing_recorded, nothing_recorded | {"meta": {"n": 1}, "host": 1})
    sections = ["host", "meta", "obligations", "oversight", "relations", "sources", "unknowns"]
    assert sorted(rows(db, diff, "section, change")) == [(section, "indeterminate") for section in sections]
