"""Tenancy follows row-level security on the cases relation."""

import pytest

from support.own_tables import ALLOW_REUSE, HOLD, bind, live

RELATIONS = ["snapshots", "events", "chunks", "timeline", "decisions"]
BY_CASE = [
    "SELECT credence_snapshot('{}')",
    "SELECT credence_current_payload('{}')",
    "SELECT credence_current_hash('{}')",
    "SELECT credence_assess_decisions('{}')",
    "SELECT credence_as_of('{}', now())",
    "SELECT credence_history('{}', 'applicant', 'income')",
    "INSERT INTO app.approvals (case_id) VALUES ('{}')",
]
BY_SNAPSHOT = [
    "SELECT credence_payload('{}')",
    "SELECT credence_payload(jsonb_build_object('id', '{0}', 'payloadHash', '{0}', 'caseId', 'c'))",
    "SELECT credence_diff('{0}', '{0}')",
    "SELECT credence_diff(credence_current_payload('c'), '{}'::text)",
    "SELECT credence_diff('{}'::text, credence_current_payload('c'))",
    "SELECT credence_assess('{}')",
    """SELECT credence_record_decision('{}', 'letters', '{{"id": 1}}')""",
]


def cases_seen(client):
    """The cases that a client finds without naming them, which every table, view and sweep must agree on."""
    sources = [f"credence.{name}" for name in RELATIONS]
    sources += ["credence_assess_decisions()", "credence_decisions_on_source('payslip')"]
    first, *others = (set(client.column(f"SELECT case_id FROM {source}")) for source in sources)
    assert all(other == first for other in others), (first, others)
    return first


def assert_like_absent(client, statements, hidden, absent):
    for sql in statements:
        message = client.refuses("P0002", sql.format(hidden))
        assert message.replace(hidden, absent) == client.refuses("P0002", sql.format(absent))


def test_each_tenant_lists_only_its_own(tenants):
    assert [cases_seen(tenant.db) for tenant in tenants] == [{"c"}, {"theirs"}]


def test_another_tenants_case_or_snapshot_looks_like_one_that_does_not_exist(tenants):
    us, them = tenants
    assert_like_absent(us.db, BY_CASE, "theirs", "nobodys")
    assert_like_absent(us.db, BY_SNAPSHOT, them.snapshot, "0" * 64)
    for sql in [sql.format("c") for sql in BY_CASE] + [sql.format(us.snapshot) for sql in BY_SNAPSHOT]:
        us.db.run(sql)


def test_another_tenants_trouble_shows_in_no_error_warning_or_wait(bare, app, tenants):
    us, them = tenants
    bare.run("SELECT credence_erase('theirs', 'on request')")
    us.db.run("SET lock_timeout = '1s'")
    app.run(ALLOW_REUSE)
    with them.db.transaction():
        them.db.freeze("theirs")
        app.run("INSERT INTO app.cases VALUES ('theirs'); INSERT INTO app.claims VALUES ('theirs')")
        assert_like_absent(us.db, BY_CASE, "theirs", "nobodys")
        assert_like_absent(us.db, BY_SNAPSHOT, them.snapshot, "0" * 64)
        assert cases_seen(us.db) == {"c"}
    assert us.db.notices == []


def test_a_filter_of_ones_own_is_shown_no_other_tenants_rows(tenants):
    client = tenants[0].db
    client.run(
        """CREATE FUNCTION pg_temp.note(text) RETURNS boolean COST 0.001 LANGUAGE plpgsql
           AS $$ BEGIN RAISE NOTICE '%', $1; RETURN true; END $$"""
    )
    for name in RELATIONS:
        client.run(f"SELECT FROM credence.{name} WHERE pg_temp.note(case_id)")
    assert set(client.notices) == {"c"}


def test_auditors_and_administrators_reach_every_case_even_deleted_ones(bare, app, tenants, new_role):
    us, auditor = tenants[0], bare.as_role(new_role(), "auditor")
    app.run("REVOKE SELECT ON app.cases FROM PUBLIC")
    assert live(auditor, "theirs")["caseId"] == "theirs"
    app.run("GRANT SELECT ON app.cases TO PUBLIC; DELETE FROM app.cases WHERE case_id = 'c'")
    assert cases_seen(us.db) == set()
    us.db.refuses("P0002", "SELECT credence_payload(%s::text)", us.snapshot)
    for client in [auditor, bare]:
        assert cases_seen(client) == {"c", "theirs"}
        assert client.one("SELECT credence_payload(%s::text) ->> 'caseId'", us.snapshot) == "c"
        assert us.snapshot in "".join(client.column("SELECT credence_export('c')"))


def test_an_auditor_who_is_also_a_writer_freezes_only_its_own(bare, tenants, new_role):
    us, auditors = tenants[0], new_role()
    bare.run(f"SELECT credence_grant('{auditors}', 'auditor'); GRANT {auditors} TO {us.role}")
    assert cases_seen(us.db) == {"c", "theirs"}
    us.db.refuses("P0002", "SELECT credence_snapshot('theirs')")


def test_history_follows_a_case_to_its_new_tenant_at_once(app, tenants):
    us, them = tenants
    assert cases_seen(us.db) == {"c"}
    app.run("UPDATE app.cases SET tenant = %s", them.role)
    assert (cases_seen(us.db), cases_seen(them.db)) == (set(), {"c", "theirs"})


def test_one_connection_may_serve_both_tenants_by_role_or_by_setting(bare, app, tenants, new_role):
    us, them = tenants
    pool = bare.connect(new_role(f"NOINHERIT IN ROLE {us.role}, {them.role}"))
    for switch in ["SET LOCAL ROLE {}", "SET LOCAL app.tenant = {}"]:
        with pool.transaction():
            for tenant, case in [(us, "c"), (them, "theirs")] * 3:
                pool.run(switch.format(tenant.role))
                assert cases_seen(pool) == {case}
        app.run("ALTER POLICY own ON app.cases USING (tenant = current_setting('app.tenant'))")
        pool.run(f"SET ROLE {us.role}")


