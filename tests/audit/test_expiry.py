"""ledger.expire, alone and against holds, writers, preservations and sweeps."""

from collections import Counter
from datetime import datetime

import psycopg
import pytest

from support import Client, cases, in_background, wait_until

EXPIRE = "SELECT * FROM ledger.expire(%s, 'too old', dry_run => false)"
GATE = 7
UNFENCE = "ALTER TABLE ledger.holds DISABLE TRIGGER fence"


def frozen(db: Client, *names: str) -> datetime:
    """Freezes new cases, and gives a time just after that."""
    for name in names:
        db.claim(db.add_case(name), "income", 52000)
        db.freeze(name)
    return db.one("SELECT clock_timestamp()")


def erased(db: Client) -> list[str]:
    return db.column("SELECT case_id FROM credence.events WHERE event = 'case.erased' ORDER BY case_id")


def pause_at(db: Client, case: str) -> None:
    """Makes the erasure of this case wait for the advisory lock GATE, which `db` takes."""
    db.run(f"""CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                   PERFORM pg_advisory_xact_lock({GATE}), pg_sleep(0.25); RETURN NULL; END $$;
               CREATE TRIGGER pause AFTER INSERT ON credence.events FOR EACH ROW
                   WHEN (NEW.event = 'case.erased' AND NEW.case_id = '{case}') EXECUTE FUNCTION public.pause();
               SELECT pg_advisory_lock({GATE})""")


def resume(db: Client) -> None:
    db.run(f"SELECT pg_advisory_unlock({GATE})")


def test_a_dry_run_says_what_a_real_one_then_does_once(db):
    frozen(db, "held", "old", "preserved", "released", "touched")
    db.hold("held"), db.hold("released"), cases.release_all(db, "released")
    db.run("SELECT credence_preserve('preserved', 'lawsuit')")
    before = frozen(db)
    frozen(db, "young"), db.freeze("touched", {"again": True})
    kept, untouched = {"held": "held", "preserved": "preserved"}, cases.heads(db)

    with db.transaction("READ COMMITTED, READ ONLY"):
        listed = db.rows("SELECT * FROM ledger.expire(%s, 'too old')", before)
    assert dict(listed) == {**kept, "old": "would erase", "released": "would erase"}
    assert cases.heads(db) == untouched

    assert dict(db.rows(EXPIRE, before)) == {**kept, "old": "erased", "released": "erased"}
    assert set(db.column("SELECT case_id FROM credence.chunks")) == {"held", "preserved", "touched", "young"}
    assert db.column("SELECT detail ->> 'reason' FROM credence.events WHERE event = 'case.erased'") == ["too old"] * 2
    assert cases.problems(db) == []

    assert dict(db.rows(EXPIRE, "now")) == {**kept, "touched": "erased", "young": "erased"}
    once = cases.heads(db)
    assert dict(db.rows(EXPIRE, "now")) == kept
    assert cases.heads(db) == once


def test_a_case_that_is_frozen_after_its_erasure_expires_again(db):
    frozen(db, "c")
    assert db.rows(EXPIRE, "now") == [("c", "erased")]
    db.freeze(meta={"job": "nightly"})
    assert db.rows(EXPIRE, db.one("SELECT max(at) FROM credence.events")) == []
    assert db.rows(EXPIRE, "now") == [("c", "erased")]
    assert db.rows("SELECT FROM credence.chunks") == []


@pytest.mark.parametrize(
    "blinding",
    [
        "SELECT credence_unbind('holds')",
        "SELECT credence_unbind('cases')",
        "DROP VIEW ledger.bound_holds",
        f"{UNFENCE}; SELECT ledger.place_hold('c', 'compliance', 'unfenced')",
        """CREATE VIEW failing AS SELECT * FROM ledger.bound_holds WHERE 1 / (length(case_id) - 1) = 1;
           SELECT ledger.place_hold('c', 'compliance', 'unreadable'), credence_bind('holds', 'failing')""",
        f"""SELECT ledger.place_hold('c', 'compliance', 'deleted unseen'); {UNFENCE};
            SET session_replication_role = replica; DELETE FROM ledger.holds; DELETE FROM ledger.cases""",
    ],
)
def test_a_case_that_may_be_held_is_kept(db, blinding):
    frozen(db, "c")
    db.connect().run(blinding)
    assert db.rows(EXPIRE, "now") == [("c", "held")]


def test_the_record_of_a_deleted_case_expires(db):
    before = frozen(db, "c")
    db.run("DELETE FROM ledger.cases")
    assert (db.rows(EXPIRE, before), db.rows(EXPIRE, "now"), db.rows(EXPIRE, "now")) == ([], [("c", "erased")], [])


@pytest.mark.parametrize(
    "work",
    [
        "SELECT credence_snapshot('c')",
        "SELECT ledger.place_hold('c', 'compliance', 'just now')",
        "SELECT credence_preserve('c', 'lawsuit')",
        "SELECT ledger.assert_claim('c', 'applicant', 'debts', '1')",
        "UPDATE ledger.claims SET withdrawn_at = now() WHERE case_id = 'c'",
        "UPDATE ledger.cases SET title = 'Reopened' WHERE case_id = 'c'",
    ],
)
def test_a_locked_case_is_passed_over_without_waiting(db, work):
    before = frozen(db, "c", "d")
    expirer = db.connect()
    expirer.run("SET lock_timeout = '10s'")
    with db.transaction():
        db.run(work)
        assert expirer.rows(EXPIRE, before) == [("c", "busy"), ("d", "erased")]


