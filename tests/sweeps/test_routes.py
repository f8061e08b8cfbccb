"""On the ready-made ledger, the queue equals `standing` however a case is changed, swept or not."""

import random
import threading
from collections import Counter

import psycopg
import pytest

from support import in_background, psql, run
from support.checks import follow_hints
from support.sweeps import assert_queue_is_true, cases_read_by, queued

SWEEP = "SELECT credence_sweep()"
OPEN = """SELECT ledger.apply({c}, 'open', '{{"open": {{"autonomous": true}}, "unknowns": [{{"summary": "Debts?"}}],
        "obligations": [{{"description": "A payslip"}}],
        "claims": [{{"subject": "s", "key": "k", "value": 0, "sources": [{{"kind": "form", "uri": "a.pdf"}}]}}]}}');
    SELECT ledger.decide({c}, 'first', 'approve', meta => '{{"model": "m"}}')"""
CLAIM = "INSERT INTO ledger.claims (case_id, subject, key, value) VALUES ({c}, 's', 'k', '{n}')"
LAST = "(SELECT max(decision_seq) FROM credence_reports.decisions WHERE case_id = {c})"
VIEW = """CREATE OR REPLACE VIEW ledger.bound_obligations WITH (security_invoker) AS
    SELECT case_id, ref, description, owed_by, due_at FROM ledger.obligations WHERE status = 'open'"""

# Each of these changes case {c}.
ROUTES = {
    "insert": CLAIM,
    "update": "UPDATE ledger.claims SET status = 'verified' WHERE case_id = {c}",
    "delete": "DELETE FROM ledger.findings WHERE case_id = {c}",
    "apply": """SELECT ledger.apply({c}, '{n}',
        '{{"claims": [{{"subject": "s", "key": "k", "value": {n}, "replace": true}}]}}')""",
    "upsert": """INSERT INTO ledger.cases (case_id) VALUES ({c})
        ON CONFLICT (case_id) DO UPDATE SET autonomous = NULL""",
    "merge": """MERGE INTO ledger.obligations USING (SELECT) AS one ON case_id = {c}
        WHEN MATCHED THEN UPDATE SET description = '{n}'""",
    "evidence": "UPDATE ledger.evidence SET retracted_at = now() WHERE case_id = {c}",
    "relation": "INSERT INTO ledger.relations (case_id, kind, from_ref, to_ref) VALUES ({c}, 'k', 'a', '{n}')",
    "hold": "SELECT ledger.release_hold({c}, ledger.place_hold({c}, 'fraud', '{n}'), 'fraud')",
    "blocker": "INSERT INTO ledger.blockers VALUES ({c}, '{n}')",
    "correction": """SELECT ledger.correct({c}, '{{"claims": [{{"subject": "p", "key": "{n}", "value": 1}}]}}',
        credence_current_hash({c}::text))""",
    "move away": "UPDATE ledger.findings SET case_id = 'undecided' WHERE case_id = {c}",
    "move here": """INSERT INTO ledger.findings (case_id, ref, summary) VALUES ('undecided', '{n}', 'x');
        UPDATE ledger.findings SET case_id = {c} WHERE ref = '{n}'""",
    "after a rollback": f"BEGIN; SAVEPOINT a; {CLAIM}; ROLLBACK TO a; {CLAIM}; COMMIT",
    "after its own sweep": f"""BEGIN; {SWEEP}; UPDATE ledger.claims SET status = status WHERE case_id = {{c}}; {SWEEP};
        {CLAIM}; COMMIT""",
    "replica": """BEGIN; SET LOCAL session_replication_role = replica;
        INSERT INTO ledger.findings (case_id, ref, summary) VALUES ({c}, '{n}', 'x'); COMMIT""",
    "trigger off": f"""ALTER TABLE ledger.claims DISABLE TRIGGER track_case; {CLAIM};
        ALTER TABLE ledger.claims ENABLE ALWAYS TRIGGER track_case""",
    "truncate": "TRUNCATE ledger.findings",
    "rewrite": """DROP VIEW ledger.bound_findings;
        ALTER TABLE ledger.findings ALTER summary TYPE text USING summary || '!';
        SELECT credence.create_ledger_view('ledger', 'findings');
        SELECT credence_bind('findings', 'ledger.bound_findings')""",
    "replaced view": f"{VIEW} AND case_id <> {{c}}",
    "rebinding": "SELECT credence_bind_empty('obligations')",
}
# These bring decisions to stand again, or change only what the queue says of them.
OTHER_STEPS = {
    "decide": "SELECT ledger.decide({c}, '{n}', '{n}', meta => '{{\"model\": \"m\"}}')",
    "uphold": f"SELECT credence_review({{c}}, {LAST}, 'upheld', read => credence_current_hash({{c}}::text))",
    "overturn": f"SELECT credence_review({{c}}, {LAST}, 'overturned')",
    "amend": "UPDATE ledger.decisions SET detail = '{n}' WHERE case_id = {c}",
    "undo": "DELETE FROM ledger.decisions WHERE case_id = {c} AND step <> 'first'",
    "another model": 'SELECT credence_snapshot({c}::text, meta => \'{{"model": "{n}"}}\')',
    "freeze": "SELECT credence_snapshot({c}::text)",
    "unblock": "DELETE FROM ledger.blockers WHERE case_id = {c}",
    "erase": "SELECT credence_erase({c}::text, 'asked')",
    "deleted case": "DELETE FROM ledger.cases WHERE case_id = {c}",
    "reindex": "SELECT credence_reindex({c})",
    "bind again": f"{VIEW}; SELECT credence_bind('obligations', 'ledger.bound_obligations')",
}
RESHAPING = {"trigger off", "truncate", "rewrite", "replaced view", "rebinding"}
CASES = [f"c{n}" for n in range(8)]


