"""Answering the agent."""

import pytest

from support.approvals import INCOME, correct
from support.console import (
    answer,
    answers,
    approve,
    ask,
    buttons,
    correct_income,
    fill_in,
    follow,
    open_loan,
    press,
    shows,
    typed,
)

TERMS = {"amount": 180000, "payee": {"name": 'The "Old" Mill', "checked": False}, "trace": None}


@pytest.fixture
def proposal(db):
    open_loan(db, "loan-7", title="First home")
    return ask(db, "loan-7", TERMS, reason="Above my limit.\nThe income supports it.")


def test_a_proposal_comes_first_and_its_page_says_what_is_asked_on_which_facts_and_what_moved(db, proposal, visit):
    correct_income(db, "loan-7")
    page = visit("morning")
    assert page.locator("main section").first.get_attribute("id") == "proposals"
    shows(page, "#proposals", "loan-7 · First home", "approved", "180000", "Above my limit")

    follow(page, "loan-7")

    shows(page, "h1", "approved")
    shows(page, "#asked", "waiting", "amount: 180000", 'The "Old" Mill', "The income supports it", "The whole case")
    shows(page, "#moved", "52000 → 41000")
    shows(page, "#then", "52000", "s3://loan-7/payslip.pdf")
    page.goto("/case?case=loan-7")
    follow(page, "The agent asks")
    assert page.url.endswith(proposal)


def test_an_approval_admits_the_agents_decision(db, visit):
    open_loan(db, "loan-7")
    page = visit("morning", ask(db, "loan-7", {"amount": 180000}, scope=INCOME))
    shows(page, "#asked", "Only applicant / income")

    answer(page, "Approve", "Go ahead")

    assert answers(db) == [("morning", "approved", {"amount": 180000}, "Go ahead")]
    assert buttons(page) == ["Hold the case"]
    db.run("""SELECT ledger.decide('loan-7', 'lend', 'approved', detail => '{"amount": 180000}')""")
    page.reload()
    follow(page, "Open the decision")
    shows(page, "#standing", "Approved beforehand", "Go ahead")


def test_the_terms_are_edited_without_json_and_keep_their_types(db, proposal, visit):
    page = visit("morning", proposal)
    page.get_by_label("amount").fill(" 150,000 ")
    page.get_by_label("payee › checked").select_option("true")
    page.get_by_label("Add a term").fill("years")
    page.get_by_label("Its value").fill("25")

    answer(page, "Approve")

    payee = {"name": 'The "Old" Mill', "checked": True}
    assert answers(db) == [("morning", "approved", TERMS | {"amount": 150000, "payee": payee, "years": 25}, None)]
    shows(page, "[role=status]", "on your terms", "150000")


@pytest.mark.parametrize(("amount", "why"), [("150.000", "two ways"), ("$150,000", "a number"), ("", "not be empty")])
def test_a_term_that_cannot_be_read_is_refused_and_kept(db, proposal, visit, amount, why):
    page = visit("morning", proposal)
    page.get_by_label("amount").fill(amount)
    answer(page, "Approve", "Less")
    shows(page, "[role=alert]", "“amount”", why)
    assert (answers(db), typed(page), page.get_by_label("amount").input_value()) == ([], ("approved", "Less"), amount)

    answer(page, "Reject", "No")
    shows(page, "[role=status]", "A rejection has no terms")
    assert answers(db) == [("morning", "rejected", TERMS, "No")]


def test_enter_in_a_term_gives_no_answer(db, proposal, visit):
    page = visit("morning", proposal)
    page.get_by_role("radio", name="Approve").check()
    page.get_by_label("amount").press("Enter")
    answer(page, "Reject")
    assert [row[1] for row in answers(db)] == ["rejected"]


def test_an_approval_of_a_case_that_changed_under_the_page_is_refused_and_one_that_changes_later_lapses(
    db, proposal, visit
):
    page = visit("morning", proposal)
    correct_income(db, "loan-7")
    answer(page, "Approve", "Fine")
    shows(page, "#since-shown", "52000 → 41000")
    assert answers(db) == []

    press(page, "Save the answer")
    shows(page, "#asked", "not yet acted on")
    correct_income(db, "loan-7", 30000)
    page.reload()
    shows(page, "#asked", "the agent must ask again")


def test_the_second_to_answer_is_told_who_was_first_and_keeps_their_note(db, proposal, visit):
    first, second = visit("morning", proposal), visit("evening", proposal)
    answer(first, "Reject", "Too much")

    answer(second, "Approve", "A long and careful note")

    shows(second, "[role=alert]", "morning got there first, and rejected")
    shows(second, "#unsent", "A long and careful note")
    assert answers(db) == [("morning", "rejected", TERMS, "Too much")]


def test_a_reader_sees_a_proposal_and_cannot_answer(proposal, visit):
    page = visit("harbour", proposal)
    shows(page, "#answer", "must be a reviewer")
    assert buttons(page) == ["Hold the case"]


@pytest.mark.parametrize(
    ("name", "value", "saved"),
    [
        ("fee", "12,500", 12500),
        ("fee", "€500", "€500"),
        ("code", "007", "007"),
        ("insured", "true", True),
        ("fee", "1.500", None),
        ("Amount", "1", None),
    ],
)
def test_a_term_that_is_added_is_saved_as_it_was_meant_or_refused(db, proposal, visit, name, value, saved):
    page = visit("morning", proposal)
    page.get_by_label("Add a term").fill(name)
    page.get_by_label("Its value").fill(value)
    answer(page, "Approve")
    assert [row[2] for row in answers(db)] == ([] if saved is None else [TERMS | {name: saved}])


def test_a_term_with_nothing_to_edit_is_still_shown(db, visit):
    open_loan(db, "loan-7")
    shows(visit("morning", ask(db, "loan-7", {"guarantors": []})), "#asked", "guarantors: (empty list)")


def test_a_proposal_shows_what_colleagues_have_said_in_its_case(db, visit):
    open_loan(db, "loan-7")
    seq = approve(db, "loan-7")
    db.run("SELECT credence_review('loan-7', %s, 'overturned', 'Forged payslip')", seq)
    correct(db, {"unknowns": [{"summary": "Who wrote it?"}]}, "A colleague rang", case="loan-7")
    first, second, third = (ask(db, "loan-7", {"amount": 5}, step=step) for step in "abc")
    answer(visit("morning", first), "Reject", "Not this way")
    answer(visit("morning", second), "Approve")

    rows = visit("evening", third).locator("#said .rows > li").all_inner_texts()

    said = [
        ("Already approved", "morning"),
        ("Rejected", "Not this way"),
        ("Who wrote it?", "A colleague rang"),
        ("Overturned", "Forged payslip"),
    ]
    assert all(word in row for row, words in zip(rows, said, strict=True) for word in words)


def test_moving_on_does_not_pass_over_a_hold_that_was_typed(db, proposal, visit):
    page = visit("morning", proposal)
    page.get_by_label("Reason for").fill("Do not pay yet")
    fill_in(page, "Approve")
    press(page, "Save and next")
    shows(page, "[role=alert]", "You typed a reason for a hold")
    assert answers(db) == []
