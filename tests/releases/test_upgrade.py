"""From each earlier release's own binary to this one, by an update in place and by a restore."""

import psycopg
import pytest

from support import exact_json, psql, run
from support.earlier import STARTS, install, present_build
from support.history import FIXTURES, assert_verifies, assert_work_goes_on, with_roles
from support.released import SET_FORMAT, UPDATE

FREEZE, DECIDE = "SELECT credence_snapshot('spare')", "INSERT INTO approvals (case_id) VALUES ('spare')"
LEDGER_DECIDE = "SELECT ledger.decide('spare', 'underwrite', 'approved')"
EVENTS = "SELECT count(*) FROM credence.events"


@pytest.fixture
def old(old_server, start):
    """A connection to the filled database. It has loaded the earlier library, and keeps it."""
    db = with_roles(old_server)
    psql(db, *(f"--file={FIXTURES / script}" for script in start.scripts))
    db.freeze(db.add_case("spare"))
    db.claim("spare", "income", 52000)
    db.freeze(db.add_case("stopped"))
    assert db.one("SELECT extversion FROM pg_extension WHERE extname = 'credence_snapshots'") == start.release.version
    return db


@pytest.fixture
def writes(start):
    return [FREEZE, DECIDE] + [LEDGER_DECIDE] * (start.format > 1)


@pytest.fixture(params=["plain", "custom with jobs"])
def restore(request, new_server, tmp_path):
    """Dumps a database and restores it, stopping at any error, into a new server that has this release."""

    def restored(source):
        target = with_roles(new_server())
        if request.param == "plain":
            psql(target, input=run("pg_dump", env=source.env).stdout)
        else:
            run("pg_dump", "--format=custom", "--file", tmp_path / "dump", env=source.env)
            run("pg_restore", "--exit-on-error", "--jobs=3", "--dbname", target.name, tmp_path / "dump", env=target.env)
        return target

    return restored


def record_of(db):
    """What an upgrade must leave as it was."""
    cases = db.column("SELECT DISTINCT case_id FROM credence.events")
    return {
        "events": db.one(EVENTS),
        "digest": db.one("SELECT jsonb_build_object('heads', credence_digest() -> 'heads', 'version', 1)::text"),
        "stored": db.rows("""SELECT payload_hash, credence_canonical(credence_payload(payload_hash))
                             FROM credence.snapshots WHERE case_id NOT IN ('erased', 'withdrawn') ORDER BY 1"""),
        "live": dict(db.rows("SELECT case_id, credence_current_hash(case_id) FROM ledger.cases")),
        "exports": {case: db.column("SELECT credence_export(%s)", case) for case in cases},
    }


def archive_of(db):
    return db.column("SELECT credence_archive(credence_digest())")


def assert_waits_for(step, db, writes):
    for write in writes:
        assert step in db.refuses("55000", write), write


def assert_must_connect_again(db, writes):
    for write in writes:
        with pytest.raises(psycopg.Error) as caught:
            db.run(write)
        answer = caught.value.sqlstate, caught.value.diag.message_hint
        assert answer == ("55000", "Connect again.") or answer[0] == "42883", f"{write}: {caught.value}"


def place_holds(db, stage):
    """By the ledger's function and by a plain INSERT. Returns their refs."""
    called = db.one("SELECT ledger.place_hold('stopped', 'compliance', %s, NULL)", f"{stage}, by a call")
    return [called, db.hold("stopped", reason=f"{stage}, by an insert")]


def assert_is_upgraded(db, before, start, tmp_path):
    assert db.one("SELECT credence_format()") == 3
    assert record_of(db) == before
    assert_verifies(db, exact_json.loads(before["digest"]))

    db.run(DECIDE)
    db.run(LEDGER_DECIDE)
    decided = "SELECT snapshot_id FROM credence_reports.decisions WHERE case_id = 'spare'"
    with_meta, without = db.column(f"{decided} ORDER BY decision_seq")
    assert without == before["live"]["spare"] and db.one("SELECT credence_assess(%s)", with_meta)["verdict"] == "stands"

    digest, bundle = tmp_path / "digest.json", tmp_path / "bundle.jsonl"
    digest.write_text(before["digest"])
    for case in before["exports"].keys() - {"spare"}:
        bundle.write_text("".join(f"{line}\n" for line in db.column("SELECT credence_export(%s)", case)))
        run(start.release.build() / "bin/credence", "verify", bundle, "--digest", digest)
    assert_work_goes_on(db)


