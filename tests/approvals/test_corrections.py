"""`ledger.correct`, and every route by which an agent might undo it."""

import pytest

from support import Jsonb
from support.agents import APPLY, HOLD, PAYSLIP, apply, claim, everything, in_force
from support.approvals import CORRECT, correct, reading, shown
from support.schemas import content_validator

CORRECTION = {
    "claims": [claim("income", 42000, "reported", replace=True, sources=[{"kind": "call", "uri": "tel:employer"}])],
    "unknowns": [{"ref": "forgery", "summary": "Who made the payslip?"}],
    "resolve": ["debts"],
    "obligations": [{"ref": "letter", "description": "Get a letter"}],
    "met": ["survey"],
}
INSERT_CLAIM = "INSERT INTO ledger.claims (case_id, ref, subject, key, value, status) VALUES"


def test_a_correction_is_journalled_between_two_freezes_even_on_a_held_case(loan, person):
    loan.hold()
    before = shown(person)
    done = correct(person, {"claims": [claim("income", 42000, replace=True)], "hold": HOLD}, "The payslip says so")
    assert in_force(loan) == {("income", 42000, "verified")}
    [event] = loan.dicts("SELECT * FROM credence.events WHERE event = 'case.corrected'")
    assert (event["seq"], event["snapshot_id"], event["detail"]["before"]) == (done["seq"], shown(loan), before)
    assert loan.column("SELECT DISTINCT actor FROM credence.events WHERE seq > 1") == [person.env["PGUSER"]]
    assert "52000 → 42000" in loan.words(before, done["snapshotId"])
    content = loan.one("SELECT credence_event_content('c', %s)", done["seq"])
    content_validator("case.corrected").validate(content)
    assert [(item["value"], item["inForce"]) for item in content["items"]] == [(42000, True), (52000, False)]
    assert content["items"][0]["ref"] == done["claims"][0]
    text = reading(loan)["text"]
    assert "The payslip says so" in text and "They withdrew applicant / income = 52000" in text


def test_verifying_keeps_the_evidence_and_a_person_may_lower_or_replace_any_claim(loan, person):
    correct(person, {"claims": [claim("income", 52000)]})
    assert loan.one("SELECT credence_current_payload('c') #> '{claims, 0}'").keys() >= {"detail", "sources"}
    assert loan.one("SELECT count(*) FROM ledger.bound_evidence") == 1
    correct(person, {"claims": [claim("income", 52000, "Assumed")]})
    assert in_force(loan) == {("income", 52000, "assumed")}
    correct(person, {"claims": [claim("income", 52000)]})
    correct(person, {"claims": [claim("Income ", 1, "assumed", replace=True)], "withdraw": None})
    assert in_force(loan) == {("income", 1, "assumed")}


def test_a_refused_correction_changes_nothing(loan, person, new_role):
    read, changes = shown(person), Jsonb({"claims": [claim("income", 1)]})
    apply(loan, "phone", {"claims": [claim("phone", "555")]})
    before, now = everything(loan), shown(person)
    person.refuses("CR001", CORRECT, "c", changes, read, None)
    person.refuses("22023", CORRECT, "c", changes, None, None)
    person.refuses("22023", CORRECT, "c", changes, "", None)
    assert "changes.claims[0].value" in person.refuses(
        "22023", CORRECT, "c", '{"claims": [{"subject": "s", "key": "k"}]}', now, None
    )
    person.refuses("P0002", CORRECT, "c", Jsonb({"claims": [claim("income", 1)], "resolve": ["nothing"]}), now, None)
    person.refuses("22023", CORRECT, "c", '{"open": {"autonomous": false}}', now, None)
    person.refuses("P0002", CORRECT, "nowhere", '{"open": {}}', now, None)
    loan.as_role(new_role(), "reviewer").refuses("42501", CORRECT, "c", changes, now, None)
    assert everything(loan) == before


UNDOING = [
    *(
        (APPLY, "c", "undo", Jsonb(changes))
        for changes in [
            {"claims": [claim("income", 52000)]},
            {"claims": [claim(" INCOME", 52000)]},
            {"claims": [claim("income", 50000, replace=True)]},
            {"claims": [claim("income", 51999)]},
            {"resolve": ["forgery"]},
            {"unknowns": [{"summary": "Other debts "}]},
            {"unknowns": [{"ref": "forgery", "summary": "Nothing much"}]},
            {"unknowns": [{"ref": "debts", "summary": "Debts again"}]},
            {"unknowns": [{"summary": "other debts", "subject": "applicant", "key": "debts"}]},
            {"met": ["letter"]},
            {"obligations": [{"ref": "survey", "description": "Value it again"}]},
            {"obligations": [{"description": "Value the house"}]},
        ]
    ),
    ("SELECT ledger.assert_claim('c', 'applicant', 'income', '52000')",),
    ("SELECT ledger.assert_claim('c', 'applicant', 'income', '42000', 'assumed')",),
    ("SELECT ledger.withdraw_claim('c', ref) FROM ledger.claims WHERE value = '42000'",),
    (f"{INSERT_CLAIM} ('c', 'mine', 'applicant', 'income', '52000.0', 'assumed')",),
    (f"{INSERT_CLAIM} ('c', 'mine', 'applicant', 'income', '\"52000 \"', 'assumed')",),
    (
        f"{INSERT_CLAIM} ('c', 'mine', 'applicant', 'income', '1', 'assumed');"
        "UPDATE ledger.claims SET value = '52000' WHERE ref = 'mine'",
    ),
    (
        f"{INSERT_CLAIM} ('other', 'mine', 'applicant', 'income', '52000', 'assumed');"
        "UPDATE ledger.claims SET case_id = 'c' WHERE ref = 'mine'",
    ),
    ("UPDATE ledger.claims SET withdrawn_at = NULL",),
    ("DELETE FROM ledger.claims WHERE withdrawn_at IS NOT NULL",),
    ("UPDATE ledger.evidence SET retracted_at = now()",),
    ("DELETE FROM ledger.evidence",),
    ("UPDATE ledger.findings SET case_id = 'other' WHERE ref = 'forgery'",),
    ("UPDATE ledger.findings SET status = 'dismissed', reason = 'Dull' WHERE ref = 'forgery'",),
    ("DELETE FROM ledger.findings",),
    ("UPDATE ledger.obligations SET due_at = '2099-01-01' WHERE ref = 'letter'",),
    ("DELETE FROM ledger.obligations",),
    ("TRUNCATE ledger.findings",),
    ("TRUNCATE ledger.obligations",),
]


