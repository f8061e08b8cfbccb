"""Receipts, the snapshot and journal rows that a freeze leaves, and its notification."""

import json
from datetime import datetime

import pytest

from support.loans import events, income_in, open_loan, reference_hash, set_income


@pytest.fixture(autouse=True)
def loan(db):
    open_loan(db)


def freeze_as(db, trigger):
    return db.one("SELECT credence_snapshot('c', %s)", trigger)


def test_a_new_state_gets_a_receipt_a_snapshot_and_an_event(db):
    receipt = db.one("SELECT credence_snapshot('c')")
    [row] = db.dicts("SELECT * FROM credence.snapshots")
    snapshot = row["payload_hash"]
    assert datetime.fromisoformat(receipt.pop("takenAt")) == row["taken_at"]
    assert receipt == {"id": snapshot, "payloadHash": snapshot, "caseId": "c", "trigger": "manual", "created": True}
    assert (row["case_id"], row["trigger"], row["taken_by"]) == ("c", "manual", "postgres")
    journal = db.rows("SELECT case_id, seq, event, snapshot_id, trigger, actor, prev_hash FROM credence.events")
    assert journal == [("c", 1, "snapshot.taken", snapshot, "manual", "postgres", None)]


def test_the_latest_state_again_leaves_nothing_and_repeats_the_first_receipt(db):
    first = freeze_as(db, "intake")
    assert freeze_as(db, "review") == first | {"created": False}
    assert events(db) == ["snapshot.taken"]


def test_an_earlier_state_is_revisited(db):
    first = freeze_as(db, "intake")
    set_income(db, 31000)
    db.freeze()
    set_income(db, 52000)
    assert freeze_as(db, "review") == freeze_as(db, "again") == first | {"created": False}
    assert events(db) == ["snapshot.taken", "snapshot.taken", "snapshot.revisited"]
    assert db.one("SELECT trigger FROM credence.events WHERE seq = 3") == "review"
    assert db.one("SELECT count(*) FROM credence.snapshots") == 2


def test_an_erased_state_is_restored_by_freezing_it_again(db):
    first = freeze_as(db, "intake")
    db.run("SELECT credence_erase('c', 'on request')")
    db.refuses("55000", "SELECT credence_payload(%s)", first["id"])
    assert freeze_as(db, "review") == freeze_as(db, "again") == first | {"created": False}
    assert events(db) == ["snapshot.taken", "case.erased", "snapshot.restored"]
    assert income_in(db, first["id"]) == 52000


def test_each_case_has_a_chain_of_its_own_that_a_rollback_leaves_no_gap_in(db):
    db.add_case("other")
    for amount in range(3):
        db.run("BEGIN; SELECT credence_snapshot('c', meta => '{\"undone\": true}'); ROLLBACK")
        set_income(db, amount)
        db.freeze()
        db.freeze("other", {"n": amount})
    entry = """jsonb_build_object(
        'caseId', case_id, 'seq', seq, 'event', event, 'snapshotId', snapshot_id, 'trigger', trigger, 'actor', actor,
        'at', to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'),
        'detail', detail, 'prevHash', prev_hash)"""
    for case in ["c", "other"]:
        entries, hashes = zip(
            *db.rows(f"SELECT {entry}, hash FROM credence.events WHERE case_id = %s ORDER BY seq", case), strict=True
        )
        assert [(row["seq"], row["prevHash"]) for row in entries] == [(1, None), (2, hashes[0]), (3, hashes[1])]
        assert tuple(map(reference_hash, entries)) == hashes


def test_a_freeze_undone_by_a_savepoint_is_made_again(db):
    with db.transaction():
        db.run("SAVEPOINT attempt; SELECT credence_snapshot('c'); ROLLBACK TO attempt")
        receipt = freeze_as(db, "manual")
    assert (receipt["created"], income_in(db, receipt["id"])) == (True, 52000)


def test_snapshots_and_events_are_append_only(db):
    db.freeze()
    for table in ["credence.snapshots", "credence.events"]:
        for statement in [f"UPDATE {table} SET trigger = 'x'", f"DELETE FROM {table}", f"TRUNCATE {table}"]:
            db.refuses("55000", statement)


def test_one_change_to_a_large_case_stores_little(db):
    db.run("""INSERT INTO ledger.claims (case_id, subject, key, value)
              SELECT 'c', 'account', 'payment ' || n, to_jsonb(n) FROM generate_series(1, 3000) n""")
    size = "SELECT sum(length(body)) FROM credence.chunks"
    db.freeze()
    whole = db.one(size)
    set_income(db, 31000)
    db.freeze()
    assert db.one(size) - whole < whole / 50


def heard(db, listener):
    """What was announced on the channel so far. A marker of our own shows where that ends."""
    db.run("NOTIFY credence, 'null'")
    messages = []
    for notification in listener.conn.notifies(timeout=60):
        messages.append(json.loads(notification.payload))
        if messages[-1] is None:
            break
    assert messages.pop() is None
    return messages


def test_each_event_is_announced_at_commit_without_its_case(db):
    listener, writer = db.connect(), db.connect()
    listener.run("LISTEN credence")
    for client in db, writer:
        client.run("SET credence.notify = on")
    writer.run("BEGIN; SELECT credence_snapshot('c'); ROLLBACK")
    with writer.transaction():
        first = writer.freeze()
        assert heard(db, listener) == []
    second = db.freeze(meta={"n": 2})
    db.freeze()
    db.freeze()
    db.run("SELECT credence_record_decision(%s, 'approvals', '{\"id\": 1}')", first)
    db.run("SELECT credence_erase('c', 'on request')")
    assert heard(db, listener) == [
        {"event": "snapshot.taken", "id": first},
        {"event": "snapshot.taken", "id": second},
        {"event": "snapshot.revisited", "id": first},
        {"event": "decision.recorded", "id": first},
        {"event": "case.erased", "id": None},
    ]


def test_equal_events_of_one_transaction_are_each_announced(db):
    listener, snapshot = db.connect(), db.freeze()
    listener.run("LISTEN credence")
    db.run("SET credence.notify = on")
    db.run(
        "SELECT credence_record_decision(%s, 't', jsonb_build_object('id', n)) FROM generate_series(1, 9) n", snapshot
    )
    assert heard(db, listener) == [{"event": "decision.recorded", "id": snapshot}] * 9


def test_nothing_is_announced_by_default(db):
    listener, writer = db.connect(), db.connect()
    listener.run("LISTEN credence")
    writer.freeze()
    assert (heard(db, listener), events(db)) == ([], ["snapshot.taken"])
