"""What the pages show, and how they can be used."""

from urllib.parse import quote

import pytest

from support.approvals import answer, correct, propose
from support.console import (
    PASSWORD,
    approve,
    ask,
    correct_income,
    follow,
    hold,
    open_loan,
    pages_of,
    press,
    review,
    reviews,
    shows,
)

MARKUP = "<img src=x><script>document.title='ran'</script>\"'&amp;"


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
    shows(page, ".pager", "596–620 of 620")
    follow(page, "Previous")
    assert listed(page) == [f"loan-{n}" for n in range(571, 596)]

    page.get_by_label("Find a case").fill("remort")
    press(page, "Search")
    follow(page, "Next")
    assert listed(page) == listed(visit("reviewer", page.url)) == [f"loan-{n}" for n in range(52, 101, 2)]
    follow(page, "Held")
    assert listed(page) == ["loan-2"]

    page.goto("/cases?q=%25")
    shows(page, ".pager", "1–25 of 310")
    page.goto("/cases?q=loan_")
    shows(page, "#cases", "No case in this list matches")


@pytest.mark.parametrize("words", ["jose", "GARCIA josé", "garcía,\u3000Jose\u0301", "7 lodz", "strasse soren"])
def test_search_heeds_neither_accents_nor_the_order_of_words(db, visit, words):
    open_loan(db, "loan-7", title="José García and Søren, Łódź Straße")
    open_loan(db, "loan-8", title="Joan Gardner")
    assert listed(visit("harbour", f"/cases?q={quote(words)}")) == ["loan-7"]


def test_held_cases_show_who_why_and_since_when_newest_first(db, visit):
    for case in ["b", "c", "a"]:
        open_loan(db, case, title=f"Home of {case}")
        db.hold(case, by=f"desk {case}", reason=f"doubt {case}")
    page, today = visit("harbour"), db.one("SELECT (now() AT TIME ZONE 'UTC')::date")
    for path, rows in [("/", "#held .rows > li"), ("/cases?filter=held", "tbody tr")]:
        page.goto(path)
        for case, row in zip("acb", page.locator(rows).all_inner_texts(), strict=True):
            assert all(words in row for words in [f"Home of {case}", f"doubt {case}", f"desk {case}", f"since {today}"])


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
    shows(page, "#changes", "30000 → 20000", "compared only between two recorded moments")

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
    shows(visit("reviewer", page.url), "#changes", "From no. 1 to no. 3")


def test_a_queue_that_needs_sweeps_says_how_old_it_is(db, visit):
    db.run("DROP TRIGGER track_case ON ledger.claims")
    open_loan(db, "c", "summit")
    page = visit("summit")
    shows(page, "#queue .gap", "never been checked")
    db.run("SELECT credence_sweep()")
    page.reload()
    shows(page, "#queue", "No decision is known to be waiting", "last checked for changes at")
    assert page.locator("#queue .gap").count() == 0
    db.run("UPDATE credence.last_sweep SET at = at - interval '2 hours'")
    page.reload()
    shows(page, "#queue .gap", "over an hour ago")


def test_every_page_says_when_it_has_nothing_to_show(db, visit):
    db.run("INSERT INTO ledger.cases (case_id, tenant) VALUES ('c', 'summit')")
    page = visit("summit")
    assert page.locator(".empty b").all_inner_texts() == [
        *("No proposal is waiting.", "No decision is waiting for review."),
        *("None of your cases is held.", "Nothing is overdue in your cases."),
    ]
    assert "sweep" not in page.locator("#queue").inner_text()
    for path in ["/queue", "/queue?age=week", "/cases?filter=review"]:
        page.goto(path)
        assert page.locator(".empty").is_visible(), path
    page.goto("/case?case=c")
    shows(page, "main", "Nothing has been decided yet", "No fact is recorded", "Nothing is recorded yet")
    follow(page, "Compare two moments")
    shows(page, "main", "No moment of this case is recorded")