@pytest.mark.parametrize("is_erased", [False, True], ids=["kept", "erased"])
def test_an_agent_undoes_no_part_of_a_correction_whatever_it_is_granted(loan, agent, person, is_erased):
    loan.add_case("other")
    loan.run(f"GRANT ALL ON ALL TABLES IN SCHEMA ledger TO {agent.env['PGUSER']}")
    correct(person, CORRECTION, "The employer says so")
    if is_erased:
        loan.run("SELECT credence_erase('c', 'Asked to')")
    before = shown(loan)
    for statement in UNDOING:
        said = agent.refuses("42501", *statement)
        assert "TRUNCATE" in statement[0] or ("was erased" if is_erased else "The employer says so") in said, statement
    assert shown(loan) == before


def test_an_agent_goes_on_with_the_rest_and_may_repeat_what_a_person_set(loan, agent, person):
    correct(person, CORRECTION)
    before = shown(loan)
    again = [claim("income", 42000, detail={"page": 2}, sources=[PAYSLIP], replace=True)]
    apply(agent, "again", {"claims": again, "unknowns": CORRECTION["unknowns"], "resolve": ["debts"]})
    assert shown(loan) == before
    apply(agent, "more", {"claims": [claim("phone", "555")], "unknowns": [{"ref": "flood", "summary": "Flood risk"}]})
    apply(agent, "on", {"claims": [claim("phone", "556", replace=True)], "resolve": ["flood"]})
    apply(agent, "open", {"open": {}, "claims": [claim("income", 52000)]}, case="other")


def test_a_withdrawal_by_short_ref_or_of_what_was_already_withdrawn_sticks(loan, agent, person):
    [phone] = apply(agent, "phone", {"claims": [claim("phone", "555")]})["claims"]
    apply(agent, "doubt", {"withdraw": [phone]})
    correct(person, {"withdraw": [phone, *reading(person)["brief"]["answers"][0]["refs"]]})
    for again in claim("phone", "555"), claim("income", 52000):
        agent.refuses("42501", APPLY, "c", "again", Jsonb({"claims": [again]}))
    correct(person, {"claims": [claim("phone", "555")]})
    assert in_force(loan) == {("phone", "555", "verified")}


def test_a_cleared_case_takes_no_correction(loan, person):
    loan.run("SELECT ledger.erase_case('c', 'Asked to')")
    person.refuses("55000", CORRECT, "c", "{}", shown(person), "Words")


def test_a_ledger_without_obligations_or_autonomy_takes_a_correction(loan, person):
    loan.run("ALTER TABLE ledger.cases DROP autonomous CASCADE; SELECT credence_bind('cases', 'ledger.cases')")
    loan.run("DROP TABLE ledger.obligations CASCADE; SELECT credence_bind_empty('obligations')")
    correct(person, {"claims": [claim("income", 1, replace=True)], "resolve": ["debts"]})
    assert in_force(loan) == {("income", 1, "verified")}


def test_an_agent_cannot_raise_what_a_person_lowered_but_may_add_a_weaker_rival(loan, agent, person):
    correct(person, {"claims": [claim("income", 52000, "inferred")]})
    agent.refuses("42501", f"{INSERT_CLAIM} ('c', 'mine', 'applicant', 'income', '52000', 'reported')")
    apply(agent, "guess", {"claims": [claim("income", 60000, "assumed")]})
    assert loan.rows("SELECT value, status FROM credence_reports.answers") == [(52000, "inferred")]


def test_losing_sight_of_the_case_within_the_statement_is_no_way_round(loan, agent, person):
    correct(person, CORRECTION)
    loan.run("""ALTER TABLE ledger.cases ENABLE ROW LEVEL SECURITY;
                CREATE POLICY own ON ledger.cases USING (current_setting('app.tenant', true) = 'ours')""")
    agent.run("SET app.tenant = 'ours'")
    agent.refuses(
        "42501", "UPDATE ledger.findings SET status = 'resolved' RETURNING set_config('app.tenant', '', true)"
    )
