"""Views that would show each connection other rows, and the ids of deleted cases."""

import pytest

from support.checks import faults, only_fault
from support.own_tables import HOLD, bind

FUNCTIONS = """
    CREATE FUNCTION app.tenant() RETURNS text STABLE RETURN current_setting('app.tenant', true);
    CREATE FUNCTION app."Outer"() RETURNS text STABLE LANGUAGE plpgsql AS 'BEGIN RETURN APP.TENANT (); END';
    CREATE FUNCTION app.on_path() RETURNS text STABLE LANGUAGE sql SET search_path = public, app AS 'SELECT tenant()';
    CREATE FUNCTION app.by_default(it text DEFAULT current_setting('app.tenant', true)) RETURNS text STABLE RETURN it;
    CREATE FUNCTION app.is_mine(text, text) RETURNS boolean STABLE RETURN app.tenant() IN ($1, $2);
    CREATE OPERATOR app.=== (LEFTARG = text, RIGHTARG = text, FUNCTION = app.is_mine);
    CREATE VIEW app.me AS SELECT session_user::text AS name"""
VIEW = "CREATE OR REPLACE VIEW app.open_holds AS SELECT * FROM app.holds WHERE {} IS NOT NULL"


@pytest.mark.parametrize(
    "asks",
    [
        "current_setting('app.tenant', true)",
        "session_user",
        "(SELECT max(setting) FROM pg_settings)",
        "(SELECT name FROM app.me)",
        "app.tenant()",
        'app."Outer"()',
        "app.on_path()",
        "app.by_default()",
        "(ref OPERATOR(app.===) reason)",
    ],
)
def test_a_view_that_reads_the_session_is_refused(bare, app, asks):
    app.run(f"{FUNCTIONS}; {VIEW.format(asks)}")
    bare.run("SET quote_all_identifiers = on; SET standard_conforming_strings = off")
    assert "a setting or session_user" in bare.refuses("22023", "SELECT credence_bind('holds', 'app.open_holds')")


def test_those_words_as_text_or_as_a_name_are_harmless(bare, app):
    app.run(VIEW.format("""(SELECT 'current_setting(' AS "session_user")"""))
    bind(bare, "holds", "app.open_holds")
    assert faults(bare) == []


def test_a_function_that_only_shares_a_name_is_harmless(bare, app):
    app.run("""CREATE FUNCTION app.inner() RETURNS text IMMUTABLE RETURN '';
               CREATE FUNCTION app.label() RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT lower(app.inner())'""")
    app.run(VIEW.format("app.label()"))
    bind(bare, "holds", "app.open_holds")
    for schema in ["public", "pg_temp"]:
        for name in ["label", "inner", "lower", "where"]:
            bare.run(f'CREATE FUNCTION {schema}."{name}"() RETURNS name RETURN session_user')
    assert len(bare.connect().freeze()) == 64


def test_a_bound_view_that_comes_to_read_a_setting_releases_no_hold(bare, app):
    app.run(VIEW.format("1"))
    bind(bare, "holds", "app.open_holds")
    app.run(HOLD)
    app.run(VIEW.format("current_setting('app.tenant', true)"))

    app.refuses("55000", "SELECT credence_snapshot('c')")
    app.run(HOLD.replace("h1", "h2"))
    assert bare.column("SELECT event FROM credence.events") == ["hold.placed"]
    assert "reads a setting" in only_fault(bare, "error")


LOANS = "CREATE TABLE app.loans (id text PRIMARY KEY, applicant text); INSERT INTO app.loans VALUES ('c', 'c')"


@pytest.mark.parametrize(
    "query",
    ["SELECT id AS case_id FROM app.loans", "SELECT * FROM (SELECT id FROM app.inner) AS renamed (case_id)"],
    ids=["view", "nested"],
)
def test_binding_cases_keeps_a_deleted_id_from_being_taken(bare, app, query):
    app.run(f"{LOANS}; CREATE VIEW app.inner AS TABLE app.loans; CREATE VIEW app.open_cases AS {query}")
    for _ in range(2):
        bind(bare, "cases", "app.open_cases")
    bare.freeze()
    app.run("UPDATE app.loans SET applicant = 'b'; DELETE FROM app.loans; DELETE FROM app.cases")
    app.refuses("55000", "INSERT INTO app.loans VALUES ('c')")
    app.run("INSERT INTO app.cases VALUES ('c')")
    assert faults(bare) == []


@pytest.mark.parametrize("column", ["DISTINCT applicant", "id::varchar(9)"])
def test_where_the_table_cannot_be_told_the_check_says_so(bare, app, column):
    app.run(f"{LOANS}; CREATE VIEW app.open_cases AS SELECT {column} AS case_id FROM app.loans")
    bind(bare, "cases", "app.open_cases")
    bare.freeze()
    app.run("INSERT INTO app.loans VALUES ('second', 'c')")
    assert [problem for _, problem, _ in faults(bare) if "being used again" in problem] != []


def test_the_check_names_a_renamed_id_column(bare, app):
    app.run(f"{LOANS}; CREATE VIEW app.open_cases AS SELECT id AS case_id FROM app.loans")
    bind(bare, "cases", "app.open_cases")
    app.run("ALTER TABLE app.loans RENAME id TO number")
    assert "names the column id" in only_fault(bare, "error")
