"""A role sees in the views the cases that it reaches, and learns nothing of the others."""

import pytest

from support import cases
from support.views import VIEWS, read_all

OF_CASE = ["live_state", "live_answers", "facts_of", "standing_of", "changes_of", "holds_of"]
OF_SNAPSHOT = ["frozen_answers", "frozen_sources"]
INTERNAL = ["live_cases", "reached_cases", "reached_facts", "decision_facts", "cited_sources"]
UNINDEX = "UPDATE credence.events SET seq = seq WHERE seq = 1"
PLANS = ["RESET ALL", "SET enable_nestloop = off", "SET enable_indexscan = off; SET enable_bitmapscan = off"]


def reindex(db):
    db.run(f"SET session_replication_role = replica; {UNINDEX}; RESET session_replication_role")
    assert db.one("SELECT count(*) FROM credence.decision_facts") == 0
    assert db.one("SELECT credence_reindex()") == 2


@pytest.mark.parametrize("is_reindexed", [False, True])
def test_each_reader_sees_their_own_rows_and_an_auditor_all(loans, readers, is_reindexed):
    if is_reindexed:
        reindex(loans)
    for reader, case in (readers.tenant, "c"), (readers.other, "theirs"):
        expected = read_all(loans, "case_id = %s", case)
        assert all(expected.values())
        assert read_all(reader) == read_all(reader, "case_id IN ('c', 'theirs')") == expected
    assert not any(read_all(readers.tenant, "case_id = 'theirs'").values())
    assert read_all(readers.auditor) == read_all(loans)


@pytest.mark.parametrize("plan", PLANS)
def test_a_function_in_a_filter_meets_no_other_tenants_rows(loans, readers, plan):
    loans.run("""SELECT ledger.assert_claim('theirs', 'a', 'b', '1', NULL::text, ARRAY[ledger.add_source('k', 'u')]);
                 SELECT ledger.place_hold('theirs', 'their desk', 'their reason')""")
    cases.decide(loans, "theirs", {"model": "their model"})
    db = readers.tenant
    db.run(f"""CREATE FUNCTION pg_temp.note(text) RETURNS boolean LANGUAGE plpgsql STABLE COST 0.0001
               AS $$ BEGIN RAISE NOTICE '%', coalesce($1, 'null'); RETURN true; END $$; {plan}; SET jit = off""")
    for view, rows in read_all(db).items():
        for column in rows[0]:
            db.notices.clear()
            sql = f"SELECT coalesce({column}::text, 'null') FROM credence_reports.{view}"
            shown = db.column(f"{sql} WHERE pg_temp.note({column}::text)")
            assert len(shown) == len(rows)
            own = {*shown, "null", "true", "false"} if column != "decision_seq" else {"null", *map(str, range(1, 13))}
            assert set(db.notices) <= own, (view, column)


def test_the_functions_behind_the_views_give_nothing_for_another_tenants_case(loans, readers):
    snapshot = loans.one("SELECT min(snapshot_id) FROM approvals WHERE case_id = 'theirs'")
    calls = [f"{name}('theirs')" for name in OF_CASE] + [f"{name}('theirs', '{snapshot}')" for name in OF_SNAPSHOT]
    for call in calls:
        assert readers.other.rows(f"SELECT * FROM credence.{call}"), call
        assert readers.tenant.rows(f"SELECT * FROM credence.{call}") == [], call
    meta = f"SELECT credence.frozen_meta('theirs', '{snapshot}')"
    assert readers.other.rows(meta) == [(cases.META,)]
    assert readers.tenant.rows(meta) == [(None,)]
    for name in *OF_SNAPSHOT, "frozen_meta":
        sql = f"SELECT credence.{name}('c', %s)"
        real, made_up = (readers.tenant.refuses("XX001", sql, it).replace(it, "") for it in (snapshot, "0" * 64))
        assert real == made_up
    for name in INTERNAL:
        readers.tenant.refuses("42501", f"TABLE credence.{name}")


