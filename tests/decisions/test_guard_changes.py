"""A guard through changes to its table, and copies of its triggers elsewhere."""

import pytest

from support.loans import APPROVE, events, guard_approvals, open_loan

VERIFY = "SELECT problem FROM credence_verify()"
LIVE = "SELECT decision_key FROM credence.decisions WHERE deleted_at IS NULL"
PARTITIONED = """CREATE TABLE parts (id int PRIMARY KEY, case_id text, snapshot_id text) PARTITION BY RANGE (id);
                 CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (10)"""


@pytest.fixture(autouse=True)
def loan(db):
    open_loan(db)
    guard_approvals(db)


def test_a_row_deleted_by_a_later_row_of_its_statement_is_recorded_and_deleted(db):
    db.run("""CREATE FUNCTION latest_wins() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                  DELETE FROM approvals WHERE case_id = NEW.case_id; RETURN NEW; END $$;
              CREATE TRIGGER latest_wins BEFORE INSERT ON approvals FOR EACH ROW EXECUTE FUNCTION latest_wins();
              INSERT INTO approvals (case_id) VALUES ('c'), ('c')""")
    assert events(db)[1:] == ["decision.recorded", "decision.deleted", "decision.recorded"]
    assert db.column(LIVE) == [{"id": 2}]
    assert db.column(VERIFY) == []


def test_a_row_from_before_the_guard_does_not_take_its_successor_with_it(db):
    db.run("SELECT credence_unguard('approvals')")
    db.run("INSERT INTO approvals VALUES (1, 'c', %s)", db.freeze())
    db.run("SELECT credence_guard('approvals'); DELETE FROM approvals; INSERT INTO approvals VALUES (1, 'c')")
    assert db.column(LIVE) == [{"id": 1}]


@pytest.mark.parametrize("text", ["0", "old"])
def test_a_snapshot_column_that_holds_no_hash_is_refused_only_if_the_row_goes_in(db, text):
    db.run(APPROVE, "c")
    db.run("INSERT INTO approvals VALUES (1, 'c', %s) ON CONFLICT DO NOTHING", text)
    assert f'"{text}" is not the hash' in db.refuses("CR001", "INSERT INTO approvals VALUES (2, 'c', %s)", text)


def test_a_changed_key_needs_an_unguard_first(db):
    db.run("ALTER TABLE approvals RENAME id TO number")
    assert "by (id)" in db.refuses("55000", "SELECT credence_guard('approvals')")
    db.run("SELECT credence_unguard('approvals'); SELECT credence_guard('approvals')")
    db.run(APPROVE, "c")
    assert db.column(LIVE) == [{"number": 1}]


@pytest.mark.parametrize(("first", "second"), [("parts", "low"), ("low", "parts")])
def test_a_partition_and_its_parent_are_not_both_guarded(db, first, second):
    db.run(f"{PARTITIONED}; SELECT credence_guard('{first}')")
    assert f"{first}, which is guarded" in db.refuses("55000", f"SELECT credence_guard('{second}')")


def test_a_partition_is_freed_only_once_it_is_detached(db):
    db.run(f"{PARTITIONED}; SELECT credence_guard('parts')")
    assert "through its parent" in db.refuses("55000", "SELECT credence_unguard('low')")
    db.run("ALTER TABLE parts DETACH PARTITION low; SELECT credence_unguard('low'); TRUNCATE low")
    assert "not guarded" in db.refuses("55000", "SELECT credence_unguard('low')")


def test_a_child_by_inheritance_is_reported_until_it_is_guarded(db):
    db.run("CREATE TABLE child (PRIMARY KEY (id)) INHERITS (approvals)")
    assert "child, which inherits" in db.one("SELECT problem FROM credence_check()")
    db.run("SELECT credence_guard('child')")
    assert db.rows("SELECT * FROM credence_check()") == []


def copy_guard(db, kind=""):
    """A table with the rows and the guard's triggers of `approvals`."""
    db.run(f"CREATE {kind} TABLE copy AS TABLE approvals")
    for trigger in db.column("SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = 'approvals'::regclass"):
        db.run(trigger.replace("public.approvals", "copy"))


@pytest.mark.parametrize(("kind", "sqlstate"), [("", "55000"), ("TEMP", "39P01")])
def test_a_copy_of_a_guard_neither_deletes_its_decisions_nor_lifts_it(db, kind, sqlstate):
    db.run(APPROVE, "c")
    copy_guard(db, kind)
    db.refuses(sqlstate, "DELETE FROM copy")
    assert db.column(VERIFY) == []
    db.run("SELECT credence_unguard('copy'); DROP TABLE approvals CASCADE")
    assert db.column(VERIFY) == ["decision_missing"]


def test_a_deletion_from_a_renamed_table_is_journalled(db):
    db.run(APPROVE, "c")
    db.run("ALTER TABLE approvals RENAME TO grants; DELETE FROM grants")
    assert db.column(LIVE) == db.column(VERIFY) == []


def test_a_snapshot_from_before_a_released_hold_is_not_recorded_as_a_decision(db):
    before = db.freeze()
    db.run("SELECT ledger.release_hold('c', %s, 'compliance')", db.hold())
    assert "released since" in db.refuses("CR001", "SELECT credence_record_decision(%s, 't', '{\"id\": 1}')", before)
