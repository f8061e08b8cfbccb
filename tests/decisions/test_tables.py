"""The guard on tables of every shape, and a hand-written trigger in its place."""

import uuid

import psycopg
import pytest

from support.loans import (
    APPROVE,
    NO_SUCH_ID,
    create_approvals,
    events,
    guard_approvals,
    live_hash,
    open_loan,
    set_income,
)

DECISIONS = "SELECT decision_table, decision_key, snapshot_id FROM credence.decisions ORDER BY decided_at"


@pytest.fixture(autouse=True)
def loan(db):
    open_loan(db)


def test_odd_identifiers_and_a_composite_key(db):
    table = '"Odd; schema"."it\'s a ""table"""'
    db.run(f"""CREATE SCHEMA "Odd; schema";
               CREATE TABLE {table} (gone int, "select" int, "Case Id" text, "snap'é" varchar(64), "a""b" json,
                                     PRIMARY KEY ("Case Id", "select") INCLUDE ("snap'é"));
               ALTER TABLE {table} DROP gone""")
    db.run("SELECT credence_guard(%s::regclass, 'Case Id', 'snap''é', 'a\"b')", table)
    snapshot = db.one(f"INSERT INTO {table} VALUES (7, 'c', NULL, '{{\"n\": 1}}') RETURNING \"snap'é\"")
    assert snapshot == db.freeze(meta={"n": 1})
    assert db.rows(DECISIONS) == [(table, {"Case Id": "c", "select": 7}, snapshot)]
    db.refuses("55000", f'UPDATE {table} SET "select" = 8')


@pytest.mark.parametrize(("kind", "case"), [("uuid", str(uuid.UUID(int=7 << 100))), ("bigint", 2**53 + 1)])
def test_a_uuid_or_bigint_case_column(db, kind, case):
    db.add_case(str(case))
    db.run(f"CREATE TABLE t (case_id {kind} PRIMARY KEY, snapshot_id text); SELECT credence_guard('t')")
    db.run("INSERT INTO t VALUES (%s)", case)
    assert db.rows(DECISIONS) == [("public.t", {"case_id": case}, live_hash(db, str(case)))]


def test_a_key_is_the_same_under_any_time_zone(db):
    db.run("CREATE TABLE t (at timestamptz PRIMARY KEY, case_id text, snapshot_id text); SELECT credence_guard('t')")
    db.run("SET TimeZone = 'Asia/Tokyo'; INSERT INTO t VALUES ('2027-01-31 09:00+00', 'c')")
    db.run("SET TimeZone = 'America/Lima'; DELETE FROM t")
    assert db.rows("SELECT decision_key, deleted_at IS NOT NULL FROM credence.decisions") == [
        ({"at": "2027-01-31T09:00:00+00:00"}, True)
    ]


def test_a_partitioned_table_with_partitions_old_new_and_laid_out_differently(db):
    db.run("""
        CREATE TABLE t (id int PRIMARY KEY, case_id text, snapshot_id text) PARTITION BY LIST (id);
        CREATE TABLE old PARTITION OF t FOR VALUES IN (1, 2);
        SELECT credence_guard('t');
        CREATE TABLE new (snapshot_id text, case_id text, id int NOT NULL);
        ALTER TABLE t ATTACH PARTITION new FOR VALUES IN (3, 4, 5);
        INSERT INTO t (id, case_id) VALUES (1, 'c'), (3, 'c');
        INSERT INTO old (id, case_id) VALUES (2, 'c');
        INSERT INTO new (id, case_id) VALUES (4, 'c')""")
    assert db.rows(DECISIONS) == [("public.t", {"id": n}, live_hash(db)) for n in (1, 3, 2, 4)]
    for statement in ["UPDATE t SET id = 5 WHERE id = 1", "TRUNCATE t", "TRUNCATE old"]:
        db.refuses("55000", statement)
    db.run("SELECT credence_guard('t')")
    db.refuses("55000", "TRUNCATE new")
    db.run("SELECT credence_unguard('t'); TRUNCATE t")


