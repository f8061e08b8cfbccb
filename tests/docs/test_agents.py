"""The loop, the role and the advice of the page for agent authors."""

import psycopg
import pytest

from support import ROOT
from support.agents import APPLY, HOLD, INTAKE, apply, claim, decide, decide_sql, in_force, manuals_agent
from support.manual import FENCE, examples


@pytest.fixture
def agent(db, new_role):
    return manuals_agent(db, new_role())


def test_the_page_starts_with_a_loop_that_reads_again_and_stops_at_a_hold(db, agent):
    first, page = FENCE.search((ROOT / "docs/agents.md").read_text()), {}
    exec(first["body"], page)
    prompts = []

    def think(prompt):
        prompts.append(prompt)
        apply(db, "check", {"claims": [claim("income", 31000, "verified")]})
        return "declined" if "31000" in prompt else "approved"

    assert page["work"](agent.conn, "c", INTAKE, think) == "declined"
    assert len(prompts) == 2 and db.column("SELECT outcome FROM ledger.decisions") == ["declined"]
    with pytest.raises(psycopg.Error) as refused:
        page["work"](agent.conn, "held", {**INTAKE, "hold": HOLD}, think)
    assert refused.value.sqlstate == "CR002"


def test_the_role_cannot_verify_nor_undo_what_a_person_verified_or_held(db, agent):
    [income] = apply(agent, "intake", {**INTAKE, "hold": HOLD})["claims"]
    for value in [52000, 1]:
        agent.refuses("42501", APPLY, "c", "boast", {"claims": [claim("income", value, "verified")]})
    agent.refuses("42501", "UPDATE ledger.claims SET status = 'verified'")
    agent.refuses("42501", "UPDATE ledger.holds SET released_at = now(), released_by = 'me'")

    db.run("UPDATE ledger.claims SET status = 'verified'")
    agent.refuses("42501", APPLY, "c", "doubt", {"withdraw": [income]})
    assert agent.rows("UPDATE ledger.claims SET status = 'assumed' RETURNING ref") == []
    apply(agent, "again", {"claims": [claim("income", 52000), claim("income", 1, replace=True)]})
    assert in_force(db) == {("income", 52000, "verified"), ("income", 1, "reported")}

    db.run("SELECT ledger.withdraw_claim('c', %s)", income)
    agent.refuses("42501", "UPDATE ledger.claims SET withdrawn_at = NULL")
    apply(agent, "once more", {"claims": [claim("income", 52000, replace=True)]})
    assert in_force(db) == {("income", 52000, "reported")}
    assert db.rows("SELECT problem FROM credence_check() WHERE severity = 'error'") == []


def test_a_column_grant_keeps_autonomy_from_the_agent(db, agent):
    role = agent.env["PGUSER"]
    db.run(f"REVOKE INSERT ON ledger.cases FROM {role}; GRANT INSERT (case_id, title) ON ledger.cases TO {role}")
    agent.refuses("42501", APPLY, "c", "open", {"open": {"autonomous": True}})
    apply(agent, "open", {"open": {"title": "A loan"}})
    assert db.one("SELECT autonomy FROM credence_reports.cases") == "undetermined"


def test_the_table_can_be_made_to_require_autonomy(db, agent):
    [guard] = [block for block in examples((ROOT / "docs/agents.md").read_text()) if "require_autonomy" in block.sql]
    db.run(guard.sql)
    apply(agent, "open", {"open": {}}, case="undetermined")
    assert "autonomy" in agent.refuses("CR002", *decide_sql("approve", case="undetermined"))
    apply(agent, "intake", INTAKE)
    decide(agent, "approve")
    db.run("SELECT ledger.erase_case('c', 'Retention ended')")
    assert db.rows("SELECT problem FROM credence_check() WHERE severity = 'error'") == []


def test_a_trace_id_changes_the_agent_in_meta_and_not_in_detail(db):
    apply(db, "intake", INTAKE)
    for run in ["1", "2"]:
        decide(db, f"in detail {run}", meta={"model": "m"}, detail={"traceId": run})
    assert db.column("SELECT agent_changed FROM credence_reports.standing") == [False, False]
    for run in ["1", "2"]:
        decide(db, f"in meta {run}", meta={"model": "m", "traceId": run})
    assert db.column("SELECT agent_changed FROM credence_reports.standing ORDER BY decision_seq")[2] is True
