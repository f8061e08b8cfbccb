"""Fixtures of the client tests. They run under `scripts/test` or `scripts/dev pytest`, which start the server."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import Browser, sync_playwright

pytest.register_assert_rewrite("support")

from support import Client, Server  # noqa: E402
from support.server import bindir_of, built_with, system_version  # noqa: E402

# scripts/test-packages and scripts/test-upgrade run these.
collect_ignore = ["packages", "releases"]

# What leans on the parts of PostgreSQL that change between versions: the catalog, triggers, the planner, roles,
# snapshots, memory, and the programs for backups and replication. The manual's SQL touches everything else once.
EACH_VERSION = (
    "agents/test_cost.py",
    "approvals/test_races.py",
    "approvals/test_terms.py",
    "audit/test_ages.py",
    "audit/test_no_false_alarm.py",
    "audit/test_table_history.py",
    "bindings/",
    "catalog/",
    "console/test_at_once.py",
    "console/test_long_histories.py",
    "decisions/test_changing_rows.py",
    "decisions/test_columns.py",
    "decisions/test_gate.py",
    "decisions/test_guard",
    "decisions/test_keys.py",
    "decisions/test_many_rows.py",
    "decisions/test_races.py",
    "decisions/test_reads.py",
    "decisions/test_tables.py",
    "decisions/test_ways.py",
    "docs/test_examples.py",
    "freeze/",
    "limits/test_cancelling.py",
    "limits/test_memory.py",
    "migration/",
    "operations/",
    "record/test_holds.py",
    "rights/",
    "sweeps/test_routes.py",
    "sweeps/test_tracking.py",
    "views/test_cost.py",
    "views/test_tenancy.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    tests = Path(__file__).parent
    assert [name for name in EACH_VERSION if not any(tests.glob(f"{name}*"))] == []
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(EACH_VERSION):
            item.add_marker("each_version")


def unique(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


@contextmanager
def database(admin: Client, options: str = "", template: str = "template0", encoding: str = "UTF8") -> Iterator[Client]:
    name = unique("test")
    # The checkpoints of file_copy cost less than the log of wal_log, since these servers never sync.
    admin.run(f"CREATE DATABASE {name} TEMPLATE {template} ENCODING '{encoding}' STRATEGY file_copy {options}")
    try:
        with Client(name) as client:
            yield client
    finally:
        admin.run(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def template_after(admin: Client, sql: str, template: str = "template0") -> Iterator[str]:
    with database(admin, template=template) as client:
        client.run(sql)
        client.close()
        yield client.name


@pytest.fixture(scope="session", autouse=True)
def server_of_this_worker() -> Iterator[None]:
    """Roles, commits and old snapshots reach across databases, so tests that run side by side cannot share a server."""
    with ExitStack() as stack:
        if os.environ.get("PYTEST_XDIST_WORKER", "gw0") != "gw0":
            server = Server(bindir_of(), max_prepared_transactions=8)
            stack.callback(server.destroy)
            os.environ["PGHOST"] = str(server.initdb().start().directory)
        yield


@pytest.fixture(scope="session")
def admin() -> Iterator[Client]:
    """A superuser's connection to the database `postgres`."""
    if "PGHOST" not in os.environ:
        pytest.exit("no server is named: run scripts/test, or scripts/dev pytest", returncode=2)
    with Client("postgres") as client:
        yield client


@pytest.fixture(scope="session")
def bare_template(admin: Client) -> Iterator[str]:
    with template_after(admin, "CREATE EXTENSION credence_snapshots") as name:
        yield name


@pytest.fixture(scope="session")
def ledger_template(admin: Client, bare_template: str) -> Iterator[str]:
    with template_after(admin, "SELECT credence_create_ledger()", bare_template) as name:
        yield name


@pytest.fixture
def new_role(admin: Client) -> Iterator[Callable[..., str]]:
    """Makes ordinary login roles: `new_role()`, or `new_role("BYPASSRLS")`."""
    roles: list[str] = []

    def create(options: str = "") -> str:
        name = unique("role")
        admin.run(f"CREATE ROLE {name} LOGIN {options}")
        roles.append(name)
        return name

    yield create
    for role in reversed(roles):
        admin.run(f"DROP ROLE IF EXISTS {role}")


@pytest.fixture
def new_database(admin: Client, new_role: object) -> Iterator[Callable[..., Client]]:
    """Makes databases. It asks for `new_role` so that they are dropped before the roles that own things in them."""
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(database(admin, *args, **options))


@pytest.fixture
def empty(new_database: Callable[..., Client]) -> Client:
    """A database without the extension."""
    return new_database()


@pytest.fixture
def bare(new_database: Callable[..., Client], bare_template: str) -> Client:
    """A database with the extension and no ledger."""
    return new_database(template=bare_template)


@pytest.fixture
def db(new_database: Callable[..., Client], ledger_template: str) -> Client:
    """A database with the extension and the ready-made ledger."""
    return new_database(template=ledger_template)


@pytest.fixture
def new_server() -> Iterator[Callable[..., Server]]:
    """Starts further servers: of the version under test, of another, from `bindir`, or as a standby of `primary`."""
    with ExitStack() as stack:

        def start(
            version: int | None = None, bindir: Path | None = None, primary: Server | None = None, **settings: str | int
        ) -> Server:
            server = Server(bindir or bindir_of(version), **settings)
            stack.callback(server.destroy)
            return (server.follow(primary) if primary else server.initdb()).start()

        yield start


@pytest.fixture
def icu(new_server: Callable[..., Server]) -> Client:
    """A database that sorts as English does; on the system's PostgreSQL, if the one under test has no ICU."""
    server = new_server(None if built_with("icu") else system_version())
    server.connect().run("CREATE DATABASE icu TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'")
    return server.connect("icu")


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*quiet, "--disable-sync", "--no-first-run"])
