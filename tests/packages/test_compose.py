"""compose.yaml under Docker's own compose program, with podman as its engine."""

import shutil
import time

import pytest

from support import ROOT, in_background, run, wait_until
from support.console import PASSWORD
from support.containers import Container, assert_opens_the_console, assert_runs_the_readme
from support.programs import started

DB, CONSOLE = Container("credence-db-1"), Container("credence-console-1")


@pytest.fixture
def compose(image, tmp_path):
    shutil.copy(ROOT / "compose.yaml", tmp_path)
    socket = tmp_path / "engine"
    env = {"DOCKER_HOST": f"unix://{socket}", "POSTGRES_PORT": "15432", "CONSOLE_PORT": "18432", "SWEEP_SECONDS": "1"}

    def compose(*arguments, **options):
        done = in_background(lambda: run("docker-compose", *arguments, env=env, cwd=tmp_path, **options))
        # Podman leaves health checks to systemd, which a test machine may lack.
        while not done.done():
            run("podman", "healthcheck", "run", DB.name, check=False)
            time.sleep(0.5)
        return done.result()

    with started("podman", "system", "service", "--time=0", env["DOCKER_HOST"]) as engine:
        wait_until(socket.exists)
        yield compose
        (tmp_path / ".env").write_text("POSTGRES_PASSWORD=any")
        compose("down", "--volumes")
        engine.terminate()


def test_it_does_not_start_without_a_password(compose):
    refused = compose("up", "--wait", check=False)
    assert refused.returncode != 0 and "there is no default password" in refused.stderr


def test_it_runs_the_readme_sweeps_serves_the_console_and_keeps_its_data(compose, browser, tmp_path):
    (tmp_path / ".env").write_text(f"POSTGRES_PASSWORD={PASSWORD}\n")
    compose("up", "--wait")

    assert_runs_the_readme(DB)
    DB.sql("SELECT ledger.decide('loan-7', 'underwrite', 'declined')")
    wait_until(lambda: DB.sql("SELECT event FROM credence_reports.feed"))
    assert "POSTGRES_PASSWORD" not in CONSOLE.run("env").stdout

    compose("down")
    compose("up", "--wait")
    assert_opens_the_console(browser, CONSOLE)
    assert [run("podman", "port", each.name).stdout.split()[-1] for each in (DB, CONSOLE)] == [
        "127.0.0.1:15432",
        "127.0.0.1:18432",
    ]


def test_the_sweep_goes_on_after_a_new_password_and_a_kill(compose, tmp_path):
    (tmp_path / ".env").write_text(f"POSTGRES_PASSWORD={PASSWORD}\n")
    compose("up", "--wait")
    DB.sql("ALTER ROLE postgres PASSWORD 'another'")
    compose("kill", "db")
    compose("up", "--wait")

    DB.sql("INSERT INTO ledger.cases (case_id) VALUES ('c'); SELECT ledger.decide('c', 'pay', 'pay')")
    wait_until(lambda: DB.sql("SELECT event FROM credence_reports.feed"))
