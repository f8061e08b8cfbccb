"""A STABLE function does not see what the statement that calls it writes."""

import pytest

from support.loans import APPROVE, guard_approvals, live_hash, open_loan


@pytest.fixture(autouse=True)
def snapshot(db):
    open_loan(db)
    db.claim("c", "age", 40)
    guard_approvals(db)
    return db.one(APPROVE, "c")


def test_a_compare_and_set_on_the_live_hash_updates_every_row(db, snapshot):
    update = "UPDATE ledger.claims SET status = 'verified' WHERE credence_current_hash(case_id) = %s"
    assert db.run(update, snapshot).rowcount == 3
    assert db.run(update, snapshot).rowcount == 0


@pytest.mark.parametrize(
    "read",
    [
        "credence_current_hash(case_id)",
        "credence_current_payload(case_id)",
        "credence_assess(credence_as_of(case_id, 'infinity'))",
        "ARRAY(SELECT credence_assess_decisions(case_id))",
    ],
)
def test_a_statement_that_writes_the_ledger_reads_it_as_it_was(db, read):
    before = db.one(f"SELECT ({read})::text FROM ledger.cases")
    assert db.column(f"UPDATE ledger.claims SET status = 'verified' RETURNING ({read})::text") == [before] * 3
    assert db.one(f"SELECT ({read})::text FROM ledger.cases") != before


@pytest.mark.parametrize(
    "read",
    [
        "credence_as_of(case_id, 'infinity')",
        "ARRAY(SELECT credence_history(case_id, 'applicant', 'income'))",
        "ARRAY(SELECT credence_export(case_id))",
        "credence_digest(case_id) -> 'heads'",
    ],
)
def test_a_statement_that_freezes_reads_the_journal_as_it_was(db, read):
    db.run("UPDATE ledger.claims SET status = 'verified'")
    before = db.one(f"SELECT ({read})::text FROM ledger.cases")
    assert db.one(f"INSERT INTO approvals (case_id) VALUES ('c') RETURNING ({read})::text") == before
    assert db.one(f"SELECT ({read})::text FROM ledger.cases") != before


def test_the_next_statement_of_a_function_sees_the_write(db, snapshot):
    db.run("""CREATE FUNCTION verify_all() RETURNS text LANGUAGE plpgsql AS $$ BEGIN
                  UPDATE ledger.claims SET status = 'verified';
                  RETURN credence_current_hash('c');
              END $$""")
    assert db.one("SELECT verify_all()") == live_hash(db) != snapshot


def test_a_guard_sees_the_rows_of_a_data_modifying_cte_that_were_read_before_its_own(db, snapshot):
    frozen = db.one("""WITH change AS (UPDATE ledger.claims SET value = '0' WHERE ref = 'income' RETURNING case_id)
                       INSERT INTO approvals (case_id) SELECT case_id FROM change RETURNING snapshot_id""")
    assert frozen == live_hash(db) != snapshot
