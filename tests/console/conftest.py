"""A server that asks for passwords: two tenants who may hold their own cases, and a reviewer and two overseers."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from support import Server
from support.console import PASSWORD, approve, correct_income, open_loan, running, sign_in
from support.server import bindir_of
from support.waiting import PATIENCE_SECONDS

SET_UP = """
    CREATE EXTENSION credence_snapshots;
    SELECT credence_create_ledger();
    ALTER TABLE ledger.cases ADD COLUMN tenant name NOT NULL DEFAULT 'harbour', ENABLE ROW LEVEL SECURITY;
    CREATE POLICY tenant ON ledger.cases
        USING (tenant = current_user OR current_user IN ('reviewer', 'morning', 'evening'));
    CREATE TABLE approvals (
        id serial PRIMARY KEY, case_id text, outcome text, amount numeric, agent jsonb, scope jsonb, snapshot_id text);
    SELECT credence_guard('approvals', '{outcome, amount}'::text[],
        meta_column => 'agent', outcome_column => 'outcome', scope_column => 'scope', on_hold => 'record');
    SELECT credence_grant('harbour', 'reader'), credence_grant('summit', 'reader'),
        credence_grant('reviewer', 'reviewer'), credence_grant('morning', 'overseer'),
        credence_grant('evening', 'overseer');
    GRANT USAGE ON SCHEMA ledger TO harbour, summit, reviewer;
    GRANT SELECT ON ledger.cases TO harbour, summit, reviewer;
    GRANT SELECT, INSERT, UPDATE (released_at, released_by) ON ledger.holds TO harbour, summit, reviewer"""


@pytest.fixture(scope="package")
def server():
    server = Server(bindir_of()).initdb()
    (server.data / "pg_hba.conf").write_text("local all postgres,trusted trust\nlocal all all scram-sha-256\n")
    try:
        with server.start().connect() as admin:
            for role in ["harbour", "summit", "reviewer", "morning", "evening", "stranger", "trusted"]:
                admin.run(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
            admin.run("CREATE DATABASE model")
        with server.connect("model") as model:
            model.run(SET_UP)
        yield server
    finally:
        server.destroy()


@pytest.fixture
def db(server):
    """A superuser's connection to the database that the console serves."""
    with server.connect() as admin:
        admin.run("DROP DATABASE IF EXISTS loans WITH (FORCE)")
        admin.run("CREATE DATABASE loans TEMPLATE model STRATEGY file_copy")
    with server.connect("loans") as db:
        yield db


@pytest.fixture
def new_console(db):
    """Starts a console with these options, and gives its address."""
    command = ["credence-server", "console", "--listen", "127.0.0.1:0"]
    with ExitStack() as stack:
        yield lambda *options, **env: stack.enter_context(running(*command, *options, env=db.env | env))


@pytest.fixture
def console(new_console):
    return new_console()


@pytest.fixture
def new_page(browser):
    """Opens a browser with no cookies. An error of the script or of the content security policy fails the test."""
    expect.set_options(timeout=10_000)
    breaches = []
    with ExitStack() as stack:

        def open_page(address, **options):
            context = stack.enter_context(browser.new_context(base_url=address, **options))
            context.set_default_timeout(PATIENCE_SECONDS * 1000)
            context.on("console", lambda message: "Security Policy" in message.text and breaches.append(message.text))
            context.on("weberror", lambda error: breaches.append(str(error.error)))
            return context.new_page()

        yield open_page
    assert breaches == []


@pytest.fixture
def visit(console, new_page):
    """Follows a link to a page, and signs in on the way."""

    def visit(role, path="/", **options):
        page = new_page(console, **options)
        page.goto(path)
        sign_in(page, role)
        return page

    return visit


@pytest.fixture
def decision(db):
    """The address of a decision whose case has since changed."""
    open_loan(db, "loan-7")
    seq = approve(db, "loan-7")
    correct_income(db, "loan-7")
    return f"/decision?case=loan-7&seq={seq}"
