"""The report, as Chromium shows it."""

import pytest

from support import cases, credence, format_1
from support.record import RELEASE

HOSTILE = "</title></style></bdi>\"'><img src=x onerror=alert(1)><script>alert(1)</script>&amp;{{ x }}<!--"


@pytest.fixture
def report(db, browser, tmp_path):
    """Opens the report of a fresh export, or of `bundle`; a page that asks for anything more fails the test."""
    path, requests = tmp_path / "case.html", set()
    page = browser.new_page(offline=True)
    page.on("request", lambda request: requests.add(request.url))

    def report(*options, case="c", bundle=None, code=0):
        done = credence("report", bundle or cases.export(db, tmp_path, case), "-o", path, *options, check=False)
        assert done.returncode == code, done.stderr
        page.goto(path.as_uri())
        return page

    yield report
    page.close()
    assert requests == {path.as_uri()}


def text(page, selector):
    return " ".join(" ".join(page.locator(selector).all_inner_texts()).split())


def look(page, selector):
    style = "e => ['color', 'backgroundImage', 'borderTopStyle'].map(name => getComputedStyle(e)[name])"
    return page.locator(selector).evaluate(style)


def test_a_decision_shows_what_was_known_unknown_owed_and_who_had_it_stopped(loan, report):
    page = report()
    assert "Held by compliance: sanctions match" in text(page, "#decision-4 .oversight")
    assert "applicant income 48500 reported in conflict none" in text(page, "#decision-4 .known")
    assert "applicant income 52000 reported in conflict payslip file:payslip.pdf" in text(page, "#decision-4 .known")
    assert "Debts are unchecked" in text(page, "#decision-4 .unknowns")
    assert "Overdue Value the house, due 2001-01-01 00:00:00" in text(page, "#decision-4 .owed")
    assert "underwriter-2" in text(page, "#decision-4 .agent")
    assert "Released: the case is no longer held" in text(page, "#decision-4 .since")
    assert "No hold was in force. 1 earlier hold had been released." in text(page, "#decision-7 .oversight")
    assert "No question was open" in text(page, "#decision-7 .unknowns")
    assert text(page, "#while-held dd") == text(page, "#changed-since dd") == "1"


def test_refs_and_times_are_put_so_that_people_can_read_them(db, loan, report):
    db.run("UPDATE ledger.evidence SET retracted_at = now()")
    db.run("UPDATE ledger.obligations SET due_at = due_at + interval '1 microsecond'")
    db.freeze("c", cases.META)
    page = report()
    assert "“applicant / income = 48500” doubts x" in text(page, "#decision-4 .relations")
    assert "Relation added: “applicant / income = 48500” doubts x" in text(page, "#timeline")
    since = text(page, "#decision-7 .since")
    assert "no longer rests on payslip file:payslip.pdf" in since
    assert "due 2001-01-01 00:00:00 → Value the house, due 2001-01-01T00:00:00.000001Z" in since


def test_a_due_time_never_wraps(db, loan, report):
    db.run("UPDATE ledger.obligations SET due_at = due_at + interval '1 microsecond'")
    db.freeze("c", cases.META)
    page = report()
    assert text(page, "#decision-4 .owed .due") == "2001-01-01 00:00:00"
    assert text(page, "#timeline .due") == "2001-01-01 00:00:00 2001-01-01T00:00:00.000001Z"
    for width in range(320, 1000, 40):
        page.set_viewport_size({"width": width, "height": 800})
        assert set(page.locator(".due").evaluate_all("all => all.map(e => e.getClientRects().length)")) == {1}


def test_decisions_on_one_snapshot_each_say_what_came_after_them(db, report):
    cases.guard_approvals(db)
    db.add_case()
    for key in ["income", "debts"]:
        db.claim("c", key, 1)
        db.run("INSERT INTO approvals (case_id) SELECT 'c' FROM generate_series(1, 3)")
    page = report("--max-decisions", "5")
    since = page.locator("#decisions tbody td:last-child").all_inner_texts()
    last = db.one("SELECT to_char(max(at) AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS') FROM credence.events")
    assert since == [*["Changed"] * 3, *[f"Unchanged up to {last}"] * 2, "Not frozen since"]
    described = page.locator("article .since").all_inner_texts()
    assert ["Claim added" in section for section in described] == [True, True, False, False, False]


def test_the_timeline_marks_decisions_holds_and_held_periods(db, loan, report):
    db.run("DELETE FROM approvals WHERE id = 2")
    page = report()
    assert page.locator("#timeline ol > li").evaluate_all("rows => rows.map(row => row.className)") == [
        "freeze while-free",
        "hold while-held",
        "freeze while-held",
        "decided while-held",
        "hold while-free",
        "freeze while-free",
        "decided while-free",
        "freeze while-free",
        "freeze while-free",
        "destroyed while-free",
    ]
    assert "row was deleted" in text(page, "#decision-7 header")