@pytest.fixture
def db(db):
    for case in CASES:
        db.run(OPEN.format(c=f"'{case}'"))
    db.add_case("undecided")
    assert db.one(SWEEP) == 0
    return db


@pytest.mark.parametrize("route", ROUTES)
def test_a_change_is_in_the_queue_at_once(db, route):
    db.run(ROUTES[route].format(c="'c0'", n=1))
    for _ in range(2):
        assert "c0" in queued(db)
        assert_queue_is_true(db)
        db.run(SWEEP)
    assert cases_read_by(db, "TABLE credence_reports.review_queue") == 0


def test_a_copy_is_in_the_queue_at_once(db):
    with db.conn.cursor().copy("COPY ledger.findings (case_id, summary) FROM STDIN") as copy:
        copy.write("c1\tx\nc2\ty\n")
    assert queued(db) == ["c1", "c2"]


def test_a_transaction_sees_its_own_change_and_others_see_it_at_the_commit(db):
    other = db.connect()
    with db.transaction():
        db.run(CLAIM.format(c="'c0'", n=1))
        assert (queued(db), other.one(SWEEP), queued(other)) == (["c0"], 0, [])
    assert queued(other) == ["c0"]


def test_a_table_that_is_truncated_twice_in_the_transaction_of_a_sweep(db):
    db.run(f"""BEGIN; CREATE TEMPORARY TABLE kept AS TABLE ledger.findings; TRUNCATE ledger.findings;
               INSERT INTO ledger.findings TABLE kept; {SWEEP}; TRUNCATE ledger.findings; COMMIT""")
    assert queued(db) == CASES


def test_a_binding_that_is_undone_after_a_snapshot(db):
    late, bind = db.connect(), "SELECT credence_bind('obligations', 'ledger.bound_obligations')"
    db.run(ROUTES["rebinding"])
    with late.transaction("REPEATABLE READ"):
        late.run("SELECT 1")
        db.run(bind)
        assert assert_queue_is_true(late) == len(CASES)


def test_a_binding_that_changes_while_a_sweep_starts(db):
    with db.transaction():
        db.run(f"LOCK ledger.findings; {ROUTES['rebinding']}; {CLAIM.format(c=repr('c0'), n=1)}")
        sweep = db.connect().start_blocked(SWEEP)
    sweep.result(timeout=60)
    db.run("SELECT credence_bind('obligations', 'ledger.bound_obligations')")
    assert assert_queue_is_true(db) == 1


@pytest.mark.parametrize(("table", "rest"), [("findings", "'r', 'unknown', NULL, NULL, 'x'"), ("blockers", "'x'")])
def test_a_sweep_while_a_trigger_is_off_or_no_longer_fires_always(db, table, rest):
    write = f"INSERT INTO ledger.{table} VALUES ('{{}}', {rest})"
    db.run(f"ALTER TABLE ledger.{table} DISABLE TRIGGER ALL")
    db.run(SWEEP)
    db.run(write.format("c0"))
    assert queued(db) == ["c0"]

    db.run(f"ALTER TABLE ledger.{table} ENABLE TRIGGER ALL")
    db.run(SWEEP)
    db.run(f"SET session_replication_role = replica; {write.format('c1')}; RESET ALL")
    assert queued(db) == ["c0", "c1"]
    follow_hints(db)
    db.run(SWEEP)
    assert cases_read_by(db, SWEEP) == 0


@pytest.mark.parametrize("setting", ["search_path = ledger, public", "quote_all_identifiers = on"])
def test_a_readers_settings_do_not_keep_them_from_the_sweeps_results(db, setting):
    db.run(f"SET {setting}")
    assert cases_read_by(db, "TABLE credence_reports.review_queue") == 0


