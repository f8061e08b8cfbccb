"""What a person types is not lost, and is not saved twice."""

import select
import socket
import socketserver
import threading
from contextlib import suppress

import pytest

from support.console import answers, ask, fill_in, follow, hold, press, review, reviews, shows, sign_in, typed
from support.waiting import in_background

NOTE = "Line one\n\n<two> & " + "more " * 400 + "HOWEVER it ends here."


@pytest.fixture(params=[True, False], ids=["script", "no script"])
def page(decision, visit, request):
    return visit("morning", decision, java_script_enabled=request.param)


def test_a_hold_and_a_release_keep_the_verdict_and_the_note(db, page):
    fill_in(page, "Overturn", NOTE)
    hold(page, "Line one\nand two")
    assert (typed(page), page.get_by_label("Reason for").input_value()) == (("overturned", NOTE), "")
    assert page.locator("#since-shown").count() == 0
    page.get_by_label("Reason for").fill("Half a thought")
    press(page, "Release this hold")
    press(page, "Save the review")

    assert reviews(db) == [("morning", "overturned", NOTE)]
    assert db.column("SELECT reason FROM ledger.holds") == ["Line one\nand two"]
    assert (typed(page), page.get_by_label("Reason for").input_value()) == ((None, ""), "Half a thought")


def test_what_changed_while_a_hold_was_placed_is_pointed_out(db, page):
    db.claim("loan-7", "debts", 99000)
    hold(page, "To be checked")
    shows(page, "#since-shown", "99000")


def test_a_note_outlives_the_sign_in(db, page):
    fill_in(page, "Uphold", NOTE)
    other_tab = page.context.new_page()
    other_tab.goto("/")
    press(other_tab, "Sign out")
    press(page, "Save the review")
    sign_in(page, "morning")
    assert typed(page) == ("upheld", NOTE) and reviews(db) == []


def test_a_note_is_neither_saved_nor_shown_under_another_role(db, page):
    fill_in(page, "Uphold", NOTE)
    other_tab = page.context.new_page()
    other_tab.goto("/sign-in")
    sign_in(other_tab, "evening")
    press(page, "Save the review")
    sign_in(page, "evening")
    assert "HOWEVER" not in page.content() and typed(page) == (None, "") and reviews(db) == []


def test_tabs_do_not_disturb_each_other(db, decision, page):
    second = page.context.new_page()
    second.goto(decision)
    fill_in(second, "Overturn", "In the second tab")
    db.claim("loan-7", "debts", 99000)
    review(page, "Uphold", NOTE)
    press(second, "Save the review")
    page.reload()
    assert (typed(page), typed(second)) == (("upheld", NOTE), ("overturned", "In the second tab"))

    second.goto("/sign-in")
    sign_in(second, "morning")
    press(page, "Save the review")
    assert reviews(db) == [("morning", "upheld", NOTE)]


def test_a_note_on_a_decision_that_was_superseded_is_still_shown(db, page):
    db.run("UPDATE approvals SET outcome = 'declined'")
    review(page, "Overturn", NOTE)
    shows(page, "[role=alert]", "has been replaced")
    shows(page, "#unsent", "overturned", "HOWEVER it ends here.")


def test_a_note_that_was_never_sent_outlives_a_reload_and_back_until_it_is_saved(db, decision, visit):
    page = visit("morning", decision)
    fill_in(page, "Overturn", NOTE)
    page.reload()
    follow(page, "The case as it is now")
    page.go_back()
    assert typed(page) == ("overturned", NOTE)

    press(page, "Save and next")
    page.go_back()
    assert typed(page) == (None, "") and len(reviews(db)) == 1


