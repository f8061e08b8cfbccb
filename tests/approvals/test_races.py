"""Proposals, answers, decisions and corrections that meet."""

import pytest

from support import Jsonb
from support.agents import APPLY, apply, claim, decide, decide_sql
from support.approvals import ANSWER, CORRECT, PROPOSE, answer, approved, correct, propose, shown, statuses
from support.loans import ISOLATION_LEVELS


def sqlstate(future):
    return getattr(future.exception(), "sqlstate", None)


@pytest.mark.parametrize("isolation", ISOLATION_LEVELS)
def test_two_decisions_do_not_share_an_approval(loan, agent, isolation):
    approved(loan)
    agent.run(f"SET default_transaction_isolation = '{isolation}'")
    with loan.transaction():
        decide(loan, "first", "pay")
        second = agent.start_blocked(*decide_sql("second", "pay"))
    assert sqlstate(second) == ("CR002" if isolation == "READ COMMITTED" else "40001")


@pytest.mark.parametrize("isolation", ISOLATION_LEVELS)
def test_no_decision_misses_a_proposal(loan, agent, isolation):
    agent.run(f"SET default_transaction_isolation = '{isolation}'")
    with loan.transaction():
        propose(loan)
        decision = agent.start_blocked(*decide_sql("pay", "pay"))
    assert sqlstate(decision) == ("CR002" if isolation == "READ COMMITTED" else "40001")


def test_a_step_is_proposed_once_and_answered_once(loan, agent, person):
    read = shown(loan)
    with loan.transaction():
        asked = propose(loan)
        replay = agent.start_blocked(PROPOSE, "c", "ask", "pay", read, None, None, None)
    assert replay.result() == [(asked,)]
    with loan.transaction():
        answer(loan, asked, "rejected")
        second = person.start_blocked(ANSWER, "c", asked["proposalSeq"], "approved", read, None, None)
    assert (sqlstate(second), statuses(loan)) == ("55000", ["rejected"])


@pytest.mark.parametrize("isolation", ISOLATION_LEVELS[1:])
def test_an_old_snapshot_does_not_keep_an_approval_alive(loan, agent, isolation):
    approved(loan)
    agent.run(f"BEGIN ISOLATION LEVEL {isolation}; SELECT 1")
    loan.claim("c", "debts", 900)
    agent.refuses("40001", *decide_sql("pay", "pay"))
    agent.run("ROLLBACK")


def test_a_correction_waits_for_a_batch_that_is_under_way_and_is_then_stale(agent, person):
    read = shown(person)
    with agent.transaction():
        apply(agent, "more", {"claims": [claim("income", 60000)]})
        correction = person.start_blocked(
            CORRECT, "c", Jsonb({"claims": [claim("income", 1, replace=True)]}), read, None
        )
    assert sqlstate(correction) == "CR001"


@pytest.mark.parametrize("isolation", ISOLATION_LEVELS)
@pytest.mark.parametrize(
    "undo",
    [
        (APPLY, "c", "again", Jsonb({"claims": [claim("income", 52000)]})),
        (
            "INSERT INTO ledger.claims (case_id, ref, subject, key, value) "
            "VALUES ('c', 'mine', 'applicant', 'income', '52000')",
        ),
    ],
    ids=["apply", "another ref"],
)
def test_an_agent_that_waited_for_a_correction_is_bound_by_it(loan, agent, person, isolation, undo):
    agent.run(f"SET default_transaction_isolation = '{isolation}'")
    with person.transaction():
        correct(person, {"claims": [claim("income", 42000, replace=True)]})
        undoing = agent.start_blocked(*undo)
    assert sqlstate(undoing) in ({"42501"} if isolation == "READ COMMITTED" else {"42501", "40001"})
    assert loan.column("SELECT value FROM ledger.bound_claims") == [42000]


def test_a_correction_does_not_deadlock_with_an_agent_that_reads_and_then_decides(loan, agent, person):
    read = loan.freeze()
    with agent.transaction():
        agent.run("SELECT credence_read('c')")
        correction = person.start_blocked(
            CORRECT, "c", Jsonb({"claims": [claim("income", 1, replace=True)]}), read, None
        )
        decide(agent, "pay")
    assert sqlstate(correction) is None


def test_a_correction_is_stale_if_an_update_commits_while_it_is_written(agent, person):
    read = shown(person)
    with agent.transaction():
        agent.run("UPDATE ledger.claims SET detail = '1'; UPDATE ledger.findings SET status = 'resolved'")
        correction = person.start_blocked(
            CORRECT, "c", Jsonb({"claims": [claim("income", 1, replace=True)]}), read, None
        )
    assert sqlstate(correction) == "CR001"


@pytest.mark.parametrize("isolation", ISOLATION_LEVELS[1:])
def test_a_correction_is_stale_if_its_snapshot_hides_a_change(loan, person, isolation):
    person.run(f"BEGIN ISOLATION LEVEL {isolation}")
    read = shown(person)
    loan.claim("c", "income", 95000)
    person.refuses("CR001", CORRECT, "c", Jsonb({"claims": [claim("income", 1, "reported", replace=True)]}), read, None)
    person.run("ROLLBACK")
