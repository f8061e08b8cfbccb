"""The LangGraph agent, in a new process for each run, so that only its checkpoint carries it on."""

import sys

from support import ROOT, psql, run
from support.agents import in_force
from support.cases import problems, release_all

PROGRAM = ROOT / "examples/langgraph/loan_agent.py"


def test_the_agent_extracts_waits_for_people_and_decides_once(empty):
    def agent():
        return run(sys.executable, PROGRAM, "c", env={**empty.env, "LANGSMITH_TRACING": "false"}, timeout=300).stdout

    psql(empty, "--file", ROOT / "examples/setup.sql")
    assert "The payslip is not signed" in agent()

    release_all(empty)
    empty.run("UPDATE ledger.claims SET status = 'verified'")
    empty.hold(reason="sanctions match")
    stopped = agent()
    assert stopped.startswith("HELD") and "sanctions match" in stopped and "not signed" not in stopped
    assert empty.rows("TABLE ledger.decisions") == []

    release_all(empty)
    assert agent() == "approved\n"
    assert in_force(empty) == {("income", 52000, "verified")}
    assert empty.one("SELECT count(*) FROM ledger.holds") == 2
    assert empty.rows("SELECT outcome, model, held FROM credence_reports.decisions") == [
        ("approved", "underwriter-3", False)
    ]
    assert empty.one("SELECT count(*) FROM checkpoints") > 0 and problems(empty) == []


def test_it_takes_fewer_than_15_lines():
    ours = PROGRAM.read_text().split("# credence: begin")[1].split("# credence: end")[0]
    assert len([line for line in ours.splitlines() if line.strip() and not line.strip().startswith("#")]) < 15
