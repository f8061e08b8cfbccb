"""The manual's one policy on cases keeps tenants apart in every table of the ready-made ledger."""

import pytest

from support import ROOT
from support.checks import faults, only_fault
from support.manual import examples

ROWS = {
    "claims": "(case_id, subject, key, value) VALUES (%s, 'house', 'price', '1')",
    "evidence": "SELECT %s, credence.claim_ref('house', 'price', '1'), ledger.add_source('deed', 'file:deed')",
    "relations": "(case_id, kind, from_ref, to_ref) VALUES (%s, 'doubts', 'a', 'b')",
    "findings": "(case_id, summary) VALUES (%s, 'Debts')",
    "obligations": "(case_id, description) VALUES (%s, 'Sign')",
    "holds": "(case_id, held_by, reason) VALUES (%s, 'risk', 'Review')",
    "blockers": "VALUES (%s, 'No consent')",
}


@pytest.fixture
def agents(db, new_role):
    """Two tenants under the manual's policy. The first has the case `c`, with a row in every table."""
    group = new_role()
    for example in examples((ROOT / "docs/security.md").read_text()):
        if "CREATE POLICY" in example.sql:
            db.run(example.sql.split("SET ROLE")[0])
    db.run("SELECT credence_grant(%s, 'agent')", group)
    us, them = (db.connect(new_role(f"IN ROLE {group}")) for _ in range(2))
    us.add_case()
    for table, row in ROWS.items():
        us.run(f"INSERT INTO ledger.{table} {row}", "c")
    db.run(f"GRANT SELECT ON ALL TABLES IN SCHEMA ledger TO {group}")
    return us, them


def test_a_tenant_reads_and_writes_only_its_own_rows(agents):
    us, them = agents
    for relation in ["cases", "sources", *ROWS, *(f"bound_{table}" for table in ROWS)]:
        assert [len(client.rows(f"TABLE ledger.{relation}")) for client in agents] == [1, 0], relation
    for table, row in ROWS.items():
        assert "row-level security" in them.refuses("42501", f"INSERT INTO ledger.{table} {row}", "c")
    them.refuses("P0002", "SELECT ledger.withdraw_claim('c', %s)", us.one("SELECT ref FROM ledger.claims"))


def test_two_tenants_may_cite_one_source(agents):
    them = agents[1]
    them.add_case("theirs")
    them.run("SELECT ledger.assert_claim('theirs', 'a', 'b', '1', NULL, ARRAY[ledger.add_source('deed', 'file:deed')])")
    assert them.column("SELECT uri FROM ledger.sources") == ["file:deed"]


def test_a_tenant_overwrites_nothing_of_another(db, agents):
    us, them = agents
    before = us.freeze()
    them.add_case("theirs")
    for table in ["claims", "evidence", "relations", "findings", "obligations"]:
        assert them.run(f"UPDATE ledger.{table} SET case_id = 'theirs'").rowcount == 0
    them.refuses("42501", "SELECT ledger.assert_claim('c', 'house', 'price', '1', 'assumed')")
    us.refuses("42501", "UPDATE ledger.findings SET case_id = 'theirs'")
    assert (us.freeze(), faults(db)) == (before, [])


@pytest.mark.parametrize("kind", ["PERMISSIVE", "RESTRICTIVE"])
def test_a_policy_of_the_users_narrows_and_is_never_widened(db, agents, kind):
    agents[0].claim("c", "health", 1)
    db.run(f"CREATE POLICY discreet ON ledger.claims AS {kind} USING (key <> 'health')")
    assert [client.column("SELECT key FROM ledger.claims") for client in agents] == [["price"], []]


@pytest.mark.parametrize("table", ["steps", "decisions"])
def test_no_policy_of_the_users_opens_a_table_to_other_tenants(db, agents, table):
    db.run("UPDATE ledger.holds SET released_at = now(); UPDATE ledger.blockers SET cleared_at = now()")
    agents[0].run("SELECT ledger.decide('c', 'pay', 'pay')")
    db.run(f"CREATE POLICY everyone ON ledger.{table} USING (true)")
    assert [client.one(f"SELECT EXISTS (TABLE ledger.{table})") for client in agents] == [True, False]


def test_the_check_names_a_policy_on_cases_that_is_not_switched_on(db, agents):
    db.run("ALTER TABLE ledger.cases DISABLE ROW LEVEL SECURITY")
    assert "keep no tenants apart" in only_fault(db, "warning")


def test_the_policies_outlive_the_extension(db, agents):
    db.run("DROP EXTENSION credence_snapshots CASCADE")
    assert [len(client.rows("TABLE ledger.claims")) for client in agents] == [1, 0]


def test_without_tenants_one_statement_opens_a_case_and_writes_to_it(db, new_role):
    agent = db.as_role(new_role(), "agent")
    agent.run(f"WITH opened AS (INSERT INTO ledger.cases VALUES ('c')) INSERT INTO ledger.claims {ROWS['claims']}", "c")
    agent.refuses("23503", f"INSERT INTO ledger.claims {ROWS['claims']}", "no such case")


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        ("DROP POLICY follows_cases ON ledger.claims", "ledger.claims does not follow it"),
        ("DROP TRIGGER agent_limits ON ledger.claims", "agent_limits on ledger.claims is gone"),
        ("DROP TRIGGER fence_autonomy ON ledger.blockers", "fence_autonomy on ledger.blockers is gone"),
    ],
)
def test_the_check_names_what_was_dropped_and_the_upgrade_puts_it_back(db, agents, damage, problem):
    db.run(damage)
    assert problem in only_fault(db, "warning")
    db.run("SELECT credence_set_format(3)")
    assert faults(db) == []
