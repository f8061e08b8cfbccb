"""Databases that the real library of each earlier release has filled. Only scripts/test-upgrade runs this folder."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from support import Server
from support.earlier import STARTS, Start, install
from support.server import script_function, server_directory, version_under_test


@pytest.fixture(params=STARTS, ids=str)
def start(request: pytest.FixtureRequest) -> Start:
    return request.param


@pytest.fixture
def old_bindir(start: Start) -> Iterator[Path]:
    """The programs of a PostgreSQL that has only ever had the earlier release."""
    directory = server_directory()
    try:
        script_function("clone_postgres", str(version_under_test()), directory / "postgres")
        install(start.release.build(), directory / "postgres/bin")
        yield directory / "postgres/bin"
    finally:
        shutil.rmtree(directory)


@pytest.fixture
def old_server(old_bindir: Path, new_server: Callable[..., Server]) -> Server:
    return new_server(bindir=old_bindir)
