"""Users' triggers and migrations that change decided rows: nothing gets past the guard, and nothing alarms falsely."""

import pytest

from support.applications import AMENDED, COLUMNS, INCOME, RECORDED, approve, guard, journal, kinds, set_up, setting
from support.cases import problems
from support.checks import faults
from support.loans import live_hash, set_income


@pytest.fixture
def db(db):
    set_up(db)
    return db


def add_trigger(db, name, timing, body):
    """Triggers fire in the byte order of their names: "A" before the guard's record, and "zzz" after its freeze."""
    db.run(
        f"""CREATE OR REPLACE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; RETURN NEW; END $$;
            CREATE OR REPLACE TRIGGER "{name}" {timing} UPDATE ON loans FOR EACH ROW WHEN (pg_trigger_depth() = 0)
            EXECUTE FUNCTION meddle()"""
    )


@pytest.mark.parametrize("name", ["A", "later"])
def test_a_trigger_that_edits_the_row_again_amends_it(db, name):
    add_trigger(db, name, "AFTER", "UPDATE loans SET note = note || '!'")
    approve(db)
    db.run(*setting(note="edited"))
    assert kinds(db)[:2] == [RECORDED, AMENDED] and journal(db)[-1]["content"]["row"]["note"] == "edited!"
    assert problems(db) == []


@pytest.mark.parametrize("name", ["A", "later"])
def test_a_trigger_that_deletes_the_row_leaves_a_deleted_decision(db, name):
    add_trigger(db, name, "AFTER", "DELETE FROM loans")
    approve(db)
    assert kinds(db) == [RECORDED, "decision.deleted"] and problems(db) == []


@pytest.mark.parametrize("name", ["A", "later"])
def test_a_trigger_cannot_move_a_fresh_decision_to_a_held_case_or_other_grounds(db, name):
    db.hold(db.add_case("held"))
    for change in ["case_id = 'held'", "id = 2", "scope = '[]'", "snapshot_id = repeat('0', 64)"]:
        add_trigger(db, name, "AFTER", f"UPDATE loans SET {change}")
        db.refuses("55000", *setting(status="approved"))


def test_a_trigger_after_the_freeze_cannot_make_or_redirect_a_decision(db):
    db.hold(db.add_case("held"))
    db.run("INSERT INTO loans (id, case_id) VALUES (2, 'held')")
    add_trigger(db, "zzz", "BEFORE", "NEW.status := 'approved'")
    db.refuses("55000", *setting(2, note="harmless", snapshot_id=db.freeze("held")))
    for change in ["NEW.case_id := 'held'", "NEW.scope := '[]'", "NEW.agent := '{}'"]:
        add_trigger(db, "zzz", "BEFORE", change)
        db.refuses("55000", *setting(status="approved"))


def test_a_cascade_decides_in_the_name_of_the_role_that_started_it(db, new_role):
    db.run(
        """CREATE TABLE verdicts (id int, status text, PRIMARY KEY (id, status));
           INSERT INTO verdicts VALUES (1, 'pending'); GRANT ALL ON verdicts, ledger.cases TO PUBLIC;
           ALTER TABLE loans ADD FOREIGN KEY (id, status) REFERENCES verdicts ON UPDATE CASCADE"""
    )
    role = new_role()
    db.as_role(role, "writer").run("UPDATE verdicts SET status = 'approved'")
    assert journal(db)[0]["actor"] == role


def test_a_decided_row_cannot_move_between_partitions_and_pending_ones_raise_no_warning(db):
    db.run("SELECT credence_unguard('loans'); DROP TABLE loans")
    db.run(f"CREATE TABLE loans ({COLUMNS}, PRIMARY KEY (id)) PARTITION BY RANGE (id)")
    guard(db)
    db.run(
        "CREATE TABLE low PARTITION OF loans FOR VALUES FROM (0) TO (10); CREATE TABLE rest PARTITION OF loans DEFAULT"
    )
    guard(db)
    db.run("INSERT INTO loans (id, status) VALUES (1, 'approved'), (2, 'pending'), (3, 'pending')")
    db.refuses("55000", *setting(id=11))
    db.refuses("55000", *setting(id=11, status="declined"))
    db.run(*setting(2, id=12))
    assert kinds(db) == [RECORDED] and problems(db) == faults(db) == []


