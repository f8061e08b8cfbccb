"""Making and answering proposals, and what voids an approval."""

import pytest

from support.agents import PAYSLIP, apply, claim, decide, decide_sql, everything
from support.approvals import ANSWER, INCOME, PROPOSE, answer, approved, propose, reading, shown, statuses
from support.own_tables import add_case, create_tables
from support.schemas import validator

TERMS = {"amount": 52000}


def test_a_replay_gives_the_proposal_as_it_stands_and_writes_nothing(loan, agent, person):
    asked = propose(agent, detail=TERMS)
    assert asked == {"proposalSeq": 2, "status": "waiting", "outcome": "pay", "detail": TERMS, "note": None}
    answer(person, asked, " Approved ", {"amount": 50000}, note="Less the excess")
    before = everything(loan)
    with agent.transaction("READ COMMITTED, READ ONLY"):
        again = propose(agent, outcome="PAY ", detail={"amount": 95000}, read="stale")
    assert again == asked | {"status": "approved", "detail": {"amount": 50000}, "note": "Less the excess"}
    validator("proposal").validate(again)
    assert '"status":"approved"' in agent.refuses(
        "CR003", PROPOSE, "c", "ask", "decline", shown(agent), None, None, None
    )
    assert everything(loan) == before


def test_the_read_of_a_proposal_is_checked_as_a_guard_checks_it(loan):
    read = reading(loan)["read"]
    apply(loan, "phone", {"claims": [claim("phone", "555")]})
    assert "phone" in loan.refuses("CR001", PROPOSE, "c", "ask", "pay", read, None, None, None)
    loan.refuses("CR001", """SELECT credence_propose('c', 'ask', 'pay', %s, '{"model": "m"}')""", shown(loan))
    assert propose(loan, read=read, scope=INCOME)["status"] == "waiting"


@pytest.mark.parametrize(
    ("sqlstate", "arguments"),
    [
        ("P0002", "'nowhere', 'ask', 'pay', read"),
        ("22023", "'c', '', 'pay', read"),
        ("22023", "'c', repeat('s', 1001), 'pay', read"),
        ("22023", "'c', 'ask', ' ', read"),
        ("22023", "'c', 'ask', 'pay', NULL"),
        ("22023", "'c', 'ask', 'pay', ''"),
        ("22023", "'c', 'ask', 'pay', read, detail => '52000'"),
        ("22023", "'c', 'ask', 'pay', read, scope => '[]'"),
        ("22023", """'c', 'ask', 'pay', read, scope => '{"subject": "applicant"}'"""),
        ("54000", "'c', 'ask', 'pay', read, reason => repeat('x', 17000000)"),
    ],
)
def test_a_bad_proposal_is_refused(loan, sqlstate, arguments):
    loan.refuses(sqlstate, f"SELECT credence_propose({arguments}) FROM credence_current_hash('c') AS read")
    assert statuses(loan) == []


def test_an_answer_is_given_once_and_a_yes_only_on_what_was_read(loan, agent, person):
    seq, read = propose(agent)["proposalSeq"], shown(person)
    person.refuses("22023", ANSWER, "c", seq, "approved", None, None, None)
    person.refuses("22023", ANSWER, "c", seq, "upheld", read, None, None)
    person.refuses("22023", ANSWER, "c", seq, "approved", read, None, "[50000]")
    person.refuses("P0002", ANSWER, "c", 1, "approved", read, None, None)
    apply(agent, "phone", {"claims": [claim("phone", "555")]})
    person.refuses("CR001", ANSWER, "c", seq, "approved", read, None, None)
    person.run(ANSWER, "c", seq, "rejected", None, "No", '{"amount": 1}')
    assert person.env["PGUSER"] in person.refuses("55000", ANSWER, "c", seq, "approved", shown(person), None, None)
    assert loan.rows("SELECT status, detail, note, proposed_by, answered_by FROM credence_reports.proposals") == [
        ("rejected", None, "No", agent.env["PGUSER"], person.env["PGUSER"])
    ]


def test_each_call_takes_its_level(loan, agent, person, new_role):
    seq, read, reviewers = propose(agent)["proposalSeq"], shown(loan), new_role()
    reader, nobody = loan.as_role(new_role(), "reader"), loan.connect(new_role())
    loan.run(f"SELECT credence_grant('{reviewers}', 'overseer'); GRANT {reviewers} TO {agent.env['PGUSER']}")
    for role in agent, reader, nobody:
        role.refuses("42501", ANSWER, "c", seq, "approved", read, None, None)
        role.refuses("42501", "SELECT ledger.correct('c', '{}', %s)", read)
    for role in person, reader, nobody:
        role.refuses("42501", PROPOSE, "c", "mine", "pay", read, None, None, None)
    for call in "credence_read('c')", "credence_may_act('c', 1)", "* FROM credence_reports.proposals":
        nobody.refuses("42501", f"SELECT {call}")
    answer(loan.as_role(new_role(), "reviewer"), {"proposalSeq": seq})
    assert statuses(reader) == ["approved"]


