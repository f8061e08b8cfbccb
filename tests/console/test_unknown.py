"""What is not known never looks fine."""

import pytest

from support.console import approve, ask, buttons, follow, hold, open_loan, pages_of, press, review, reviews, shows

COMFORTS = ["No question is open", "Nothing is owed", "Not held", "No fact is recorded", "Nothing has changed"]


@pytest.mark.parametrize(
    "loss",
    ["SELECT credence_unbind('findings')", "SELECT credence_erase('c', 'Asked for')", "DROP VIEW ledger.bound_claims"],
    ids=["not recorded", "erased", "unreadable"],
)
def test_indeterminate_never_looks_like_unchanged(db, visit, loss):
    open_loan(db, "c")
    approve(db, "c")
    page = visit("reviewer")
    for path in pages_of("c")[3:]:
        page.goto(path)
        assert page.locator(".tag.unchanged").count() == 1 and page.locator(".tag.unknown").count() == 0, path

    db.run(loss)

    # An erased decision leaves the queue.
    for path in [*([] if "erase" in loss else ["/", "/queue"]), *pages_of("c")[3:]]:
        assert page.goto(path).ok, page.locator("main").inner_text()
        assert page.locator(".unchanged").count() == 0 and page.locator(".tag.unknown, #queue .gap").count() > 0, path
        for comfort in ["still stands", "Nothing changed", "Nothing that it rested on", "has not changed", "no review"]:
            assert comfort not in page.locator("main").inner_text(), path


def test_holds_and_obligations_that_are_not_recorded_are_not_counted_as_none(db, visit):
    open_loan(db, "c")
    db.run("SELECT credence_unbind('holds'), credence_unbind('obligations')")
    page = visit("harbour")
    assert page.locator(".tile b").all_inner_texts() == ["0", "0", "Not known", "Not known"]
    for path, words in [
        ("/cases", "Not known"),
        ("/cases?filter=held", "does not record that"),
        ("/case?case=c", "may be held"),
    ]:
        page.goto(path)
        shows(page, "main", words)
        assert "Not held" not in page.locator("main").inner_text()


def test_a_case_whose_record_is_damaged_says_so_and_can_be_held(db, visit):
    open_loan(db, "c")
    approve(db, "c")
    db.run("SET session_replication_role = replica; UPDATE credence.events SET actor = 'nobody' WHERE seq = 1")
    page = visit("harbour", "/case?case=c")
    shows(page, "#timeline", "is damaged")
    follow(page, "Check the record")
    shows(page, "h1", "does not verify")
    follow(page, "Open the case")
    assert page.request.get("/report?case=c").status == 500
    hold(page, "The record was changed")
    assert db.one("SELECT held FROM credence_reports.cases")


@pytest.mark.parametrize("erase", ["ledger.erase_case", "credence_erase"])
def test_an_erased_case_does_not_look_as_if_nothing_was_open(db, visit, erase):
    open_loan(db, "c")
    db.run("INSERT INTO ledger.findings (case_id, summary) VALUES ('c', 'Debts are unchecked')")
    proposal = ask(db, "c")
    db.run(f"SELECT {erase}('c', 'Asked for'); DELETE FROM ledger.findings")
    page = visit("morning")
    shows(page, "#proposals", "No proposal is waiting")
    for path in ["/case?case=c", proposal]:
        page.goto(path)
        shows(page, "#erased", "This case was erased")
        # Erasing the record alone leaves the ledger, which still says whether the case is held.
        comforts = [words for words in COMFORTS if words in page.inner_text("main")]
        assert (comforts, buttons(page)) == (([], []) if "ledger" in erase else (["Not held"], ["Hold the case"]))
    page.goto("/cases")
    assert page.locator("tbody td[data-label]").all_inner_texts() == ["Erased", "Erased", "0"]


def test_a_role_that_reaches_no_case_is_told_so(db, visit):
    open_loan(db, "c")
    db.hold("c")
    page = visit("summit")
    for path in ["/", "/queue", "/cases", "/cases?filter=held"]:
        page.goto(path)
        shows(page, "main", "Your role reaches no case")
        assert page.locator(".empty, .tile").count() == 0, path


def test_compare_says_whether_the_agent_changed_or_nobody_recorded_it(db, visit):
    open_loan(db, "c")
    for turn, meta in enumerate([None, None, {"model": "a"}, {"model": "a"}, {"model": "b"}]):
        db.claim("c", "turn", turn)
        db.freeze("c", meta)
    page = visit("harbour")
    for to, words in [(2, "is not recorded"), (3, "is not recorded"), (4, "did not change"), (5, "The agent changed")]:
        page.goto(f"/compare?case=c&to={to}")
        shows(page, "#agent", words)


def test_a_hold_shows_on_every_page_where_blockers_are_not_recorded(db, visit):
    open_loan(db, "c")
    approve(db, "c")
    db.hold("c")
    db.run("SELECT credence_unbind('blockers')")
    page = visit("morning")
    for path, place in [("/", "#held"), ("/cases", "tbody"), *((path, "#hold") for path in pages_of("c")[3:5])]:
        page.goto(path)
        shows(page, place, "sanctions match")
    assert page.locator("#hold .tag").inner_text() == "Held"
    press(page, "Release this hold")
    shows(page, "[role=status]", "no longer held")


def test_no_page_has_the_databases_own_words(db, visit):
    open_loan(db, "c")
    approve(db, "c")
    db.run("DROP VIEW ledger.bound_claims")
    page = visit("morning")
    for path in pages_of("c"):
        page.goto(path)
        assert not [
            word for word in ["bound_claims", "credence_", "relation", "ERROR"] if word in page.inner_text("main")
        ]


def test_an_erased_decision_is_not_reviewed(db, decision, visit):
    page = visit("morning", decision)
    db.run("SELECT credence_erase('loan-7', 'Asked for')")
    review(page, "Uphold")
    shows(page, "#review", "nothing is left to review")
    assert reviews(db) == []
