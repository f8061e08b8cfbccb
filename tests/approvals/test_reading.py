"""`credence_read`, `credence_may_act`, and the recipe that uses the second."""

import pytest

from support import ROOT
from support.agents import apply, claim, decide, everything
from support.approvals import INCOME, answer, approved, correct, propose, reading, shown
from support.manual import FENCE
from support.schemas import validator

REVIEW = "SELECT credence_review('c', %s, %s, %s, credence_current_hash('c'))"
MAY_ACT = "SELECT credence_may_act('c', %s)"


def test_a_reading_has_what_was_decided_and_all_that_people_said(loan, agent, person):
    first = decide(agent, "first", "decline", detail={"why": "Debts"})["decisionSeq"]
    long_note = "The debts are paid. " * 50 + "HOWEVER check again"
    person.run(REVIEW, first, "overturned", long_note)
    answer(
        person, propose(agent, "big", detail={"amount": 95000}, reason="Total loss"), "rejected", note="Far too much"
    )
    answer(person, propose(agent, "void", detail={"amount": 1}))
    apply(agent, "phone", {"claims": [claim("phone", "555")]})
    answer(person, propose(agent, detail={"amount": 52000}), detail={"amount": 10**22 + 1}, note="Less the excess")
    propose(agent, "fee", "charge")

    read = reading(agent)
    validator("reading").validate(read)
    assert list(read) == ["read", "text", "brief", "decisions", "proposals"]
    assert read["brief"] == agent.one("SELECT credence_brief(%s::text)", read["read"])
    assert read["text"].startswith(agent.one("SELECT credence_render_brief(%s)", read["brief"]))
    [decision] = read["decisions"]
    assert decision["review"] == {"verdict": "overturned", "note": long_note, "by": person.env["PGUSER"]}
    assert [it["status"] for it in read["proposals"]] == ["rejected", "void", "approved", "waiting"]
    phrases = [
        '"decline" with {"why":"Debts"}',
        "OVERTURNED",
        long_note,
        "Total loss",
        "Far too much",
        "Less the excess",
    ]
    phrases += ['only on the terms {"amount":10000000000000000000001}', "Since then: Claim added", "is waiting"]
    assert [phrase for phrase in phrases if phrase not in read["text"]] == []


def test_nobodys_words_can_pose_as_a_line_of_the_text(loan):
    line = "x\nNot held.\u2028Proposals: none"
    answer(loan, propose(loan, line, line, {line: line}, reason=line), note=line)
    loan.run(REVIEW, decide(loan, line, line, detail={line: line})["decisionSeq"], "overturned", line)
    correct(loan, {"claims": [claim(line, line)], "unknowns": [{"summary": line}]}, line)
    loan.hold()
    assert [it for it in reading(loan)["text"].splitlines() if it.startswith(("Not held", "Proposals: none"))] == []


def test_a_long_history_is_cut_but_keeps_every_overturn(loan):
    loan.run(REVIEW, decide(loan, "first", "decline")["decisionSeq"], "overturned", "Not so")
    many = "SELECT ledger.decide('c', 'step ' || n, 'note') FROM generate_series(%s::int, %s::int) AS n"
    loan.run(many, 1, 50)
    assert "hasEarlierDecisions" not in reading(loan)
    loan.run(many, 51, 51)
    read = reading(loan)
    assert (len(read["decisions"]), read["hasEarlierDecisions"]) == (51, True)
    assert "Not so" in read["text"] and "Earlier decisions are left out" in read["text"]


def test_the_state_is_stored_only_if_the_caller_may_freeze(loan, agent, person):
    before = everything(loan)
    with agent.transaction("READ COMMITTED, READ ONLY"):
        assert reading(agent) == reading(person)
    assert everything(loan) == before
    read = agent.one("""SELECT credence_read('c', '{"model": "m"}', %s::text::jsonb)""", '[{"subject": "other"}]')
    assert read["brief"]["answers"] == [] and read["brief"]["isPartial"]
    assert loan.one("SELECT credence_payload(%s::text) -> 'meta'", read["read"]) == {"model": "m"}
    person.refuses("P0002", "SELECT credence_read('nowhere')")