@pytest.mark.parametrize(
    "move", ["UPDATE approvals SET amount = 1", "INSERT INTO ledger.blockers VALUES ('loan-7', 'Audit')"]
)
def test_a_verdict_is_not_moved_onto_other_facts_unnoticed(db, decision, visit, move):
    reloaded, held = visit("morning", decision), visit("evening", decision)
    fill_in(reloaded, "Uphold"), fill_in(held, "Uphold")
    db.run(move)

    reloaded.reload()
    press(reloaded, "Save the review")
    hold(held, "To be checked")

    assert reviews(db) == []
    for page in reloaded, held:
        shows(page, "#amended, #since-shown", "while you had the page open")
    press(held, "Save the review")
    held.go_back()
    assert len(reviews(db)) == 1 and typed(held) == (None, "") and held.locator(".notice").count() == 0


def test_a_hold_that_was_released_is_placed_again_by_the_same_form(db, decision, visit):
    page = visit("morning", decision)
    with page.expect_request("/save") as sent:
        hold(page, "Fraud check")
    db.run("UPDATE ledger.holds SET released_at = now(), released_by = 'colleague'")
    page.request.post("/save", form=sent.value.post_data_json)
    assert db.one("SELECT held FROM credence_reports.cases")


def test_a_note_that_is_too_long_is_refused_and_kept(db, decision, visit):
    page, note = visit("morning", decision), "é " * 200_000
    review(page, "Uphold", note)
    shows(page, "main", "too long")
    page.go_back()
    assert typed(page) == ("upheld", note)


def test_a_form_whose_answer_never_reached_the_browser_is_saved_once(db, decision, visit):
    page = visit("morning", decision)
    page.route("/save", lambda route: (route.fetch(), route.abort()), times=1)
    fill_in(page, "Uphold", NOTE)
    with page.expect_event("requestfailed"):
        page.get_by_role("button", name="Save the review").click()
    page.wait_for_url("chrome-error://*/")

    db.claim("loan-7", "debts", 99000)
    page.goto(decision)
    press(page, "Save the review")

    shows(page, "[role=status]", "is saved, once")
    assert reviews(db) == [("morning", "upheld", NOTE)]


@pytest.fixture
def unreliable(server):
    """The port of a relay to the server, and an event. While that is set, the answer to the next COMMIT is lost."""
    loses_answer = threading.Event()

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.socket(socket.AF_UNIX) as inner:
                inner.connect(f"{server.directory}/.s.PGSQL.{server.address['port']}")
                while data := (source := select.select([self.request, inner], [], [])[0][0]).recv(1 << 16):
                    if source is inner and b"COMMIT\0" in data and loses_answer.is_set():
                        return loses_answer.clear()
                    (self.request if source is inner else inner).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        in_background(relay.serve_forever)
        yield relay.server_address[1], loses_answer
        relay.shutdown()


@pytest.mark.parametrize("action", ["review", "answer", "correct", "hold"])
def test_a_form_whose_commit_was_not_confirmed_is_found_saved_and_not_saved_again(
    db, decision, unreliable, new_console, new_page, action
):
    path = {"answer": ask(db, "loan-7"), "correct": "/correct?case=loan-7&add=unknown"}.get(action, decision)
    page = new_page(new_console("--database", f"host=127.0.0.1 port={unreliable[0]}"))
    page.goto(path)
    sign_in(page, "morning")
    for field in page.locator("textarea").all():
        field.fill("Once")
    for choice in page.get_by_role("radio").all():
        choice.check()
    unreliable[1].set()

    with page.expect_request("/save") as sent, page.expect_navigation():
        page.locator(f"button[value={action}]").click()

    assert not unreliable[1].is_set() and page.get_by_role("status").count() == 1
    events = db.column("SELECT event FROM credence.events WHERE actor = 'morning' AND event NOT LIKE 'snapshot.%'")
    db.claim("loan-7", "debts", 99000)
    before = db.one("SELECT count(*) FROM credence.events")
    again = page.request.post("/save", form=sent.value.post_data_json)
    assert 'role="status"' in again.text() and db.one("SELECT count(*) FROM credence.events") == before
    assert len(events) == 1 and len(answers(db)) == (action == "answer")
