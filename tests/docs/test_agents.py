"""The loop and the advice of the page for agent authors."""

import psycopg
import pytest

from support import ROOT
from support.agents import AGENTS_INTAKE, HOLD, INTAKE, apply, claim, decide, decide_sql
from support.manual import FENCE, examples


@pytest.fixture
def agent(db, new_role):
    return db.as_role(new_role(), "agent")


def test_the_page_starts_with_a_loop_that_reads_again_and_stops_at_a_hold(db, agent):
    first, page = FENCE.search((ROOT / "docs/agents.md").read_text()), {}
    exec(first["body"], page)
    prompts = []

    def think(prompt):
        prompts.append(prompt)
        apply(db, "check", {"claims": [claim("income", 31000, "verified")]})
        return "declined" if "31000" in prompt else "approved"

    assert page["work"](agent.conn, "c", AGENTS_INTAKE, think) == "declined"
    assert len(prompts) == 2 and db.column("SELECT outcome FROM ledger.decisions") == ["declined"]
    with pytest.raises(psycopg.Error) as refused:
        page["work"](agent.conn, "held", {**AGENTS_INTAKE, "hold": HOLD}, think)
    assert refused.value.sqlstate == "CR002"


def test_a_new_model_is_tried_on_what_was_known_then(db, new_role):
    [recipe] = [block for block in FENCE.finditer((ROOT / "docs/agents.md").read_text()) if "PAST" in block["body"]]
    exec(recipe["body"], page := {})
    for case, income, outcome in [
        ("agrees", 90000, "Approved"),
        ("differs", 31000, "approved"),
        ("erased", 1, "declined"),
    ]:
        apply(db, "intake", {"open": {}, "claims": [claim("income", income), claim("secret", 1)]}, case)
        decide(db, "underwrite", outcome, case, scope=[{"subject": "applicant", "key": "income"}])
    apply(db, "later", {"claims": [claim("income", 90000, replace=True)]}, "differs")
    db.run("SELECT credence_review('differs', 2, 'overturned'), ledger.erase_case('erased', 'On request')")
    apply(db, "intake", {"open": {}}, "unscoped")
    decide(db, "underwrite", "declined", "unscoped")

    def think(prompt):
        assert "secret" not in prompt and "approved" not in prompt.lower()
        return "approved" if "90000" in prompt else "declined"

    assert list(page["differences"](db.as_role(new_role(), "reader").conn, think)) == [
        ("differs", 2, "approved", "declined", "overturned"),
        ("erased", 2, None, None, None),
    ]


def test_the_table_can_be_made_to_require_autonomy(db, agent):
    [guard] = [block for block in examples((ROOT / "docs/agents.md").read_text()) if "require_autonomy" in block.sql]
    db.run(guard.sql)
    apply(agent, "open", {"open": {}}, case="undetermined")
    assert "autonomy" in agent.refuses("CR002", *decide_sql("approve", case="undetermined"))
    apply(db, "intake", INTAKE)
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
