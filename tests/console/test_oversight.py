"""Reviewing decisions."""

import re

import pytest

from support import cases, credence
from support.console import (
    approve,
    buttons,
    correct_income,
    follow,
    hold,
    open_loan,
    press,
    review,
    reviews,
    shows,
    typed,
)
from support.record import assert_all_verify, journal


def test_a_person_finds_a_decision_that_no_longer_stands_holds_the_case_and_overturns_it(db, decision, visit, tmp_path):
    open_loan(db, "loan-8")
    approve(db, "loan-8")
    db.run("SELECT credence_sweep()")

    page = visit("reviewer")
    assert page.locator("#queue a").all_inner_texts() == ["loan-7"]
    follow(page, "loan-7")
    shows(page, "#standing", "This decision no longer stands", "52000 → 41000")
    shows(page, "#decided", "180000")
    shows(page, "#then", "52000", "s3://loan-7/payslip.pdf", "underwriter-2")
    hold(page, "Income was overstated")
    shows(page, "[role=status]", "The case is now held")
    review(page, "Overturn", "Not affordable on 41000")
    shows(page, "#standing", "This decision was overturned", "Not affordable on 41000")
    follow(page, "The case as it is now")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").click()
    page.goto("/compare?case=loan-7")
    shows(page, "#changes", "From no. 2 to now", "52000 → 41000")
    follow(page, "Home")
    shows(page, "#queue", "No decision is waiting")
    shows(page, "#held", "loan-7", "Income was overstated")

    steps = [event for event in journal(db, case="loan-7") if event["actor"] == "reviewer"]
    assert [step["event"] for step in steps] == ["hold.placed", "snapshot.taken", "decision.reviewed"]
    assert_all_verify(db, tmp_path, "loan-7")
    bundle, report = cases.export(db, tmp_path, "loan-7"), tmp_path / "report.html"
    credence("report", bundle, "--output", report)
    now = re.compile(r'<section id="now".*?</section>| <a class="tag \w+" href="#now">.*?</a>', re.S)
    assert now.sub("", download.value.path().read_text()) == report.read_text()
    page.goto(report.as_uri())
    for words in ["Income was overstated", "Not affordable on 41000"]:
        shows(page, f"#timeline ol > li:has(.said:has-text('{words}'))", "by role reviewer")


def test_an_upheld_decision_stands_until_the_case_moves_again(db, decision, visit):
    page = visit("reviewer", decision)
    review(page, "Uphold", "Still affordable")
    shows(page, "#standing", "This decision still stands", "since it was upheld")
    assert reviews(db) == [("reviewer", "upheld", "Still affordable")]

    correct_income(db, "loan-7", 30000)
    page.reload()
    shows(page, "#standing", "no longer stands", "41000 → 30000")


@pytest.mark.parametrize("verdict", ["Uphold", "Overturn"])
@pytest.mark.parametrize(
    ("move", "cause", "place", "news"),
    [
        (
            "SELECT ledger.assert_claim('loan-7', 'applicant', 'debts', '99000')",
            "case changed",
            "#since-shown",
            "99000",
        ),
        ("UPDATE approvals SET amount = 777000", "was amended", "#decided", "777000"),
        (
            "SELECT credence_review('loan-7', 2, 'overturned', 'A second opinion')",
            "postgres got there first",
            "#standing",
            "A second opinion",
        ),
    ],
    ids=["claim", "amendment", "review"],
)
def test_what_moved_under_an_open_page_is_shown_and_not_reviewed(
    db, decision, visit, verdict, move, cause, place, news
):
    page = visit("reviewer", decision)
    db.run(move)
    before = journal(db, case="loan-7")

    review(page, verdict, "Looks right")

    shows(page, "[role=alert]", "Not saved", cause)
    shows(page, place, news)
    assert "52000" not in "".join(page.locator("#since-shown").all_inner_texts())
    assert journal(db, case="loan-7") == before
    assert typed(page) == ({"Uphold": "upheld", "Overturn": "overturned"}[verdict], "Looks right")
    for box in page.get_by_label("Replace the review").all():
        box.check()
    press(page, "Save the review")
    assert reviews(db)[-1][::2] == ("reviewer", "Looks right")


@pytest.mark.parametrize(("verdict", "saved"), [("Overturn", 1), ("Uphold", 0)])
def test_an_agent_that_keeps_writing_cannot_keep_a_person_from_saying_no(db, decision, visit, verdict, saved):
    page = visit("reviewer", decision)
    for turn in range(2):
        db.claim("loan-7", f"turn {turn}", turn)
        review(page, verdict)
    assert len(reviews(db)) == saved


@pytest.mark.parametrize(
    ("role", "verdict", "note", "outcome"),
    [
        ("reviewer", "Uphold", "Fine", "was already saved"),
        ("reviewer", "Overturn", "Fine", "someone with your role, got there first, and upheld"),
        ("reviewer", "Uphold", "Another note", "got there first"),
        ("morning", "Uphold", "Fine", "reviewer got there first, and upheld"),
    ],
)
def test_only_the_same_review_sent_twice_counts_as_saved(db, decision, visit, role, verdict, note, outcome):
    first, second = visit("reviewer", decision), visit(role, decision)
    review(first, "Uphold", "Fine")
    before = journal(db, case="loan-7")

    review(second, verdict, note)

    shows(second, ".notice", outcome)
    assert journal(db, case="loan-7") == before


