"""What the pages show, and how they can be used."""

from urllib.parse import quote

import pytest

from support.approvals import answer, correct, propose
from support.console import PASSWORD, approve, correct_income, follow, hold, open_loan, press, review, reviews, shows

MARKUP = "<img src=x><script>document.title='ran'</script>\"'&amp;"


def pages_of(case, seq=2):
    named = f"case={quote(case, safe='')}"
    return ["/", "/queue", "/cases", f"/case?{named}", f"/decision?{named}&seq={seq}", f"/compare?{named}&from=1"]


def listed(page):
    return page.locator("tbody a").all_inner_texts()


def test_cases_are_searched_filtered_and_paged(db, visit):
    db.run(
        """INSERT INTO ledger.cases (case_id, title)
              SELECT 'loan-' || n, CASE WHEN n %% 2 = 0 THEN 'Remortgage' ELSE '100%% new' END
              FROM generate_series(1, %s::int) AS n""",
        620,
    )
    db.hold("loan-2"), db.hold("loan-3")
    page = visit("harbour", "/cases")
    assert listed(page) == [f"loan-{n}" for n in range(1, 26)]
    follow(page, "Last")
    shows(page, ".pager", "601–620 of 620")

    page.get_by_label("Find a case").fill("remort")
    press(page, "Search")
    follow(page, "Next")
    assert listed(page) == listed(visit("reviewer", page.url)) == [f"loan-{n}" for n in range(52, 101, 2)]
    follow(page, "Held")
    assert listed(page) == ["loan-2"]

    page.goto("/cases?q=%25&page=9999")
    shows(page, ".pager", "301–310 of 310")
    page.goto("/cases?q=loan_")
    shows(page, "#cases", "No case in this list matches")


def test_a_case_and_its_decision_show_an_approval_and_a_correction(db, visit):
    open_loan(db, "loan-7")
    answer(
        db, propose(db, outcome="approved", case="loan-7", reason="A large loan"), case="loan-7", note="Just this once"
    )
    approve(db, "loan-7")
    correct(db, {"unknowns": [{"summary": "Is it forged?"}]}, "A colleague rang", case="loan-7")
    seq = db.one("SELECT decision_seq FROM credence_reports.proposals")
    page = visit("reviewer", "/case?case=loan-7")
    for words in "A large loan", "Just this once", "A colleague rang":
        shows(page, "#timeline", words)
    page.goto(f"/decision?case=loan-7&seq={seq}")
    shows(page, "main", "Approved beforehand")


def test_a_case_shows_what_is_believed_unknown_and_owed_and_its_timeline(db, visit):
    open_loan(db, "loan-7", title="First home")
    approve(db, "loan-7")
    statement = db.one("SELECT ledger.add_source('bank statement', 's3://not/frozen.pdf')")
    db.run("SELECT ledger.assert_claim('loan-7', 'applicant', 'savings', '9000', 'reported', %s::text[])", [statement])
    db.run("""INSERT INTO ledger.findings (case_id, summary) VALUES ('loan-7', 'Debts are unchecked');
              INSERT INTO ledger.obligations (case_id, description, due_at)
              VALUES ('loan-7', 'Value the house', '2001-01-01Z'), ('loan-7', 'Send the deeds', '2999-01-01Z')""")

    page = visit("harbour")
    assert "Send the deeds" not in page.locator("#overdue").inner_text()
    shows(page, "#overdue", "Value the house")
    page.goto("/case?case=loan-7")

    shows(page, ".title", "First home")
    shows(page, "#believed", "52000", "s3://loan-7/payslip.pdf", "9000", "bank statement s3://not/frozen.pdf")
    shows(page, "#open", "Debts are unchecked", "Send the deeds", "It needs no person")
    shows(page, "#open li:has(.alert)", "Value the house")
    assert page.locator("#timeline ol > li").evaluate_all("all => all.map(one => one.id)") == ["event-2", "event-1"]
    follow(page, "Open the decision")
    shows(page, "h1", "approved")


def test_long_lists_are_cut_and_can_be_shown(db, visit):
    db.add_case()
    db.run("""INSERT INTO ledger.claims (case_id, subject, key, value)
              SELECT 'c', 'account', 'payment ' || n, '1' FROM generate_series(1, 60) AS n""")
    page = visit("harbour", "/case?case=c")
    shows(page, "#believed", "and 10 more")
    follow(page, "Show more of each list")
    assert page.locator("#believed tbody tr").count() == 60


def test_any_two_moments_are_compared_or_one_and_now(db, visit):
    open_loan(db, "c")
    for income in [41000, 30000, 20000]:
        db.freeze()
        correct_income(db, "c", income)
    page = visit("harbour", "/case?case=c")
    follow(page, "Compare two moments")
    shows(page, "#changes", "30000 → 20000", "meta, such as its model, is compared only between")

    for start, end, words in [
        ("1", "now", "52000 → 20000"),
        ("2", "2", "Nothing changed"),
        ("1", "2", "52000 → 41000"),
        ("3", "1", "52000 → 30000"),
    ]:
        page.get_by_label("From").select_option(start)
        page.get_by_label("To", exact=True).select_option(end)
        press(page, "Compare")
        shows(page, "#changes", words)
    shows(visit("reviewer", page.url), "#changes", "From event 1 to event 3")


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
    assert page.locator(".tile b").all_inner_texts() == ["0", "Not known", "Not known"]
    for path, words in [
        ("/cases", "Not known"),
        ("/cases?filter=held", "is not known"),
        ("/case?case=c", "may be held"),
    ]:
        page.goto(path)
        shows(page, "main", words)
        assert "Not held" not in page.locator("main").inner_text()


