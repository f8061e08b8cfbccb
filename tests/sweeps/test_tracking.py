"""credence_track on tables of one's own, and ledgers in which a case can change unnoted."""

import pytest

from support.own_tables import COLUMNS, add_case, bind, create_tables
from support.sweeps import assert_queue_is_true, cases_read_by, queued

SWEEP = "SELECT credence_sweep()"
CHANGE = "UPDATE app.claims SET value = '1' WHERE case_id = '1'"
CLAIMS = "CREATE VIEW claims AS SELECT case_id, ref, subject, key, {} FROM app.claims {}"
EVERY_CASE = ["1", "2", "3"]


def track(table, column="case_id", events="AFTER INSERT OR UPDATE OR DELETE", each="FOR EACH ROW"):
    return f"CREATE OR REPLACE TRIGGER track {events} ON {table} {each} EXECUTE FUNCTION credence_track('{column}')"


def problems(db):
    return " ".join(db.column("SELECT problem FROM credence_check()"))


def set_up(db, owner, case_type="text"):
    """Tracks every table but that of holds, whose fence is enough."""
    app = create_tables(db, owner, case_type)
    db.run("SELECT credence_bind_empty('sources')")
    for section in set(COLUMNS) - {"holds"}:
        app.run(track(f"app.{section}"))
    for case in EVERY_CASE:
        add_case(app, case)
    db.run("CREATE TABLE approvals (case_id text PRIMARY KEY, snapshot_id text); SELECT credence_guard('approvals')")
    return db


def decide_and_sweep(db):
    db.run("INSERT INTO approvals SELECT case_id FROM app.cases")
    assert db.one(SWEEP) == 0


@pytest.fixture
def db(bare, new_role):
    return set_up(bare, new_role())


@pytest.mark.parametrize("case_type", ["text", "varchar(9)", "bigint"])
@pytest.mark.parametrize(
    "change", [CHANGE, "INSERT INTO app.holds VALUES ('1', 'h', 'fraud', 'stop', true)"], ids=["claim", "hold"]
)
def test_tracked_tables_keep_the_queue_true_and_the_sweep_small(bare, new_role, case_type, change):
    db = set_up(bare, new_role(), case_type)
    decide_and_sweep(db)
    db.run(f"UPDATE credence.last_sweep SET at = at - interval '1 year'; {change}")
    assert (queued(db), problems(db)) == (["1"], "")
    assert cases_read_by(db, SWEEP, "app.claims") == 1


GAPS = {
    "no trigger": ("DROP TRIGGER track ON app.claims", "app.claims is not tracked"),
    "disabled": ("ALTER TABLE app.claims DISABLE TRIGGER track", "app.claims is not tracked"),
    "no deletes": (track("app.claims", events="AFTER INSERT OR UPDATE"), "is not tracked"),
    "some columns": (track("app.claims", events="AFTER INSERT OR DELETE OR UPDATE OF ref"), "is not tracked"),
    "condition": (track("app.claims", each="FOR EACH ROW WHEN (false)"), "is not tracked"),
    "child": ("CREATE TABLE app.older () INHERITS (app.findings)", "app.older is not tracked"),
    "unlogged": ("ALTER TABLE app.claims SET UNLOGGED", "is unlogged"),
    "clock": (
        CLAIMS.format("value, status", "WHERE now() > '2000-01-01'") + "; SELECT credence_bind('claims', 'claims')",
        "not IMMUTABLE",
    ),
    "host": (
        """CREATE FUNCTION capture(text) RETURNS jsonb RETURN '1'::jsonb;
           CREATE FUNCTION compare(jsonb, jsonb) RETURNS jsonb RETURN jsonb_build_object('changed', false);
           SELECT credence_set_host('capture', 'compare')""",
        "host state",
    ),
}


@pytest.mark.parametrize("gap", GAPS)
def test_with_a_gap_a_sweep_reads_every_case_and_is_missed_when_it_is_old(db, gap):
    sql, cause = GAPS[gap]
    db.run(sql)
    assert "sweep" not in problems(db)
    db.run("INSERT INTO approvals SELECT case_id FROM app.cases")
    assert "none has run" in problems(db) and cause in problems(db)
    assert db.one(SWEEP) == 0 and "sweep" not in problems(db)

    db.run(CHANGE)
    assert cases_read_by(db, SWEEP, "app.claims") == 3 and queued(db) == ["1"]
    db.run("UPDATE credence.last_sweep SET at = at - interval '2 hours'")
    assert "the last was at" in problems(db)


def test_tracking_a_table_at_last_finds_what_changed_before(db):
    db.run("DROP TRIGGER track ON app.claims")
    decide_and_sweep(db)
    db.run(f"{CHANGE}; {track('app.claims')}")
    assert queued(db) == ["1"]


def test_no_guard_and_no_standing_trusts_the_notes(db):
    decide_and_sweep(db)
    read = db.freeze("1")
    db.run(f"{CHANGE}; DELETE FROM credence.unswept")
    assert db.column("SELECT case_id FROM credence_reports.standing WHERE needs_review") == ["1"]
    assert db.one("SELECT credence_may_act('1', 2)") is False
    db.refuses("CR001", f"DELETE FROM approvals; INSERT INTO approvals VALUES ('1', '{read}')")


