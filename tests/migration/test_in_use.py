"""Both steps of an upgrade get their locks without a deadlock, while applications go on working."""

import contextlib
import threading

import psycopg
import pytest

from support import in_background, record, wait_until
from support.history import assert_verifies
from support.loans import ISOLATION_LEVELS
from support.released import DUMPS, NEWEST, OLDEST, SET_FORMAT, UPDATE

CLAIM = "SELECT ledger.assert_claim('loan-7', 's', 'k', to_jsonb(random()))"
HOLD = "SELECT ledger.place_hold('loan-7', 'compliance', 'check')"
STEPS = {
    "open": "INSERT INTO ledger.cases (case_id) VALUES (gen_random_uuid())",
    "claim": CLAIM,
    "retract": "UPDATE ledger.evidence SET retracted_at = now()",
    "hold": HOLD,
    "read holds": "TABLE ledger.bound_holds",
    "read claims": "TABLE ledger.bound_claims",
    "read events": "TABLE credence.events",
}
IN_THE_WAY = [
    (OLDEST, UPDATE, "hold"),
    (OLDEST, UPDATE, "read events"),
    (NEWEST, UPDATE, "hold"),
    (NEWEST, SET_FORMAT, "hold"),
    *((OLDEST, SET_FORMAT, step) for step in STEPS if step != "read events"),
]


@pytest.mark.parametrize(("dump", "statement", "first"), IN_THE_WAY, ids=str)
def test_a_transaction_in_flight_goes_on_whatever_it_locked_first(restored, dump, statement, first):
    db = restored(dump, in_own_release=statement == UPDATE)
    with db.transaction():
        db.run(STEPS[first])
        upgrade = db.connect().start_blocked(statement)
        db.run("; ".join(STEPS.values()))
    upgrade.result(timeout=60)
    assert db.one("SELECT credence_format()") == (3 if statement == SET_FORMAT else dump.format)
    assert_verifies(db)


@pytest.mark.parametrize("dump", DUMPS, ids=str)
@pytest.mark.parametrize("statement", [UPDATE, SET_FORMAT])
def test_no_other_relation_is_locked_against_its_users(restored, dump, statement):
    """A step that locked another relation would have to pass it to credence.lock_together."""
    db = restored(dump, in_own_release=statement == UPDATE)
    existing = db.column("SELECT oid FROM pg_class WHERE relkind = 'r' OR relkind = 'v' AND relname ~ '^bound_'")
    with db.transaction():
        db.run(statement)
        locked = db.column(
            """SELECT DISTINCT relname FROM pg_locks JOIN pg_class ON oid = relation
               WHERE pid = pg_backend_pid() AND oid = ANY (%s) AND mode !~ '^(AccessShare|Row|ShareUpdate)'""",
            existing,
        )
    tables = "cases claims evidence sources relations findings obligations holds blockers"
    expected = {
        UPDATE: "events" if dump.release == "0.1.0" else "decision_facts events unswept last_sweep",
        SET_FORMAT: f"{tables} bound_claims bound_holds" if dump.format == 1 else f"{tables} steps decisions",
    }
    assert set(locked) == {"heads", *expected[statement].split()}


@pytest.mark.parametrize("step", ["open", "hold"], ids=["the first lock", "a later lock"])
@pytest.mark.parametrize("limit", ["1ms", "100ms"])
def test_the_callers_lock_timeout_ends_the_wait_and_is_kept(old, step, limit):
    admin = old.connect(options=f"-c lock_timeout={limit}")
    with old.transaction():
        old.run(STEPS[step])
        admin.refuses("55P03", SET_FORMAT)
    assert old.one("SELECT credence_format()") == 1
    with admin.transaction():
        admin.run(f"SET LOCAL lock_timeout = '1min'; {SET_FORMAT}")
        assert admin.one("SHOW lock_timeout") == "1min"
    assert admin.one("SHOW lock_timeout") == limit


def test_the_callers_lock_timeout_is_for_all_the_tries_together(db):
    """The statements stand for two locks that are each free when asked for first, and never both."""
    first_only = """DO $$ BEGIN
        IF current_setting('lock_timeout') <> '200ms' THEN RAISE 'busy %s' USING ERRCODE = '55P03'; END IF; END $$"""
    # The patience reaches 200 ms only after nine seconds, and both statements would then succeed.
    db.run("SET lock_timeout = '200ms'")
    assert "busy" in db.refuses("55P03", "SELECT credence.lock_together(%s)", [first_only % name for name in "ab"])


def test_an_upgrade_among_busy_writers_succeeds_and_loses_nothing(old, tmp_path):
    done, stop = [], threading.Event()

    def work(client, sql):
        while not stop.is_set():
            # A decision is refused until the upgrade is done.
            with contextlib.suppress(psycopg.errors.DeadlockDetected, psycopg.errors.ObjectNotInPrerequisiteState):
                client.run(sql)
                done.append(sql)

    decide = "INSERT INTO approvals (case_id) VALUES ('c')"
    jobs = [CLAIM, f"{CLAIM}; {decide}", f"{record.RELEASE}; {HOLD}"]
    writers = [in_background(work, old.connect(), sql) for sql in jobs]
    try:
        wait_until(lambda: len(done) > 10)
        old.run(SET_FORMAT)
        wait_until(lambda: done.count(jobs[1]) > 3)
    finally:
        stop.set()
    for writer in writers:
        writer.result(timeout=60)

    old.freeze("loan-7")
    for journalled, written, case in ("holds", "ledger.holds", "loan-7"), ("decisions", "approvals", "c"):
        count = "SELECT count(*) FROM {} WHERE case_id = %s"
        assert old.one(count.format(f"credence_reports.{journalled}"), case) == old.one(count.format(written), case)
    record.assert_all_verify(old, tmp_path, "loan-7")


@pytest.mark.parametrize("isolation", ISOLATION_LEVELS)
@pytest.mark.parametrize("case", ["c", "loan-7"], ids=["new case", "frozen case"])
def test_a_transaction_from_before_the_upgrade_writes_the_new_format_or_retries(old, isolation, case, tmp_path):
    record.cite(old, "file:a.pdf", case)
    writer, freeze = old.connect(), f"SELECT credence_snapshot('{case}')"
    writer.run(f"BEGIN ISOLATION LEVEL {isolation}; SELECT 1")
    with old.transaction():
        old.run(SET_FORMAT)
        waiting = writer.start_blocked(freeze)
    if error := waiting.exception(timeout=60):
        assert error.sqlstate in ({"40001", "40P01"} if isolation != "READ COMMITTED" else set()), error
        writer.run(f"ROLLBACK; BEGIN; {freeze}")
    writer.run("COMMIT")
    assert "file:a.pdf" in str(record.contents(old, "snapshot.taken", case)[-1])
    record.assert_all_verify(old, tmp_path, case)


@pytest.mark.parametrize("dump", DUMPS, ids=str)
def test_two_upgrades_at_once_both_succeed(restored, dump):
    db = restored(dump)
    with db.transaction():
        db.run(SET_FORMAT)
        second = db.connect().start_blocked(SET_FORMAT)
    second.result(timeout=60)
    assert db.one("SELECT credence_format()") == 3
