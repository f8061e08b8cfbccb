"""A guarded table freezes the case before each insert, and keeps the link."""

import psycopg
import pytest

from support import Jsonb
from support.loans import (
    APPROVE,
    APPROVE_AS_READ,
    NO_SUCH_ID,
    events,
    guard_approvals,
    live_hash,
    open_loan,
    set_income,
    stored,
)

RECORDED = ["snapshot.taken", "decision.recorded"]


@pytest.fixture(autouse=True)
def approvals(db):
    open_loan(db)
    guard_approvals(db)


def keys(db):
    return sorted(key["id"] for key in db.column("SELECT decision_key FROM credence.decisions"))


def test_an_insert_freezes_the_case_and_is_journalled_with_its_key(db):
    snapshot = db.one(APPROVE, "c")
    assert (snapshot, events(db)) == (live_hash(db), RECORDED)
    assert db.one("SELECT trigger FROM credence.snapshots") == "pre_decision"
    columns = "case_id, decision_table, decision_key, snapshot_id, decided_by, held"
    assert db.rows(f"SELECT {columns} FROM credence.decisions WHERE decided_at <= now()") == [
        ("c", "public.approvals", {"id": 1}, snapshot, "postgres", False)
    ]


def test_the_meta_column_goes_into_the_snapshot(db):
    insert = "INSERT INTO approvals (case_id, agent) VALUES ('c', %s) RETURNING snapshot_id"
    assert stored(db, db.one(insert, {"model": "m1"}))["meta"] == {"model": "m1"}


def test_if_the_freeze_fails_the_insert_fails(db):
    db.refuses("P0002", APPROVE, "nobody")
    db.refuses("22023", APPROVE, None)
    db.refuses("22023", "INSERT INTO approvals (case_id, agent) VALUES ('c', %s)", Jsonb([1]))
    db.run("SELECT credence_unbind('claims')")
    db.refuses("55000", APPROVE, "c")
    assert db.rows("TABLE approvals") == []


def test_every_row_of_a_multi_row_insert_or_a_copy_is_a_decision(db):
    db.add_case("other")
    db.run("INSERT INTO approvals (case_id) VALUES ('c'), ('other'), ('c')")
    with db.conn.cursor().copy("COPY approvals (case_id) FROM STDIN") as copy:
        copy.write("other\nc\n")
    assert keys(db) == [1, 2, 3, 4, 5]
    assert db.one("SELECT bool_and(snapshot_id = credence_current_hash(case_id)) FROM approvals")
    assert events(db) == ["snapshot.taken", *["decision.recorded"] * 3]


@pytest.mark.parametrize("action", ["NOTHING", "UPDATE SET note = 'again'"])
def test_an_insert_that_conflicts_is_no_new_decision(db, action):
    snapshot = db.one(APPROVE, "c")
    set_income(db, 31000)
    for read in [None, snapshot]:
        db.run(
            f"INSERT INTO approvals (id, case_id, snapshot_id) VALUES (1, 'c', %s) ON CONFLICT (id) DO {action}", read
        )
    assert (keys(db), db.one("SELECT snapshot_id FROM approvals")) == ([1], snapshot)


def test_merge_records_only_the_rows_that_it_inserts(db):
    db.run(APPROVE, "c")
    db.run("""MERGE INTO approvals USING (VALUES (1), (2)) wanted (id) ON approvals.id = wanted.id
              WHEN MATCHED THEN UPDATE SET note = 'seen'
              WHEN NOT MATCHED THEN INSERT (id, case_id) VALUES (wanted.id, 'c')""")
    assert keys(db) == [1, 2]


def test_a_decision_on_the_state_that_was_read_is_accepted(db):
    read = db.one("SELECT credence_hash(credence_current_payload('c'))")
    assert db.one(APPROVE_AS_READ, "c", read) == db.one(APPROVE_AS_READ, "c", read.upper()) == read


def test_a_stale_read_is_refused_with_both_hashes_and_the_remedy(db):
    read = live_hash(db)
    set_income(db, 31000)
    error = db.refuses("CR001", APPROVE_AS_READ, "c", read)
    assert read in error and live_hash(db) in error and "again" in error
    assert (db.rows("TABLE approvals"), events(db)) == ([], [])


def test_a_read_is_stale_if_it_is_of_anything_but_the_state_frozen_now(db):
    earlier, other_case = db.freeze(), db.freeze(db.add_case("other"))
    db.run("SELECT ledger.release_hold('c', %s, 'compliance')", db.hold())
    for read in [earlier, other_case, NO_SUCH_ID, db.freeze(meta={"model": "another"})]:
        db.refuses("CR001", APPROVE_AS_READ, "c", read)


