"""Who gets in, for how long, and which forms are accepted."""

import select
import socket
import socketserver
import ssl
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from support import run
from support.console import PASSWORD, approve, hold, open_loan, press, reviews, shows, sign_in
from support.waiting import in_background, wait_until


@pytest.mark.parametrize(
    ("role", "password", "words"),
    [
        ("harbour", "wrong", "did not accept this role and password"),
        ("nobody", PASSWORD, "did not accept this role and password"),
        ("stranger", PASSWORD, "no access to cases yet"),
        ("trusted", PASSWORD, "without checking a password"),
        ("postgres", "anything", "without checking a password"),
    ],
)
def test_a_refused_sign_in_says_why_and_opens_nothing(console, new_page, role, password, words):
    page = new_page(console)
    page.goto("/")
    sign_in(page, role, password)
    shows(page, "[role=alert]", words)
    page.goto("/cases")
    shows(page, "h1", "Sign in")


def test_guessing_is_slowed_but_does_not_lock_out_a_browser_that_is_known(console, visit, new_page):
    known, guesser = visit("harbour"), new_page(console)
    press(known, "Sign out")
    guesser.goto("/")
    for guess in range(5):
        sign_in(guesser, "harbour", f"guess {guess}")
        shows(guesser, "[role=alert]", "did not accept")

    sign_in(guesser, "harbour")

    shows(guesser, "[role=alert]", "too many wrong passwords")
    for page, role in [(known, "harbour"), (guesser, "summit")]:
        sign_in(page, role)
        shows(page, "h1", "What needs you")


def test_guessing_one_password_for_many_roles_is_slowed(console, new_page):
    page = new_page(console)
    page.goto("/")
    form = {"csrf_token": page.locator("[name=csrf_token]").input_value(), "password": "guess"}
    statuses = (page.request.post("/sign-in", form=form | {"role": f"role {n}"}).status for n in range(500))
    assert 429 in statuses


def test_the_consoles_own_password_signs_nobody_in(new_console, new_page):
    page = new_page(new_console("--database", f"user=harbour password='{PASSWORD}'"))
    page.goto("/")
    sign_in(page, "harbour", "wrong")
    shows(page, "[role=alert]", "did not accept")


def test_unchecked_passwords_are_allowed_by_a_flag_and_only_on_loopback(db, new_console, new_page):
    page = new_page(new_console("--allow-unchecked-passwords"))
    page.goto("/")
    sign_in(page, "postgres", "")
    shows(page, "h1", "What needs you")

    for option, words in [("--listen=0.0.0.0:0", "needs a loopback address"), ("--behind-tls-proxy", "cannot be used")]:
        done = run("credence-server", "console", "--allow-unchecked-passwords", option, env=db.env, check=False)
        assert done.returncode != 0 and words in done.stderr
    assert "[default: 127.0.0.1:8432]" in run("credence-server", "console", "--help").stdout


def test_a_local_console_answers_to_no_other_host_name(console, new_page):
    assert new_page(console).request.get("/sign-in", headers={"Host": "other.example"}).status == 421


def test_a_sign_in_leads_only_to_the_consoles_own_pages(console, new_page):
    page = new_page(console)
    page.goto("/sign-in?next=//localhost/cases")
    sign_in(page, "harbour")
    assert page.url == f"{console}/"


@pytest.mark.parametrize("limit", ["--idle-timeout", "--sign-in-lifetime"])
def test_a_sign_in_expires(new_console, new_page, limit):
    page = new_page(new_console(limit, "3s"))
    page.goto("/")
    sign_in(page, "harbour")
    if limit == "--idle-timeout":
        page.wait_for_timeout(3100)
        page.goto("/cases")
    else:
        wait_until(lambda: "/sign-in" in page.goto("/cases").url)
    shows(page, "[role=alert]", "Your sign-in has ended")


def test_signing_out_ends_the_sign_in_and_a_form_left_open_is_not_saved(db, visit):
    open_loan(db, "c")
    page = visit("harbour", "/case?case=c")
    cookies, other_tab = page.context.cookies(), page.context.new_page()
    assert all(cookie["httpOnly"] and cookie["sameSite"] == "Lax" for cookie in cookies)
    other_tab.goto("/")
    press(other_tab, "Sign out")
    page.context.add_cookies(cookies)

    hold(page, "Too late")

    shows(page, "[role=alert]", "the form was not saved")
    assert db.column("SELECT reason FROM ledger.holds") == []
    sign_in(page, "harbour")
    shows(page, "h1", "c")
    assert page.get_by_label("Reason for").input_value() == "Too late"


def test_a_new_password_ends_the_sign_in(db, visit):
    page = visit("summit")
    db.run("ALTER ROLE summit PASSWORD 'another'")
    try:
        page.reload()
    finally:
        db.run(f"ALTER ROLE summit PASSWORD '{PASSWORD}'")
    shows(page, "[role=alert]", "Your sign-in has ended")


def test_a_form_needs_the_token_of_its_own_sign_in(db, visit):
    open_loan(db, "c")
    path = f"/decision?case=c&seq={approve(db, 'c')}"
    page, other = visit("reviewer", path), visit("reviewer", path)
    own, theirs = (one.locator("[name=csrf_token]").first.input_value() for one in [page, other])
    fields = {"reason": "x", "verdict": "upheld", "read": db.one("SELECT credence_current_hash('c')"), "seen": 2}
    fields |= {"role": "reviewer", "password": PASSWORD, "page": path}

    for address, action in [("/save", "hold"), ("/save", "review"), ("/sign-out", ""), ("/sign-in", "")]:
        for token, site in [("", "same-origin"), (theirs, "same-origin"), (own, "cross-site")]:
            form = fields | {"action": action, "csrf_token": token}
            assert page.request.post(address, form=form, headers={"Sec-Fetch-Site": site}).status == 403
    assert reviews(db) == db.rows("SELECT FROM ledger.holds") == []

    assert page.request.post("/save", form=fields | {"action": "review", "csrf_token": own}).ok
    assert reviews(db) == [("reviewer", "upheld", None)]


@pytest.fixture
def proxied(new_console, tmp_path):
    """The HTTPS address of a console behind a proxy that only takes the TLS off."""
    console = urlsplit(new_console("--behind-tls-proxy"))
    certify = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    run(*certify, "-subj", "/CN=localhost", "-keyout", "key.pem", "-out", "certificate.pem", cwd=tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "certificate.pem", tmp_path / "key.pem")

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with (
                suppress(OSError),
                tls.wrap_socket(self.request, server_side=True) as outer,
                socket.create_connection((console.hostname, console.port)) as inner,
            ):
                while True:
                    [source, *_], _, _ = select.select([outer, inner], [], [])
                    if not (data := source.recv(1 << 16)):
                        return
                    (inner if source is outer else outer).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.daemon_threads = True
        in_background(proxy.serve_forever)
        yield f"https://localhost:{proxy.server_address[1]}"
        proxy.shutdown()


def test_behind_a_tls_proxy_cookies_are_for_https_only(db, proxied, new_page):
    open_loan(db, "c")
    page = new_page(proxied, ignore_https_errors=True)
    page.goto("/case?case=c")
    sign_in(page, "harbour")
    hold(page, "Over TLS")

    assert page.url == f"{proxied}/case?case=c"
    assert db.column("SELECT reason FROM ledger.holds") == ["Over TLS"]
    assert [cookie["secure"] and cookie["name"].startswith("__Host-") for cookie in page.context.cookies()] == [
        True
    ] * 2
    assert page.request.get("/sign-in", headers={"Host": "credence.bank.example"}).ok
