"""The journal's holds: who placed and released each and when, however the table behind them is written."""

import hashlib

import pytest

from support import cases, own_tables, record
from support.own_tables import FENCE, HOLD
from support.record import contents, hold_events, journal

RELEASE = "UPDATE app.holds SET released = true"
UNFENCE = "DROP TRIGGER fence ON app.holds"


@pytest.fixture
def ends_verified(bare, app, tmp_path):
    yield
    app.freeze()
    record.assert_all_verify(bare, tmp_path)


def test_a_hold_has_its_true_role_and_time_whatever_its_row_claims(db, new_role, tmp_path):
    placer, releaser = new_role(), new_role()
    db.run("""GRANT USAGE ON SCHEMA ledger TO PUBLIC; GRANT SELECT ON ledger.cases TO PUBLIC;
              GRANT SELECT, INSERT, UPDATE ON ledger.holds TO PUBLIC""")
    db.add_case()
    start = db.one("SELECT clock_timestamp()")
    db.connect(placer).run("INSERT INTO ledger.holds VALUES ('c', 'h1', 'the board', 'fraud', 'payout', '2020-01-01')")
    db.connect(releaser).run("UPDATE ledger.holds SET released_at = '2020-01-02', released_by = 'the chair'")

    placed, released = journal(db)

    assert (placed["actor"], released["actor"]) == (placer, releaser)
    assert start < placed["at"] < released["at"] < db.one("SELECT clock_timestamp()")
    assert placed["content"] == {"ref": "h1", "by": "the board", "reason": "fraud", "interventionPoint": "payout"}
    assert released["content"] == {"ref": "h1", "by": "the chair", "removed": False}
    for event in placed, released:
        assert event["detail"].keys() == {"hold", "contentHash"}
        assert event["detail"]["hold"] == hashlib.sha256(b"h1").hexdigest()
    record.assert_all_verify(db, tmp_path)


@pytest.mark.usefixtures("ends_verified")
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (["UPDATE app.holds SET reason = reason"], []),
        (["UPDATE app.holds SET reason = 'fraud'"], ["placed h1"]),
        ([RELEASE, "UPDATE app.holds SET released = false"], ["released h1", "placed h1"]),
        ([RELEASE, "DELETE FROM app.holds"], ["released h1"]),
        (["UPDATE app.holds SET ref = 'h2'"], ["placed h2", "released h1"]),
        (["UPDATE app.holds SET reason = 'fraud', released = true"], ["placed h1", "released h1"]),
        (["INSERT INTO app.holds VALUES ('c', 'h2', 'b', 'r', true)"], ["placed h2", "released h2"]),
        (["TRUNCATE app.holds", "SELECT credence_snapshot('c')"], ["released h1 late"]),
        ([f"BEGIN; SAVEPOINT s; {RELEASE}; ROLLBACK TO s; {RELEASE}; COMMIT"], ["released h1"]),
        ([f"DO $$ BEGIN {RELEASE}; UPDATE app.holds SET released = false; END $$"], ["released h1", "placed h1"]),
    ],
    ids=["same", "edit", "reopen", "tidy", "new ref", "edit and end", "born ended", "truncate", "savepoint", "block"],
)
def test_each_change_of_a_hold(app, changes, expected):
    for sql in [HOLD, *changes]:
        app.run(sql)
    assert hold_events(app) == ["placed h1", *expected]


@pytest.mark.usefixtures("ends_verified")
def test_a_hold_that_is_deleted_or_moved_to_another_case_was_removed(app):
    own_tables.add_case(app, "d")
    for sql in [HOLD, "UPDATE app.holds SET case_id = 'd'", "DELETE FROM app.holds"]:
        app.run(sql)
    for case in "cd":
        assert hold_events(app, case) == ["placed h1", "released h1"]
        assert contents(app, "hold.released", case) == [{"ref": "h1", "by": None, "removed": True}]


