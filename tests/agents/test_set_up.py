"""How the ledger gets its objects for agents, and who may use them."""

import pytest

from support import format_1, psql, run
from support.agents import APPLY, HOLD, INTAKE, apply, claim, decide, decide_sql, everything
from support.cases import problems, release_all
from support.checks import faults
from support.released import SET_FORMAT


@pytest.fixture
def old(empty):
    """A ledger of format 1, which has no objects for agents. Its policy on cases is dropped."""
    format_1.restore(empty).run(
        "DROP POLICY own_team ON ledger.cases; ALTER TABLE ledger.cases DISABLE ROW LEVEL SECURITY"
    )
    return empty


def assert_works(db):
    apply(db, "intake", INTAKE)
    decide(db, "approve")
    apply(db, "stop", {"hold": HOLD})
    db.refuses("CR002", *decide_sql("pay"))
    release_all(db)
    db.run("DELETE FROM ledger.decisions")
    assert problems(db) == []


@pytest.mark.parametrize(
    "own",
    [
        "CREATE TABLE ledger.decisions (id int)",
        "CREATE VIEW ledger.steps AS SELECT",
        "CREATE TYPE ledger.steps AS ENUM ()",
        "CREATE FUNCTION ledger.apply(int) RETURNS int RETURN 1",
        "CREATE FUNCTION ledger.erase_case(text, text) RETURNS int RETURN 1",
    ],
)
def test_a_name_that_is_the_users_fails_the_upgrade_whole(old, own):
    old.run(own)
    assert own.split("ledger.")[1][:5] in old.refuses("55000", SET_FORMAT)
    assert old.rows("SELECT credence_format(), to_regclass('ledger.bound_sources')") == [(1, None)]


def test_the_calls_find_their_rows_by_index(db):
    db.run("SET enable_seqscan = off")
    scans = "SELECT relname, seq_scan FROM pg_stat_xact_user_tables WHERE schemaname = 'ledger' ORDER BY 1"
    with db.transaction():
        before = db.rows(scans)
        [income] = apply(db, "intake", INTAKE)["claims"]
        closing = {"withdraw": [income[:18]], "resolve": ["debts"], "met": ["survey"]}
        apply(db, "more", {"claims": [claim("income", 1, replace=True)], **closing})
        decide(db, "approve")
        db.run("SELECT ledger.erase_case('c', 'Retention ended')")
        assert db.rows(scans) == before


def test_the_new_objects_belong_to_the_ledgers_owner(old, new_role):
    owner = new_role()
    relations = "FROM pg_class WHERE relnamespace = 'ledger'::regnamespace AND relkind IN ('r', 'v')"
    for relation in old.column(f"SELECT oid::regclass::text {relations}"):
        old.run(f"ALTER TABLE {relation} OWNER TO {owner}")
    old.run(f"ALTER SCHEMA ledger OWNER TO {owner}; {SET_FORMAT}; {SET_FORMAT}")
    assert old.column(f"SELECT DISTINCT relowner::regrole::text {relations}") == [owner]
    functions = "pronamespace = 'ledger'::regnamespace AND proname IN ('apply', 'decide', 'erase_case')"
    assert old.column(f"SELECT proowner::regrole::text FROM pg_proc WHERE {functions}") == [owner] * 3
    assert_works(old)


def test_tenants_from_before_the_upgrade_need_no_grant_and_stay_apart(old, new_role):
    agents, onlooker = new_role(), new_role()
    old.run(f"""ALTER TABLE ledger.cases ADD COLUMN tenant name DEFAULT current_user, ENABLE ROW LEVEL SECURITY;
               CREATE POLICY tenant ON ledger.cases USING (tenant = current_user);
               GRANT USAGE ON SCHEMA ledger TO {agents}, {onlooker};
               GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA ledger TO {agents};
               GRANT SELECT ON ALL TABLES IN SCHEMA ledger TO {onlooker}; {SET_FORMAT}""")
    us, them = (old.connect(new_role(f"IN ROLE {agents}")) for _ in range(2))
    apply(us, "intake", INTAKE)
    assert "writer" in us.refuses("42501", *decide_sql("approve"))
    old.run("SELECT credence_grant(%s, 'writer')", agents)
    decide(us, "approve")

    before = everything(old)
    for call in [(APPLY, "c", "intake", INTAKE), (APPLY, "c", "stop", {"hold": HOLD}), decide_sql("approve")]:
        them.refuses("P0002", *call)
    them.refuses("42501", "INSERT INTO ledger.steps (case_id, call, step) VALUES ('c', 'apply', 'next')")
    for table in ["ledger.steps", "ledger.decisions"]:
        assert us.rows(f"TABLE {table}") and not them.rows(f"TABLE {table}")
        us.refuses("42501", f"DELETE FROM {table}")
        us.refuses("42501", f"UPDATE {table} SET step = 'other'")
        assert not old.one("SELECT has_table_privilege(%s, %s, 'INSERT')", onlooker, table)
    assert everything(old) == before


def test_the_calls_work_in_any_schema_and_ignore_temporary_tables(bare):
    bare.run("""SELECT credence_create_ledger('Odd "name"'); CREATE TEMP TABLE steps (); CREATE TEMP TABLE cases ()""")
    ledger = '"Odd ""name"""'
    bare.run(f"SELECT {ledger}.apply('c', 'intake', %s)", {**INTAKE, "resolve": ["debts"]})
    assert bare.one(f"SELECT {ledger}.decide('c', 'approve', 'approved')")["decisionSeq"] == 2
    bare.run(f"SELECT {ledger}.erase_case('c', 'Retention ended')")
    assert bare.one("SHOW search_path") == '"$user", public'


def test_a_test_database_forgets_its_steps(db):
    for _ in range(2):
        db.run("SELECT credence_reset_test_database()")
        assert db.rows("SELECT FROM ledger.steps UNION ALL SELECT FROM ledger.decisions") == []
        assert_works(db)


def test_a_restored_schema_is_taken_up(db, empty):
    psql(empty, input=run("pg_dump", "--schema-only", env=db.env).stdout)
    empty.run("SELECT credence_create_ledger()")
    assert empty.one("SELECT count(*) FROM credence.guarded_tables") == 1
    assert_works(empty)
    assert faults(empty) == []


def test_a_ledger_that_outlived_the_extension_is_guarded_again(db):
    db.run("DROP EXTENSION credence_snapshots CASCADE; CREATE EXTENSION credence_snapshots")
    db.run("SELECT credence_create_ledger()")
    assert_works(db)
    assert faults(db) == []


def test_a_restored_database_remembers_its_steps(db, empty):
    first = apply(db, "intake", INTAKE), {**decide(db, "approve"), "replayed": True}
    psql(empty, input=run("pg_dump", env=db.env).stdout)
    before = everything(empty)
    assert (apply(empty, "intake", INTAKE), decide(empty, "approve")) == first
    assert everything(empty) == before