def test_the_timeline_of_format_1_marks_decisions_and_held_periods(db, loan, report):
    db.run("DELETE FROM approvals WHERE id = 2")
    format_1.rewrite_history(db)
    page = report()
    assert page.locator("#timeline ol > li").evaluate_all("rows => rows.map(row => row.className)") == [
        "freeze while-free",
        "freeze while-held",
        "decided while-held",
        "freeze while-free",
        "decided while-free",
        "freeze while-free",
        "freeze while-free",
        "destroyed while-free",
    ]
    times = db.column(
        "SELECT to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS') FROM credence.events ORDER BY seq"
    )
    assert [" ".join(cell.split()) for cell in page.locator("#holds td").all_inner_texts()] == [
        "Held by compliance: sanctions match",
        f"between the freezes of {times[0]} (event 1) and {times[1]} (event 2)",
        f"between the freezes of {times[2]} (event 3) and {times[3]} (event 4); name not recorded",
    ]
    assert "row was deleted" in text(page, "#decision-5 header")


def test_a_hold_between_freezes_of_format_1_and_one_still_in_force_both_show(db, report):
    db.freeze(db.add_case())
    assert "No hold had been placed" in text(report(), "#holds")
    db.hold()
    cases.release_all(db)
    db.freeze()
    db.hold(by="fraud", reason="forged payslip")
    db.freeze()
    format_1.rewrite_history(db)
    page = report()
    assert "1 hold placed and released between freezes" in text(page, "#holds tbody tr:first-child")
    assert "Held by fraud: forged payslip" in text(page, "#holds tbody tr:last-child")
    assert "no release recorded; it was in force at the freeze of" in text(page, "#holds tbody tr:last-child")
    assert text(page, "#last-seen dd") == "Held"


@pytest.mark.parametrize("ended_later", [0, 1], ids=["all before the decision", "one after it"])
def test_holds_that_ended_in_format_1_are_listed_once_and_are_no_change_when_journalled(db, report, ended_later):
    cases.guard_approvals(db)
    db.hold(db.add_case(), reason="frozen in force")
    db.freeze()
    db.hold(reason="never frozen in force")
    db.run(RELEASE)
    cases.decide(db)
    for _ in range(ended_later):
        db.hold(reason="after the decision")
        db.run(RELEASE)
    format_1.rewrite_history(db)
    db.run("UPDATE ledger.holds SET ref = ref")
    page = report()
    rows = [" ".join(row.split()) for row in page.locator("#holds tbody tr").all_inner_texts()]
    assert len(rows) == 2 + ended_later and all(row.endswith("released by duty officer") for row in rows)
    assert "frozen in force before the freeze of" in rows[0] and "between the freezes of" in rows[0]
    assert "never frozen in force time and role not recorded" in " ".join(rows[1:])
    assert text(page, "#decision-3 .since h3 .tag") == ["Not frozen since", "Changed"][ended_later]
    assert text(page, "#last-seen dd") == "Not held"


def test_the_summary_of_a_wide_row_starts_with_what_looks_like_its_outcome(db, report):
    columns = ", ".join(f"a{n} int DEFAULT {n}" for n in range(20))
    db.run(f"""CREATE TABLE loans (id int PRIMARY KEY, case_id text, snapshot_id text, loan_status text, {columns});
               SELECT credence_guard('loans')""")
    db.run("INSERT INTO loans VALUES (1, %s, NULL, 'refused')", db.add_case())
    assert text(report(), "#lead h2").startswith("loan_status: refused and a0: 0")


def test_indeterminate_never_looks_like_unchanged(db, loan, report):
    verdict = "#decision-7 .since h3 .tag"
    page = report()
    assert text(page, verdict).startswith("Unchanged up to 2")
    unchanged = look(page, verdict)

    db.run("SELECT credence_unbind('holds'), credence_unbind('findings')")
    cases.decide(db, meta=cases.META)
    page = report()
    assert text(page, verdict) == "Indeterminate"
    assert all(a != b for a, b in zip(look(page, verdict), unchanged, strict=True))
    assert "so the case may be held" in text(page, "#decision-7 .since")
    assert "Not recorded. The case may have been held." in text(page, "#decision-11 .oversight")
    assert "Not recorded" in text(page, "#decision-11 .unknowns")
    assert text(page, "#decision-11 .since h3 .tag") == "Indeterminate Made with no record of holds"
    assert "Nothing was frozen after this decision" in text(page, "#decision-11 .since")
    assert text(page, "#while-held dd") == "1 unknown for 1"
    assert text(page, "#changed-since dd") == "1 unknown for 2"
    assert text(page, "#last-seen dd") == "Holds not recorded"
    assert "Not known in full" in text(page, "#holds")
    assert page.locator(".unchanged").count() == 0