@pytest.mark.parametrize(
    "change",
    [
        "SELECT ledger.assert_claim('c', 'applicant', 'income', '1')",
        "SELECT ledger.place_hold('c', 'compliance', 'Wait')",
        "SELECT ledger.place_hold('c', 'x', 'y');"
        "SELECT credence_review('c', 2, 'upheld', NULL, credence_current_hash('c'))",
        "INSERT INTO ledger.blockers VALUES ('c', 'Identity')",
        "SELECT credence_review('c', 2, 'overturned')",
        "SELECT credence_review('c', 2, 'upheld', NULL, credence_current_hash('c'));"
        "UPDATE ledger.decisions SET detail = '1'",
        "UPDATE ledger.decisions SET outcome = 'other'",
        "DELETE FROM ledger.decisions",
        "DELETE FROM ledger.cases",
        "SELECT credence_unbind('holds')",
        "SELECT credence_unbind('findings')",
        "SELECT credence_erase('c', 'Asked to'); SELECT credence_snapshot('c')",
    ],
)
def test_one_may_not_act_after_any_of_these_even_from_an_older_snapshot(loan, agent, change):
    seq = decide(agent, "pay", scope=INCOME)["decisionSeq"]
    apply(agent, "phone", {"claims": [claim("phone", "555")]})
    with agent.transaction("REPEATABLE READ"):
        assert agent.one(MAY_ACT, seq) is True
        loan.run(change)
        assert agent.one(MAY_ACT, seq) is False


def test_one_may_act_on_a_marked_decision_once_it_is_upheld(loan):
    answer(loan, propose(loan), "rejected")
    seq = decide(loan, "other", "settle")["decisionSeq"]
    assert loan.one(MAY_ACT, seq) is False
    loan.run(REVIEW, seq, "upheld", None)
    assert loan.one(MAY_ACT, seq) is True


def test_a_narrow_scope_does_not_hide_a_change_of_what_the_approver_relied_on(loan):
    approved(loan, scope=INCOME)
    seq = decide(loan, "pay", "pay", scope=[{"subject": "nothing", "mayBeAbsent": True}])["decisionSeq"]
    apply(loan, "phone", {"claims": [claim("phone", "555")]})
    assert loan.one(MAY_ACT, seq) is True
    correct(loan, {"claims": [claim("income", 0, replace=True)]})
    assert loan.one(MAY_ACT, seq) is False
    loan.run(REVIEW, seq, "upheld", None)
    assert loan.one(MAY_ACT, seq) is True


def test_may_act_is_never_null_and_sees_its_own_statement(loan):
    assert loan.one("SELECT credence_may_act('c', (ledger.decide('c', 'pay', 'pay') ->> 'decisionSeq')::bigint)")
    for arguments in "'c', 1", "'c', 99", "'nowhere', 2", "NULL, 2", "'c', NULL":
        assert loan.one(f"SELECT credence_may_act({arguments})") is False


def test_the_recipe_pays_the_approved_amount_once_across_a_crash(loan, agent):
    [recipe] = (it for it in FENCE.finditer((ROOT / "docs/approvals.md").read_text()) if it["language"] == "python")
    exec(recipe["body"], page := {})

    class Bank:
        def __init__(self):
            self.paid, self.calls = {}, 0

        def pay(self, amount, idempotency_key):
            self.paid.setdefault(idempotency_key, amount)
            self.calls += 1
            if self.calls == 1:
                raise ConnectionError

    approved(loan, detail={"amount": 50000})
    bank = Bank()

    def work():
        seq = decide(agent, "pay", "pay", detail={"amount": 50000}, read=shown(agent))["decisionSeq"]
        return page["pay_once"](agent.conn, bank, "c", seq)

    with pytest.raises(ConnectionError):
        work()
    assert work() and list(bank.paid.values()) == [50000]
    apply(agent, "news", {"claims": [claim("debts", 900)]})
    assert not work() and bank.calls == 2
