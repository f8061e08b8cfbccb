"""From 0.1.0 to this release: with the new library alone, after ALTER EXTENSION … UPDATE, and after a dump."""

import pytest

from support import ROOT, psql, run
from support.checks import faults, only_fault
from support.history import assert_verifies, assert_work_goes_on, inventory, read_everything, with_roles
from support.manual import examples
from support.record import contents
from support.released import RELEASED, install_released_script, with_released_dump

CREATE, UPDATE = "CREATE EXTENSION credence_snapshots", "ALTER EXTENSION credence_snapshots UPDATE"
CREATE_RELEASED = f"{CREATE} VERSION '0.1.0'"
LEVELS = {"underwriting": "writer", "collections": "reader", "internal_audit": "auditor"}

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

OURS = "::regnamespace::text IN ('credence', 'public')"
SCHEMA = {
    "members": """SELECT pg_describe_object(classid, objid, 0), obj_description(objid, classid::regclass::text)
                  FROM pg_depend WHERE deptype = 'e' AND refobjid = (
                      SELECT oid FROM pg_extension WHERE extname = 'credence_snapshots')""",
    "extension": """SELECT extversion, config::regclass, condition
                    FROM pg_extension, unnest(extconfig, extcondition) AS dumped (config, condition)""",
    "functions": f"""SELECT pg_get_functiondef(oid), proowner::regrole,
                         ARRAY(SELECT unnest(coalesce(proacl, acldefault('f', proowner)))::text ORDER BY 1)
                     FROM pg_proc WHERE pronamespace{OURS}""",
    "relations": f"""SELECT oid::regclass, relkind, relowner::regrole, reloptions, relrowsecurity, relreplident,
                         ARRAY(SELECT unnest(coalesce(relacl, acldefault('r', relowner)))::text ORDER BY 1),
                         pg_get_viewdef(oid), pg_get_indexdef(oid), obj_description(oid, 'pg_class')
                     FROM pg_class WHERE relnamespace{OURS}""",
    "columns": f"""SELECT attrelid::regclass, attnum, attname, format_type(atttypid, atttypmod), attnotnull,
                       attcollation::regcollation, attcompression, attstattarget, pg_get_expr(adbin, adrelid)
                   FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
                   LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
                   WHERE relnamespace{OURS} AND attnum > 0""",
    "constraints": f"SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace{OURS}",
    "triggers": "SELECT pg_get_triggerdef(oid), tgenabled, obj_description(oid, 'pg_trigger') FROM pg_trigger",
    "policies": "SELECT * FROM pg_policies",
}


@pytest.fixture(scope="module", autouse=True)
def released_script():
    install_released_script()


def restore_released(server, create=CREATE_RELEASED):
    """The rows that the library of 0.1.0 wrote, under its own SQL unless told otherwise."""
    db = with_released_dump(server, create)
    db.run(USERS_OWN)
    return db


@pytest.fixture
def released(new_server):
    return restore_released(new_server())


def schema_of(db):
    found = {name: db.column(f"SELECT r::text FROM ({sql}) r") for name, sql in SCHEMA.items()}
    assert all(found.values())
    return {f"{name}: {row}" for name, rows in found.items() for row in rows}


def answers(db):
    views = ["live", "standing", "moves", "decided", "health"]
    return read_everything(db), [sorted(db.rows(f"TABLE {view}"), key=repr) for view in views]


def assert_levels_are_whole(db):
    """Granting a level afresh adds no right, and its role can use it."""
    before = inventory(db)
    for role, level in LEVELS.items():
        db.run("SELECT credence_grant(%s, %s)", role, level)
    assert inventory(db) == before

    db.run("GRANT CREATE ON SCHEMA public TO PUBLIC; CREATE ROLE stranger LOGIN")
    writer, reader, auditor, stranger = map(db.connect, [*LEVELS, "stranger"])
    writer.run("""CREATE TABLE referrals (id int PRIMARY KEY, case_id text, snapshot_id text);
                  SELECT credence_guard('referrals');
                  INSERT INTO referrals VALUES (1, 'loan-7'); DELETE FROM referrals;
                  SELECT credence_unguard('referrals')""")
    assert faults(auditor) == []
    for db in reader, auditor, stranger:
        db.refuses("42501", "SELECT credence.register_guard('approvals')")
    for db in writer, reader, auditor, stranger:
        db.refuses("42501", "SELECT credence_unguard_dropped('approvals')")
    stranger.refuses("42501", "SELECT credence_current_hash('loan-7')")