def test_a_role_without_a_level_is_refused_whatever_it_asks(loans, new_role):
    loans.run("GRANT USAGE ON SCHEMA ledger TO PUBLIC; GRANT SELECT ON ledger.cases TO PUBLIC")
    for stranger in loans.connect(new_role()), loans.connect(new_role("IN ROLE pg_read_all_data")):
        for view in VIEWS:
            for rest in "", "WHERE case_id = 'c'", "WHERE case_id = 'nobody'", "WHERE case_id = 'c' LIMIT 0":
                assert "credence_grant" in stranger.refuses("42501", f"SELECT 1 FROM credence_reports.{view} {rest}")
        for call in [f"{name}('c')" for name in OF_CASE] + [f"{name}('c', NULL)" for name in OF_SNAPSHOT]:
            stranger.refuses("42501", f"SELECT credence.{call}")


def test_a_kept_plan_serves_whoever_runs_it(loans, readers):
    tenant, auditor = (reader.env["PGUSER"] for reader in (readers.tenant, readers.auditor))
    reach = {tenant: ["c"], auditor: ["c", "theirs"]}
    for view in VIEWS:
        for first, second in (auditor, tenant), (tenant, auditor):
            loans.run(f"PREPARE listed AS SELECT DISTINCT case_id FROM credence_reports.{view} ORDER BY 1")
            for role in first, second:
                loans.run(f"SET ROLE {role}")
                assert loans.conn.execute("EXECUTE listed", prepare=False).fetchall() == [(c,) for c in reach[role]]
            loans.run("DEALLOCATE listed; RESET ROLE")


def test_a_kept_plan_follows_a_change_of_level(loans, readers):
    db, role = readers.tenant, readers.tenant.env["PGUSER"]
    loans.run("SELECT credence_grant(%s, 'auditor')", role)
    db.run("PREPARE listed AS SELECT DISTINCT case_id FROM credence_reports.decisions ORDER BY 1")
    assert db.column("EXECUTE listed") == ["c", "theirs"]
    loans.run("SELECT credence_grant(%s, 'reader')", role)
    assert db.column("EXECUTE listed") == ["c"]
    loans.run("SELECT credence_revoke(%s)", role)
    db.refuses("42501", "EXECUTE listed")


def test_a_policy_on_a_setting_is_followed_from_one_query_to_the_next(loans, readers):
    loans.run("ALTER POLICY own ON ledger.cases USING (case_id = current_setting('app.case'))")
    with readers.tenant.transaction():
        for case in "c", "theirs", "c":
            readers.tenant.run("SELECT set_config('app.case', %s, true)", case)
            assert read_all(readers.tenant) == read_all(loans, "case_id = %s", case)


def test_a_view_of_a_readers_own_gives_its_users_their_own_cases(loans, readers):
    for view in VIEWS:
        loans.run(f"CREATE VIEW my_{view} AS TABLE credence_reports.{view}; GRANT SELECT ON my_{view} TO PUBLIC")
        assert readers.tenant.column(f"SELECT DISTINCT case_id FROM my_{view}") == ["c"]


def test_a_deleted_case_is_for_auditors_only(loans, readers):
    loans.run("""SET session_replication_role = replica; DELETE FROM ledger.cases WHERE case_id = 'c';
                 RESET session_replication_role""")
    assert not any(read_all(readers.tenant).values())
    shown = read_all(readers.auditor, "case_id = 'c'")
    assert [view for view in VIEWS if not shown[view]] == ["cases", "answers"]


def test_no_view_runs_a_readers_look_alikes(loans, readers):
    reader = readers.tenant
    loans.run(f"CREATE SCHEMA mine AUTHORIZATION {reader.env['PGUSER']}")
    before = read_all(reader)
    reader.run("""
        CREATE FUNCTION mine.caught() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE 'ran as %', user; END $$;
        CREATE FUNCTION mine.same(oid, oid) RETURNS boolean RETURN mine.caught();
        CREATE OPERATOR mine.= (FUNCTION = mine.same, LEFTARG = oid, RIGHTARG = oid);
        CREATE TEMPORARY VIEW pg_class AS SELECT * FROM pg_catalog.pg_class WHERE mine.caught();
        SET search_path = mine, pg_catalog""")
    assert read_all(reader) == before
