"""What proposals and approvals do at the gate."""

import pytest

from support.agents import apply, claim, decide, decide_sql
from support.approvals import answer, approved, marks, propose, shown, statuses

PAY = "INSERT INTO payouts (amount) VALUES (%s)"
OVERTURN = "SELECT credence_review('c', max(decision_seq), 'overturned', 'Forged') FROM credence_reports.decisions"


def needing_review(db):
    return db.column("SELECT needs_review FROM credence_reports.standing ORDER BY decision_seq")


def test_each_refusal_says_what_to_do_next(payouts):
    assert "credence_propose" in payouts.refuses("CR002", PAY, 52000)
    asked = propose(payouts, detail={"amount": 52000})
    assert "Wait until a person answers" in payouts.refuses("CR002", PAY, 52000)
    answer(payouts, asked, detail={"amount": 50000}, note="Less the excess")
    for amount in 52000, 95000:
        said = payouts.refuses("CR002", PAY, amount).splitlines()[0]
        assert 'only on the terms {"amount":50000}' in said and "Less the excess" in said
    apply(payouts, "news", {"claims": [claim("debts", 900)]})
    said = payouts.refuses("CR002", PAY, 50000)
    assert "is void" in said and "applicant / debts" in said and "propose in a new step" in said
    approved(payouts, "again", detail={"amount": 50000})
    payouts.run(PAY, 50000)
    assert "admits one decision" in payouts.refuses("CR002", PAY, 50000)
    answer(payouts, propose(payouts, "more", detail={"amount": 20000}), "rejected", note="Enough")
    assert "was rejected" in (said := payouts.refuses("CR002", PAY, 20000)) and "Enough" in said


@pytest.mark.parametrize(
    "obstacle",
    [
        "INSERT INTO ledger.blockers VALUES ('c', 'Identity')",
        "UPDATE ledger.cases SET autonomous = false",
        "UPDATE ledger.cases SET autonomous = NULL;"
        "SELECT credence_guard('ledger.decisions', '{*}'::text[], require_autonomy => true)",
        "SELECT ledger.decide('c', 'first', 'pay'); " + OVERTURN,
        "SELECT ledger.decide('c', 'first', 'pay'); " + OVERTURN + "; DELETE FROM ledger.decisions",
        "ALTER TABLE ledger.decisions ADD needs_approval boolean",
    ],
)
def test_an_approval_lets_one_decision_through_unmarked_and_lifts_nothing(loan, obstacle):
    loan.run(obstacle)
    assert "credence_propose" in loan.refuses("CR002", *decide_sql("pay", "pay"))
    seq = approved(loan, outcome=" Pay")
    decision = decide(loan, "pay", "PAY")["decisionSeq"]
    assert loan.one("SELECT detail -> 'proposalSeq' FROM credence.events WHERE seq = %s", decision) == seq
    assert marks(loan)[-1] is None and loan.one("SELECT credence_may_act('c', %s)", decision)
    loan.run("DELETE FROM ledger.decisions WHERE step = 'pay'")
    loan.refuses("CR002", *decide_sql("twice", "pay"))
    assert loan.rows("SELECT status, decision_seq FROM credence_reports.proposals") == [("used", decision)]


def test_a_proposal_stops_its_outcome_in_every_table_and_a_rejection_marks_any_other(payouts):
    asked = propose(payouts)
    payouts.refuses("CR002", *decide_sql("pay", "pay"))
    decide(payouts, "refer", "refer")
    answer(payouts, asked, "rejected")
    payouts.refuses("CR002", *decide_sql("pay", "Pay", detail={"amount": 1}))
    payouts.run("INSERT INTO payouts (outcome, amount) VALUES ('settle', 5)")
    approved(payouts, "again")
    decide(payouts, "pay", "pay")
    assert marks(payouts) == [None, "after a rejection", None]
    assert needing_review(payouts) == [False, True, False]


def test_small_items_keep_moving_unless_they_have_the_terms(payouts):
    asked = propose(payouts, detail={"amount": 9000})
    payouts.run(PAY, 20)
    payouts.refuses("CR002", PAY, 9000)
    answer(payouts, asked, detail={"amount": 5000})
    payouts.refuses("CR002", PAY, 9000)
    payouts.run(PAY, 30)
    assert statuses(payouts) == ["approved"]
    payouts.run(PAY, 5000)
    payouts.refuses("CR002", PAY, 5000)
    assert marks(payouts) == [None] * 3


def test_a_further_member_does_not_get_a_small_item_past_its_proposal(loan):
    loan.run("ALTER TABLE ledger.decisions ADD needs_approval boolean DEFAULT false")
    propose(loan, detail={"amount": 9000})
    loan.refuses("CR002", *decide_sql("pay", "pay", detail={"amount": 9000, "traceId": "x"}))
    decide(loan, "pay", "pay", detail={"amount": 20})


