"""The two steps of an upgrade, from each release in each format, in place and after a restore."""

import pytest

from support import psql, record, run
from support.checks import faults, faults_but_old_guards, only_fault
from support.history import assert_verifies, assert_work_goes_on, inventory, read_everything
from support.released import CREATE, DUMPS, NEWEST, OLDEST, SET_FORMAT, UPDATE

LEVELS = {"underwriting": "writer", "collections": "reader", "internal_audit": "auditor"}
RECORD = """SELECT (SELECT array_agg(events::text ORDER BY case_id, seq) FROM credence.events),
                (SELECT array_agg(snapshots::text ORDER BY payload_hash) FROM credence.snapshots)"""
WRITES = [
    "SELECT credence_snapshot('loan-7')",
    "INSERT INTO approvals (case_id) VALUES ('loan-7')",
    "DELETE FROM approvals",
    "SELECT credence_erase('arrears', 'asked to be forgotten')",
]

USERS_OWN = """
    CREATE VIEW live AS
        SELECT case_id, credence_current_hash(case_id), credence_as_of(case_id, now()) FROM ledger.cases;
    CREATE VIEW standing AS SELECT * FROM credence_assess_decisions();
    CREATE VIEW moves AS
        SELECT seq, credence_render_diff(credence_diff(previous_snapshot_id, snapshot_id)) FROM credence.timeline
        WHERE case_id = 'loan-7' AND previous_snapshot_id IS NOT NULL;
    CREATE VIEW decided AS TABLE credence.decisions;
    CREATE VIEW health AS SELECT problem FROM credence_check() UNION ALL SELECT problem FROM credence_verify();
    CREATE INDEX claims_by_hash ON ledger.claims (credence_hash(value))"""

each_dump = pytest.mark.parametrize("dump", DUMPS, ids=str)
each_path = pytest.mark.parametrize("in_place", [True, False], ids=["update", "restore"])


def assert_levels_are_whole(db):
    """Granting a level afresh adds no right but those to see the ledger's cases, and its role can use it."""
    roles = ", ".join(LEVELS)
    db.run(f"GRANT USAGE ON SCHEMA ledger TO {roles}; GRANT SELECT ON ledger.cases TO {roles}")
    before = inventory(db)
    for role, level in LEVELS.items():
        db.run("SELECT credence_grant(%s, %s)", role, level)
    assert inventory(db) == before

    db.run("GRANT CREATE ON SCHEMA public TO PUBLIC")
    writer, reader, auditor, stranger = map(db.connect, [*LEVELS, "stranger"])
    writer.run("""CREATE TABLE referrals (id int PRIMARY KEY, case_id text, snapshot_id text);
                  SELECT credence_guard('referrals', on_hold => 'record');
                  INSERT INTO referrals VALUES (1, 'loan-7'); DELETE FROM referrals;
                  SELECT credence_unguard('referrals')""")
    assert faults_but_old_guards(auditor) == []
    for db in reader, auditor, stranger:
        db.refuses("42501", "SELECT credence.register_guard('approvals')")
    for db in writer, reader, auditor, stranger:
        db.refuses("42501", "SELECT credence_unguard_dropped('approvals')")
    stranger.refuses("42501", "SELECT credence_current_hash('loan-7')")


def upgraded(restored, dump, in_place):
    db = restored(dump, in_place)
    db.run(f"{USERS_OWN}; {UPDATE}")
    db.run(SET_FORMAT)
    return db