LETTER = {"kind": "letter", "uri": "file:letter"}
CHANGES = {
    "a rival": (True, {"claims": [claim("income", 31000)]}),
    "a new document": (True, {"claims": [claim("income", 52000, sources=[PAYSLIP, LETTER])]}),
    "an unknown about anything": (True, {"unknowns": [{"summary": "Forgery?"}]}),
    "a hold": (True, {"hold": {"by": "compliance", "reason": "Wait"}}),
    "another claim": (False, {"claims": [claim("phone", "555", sources=[LETTER])]}),
    "an obligation": (False, {"met": ["survey"]}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_voids_an_approval_if_it_is_within_its_scope(loan, change):
    is_in_scope, changes = CHANGES[change]
    approved(loan, "whole", "a")
    approved(loan, "scoped", "b", scope=INCOME)
    approved(loan, "misspelled", "c", scope=[{"subject": "aplicant"}])
    assert statuses(loan) == ["approved"] * 3
    apply(loan, "change", changes)
    assert statuses(loan) == ["void", "void" if is_in_scope else "approved", "void"]
    loan.refuses("CR002", *decide_sql("a", "a"))
    loan.refuses("CR002", *decide_sql("b", "b")) if is_in_scope else decide(loan, "b", "b")


def test_an_approval_holds_again_once_the_difference_is_gone_but_not_after_a_hold(loan):
    approved(loan)
    [rival] = apply(loan, "rival", {"claims": [claim("income", 31000)]})["claims"]
    assert "52000 → tied" in loan.refuses("CR002", *decide_sql("pay", "pay"))
    apply(loan, "undo", {"withdraw": [rival]})
    assert statuses(loan) == ["approved"]
    loan.run("SELECT ledger.release_hold('c', %s, 'compliance')", loan.hold())
    assert statuses(loan) == ["void"]


def test_the_release_of_the_holds_that_the_approver_saw_is_no_difference(loan):
    holds = loan.hold(), loan.hold()
    approved(loan)
    for hold in holds:
        assert "is held" in loan.refuses("CR002", *decide_sql("pay", "pay"))
        loan.run("SELECT ledger.release_hold('c', %s, 'compliance')", hold)
        assert statuses(loan) == ["approved"]
    assert loan.one("SELECT credence_may_act('c', %s)", decide(loan, "pay", "pay", meta={"model": "m"})["decisionSeq"])


def test_a_release_forgives_no_other_change(loan):
    hold = loan.hold()
    approved(loan, scope=INCOME)
    loan.run(
        "INSERT INTO ledger.blockers VALUES ('c', 'Identity'); SELECT ledger.release_hold('c', '" + hold + "', 'x')"
    )
    assert statuses(loan) == ["void"]


@pytest.mark.parametrize("section", ["findings", "obligations", "relations", "evidence"])
def test_a_section_is_a_difference_only_if_one_side_recorded_it(loan, section):
    approved(loan, "with")
    loan.run("SELECT credence_unbind(%s)", section)
    hold = loan.hold()
    approved(loan, "without")
    loan.run("SELECT ledger.release_hold('c', %s, 'compliance')", hold)
    assert statuses(loan) == ["void", "approved"]
    loan.run("SELECT credence_bind(%s, %s::text::regclass)", section, f"ledger.bound_{section}")
    assert statuses(loan) == ["void", "void"]


def test_host_state_without_a_comparator_holds_only_while_it_is_the_same(loan):
    loan.run(
        """CREATE TABLE rates AS SELECT 4 AS base; CREATE FUNCTION capture(text) RETURNS jsonb STABLE
           RETURN (SELECT to_jsonb(base) FROM rates); SELECT credence_set_host('capture')"""
    )
    approved(loan, scope=INCOME)
    apply(loan, "phone", {"claims": [claim("phone", "555")]})
    assert statuses(loan) == ["approved"]
    loan.run("UPDATE rates SET base = 5")
    assert statuses(loan) == ["void"]


def test_an_approval_of_a_case_that_is_gone_is_void(loan):
    approved(loan)
    loan.run("DELETE FROM ledger.cases")
    assert statuses(loan) == ["void"]


def test_approvals_work_on_tables_of_ones_own(bare, new_role):
    app = create_tables(bare, new_role())
    add_case(app)
    app.run(
        """CREATE TABLE app.payouts (id serial PRIMARY KEY, case_id text, outcome text, amount int, snapshot_id text);
           SELECT credence_guard('app.payouts')"""
    )
    pay = "INSERT INTO app.payouts (case_id, outcome, amount) VALUES ('c', 'pay', 52000)"
    asked = propose(app, detail=TERMS)
    app.refuses("CR002", pay)
    answer(bare, asked)
    app.run(pay)
    assert app.rows("SELECT status, credence_may_act(case_id, decision_seq) FROM credence_reports.proposals") == [
        ("used", True)
    ]
