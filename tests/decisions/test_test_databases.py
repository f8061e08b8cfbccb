"""A database for an application's tests can be emptied, and no other can."""

import pytest

from support import Client, psql, run
from support.applications import approve, kinds, set_up, sweep
from support.cases import problems
from support.checks import faults
from support.loans import open_loan

RESET = "SELECT credence_reset_test_database()"


@pytest.fixture
def writer(db, new_role):
    db.run("GRANT USAGE ON SCHEMA ledger TO PUBLIC; GRANT ALL ON ALL TABLES IN SCHEMA ledger TO PUBLIC")
    db.run("ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC")
    return db.as_role(new_role(), "writer")


def assert_protected(db):
    for sql in ["TRUNCATE loans", "TRUNCATE credence.events", RESET, "SELECT credence.empty_test_store()"]:
        db.refuses("55000", sql)
    assert kinds(db) == ["decision.recorded"]


def test_once_an_administrator_has_marked_it_a_writer_empties_it(db, writer, new_role):
    assert "administrator" in writer.refuses("42501", RESET)
    writer.refuses("55000", "SELECT credence.empty_test_store()")
    set_up(db)
    db.run(RESET)
    assert "test database" in faults(db)[0][1]
    reader = db.as_role(new_role(), "reader")
    for resetting in [writer, db]:
        approve(writer)
        db.hold()
        sweep(db)
        reader.refuses("42501", RESET)
        reader.refuses("42501", "SELECT credence.empty_test_store()")
        resetting.run(RESET)
        assert db.rows("TABLE credence.events") == db.rows("TABLE credence_reports.review_queue") == []
        open_loan(writer)
        writer.run("INSERT INTO loans (id) VALUES (1)")
    assert problems(db) == []


def test_a_database_that_has_a_record_cannot_be_marked(db):
    set_up(db)
    late = db.connect()
    late.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM loans")
    approve(db)
    late.refuses("55000", RESET)
    assert_protected(db)


def test_the_mark_follows_neither_a_dump_nor_another_name(db, empty, admin):
    db.run(RESET)
    set_up(db)
    approve(db)
    psql(empty, input=run("pg_dump", env=db.env).stdout)
    assert_protected(empty)

    db.close()
    admin.run(f"ALTER DATABASE {db.name} RENAME TO contest")
    try:
        with Client("contest") as renamed:
            assert_protected(renamed)
    finally:
        admin.run(f"ALTER DATABASE contest RENAME TO {db.name}")