@each_dump
@each_path
def test_the_record_stays_and_work_goes_on(restored, dump, in_place):
    db = restored(dump, in_place)
    db.run(USERS_OWN)
    before, other = db.rows(RECORD), db.connect()

    other.run(UPDATE)
    assert db.one("SELECT credence_format()") == dump.format
    live = db.rows("TABLE live")
    other.run(SET_FORMAT)

    assert (db.one("SELECT credence_format()"), db.rows(RECORD), db.rows("TABLE live")) == (3, before, live)
    assert (
        len(db.rows("TABLE health")) == len(db.rows("SELECT FROM credence_check()")) and faults_but_old_guards(db) == []
    )
    assert db.one("SELECT count(*) FROM credence_reports.decisions") == db.one("SELECT count(*) FROM decided") > 0
    assert_work_goes_on(db)
    assert_levels_are_whole(db)
    db.run("""SELECT ledger.apply('new', 'intake', '{"open": {}}'), ledger.decide('new', 'last', 'approved')""")
    assert record.contents(db, "decision.recorded", "new")[0]["outcome"] == "approved"


@each_dump
def test_a_repeat_changes_nothing_and_locks_nobody_out(restored, dump):
    db = upgraded(restored, dump, in_place=False)
    before = run("pg_dump", env=db.env).stdout
    with db.transaction():
        db.run(SET_FORMAT)
        strong = "SELECT FROM pg_locks WHERE pid = pg_backend_pid() AND relation > 0 AND mode !~ '^(AccessShare|Row)'"
        assert db.rows(strong) == []
    changed = set(run("pg_dump", env=db.env).stdout.splitlines()) ^ set(before.splitlines())
    assert [line for line in changed if "restrict " not in line] == []


@each_dump
def test_until_a_step_is_done_a_write_names_it(restored, dump):
    db = restored(dump, in_own_release=True)
    before = db.rows(RECORD)
    reads = ["SELECT credence_current_hash('loan-7')", "SELECT credence_verify()", "SELECT credence_check()"]
    for sql in WRITES + reads:
        assert UPDATE in db.refuses("55000", sql), sql

    db.run(UPDATE)

    for sql in [*WRITES, "SELECT credence_guard('approvals')", "SELECT credence_sweep()"]:
        words = db.refuses("55000", sql)
        assert "credence_set_format(3)" in words and UPDATE not in words, sql
    assert [hint for severity, _, hint in faults(db) if severity == "error"] == [
        f"An administrator must run {SET_FORMAT}."
    ]
    assert_verifies(db)
    assert db.rows(RECORD) == before


def test_history_that_is_not_indexed_is_refused_and_never_left_out(old):
    views = old.column("SELECT oid::regclass::text FROM pg_class WHERE relnamespace = 'credence_reports'::regnamespace")
    of_the_record = set(views) - {"credence_reports.cases", "credence_reports.answers", "credence_reports.feed"}
    assert len(of_the_record) > 5
    for client in old, old.connect("collections"):
        for source in [*of_the_record, "credence_decisions_on_source('source:12')"]:
            assert "credence_set_format(3)" in client.refuses("55000", f"SELECT * FROM {source}"), source


@each_dump
@pytest.mark.parametrize("steps", ["", UPDATE], ids=["before the update", "between the steps"])
def test_a_hold_and_a_dump_never_fail(restored, dump, steps):
    db = restored(dump, in_own_release=True)
    db.run(steps)
    db.run("INSERT INTO ledger.cases (case_id, team) VALUES ('c', 'underwriting')")

    hold = db.one("SELECT ledger.place_hold('c', 'compliance', 'stop')")
    db.run("SELECT ledger.place_hold('loan-7', 'compliance', 'stop')")
    assert "compliance" in run("pg_dump", env=db.env).stdout

    db.run(f"{UPDATE}; {SET_FORMAT}")
    for case in "c", "loan-7":
        db.refuses("CR002", "INSERT INTO approvals (case_id) VALUES (%s)", case)
    db.freeze()
    assert record.hold_events(db) == [f"placed {hold}" + (" late" if dump.format == 1 else "")]
    assert_verifies(db)


@each_dump
@each_path
def test_a_later_dump_needs_no_step_and_keeps_every_level(restored, dump, in_place):
    db, copy = upgraded(restored, dump, in_place), restored(None)

    psql(copy, input=run("pg_dump", env=db.env).stdout)

    assert inventory(copy) == inventory(db)
    assert read_everything(copy) == read_everything(db)
    assert copy.column("SELECT credence.ready_made_ledger()") == ["ledger"]
    assert_work_goes_on(copy)
    assert_levels_are_whole(copy)


