"""A freeze reads the ledger at one instant, whatever else is going on."""

import threading

import psycopg
import pytest

from support import in_background
from support.loans import ISOLATION_LEVELS, events, income_in, live_hash, open_loan, set_income, stored

# Each commit moves every section to the same number, so a torn read shows as two numbers.
STEP = """
    UPDATE ledger.claims SET value = '{n}'; UPDATE ledger.findings SET summary = '{n}';
    UPDATE ledger.obligations SET description = '{n}'; UPDATE ledger.relations SET kind = '{n}';
    UPDATE ledger.blockers SET reason = '{n}'"""


@pytest.fixture(autouse=True)
def loan(db):
    open_loan(db)
    db.run("INSERT INTO ledger.blockers (case_id, reason) VALUES ('c', '')")


def numbers_in(payload):
    return {
        *(str(claim["value"]) for claim in payload["claims"]),
        payload["findings"][0]["summary"],
        payload["obligations"][0]["description"],
        payload["relations"][0]["kind"],
        *payload["oversight"]["blockers"],
    }


@pytest.mark.parametrize("isolation", ISOLATION_LEVELS)
def test_eight_connections_freeze_while_a_ninth_writes(db, isolation):
    db.run(STEP.format(n=0))
    existed, done = {live_hash(db)}, threading.Event()

    def write():
        while not done.is_set():
            db.run(STEP.format(n=len(existed)))
            existed.add(live_hash(db))

    def freeze(client):
        receipts = []
        while len({receipt["id"] for receipt in receipts}) < 12:
            try:
                with client.transaction(isolation):
                    # With a transaction id, each query of a naive reader would take a snapshot of its own.
                    client.run("SELECT pg_current_xact_id()")
                    receipt = client.one("SELECT credence_snapshot('c')")
                receipts.append(receipt)
            except psycopg.errors.SerializationFailure:
                assert isolation != "READ COMMITTED"
        return receipts

    freezers = [in_background(freeze, db.connect()) for _ in range(8)]
    writer = in_background(write)
    try:
        receipts = [receipt for freezer in freezers for receipt in freezer.result(timeout=120)]
    finally:
        done.set()
        writer.result(timeout=30)

    frozen = {receipt["id"] for receipt in receipts}
    assert frozen <= existed
    assert all(len(numbers_in(stored(db, snapshot))) == 1 for snapshot in frozen)
    assert sorted(receipt["id"] for receipt in receipts if receipt["created"]) == sorted(frozen)
    seqs, previous, hashes, times = zip(
        *db.rows("SELECT seq, prev_hash, hash, at FROM credence.events ORDER BY seq"), strict=True
    )
    assert seqs == tuple(range(1, len(seqs) + 1))
    assert previous == (None, *hashes[:-1])
    assert list(times) == sorted(times)
    assert db.rows("SELECT * FROM credence_verify()") == []


@pytest.mark.parametrize("read", ["credence_current_payload('c')", "credence_payload(credence_snapshot('c') ->> 'id')"])
@pytest.mark.parametrize("section", ["claims", "findings", "blockers"])
def test_a_commit_in_the_middle_of_a_read_does_not_tear_it(db, read, section):
    # Every table is locked before any is read, so only a wait inside a view stops a read half way.
    db.run(f"""CREATE FUNCTION pause() RETURNS boolean STABLE LANGUAGE plpgsql
                   AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END';
               CREATE VIEW paused AS SELECT * FROM ledger.bound_{section} WHERE pause();
               SELECT credence_bind('{section}', 'paused')""")
    # With its fence, a change of the blockers would wait for the freeze that it is meant to interrupt.
    db.run("ALTER TABLE ledger.blockers DISABLE TRIGGER fence_autonomy")
    db.run(STEP.format(n=1))
    reader = db.connect()
    reader.run("BEGIN; SELECT pg_current_xact_id()")
    with db.transaction():
        db.run("SELECT pg_advisory_xact_lock(1)")
        waiting = reader.start_blocked(f"SELECT {read}")
        db.run(STEP.format(n=2))
    [(payload,)] = waiting.result(timeout=30)
    assert numbers_in(payload) == {"1"}


@pytest.mark.parametrize("isolation", ISOLATION_LEVELS)
def test_a_freeze_sees_its_own_writes_and_nobody_elses_uncommitted_ones(db, isolation):
    db.connect().run("BEGIN; UPDATE ledger.findings SET status = 'resolved'")
    with db.transaction(isolation):
        set_income(db, 31000)
        snapshot = db.freeze()
        assert (live_hash(db), income_in(db, snapshot), len(stored(db, snapshot)["findings"])) == (snapshot, 31000, 1)


@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_the_loser_of_a_race_to_the_first_freeze_gets_a_receipt(db, ending):
    other = db.connect()
    db.run("BEGIN")
    snapshot = db.freeze()
    loser = other.start_blocked("SELECT credence_snapshot('c')")
    db.run(ending)
    [(receipt,)] = loser.result(timeout=30)
    assert (receipt["id"], receipt["created"]) == (snapshot, ending == "ROLLBACK")
    assert events(db) == ["snapshot.taken"]


def test_a_freeze_that_waited_sees_what_committed_meanwhile(db):
    other = db.connect()
    with db.transaction():
        db.freeze()
        waiting = other.start_blocked("SELECT credence_snapshot('c') ->> 'id'")
        set_income(db, 31000)
    assert income_in(db, waiting.result(timeout=30)[0][0]) == 31000


@pytest.mark.parametrize("isolation", ISOLATION_LEVELS[1:])
def test_a_freeze_from_before_the_journals_last_row_must_retry(db, isolation):
    late = db.connect()
    late.run(f"BEGIN ISOLATION LEVEL {isolation}; SELECT 1")
    db.freeze(meta={"first": True})
    late.refuses("40001", "SELECT credence_snapshot('c')")


def test_an_open_freeze_delays_neither_claims_nor_reads_nor_other_cases(db):
    other = db.connect()
    other.run("SET lock_timeout = '5s'")
    with db.transaction():
        snapshot = db.freeze()
        set_income(other, 31000)
        other.claim("c", "age", 40)
        assert live_hash(other) != snapshot
        assert stored(other, other.freeze(other.add_case("other")))["caseId"] == "other"


def test_freezes_and_their_diff_fit_in_one_statement(db):
    first, second = ("credence_snapshot('c', meta => jsonb_build_object('n', " + n + "))" for n in "12")
    assert db.one(f"SELECT credence_diff({first}, {second})")["meta"]["changedKeys"] == ["n"]


def test_reading_the_live_state_writes_nothing(db):
    with db.transaction():
        db.run("SELECT credence_current_payload('c'), credence_current_hash('c')")
        assert db.one("SELECT pg_current_xact_id_if_assigned()") is None
    assert events(db) == []


def test_a_freeze_is_refused_in_a_read_only_transaction_even_if_nothing_changed(db):
    db.freeze()
    db.run("SET default_transaction_read_only = on")
    db.refuses("25006", "SELECT credence_snapshot('c')")