def test_a_stale_row_fails_the_whole_statement(db):
    db.refuses("CR001", "INSERT INTO approvals (case_id, snapshot_id) VALUES ('c', %s), ('c', NULL)", NO_SUCH_ID)
    with (
        pytest.raises(psycopg.Error) as caught,
        db.conn.cursor().copy("COPY approvals (case_id, snapshot_id) FROM STDIN") as copy,
    ):
        copy.write(f"c\t\\N\nc\t{NO_SUCH_ID}\nc\t\\N\n")
    assert (caught.value.sqlstate, keys(db)) == ("CR001", [])


def test_a_case_that_came_back_to_what_was_read_is_not_stale(db):
    read = live_hash(db)
    set_income(db, 31000)
    db.freeze()
    set_income(db, 52000)
    assert db.one(APPROVE_AS_READ, "c", read) == read


def test_the_key_case_and_snapshot_cannot_be_updated_but_the_rest_can(db):
    snapshot = db.one(APPROVE, "c")
    for change in [
        "id = 2",
        "case_id = 'other'",
        "case_id = NULL",
        f"snapshot_id = '{NO_SUCH_ID}'",
    ]:
        db.refuses("55000", f"UPDATE approvals SET {change}")
    db.run("UPDATE approvals SET note = 'checked', id = id, case_id = case_id, snapshot_id = snapshot_id")
    assert db.one("UPDATE approvals SET snapshot_id = NULL RETURNING snapshot_id") == snapshot
    assert events(db) == [*RECORDED, "decision.amended"]


def test_a_deletion_is_journalled_and_truncate_is_refused(db):
    snapshot = db.one(APPROVE, "c")
    db.refuses("55000", "TRUNCATE approvals")
    db.run("DELETE FROM approvals")
    assert events(db) == [*RECORDED, "decision.deleted"]
    assert db.rows("SELECT snapshot_id, detail -> 'key' FROM credence.events WHERE seq = 3") == [(snapshot, {"id": 1})]
    db.run("INSERT INTO approvals (id, case_id) VALUES (1, 'c')")
    assert db.column("SELECT deleted_at IS NOT NULL FROM credence.decisions ORDER BY decided_at") == [True, False]


def test_guarding_twice_records_once_and_unguarding_undoes_it_all(db):
    db.run("SELECT credence_guard('approvals')")
    db.run(APPROVE, "c")
    db.run("SELECT credence_unguard('approvals')")
    assert db.one(APPROVE, "c") is None
    db.run("UPDATE approvals SET id = id + 10; TRUNCATE approvals")
    assert events(db) == RECORDED


def test_the_freeze_comes_after_the_users_own_before_triggers(db):
    db.run("""
        CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS $$
            BEGIN NEW.case_id := 'c'; RETURN CASE WHEN NEW.note IS NULL THEN NEW END; END $$;
        CREATE TRIGGER with_default_case BEFORE INSERT ON approvals FOR EACH ROW EXECUTE FUNCTION fill()""")
    assert db.one(APPROVE, None) == live_hash(db)
    db.run("INSERT INTO approvals (note) VALUES ('skip me')")
    assert keys(db) == [1]


def test_a_later_trigger_cannot_make_the_row_disagree_with_its_snapshot(db):
    db.add_case("other")
    db.run("""
        CREATE FUNCTION swap() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.case_id := 'other'; RETURN NEW; END $$;
        CREATE TRIGGER zzz_swap BEFORE INSERT ON approvals FOR EACH ROW EXECUTE FUNCTION swap()""")
    with pytest.raises(psycopg.Error) as caught:
        db.run(APPROVE, "c")
    assert caught.value.sqlstate in {"55000", "22023", "CR001"}


def test_a_refused_decision_may_be_tried_again_in_the_same_transaction(db):
    read = live_hash(db)
    db.run("BEGIN")
    set_income(db, 31000)
    db.run("SAVEPOINT attempt")
    db.refuses("CR001", APPROVE_AS_READ, "c", read)
    db.run("ROLLBACK TO attempt")
    set_income(db, 52000)
    assert db.one(APPROVE_AS_READ, "c", read) == read
    set_income(db, 31000)
    db.refuses("CR001", APPROVE_AS_READ, "c", read)


def test_a_foreign_key_to_the_snapshots_does_not_mask_a_stale_read(db):
    db.run("ALTER TABLE approvals ADD FOREIGN KEY (snapshot_id) REFERENCES credence.snapshots")
    db.refuses("CR001", APPROVE_AS_READ, "c", NO_SUCH_ID)
    assert db.one(APPROVE, "c") == live_hash(db)


def test_the_freeze_does_not_see_a_data_modifying_cte_of_its_own_statement(db):
    before = live_hash(db)
    change = "WITH change AS (UPDATE ledger.claims SET value = '31000' WHERE ref = 'income') "
    assert db.one(change + APPROVE, "c") == before != live_hash(db)
