"""A statement with many rows freezes a case once, but never goes by a freeze that has become stale."""

import pytest

ROWS = "FROM generate_series(1, 6) AS n"


@pytest.fixture
def loans(db):
    db.run("""CREATE TABLE approvals (id int PRIMARY KEY, case_id text, snapshot_id text, meta jsonb);
               SELECT credence_guard('approvals')""")
    db.add_case("c")
    db.add_case("d")
    return db


def claims_seen(db):
    assert db.rows("SELECT * FROM credence_verify()") == []
    return db.column("SELECT jsonb_array_length(credence_payload(snapshot_id) -> 'claims') FROM approvals ORDER BY id")


def test_the_ledger_is_read_as_often_for_a_thousand_rows_as_for_ten(loans):
    def reads(first, last):
        with loans.conn.transaction():
            scans = "SELECT pg_stat_get_xact_numscans('ledger.blockers_of_case'::regclass)"
            before = loans.one(scans)
            loans.run("INSERT INTO approvals SELECT n, 'c' FROM generate_series(%s::int, %s::int) AS n", first, last)
            return loans.one(scans) - before

    # Whatever commits elsewhere on the server, autovacuum included, costs one more read.
    assert 0 < reads(1, 10) <= 10 and reads(11, 1010) < 100
    assert set(claims_seen(loans)) == {0}


def test_a_claim_that_the_same_statement_writes_is_seen_by_the_next_row(loans):
    loans.run(f"""WITH added AS (
                      INSERT INTO ledger.claims (case_id, subject, key, value)
                      SELECT 'c', 's', n::text, '1' {ROWS} RETURNING key)
                  INSERT INTO approvals SELECT key::int, 'c' FROM added""")
    assert claims_seen(loans) == [1, 2, 3, 4, 5, 6]


def test_a_claim_that_a_function_writes_is_seen_by_its_row(loans):
    claim = "CASE WHEN n = 5 THEN ledger.assert_claim('c', 's', 'k', '1') END"
    loans.run(f"INSERT INTO approvals SELECT n, 'c', left({claim}, 0) {ROWS}")
    assert claims_seen(loans) == [0, 0, 0, 0, 1, 1]


def test_a_claim_that_commits_during_the_statement_is_seen_by_the_next_row(loans):
    with loans.connect() as other:
        other.run("SELECT pg_advisory_lock(5)")
        insert = f"INSERT INTO approvals SELECT n, 'c', pg_advisory_xact_lock(n)::text {ROWS}"
        inserting = loans.start_blocked(insert)
        other.claim("c", "income", 1)
        other.run("SELECT pg_advisory_unlock(5)")
        inserting.result()
    assert claims_seen(loans) == [0, 0, 0, 0, 1, 1]


def test_each_change_of_meta_is_journalled_for_each_case(loans):
    loans.run("""INSERT INTO approvals SELECT n, chr(99 + n % 2), NULL, jsonb_build_object('model', n / 4 % 2)
                 FROM generate_series(0, 11) AS n""")
    freezes = "SELECT event FROM credence.events WHERE case_id = %s AND event LIKE 'snapshot.%%' ORDER BY seq"
    for case in "cd":
        assert loans.column(freezes, case) == ["snapshot.taken", "snapshot.taken", "snapshot.revisited"]
    assert loans.one("SELECT bool_and(credence_payload(snapshot_id) -> 'meta' = meta) FROM approvals")
    assert len(claims_seen(loans)) == 12


def test_a_rolled_back_decision_leaves_nothing_for_the_next(loans):
    with loans.conn.transaction():
        loans.run("INSERT INTO approvals VALUES (1, 'c')")
        with loans.conn.transaction(force_rollback=True):
            loans.run("INSERT INTO approvals VALUES (2, 'c'), (3, 'c')")
        loans.run("INSERT INTO approvals VALUES (4, 'c')")
    assert claims_seen(loans) == [0, 0]


def test_a_view_that_depends_on_a_function_is_read_again_for_each_row(loans):
    loans.claim("c", "income", 1)
    loans.run("""CREATE SEQUENCE turn;
                 CREATE FUNCTION shows() RETURNS boolean STABLE RETURN (SELECT last_value > 4 FROM public.turn);
                 CREATE VIEW shown AS SELECT case_id, ref, subject, key, value, status FROM ledger.claims WHERE shows();
                 SELECT credence_bind('claims', 'shown')""")
    loans.run(f"INSERT INTO approvals SELECT n, 'c', left(nextval('turn')::text, 0) {ROWS}")
    assert claims_seen(loans) == [0, 0, 0, 0, 1, 1]


def test_each_row_must_reach_its_case(loans, new_role):
    agent = loans.as_role(new_role(), "writer")
    loans.run("""GRANT INSERT ON approvals TO PUBLIC; GRANT USAGE ON SCHEMA ledger TO PUBLIC;
                 GRANT SELECT ON ledger.cases TO PUBLIC; ALTER TABLE ledger.cases ENABLE ROW LEVEL SECURITY;
                 CREATE POLICY own ON ledger.cases USING (case_id = current_setting('app.tenant'))""")
    tenant = "set_config('app.tenant', CASE WHEN n < %s THEN 'c' ELSE 'd' END, true)"
    insert = f"INSERT INTO approvals SELECT n, 'c', left({tenant}, 0) {ROWS}"
    agent.refuses("P0002", insert, 5)
    agent.run(insert, 7)
    assert len(claims_seen(loans)) == 6


def test_a_host_function_that_freezes_another_case_of_the_statement_keeps_its_journal_whole(loans):
    loans.run("""CREATE FUNCTION capture(id text) RETURNS jsonb LANGUAGE plpgsql AS $$ BEGIN
                     IF id = 'd' THEN PERFORM public.credence_snapshot('c', 'manual', '{"by": "host"}'); END IF;
                     RETURN '{}';
                 END $$;
                 SELECT credence_set_host('capture')""")
    loans.run("INSERT INTO approvals VALUES (1, 'c'), (2, 'd')")
    assert claims_seen(loans) == [0, 0]