def test_replacing_a_colleagues_review_asks_first(db, decision, visit):
    review(visit("morning", decision), "Overturn", "Too risky")
    page = visit("evening", decision)

    review(page, "Uphold", "It is affordable")
    shows(page, "[role=alert]", "morning overturned this decision", "tick the box")
    assert len(reviews(db)) == 1
    page.get_by_label("Replace the review of morning").check()
    press(page, "Save the review")

    assert reviews(db) == [("morning", "overturned", "Too risky"), ("evening", "upheld", "It is affordable")]


def test_an_amended_decision_shows_its_present_content_first(db, decision, visit):
    db.run("UPDATE approvals SET amount = 150000; UPDATE approvals SET amount = 140000")
    page = visit("reviewer", decision)
    shows(page, "h1", "Amended")
    assert re.search("What it says now.*140000.*first decided.*180000.*150000 → 140000", page.inner_text("main"), re.S)


def test_a_change_outside_the_scope_is_shown_and_does_not_count(db, visit):
    open_loan(db, "loan-7")
    seq = approve(db, "loan-7", scope='[{"subject": "applicant"}]')
    db.claim("loan-7", "colour", "teal", subject="house")

    page = visit("harbour", f"/decision?case=loan-7&seq={seq}")

    shows(page, "#standing h2", "still stands")
    shows(page, "#standing details", "teal")


def test_a_superseded_decision_cannot_be_reviewed(db, decision, visit):
    db.run("UPDATE approvals SET outcome = 'declined'")
    page = visit("reviewer", decision)
    shows(page, "#standing h2", "no longer in force")
    assert buttons(page) == ["Hold the case"]


def test_a_superseded_decision_whose_scope_matches_nothing_does_not_look_unchanged(db, visit):
    open_loan(db, "loan-7")
    seq = approve(db, "loan-7", scope='[{"subject": "aplicant"}]')
    correct_income(db, "loan-7")
    db.run("UPDATE approvals SET outcome = 'declined'")

    page = visit("reviewer", f"/decision?case=loan-7&seq={seq}")

    assert "Nothing that it rested on" not in page.locator("#standing").inner_text()
    shows(page, "#standing .gap", "Nothing on either side matches")
    shows(page, "#standing details", "52000 → 41000")


@pytest.mark.parametrize(
    ("role", "revoked", "shown", "why"),
    [
        (
            "reviewer",
            "DELETE",
            ["Save and next", "Save the review", "Release this hold", "Hold the case"],
            "Reason for another hold",
        ),
        ("harbour", "DELETE", ["Release this hold", "Hold the case"], "must be a reviewer"),
        ("harbour", "UPDATE", ["Hold the case"], "may place holds, but not release"),
        ("harbour", "INSERT", ["Release this hold"], "may release holds, but not place"),
        ("reviewer", "ALL", ["Save and next", "Save the review"], "may not place or release"),
    ],
)
def test_a_button_that_the_role_cannot_use_is_not_shown(db, decision, visit, role, revoked, shown, why):
    db.hold("loan-7")
    db.run(f"REVOKE {revoked} ON ledger.holds FROM {role}")
    page = visit(role, decision)
    assert buttons(page) == shown
    shows(page, ".side", why)


def test_a_role_that_may_not_select_cases_is_told_so_and_gets_no_form(db, decision, visit):
    db.run("REVOKE SELECT ON ledger.cases FROM reviewer")
    page = visit("reviewer")
    for path in [decision, "/case?case=loan-7"]:
        assert page.goto(path).status == 403, path
        shows(page, "main", "lacks a right", "in the console's log")
        assert buttons(page) == []


def test_a_right_that_was_revoked_under_an_open_page_is_refused_by_the_database(db, decision, visit):
    page = visit("reviewer", decision)
    db.run("SELECT credence_grant('reviewer', 'reader')")
    review(page, "Uphold")
    shows(page, "[role=alert]", "Not saved", "lacks a right")
    assert reviews(db) == []


def test_a_downloaded_report_has_a_dated_section_on_the_case_as_it_is_now(db, visit, browser):
    open_loan(db, "loan-7"), approve(db, "loan-7"), db.freeze("loan-7", {"job": "nightly"})
    console, report = visit("harbour"), browser.new_page()

    def download():
        report.set_content(console.request.get("/report?case=loan-7").text())
        assert re.match(rf"The case now, at {db.one('SELECT current_date')} \d\d:", report.inner_text("#now h2"))

    download()
    shows(report, "#now", "Not held", "Stands", "Nothing has changed up to")
    correct_income(db, "loan-7"), db.run("INSERT INTO ledger.blockers VALUES ('loan-7', 'Under audit')")
    download()
    shows(report, "#lead", "Unchanged up to", "Changed as of")
    shows(report, "#now", "Needs review", "52000 → 41000", "Under audit")
    assert report.locator(".tag.unchanged").count() == 0
    db.hold("loan-7")
    download()
    shows(report, "#now", "sanctions match")
    db.run("DROP VIEW ledger.bound_claims")
    download()
    shows(report, "#now", "Not known", "Indeterminate", "The case cannot be compared")
    report.close()
