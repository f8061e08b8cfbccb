"""Agents and people work on the same cases from concurrent connections. A naive model then replays each journal."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from support import Jsonb, cases
from support.agents import apply, claim, decide_sql
from support.approvals import ANSWER, INCOME, PROPOSE
from support.loans import ISOLATION_LEVELS

CASES, OUTCOMES, AMOUNTS = ["a", "b", "c"], ["pay", "refund"], [20000, 30000]
LEAST_ROUNDS, MOST_ROUNDS, ACTS = 30, 300, 6
WHY = {"is held", "is waiting", "was rejected", "was used", "is void", "only on the terms"}
EXPECTED = {"CR001", "CR002", "40001", "40P01", "55000"}


class Worker:
    """Its choices follow from its seed and from what it sees."""

    def __init__(self, db, name, seed, weights):
        self.db, self.name, self.random, self.steps = db, name, random.Random(f"{seed} {name}"), 0
        self.weights, self.refusals = weights, set()

    def step(self):
        self.steps += 1
        return f"{self.name} {self.steps}"

    def pick(self, case, *statuses):
        sql = "SELECT * FROM credence_reports.proposals WHERE case_id = %s AND status = ANY (%s) ORDER BY proposal_seq"
        found = self.db.dicts(sql, case, list(statuses))
        return self.random.choice(found[-3:]) if found else None

    def terms(self):
        return {"amount": self.random.choice(AMOUNTS)}

    def propose(self, case):
        read, scope = (
            self.db.one("SELECT credence_read(%s) ->> 'read'", case),
            self.random.choice([None, Jsonb(INCOME)]),
        )
        self.db.run(PROPOSE, case, self.step(), self.random.choice(OUTCOMES), read, scope, self.terms(), None)

    def decide(self, case):
        """Mostly on an approval, but also on one that it should know to be no good."""
        hopeful = ["approved"] if self.random.random() < 0.6 else ["waiting", "rejected", "used", "void"]
        if proposal := self.pick(case, *hopeful):
            terms = proposal["detail"] if self.random.random() < 0.8 else self.terms()
            self.db.run(*decide_sql(self.step(), proposal["outcome"].upper(), case, detail=terms))

    def learn(self, case):
        fact = claim(self.random.choice(["income", "phone"]), self.random.choice([1, 2]), replace=True)
        apply(self.db, self.step(), {"claims": [fact]}, case)

    def answer(self, case):
        if proposal := self.pick(case, "waiting"):
            read = self.db.one("SELECT credence_current_hash(%s::text)", case)
            verdict, terms = self.random.choice(
                [("approved", None), ("approved", self.terms())] * 2 + [("rejected", None)]
            )
            self.db.run(ANSWER, case, proposal["proposal_seq"], verdict, read, None, terms)

    def hold(self, case):
        self.db.hold(case)

    def release(self, case):
        self.db.run("SELECT ledger.release_hold(case_id, ref, 'x') FROM ledger.holds WHERE case_id = %s", case)

    def work(self):
        for act in self.random.choices(list(self.weights), list(self.weights.values()), k=ACTS):
            self.attempt(getattr(self, act))

    def attempt(self, act):
        try:
            with self.db.transaction(self.random.choice(ISOLATION_LEVELS[:1] * 3 + ISOLATION_LEVELS)):
                act(self.random.choice(CASES))
        except psycopg.Error as error:
            assert error.sqlstate in EXPECTED, error
            self.refusals.update(why for why in WHY if why in str(error))


def facts(db, snapshot, is_scoped):
    """What an approval depends on. A hold may be released, but no other may be placed."""
    payload = db.one("SELECT credence_payload(%s::text)", snapshot)
    claims = [it for it in payload["claims"] if it["key"] == "income" or not is_scoped]
    return claims, payload["oversight"]["holdCount"]


def replay(db, case):
    """Checks each decision of the case, and gives the status that each proposal should now have."""
    sql = "SELECT *, credence_event_content(case_id, seq) AS said FROM credence.events WHERE case_id = %s ORDER BY seq"
    proposals = {}
    for event in db.dicts(sql, case):
        said, proposal = event["said"], proposals.get(event["detail"].get("proposalSeq"))
        if event["event"] == "proposal.made":
            proposals[event["seq"]] = said | {"status": "waiting"}
        elif event["event"] == "proposal.answered":
            assert proposal["status"] == "waiting"
            read = facts(db, event["snapshot_id"], proposal["scope"])
            proposal.update(status=said["verdict"], detail=said["detail"] or proposal["detail"], read=read)
        elif event["event"] == "decision.recorded":
            assert proposal["status"] == "approved" and event["detail"]["held"] is False
            assert (said["outcome"].lower(), said["row"]["detail"]) == (proposal["outcome"], proposal["detail"])
            assert facts(db, event["snapshot_id"], proposal["scope"]) == proposal["read"]
            proposal["status"] = "used"
    now = db.freeze(case)
    for proposal in proposals.values():
        if proposal["status"] == "approved" and facts(db, now, proposal["scope"]) != proposal["read"]:
            proposal["status"] = "void"
    return [(seq, proposal["status"]) for seq, proposal in proposals.items()]


@pytest.mark.parametrize("seed", [1, 2])
def test_no_decision_commits_on_an_approval_that_was_used_rejected_void_or_for_other_terms(db, new_role, seed):
    db.run("ALTER TABLE ledger.decisions ADD needs_approval boolean")
    for case in CASES:
        apply(db, "intake", {"open": {}, "claims": [claim("income", 1)]}, case)
    of_agents, of_people = {"propose": 4, "decide": 10, "learn": 3}, {"answer": 20, "hold": 1, "release": 6}
    team = [("agent", of_agents)] * 3 + [("overseer", of_people)] * 2
    workers = [Worker(db.as_role(new_role(), level), str(n), seed, weights) for n, (level, weights) in enumerate(team)]
    # How the workers interleave is up to the server, so they go on until each kind of refusal has come up.
    with ThreadPoolExecutor(len(workers)) as pool:
        for rounds in range(MOST_ROUNDS):
            list(pool.map(Worker.work, workers))
            refusals = set().union(*(worker.refusals for worker in workers))
            if rounds >= LEAST_ROUNDS and refusals == WHY:
                break
    assert refusals == WHY

    seen = Counter()
    for case in CASES:
        found = db.rows(
            "SELECT proposal_seq, status FROM credence_reports.proposals WHERE case_id = %s ORDER BY 1", case
        )
        assert found == replay(db, case)
        seen.update(status for _, status in found)
    assert seen["used"] == db.one("SELECT count(*) FROM ledger.decisions") > 10
    assert cases.problems(db) == []
