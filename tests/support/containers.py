"""Building images with buildah and running them with podman, both of which scripts/test-packages sets up."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from playwright.sync_api import Browser

from support.console import PASSWORD, shows, sign_in
from support.manual import faults
from support.programs import ROOT, run
from support.waiting import wait_until

IMAGE = "localhost/credence_snapshots"
TRIXIE = {"BASE": "localhost/debian:trixie", "BUILDER": "localhost/rust:trixie"}
WITH_PASSWORD = f"--env=POSTGRES_PASSWORD={PASSWORD}"
CREATE_LEDGER = "CREATE EXTENSION credence_snapshots; SELECT credence_create_ledger()"


def podman(*arguments: str | Path, **options: Any) -> str:
    return run("podman", *arguments, **options).stdout.strip()


def build(*options: str | Path, context: Path = ROOT, **arguments: str) -> None:
    given = (f"--build-arg={name}={value}" for name, value in arguments.items())
    run("buildah", "build", "--layers", "--network=host", *given, *options, context)


class Container(NamedTuple):
    name: str

    def run(self, *command: str | Path, user: str = "postgres", **options: Any) -> subprocess.CompletedProcess[str]:
        options.setdefault("input", "")
        return run("podman", "exec", "--interactive", "--user", user, self.name, *command, **options)

    def sql(self, script: str, *options: str) -> str:
        return self.run("psql", "-XqAt", "--set=ON_ERROR_STOP=1", *options, input=script).stdout.strip()

    def logs(self) -> str:
        done = run("podman", "logs", self.name)
        return done.stdout + done.stderr

    def is_running(self) -> bool:
        return podman("inspect", "--format={{.State.Running}}", self.name) == "true"

    def ready(self) -> "Container":
        """Waits until its PostgreSQL takes connections."""
        wait_until(lambda: not self.run("pg_isready", "-h127.0.0.1", check=False).returncode or not self.is_running())
        assert self.is_running(), self.logs()
        return self

    def refusal(self) -> str:
        """Waits for it to fail, and gives what it printed."""
        assert podman("wait", self.name) != "0"
        return self.logs()

    def port(self, number: int) -> int:
        return int(podman("port", self.name, str(number)).rpartition(":")[2])


@contextmanager
def container(*arguments: str | Path) -> Iterator[Container]:
    name = podman("run", "--detach", *arguments)
    try:
        yield Container(name)
    finally:
        podman("rm", "--force", "--volumes", "--time=0", name)


@contextmanager
def volume() -> Iterator[str]:
    name = podman("volume", "create")
    try:
        yield name
    finally:
        podman("volume", "rm", name)


def assert_runs_the_readme(database: Container, *options: str) -> None:
    psql = ["podman", "exec", "--interactive", "--user=postgres", database.name, "psql", *options]
    assert faults((ROOT / "README.md").read_text(), psql) == []


def assert_opens_the_console(browser: Browser, console: Container, role: str = "postgres") -> None:
    """A wrong password is refused, and the right one shows the case of the README."""
    wait_until(lambda: run("curl", "--silent", f"127.0.0.1:{console.port(8432)}", check=False).returncode == 0)
    page = browser.new_page()
    page.goto(f"http://localhost:{console.port(8432)}/cases")
    sign_in(page, role, "a guess")
    assert "loan-7" not in page.content()
    sign_in(page, role)
    shows(page, "main", "loan-7")
