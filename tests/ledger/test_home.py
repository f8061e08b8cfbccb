"""There is one ready-made ledger, and it works wherever its schema is."""

import pytest

from support import own_tables, psql, record, run
from support.checks import faults

RENAME = 'ALTER SCHEMA ledger RENAME TO "Our beliefs"'
HOME = "SELECT credence.ready_made_ledger()"


def test_the_plain_call_records_a_changed_outcome(db):
    record.guard_approvals(db)
    db.run(record.DECIDE, db.add_case())
    db.run("UPDATE approvals SET outcome = 'declined'")
    assert [content["row"]["outcome"] for content in record.contents(db, "decision.%")] == ["approved", "declined"]


def test_every_function_works_after_the_schema_is_renamed(db):
    db.add_case()
    first = db.one("SELECT ledger.decide('c', 'first', 'approved')")
    db.run(f'{RENAME}; CREATE SCHEMA ledger; SET search_path = "Our beliefs", public')

    assert db.one("SELECT decide('c', 'first', 'approved')") == {**first, "replayed": True}
    claim = db.one("SELECT assert_claim('c', 's', 'k', '1', sources => ARRAY[add_source('payslip', 'file:a.pdf')])")
    assert db.one("SELECT assert_claim('c', 's', 'k', '1', detail => '{\"page\": 2}')") == claim
    assert db.one("SELECT withdraw_claim('c', %s)", claim)
    db.run("""SELECT apply('c', 'read', '{"claims": [{"subject": "s", "key": "k", "value": 2}]}')""")
    hold = db.one("SELECT place_hold('c', 'compliance', 'stop')")
    db.refuses("CR002", "SELECT decide('c', 'second', 'approved')")
    assert db.one("SELECT release_hold('c', %s, 'duty officer')", hold)
    db.run("SELECT decide('c', 'second', 'approved'); SELECT erase_case('c', 'on request')")
    assert (db.column(HOME), faults(db), db.rows("SELECT * FROM credence_verify()")) == (["Our beliefs"], [], [])


def test_a_dump_of_a_renamed_ledger_works(db, empty):
    db.add_case()
    db.run(RENAME)
    psql(empty, input=run("pg_dump", "--no-comments", env=db.env).stdout)
    empty.run("""SELECT "Our beliefs".place_hold('c', 'compliance', 'stop')""")
    assert (empty.column(HOME), empty.one("SELECT held FROM credence_reports.cases")) == (["Our beliefs"], True)


@pytest.mark.parametrize("arguments", ["", "'other'", "format => 2, schema_name => 'other'"])
def test_a_second_ledger_is_refused(db, arguments):
    assert "ledger.cases" in db.refuses("55000", f"SELECT credence_create_ledger({arguments})")
    assert (db.column(HOME), db.one("SELECT to_regnamespace('other')")) == (["ledger"], None)


def test_it_is_refused_beside_tables_of_ones_own(bare, new_role):
    own_tables.create_tables(bare, new_role())
    assert "app.cases" in bare.refuses("55000", "SELECT credence_create_ledger()")
    assert (bare.column(HOME), bare.one("SELECT credence_format()")) == ([], 3)


def test_of_two_calls_at_once_the_second_is_refused(bare):
    with bare.transaction():
        bare.run("SELECT credence_create_ledger()")
        second = bare.connect().start_blocked("SELECT credence_create_ledger('other')")
    assert second.exception(timeout=60).sqlstate == "55000"


def test_a_ledger_that_was_dropped_can_be_created_again(db):
    db.run("SELECT credence_unguard('ledger.decisions'); DROP SCHEMA ledger CASCADE")
    assert db.column(HOME) == []
    db.run("SELECT credence_create_ledger()")
    assert (db.column(HOME), faults(db)) == (["ledger"], [])


def test_the_functions_of_a_ledger_that_was_unbound_never_write_to_its_successor(db):
    db.add_case()
    db.run("SELECT credence_unbind(section) FROM credence.bindings; SELECT credence_create_ledger('next')")
    db.run("INSERT INTO next.cases (case_id) VALUES ('c'); SELECT ledger.assert_claim('c', 's', 'k', '1')")
    assert (db.column(HOME), db.rows("TABLE next.claims")) == (["next"], [])
