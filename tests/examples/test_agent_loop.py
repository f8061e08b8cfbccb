"""The agent's loop in Python and in TypeScript, run as their users run them."""

import sys

import pytest

from support import ROOT, in_background, psql, run, wait_until
from support.agents import everything

COMMANDS = {
    "python": [sys.executable, ROOT / "examples/python/agent_loop.py"],
    "typescript": ["npm", "start", "--silent", "--prefix", ROOT / "examples/typescript", "--"],
}


@pytest.fixture(params=COMMANDS)
def agent(request, empty):
    psql(empty, "--file", ROOT / "examples/setup.sql")
    empty.claim(empty.add_case("loan-7"), "account number", 9007199254740993)
    return lambda case="loan-7": run(*COMMANDS[request.param], case, env=empty.env, check=False, timeout=120)


def start_blocked(db, agent):
    """Starts the agent, and returns once it waits for one of this connection's locks."""
    running = in_background(agent)
    wait_until(lambda: running.done() or db.keeps_another_waiting())
    return running


def test_the_agent_decides_on_what_it_read_though_a_number_does_not_fit_a_double(empty, agent):
    done = agent()
    snapshot = empty.one("SELECT snapshot_id FROM credence.decisions")
    assert (done.returncode, done.stdout) == (0, f"approved on snapshot {snapshot}\n")
    assert "9007199254740993" in empty.one("SELECT credence_payload(%s)::text", snapshot)


def test_the_agent_reads_again_when_the_case_changed_while_it_thought(empty, agent):
    with empty.transaction():
        # The lock stops the agent between its read and its decision.
        empty.run("LOCK ledger.decisions")
        running = start_blocked(empty, agent)
        empty.claim("loan-7", "income", 31000, status="verified")
    done = running.result(timeout=120)
    [(outcome, snapshot)] = empty.rows("SELECT outcome, snapshot_id FROM ledger.decisions")
    assert done.stdout == f"reading again after CR001\ndeclined on snapshot {snapshot}\n"
    assert outcome == "declined"
    assert empty.one("SELECT value FROM credence_reports.decision_answers WHERE key = 'income'") == 31000


def test_the_agent_tries_again_after_a_serialization_failure(empty, agent):
    empty.run(f"ALTER DATABASE {empty.name} SET default_transaction_isolation = 'repeatable read'")
    with empty.transaction():
        empty.freeze("loan-7")
        running = start_blocked(empty, agent)
    done = running.result(timeout=120)
    snapshot = empty.one("SELECT snapshot_id FROM ledger.decisions")
    assert done.stdout == f"reading again after 40001\napproved on snapshot {snapshot}\n"


def test_the_agent_opens_a_case_and_a_second_run_changes_nothing(empty, agent):
    first = agent("loan-8")
    before = everything(empty)
    assert first.stdout.startswith("approved on snapshot") and agent("loan-8").stdout == first.stdout
    assert everything(empty) == before
    empty.claim("loan-8", "debts", 4200)
    assert agent("loan-8").stdout == f"do not act before a review: {first.stdout}"


def test_the_agent_stops_at_a_hold_and_says_why(empty, agent):
    empty.hold("loan-7", reason="sanctions match")
    done = agent()
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("no decision: ") and "sanctions match" in done.stderr
    assert empty.rows("TABLE ledger.decisions") == []