@pytest.mark.usefixtures("ends_verified")
def test_only_the_triggering_change_is_not_late(app):
    for sql in [UNFENCE, HOLD, HOLD.replace("h1", "h2"), FENCE, f"{RELEASE} WHERE ref = 'h2'"]:
        app.run(sql)
    assert hold_events(app) == ["placed h1 late", "placed h2 late", "released h2"]
    unknown = "SELECT DISTINCT placed_at, placed_by FROM credence_reports.holds"
    assert app.rows(unknown) == [(None, None)]


@pytest.mark.usefixtures("ends_verified")
@pytest.mark.parametrize("together", [False, True], ids=["apart", "in one transaction"])
def test_a_freeze_journals_an_unfenced_hold_as_late_and_before_its_snapshot(app, together):
    steps = [UNFENCE, HOLD, "SELECT credence_snapshot('c')", "SELECT credence_snapshot('c')"]
    for sql in ["; ".join(steps)] if together else steps:
        app.run(sql)
    assert [event["event"] for event in journal(app)] == ["hold.placed", "snapshot.taken"]
    assert hold_events(app) == ["placed h1 late"]


@pytest.mark.usefixtures("ends_verified")
@pytest.mark.parametrize("holder", ["nobody", "an unfenced hold"])
def test_a_fence_on_another_table_invents_nothing(bare, app, new_role, holder):
    if holder != "nobody":
        app.run(f"{UNFENCE}; {HOLD}")
    stranger = new_role()
    bare.run(f"CREATE SCHEMA own AUTHORIZATION {stranger}")
    lookalike = f"CREATE TABLE own.holds (case_id text, {own_tables.COLUMNS['holds']}); {FENCE}; {HOLD}; {RELEASE}"
    bare.as_role(stranger, "writer").run(lookalike.replace("app.", "own."))
    assert journal(bare) == []


def test_a_hold_for_a_case_that_does_not_exist_yet_is_journalled_once_it_does(app):
    app.run(HOLD.replace("'c'", "'d'"))
    own_tables.add_case(app, "d")
    app.freeze("d")
    assert hold_events(app, "d") == ["placed h1 late"]


@pytest.mark.parametrize(
    ("breakage", "repair"),
    [
        ("ALTER TABLE app.holds RENAME reason TO why", "ALTER TABLE app.holds RENAME why TO reason"),
        ("INSERT INTO app.holds (case_id) VALUES ('c')", "DELETE FROM app.holds WHERE ref IS NULL"),
        (
            "CREATE POLICY open ON app.holds USING (true); "
            "ALTER TABLE app.holds ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
            "ALTER TABLE app.holds DISABLE ROW LEVEL SECURITY",
        ),
    ],
    ids=["column", "row", "policy"],
)
def test_stopping_a_case_succeeds_and_locks_while_the_holds_cannot_be_read(app, breakage, repair):
    app.freeze()
    app.run(breakage)
    app.notices.clear()
    with app.transaction():
        app.run(HOLD)
        probe = app.connect("postgres")
        probe.refuses("55P03", "SELECT FROM credence.heads FOR UPDATE NOWAIT")
    assert ["was not journalled" in notice for notice in app.notices] == [True]
    app.run(repair)
    app.freeze()
    assert hold_events(app) == ["placed h1 late"]


@pytest.mark.usefixtures("ends_verified")
def test_a_deferred_fence_journals_what_is_committed(app):
    deferred = FENCE.replace("TRIGGER", "CONSTRAINT TRIGGER").replace("FOR EACH", "INITIALLY DEFERRED FOR EACH")
    app.run(f"{UNFENCE}; {deferred}")
    with app.transaction():
        for sql in [HOLD, HOLD.replace("h1", "h2"), f"{RELEASE} WHERE ref = 'h2'"]:
            app.run(sql)
    assert hold_events(app) == ["placed h1", "placed h2", "released h2"]


@pytest.mark.usefixtures("ends_verified")
def test_a_fence_that_fires_before_the_row_leaves_the_hold_to_the_next_freeze(app):
    app.run(f"{UNFENCE}; {FENCE.replace('AFTER', 'BEFORE')}")
    app.run(HOLD)
    assert hold_events(app) == []
    app.freeze()
    assert hold_events(app) == ["placed h1 late"]