def test_the_update_script_is_what_the_sql_gives():
    run(ROOT / "scripts/update-script", "--check")


@pytest.mark.parametrize(
    ("before", "options"),
    [
        ("", ""),
        ("", "SCHEMA credence"),
        ("ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC, {0}", ""),
        ("ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO {0}", ""),
    ],
    ids=["plain", "in the store's schema", "default rights on tables", "default rights on functions"],
)
def test_an_updated_schema_equals_a_fresh_one(new_database, new_role, before, options):
    fresh, updated, before = new_database(), new_database(), before.format(new_role())
    for db, create in (fresh, CREATE), (updated, CREATE_RELEASED):
        db.run(f"{before}; {'CREATE ' + options if options else ''}; {create} {options}")
    assert schema_of(updated) != schema_of(fresh)

    updated.run(UPDATE)

    assert schema_of(updated) == schema_of(fresh)


def test_another_superuser_updates_and_the_owner_stays(new_database, new_role):
    fresh, updated = new_database(), new_database()
    fresh.run(CREATE)
    updated.run(CREATE_RELEASED)

    updated.connect(new_role("SUPERUSER")).run(UPDATE)

    assert schema_of(updated) == schema_of(fresh)


@pytest.mark.parametrize("update_at", [1, 4, 9, None], ids=["first", "after the guard", "last", "never"])
def test_the_first_example_of_the_released_readme(empty, update_at):
    set_up, question = examples((RELEASED / "example.md").read_text())
    statements = set_up.sql.replace(CREATE, CREATE_RELEASED).splitlines()
    assert len(statements) == 9
    if update_at:
        statements.insert(update_at, f"{UPDATE};")

    psql(empty, input="\n".join(statements))

    # The words may improve from one release to the next, but the first line has the snapshots' ids.
    printed = psql(empty, "-At", input=question.sql)
    assert printed.splitlines()[0] == question.output.splitlines()[0]
    for fact in "compliance: Forged payslip", "52000 → 31000", "reported → verified", "The world did not change":
        assert fact in printed and fact in question.output
    assert faults(empty) == []
    assert_verifies(empty)


def test_the_new_library_serves_the_released_sql(released):
    assert released.one("SELECT extversion FROM pg_extension WHERE extname = 'credence_snapshots'") == "0.1.0"
    assert_work_goes_on(released)
    released.run("""DELETE FROM approvals; SELECT credence_erase('arrears', 'asked to be forgotten');
                    SELECT credence_guard('approvals'); SELECT credence_unguard('approvals')""")
    assert faults(released) == []
    assert_verifies(released)


def test_the_update_changes_no_answer_even_on_a_connection_that_stays_open(released):
    before = answers(released)

    released.connect().run(UPDATE)

    assert answers(released) == before
    assert_work_goes_on(released)
    assert_levels_are_whole(released)


def test_an_updated_database_switches_to_format_2_with_its_history_and_its_roles(released):
    before, digest = answers(released)[1], released.one("SELECT credence_digest()")
    released.run(f"{UPDATE}; SELECT credence_set_format(2)")
    released.run("SELECT credence_guard('approvals', meta_column => 'agent', on_hold => 'refuse')")

    assert answers(released)[1] == before
    assert_work_goes_on(released)
    assert_verifies(released, digest)
    assert contents(released.connect("underwriting"), "decision.recorded", "loan-7")[-1]["row"]["case_id"] == "loan-7"


def test_the_update_takes_note_of_the_guards_in_place(released):
    released.run("CREATE TABLE grants (LIKE approvals INCLUDING ALL); SELECT credence_guard('grants')")
    released.run(UPDATE)
    released.run("DROP TABLE grants; CREATE TABLE grants ()")
    assert "public.grants lost its guard" in only_fault(released, "warning")


@pytest.mark.parametrize("path", ["update", "restore"])
def test_a_later_dump_keeps_every_level_and_the_users_views(new_server, path):
    db = restore_released(new_server(), CREATE_RELEASED if path == "update" else CREATE)
    db.run(UPDATE)
    restored = with_roles(new_server())

    psql(restored, input=run("pg_dump", env=db.env).stdout)

    assert inventory(restored) == inventory(db)
    assert answers(restored) == answers(db)
    assert_work_goes_on(restored)
    assert_levels_are_whole(restored)