def assert_is_stopped(db, holds, before):
    """Every hold that was placed during the upgrade is in force, and the record has only grown."""
    in_force = db.one("SELECT credence_current_payload('stopped')")["oversight"]["holds"]
    assert sorted(hold["ref"] for hold in in_force) == sorted(holds)
    db.refuses("CR002", "INSERT INTO approvals (case_id) VALUES ('stopped')")
    db.freeze("stopped")
    journalled = "SELECT count(*) FROM credence_reports.holds WHERE case_id = 'stopped' AND released_at IS NULL"
    assert db.one(journalled) == len(holds)
    assert_verifies(db, exact_json.loads(before["digest"]))


def test_an_update_keeps_the_record_and_takes_a_new_decision(old, old_bindir, start, tmp_path):
    before, archive = record_of(old), archive_of(old) if start.format > 1 else None

    install(present_build(), old_bindir)
    db = old.connect()
    db.run(UPDATE)
    db.run(SET_FORMAT)

    assert archive is None or archive_of(db) == archive
    assert_is_upgraded(db, before, start, tmp_path)


def test_a_restore_keeps_the_record_and_takes_a_new_decision(old, restore, start, tmp_path):
    before, archive = record_of(old), archive_of(old) if start.format > 1 else None

    db = restore(old)
    db.run(SET_FORMAT)

    assert archive is None or archive_of(db) == archive
    assert_is_upgraded(db, before, start, tmp_path)


def test_at_each_stage_of_an_update_holds_and_dumps_work_and_writes_name_the_step(old, old_bindir, restore, writes):
    before, holds, copies = record_of(old), [], []

    def stop_and_dump(stage):
        holds.extend(place_holds(db, f"{stage}, new library") + place_holds(old, f"{stage}, old library"))
        copies.append((restore(db), list(holds)))

    def take(step):
        events = db.one(EVENTS)
        db.run(step)
        assert db.one(EVENTS) == events

    install(present_build(), old_bindir)
    db = old.connect()
    stop_and_dump("installed")
    assert_waits_for(UPDATE, db, writes)
    old.freeze("loan-7")

    take(UPDATE)
    stop_and_dump("updated")
    assert_waits_for("credence_set_format(3)", db, writes)
    assert_must_connect_again(old, writes)

    take(SET_FORMAT)
    stop_and_dump("upgraded")
    assert_must_connect_again(old, writes)
    for write in writes:
        db.run(write)

    assert_is_stopped(db, holds, before)
    for copy, placed in copies:
        copy.run(SET_FORMAT)
        assert_is_stopped(copy, placed, before)


def test_after_a_restore_holds_and_dumps_work_and_writes_name_the_step(old, restore, writes):
    before = record_of(old)

    db = restore(old)
    holds = place_holds(db, "restored")
    assert_waits_for("credence_set_format(3)", db, writes)

    for database in db, restore(db):
        events = database.one(EVENTS)
        database.run(SET_FORMAT)
        assert database.one(EVENTS) == events
        assert_is_stopped(database, holds, before)


@pytest.mark.parametrize("start", STARTS[-1:], ids=str)
def test_what_passed_a_person_by_in_format_2_is_marked_and_the_hashes_stay(old, old_server):
    old.run("""CREATE TABLE stops (case_id text, ref text, held_by text, reason text, released boolean);
        CREATE TRIGGER fence AFTER INSERT OR UPDATE OR DELETE ON stops
            FOR EACH ROW EXECUTE FUNCTION credence_fence('case_id');
        SELECT credence_bind('holds', 'stops');
        INSERT INTO stops VALUES ('spare', 'h', 'risk', 'Stop', false); DELETE FROM stops;
        SELECT ledger.decide('arrears', 'pay', 'pay');
        SELECT credence_review('spare', (ledger.decide('spare', 'pay', 'pay') -> 'decisionSeq')::bigint, 'overturned');
        UPDATE ledger.decisions SET detail = '1' WHERE case_id = 'spare';
        SELECT ledger.decide('spare', 'again', 'pay')""")
    before = record_of(old)

    install(present_build(), old_server.bindir)
    db = old_server.connect()
    db.run(UPDATE)
    db.run(SET_FORMAT)

    assert record_of(db) == before
    assert_verifies(db)
    marks = """SELECT case_id, mark, review_verdict FROM credence_reports.decisions
               WHERE case_id IN ('arrears', 'spare') ORDER BY case_id, decision_seq"""
    assert db.rows(marks) == [
        ("arrears", "autonomy denied", None),
        ("spare", None, "overturned"),
        ("spare", "after an overturn", None),
    ]
    db.refuses("CR002", "SELECT ledger.decide('spare', 'third', 'pay')")
