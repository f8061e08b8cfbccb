"""The console when things go wrong, on other kinds of database, and as the demo starts it."""

from support import ROOT, format_1, wait_until
from support.console import answer, approve, buttons, follow, hold, open_loan, review, running, shows, sign_in
from support.released import SET_FORMAT

ON_TRUST = ["credence-server", "console", "--listen=127.0.0.1:0", "--allow-unchecked-passwords"]


def test_a_lost_database_gives_a_clear_page_and_the_console_recovers(server, db, visit):
    open_loan(db, "loan-7")
    page = visit("harbour", "/case?case=loan-7")

    server.stop()
    try:
        hold(page, "While it was down")
        shows(page, "h1", "The database cannot be reached")
        shows(page, "[role=alert]", "may not have been saved")
        assert page.reload().status == 503
    finally:
        server.start()

    follow(page, "Try again")
    shows(page, "h1", "loan-7")
    assert page.get_by_label("Reason for").input_value() == "While it was down"
    hold(page, "Now it is up")
    assert server.connect("loans").column("SELECT reason FROM ledger.holds") == ["Now it is up"]


def test_a_malformed_link_gets_a_page_that_says_so(db, visit):
    open_loan(db, "c")
    approve(db, "c")
    page = visit("harbour")
    for status, paths in {
        400: ["/case", "/case?case=%00", "/decision?case=c&seq=x", "/correct?case=c&add=x", "/cases?filter=x"],
        404: [
            "/nowhere",
            "/case?case=",
            "/decision?case=c&seq=1",
            "/decision?case=c",
            "/proposal?case=c&seq=2",
            "/proposal?case=c&seq=9",
            "/compare?case=c&from=9",
        ],
    }.items():
        for path in paths:
            assert page.goto(path).status == status, path
            shows(page, "main", "Go to the home page")


def test_a_standby_has_neither_holds_nor_reviews(new_server, new_page):
    primary = new_server()
    db = primary.with_ledger()
    db.add_case()
    db.run("""CREATE TABLE approvals (id int PRIMARY KEY, case_id text, snapshot_id text);
              SELECT credence_guard('approvals'); INSERT INTO approvals VALUES (1, 'c')""")

    with running(*ON_TRUST, env=new_server(primary=primary).connect().env) as console:
        page = new_page(console)
        page.goto("/")
        sign_in(page, "postgres", "")
        page.goto("/decision?case=c&seq=2")
        shows(page, "#standing", "still stands")
        shows(page, "#review", "read-only copy")
        assert buttons(page) == []


def test_a_database_of_format_1_is_served_once_it_is_upgraded(empty, new_page):
    with running(*ON_TRUST, env=format_1.restore(empty).env) as console:
        page = new_page(console)
        page.goto("/")
        sign_in(page, "postgres", "")
        shows(page, "[role=alert]", "credence_set_format(3)")

        empty.run(SET_FORMAT)

        sign_in(page, "postgres", "")
        page.goto("/decision?case=loan-7&seq=5")
        shows(page, "#standing", "still stands")
        review(page, "Overturn")
        shows(page, "#standing", "was overturned")
        hold(page, "To be checked")
        assert empty.column("SELECT reason FROM ledger.holds WHERE case_id = 'loan-7'") == ["To be checked"]


def test_a_database_without_the_extension_is_named_as_the_cause(empty, new_page):
    with running(*ON_TRUST, env=empty.env) as console:
        page = new_page(console)
        page.goto("/")
        sign_in(page, "postgres", "")
        shows(page, "[role=alert]", "does not have the extension")


def test_the_demo_has_an_agent_that_asks_and_acts_on_the_answer(new_server, new_page):
    server = new_server()
    db = server.connect()
    demo = 'source "$0/scripts/lib/book.sh"; PATH="$1:$PATH"; load_book 150; serve_book 127.0.0.1:0'
    with running("bash", "-c", demo, ROOT, server.bindir, env=db.env) as console:
        page = new_page(console)
        page.goto("/")
        sign_in(page, "overseer", "overseer")
        page.locator("#queue li a").first.click()
        hold(page, "To be checked")
        review(page, "Overturn")
        shows(page, "#standing", "was overturned")

        wait_until(lambda: page.goto("/queue?kind=proposals&sort=newest") and "loan-151" in page.inner_text("#queue"))
        follow(page, "loan-151")
        page.get_by_label("amount").fill("250,000")
        answer(page, "Approve")
        db = server.connect()
        assert wait_until(lambda: db.column("SELECT amount FROM loan_decisions WHERE id = 151")) == [250000]


def test_a_case_id_that_is_not_text_may_be_spelled_otherwise(empty, new_page):
    case = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    empty.run(f"""CREATE EXTENSION credence_snapshots;
        CREATE TABLE loans (case_id uuid PRIMARY KEY); INSERT INTO loans VALUES ('{case}');
        CREATE TABLE facts (case_id uuid, ref text, subject text, key text, value jsonb, status text);
        SELECT credence_bind('cases', 'loans'), credence_bind('claims', 'facts')""")
    empty.freeze(case)
    with running(*ON_TRUST, env=empty.env) as console:
        page = new_page(console)
        page.goto(f"/compare?case={case.upper()}")
        sign_in(page, "postgres", "")
        shows(page, "#changes", "From no. 1 to now")
