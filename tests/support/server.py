"""Further throwaway servers, for tests that crash, upgrade or replicate one."""

import atexit
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import psycopg

from support.client import Client
from support.programs import ROOT, run

# PostgreSQL and PgBouncer refuse to run as root.
AS_SERVER_USER: dict[str, Any] = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}


def server_directory() -> Path:
    """A new directory that servers may write to, with a path short enough for a socket."""
    directory = Path(tempfile.mkdtemp(prefix="credence.", dir="/tmp"))
    if AS_SERVER_USER:
        shutil.chown(directory, **AS_SERVER_USER)
    return directory


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def script_function(name: str, *args: str | Path) -> str:
    """Calls a function of the scripts' library and returns what it printed."""
    return run("bash", "-c", 'source "$0" && "$@"', ROOT / "scripts/lib/build.sh", name, *args).stdout.strip()


@cache
def system_version() -> int:
    """The oldest supported version that the system's package manager has."""
    return int(script_function("system_version"))


@cache
def bindir_of(version: int | None = None) -> Path:
    """The programs of a PostgreSQL that has the extension; by default, of the one under test."""
    if version is None or run("pg_config", "--version").stdout.startswith(f"PostgreSQL {version}"):
        return Path(run("pg_config", "--bindir").stdout.strip())
    return Path(script_function("build_postgres", str(version)))


@cache
def version_under_test() -> int:
    return int(script_function("major_version", "pg_config"))


def built_with(feature: str) -> bool:
    """Whether the PostgreSQL under test has an optional part. conda-forge's 16 has neither ICU nor LZ4."""
    return f"--with-{feature}" in run("pg_config", "--configure").stdout


@cache
def new_cluster(bindir: Path) -> Path:
    """A data directory that is only ever copied, which takes a sixth of the time of initdb."""
    directory = server_directory()
    atexit.register(shutil.rmtree, directory)
    options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--data-checksums"]
    run(bindir / "initdb", "--no-sync", *options, "data", cwd=directory, **AS_SERVER_USER)
    return directory / "data"


class Server:
    """A cluster in a directory of its own, which also holds its socket and its log."""

    def __init__(self, bindir: Path, **settings: str | int) -> None:
        self.bindir = bindir
        self.directory = server_directory()
        self.data = self.directory / "data"
        self.log = self.directory / "log"
        self.settings = {
            "listen_addresses": "",
            "unix_socket_directories": self.directory,
            "port": 5432,
            "fsync": "off",
            **settings,
        }
        self.address = {"host": str(self.directory), "port": self.settings["port"], "user": "postgres"}
        self._clients: list[Client] = []

    def tool(self, name: str, *args: str | Path, **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs one of this installation's programs as the server's user."""
        return run(self.bindir / name, *args, cwd=self.directory, **AS_SERVER_USER, **options)

    def initdb(self) -> "Server":
        run("cp", "--archive", new_cluster(self.bindir), self.data)
        return self

    def follow(self, primary: "Server") -> "Server":
        """Makes this cluster a streaming standby."""
        source = " ".join(f"{key}={value}" for key, value in primary.address.items())
        self.tool("pg_basebackup", "-d", source, "-D", self.data, "--write-recovery-conf", "-c", "fast", "--no-sync")
        return self

    def start(self) -> "Server":
        options = " ".join(f"-c {name}='{value}'" for name, value in self.settings.items())
        started = self.tool("pg_ctl", "start", "-D", self.data, "-l", self.log, "-o", options, check=False)
        assert started.returncode == 0, started.stderr + self.log.read_text()
        return self

    def stop(self, mode: str = "fast") -> None:
        self.tool("pg_ctl", "stop", "-D", self.data, "-m", mode)

    def connect(self, database: str = "postgres", **options: Any) -> Client:
        self._clients.append(Client(database, **{**self.address, **options}))
        return self._clients[-1]

    def try_to_connect(self, **options: Any) -> Client | None:
        with suppress(psycopg.OperationalError):
            return self.connect(**options)
        return None

    def with_ledger(self) -> Client:
        """Creates the extension and the ready-made ledger in the database `postgres`."""
        db = self.connect()
        db.run("CREATE EXTENSION credence_snapshots; SELECT credence_create_ledger()")
        return db

    def destroy(self) -> None:
        for client in self._clients:
            client.close()
        if (self.data / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.directory)