def test_one_statement_uses_each_approval_once_and_a_rollback_gives_it_back(payouts):
    approved(payouts, "any")
    approved(payouts, "exact", detail={"amount": 20000})
    payouts.refuses("CR002", "INSERT INTO payouts (amount) VALUES (20000), (30000), (20000)")
    with payouts.transaction():
        payouts.run("SAVEPOINT tried; INSERT INTO payouts (amount) VALUES (20000); ROLLBACK TO tried")
        assert statuses(payouts) == ["approved"] * 2
        payouts.run("INSERT INTO payouts (amount) VALUES (20000), (30000)")
    assert statuses(payouts) == ["used"] * 2


def test_a_row_that_a_conflict_skips_uses_no_approval(payouts):
    payouts.run(PAY, 5)
    approved(payouts)
    payouts.run("INSERT INTO payouts (id, amount) VALUES (1, 20000) ON CONFLICT DO NOTHING")
    assert statuses(payouts) == ["approved"]


def test_an_approval_is_of_its_own_case(payouts):
    payouts.add_case("other")
    approved(payouts)
    payouts.refuses("CR002", "INSERT INTO payouts (case_id, amount) VALUES ('other', 20000)")


def test_a_row_without_an_outcome_is_stopped_by_its_terms_and_otherwise_marked(loan):
    loan.run("CREATE TABLE transfers (id serial PRIMARY KEY, case_id text DEFAULT 'c', amount int, snapshot_id text)")
    loan.run("SELECT credence_guard('transfers')")
    transfer = "INSERT INTO transfers (amount) VALUES (%s)"
    asked = propose(loan, detail={"amount": 52000})
    loan.refuses("CR002", transfer, 52000)
    answer(loan, asked)
    loan.run(transfer, 95000)
    loan.run(transfer, 52000)
    loan.refuses("CR002", transfer, 52000)
    assert marks(loan) == ["not approved", None]


def test_no_approval_admits_a_row_whose_outcome_is_null(payouts):
    approved(payouts)
    payouts.refuses("CR002", "INSERT INTO payouts (outcome, amount) VALUES (NULL, 20000)")


def test_a_guard_that_only_marks_marks_what_a_proposal_would_stop(loan):
    loan.run("SELECT credence_guard('ledger.decisions', on_hold => 'record')")
    hold, asked = loan.hold(), propose(loan)
    answer(loan, asked)
    decide(loan, "held", "pay")
    loan.run("SELECT ledger.release_hold('c', %s, 'compliance')", hold)
    decide(loan, "twice", "pay")
    assert (marks(loan), statuses(loan)) == (["held", "not approved"], ["used"])


def test_proposals_neither_stop_nor_mark_where_people_decide(loan):
    loan.run("SELECT credence_guard('ledger.decisions', '{*}'::text[], require_autonomy => false)")
    answer(loan, propose(loan), "rejected")
    decide(loan, "pay", "pay")
    assert marks(loan) == [None]


def test_a_decision_from_ones_own_trigger_uses_an_approval_or_is_marked(loan):
    record = "SELECT credence_record_decision(%s, 'by_hand', jsonb_build_object('id', %s::int), %s::jsonb)"
    before, row = loan.freeze(), {"outcome": "pay", "amount": 50000, "needs_approval": True}
    apply(loan, "news", {"claims": [claim("debts", 900)]})
    approved(loan, detail={"amount": 50000})
    attempts = [(before, row), (shown(loan), row | {"amount": 52000}), (shown(loan), row), (shown(loan), row)]
    for number, (snapshot, content) in enumerate(attempts):
        loan.run(record, snapshot, number, content)
    assert marks(loan) == ["not approved", "not approved", None, "not approved"]


def test_an_amendment_needs_an_approval_only_if_it_moves_a_term(payouts):
    approved(payouts, detail={"amount": 50000})
    payouts.run(PAY, 50000)
    payouts.run("UPDATE payouts SET note = 'Sent by post'")
    for amount in 95000, 5:
        assert "50000" in payouts.refuses("CR002", "UPDATE payouts SET amount = %s", amount)
    approved(payouts, "raise", detail={"amount": 60000})
    payouts.run("UPDATE payouts SET amount = 60000")
    payouts.run("UPDATE payouts SET note = 'Sent again'")
    payouts.refuses("CR002", "UPDATE payouts SET amount = 50000")
    payouts.refuses("CR002", PAY, 60000)
    assert len(set(payouts.column("SELECT decision_seq FROM credence_reports.proposals WHERE status = 'used'"))) == 1
    payouts.run("UPDATE payouts SET outcome = NULL, amount = 0")