def test_users_text_stays_text(db, visit):
    case = f"../{MARKUP}#?%"
    open_loan(db, case, title=MARKUP)
    db.run("SELECT credence_snapshot(%s::text, 'manual', %s)", case, {MARKUP: MARKUP})
    seq = approve(db, case, MARKUP)
    db.claim(case, MARKUP, MARKUP, subject=MARKUP)
    db.run("INSERT INTO ledger.holds (case_id, ref, held_by, reason) VALUES (%s, %s, %s, 'x')", case, "a\n%41", MARKUP)
    asked = propose(db, outcome=MARKUP, detail={MARKUP: MARKUP}, case=case, reason=MARKUP)["proposalSeq"]
    page = visit("reviewer")
    for path in [
        *pages_of(case, seq),
        f"/proposal?case={quote(case, safe='')}&seq={asked}",
        f"/cases?q={quote(MARKUP)}",
        f"/case?case={quote(MARKUP)}",
    ]:
        response = page.goto(path)
        assert response.headers["content-security-policy"].startswith("default-src 'none'")
        assert (
            page.locator("main :is(img, script)").count() == 0 and "<img src=x>" in page.locator("main").inner_text()
        ), path

    page.goto("/queue?kind=decisions")
    follow(page, "<img")
    press(page, "Release this hold")
    hold(page, MARKUP)
    review(page, "Overturn", MARKUP)
    assert page.locator("main :is(img, script)").count() == 0
    assert db.column("SELECT reason FROM ledger.holds WHERE released_at IS NULL") == [MARKUP]
    assert reviews(db) == [("reviewer", "overturned", MARKUP)]


def test_every_page_fits_a_phone_and_a_thumb(db, visit):
    case = "x" * 150
    open_loan(db, case, title="y" * 200)
    approve(db, case, "z" * 100)
    correct_income(db, case)
    db.hold(case, reason="w" * 200)
    more = [ask(db, case, {"v" * 100: {"u": "t" * 300}}), f"/correct?case={case}&add=obligation"]
    page = visit("morning", viewport={"width": 360, "height": 740})
    too_small = """() =>
        [...document.querySelectorAll('button, .button, select, textarea, nav a, .choice, .rows > li, td a')]
        .filter(it => it.offsetParent && Math.min(it.offsetWidth, it.offsetHeight) < 44).map(it => it.outerHTML)"""
    too_wide = """() => [...document.querySelectorAll('html, section')]
        .filter(box => box.scrollWidth > box.clientWidth).map(box => box.id || box.className || box.tagName)"""
    for path in [*pages_of(case), *more, "/nowhere", "/sign-in"]:
        page.goto(path)
        assert page.evaluate(too_wide) == page.evaluate(too_small) == [], path


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_text_stands_out_from_its_background_in_either_theme(db, decision, visit, theme):
    db.hold("loan-7")
    proposal = ask(db, "loan-7", {"amount": 1})
    page = visit("morning", color_scheme=theme)
    faint = """() => {
        const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(c => ((c / 255 + .055) / 1.055) ** 2.4)
            .reduce((sum, c, i) => sum + c * [.2126, .7152, .0722][i], .05);
        const behind = it =>
            (c => c.startsWith('rgba') ? behind(it.parentElement) : c)(getComputedStyle(it).backgroundColor);
        const ratio = it => light(getComputedStyle(it).color) / light(behind(it));
        const texts = [...document.querySelectorAll('body *')]
            .filter(it => it.offsetParent && [...it.childNodes].some(node => node.nodeType == 3 && node.data.trim()));
        return [light(behind(document.body)) < .2,
            texts.filter(it => Math.max(ratio(it), 1 / ratio(it)) < 4.5).map(it => it.outerHTML)];
    }"""
    for path in [*pages_of("loan-7"), proposal]:
        page.goto(path)
        assert page.evaluate(faint) == [theme == "dark", []], path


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
    tab_to("[value=upheld]")
    page.keyboard.press("ArrowDown")
    for field, text in [("#note", "No mouse"), ("#reason", "By keyboard")]:
        tab_to(field)
        page.keyboard.type(text)
    enter("[value=hold]")
    enter("[value=review]")

    assert reviews(db) == [("reviewer", "overturned", "No mouse")]
    assert db.column("SELECT reason FROM ledger.holds") == ["By keyboard"]
