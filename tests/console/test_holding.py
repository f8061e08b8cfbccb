"""Placing and releasing holds."""

import pytest

from support import own_tables
from support.console import (
    approve,
    buttons,
    hold,
    open_loan,
    press,
    review,
    reviews,
    shows,
)


@pytest.mark.parametrize("verdict", ["Uphold", "Overturn"])
def test_upholding_can_release_the_reviewers_own_hold(db, decision, visit, verdict):
    page = visit("morning", decision)
    hold(page, "Ring the employer")
    hold(visit("evening", decision), "Identity check")
    page.reload()
    assert page.locator("#review [type=checkbox]").count() == 1
    page.get_by_label("release my hold").check()

    review(page, verdict)

    in_force = db.column("SELECT reason FROM ledger.holds WHERE released_at IS NULL ORDER BY reason")
    if verdict == "Uphold":
        shows(page, "[role=status]", "“Ring the employer” is released", "still held, by evening")
        assert in_force == ["Identity check"] and db.one("SELECT verdict FROM credence_reports.standing") == "stands"
    else:
        assert in_force == ["Identity check", "Ring the employer"]


def test_a_refused_review_releases_no_hold(db, decision, visit):
    page = visit("morning", decision)
    hold(page, "Ring the employer")
    page.get_by_label("release my hold").check()
    db.claim("loan-7", "debts", 99000)
    review(page, "Uphold")
    assert reviews(db) == [] and db.one("SELECT held FROM credence_reports.cases")
    assert page.get_by_label("release my hold").is_checked()


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ("SELECT", "those in public.approvals still go through"),
        ("SELECT credence_guard('approvals', on_hold => 'refuse')", None),
        ("SELECT credence_guard('approvals', '{outcome}'::text[], require_autonomy => true)", None),
        (
            "SELECT credence_unguard('approvals'), credence_unguard('ledger.decisions')",
            "no table of decisions is guarded",
        ),
    ],
)
def test_a_hold_warns_if_a_table_only_marks_decisions(db, decision, visit, change, warning):
    db.run(change)
    page = visit("morning", "/case?case=loan-7")
    assert page.locator("#hold .caution").count() == bool(warning)
    hold(page, "To be checked")
    said = page.get_by_role("status").inner_text().strip()
    assert warning in said if warning else said == "The case is now held."


def test_a_hold_and_its_release_each_count_as_a_change(db, visit):
    open_loan(db, "loan-7")
    page = visit("reviewer", f"/decision?case=loan-7&seq={approve(db, 'loan-7')}")
    hold(page, "To be checked")
    shows(page, "#standing h2", "no longer stands")
    review(page, "Uphold")
    shows(page, "#standing h2", "still stands")
    press(page, "Release this hold")
    shows(page, "#standing h2", "no longer stands")


def test_each_hold_is_placed_and_released_under_the_persons_role(db, decision, visit):
    page = visit("harbour", "/case?case=loan-7")
    hold(page, "   ")
    shows(page, "[role=alert]", "Not saved", "needs a reason")
    hold(page, "Sanctions match")
    hold(page, "Identity check")
    other = visit("reviewer", "/case?case=loan-7")

    press(page, "Release this hold")
    shows(page, "[role=status]", "“Identity check” is released", "still held, by harbour")
    press(other, "Release this hold")
    shows(other, "[role=status]", "“Identity check” had already been released by harbour", "still held")
    assert page.locator("#hold .tag").inner_text() == "Held"
    press(page, "Release this hold")

    shows(page, "[role=status]", "“Sanctions match” is released", "no longer held")
    assert page.locator("#hold .tag").inner_text() == "Not held"
    assert db.rows("SELECT reason, held_by, placed_by, released_as FROM credence_reports.holds ORDER BY placed_at") == [
        ("Sanctions match", "harbour", "harbour", "harbour"),
        ("Identity check", "harbour", "harbour", "harbour"),
    ]


def test_a_hold_that_is_sent_twice_is_placed_once(db, decision, visit):
    holds = "SELECT held_by, released_at IS NULL FROM ledger.holds ORDER BY placed_at"
    page = visit("harbour", "/case?case=loan-7")
    for _ in range(2):
        hold(page, "Sanctions match")
        shows(page, "[role=status]", "The case is now held")
    assert db.rows(holds) == [("harbour", True)]

    press(page, "Release this hold")
    hold(page, "Sanctions match")
    hold(visit("reviewer", "/case?case=loan-7"), "Sanctions match")
    assert db.rows(holds) == [("harbour", False), ("harbour", True), ("reviewer", True)]


def test_holds_in_the_users_own_tables_are_read_only(db, visit):
    db.run(f"CREATE SCHEMA app; CREATE TABLE app.holds (case_id text, {own_tables.COLUMNS['holds']})")
    db.run(f"{own_tables.FENCE}; GRANT USAGE ON SCHEMA app TO harbour; GRANT ALL ON app.holds TO harbour")
    own_tables.bind(db, "holds", "app.holds")
    open_loan(db, "c")
    db.run(own_tables.HOLD)

    page = visit("harbour")
    shows(page, "#held", "sanctions match")
    page.goto("/case?case=c")

    shows(page, "#hold", "sanctions match", "read-only", "your application's own tables")
    assert buttons(page) == []
