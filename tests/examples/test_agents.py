"""The agents for LangChain and Pydantic AI, as a role with the level agent, in a new process for each run."""

import json
import re
import sys

import pytest

from support import ROOT, run
from support.agents import in_force
from support.approvals import answer, statuses
from support.cases import problems

PROGRAMS = [ROOT / f"examples/agents/with_{framework}.py" for framework in ["langchain", "pydantic_ai"]]
WAITING = "Waiting for a person.\n"
MANUALS_ANSWER = re.search(r'psql -c "(.*?)"', (ROOT / "docs/agents.md").read_text(), re.S)[1]
DECISIONS = "SELECT outcome, detail FROM ledger.decisions"


@pytest.fixture(params=PROGRAMS, ids=lambda path: path.stem)
def agent(request, db, new_role, tmp_path):
    env = {**db.as_role(role := new_role(), "agent").env, "LANGSMITH_TRACING": "false", "PYTHONDONTWRITEBYTECODE": "1"}

    def agent(take=1, forgets=False):
        """An agent that forgets has lost its checkpoint, and so takes every step again."""
        if forgets:
            db.run(f"DROP SCHEMA {role} CASCADE")
            for saved in tmp_path.iterdir():
                saved.unlink()
        db.run(f"CREATE SCHEMA IF NOT EXISTS AUTHORIZATION {role}")
        return run(sys.executable, request.param, "c", str(take), env=env, cwd=tmp_path, timeout=300).stdout

    return agent


def last_proposal(db):
    return {"proposalSeq": db.one("SELECT max(proposal_seq) FROM credence_reports.proposals")}


def test_a_claim_goes_from_documents_through_an_approval_to_one_decision(db, agent):
    assert [agent(), agent(take=2), agent(take=3, forgets=True)] == [WAITING] * 3
    assert in_force(db) == {("cause", "storm", "reported"), ("cost", 52000, "reported")}
    assert db.rows("SELECT outcome, detail FROM credence_reports.proposals") == [("pay", {"amount": 52000})]
    assert db.rows(DECISIONS) == []

    answer(db, last_proposal(db), detail={"amount": 50000})
    first = json.loads(agent(take=2))
    assert (first["outcome"], first["detail"], first["mayAct"]) == ("pay", {"amount": 50000}, True)
    assert json.loads(agent(take=3, forgets=True)) == {**first, "replayed": True}
    db.run("SELECT credence_review('c', %s, 'overturned', 'A forged quote')", first["decisionSeq"])
    assert "A forged quote" in agent()
    assert db.rows(DECISIONS) == [("pay", {"amount": 50000})] and statuses(db) == ["used"]
    assert db.one("SELECT count(*) FROM credence_reports.decision_sources") == 2 and problems(db) == []


def test_it_asks_again_after_the_case_has_changed_and_takes_no_for_an_answer(db, agent):
    agent()
    db.run(MANUALS_ANSWER.replace("claim-7", "c"))
    db.claim("c", "excess", 2000, "policy")
    assert agent() == WAITING and statuses(db) == ["void", "waiting"]
    answer(db, last_proposal(db), "rejected", note="The policy had lapsed")
    assert "The policy had lapsed" in agent() and db.rows(DECISIONS) == []


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_the_glue_is_short(program):
    ours = program.read_text().split("# credence: begin")[1].split("# credence: end")[0]
    assert len([line for line in map(str.strip, ours.splitlines()) if line and not line.startswith(("#", '"""'))]) <= 21
