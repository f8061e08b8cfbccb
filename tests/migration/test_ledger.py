"""What credence_set_format does to the ready-made ledger: what it changes, keeps and refuses."""

import pytest

from support import loans, psql, record, run
from support.checks import faults, faults_but_old_guards
from support.released import CREATE, DUMPS, NEWEST, OLDEST, SET_FORMAT

IN_LEDGER = "= 'ledger'::regnamespace"
LEDGER = f"""
    SELECT format('%s.%s %s', attrelid::regclass, attname, format_type(atttypid, NULL))
    FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
    WHERE relnamespace {IN_LEDGER} AND attnum > 0 AND attname <> 'team'
    UNION ALL SELECT concat(relname, pg_get_viewdef(oid), pg_get_indexdef(oid), reloptions, obj_description(oid))
    FROM pg_class WHERE relnamespace {IN_LEDGER}
    UNION ALL SELECT concat(pg_get_functiondef(oid), obj_description(oid)) FROM pg_proc WHERE pronamespace {IN_LEDGER}
    UNION ALL SELECT regexp_replace(pg_get_triggerdef(pg_trigger.oid), '[0-9a-f-]{{36}}', 'id') || tgenabled::text
    FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid WHERE relnamespace {IN_LEDGER} AND NOT tgisinternal
    UNION ALL SELECT (section, relation, optional_columns)::text
    FROM credence.bindings WHERE section <> 'obligations'"""
PLACE_HOLD = "ledger.place_hold(text, text, text, text)"


def ledger_of(db):
    """The ledger's objects, without what the dumps' owner added."""
    return set(db.column(LEDGER))


def definition(db, function):
    return db.one("SELECT pg_get_functiondef(%s::regprocedure)", function)


def edited(db):
    return [notice for notice in db.notices if "was edited" in notice]


@pytest.mark.parametrize("dump", DUMPS, ids=str)
def test_an_upgraded_ledger_equals_a_new_one(restored, db, dump):
    old = restored(dump)
    assert ledger_of(old) != ledger_of(db)
    old.run(SET_FORMAT)
    assert (ledger_of(old), edited(old)) == (ledger_of(db), [])


@pytest.mark.parametrize("dump", DUMPS, ids=str)
@pytest.mark.parametrize("how", ["schema alone", "dropped extension"])
def test_a_ledger_of_any_release_is_taken_up_without_its_comments(restored, db, dump, how):
    old = restored(dump)
    if how == "schema alone":
        schema, old = run("pg_dump", "--schema-only", "--no-comments", env=old.env).stdout, restored(None)
        psql(old, input=schema)
    else:
        old.run(f"DROP EXTENSION credence_snapshots CASCADE; {CREATE}")

    old.run("SELECT credence_create_ledger()")

    old.run("""SELECT ledger.apply('new', 'intake', '{"open": {}}'), ledger.decide('new', 'last', 'approved')""")
    assert definition(old, PLACE_HOLD) == definition(db, PLACE_HOLD)
    assert (faults_but_old_guards(old), edited(old)) == ([], [])


@pytest.mark.parametrize("dump", [OLDEST, NEWEST], ids=str)
@pytest.mark.parametrize("is_renamed_first", [True, False], ids=["renamed before", "renamed after"])
def test_an_old_ledger_works_in_a_renamed_schema(restored, dump, is_renamed_first):
    old, steps = restored(dump), ["ALTER SCHEMA ledger RENAME TO beliefs", SET_FORMAT]
    old.run("; ".join(steps if is_renamed_first else reversed(steps)))
    old.run("SELECT beliefs.assert_claim('loan-7', 's', 'k', '1'), beliefs.place_hold('loan-7', 'compliance', 'stop')")
    old.refuses("CR002", "SELECT beliefs.decide('loan-7', 'last', 'approved')")
    assert edited(old) == []


@pytest.mark.parametrize("dump", [OLDEST, NEWEST], ids=str)
@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("$3, $4)", "upper($3), $4)"),
        lambda text: text.replace("DEFAULT NULL::text", "DEFAULT 'intake'"),
        lambda _: f"ALTER FUNCTION {PLACE_HOLD} SECURITY DEFINER",
        lambda _: f"ALTER FUNCTION {PLACE_HOLD} SET search_path = ledger, public, pg_temp",
        lambda _: f"ALTER FUNCTION {PLACE_HOLD} SET lock_timeout = '1s'",
    ],
    ids=["body", "default", "rights", "search path", "setting"],
)
def test_an_edited_function_is_named_and_left_until_it_is_dropped(restored, db, dump, edit):
    old = restored(dump)
    old.run(edit(definition(old, PLACE_HOLD)))
    mine = definition(old, PLACE_HOLD)

    old.run(SET_FORMAT)

    assert edited(old) == ["function ledger.place_hold(text,text,text,text) was edited, so it was left as it is"]
    assert definition(old, PLACE_HOLD) == mine
    assert old.one("SELECT ledger.place_hold('loan-7', 'compliance', 'stop')")
    old.run(f"DROP FUNCTION {PLACE_HOLD}; {SET_FORMAT}")
    assert ledger_of(old) == ledger_of(db)