def test_a_dump_between_the_steps_still_needs_the_second(restored):
    db, copy = restored(OLDEST), restored(None)
    psql(copy, input=run("pg_dump", env=db.env).stdout)
    assert copy.one("SELECT credence_format()") == 1
    copy.run(SET_FORMAT)
    assert_work_goes_on(copy)


def test_setting_the_format_of_an_empty_database_does_not_mislabel_a_dump(restored):
    db = restored(None)
    db.run(SET_FORMAT)
    assert db.one("SELECT credence_format()") == 3
    psql(db, "--file", OLDEST.file)
    assert db.one("SELECT credence_format()") == 1


def test_a_materialized_view_of_the_reports_can_be_filled_while_a_dump_of_format_2_is_restored(restored):
    db = restored(NEWEST)
    db.run("CREATE MATERIALIZED VIEW kept AS SELECT * FROM credence_reports.standing")
    assert db.one("SELECT count(*) FROM kept") > 0


def test_materialized_views_of_the_twins_can_be_filled_while_a_dump_of_the_first_release_is_restored(old):
    on_sources = "SELECT found.* FROM ledger.sources, credence_decisions_on_source(ref, true) AS found"
    queries = ["TABLE credence.decisions", "SELECT * FROM credence_assess_decisions()", on_sources]
    for number, query in enumerate(queries):
        old.run(f"CREATE MATERIALIZED VIEW kept_{number} AS {query}")

    old.run(SET_FORMAT)

    for number, query in enumerate(queries):
        assert sorted(map(str, old.rows(f"TABLE kept_{number}"))) == sorted(map(str, old.rows(query))) != []


def test_a_format_means_at_least_that_one(restored, empty, new_role):
    empty.run(CREATE)
    empty.as_role(new_role(), "writer").refuses("42501", SET_FORMAT)
    for unknown in [0, 4, None]:
        for call in "credence_set_format", "credence_create_ledger":
            empty.refuses("22023", f"SELECT {call}(format => %s::int)", unknown)
    empty.run("SELECT credence_create_ledger(format => 1)")
    assert empty.connect(new_role()).one("SELECT credence_format()") == 3
    empty.refuses("55000", "TRUNCATE credence.formats")
    for format in 1, 2:
        db = restored(OLDEST)
        db.run("SELECT credence_set_format(%s::int)", format)
        assert db.one("SELECT credence_format()") == 3


def test_an_upgrade_that_is_rolled_back_leaves_the_connection_in_the_old_format(old):
    with old.conn.transaction(force_rollback=True):
        old.run(SET_FORMAT)
        old.freeze()
    old.refuses("55000", "SELECT credence_snapshot('c')")


def test_a_guard_of_format_1_is_named_and_records_no_row_until_it_is_put_on_again(old):
    decide = "INSERT INTO approvals (case_id) VALUES ('c') RETURNING id"
    old.run(SET_FORMAT)
    assert old.notices == ["the guard of public.approvals records none of its columns"]
    assert "record none of its columns" in only_fault(old, "warning")
    old.run(decide)

    old.run("SELECT credence_guard('approvals', meta_column => 'agent')")
    second = old.one(decide)

    assert [content and content["row"]["id"] for content in record.contents(old, "decision.recorded")] == [None, second]
    assert faults(old) == []
    assert_verifies(old)


def test_the_upgrade_takes_note_of_the_guards_in_place(old):
    old.run(SET_FORMAT)
    assert "public.approvals" in old.column("SELECT decision_table FROM credence.guarded_tables")


def test_a_case_keeps_the_version_of_its_bundle_until_an_event_needs_more(old):
    export = "SELECT credence_export('loan-7')"
    before = old.column(export)
    old.run(SET_FORMAT)
    assert old.column(export) == before and '"version":1' in before[0]
    old.hold("loan-7")
    assert '"version":2' in old.column(export)[0]
