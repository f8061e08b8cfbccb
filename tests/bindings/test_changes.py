"""Bound relations that are dropped, altered, renamed, rebound or restored."""

import pytest

from support import psql, run
from support.own_tables import COLUMNS, HOLD, bind, live

FREEZE = "SELECT credence_snapshot('c')"


@pytest.mark.parametrize("section", COLUMNS)
def test_a_dropped_relation_is_an_error_until_it_is_bound_again(bare, app, section):
    before = app.freeze()
    app.run(f"CREATE TABLE app.saved AS TABLE app.{section}; DROP TABLE app.{section}")
    app.run(f"ALTER TABLE app.saved RENAME TO {section}")
    for sql in [FREEZE, "SELECT credence_current_hash('c')", f"SELECT credence_assess('{before}')"]:
        assert f"app.{section} was dropped" in app.refuses("55000", sql)
    bind(bare, section, f"app.{section}")
    assert app.freeze() == before


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ("DROP released", "released is missing"),
        ("RENAME reason TO why", "reason is missing"),
        ("ALTER released TYPE text", "released has type text"),
    ],
)
def test_a_change_of_shape_is_an_error_that_names_the_column(app, change, fault):
    app.freeze()
    app.run(f"ALTER TABLE app.holds {change}")
    assert fault in app.refuses("55000", FREEZE)


def test_an_optional_column_that_goes_is_a_change_of_shape(bare, app):
    app.run("UPDATE app.cases SET autonomous = false; ALTER TABLE app.cases RENAME autonomous TO may_act")
    assert "autonomous" in app.refuses("55000", FREEZE)
    bind(bare, "cases", "app.cases")
    assert live(app)["oversight"]["autonomy"] == "undetermined"


def test_changes_that_keep_the_shape_keep_the_hash(bare, app):
    before = app.freeze()
    app.run("ALTER TABLE app.claims ADD note text, ALTER ref TYPE varchar(9), ALTER value TYPE int USING value::int")
    assert app.freeze() == before
    bare.run("ALTER TABLE app.claims RENAME TO facts; ALTER SCHEMA app RENAME TO moved")
    assert app.freeze() == before


def test_a_table_swapped_for_another_of_its_name_is_an_error(app):
    app.freeze()
    app.run(f"ALTER TABLE app.holds RENAME TO old_holds; CREATE TABLE app.holds (LIKE app.old_holds); {HOLD}")
    assert "another relation took its name" in app.refuses("55000", FREEZE)


def test_an_open_connection_sees_each_rebinding_and_a_replaced_view(bare, app):
    app.run("PREPARE keys AS SELECT jsonb_path_query_array(credence_current_payload('c'), '$.claims[*].key')")
    view = (
        "CREATE OR REPLACE VIEW app.other AS SELECT case_id, ref, subject, '{}' AS key, value, status FROM app.claims"
    )
    assert app.one("EXECUTE keys") == ["income"]
    app.run(view.format("salary"))
    with bare.conn.transaction(force_rollback=True):
        bind(bare, "claims", "app.other")
        assert app.one("EXECUTE keys") == ["income"]
    bind(bare, "claims", "app.other")
    assert app.one("EXECUTE keys") == ["salary"]
    app.connect().run(view.format("wage"))
    assert app.one("EXECUTE keys") == ["wage"]
    bare.run("SELECT credence_unbind('findings')")
    assert "findings" not in live(app)


@pytest.mark.parametrize("layout", ["plain", "partitioned"])
def test_a_table_rewritten_after_the_snapshot_is_not_read_as_empty(bare, app, layout):
    if layout == "partitioned":
        app.run(
            f"DROP TABLE app.holds; CREATE TABLE app.holds (case_id text, {COLUMNS['holds']}) PARTITION BY LIST (ref)"
        )
        app.run("CREATE TABLE app.all_holds PARTITION OF app.holds DEFAULT")
        bind(bare, "holds", "app.holds")
    app.run(HOLD)
    app.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    bare.run("ALTER TABLE app.holds ALTER reason TYPE varchar(50)")
    app.refuses("40001", "SELECT credence_current_payload('c')")
    app.run("ROLLBACK")
    assert live(app)["oversight"]["held"]


def test_bindings_of_every_kind_survive_a_dump_and_restore(bare, app, empty):
    app.run(f'{HOLD}; CREATE VIEW app."My claims" AS TABLE app.claims')
    bind(bare, "claims", 'app."My claims"')
    bare.run("SELECT credence_bind_empty('findings'), credence_unbind('relations')")
    app.run("ALTER TABLE app.evidence RENAME TO links")
    before, bindings = app.freeze(), "SELECT * FROM credence.bindings ORDER BY section"
    psql(empty, input=run("pg_dump", env=bare.env).stdout)
    assert empty.rows(bindings) == bare.rows(bindings)
    assert empty.connect(app.env["PGUSER"]).freeze() == before


def test_a_broken_binding_is_still_broken_after_a_restore(bare, app, empty):
    app.run("DROP TABLE app.holds")
    psql(empty, input=run("pg_dump", env=bare.env).stdout)
    assert "app.holds was dropped" in empty.refuses("55000", FREEZE)


@pytest.mark.parametrize("case", ["c", "007"])
def test_an_id_that_a_section_cannot_hold_exactly_is_an_error_not_another_cases_rows(app, case):
    app.run("ALTER TABLE app.holds ALTER case_id TYPE int USING NULL; INSERT INTO app.cases VALUES ('7'), ('007')")
    app.run(HOLD.replace("'c'", "7"))
    assert live(app, "7")["oversight"]["held"]
    assert f'cannot hold "{case}"' in app.refuses("55000", "SELECT credence_current_payload(%s::text)", case)


def test_a_ready_made_ledger_does_not_replace_ones_own_tables(bare, app):
    assert "cases is bound to app.cases" in bare.refuses("55000", "SELECT credence_create_ledger()")


def test_a_restore_does_not_bind_whatever_has_the_oid_of_a_dropped_relation(bare, app, new_database):
    app.run("CREATE TABLE app.archive (LIKE app.holds); DROP TABLE app.holds; ALTER TABLE app.claims RENAME TO facts")
    restored = new_database()
    run("psql", "--set=ON_ERROR_STOP=1", input=run("pg_dump", env=bare.env).stdout, env=restored.env)
    # In a new cluster this can happen by chance.
    restored.run("UPDATE credence.bindings SET relation = 'app.archive' WHERE section = 'holds'")
    assert "app.holds was dropped" in restored.refuses("55000", FREEZE)
    bind(restored, "holds", "app.archive")
    assert len(live(restored)["claims"]) == 1