SHARED = {
    "joined table": (
        f"""CREATE TABLE rates (id text, rate jsonb); INSERT INTO rates VALUES (NULL, '1'); {track("rates", "id")};
            {CLAIMS.format("rate AS value, status", "CROSS JOIN rates")}""",
        "UPDATE rates SET rate = '2'",
    ),
    "another case's row": (
        CLAIMS.format("(SELECT max(value::int) FROM app.claims) AS value, status", ""),
        "UPDATE app.claims SET value = '99999' WHERE case_id = '1'",
    ),
    "a subquery's case": (
        CLAIMS.format("(SELECT value FROM app.claims WHERE case_id = (SELECT '1')) AS value, status", ""),
        CHANGE,
    ),
    "wrong column": (
        f"{track('app.claims', 'ref')}; {CLAIMS.format('value, status', '')}",
        "UPDATE app.claims SET value = '1'",
    ),
    "renamed label": (
        f"""CREATE TYPE level AS ENUM ('reported'); ALTER TABLE app.claims ALTER status TYPE level USING status::level;
            {CLAIMS.format("value, status", "")}""",
        "ALTER TYPE level RENAME VALUE 'reported' TO 'assumed'",
    ),
    "id that is cast twice": (
        """UPDATE app.claims SET case_id = '00' || case_id;
           CREATE VIEW claims AS SELECT case_id::int::text, ref, subject, key, value, status FROM app.claims""",
        "UPDATE app.claims SET value = '1'",
    ),
    "function behind a function": (
        f"""CREATE FUNCTION base() RETURNS int IMMUTABLE RETURN 1;
            CREATE FUNCTION rate() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT public.base()';
            {CLAIMS.format("rate() AS value, status", "")}""",
        "CREATE OR REPLACE FUNCTION base() RETURNS int IMMUTABLE RETURN 2",
    ),
    "replaced function": (
        f"CREATE FUNCTION rate() RETURNS int IMMUTABLE RETURN 1; {CLAIMS.format('rate() AS value, status', '')}",
        "CREATE OR REPLACE FUNCTION rate() RETURNS int IMMUTABLE RETURN 2",
    ),
}


@pytest.mark.parametrize("kind", SHARED)
def test_a_change_that_names_no_one_case_has_all_judged(db, kind):
    prepare, change = SHARED[kind]
    db.run(prepare)
    bind(db, "claims", "claims")
    decide_and_sweep(db)
    assert ("names its case column case_id" in problems(db)) == (kind == "wrong column")
    assert cases_read_by(db, "TABLE credence_reports.review_queue", "app.claims") == 0

    db.run(change)
    # A connection's kept plans have the old value of a function behind a function.
    db = db.connect()

    assert queued(db) == EVERY_CASE
    assert db.one(SWEEP) == assert_queue_is_true(db) == 3


def test_an_id_that_has_several_spellings(db):
    db.run(
        f"""CREATE EXTENSION citext; CREATE TABLE notes (case_id citext, ref text, summary text); {track("notes")}"""
    )
    bind(db, "findings", "notes")
    add_case(db, "abc")
    decide_and_sweep(db)
    db.run("INSERT INTO notes VALUES ('ABC', 'n', 'Debts?')")
    assert queued(db) == ["abc"]


@pytest.mark.parametrize(
    "change",
    [
        "INSERT INTO first VALUES ('1', 'm', 'Debts?')",
        "TRUNCATE first",
        "DROP TABLE first",
        "ALTER TABLE notes DETACH PARTITION first; DELETE FROM first; ALTER TABLE notes ATTACH PARTITION first DEFAULT",
    ],
    ids=["write", "truncate", "drop", "detach"],
)
def test_partitions(db, change):
    db.run(f"""CREATE TABLE notes (case_id text, ref text, summary text) PARTITION BY LIST (ref); {track("notes")};
               CREATE TABLE first PARTITION OF notes DEFAULT; INSERT INTO notes VALUES ('1', 'n', 'Income?')""")
    bind(db, "findings", "notes")
    decide_and_sweep(db)
    assert cases_read_by(db, SWEEP, "app.claims") == 0
    db.run(change)
    assert queued(db) == ["1"]


def test_a_trigger_that_is_made_wrongly_says_so(db):
    db.run(track("app.claims", "loan_id"))
    assert "loan_id" in db.refuses("55000", CHANGE) and "writes fail" in problems(db)
    db.run(track("app.claims", each="FOR EACH STATEMENT"))
    assert "FOR EACH ROW" in db.refuses("39P01", CHANGE) and "writes fail" in problems(db)
    db.run(f"{track('app.claims', events='AFTER TRUNCATE', each='')}; TRUNCATE app.claims")
    assert "writes fail" not in problems(db)


def test_a_sweep_of_every_case_finds_a_write_that_fired_no_trigger(db):
    decide_and_sweep(db)
    db.run(f"SET session_replication_role = replica; {CHANGE}; RESET ALL")
    assert db.one("SELECT credence_sweep(every_case => true)") == 1 and queued(db) == ["1"]


def test_a_backlog_is_reported(db):
    db.run("INSERT INTO app.blockers SELECT n, 'x' FROM generate_series(1, 100001) AS n")
    assert "wait for a sweep" in problems(db)
    db.run(SWEEP)
    assert problems(db) == ""
