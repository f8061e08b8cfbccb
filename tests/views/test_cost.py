"""A small question reads little, judged by what its plan touches and not by the clock."""

import pytest

from support import ROOT
from support.views import VIEWS

CASES = 800
SOURCE = """credence_source_ref('bureau report', 'bureau://reports/3', '{"revision": 1}')"""
FILTERS = [
    "case_id = 'loan-3'",
    "case_id IN ('loan-3', 'loan-4')",
    "case_id = 'loan-3' OR case_id = 'loan-4'",
    "case_id = ANY (ARRAY(SELECT 'loan-' || generate_series(3, 4)))",
]


def nodes(plan):
    yield plan
    for child in plan.get("Plans", []):
        yield from nodes(child)


def assert_small(db, sql, most_rows=100):
    (explained,) = db.one(f"EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) {sql}")
    for node in nodes(explained["Plan"]):
        removed = sum(rows for name, rows in node.items() if name.startswith("Rows Removed"))
        is_scan = "Scan" in node["Node Type"]
        assert not is_scan or (node["Actual Rows"] + removed) * node["Actual Loops"] <= most_rows, f"{sql}: {node}"
    # JIT compilation starts at a cost of 100,000, which a hundred times the cases must not reach.
    assert explained["Plan"]["Total Cost"] < 1000 + 20 * most_rows, sql


@pytest.mark.parametrize("statistics", ["fresh", "of one case", "none"])
def test_small_questions_stay_small(new_server, statistics):
    # At the usual price of a random read, it would be right to read all of so small a table.
    db = new_server(autovacuum="off", random_page_cost=1).connect()
    db.run((ROOT / "examples/book/book.sql").read_text())
    db.run(f"CALL book.load({CASES}, 1, 1)")
    if statistics == "of one case":
        db.run("VACUUM ANALYZE")
    db.run(f"CALL book.load({CASES}, 2)")
    db.run("""SELECT credence_sweep(); CREATE ROLE tenant LOGIN; CREATE ROLE auditor LOGIN;
              ALTER ROLE analyst BYPASSRLS;
              GRANT USAGE ON SCHEMA ledger TO tenant; GRANT SELECT ON ledger.cases TO tenant;
              ALTER TABLE ledger.cases ENABLE ROW LEVEL SECURITY;
              CREATE POLICY own ON ledger.cases USING (case_id IN ('loan-3', 'loan-4', 'loan-5'));
              CREATE TABLE chosen AS SELECT text 'loan-3' AS case_id; ANALYZE chosen;
              GRANT SELECT ON chosen TO PUBLIC""")
    if statistics == "fresh":
        db.run("VACUUM ANALYZE")
    tenant = db.as_role("tenant", "reader")

    for reader in db.as_role("auditor", "auditor"), db.connect("analyst"), tenant:
        for view in VIEWS:
            for where in FILTERS:
                assert_small(reader, f"SELECT * FROM credence_reports.{view} WHERE {where}")
        for view in set(VIEWS) - {"decisions", "decision_sources", "feed"}:
            for join in "JOIN", "LEFT JOIN":
                assert_small(reader, f"SELECT * FROM chosen {join} credence_reports.{view} USING (case_id)")
        assert_small(
            reader, "SELECT * FROM credence_reports.feed WHERE position > 1e17::bigint ORDER BY position LIMIT 9"
        )
        assert_small(reader, f"SELECT * FROM credence_reports.decision_sources WHERE source_ref = {SOURCE}")
        assert reader.column(f"SELECT case_id FROM credence_decisions_on_source({SOURCE})") == ["loan-3"]
    for view in VIEWS:
        assert_small(tenant, f"SELECT * FROM credence_reports.{view}")


def test_a_filter_on_one_case_reads_no_other_in_the_ledger(loans, readers):
    loans.run("""CREATE FUNCTION noted(id text) RETURNS text LANGUAGE plpgsql STABLE
                     AS $$ BEGIN RAISE NOTICE '%', id; RETURN 'reported'; END $$;
                 CREATE VIEW watched AS SELECT case_id, ref, subject, key, value, noted(case_id) AS status
                     FROM ledger.claims;
                 SELECT credence_bind('claims', 'watched')""")
    for view in VIEWS:
        assert readers.auditor.rows(f"SELECT * FROM credence_reports.{view} WHERE case_id = 'c'")
    assert set(readers.auditor.notices) == {"c"}