def test_a_case_whose_record_is_damaged_says_so_and_can_be_held(db, visit):
    open_loan(db, "c")
    approve(db, "c")
    db.run("SET session_replication_role = replica; UPDATE credence.events SET actor = 'nobody' WHERE seq = 1")
    page = visit("harbour", "/decision?case=c&seq=2")
    shows(page, "main", "does not verify")
    follow(page, "Open the case")
    shows(page, "#timeline", "does not verify")
    assert page.request.get("/report?case=c").status == 500
    hold(page, "The record was changed")
    assert db.one("SELECT held FROM credence_reports.cases")


def test_a_queue_that_needs_sweeps_says_how_old_it_is(db, visit):
    db.run("DROP TRIGGER track_case ON ledger.claims")
    page = visit("summit")
    shows(page, "#queue .gap", "No sweep has run")
    db.run("SELECT credence_sweep()")
    page.reload()
    shows(page, "#queue", "No decision is known to be waiting", "The last sweep was at")
    assert page.locator("#queue .gap").count() == 0
    db.run("UPDATE credence.last_sweep SET at = at - interval '2 hours'")
    page.reload()
    shows(page, "#queue .gap", "over an hour ago")


def test_every_page_says_when_it_has_nothing_to_show(db, visit):
    page = visit("summit")
    assert page.locator(".empty b").all_inner_texts() == [
        *("No decision is waiting for review.", "No case is held.", "No obligation is overdue.")
    ]
    assert "sweep" not in page.locator("#queue").inner_text()
    for path in ["/queue", "/cases", "/cases?filter=review"]:
        page.goto(path)
        assert page.locator(".empty").is_visible(), path
    db.run("INSERT INTO ledger.cases (case_id, tenant) VALUES ('c', 'summit')")
    page.goto("/case?case=c")
    shows(page, "main", "Nothing has been decided yet", "No claim is in force", "Nothing is recorded yet")
    follow(page, "Compare two moments")
    shows(page, "main", "never been frozen")


def test_users_text_stays_text(db, visit):
    case = f"../{MARKUP}#?%"
    open_loan(db, case, title=MARKUP)
    db.run("SELECT credence_snapshot(%s::text, 'manual', %s)", case, {MARKUP: MARKUP})
    seq = approve(db, case, MARKUP)
    db.claim(case, MARKUP, MARKUP, subject=MARKUP)
    db.run("INSERT INTO ledger.holds (case_id, ref, held_by, reason) VALUES (%s, %s, %s, 'x')", case, "a\n%41", MARKUP)
    page = visit("reviewer")
    for path in [*pages_of(case, seq), f"/cases?q={quote(MARKUP)}", f"/case?case={quote(MARKUP)}"]:
        response = page.goto(path)
        assert response.headers["content-security-policy"].startswith("default-src 'none'")
        assert page.locator("main img, script").count() == 0 and "<img src=x>" in page.locator("main").inner_text(), (
            path
        )

    page.goto("/queue")
    follow(page, "<img")
    press(page, "Release this hold")
    hold(page, MARKUP)
    review(page, "Overturn", MARKUP)
    assert page.locator("main img, script").count() == 0
    assert db.column("SELECT reason FROM ledger.holds WHERE released_at IS NULL") == [MARKUP]
    assert reviews(db) == [("reviewer", "overturned", MARKUP)]


def test_every_page_fits_a_phone(db, visit):
    case = "x" * 150
    open_loan(db, case, title="y" * 200)
    approve(db, case, "z" * 100)
    correct_income(db, case)
    db.hold(case, reason="w" * 200)
    page = visit("reviewer", viewport={"width": 360, "height": 740})
    too_wide = """() => [...document.querySelectorAll('html, section')]
        .filter(box => box.scrollWidth > box.clientWidth).map(box => box.id || box.className || box.tagName)"""
    for path in [*pages_of(case), "/nowhere", "/sign-in"]:
        page.goto(path)
        assert page.evaluate(too_wide) == [], path


def test_a_decision_is_found_held_and_overturned_by_keyboard(db, console, new_page):
    open_loan(db, "loan-7")
    approve(db, "loan-7")
    db.claim("loan-7", "debts", 9000)
    page = new_page(console)

    def tab_to(selector):
        for _ in range(30):
            if page.locator(f"{selector}:focus").count():
                return
            page.keyboard.press("Tab")
        pytest.fail(f"Tab does not reach {selector}")

    def enter(selector, text=""):
        tab_to(selector)
        page.keyboard.type(text)
        with page.expect_navigation():
            page.keyboard.press("Enter")

    page.goto("/")
    tab_to("#role")
    page.keyboard.type("reviewer")
    enter("#password", PASSWORD)
    enter("#queue li a")
    enter("#reason", "By keyboard")
    tab_to("[value=upheld]")
    page.keyboard.press("ArrowDown")
    enter("#note", "No mouse")

    assert reviews(db) == [("reviewer", "overturned", "No mouse")]
    assert db.column("SELECT reason FROM ledger.holds") == ["By keyboard"]
