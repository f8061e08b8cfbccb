"""A committed hold is not missed, however its table is fenced, and credence_check says where a fence falls short."""

import pytest

from support.checks import faults, only_fault
from support.own_tables import HOLD, add_case, bind, live

FREEZE = "SELECT credence_payload(credence_snapshot('c') ->> 'id') -> 'oversight' -> 'held'"
THROUGH_A_FUNCTION = """
    CREATE FUNCTION app.all_holds() RETURNS SETOF app.holds STABLE LANGUAGE plpgsql
        AS 'BEGIN RETURN QUERY TABLE app.holds; END';
    CREATE VIEW app.stops AS SELECT * FROM app.all_holds()"""


def fence(app, column, table="app.holds", when="AFTER"):
    app.run(f"""CREATE OR REPLACE TRIGGER fence {when} INSERT OR UPDATE OR DELETE ON {table}
                FOR EACH ROW EXECUTE FUNCTION credence_fence('{column}')""")


def old_snapshot(db):
    late = db.connect()
    late.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    return late


def assert_a_freeze_waits_for(bare, app, hold):
    with app.transaction():
        app.run(hold)
        waiting = bare.start_blocked(FREEZE)
    assert waiting.result(timeout=30) == [(True,)]


@pytest.mark.parametrize("when", ["BEFORE", "AFTER"])
@pytest.mark.parametrize("kind", ["STORED", "VIRTUAL"])
def test_a_fence_sees_a_generated_column(bare, app, kind, when):
    if kind == "VIRTUAL" and bare.conn.info.server_version < 180000:
        pytest.skip("virtual columns came with PostgreSQL 18")
    app.run(f"""CREATE TABLE app.stops (
                    loan text, ref text, held_by text, reason text, released boolean,
                    case_id text GENERATED ALWAYS AS (lower(loan)) {kind});
                CREATE INDEX ON app.stops ({"case_id" if kind == "STORED" else "lower(loan)"})""")
    fence(app, "case_id", "app.stops", when)
    bind(bare, "holds", "app.stops")
    assert len(faults(bare)) == (when == "BEFORE")
    assert_a_freeze_waits_for(bare, app, "INSERT INTO app.stops VALUES ('C', 'h1', 'compliance', 'review', false)")


@pytest.mark.parametrize(
    "fault",
    [
        lambda app: fence(app, "ref"),
        lambda app: app.run("ALTER TABLE app.holds DISABLE TRIGGER fence"),
        lambda app: app.run("DROP TRIGGER fence ON app.holds"),
    ],
    ids=["wrong column", "disabled", "none"],
)
def test_an_old_snapshot_does_not_miss_a_hold_that_passed_no_fence(bare, app, fault):
    snapshot = bare.freeze()
    fault(app)
    assert "fence" in only_fault(bare, "warning")
    freezer, recorder = old_snapshot(bare), old_snapshot(bare)
    app.run(HOLD)

    freezer.refuses("40001", FREEZE)
    recorder.refuses("40001", """SELECT credence_record_decision(%s, 'referrals', '{"id": 1}')""", snapshot)


def test_the_check_follows_the_case_column_through_a_view(bare, app):
    app.run("""CREATE TABLE app.teams (id text PRIMARY KEY, name text);
               CREATE TABLE app.reviews (id text, loan text, team text);
               CREATE INDEX ON app.reviews (loan);
               CREATE VIEW app.stops AS
                   SELECT loan AS case_id, reviews.id AS ref, name AS held_by, '' AS reason, false AS released
                   FROM app.reviews JOIN app.teams ON teams.id = team""")
    bind(bare, "holds", "app.stops")
    fence(app, "team", "app.reviews")
    assert "does not name the column" in only_fault(bare, "warning")
    fence(app, "loan", "app.reviews")
    assert faults(bare) == []


def test_each_table_of_a_union_needs_its_fence(bare, app):
    app.run("""CREATE TABLE app.more (LIKE app.holds INCLUDING INDEXES);
               CREATE VIEW app.stops AS TABLE app.holds UNION ALL TABLE app.more""")
    bind(bare, "holds", "app.stops")
    [(_, _, hint)] = faults(bare)
    assert "On app.more:" in hint
    fence(app, "case_id", "app.more")
    assert faults(bare) == []
    assert_a_freeze_waits_for(bare, app, HOLD.replace("holds", "more"))


def test_a_fence_whose_column_was_renamed_is_an_error(bare, app):
    app.run("CREATE VIEW app.stops AS TABLE app.holds; ALTER TABLE app.holds RENAME case_id TO loan")
    bind(bare, "holds", "app.stops")
    assert "no hold can be placed" in only_fault(bare, "error")
    app.refuses("55000", HOLD)


def test_a_fence_that_fires_before_the_row_is_final_is_reported(bare, app):
    fence(app, "case_id", when="BEFORE")
    assert "before the row is written" in only_fault(bare, "warning")


def test_a_hold_is_fenced_though_it_gets_the_transaction_id_that_a_restored_head_names(bare, app):
    bare.freeze()
    with app.transaction():
        # A dump of 0.1.0 has such a row after a long transaction, and a new cluster counts up to that id again.
        bare.run("UPDATE credence.heads SET moved_by = %s::xid8, moves = 32", app.one("SELECT txid_current()::text"))
        late = old_snapshot(bare)
        app.run(HOLD)
    # Only the head makes this fail, since the holds are read after it is locked.
    assert "concurrent update" in late.refuses("40001", FREEZE)


def test_a_table_that_holds_reads_through_a_function_is_fenced_but_not_vouched_for(bare, app):
    app.run(THROUGH_A_FUNCTION)
    bind(bare, "holds", "app.stops")
    assert any("calls app.all_holds" in problem for _, problem, _ in faults(bare))
    assert_a_freeze_waits_for(bare, app, HOLD)


@pytest.mark.parametrize("rewrite", ["TRUNCATE app.{0}", "ALTER TABLE app.{0} ADD noise float DEFAULT random()"])
@pytest.mark.parametrize("section", ["holds", "claims"])
def test_a_rewritten_table_behind_a_function_is_not_read_as_empty(bare, app, section, rewrite):
    columns = "case_id text, ref text, " + (
        "held_by text, reason text, released boolean"
        if section == "holds"
        else "subject text, key text, value jsonb, status text"
    )
    names = ", ".join(column.split()[0] for column in columns.split(", "))
    app.run(f"""CREATE FUNCTION app.read() RETURNS TABLE ({columns}) STABLE LANGUAGE sql
                    SET work_mem = '4MB' AS 'SELECT {names} FROM app.{section}';
                CREATE VIEW app.indirect AS SELECT * FROM app.read(); {HOLD}""")
    bind(bare, section, "app.indirect")
    freezer, reader = old_snapshot(bare), old_snapshot(bare)
    app.run(rewrite.format(section))

    assert f"app.{section} was rewritten" in freezer.refuses("40001", FREEZE)
    reader.refuses("40001", "SELECT credence_current_hash('c')")


def test_an_old_snapshot_freezes_while_only_other_cases_are_held(bare, app):
    add_case(app, "other")
    late = old_snapshot(bare)
    app.run(HOLD.replace("'c'", "'other'"))
    assert late.one(FREEZE) is False
    assert live(bare, "other")["oversight"]["held"] is True
