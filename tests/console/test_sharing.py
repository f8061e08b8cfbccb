"""Two people work on one queue."""

import re

from support.console import (
    PASSWORD,
    answers,
    approve,
    ask,
    correct_income,
    fill_in,
    follow,
    open_loan,
    press,
    reviews,
    shows,
    sign_in,
    typed,
)
from support.record import assert_all_verify


def queue_up(db, reviews, proposals=0):
    for n in range(reviews):
        open_loan(db, f"loan-{n}", title=f"Home {n}")
        approve(db, f"loan-{n}", "declined" if n % 3 == 0 else "approved")
        correct_income(db, f"loan-{n}")
    for n in range(proposals):
        open_loan(db, f"request-{n}")
        ask(db, f"request-{n}", {"amount": 1000 + n})


def case_of(page):
    found = re.search("(?:decision|proposal)\\?case=([^&]+)", page.url)
    return found and found[1]


def listed(page):
    return [text.split(" · ")[0] for text in page.locator("#queue .rows a").all_inner_texts()]


def test_two_people_empty_one_queue_through_an_outage_and_an_ended_sign_in(server, db, visit, tmp_path):
    queue_up(db, reviews=9, proposals=5)
    pages, notes, turn = {role: visit(role) for role in ["morning", "evening"]}, {}, 0
    for page in pages.values():
        follow(page, "Start on the next free item")

    while working := {role: page for role, page in pages.items() if case_of(page)}:
        turn += 1
        for role, page in working.items():
            assert case_of(page) not in notes
            notes[case_of(page)] = (role, f"{role} in turn {turn}:\n" + "a long note " * 50 + "ends.")
            fill_in(page, "Approve" if "/proposal" in page.url else "Uphold", notes[case_of(page)][1])
        before = {role: (case_of(page), typed(page)) for role, page in working.items()}

        if turn == 2:
            server.stop()
            try:
                for page in working.values():
                    press(page, "Save and next")
                    shows(page, "#unsent", "a long note")
            finally:
                server.start()
            db = server.connect("loans")
            for page in working.values():
                follow(page, "Try again")
        if turn == 4:
            db.run("ALTER ROLE evening PASSWORD 'another'")
            try:
                press(pages["evening"], "Save and next")
            finally:
                db.run(f"ALTER ROLE evening PASSWORD '{PASSWORD}'")
            sign_in(pages["evening"], "evening")
        assert {role: (case_of(page), typed(page)) for role, page in working.items()} == before

        for page in working.values():
            press(page, "Save and next")
            shows(page, "[role=status]", "is saved")

    assert turn == 7 and all(case.startswith("request") for case in list(notes)[:5])
    saved = [(row[0], row[-1]) for row in reviews(db) + answers(db)]
    assert saved == [notes[case] for case in sorted(notes)] and len(saved) == 14
    shows(pages["evening"], "main", "No other item in this list is free", "Nothing is waiting")
    assert_all_verify(db, tmp_path, "loan-0")


def test_who_has_an_item_open_is_shown_until_they_sign_out(db, visit):
    queue_up(db, reviews=2)
    first, second = visit("morning", "/next"), visit("evening", "/queue")
    assert ["morning has this open" in row for row in second.locator(".rows > li").all_inner_texts()] == [True, False]
    second.clock.install()
    follow(second, "loan-0")
    shows(second, "#colleagues", "morning has this open")

    press(first, "Sign out")
    second.clock.run_for(11_000)

    second.locator("#colleagues").wait_for(state="hidden")


def test_two_browsers_with_one_role_get_different_items(db, visit):
    queue_up(db, reviews=2)
    assert [case_of(visit("morning", "/next")) for _ in range(3)] == ["loan-0", "loan-1", None]


def test_what_was_skipped_comes_last_and_a_reader_takes_nothing(db, visit):
    queue_up(db, reviews=3)
    visit("harbour", "/decision?case=loan-0&seq=2")
    page, order = visit("morning", "/next"), []
    for _ in range(4):
        order.append(case_of(page))
        follow(page, "Skip this one")
    assert order == ["loan-0", "loan-1", "loan-2", "loan-0"]


def test_a_decision_that_stays_unknown_after_it_is_upheld_is_not_handed_out_again(db, visit):
    queue_up(db, reviews=1)
    db.run("SELECT credence_unbind('findings')")
    page = visit("morning", "/next")
    fill_in(page, "Uphold")
    press(page, "Save and next")
    shows(page, "#queue", "Already upheld")
    assert case_of(visit("evening", "/next")) is None


def test_paging_skips_nothing_as_the_list_shrinks(db, visit):
    queue_up(db, reviews=30)
    page = visit("morning", "/queue")
    assert listed(page) == [f"loan-{n}" for n in range(25)]
    db.run("SELECT credence_review('loan-' || n, 2, 'overturned') FROM generate_series(0, 24, 2) AS n")
    page.goto(page.get_by_role("link", name="Next", exact=True).get_attribute("href"))
    assert listed(page) == [f"loan-{n}" for n in range(25, 30)]


def test_the_queue_is_sorted_and_filtered_and_save_and_next_keeps_to_that(db, visit):
    queue_up(db, reviews=5, proposals=1)
    db.run("""UPDATE credence.decision_facts SET decided_at = now() - interval '8 days', model = 'screener-1'
              WHERE case_id = 'loan-2'""")
    page = visit("morning", "/queue")
    shows(page, "#queue", "loan-2 · Home 2", "8 days ago")
    for choices, expected in [
        ({}, ["request-0", "loan-2", "loan-0", "loan-1", "loan-3", "loan-4"]),
        ({"Order": "Newest first", "Show": "Decisions"}, ["loan-4", "loan-3", "loan-1", "loan-0", "loan-2"]),
        ({"Order": "By outcome"}, ["request-0", "loan-2", "loan-1", "loan-4", "loan-0", "loan-3"]),
        ({"Order": "By model", "Age": "Over a day"}, ["loan-2"]),
        ({"Model": "(not recorded)"}, ["request-0"]),
        ({"Model": "underwriter-2", "Outcome": "declined", "Age": "Under a day"}, ["loan-0", "loan-3"]),
    ]:
        page.goto("/queue")
        for label, option in choices.items():
            page.get_by_label(label, exact=True).select_option(label=option)
        press(page, "Apply")
        assert listed(page) == expected, choices

    follow(page, "loan-0")
    fill_in(page, "Uphold")
    press(page, "Save and next")
    assert case_of(page) == "loan-3"
