"""The console's connections: through a pooler, to several addresses, during maintenance, and when a page is left."""

import socket
from urllib.parse import urlsplit

import pytest

from support import run
from support.console import PASSWORD, follow, open_loan, shows, sign_in
from support.pooler import pgbouncer
from support.server import free_port
from support.waiting import wait_until

RUNNING = "SELECT count(*) FROM pg_stat_activity WHERE usename = 'harbour' AND wait_event_type = 'Lock'"


@pytest.mark.parametrize("forced", [f"user=morning password='{PASSWORD}'", ""], ids=["forced", "own"])
def test_a_pooler_must_not_force_one_user(server, new_console, new_page, forced):
    with pgbouncer(server, f"loans = host={server.directory} {forced}", {"harbour": PASSWORD}, "scram-sha-256") as port:
        page = new_page(new_console("--database", f"port={port}"))
        page.goto("/")
        sign_in(page, "harbour", "wrong")
        shows(page, "[role=alert]", "did not accept this role and password")
        sign_in(page, "harbour")
        shows(page, "main", "under another role" if forced else "What needs you")


def test_a_page_that_is_left_stops_its_query_and_keeps_within_the_limit(db, new_console, new_page):
    open_loan(db, "c")
    console = new_console("--max-connections", "2")
    page = new_page(console)
    page.goto("/")
    sign_in(page, "harbour")
    cookies = "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in page.context.cookies())
    request = f"GET /case?case=c HTTP/1.1\r\nHost: localhost\r\nCookie: {cookies}\r\n\r\n".encode()
    db.run("ALTER ROLE harbour IN DATABASE loans SET statement_timeout = '1h'")

    with db.connect() as locker, locker.transaction():
        locker.run("LOCK ledger.claims")
        for _ in range(4):
            with socket.create_connection(("127.0.0.1", urlsplit(console).port)) as browser:
                browser.sendall(request)
                assert wait_until(lambda: db.one(RUNNING)) == 1
            wait_until(lambda: db.one(RUNNING) == 0)
    assert page.goto("/case?case=c").ok


@pytest.mark.parametrize("addresses", [["127.0.0.1", "127.0.0.2"], ["127.0.0.2", "127.0.0.1"]])
def test_a_host_with_an_address_that_refuses_lets_people_in(new_server, new_console, new_page, tmp_path, addresses):
    server = new_server(listen_addresses="127.0.0.1", port=free_port())
    with server.with_ledger() as db:
        db.run(f"CREATE ROLE harbour LOGIN PASSWORD '{PASSWORD}'; SELECT credence_grant('harbour', 'reader')")
        (server.data / "pg_hba.conf").write_text("local all all trust\nhost all all 127.0.0.0/8 scram-sha-256\n")
    server.stop(), server.start()
    (tmp_path / "hosts").write_text("".join(f"{address} db.test\n" for address in addresses))
    resolver = {"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_HOSTS": str(tmp_path / "hosts")}
    found = run("python3", "-c", "import socket; print(socket.getaddrinfo('db.test', 1))", env=resolver).stdout
    assert all(address in found for address in addresses)

    page = new_page(
        new_console("--database", f"host=db.test port={server.address['port']} dbname=postgres", **resolver)
    )
    page.goto("/")
    sign_in(page, "harbour", "wrong")
    shows(page, "[role=alert]", "did not accept")
    sign_in(page, "harbour")
    shows(page, "h1", "What needs you")


@pytest.mark.parametrize(
    ("close", "reopen"),
    [
        ("ALTER DATABASE loans ALLOW_CONNECTIONS false", "ALTER DATABASE loans ALLOW_CONNECTIONS true"),
        ("REVOKE CONNECT ON DATABASE loans FROM PUBLIC", "GRANT CONNECT ON DATABASE loans TO PUBLIC"),
        ("ALTER ROLE harbour NOLOGIN", "ALTER ROLE harbour LOGIN"),
        ("ALTER ROLE harbour CONNECTION LIMIT 0", "ALTER ROLE harbour CONNECTION LIMIT -1"),
    ],
)
def test_maintenance_is_no_wrong_password_and_signs_nobody_out(server, console, visit, new_page, close, reopen):
    page, newcomer = visit("harbour"), new_page(console)
    newcomer.goto("/")
    with server.connect() as admin:
        admin.run(close)
        try:
            assert page.reload().status == 503
            sign_in(newcomer, "harbour")
        finally:
            admin.run(reopen)
    assert "password" not in newcomer.get_by_role("alert").inner_text()
    follow(page, "Try again")
    shows(page, "h1", "What needs you")