def test_a_function_that_was_given_other_parameters_gets_no_rival(old):
    mine = definition(old, PLACE_HOLD).replace("NULL::text)", "NULL::text, ticket int DEFAULT 0)")
    old.run(f"DROP FUNCTION {PLACE_HOLD}; {mine}; {SET_FORMAT}")
    assert len(edited(old)) == 1
    assert old.one("SELECT ledger.place_hold('c', 'compliance', 'stop')")


def test_a_replaced_function_keeps_its_grants_and_its_owner(old):
    old.run(f"""REVOKE EXECUTE ON FUNCTION {PLACE_HOLD} FROM PUBLIC; ALTER FUNCTION {PLACE_HOLD} OWNER TO stranger;
                GRANT EXECUTE ON FUNCTION {PLACE_HOLD} TO collections; GRANT ALL ON ledger.holds TO underwriting""")
    rights = f"SELECT proowner::regrole::text, proacl::text FROM pg_proc WHERE oid = '{PLACE_HOLD}'::regprocedure"
    before = old.rows(rights)
    old.run(SET_FORMAT)
    assert (old.rows(rights), edited(old)) == (before, [])
    old.connect("underwriting").refuses("42501", "SELECT ledger.place_hold('c', 'compliance', 'stop')")


def test_the_users_additions_and_changed_views_are_kept(old):
    old.run("""ALTER TABLE ledger.claims ADD team text DEFAULT 'a', ENABLE ROW LEVEL SECURITY;
               CREATE INDEX by_team ON ledger.claims (team); CREATE POLICY own ON ledger.claims USING (team = 'a');
               CREATE OR REPLACE VIEW ledger.bound_claims WITH (security_invoker) AS
                   SELECT case_id, ref, subject, key, value, status, team FROM ledger.claims
                   WHERE withdrawn_at IS NULL AND key <> 'draft';
               CREATE VIEW on_top AS TABLE ledger.bound_claims; GRANT SELECT ON ledger.bound_claims TO stranger""")
    old.claim("c", "income", 52000), old.claim("c", "draft", 1)
    before = old.one("SELECT credence_current_hash('c')")

    old.run(SET_FORMAT)

    assert old.freeze() == before
    old.run("UPDATE ledger.claims SET detail = '{\"page\": 2}'")
    assert [(claim["key"], claim["detail"]) for claim in loans.live(old)["claims"]] == [("income", {"page": 2})]
    assert old.column("SELECT team FROM on_top WHERE case_id = 'c'") == ["a"]
    kept = """SELECT to_regclass('ledger.by_team') IS NOT NULL, has_table_privilege('stranger', oid, 'SELECT'),
                  reloptions, EXISTS (SELECT FROM pg_policy WHERE polname = 'own')
              FROM pg_class WHERE oid = 'ledger.bound_claims'::regclass"""
    assert old.rows(kept) == [(True, True, ["security_invoker=true"], True)]


def test_a_ledger_that_was_handed_to_an_ordinary_role_goes_on_working(old):
    for name in old.column(
        f"SELECT oid::regclass::text FROM pg_class WHERE relnamespace {IN_LEDGER} AND relkind <> 'i'"
    ):
        old.run(f"ALTER TABLE {name} OWNER TO stranger")
    old.run(f"ALTER VIEW dated_obligations OWNER TO stranger; ALTER SCHEMA ledger OWNER TO stranger; {SET_FORMAT}")
    app = old.as_role("stranger", "writer")
    record.cite(app, "file:a.pdf")
    app.run("SELECT ledger.decide('c', 'last', 'approved')")
    assert record.contents(app, "snapshot.taken")[0]["sources"][0]["uri"] == "file:a.pdf"
    assert faults_but_old_guards(old) == []


def test_whoever_could_write_claims_can_apply_and_decide_but_change_no_step(old):
    old.run(f"GRANT SELECT, INSERT, UPDATE ON ledger.claims TO underwriting; {SET_FORMAT}")
    agent = old.connect("underwriting")
    agent.run("""SELECT ledger.apply('c', 'read', '{"claims": [{"subject": "s", "key": "k", "value": 1}]}')""")
    agent.run("SELECT ledger.decide('c', 'last', 'approved')")
    agent.refuses("42501", "DELETE FROM ledger.steps")


def test_a_view_of_the_users_own_stays_bound(old):
    old.run("CREATE VIEW mine AS SELECT * FROM ledger.bound_holds; SELECT credence_bind('holds', 'mine')")
    old.run(SET_FORMAT)
    assert old.one("SELECT relation::text FROM credence.bindings WHERE section = 'holds'") == "mine"


def test_tables_of_the_users_own_are_not_bound_again(old):
    old.run("""CREATE TABLE mine AS TABLE ledger.bound_claims; SELECT credence_bind('claims', 'mine');
               ALTER TABLE mine ADD detail jsonb DEFAULT '"unrelated"'""")
    before = old.one("SELECT credence_current_hash('loan-7')")
    old.run(SET_FORMAT)
    assert old.freeze("loan-7") == before