def test_tenants_stay_apart_across_many_cases(bare, app, tenants):
    us, them = tenants
    sql = "INSERT INTO app.cases SELECT n, true, (%s::name[])[1 + mod(n, 2)] FROM generate_series(1, 700) AS n"
    app.run(sql, [us.role, them.role])
    app.run("SELECT credence_snapshot(case_id) FROM app.cases")
    assert set(us.db.column("SELECT case_id FROM credence.snapshots")) == {"c", *map(str, range(2, 701, 2))}


def test_turning_row_security_off_shows_nothing_more(tenants):
    us, them = tenants
    us.db.run("SET row_security = off")
    us.db.refuses("42501", "TABLE credence.events")
    us.db.refuses("P0002", "SELECT credence_payload(%s::text)", them.snapshot)
    assert us.db.freeze() == us.snapshot


def test_without_select_on_cases_nothing_is_reached_and_nothing_told(app, tenants):
    us, _ = tenants
    app.run("REVOKE SELECT ON app.cases FROM PUBLIC")
    calls = [f"credence_payload('{id}')" for id in [us.snapshot, "0" * 64]]
    calls += [f"credence_current_hash('{case}')" for case in ["c", "nobodys"]]
    [message] = {us.db.refuses("42501", f"SELECT {call}") for call in calls}
    assert "grant it SELECT" in message
    app.run(f"GRANT SELECT (case_id) ON app.cases TO {us.role}")
    assert cases_seen(us.db) == {"c"}


def test_a_case_id_that_two_tenants_share_fails_for_both(app, tenants):
    us, them = tenants
    app.run(ALLOW_REUSE)
    app.run("INSERT INTO app.cases VALUES ('c', true, %s)", them.role)
    for client in [us.db, them.db]:
        for sql in ["SELECT credence_snapshot('c')", f"SELECT credence_payload('{us.snapshot}')"]:
            assert "not unique" in client.refuses("55000", sql)
        client.refuses("55000", "TABLE credence.chunks")


@pytest.mark.parametrize("plain", ["inner_view", "outer_view"])
def test_every_view_over_the_cases_must_be_security_invoker(bare, app, tenants, plain):
    us, _ = tenants
    app.run(
        """CREATE VIEW app.inner_view WITH (security_invoker) AS TABLE app.cases;
           CREATE VIEW app.outer_view WITH (security_invoker) AS TABLE app.inner_view;
           GRANT SELECT ON app.inner_view, app.outer_view TO PUBLIC"""
    )
    bind(bare, "cases", "app.outer_view")
    assert cases_seen(us.db) == {"c"}
    app.run(f"ALTER VIEW app.{plain} RESET (security_invoker)")
    for sql in ["SELECT credence_current_payload('theirs')", "TABLE credence.chunks"]:
        assert f"ALTER VIEW app.{plain} SET (security_invoker" in us.db.refuses("55000", sql)


def test_a_view_that_filters_by_role_in_place_of_a_policy_is_refused(bare, app, tenants):
    app.run("CREATE VIEW app.mine WITH (security_invoker) AS SELECT * FROM app.cases WHERE tenant = current_user")
    app.run("GRANT SELECT ON app.mine TO PUBLIC")
    bind(bare, "cases", "app.mine")
    assert "Keep tenants apart with row-level security" in tenants[0].db.refuses("55000", BY_CASE[0].format("c"))


def test_a_policy_on_another_section_hides_no_row_from_a_freeze(bare, app, tenants):
    us, _ = tenants
    app.run(f"{HOLD}; GRANT SELECT ON ALL TABLES IN SCHEMA app TO PUBLIC")
    whole = bare.freeze()
    app.run("ALTER TABLE app.holds ENABLE ROW LEVEL SECURITY; ALTER TABLE app.claims ENABLE ROW LEVEL SECURITY")
    assert us.db.rows("TABLE app.holds") == []
    assert us.db.freeze() == whole and live(us.db)["oversight"]["held"]


@pytest.mark.parametrize("cause", ["forced", "a view of another owner", "an invoker's view of another owner"])
def test_holds_that_cannot_be_read_whole_are_an_error_never_not_held(bare, app, new_role, cause):
    snapshot, other = app.freeze(), new_role()
    app.run(f"{HOLD}; ALTER TABLE app.holds ENABLE ROW LEVEL SECURITY; GRANT SELECT ON app.holds TO {other}")
    if cause == "forced":
        app.run("ALTER TABLE app.holds FORCE ROW LEVEL SECURITY")
    else:
        bare.run(f"CREATE VIEW app.stops WITH (security_invoker = {'invoker' in cause}) AS TABLE app.holds")
        bare.run(f"ALTER VIEW app.stops OWNER TO {other}")
        bind(bare, "holds", "app.stops")
    for client in [app, bare]:
        for sql in [*BY_CASE[:3], BY_CASE[-1], f"SELECT credence_assess('{snapshot}')"]:
            assert "cannot be read whole" in client.refuses("55000", sql.format("c"))


def test_forced_security_works_under_a_view_whose_owner_bypasses_it(bare, app, new_role):
    keeper = new_role("BYPASSRLS")
    app.run(f"{HOLD}; GRANT SELECT ON app.holds TO {keeper}")
    app.run("ALTER TABLE app.holds ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    bare.run(f"CREATE VIEW app.stops AS TABLE app.holds; ALTER VIEW app.stops OWNER TO {keeper}")
    bind(bare, "holds", "app.stops")
    assert live(app)["oversight"]["held"]