def test_erased_content_is_shown_as_erased(db, loan, report):
    db.run("SELECT credence_erase('c', 'asked to')")
    page = report()
    assert "4 snapshots is gone. Reason: asked to" in text(page, "#erasure")
    assert "Erased. What was known" in text(page, "#decision-4")
    assert text(page, "#decisions tbody .tag") == "Held Unknown: erased Not held Unknown: erased"
    assert text(page, "#changed-since dd") == "unknown for 2"
    assert "No hold had been placed" not in text(page, "#holds")
    assert page.locator(".unchanged, .known").count() == 0


def test_it_says_how_far_the_bundle_verified(db, loan, report, tmp_path):
    digest = cases.save_digest(db, tmp_path)
    assert text(report(), "#verification h2") == "Verified, but not against a digest"
    assert text(report("--digest", digest), "#verification h2") == "Verified against a digest"
    db.freeze()
    assert text(report("--digest", digest), "#verification h2") == "Verified, but only in part against a digest"


def test_a_bundle_that_does_not_verify_replaces_the_report_with_a_warning(bundle, report):
    report(bundle=bundle)
    bundle.write_bytes(bundle.read_bytes().replace(b"underwriter-3", b"underwriter-4"))
    page = report(bundle=bundle, code=1)
    assert page.title().startswith("DID NOT VERIFY")
    assert text(page, "h1") == "This bundle did not verify"
    assert "First fault line " in text(page, "body")
    assert "52000" not in page.content()
    piped = credence("report", bundle, check=False)
    assert (piped.returncode, "DID NOT VERIFY" in piped.stdout, "does not verify" in piped.stderr) == (1, True, True)


def test_users_text_stays_text(db, report):
    case = db.add_case(HOSTILE)
    db.run("CREATE TABLE approvals (id text PRIMARY KEY, case_id text, meta jsonb, snapshot_id text)")
    db.run("SELECT credence_guard('approvals', on_hold => 'record')")
    db.freeze(case)
    db.run("SELECT credence_erase(%s, %s)", case, HOSTILE)
    db.one("SELECT credence_snapshot(%s::text, %s)", case, HOSTILE)
    db.claim(case, HOSTILE, "\u202e" + "x" * 5000, subject=HOSTILE)
    db.hold(case, HOSTILE, HOSTILE)
    for table, column in [("findings", "summary"), ("obligations", "description"), ("blockers", "reason")]:
        db.run(f"INSERT INTO ledger.{table} (case_id, {column}) VALUES (%s, %s)", case, HOSTILE)
    db.run("INSERT INTO approvals VALUES (%s, %s, %s)", HOSTILE, case, {HOSTILE: 1})
    db.claim(case, "later", 1, subject=HOSTILE)
    db.freeze(case)
    page = report(case=case)
    assert page.title() == f"Case {HOSTILE}"
    for part in [
        "h1",
        "#erasure",
        "#holds",
        "#timeline",
        ".oversight",
        ".known",
        ".unknowns",
        ".owed",
        ".agent",
        ".since",
    ]:
        assert HOSTILE in text(page, part), part
    assert page.locator("script, img, [onerror]").count() == 0
    assert "\u202e" not in page.content()
    for medium, width in [("screen", 1200), ("screen", 380), ("print", 690)]:
        page.emulate_media(media=medium)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_big_case_stays_within_the_stated_bounds(db, report):
    cases.guard_approvals(db)
    cases.add_claims(db, db.add_case(), 2000)
    for step in range(5):
        db.run("UPDATE ledger.claims SET value = to_jsonb(%s::int)", -step)
        cases.decide(db)
    page = report("--max-decisions", "2")
    assert (page.locator("#decisions tbody tr").count(), page.locator("article").count()) == (5, 2)
    assert "Only the latest 2" in text(page, "#decisions")
    assert page.locator("#decision-8 .known tbody tr").count() == 50
    assert "and 1950 more" in text(page, "#decision-8 .known")
    assert "and 1950 more" in text(page, "#decision-8 .since")
    assert len(page.content()) < 60_000
    assert report("--max-items", "2000").locator("#decision-8 .known tbody tr").count() == 2000


def test_it_prints_with_its_marks(loan, report):
    page = report()
    page.emulate_media(media="print")
    mark = page.locator("#decisions .tag.held")
    assert mark.is_visible()
    assert mark.evaluate("e => getComputedStyle(e).printColorAdjust") == "exact"
    # The number of pages depends on the fonts that are installed.
    assert 2 <= page.pdf(format="A4").count(b"/Type /Page\n") <= 6


def test_a_huge_text_is_whole_but_not_repeated_without_end(db, tmp_path):
    text = "word " * 1_200_000 + "HOWEVER"
    db.claim(db.add_case(), "contract", text)
    for step in range(6):
        db.run("SELECT ledger.decide('c', %s, 'pay')", str(step))
    credence("report", cases.export(db, tmp_path, "c"), "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert page.count(text) == 3 and "Only the latest 3 of these" in page
