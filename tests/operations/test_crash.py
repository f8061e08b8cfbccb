"""Crashes and rollbacks leave the store whole."""

import itertools
import os
import signal
import uuid

import psycopg
import pytest

from support import in_background, wait_until
from support.history import assert_verifies
from support.loans import ISOLATION_LEVELS
from support.record import RELEASE, journal

ROUNDS = 10
AGENTS = 4
CASES = ["a", "b"]


def guard_approvals(db):
    db.run("CREATE TABLE approvals (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), case_id text, snapshot_id text)")
    db.run("SELECT credence_guard('approvals')")


def decide_until_cut_off(agent, number, acknowledged):
    """Changes a claim of its own and decides, so that every transaction stores a new snapshot."""
    with pytest.raises(psycopg.OperationalError) as cut_off:
        for case in itertools.cycle(CASES):
            decision = uuid.uuid4()
            with agent.transaction():
                change = "UPDATE ledger.claims SET value = to_jsonb(%s::text) WHERE case_id = %s AND ref = %s"
                agent.run(change, str(decision), case, f"claim-{number}")
                agent.run("INSERT INTO approvals (id, case_id) VALUES (%s, %s)", decision, case)
            acknowledged.append(decision)
    assert agent.conn.closed, cut_off.value


def kill_a_backend(server, agent):
    os.kill(agent.pid, signal.SIGKILL)


def shut_down_immediately(server, agent):
    server.stop("immediate")
    server.start()


def crash_while_working(server, crash, after, job=decide_until_cut_off):
    """Returns the work whose commit was acknowledged."""
    acknowledged = []
    agents = [server.connect() for _ in range(AGENTS)]
    work = [in_background(job, agent, n, acknowledged) for n, agent in enumerate(agents)]
    wait_until(lambda: len(acknowledged) >= after or any(job.done() for job in work))
    crash(server, agents[after % AGENTS])
    for job in work:
        job.result(timeout=120)
    assert len(acknowledged) >= after
    return acknowledged


@pytest.mark.parametrize("crash", [kill_a_backend, shut_down_immediately])
def test_every_committed_decision_keeps_its_snapshot_through_a_crash(new_server, crash):
    server = new_server()
    db = server.with_ledger()
    guard_approvals(db)
    for case in CASES:
        db.add_case(case)
    db.run("""INSERT INTO ledger.claims (case_id, ref, subject, key, value)
              SELECT case_id, 'claim-' || n, 'applicant', 'key ' || n, '0'
              FROM ledger.cases, generate_series(0, 99) n""")

    for round_number in range(ROUNDS):
        digest = db.one("SELECT credence_digest()")
        acknowledged = crash_while_working(server, crash, after=5 + round_number)
        db = wait_until(server.try_to_connect)

        committed = db.rows("SELECT id::text, snapshot_id FROM approvals ORDER BY 1")
        assert set(map(str, acknowledged)) <= dict(committed).keys()
        assert db.rows("SELECT decision_key ->> 'id', snapshot_id FROM credence.decisions ORDER BY 1") == committed
        assert sorted(db.column("SELECT payload_hash FROM credence.snapshots")) == sorted(dict(committed).values())
        rested_on = "SELECT strpos(credence_payload(snapshot_id)::text, id::text) > 0 FROM approvals WHERE id = ANY(%s)"
        assert all(db.column(rested_on, acknowledged))
        assert_verifies(db, digest)

    assert server.log.read_text().count("automatic recovery in progress") == ROUNDS


def stop_and_decide_until_cut_off(agent, number, acknowledged):
    """The first connection places and releases holds, while the others decide whenever the guard lets them."""
    with pytest.raises(psycopg.OperationalError) as cut_off:
        while number == 0:
            agent.run(RELEASE)
            acknowledged.append(agent.hold())
        agent.run(f"SET default_transaction_isolation = '{ISOLATION_LEVELS[number - 1]}'")
        while True:
            try:
                agent.run("INSERT INTO approvals (case_id) VALUES ('c')")
            except psycopg.Error as error:
                if error.sqlstate not in {"CR002", "40001"}:
                    raise
    assert agent.conn.closed, cut_off.value


@pytest.mark.parametrize("crash", [kill_a_backend, shut_down_immediately])
def test_every_committed_hold_is_journalled_and_obeyed_through_a_crash(new_server, crash):
    server = new_server()
    db = server.with_ledger()
    guard_approvals(db)
    db.run("SELECT credence_guard('approvals', on_hold => 'refuse')")
    db.run("INSERT INTO approvals (case_id) VALUES (%s)", db.add_case("c"))

    for round_number in range(4):
        acknowledged = crash_while_working(server, crash, 10 + round_number, stop_and_decide_until_cut_off)
        db = wait_until(server.try_to_connect)

        holds = db.rows("SELECT ref, released_by FROM ledger.holds ORDER BY 1")
        assert set(acknowledged) <= dict(holds).keys()
        assert db.rows("SELECT ref, released_by FROM credence_reports.holds ORDER BY 1") == holds
        in_force = 0
        for event in journal(db):
            in_force += {"hold.placed": 1, "hold.released": -1}.get(event["event"], 0)
            assert "late" not in event["detail"] and not (in_force and event["event"] == "decision.recorded")
        assert_verifies(db)


def store_rows(db):
    tables = db.column("SELECT format('credence.%I', tablename) FROM pg_tables WHERE schemaname = 'credence'")
    return {table: sorted(db.column(f"SELECT r::text FROM {table} r")) for table in tables}


@pytest.mark.parametrize(
    ("begin", "undo"),
    [("BEGIN", "ROLLBACK"), ("BEGIN; SAVEPOINT attempt", "ROLLBACK TO attempt; COMMIT")],
    ids=["rollback", "savepoint"],
)
def test_undone_work_leaves_no_trace_and_sends_no_notification(db, begin, undo):
    guard_approvals(db)
    db.freeze(db.add_case("c"))
    before = store_rows(db)
    listener = db.connect()
    listener.run("LISTEN credence")

    db.run(begin)
    db.claim("c", "income", 31000)
    undone = db.one("INSERT INTO approvals (case_id) VALUES ('c') RETURNING snapshot_id")
    db.run(undo)

    assert store_rows(db) == before
    # Notifications arrive in the order of commits, so none came before this one.
    db.run("NOTIFY credence, 'nothing before me'")
    assert next(listener.conn.notifies(timeout=120)).payload == "nothing before me"

    db.claim("c", "income", 31000)
    receipt = db.one("SELECT credence_snapshot('c')")
    assert (receipt["id"], receipt["created"]) == (undone, True)
    assert db.column("SELECT seq FROM credence.events ORDER BY seq") == [1, 2]
    assert_verifies(db)


def test_a_prepared_transaction_survives_a_crash_with_notifications_off(new_server):
    server = new_server(max_prepared_transactions=1)
    db = server.with_ledger()
    db.add_case("c")
    db.run("BEGIN; SET LOCAL credence.notify = off")
    snapshot = db.freeze("c")
    db.run("PREPARE TRANSACTION 'decision'")

    shut_down_immediately(server, db)

    db = server.connect()
    db.run("COMMIT PREPARED 'decision'")
    assert db.column("SELECT snapshot_id FROM credence.events") == [snapshot]
    assert_verifies(db)
