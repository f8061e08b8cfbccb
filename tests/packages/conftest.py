"""The images and packages, built once for a run. Only scripts/test-packages runs this folder."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.containers import IMAGE, TRIXIE, Container, build, container, volume


@pytest.fixture(scope="session")
def image() -> str:
    build("--tag", IMAGE, **TRIXIE)
    return IMAGE


@pytest.fixture(scope="session")
def packages(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A directory with the .deb and the tarball."""
    directory = tmp_path_factory.mktemp("dist")
    build("--target", "packages", "--output", directory, **TRIXIE)
    return directory


@pytest.fixture
def data() -> Iterator[str]:
    """The option that mounts a new volume where the image keeps its data."""
    with volume() as name:
        yield f"--volume={name}:/var/lib/postgresql"


@pytest.fixture
def start(data: str) -> Iterator[Callable[..., Container]]:
    """Starts containers, as `podman run` does. It asks for `data` so that they are removed before the volume."""
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(container(*arguments))
