"""A guard is never replaced, lost or passed by in silence."""

import pytest

from support import psql, run
from support.cases import problems
from support.checks import faults, only_fault
from support.loans import APPROVE, create_approvals, guard_approvals

COLUMNS = "(id int PRIMARY KEY, case_id text, snapshot_id text)"


@pytest.fixture(autouse=True)
def decided(db):
    guard_approvals(db, "refuse")
    db.run(APPROVE, db.add_case("c"))


@pytest.mark.parametrize("column", ["case_column", "snapshot_column"])
def test_a_second_guard_on_other_columns_is_refused(db, column):
    assert "already guarded" in db.refuses("55000", f"SELECT credence_guard('approvals', {column} => 'note')")
    db.hold()
    db.refuses("CR002", APPROVE, "c")


@pytest.mark.parametrize(
    ("made_again", "settle"),
    [
        (False, "credence_unguard_dropped('public.approvals')"),
        (True, "credence_unguard_dropped('approvals')"),
        (True, "credence_unguard('approvals')"),
    ],
)
def test_a_dropped_table_is_reported_until_an_administrator_accepts_the_loss(db, made_again, settle):
    db.run("DROP TABLE approvals")
    if made_again:
        create_approvals(db)
    assert "public.approvals lost its guard" in only_fault(db, "warning")
    assert [problem for _, problem, _ in problems(db)] == ["decision_missing"]

    db.run(f"SELECT {settle}")

    assert faults(db) == problems(db) == []
    assert db.rows("SELECT decision_table, lifted_by FROM credence.lifted_guards") == [("public.approvals", "postgres")]
    assert db.one("SELECT count(*) FROM credence.decisions") == 1


def test_a_table_that_is_restored_with_its_triggers_gets_its_guard_back_from_an_administrator(db):
    dump = run("pg_dump", "--table=approvals", env=db.env).stdout
    db.run("DROP TABLE approvals")
    psql(db, input=dump)
    assert problems(db) == []
    assert "is a copy" in only_fault(db, "warning")

    db.run("SELECT credence_guard('approvals', meta_column => 'agent', on_hold => 'refuse'); DELETE FROM approvals")

    assert faults(db) == problems(db) == []
    assert db.one("SELECT deleted_at IS NOT NULL FROM credence.decisions")


def test_a_new_guard_under_the_old_name_neither_hides_the_loss_nor_is_lifted_with_it(db):
    db.run("DROP TABLE approvals")
    guard_approvals(db)
    db.run(APPROVE, "c")
    assert "lost its guard" in only_fault(db, "warning")

    db.run("SELECT credence_unguard_dropped('approvals')")

    assert faults(db) == problems(db) == []
    db.run("SET session_replication_role = replica; DELETE FROM approvals")
    assert [problem for _, problem, _ in problems(db)] == ["decision_missing"]


def test_only_an_administrator_accepts_a_loss_and_only_a_real_one(db, new_role):
    db.refuses("55000", "SELECT credence_unguard_dropped('approvals')")
    db.refuses("22023", "SELECT credence_unguard_dropped(NULL)")
    db.run("DROP TABLE approvals; GRANT CREATE ON SCHEMA public TO PUBLIC")
    writer = db.as_role(new_role(), "writer")
    create_approvals(writer)

    writer.refuses("42501", "SELECT credence_unguard_dropped('approvals')")
    assert "ask an administrator" in writer.refuses("55000", "SELECT credence_unguard('approvals')")


def test_a_table_made_again_is_reported_even_if_the_first_had_no_decision(db):
    db.run(f"CREATE TABLE grants {COLUMNS}; SELECT credence_guard('grants'); DROP TABLE grants")
    assert faults(db) == []
    db.run(f"CREATE TABLE grants {COLUMNS}")
    assert "public.grants lost its guard" in only_fault(db, "warning")


def test_a_table_that_takes_the_name_of_a_guarded_one_is_reported(db):
    db.run("ALTER TABLE approvals RENAME TO old_approvals")
    assert faults(db) == []
    db.run(f"CREATE TABLE approvals {COLUMNS}")
    assert "former name of public.old_approvals" in only_fault(db, "warning")
    db.run("SELECT credence_guard('approvals')")
    assert faults(db) == []


def test_a_table_that_was_unguarded_first_is_not_missed(db):
    db.run("SELECT credence_unguard('approvals'); DROP TABLE approvals")
    create_approvals(db)
    assert faults(db) == problems(db) == []


@pytest.mark.parametrize("snapshot", ["NULL", "credence_current_hash('c')"])
def test_rows_that_came_in_an_attached_partition_are_reported(db, snapshot):
    db.run(f"""CREATE TABLE grants {COLUMNS} PARTITION BY RANGE (id);
               CREATE TABLE first PARTITION OF grants FOR VALUES FROM (0) TO (10);
               INSERT INTO grants VALUES (1, 'c');
               SELECT credence_guard('grants');
               CREATE TABLE second PARTITION OF grants FOR VALUES FROM (10) TO (20);
               SELECT credence_guard('grants');
               INSERT INTO grants VALUES (2, 'c'), (11, 'c')""")
    assert faults(db) == []

    db.run(f"""CREATE TABLE third {COLUMNS}; INSERT INTO third VALUES (21, 'c', {snapshot});
               ALTER TABLE grants ATTACH PARTITION third FOR VALUES FROM (20) TO (30);
               SELECT credence_guard('grants')""")

    assert only_fault(db, "warning").startswith("public.third joined the guarded table public.grants")


def test_a_later_partition_is_not_blamed_for_older_rows_on_the_same_snapshot(db):
    db.run(f"""CREATE TABLE grants {COLUMNS} PARTITION BY RANGE (id);
               CREATE TABLE first PARTITION OF grants FOR VALUES FROM (0) TO (10);
               INSERT INTO grants VALUES (1, 'c', credence_current_hash('c'));
               SELECT credence_guard('grants');
               CREATE TABLE second PARTITION OF grants FOR VALUES FROM (10) TO (20);
               SELECT credence_guard('grants');
               INSERT INTO grants VALUES (11, 'c')""")
    assert faults(db) == []