def test_it_looks_again_at_what_changed_after_it_began(db):
    before = frozen(db, "a", "frozen", "held", "preserved", "unfenced", "written", "z")
    db.run("ALTER TABLE ledger.holds ENABLE TRIGGER fence")
    pause_at(db, "a")
    run = db.connect().start_blocked(EXPIRE, before)

    db.freeze("frozen", {"again": True}), db.hold("held"), db.claim("written", "debts", 1)
    db.run("SELECT credence_preserve('preserved', 'lawsuit')")
    db.connect().run("""SET session_replication_role = replica;
                         INSERT INTO ledger.holds (case_id, ref, held_by, reason) VALUES ('unfenced', 'h', 'x', 'y')""")
    resume(db)

    assert dict(run.result()) == {"a": "erased", "held": "held", "unfenced": "held", "z": "erased"}
    assert erased(db) == ["a", "z"]


def test_an_old_snapshot_lists_but_does_not_clear(db):
    frozen(db, "c")
    other = db.connect()
    db.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    other.hold()
    assert db.rows("SELECT * FROM ledger.expire(now(), 'too old')") == [("c", "held")]
    assert "READ COMMITTED" in db.refuses("55000", EXPIRE, "now")


def test_it_locks_only_what_it_erases(db):
    frozen(db, "held", "old", "preserved")
    db.hold("held")
    db.run("SELECT credence_preserve('preserved', 'lawsuit')")
    before, writer = frozen(db), db.connect()
    writer.run("SET lock_timeout = '10s'")
    with db.transaction():
        assert len(db.rows(EXPIRE, before)) == 3
        cases.release_all(writer, "held"), frozen(writer, "young"), writer.freeze("preserved", {"again": True})
    assert cases.problems(db) == []


def test_it_stops_for_a_writer_and_the_next_call_does_the_rest(db):
    before, expirer = frozen(db, "a", "b", "c", "d"), db.connect()
    pause_at(db, "b")
    run = expirer.start_blocked(EXPIRE, before)
    hold = db.connect().start_blocked("SELECT ledger.place_hold('a', 'compliance', 'too late')")
    resume(db)

    assert run.result() == [("a", "erased"), ("b", "erased"), ("c", "busy"), ("d", "busy")]
    assert expirer.notices == ["expiry stopped with 2 cases to go, since a writer is waiting"]
    assert "was erased" in str(hold.exception())
    assert db.rows(EXPIRE, before) == [("c", "erased"), ("d", "erased")]
    assert cases.problems(db) == []


def test_a_sweep_waits_and_does_not_stop_it(db):
    before = frozen(db, "a", "b")
    pause_at(db, "a")
    run = db.connect().start_blocked(EXPIRE, before)
    sweep = db.connect().start_blocked("SELECT credence_sweep()")
    resume(db)
    assert (run.result(), sweep.result()) == ([("a", "erased"), ("b", "erased")], [(0,)])


def test_among_busy_writers_nothing_is_erased_after_its_hold_or_preservation(db):
    db.run("""INSERT INTO ledger.cases (case_id) SELECT generate_series(100, 399);
               SELECT credence_snapshot(case_id) FROM ledger.cases""")

    def each(client: Client, sql: str, numbers: range) -> None:
        for number in numbers:
            try:
                client.run(sql, str(number))
            except psycopg.errors.ObjectNotInPrerequisiteState as refusal:
                assert "was erased" in str(refusal)

    writers = [
        in_background(each, db.connect(), "SELECT ledger.place_hold(%s, 'compliance', 'x')", range(399, 99, -3)),
        in_background(each, db.connect(), "SELECT credence_preserve(%s, 'lawsuit')", range(398, 99, -3)),
        in_background(each, db.connect(), "SELECT credence_snapshot(%s::text)", range(397, 99, -3)),
    ]
    wait_until(lambda: db.rows(EXPIRE, "now") is not None and all(writer.done() for writer in writers))

    assert [writer.exception() for writer in writers] == [None] * 3
    kept = Counter(action for _, action in db.rows(EXPIRE, "now") if action != "erased")
    assert kept == Counter(held=db.one("SELECT count(*) FROM ledger.holds"), preserved=100)
    too_late = """SELECT case_id FROM credence.events AS erasure JOIN credence.events AS stop USING (case_id)
                  WHERE erasure.event = 'case.erased' AND stop.event IN ('hold.placed', 'case.preserved')
                      AND stop.seq < erasure.seq"""
    assert db.column(too_late) == []
    assert db.one("SELECT count(*) FROM credence.retention WHERE is_erased") == 200 - kept["held"]
    assert cases.problems(db) == []


def test_what_is_refused(db, new_role):
    call = "SELECT * FROM ledger.expire(%s, %s, %s)"
    for arguments in [(None, "old", True), ("now", None, True), ("now", " ", True), ("now", "old", None)]:
        db.refuses("22023", call, *arguments)
    for ahead in ["infinity", db.one("SELECT now() + interval '6 minutes'")]:
        assert "future" in db.refuses("22023", call, ahead, "old", True)
    assert db.rows(call, db.one("SELECT now() + interval '4 minutes'"), "old", True) == []
    role = new_role()
    db.run(f"GRANT EXECUTE ON FUNCTION credence.expire_ledger TO {role}")
    db.as_role(role, "auditor").refuses("42501", call, "now", "old", True)
    db.refuses("25006", "SET TRANSACTION READ ONLY; SELECT ledger.expire(now(), 'old', false)")