def test_migrations_raise_no_alarm(db):
    db.run("ALTER TABLE loans ADD amount numeric(9, 2) DEFAULT 10.55, ADD due timestamptz DEFAULT now(), ADD rate real")
    approve(db, rate=0.1)
    for migration in [
        "ALTER TABLE loans ADD region text DEFAULT 'north'",
        "ALTER TABLE loans ALTER amount TYPE numeric(9, 0)",
        "ALTER TABLE loans ALTER rate TYPE double precision",
        "ALTER TABLE loans DROP note",
        "ALTER TABLE loans ADD note text",
        "ALTER TABLE loans RENAME number TO reference",
        "ALTER TABLE loans RENAME region TO area",
        "ALTER TABLE loans ALTER id TYPE text",
        "SET TimeZone = 'Asia/Tokyo'; SET extra_float_digits = -3",
        "UPDATE loans SET amount = 12",
        "VACUUM FULL loans",
    ]:
        db.run(migration)
        assert problems(db) == [], migration


def test_a_row_that_left_the_outcomes_is_still_followed_when_its_key_gets_another_type(db):
    approve(db)
    db.run(*setting(status="pending"))
    db.run("ALTER TABLE loans ALTER id TYPE text")
    set_income(db, 31000)
    db.refuses("55000", "UPDATE loans SET case_id = 'other'")
    assert db.one("UPDATE loans SET status = 'approved' RETURNING snapshot_id") == live_hash(db)
    assert problems(db) == []


def test_a_new_outcome_raises_no_alarm_over_rows_that_had_that_value(db):
    approve(db)
    db.run(*setting(status="referred"))
    guard(db, outcomes=["approved", "declined", "referred"])
    assert problems(db) == []


def test_an_edit_behind_the_guards_back_is_reported(db):
    approve(db)
    unguarded = db.connect()
    unguarded.run("SET session_replication_role = replica")
    unguarded.run(*setting(note="forged"))
    [(_, problem, detail)] = problems(db)
    assert problem == "decision_changed" and "note" in detail

    unguarded.run(*setting(note=""))
    db.run(*setting(status="pending"))
    unguarded.run(*setting(status="approved"))
    [(_, problem, detail)] = problems(db)
    assert problem == "decision_changed" and "outcome again" in detail


def test_the_outcome_and_the_scope_are_verified_though_they_are_not_recorded_columns(db):
    db.run("CREATE EXTENSION citext; ALTER TABLE loans ALTER status TYPE citext")
    guard(db, record_columns=["note"])
    approve(db, scope=INCOME)
    db.run(*setting(status="APPROVED", note="amended"))
    assert problems(db) == []
    for column, value in [("status", "declined"), ("status", None), ("scope", None)]:
        db.run("BEGIN; SET LOCAL session_replication_role = replica")
        db.run(*setting(**{column: value}))
        [(_, problem, detail)] = problems(db)
        assert problem == "decision_changed" and column in detail
        db.run("ROLLBACK")

    db.run("ALTER TABLE loans ADD grounds jsonb, ALTER status TYPE text")
    guard(db, record_columns=["note"], scope_column="grounds")
    assert problems(db) == []


def test_an_erased_decisions_row_is_not_stored_again_by_an_amendment(db):
    approve(db, note="private")
    db.run("SELECT credence_erase('c', 'asked')")
    db.run(*setting(number="n2"))
    assert [(event["event"], event["content"]) for event in journal(db)] == [(RECORDED, None), (AMENDED, None)]
    assert problems(db) == []


def test_a_key_may_be_a_domain_over_an_enum(db):
    db.run("SELECT credence_unguard('loans'); DROP TABLE loans")
    db.run("CREATE TYPE stage AS ENUM ('offer'); CREATE DOMAIN known_stage AS stage")
    db.run(f"CREATE TABLE loans ({COLUMNS}, stage known_stage DEFAULT 'offer', PRIMARY KEY (id, stage))")
    guard(db)
    db.run("INSERT INTO loans (id) VALUES (1)")
    add_trigger(db, "A", "AFTER", "UPDATE loans SET note = 'edited'")
    approve(db)
    assert kinds(db) == [RECORDED, AMENDED] and problems(db) == []