def test_a_view_whose_owner_loses_a_right(db, new_role):
    owner = new_role("BYPASSRLS")
    db.run(f"""GRANT USAGE ON SCHEMA ledger TO {owner}; GRANT SELECT ON ledger.relations TO {owner};
               ALTER VIEW ledger.bound_relations OWNER TO {owner}""")
    assert db.one(SWEEP) == 0
    db.run(f"REVOKE SELECT ON ledger.relations FROM {owner}")
    assert assert_queue_is_true(db) == len(CASES)


def test_a_restored_database_is_judged_afresh(db, empty):
    db.run(ROUTES["trigger off"].format(c="'c0'", n=1))
    psql(empty, input=run("pg_dump", env=db.env).stdout)
    assert queued(empty) == ["c0"]


def test_only_changed_cases_are_read_and_only_changed_rows_are_written(db, new_role):
    db.run(f"UPDATE ledger.claims SET status = 'verified' WHERE case_id < 'c4'; {SWEEP}")
    versions = "SELECT case_id, xmin::text FROM credence.standings"
    before = dict(db.rows(versions))
    db.run(f"{CLAIM.format(c=repr('c0'), n=1)}; UPDATE ledger.cases SET title = 'Renamed' WHERE case_id = 'c1'")
    db.as_role(new_role(), "overseer").close()
    db.run("VACUUM ANALYZE")

    assert cases_read_by(db, "TABLE credence_reports.review_queue") == cases_read_by(db, SWEEP) == 2
    assert cases_read_by(db, SWEEP) == 0
    assert [case for case, version in db.rows(versions) if version != before[case]] == ["c0"]


def test_a_tenant_with_many_cases_gets_just_their_own(db, new_role):
    db.run("""INSERT INTO ledger.cases (case_id) SELECT 'more ' || generate_series(1, 600);
               ALTER TABLE ledger.cases ENABLE ROW LEVEL SECURITY;
               CREATE POLICY own ON ledger.cases USING (case_id NOT IN ('c0', 'c2'))""")
    tenant = db.as_role(new_role(), "reader")
    db.run(f"UPDATE ledger.claims SET status = 'verified' WHERE case_id IN ('c0', 'c1'); {SWEEP}")
    db.run("UPDATE ledger.claims SET status = 'verified' WHERE case_id IN ('c2', 'c3')")
    assert queued(tenant) == ["c1", "c3"]
    assert cases_read_by(tenant, "TABLE credence_reports.review_queue") == 1


def test_a_write_notes_its_case_once_and_waits_for_no_other(db):
    with db.transaction():
        db.run("INSERT INTO ledger.findings (case_id, summary) SELECT 'c0', n FROM generate_series(1, 100) AS n")
        db.connect(options="-c lock_timeout=10s").run(
            "INSERT INTO ledger.findings (case_id, summary) VALUES ('c0', 'x')"
        )
    assert db.column("SELECT case_id FROM credence.unswept") == ["c0", "c0"]


@pytest.mark.parametrize("seed", range(3))
def test_the_queue_is_always_true_among_writers_and_sweeps(db, new_role, seed):
    steps, done, is_over = ROUTES | OTHER_STEPS, Counter(), threading.Event()
    # A new shape has every case judged live, which would leave little to go wrong.
    weights = [1 if name in {*RESHAPING, "bind again", "deleted case", "erase"} else 6 for name in steps]
    agent = db.as_role(new_role(), "agent")
    db.run(f"ALTER DATABASE {db.name} SET deadlock_timeout = '20ms'")

    def attempt(client, work):
        try:
            work()
        except psycopg.Error as error:
            # A step may meet a hold, a stale read, a case that is gone, or another step.
            assert error.sqlstate[:2] in {"CR", "40", "P0", "23", "22", "55"}, error
            client.run("ROLLBACK")
            return False
        return True

    def write(number):
        client, chance = db.connect(), random.Random(f"{seed} {number}")
        for n, name in enumerate(chance.choices(list(steps), weights, k=120), 1000 * number):
            sql = steps[name].format(c=repr(chance.choice(CASES)), n=n)
            done[name] += attempt(client, lambda sql=sql: client.run(sql))

    def sweep():
        client = db.connect()
        while not is_over.wait(0.02):
            done["sweep"] += attempt(client, lambda: client.run(SWEEP))

    writers, sweeper = [in_background(write, number) for number in (1, 2)], in_background(sweep)
    try:
        while not all(writer.done() for writer in writers):
            for reader in db, agent:
                done["comparison"] += attempt(reader, lambda reader=reader: assert_queue_is_true(reader))
    finally:
        is_over.set()
    for work in *writers, sweeper:
        work.result()

    assert assert_queue_is_true(db) == db.one(SWEEP) == assert_queue_is_true(db)
    assert len(+done) > 20 and done["sweep"] and done["comparison"]