def test_a_renamed_column_never_lets_a_decision_pass_unfrozen(db):
    create_approvals(db)
    db.run("SELECT credence_guard('approvals'); ALTER TABLE approvals RENAME snapshot_id TO frozen")
    insert = "INSERT INTO approvals (case_id) VALUES ('c') RETURNING frozen"
    assert "snapshot_id" in db.refuses("55000", insert)
    db.run("SELECT credence_guard('approvals', snapshot_column => 'frozen')")
    assert db.one(insert) == live_hash(db)


def test_rows_from_before_the_guard_are_not_decisions(db):
    create_approvals(db)
    db.run("INSERT INTO approvals (case_id, snapshot_id) VALUES ('c', NULL), ('c', %s)", db.freeze())
    db.run("SELECT credence_guard('approvals')")
    assert db.rows(DECISIONS) == db.rows("SELECT * FROM credence_verify()") == []
    db.run("DELETE FROM approvals")
    assert events(db) == ["snapshot.taken"]


@pytest.mark.parametrize("unguarded", [True, False])
def test_a_table_dropped_with_its_guard_on_leaves_its_decisions_reported_as_gone(db, unguarded):
    guard_approvals(db)
    snapshot = db.one(APPROVE, "c")
    db.run("SELECT credence_unguard('approvals') WHERE %s", unguarded)
    db.run("DROP TABLE approvals")
    assert db.rows(DECISIONS) == [("public.approvals", {"id": 1}, snapshot)]
    assert db.column("SELECT case_id FROM credence_verify()") == ([] if unguarded else ["c"])


def test_an_unfit_table_is_refused_with_the_remedy(db):
    fit = "TABLE t (id int PRIMARY KEY, case_id text, snapshot_id text)"
    for relation, options, cause in [
        ("TABLE t (case_id text, snapshot_id text)", "", "primary key"),
        ("TABLE t (id int PRIMARY KEY, snapshot_id text)", "", "case_id"),
        ("TABLE t (id int PRIMARY KEY, case_id text)", "", "snapshot_id"),
        ("TABLE t (id int PRIMARY KEY, case_id text, snapshot_id int)", "", "snapshot_id"),
        (fit, ", meta_column => 'agent'", "agent"),
        (fit, ", on_hold => 'ignore'", "refuse"),
    ]:
        db.run(f"BEGIN; CREATE {relation}")
        with pytest.raises(psycopg.Error) as caught:
            db.run(f"SELECT credence_guard('t'{options})")
        db.run("ROLLBACK")
        assert caught.value.sqlstate in {"22023", "55000"}
        assert cause in str(caught.value).lower()
        assert caught.value.diag.message_hint or "on_hold" in options


def test_a_hand_written_trigger_reaches_the_reports(db):
    create_approvals(db)
    db.run("""
        CREATE FUNCTION freeze_first() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            NEW.snapshot_id := credence_snapshot(NEW.case_id, 'pre_decision') ->> 'id';
            PERFORM credence_record_decision(NEW.snapshot_id, TG_RELID::regclass, jsonb_build_object('id', NEW.id));
            RETURN NEW;
        END $$;
        CREATE TRIGGER freeze_first BEFORE INSERT ON approvals FOR EACH ROW EXECUTE FUNCTION freeze_first()""")
    snapshot = db.one(APPROVE, "c")
    assert db.rows(DECISIONS) == [("public.approvals", {"id": 1}, snapshot)]
    set_income(db, 31000)
    assert db.one("SELECT verdict FROM credence_assess_decisions()") == "changed"


def test_recording_a_decision_needs_a_real_snapshot_a_key_and_no_hold_that_it_missed(db):
    record, snapshot = "SELECT credence_record_decision(%s, 'approvals', %s::jsonb)", db.freeze()
    db.refuses("P0002", record, NO_SUCH_ID, {"id": 1})
    db.refuses("22023", record, snapshot, "7")
    db.hold()
    db.refuses("CR001", record, snapshot, {"id": 1})
    assert events(db) == ["snapshot.taken", "hold.placed"]