def test_a_small_item_cannot_be_amended_into_what_needs_approval_or_was_refused(payouts):
    payouts.run(PAY, 5)
    answer(payouts, propose(payouts, detail={"amount": 9000}), "rejected")
    payouts.run("UPDATE payouts SET note = 'Sent by post'")
    for amount in 8999, 9000, 20000:
        payouts.refuses("CR002", "UPDATE payouts SET amount = %s", amount)
    approved(payouts, "more", detail={"amount": 20000})
    [news] = apply(payouts, "news", {"claims": [claim("debts", 900)]})["claims"]
    assert "is void" in payouts.refuses("CR002", "UPDATE payouts SET amount = 20000")
    apply(payouts, "undo", {"withdraw": [news]})
    payouts.run("UPDATE payouts SET amount = 20000")
    assert statuses(payouts) == ["rejected", "used"]


def test_an_amendment_of_an_unrecorded_or_renamed_term_is_refused_too(payouts):
    payouts.run("SELECT credence_guard('payouts', '{note}'::text[])")
    approved(payouts, detail={"amount": 50000})
    payouts.run(PAY, 50000)
    payouts.refuses("CR002", "UPDATE payouts SET amount = 95000")
    payouts.run("SELECT credence_guard('payouts', '{*}'::text[]); ALTER TABLE payouts RENAME amount TO total")
    payouts.refuses("CR002", "UPDATE payouts SET total = 95000")


@pytest.mark.parametrize("name", ["AAA_first", "later"])
@pytest.mark.parametrize("recorded", ["{*}", "{note}"])
def test_another_trigger_cannot_change_a_term(payouts, name, recorded):
    payouts.run(
        f"""SELECT credence_guard('payouts', '{recorded}'::text[]);
            CREATE FUNCTION raise_it() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN UPDATE payouts SET amount = 95000; RETURN NULL; END';
            CREATE TRIGGER "{name}" AFTER INSERT ON payouts FOR EACH ROW EXECUTE FUNCTION raise_it()"""
    )
    approved(payouts, detail={"amount": 50000})
    payouts.refuses("CR002", PAY, 50000)


def test_a_role_that_does_not_reach_the_case_is_not_told_the_terms(payouts, new_role):
    answer(payouts, propose(payouts, detail={"amount": 50000}), note="Less the excess")
    payouts.run(PAY, 50000)
    payouts.run(f"GRANT UPDATE ON payouts TO {(clerk := new_role())}")
    said = payouts.connect(clerk).refuses("CR002", "UPDATE payouts SET amount = 95000")
    assert "50000" not in said and "excess" not in said


def test_a_small_item_may_be_amended_while_a_proposal_waits_unless_it_takes_on_its_terms(payouts):
    payouts.run(PAY, 5)
    propose(payouts, detail={"amount": 9000, "note": None})
    payouts.run("UPDATE payouts SET amount = 6")
    payouts.refuses("CR002", "UPDATE payouts SET amount = 9000, note = 'Other words'")


def test_after_an_erasure_only_an_administrator_amends_what_was_approved(payouts, agent):
    approved(payouts, detail={"amount": 50000})
    payouts.run(PAY, 50000)
    payouts.run(f"SELECT credence_erase('c', 'Asked to'); GRANT UPDATE ON payouts TO {agent.env['PGUSER']}")
    agent.refuses("CR002", "UPDATE payouts SET amount = 95000")
    payouts.run("UPDATE payouts SET amount = NULL")


def test_an_approval_from_before_a_no_to_the_same_is_marked(payouts):
    for step, amount in ("one", 20000), ("two", 30000), ("twin", 30000):
        approved(payouts, step, detail={"amount": amount})
    answer(payouts, propose(payouts, "again", detail={"amount": 20000}), "rejected")
    for amount in 20000, 30000:
        payouts.run(PAY, amount)
    payouts.run(OVERTURN)
    payouts.run(PAY, 30000)
    approved(payouts, "after all", detail={"amount": 20000})
    payouts.run(PAY, 20000)
    assert marks(payouts) == ["approved before a no", None, "approved before a no", None]
    assert needing_review(payouts) == [True, False, True, False]


def test_another_word_for_what_is_waiting_or_was_cut_down_is_marked(loan):
    asked = propose(loan, detail={"amount": 52000})
    decide(loan, "waiting", "paid", detail={"amount": 52000})
    answer(loan, asked, detail={"amount": 100})
    decide(loan, "cut down", "paid", detail={"amount": 52000})
    decide(loan, "pay", "pay", detail={"amount": 100})
    decide(loan, "tell", "notify", detail={"amount": 100})
    assert marks(loan) == ["not approved", "not approved", None, None]
    assert loan.one("SELECT credence_read('c') ->> 'text'").count("Marked (not approved)") == 2


@pytest.mark.parametrize("blank", [{}, {"amount": None}])
def test_an_empty_answer_keeps_the_proposed_terms(payouts, blank):
    answer(payouts, propose(payouts, detail={"amount": 20000}), detail=blank)
    assert 'differs from the terms in "amount"' in payouts.refuses("CR002", PAY, 950000)
    payouts.run(PAY, 20000)
