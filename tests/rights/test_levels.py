"""What each level may do, and that nobody but the extension writes the store."""

import pytest

STORE = ["snapshots", "events", "chunks", "heads", "bindings", "host", "lifted_guards", "binding_witnesses"]
STATEMENTS = {
    "public": [
        "SELECT credence_hash('1'), credence_canonical('1'), credence_source_ref('payslip', 'file:1')",
        "SELECT credence_render_diff({diff}), credence_diff_rows({diff})",
    ],
    "reader": [
        "SELECT credence_current_payload('c')",
        "SELECT credence_current_hash('c')",
        "SELECT credence_payload({id})",
        "SELECT credence_diff({id}, {id})",
        "SELECT credence_assess({id})",
        "SELECT credence_assess_decisions()",
        "SELECT credence_decisions_on_source('payslip')",
        "SELECT credence_as_of('c', now())",
        "SELECT credence_history('c', 'applicant', 'income')",
        *(f"TABLE credence.{name}" for name in ["snapshots", "events", "chunks", "timeline", "decisions", "bindings"]),
    ],
    "writer": [
        "SELECT credence_snapshot('c')",
        """SELECT credence_record_decision({id}, 'letters', '{{"id": 1}}')""",
        "INSERT INTO app.approvals (case_id) VALUES ('c')",
    ],
    "auditor": [
        "SELECT credence_verify()",
        "SELECT credence_digest()",
        "SELECT credence_export('c')",
        "SELECT credence_check()",
        *(f"TABLE credence.{name}" for name in ["heads", "host", "lifted_guards", "binding_witnesses"]),
    ],
    "administrator": [
        "SELECT credence_bind('claims', 'app.claims')",
        "SELECT credence_bind_empty('holds')",
        "SELECT credence_unbind('holds')",
        "SELECT credence_set_host(NULL)",
        "SELECT credence_grant({role}, 'auditor')",
        "SELECT credence_revoke({role})",
        "SELECT credence_erase('c', 'on request')",
        "SELECT credence_set_format(3)",
        "SELECT credence_unbind(section) FROM credence.bindings; SELECT credence_create_ledger()",
    ],
}


@pytest.fixture
def assert_may(bare, app):
    """Asserts that a client may run the statements of PUBLIC and of these levels, and none of the others."""
    snapshot = app.freeze()
    diff = bare.one("SELECT quote_literal(credence_diff(%s::text, %s::text)::text)", snapshot, snapshot)
    names = {"id": f"'{snapshot}'", "diff": diff, "role": f"'{app.env['PGUSER']}'"}

    def check(client, *levels):
        for level, statements in STATEMENTS.items():
            for sql in (statement.format(**names) for statement in statements):
                if level in ["public", *levels]:
                    client.run(sql)
                else:
                    client.refuses("42501", sql)

    return check


def test_a_level_allows_its_own_work_and_replaces_the_one_before(bare, new_role, assert_may):
    role = new_role()
    client = bare.connect(role)
    assert_may(client)
    for level in ["auditor", "writer", "reader"]:
        bare.run("SELECT credence_grant(%s, %s)", role, level)
        assert_may(client, "reader", level)
    bare.run("SELECT credence_revoke(%s)", role)
    assert_may(client)


def test_levels_pass_through_membership_and_add_up(bare, new_role, assert_may):
    writers, auditors = new_role(), new_role()
    bare.run("SELECT credence_grant(%s::regrole, 'writer'), credence_grant(%s, 'auditor')", writers, auditors)
    assert_may(bare.connect(new_role(f"IN ROLE {writers}, {auditors}")), "reader", "writer", "auditor")
    assert_may(bare.connect(new_role(f"NOINHERIT IN ROLE {writers}")))


def test_a_member_of_the_extensions_owner_administers_it(bare, new_role, assert_may):
    assert_may(bare.connect(new_role(f"IN ROLE {bare.env['PGUSER']}")), *STATEMENTS)


def test_a_grant_on_all_functions_makes_no_auditor_or_administrator(bare, app):
    bare.run(f"GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO {app.env['PGUSER']}")
    for sql in STATEMENTS["auditor"] + STATEMENTS["administrator"]:
        app.refuses("42501", sql.format(role="current_user::text"))


def test_default_privileges_do_not_reach_the_extension(empty, new_role):
    role = new_role()
    for kind in ["TABLES", "FUNCTIONS", "SCHEMAS"]:
        empty.run(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON {kind} TO {role}")
    empty.run("CREATE EXTENSION credence_snapshots")
    client = empty.connect(role)
    for sql in ["TABLE credence.events", "SELECT credence_current_hash('c')", "CREATE TABLE credence.mine ()"]:
        client.refuses("42501", sql)


def test_revoking_leaves_nothing_that_keeps_a_role_from_being_dropped(bare):
    with bare.conn.transaction(force_rollback=True):
        bare.run('''CREATE ROLE "Loan ""desk"""''')
        bare.run("SELECT credence_grant(%s, 'writer')", 'Loan "desk"')
        assert bare.one("""SELECT has_table_privilege('Loan "desk"', 'credence.events', 'SELECT')""")
        bare.run("SELECT credence_revoke(%s)", 'Loan "desk"')
        bare.run('''DROP ROLE "Loan ""desk"""''')


def test_a_bad_role_or_level_is_refused(bare, new_role):
    for level in ["administrator", "public", None]:
        assert "reader, writer and auditor" in bare.refuses("22023", "SELECT credence_grant(%s, %s)", new_role(), level)
    for role in ["nobody_here", "public"]:
        bare.refuses("42704", "SELECT credence_grant(%s, 'reader')", role)
    assert "owns the extension" in bare.refuses("22023", "SELECT credence_revoke(current_user::text)")


@pytest.mark.parametrize("level", ["writer", "auditor"])
def test_no_level_writes_the_store(bare, new_role, level):
    client = bare.as_role(new_role(), level)
    for table in STORE:
        for sql in ["INSERT INTO {} DEFAULT VALUES", "DELETE FROM {}", "TRUNCATE {}"]:
            client.refuses("42501", sql.format(f"credence.{table}"))
    client.refuses("42501", "UPDATE credence.heads SET seq = 0")


def test_not_even_a_role_that_may_write_all_data_plants_a_row_or_moves_a_binding(bare, app, new_role):
    client, snapshot = bare.as_role(new_role("IN ROLE pg_write_all_data"), "writer"), app.freeze()
    for table in STORE:
        assert "row-level security" in client.refuses("42501", f"INSERT INTO credence.{table} DEFAULT VALUES")
    assert client.run("DELETE FROM credence.bindings").rowcount == 0
    assert client.run("UPDATE credence.heads SET seq = 0").rowcount == 0
    assert client.run("DELETE FROM credence.chunks").rowcount == 0
    assert client.freeze() == snapshot and bare.rows("SELECT * FROM credence_verify()") == []


def test_only_its_owner_guards_or_unguards_a_table(bare, app, new_role):
    writer = bare.as_role(new_role(), "writer")
    for function in ["credence_guard", "credence_unguard"]:
        assert "must be owner" in writer.refuses("42501", f"SELECT {function}('app.approvals')")
    app.run("SELECT credence_unguard('app.approvals')")
    assert bare.one("SELECT lifted_by FROM credence.lifted_guards") == app.env["PGUSER"]


def test_the_journal_names_the_caller_not_an_owner(bare, app, new_role):
    role = new_role()
    bare.as_role(role, "writer").run("INSERT INTO app.approvals (case_id) VALUES ('c')")
    assert bare.column("SELECT actor FROM credence.events UNION SELECT taken_by FROM credence.snapshots") == [role]
