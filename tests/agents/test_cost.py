"""A turn reads no more in an old case than in a new one, judged by rows and not by the clock."""

import pytest

ROWS_READ = """SELECT relname, pg_stat_get_xact_tuples_returned(oid) FROM pg_class
    WHERE relnamespace IN ('ledger'::regnamespace, 'credence'::regnamespace)"""


def turn(db, step):
    source = {"kind": "document", "uri": f"{step}.pdf"}
    claims = [
        {"subject": "s", "key": str(key), "value": step, "replace": True, "sources": [source]} for key in range(5)
    ]
    db.run("SELECT ledger.apply('c', %s, %s)", str(step), {"open": {}, "claims": claims})
    read = db.one("SELECT credence_read('c')")
    assert db.one("SELECT ledger.decide('c', %s, 'pay', %s)", str(step), read["read"])["mayAct"]


def rows_read_by_turn(db, step):
    with db.transaction():
        before = dict(db.rows(ROWS_READ))
        turn(db, step)
        return {name: rows - before[name] for name, rows in db.rows(ROWS_READ)}


@pytest.mark.parametrize("statistics", ["none", "of new cases", "of the first turn", "fresh"])
def test_a_turn_does_not_grow_with_its_case(new_server, statistics):
    db = new_server(autovacuum="off").with_ledger()
    # The second table has an index of the same name as the ledger's.
    db.run("CREATE ROLE agent LOGIN; CREATE TABLE public.evidence (id int PRIMARY KEY)")
    agent, counts = db.as_role("agent", "agent"), []
    if statistics == "of new cases":
        opening = {"open": {}, "claims": [{"subject": "s", "key": "k", "value": 1}]}
        db.run("SELECT ledger.apply(n::text, 'open', %s) FROM generate_series(1, 2000) AS n", opening)
        db.run("ANALYZE")
    for step in range(301):
        if step == {"of the first turn": 1, "fresh": 250}.get(statistics):
            db.run("VACUUM ANALYZE")
        counts.append(rows_read_by_turn(agent, step))
    assert {name: rows for name, rows in counts[300].items() if rows > counts[60][name] + 50} == {}
    assert db.one("SELECT credence_current_payload('c') -> 'sourceRefs'") == [
        db.one("SELECT credence_source_ref('document', '300.pdf')")
    ]


def test_no_statement_of_a_turn_is_compiled(db):
    db.run("""LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0; SET auto_explain.log_nested_statements = on;
              SET auto_explain.log_level = notice""")
    turn(db, 0)
    assert len(db.notices) > 50 and not [plan for plan in db.notices if "JIT:" in plan]


@pytest.mark.parametrize("columns", ["case_id", "case_id, source_ref, claim_ref", "claim_ref, case_id"])
def test_evidence_is_looked_up_by_claim_only_with_an_index_for_that(db, columns):
    db.run(f"""ALTER TABLE ledger.evidence DROP CONSTRAINT evidence_pkey, ALTER claim_ref DROP NOT NULL;
               CREATE INDEX by_case ON ledger.evidence ({columns})""")
    db.add_case()
    for value in range(80):
        source = db.one("SELECT ledger.add_source('document', %s)", str(value))
        db.run("UPDATE ledger.claims SET withdrawn_at = now()")
        db.run("INSERT INTO ledger.evidence VALUES ('c', %s, %s)", db.claim("c", "income", value), source)
    db.run("INSERT INTO ledger.claims (case_id, subject, key, value) SELECT 'c', 's', generate_series(1, 9), '1'")
    scans = "SELECT pg_stat_get_xact_numscans('ledger.by_case'::regclass)"
    with db.transaction():
        before = db.one(scans)
        assert db.one("SELECT credence_current_payload('c') -> 'sourceRefs'") == [source]
        assert (db.one(scans) - before > 9) == columns.startswith("claim_ref")
    db.run("INSERT INTO ledger.evidence VALUES ('c', NULL, %s)", source)
    assert "NULL claim_ref" in db.refuses("22023", "SELECT credence_current_hash('c')")
