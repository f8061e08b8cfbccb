"""The install scripts of the releases, and databases that their libraries wrote."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from support.client import Client
from support.history import FIXTURES, with_roles
from support.programs import psql, run
from support.server import Server

RELEASED = FIXTURES / "format-1"
CREATE, UPDATE = "CREATE EXTENSION credence_snapshots", "ALTER EXTENSION credence_snapshots UPDATE"
SET_FORMAT = "SELECT credence_set_format(3)"


class Dump(NamedTuple):
    release: str
    format: int
    file: Path

    def __str__(self) -> str:
        return f"{self.release} in format {self.format}"


OLDEST = Dump("0.1.0", 1, RELEASED / "dump.sql")
NEWEST = Dump("0.2.0", 2, FIXTURES / "format-2/dump.sql")
DUMPS = [OLDEST, Dump("0.2.0", 1, FIXTURES / "format-2/dump-in-format-1.sql"), NEWEST]


def install_released_scripts() -> None:
    """Puts them beside the present one, in the tests' private PostgreSQL."""
    for release in {dump.release for dump in DUMPS}:
        [script] = FIXTURES.glob(f"format-*/credence_snapshots--{release}.sql")
        target = Path(run("pg_config", "--sharedir").stdout.strip(), "extension", script.name)
        # Another run of the tests may be reading it.
        shutil.copyfile(script, target.with_suffix(f".{os.getpid()}")).replace(target)


def with_released_dump(server: Server, create: str) -> Client:
    install_released_scripts()
    db = with_roles(server)
    db.run(create)
    psql(db, "--file", OLDEST.file)
    return db