OVER_TWO_VIEWS = """CREATE VIEW live AS SELECT * FROM ledger.claims WHERE withdrawn_at IS NULL;
                    CREATE VIEW mine AS SELECT case_id, ref, subject, key, value, status FROM live;
                    SELECT credence_bind('claims', 'mine')"""
CHANGED = {
    "claims through two views": OVER_TWO_VIEWS,
    "claims of one's own": "CREATE TABLE mine AS TABLE ledger.bound_claims; SELECT credence_bind('claims', 'mine')",
    "no evidence": """SELECT credence_bind_empty('evidence'); DELETE FROM credence.bindings WHERE section = 'sources';
                      DROP TABLE ledger.evidence, ledger.sources CASCADE""",
    "cases renamed": "ALTER TABLE ledger.cases RENAME TO matters",
    "a trigger renamed": "ALTER TRIGGER fence ON ledger.holds RENAME TO zz_fence",
    "two owners": "GRANT USAGE ON SCHEMA ledger TO stranger; ALTER TABLE ledger.claims OWNER TO stranger",
    "odd settings": "SET quote_all_identifiers = on; SET standard_conforming_strings = off",
}


@pytest.mark.parametrize("dump", [OLDEST, NEWEST], ids=str)
@pytest.mark.parametrize("change", CHANGED)
def test_a_ledger_that_the_user_has_changed_is_found_and_upgraded(restored, dump, change):
    old = restored(dump)
    old.run(CHANGED[change])

    old.run(f"{SET_FORMAT}; {SET_FORMAT}; RESET ALL; ALTER SCHEMA ledger RENAME TO beliefs")

    assert (old.column("SELECT credence.ready_made_ledger()"), edited(old)) == (["beliefs"], [])
    assert old.one("SELECT count(*) FROM pg_trigger WHERE tgname IN ('fence', 'zz_fence')") == 1
    assert [fault for fault in faults(old) if fault[0] == "error"] == []
    decide = "INSERT INTO approvals (case_id) VALUES ('loan-7')"
    old.run(f"INSERT INTO beliefs.findings (case_id, summary) VALUES ('loan-7', 'New'); {decide}")
    old.run("SELECT beliefs.place_hold('loan-7', 'compliance', 'stop')")
    old.refuses("CR002", decide)


def test_a_function_is_known_as_released_though_its_release_was_installed_with_quoted_names(old):
    released = definition(old, "ledger.add_source(text, text, jsonb)")
    assert "public.credence_source_ref" in released
    old.run(released.replace("public.credence_source_ref", '"public".credence_source_ref'))
    old.run(SET_FORMAT)
    assert edited(old) == []


def test_a_ledger_that_nothing_reads_is_not_taken_for_the_bound_one(old):
    old.run("""CREATE TABLE ledger.mine (case_id text); SELECT credence_unbind(section) FROM credence.bindings;
               SELECT credence_bind('cases', 'ledger.mine')""")
    old.run(SET_FORMAT)
    assert old.rows("TABLE credence.ledger") == []


def test_a_fence_that_the_user_disabled_stays_so(old):
    old.run(f"ALTER TABLE ledger.holds DISABLE TRIGGER fence; {SET_FORMAT}")
    assert old.one("SELECT tgenabled::text FROM pg_trigger WHERE tgname = 'fence'") == "D"


@pytest.mark.parametrize(
    ("mine", "name"),
    [
        ("ALTER TABLE ledger.claims ADD detail text", "detail"),
        ("CREATE TABLE ledger.bound_sources ()", "bound_sources"),
        ("CREATE TYPE ledger.bound_sources AS ENUM ()", "bound_sources"),
        (
            "CREATE FUNCTION ledger.assert_claim(text, text, text, jsonb, jsonb, text[], text) RETURNS int RETURN 1",
            "assert",
        ),
        (
            "CREATE TRIGGER check_detail BEFORE UPDATE ON ledger.claims "
            "FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()",
            "check_detail",
        ),
        (
            "CREATE OR REPLACE VIEW ledger.bound_holds AS SELECT case_id, ref, held_by, reason, "
            "released_at IS NOT NULL AS released, intervention_point, 'me'::text AS released_by FROM ledger.holds",
            "released_by",
        ),
        ("CREATE TABLE ledger.steps (request_hash text)", "steps"),
        ("CREATE FUNCTION ledger.apply(int) RETURNS int RETURN 1", "apply"),
    ],
    ids=["column", "table", "type", "function", "trigger", "view's column", "steps", "overload"],
)
def test_a_name_that_is_the_users_fails_the_whole_upgrade(old, mine, name):
    old.run(mine)
    before = ledger_of(old)
    assert name in old.refuses("55000", SET_FORMAT)
    assert (old.one("SELECT credence_format()"), ledger_of(old)) == (1, before)