@pytest.mark.usefixtures("ends_verified")
@pytest.mark.parametrize("name", ["before_the_fence", "past_the_fence"])
def test_a_trigger_that_freezes_on_each_hold_does_not_make_it_late(app, name):
    app.run(f"""CREATE FUNCTION app.on_hold() RETURNS trigger LANGUAGE plpgsql AS $$
                    BEGIN PERFORM credence_snapshot(NEW.case_id); RETURN NULL; END $$;
                CREATE TRIGGER {name} AFTER INSERT OR UPDATE ON app.holds
                    FOR EACH ROW EXECUTE FUNCTION app.on_hold()""")
    app.run(HOLD)
    app.run(RELEASE)
    assert hold_events(app) == ["placed h1", "released h1"]


def test_a_bulk_load_journals_each_hold_once(bare, app):
    app.run("INSERT INTO app.cases SELECT n::text FROM generate_series(0, 9) n")
    with app.conn.cursor().copy("COPY app.holds (case_id, ref, held_by, reason, released) FROM STDIN") as copy:
        for n in range(500):
            copy.write_row((n % 10, f"h{n}", "compliance", "sweep", False))
    app.run(RELEASE)
    counts = "SELECT event, count(*), count(detail -> 'late') FROM credence.events GROUP BY 1 ORDER BY 1"
    assert app.rows(counts) == [("hold.placed", 500, 0), ("hold.released", 500, 0)]
    assert cases.problems(bare) == []


def test_two_people_who_stop_a_case_at_once_each_get_their_own_hold(bare, app, new_role):
    other = new_role()
    app.run(f"GRANT INSERT ON app.holds TO {other}")
    with app.transaction():
        app.run(HOLD)
        second = bare.connect(other).start_blocked(HOLD.replace("h1", "h2"))
    second.result(timeout=60)
    assert hold_events(app) == ["placed h1", "placed h2"]
    assert [event["actor"] for event in journal(app)] == [app.env["PGUSER"], other]


@pytest.mark.usefixtures("ends_verified")
def test_a_hold_too_large_to_record_still_stops_the_case(app):
    app.run("INSERT INTO app.holds VALUES ('c', 'h1', 'compliance', repeat('x', 17 << 20), false)")
    assert hold_events(app) == ["placed ?"]
    app.run("DELETE FROM app.holds")


@pytest.mark.usefixtures("ends_verified")
def test_an_unbound_hold_stays_in_force_and_one_that_is_declared_absent_was_removed(bare, app):
    app.run(HOLD)
    bare.run("SELECT credence_unbind('holds'), credence_snapshot('c')")
    assert hold_events(app) == ["placed h1"]
    bare.run("SELECT credence_bind_empty('holds'), credence_snapshot('c')")
    assert hold_events(app) == ["placed h1", "released h1 late"]
    assert contents(app, "hold.released")[0]["removed"] is True


def test_one_statement_may_open_a_case_stop_it_and_decide_it(db, tmp_path):
    record.guard_approvals(db)
    db.run("""WITH opened AS (INSERT INTO ledger.cases VALUES ('c') RETURNING case_id),
                   held AS (INSERT INTO ledger.holds SELECT case_id, 'h1', 'b', 'r' FROM opened RETURNING case_id)
               INSERT INTO approvals (case_id) SELECT case_id FROM held""")
    assert (hold_events(db), db.column("SELECT held FROM credence.decisions")) == (["placed h1"], [True])
    record.assert_all_verify(db, tmp_path)


@pytest.mark.usefixtures("ends_verified")
def test_a_hold_that_moves_between_partitions_is_not_released(bare, app):
    app.run(f"""ALTER TABLE app.holds RENAME TO former;
                CREATE TABLE app.holds (LIKE app.former, desk int DEFAULT 1) PARTITION BY LIST (desk);
                CREATE TABLE app.one PARTITION OF app.holds FOR VALUES IN (1);
                CREATE TABLE app.two PARTITION OF app.holds DEFAULT; {FENCE}""")
    own_tables.bind(bare, "holds", "app.holds")
    for sql in [HOLD, "UPDATE app.holds SET desk = 2", f"{RELEASE}, desk = 1"]:
        app.run(sql)
    assert hold_events(app) == ["placed h1", "released h1"]
