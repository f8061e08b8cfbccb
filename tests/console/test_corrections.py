"""Correcting a case."""

import pytest

from support.console import buttons, fill_in, follow, open_loan, press, shows

CLAIMS = "SELECT value, status FROM ledger.claims WHERE withdrawn_at IS NULL ORDER BY value"
CORRECTIONS = """SELECT actor, credence_event_content(case_id, seq) ->> 'note' FROM credence.events
                 WHERE event = 'case.corrected' ORDER BY seq"""


@pytest.fixture
def page(db, visit):
    open_loan(db, "c")
    return visit("morning", "/case?case=c")


def change(page, row, verdict, value=None, note="Checked by phone"):
    with page.expect_navigation():
        page.locator("#believed tr", has_text=row).get_by_role("link").click()
    if value is not None:
        page.get_by_role("textbox", name="Value").fill(value)
    fill_in(page, verdict, note)
    press(page, "Save the correction")


@pytest.mark.parametrize(
    ("verdict", "value", "claims"),
    [("Verify", None, [(52000, "verified")]), ("Correct", "41,000", [(41000, "verified")]), ("Withdraw", None, [])],
)
def test_a_claim_is_verified_corrected_or_withdrawn(db, page, verdict, value, claims):
    db.hold("c")
    change(page, "52000", verdict, value)
    shows(page, "[role=status]", "The agent cannot undo that")
    shows(page, "#timeline", "Corrected", "Checked by phone")
    assert (db.rows(CLAIMS), db.rows(CORRECTIONS)) == (claims, [("morning", "Checked by phone")])


def test_verifying_one_side_of_a_tie_settles_it_and_keeps_its_document(db, page):
    db.claim("c", "income", 48000)
    page.reload()
    shows(page, "#ties", "1 fact in conflict")
    change(page, "52000", "Verify")
    assert db.rows(CLAIMS) == [(52000, "verified")] and page.locator("#ties").count() == 0
    shows(page, "#believed tbody", "payslip.pdf")


@pytest.mark.parametrize(
    ("verdict", "value", "why"),
    [
        ("Verify", "41000", "choose Correct"),
        ("Withdraw", "41000", "choose Correct"),
        ("Correct", "52,000", "same as before"),
        ("Correct", "a lot", "a number"),
    ],
)
def test_a_form_that_contradicts_itself_is_refused(db, page, verdict, value, why):
    change(page, "52000", verdict, value)
    shows(page, "[role=alert]", why)
    assert db.rows(CORRECTIONS) == [] and page.get_by_role("textbox", name="Value").input_value() == value


def test_a_fact_a_question_and_an_obligation_are_added_and_the_last_two_closed(db, page):
    for link, fields in {
        "Add a fact": {"Subject": " Applicant", "About": "debts", "Value": "1200"},
        "Add a question": {"What is not known": "Is the payslip real?"},
        "Add an obligation": {"What is owed": "A valuation", "By whom": "surveyor", "Due date": "2031-03-01"},
    }.items():
        follow(page, link)
        for label, text in fields.items():
            page.get_by_label(label).fill(text)
        press(page, "Save the correction")
    shows(page, "#open", "Is the payslip real?", "A valuation, owed by surveyor, due 2031-03-01")
    assert db.rows("SELECT subject, value FROM ledger.claims WHERE key = 'debts'") == [("applicant", 1200)]

    for _ in range(2):
        follow(page, "Close")
        press(page, "Save the correction")

    shows(page, "#open", "No question is open", "Nothing is owed")
    assert db.rows(CORRECTIONS) == [("morning", None)] * 5


def test_a_correction_of_what_the_agent_has_replaced_shows_that_and_keeps_the_note(db, page):
    follow(page, "Verify or change")
    db.run("""SELECT ledger.apply('c', 'again',
                  '{"claims": [{"subject": "applicant", "key": "income", "value": 60000, "replace": true}]}')""")
    fill_in(page, "Verify", "I saw the original")
    press(page, "Save the correction")
    shows(page, "#since-shown", "52000 → 60000")
    shows(page, "#unsent", "I saw the original")
    assert db.rows(CORRECTIONS) == []


def test_only_an_overseer_is_offered_corrections(page, visit):
    page = visit("reviewer", "/case?case=c")
    assert page.locator("a[href^='/correct']").count() == 0
    page.goto("/correct?case=c&add=unknown")
    assert buttons(page) == []


def test_what_is_so_already_is_not_journalled_again(db, page):
    for _ in range(2):
        page.goto("/case?case=c")
        change(page, "52000", "Verify")
    shows(page, "[role=alert]", "would change nothing")
    for kind, fields in [
        ("claim", {"subject": "Applicant", "key": "income", "value": "1"}),
        *[("unknown", {"summary": "Why?"})] * 2,
    ]:
        page.goto(f"/correct?case=c&add={kind}")
        for name, text in fields.items():
            page.fill(f"#{name}", text)
        press(page, "Save the correction")
    shows(page, "[role=alert]", "has that already")
    assert len(db.rows(CORRECTIONS)) == 2
