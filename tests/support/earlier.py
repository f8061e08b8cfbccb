"""The earlier releases, built from their commits."""

from pathlib import Path
from typing import NamedTuple

from support.programs import ROOT, run
from support.server import script_function, version_under_test


class Release(NamedTuple):
    version: str
    commit: str
    fixtures: str

    def build(self) -> Path:
        """A directory with bin/, lib/ and extension/."""
        return Path(script_function("build_commit", str(version_under_test()), self.commit))


class Start(NamedTuple):
    """A database to upgrade: the release that wrote it, its format, and the scripts of tests/fixtures that fill it."""

    release: Release
    format: int
    scripts: list[str]

    def __str__(self) -> str:
        return f"{self.release.version} in format {self.format}"


FIRST = Release("0.1.0", "2b3ffeec429c1e3ea8e8829bcf3b6dd896f8be56", "format-1")
SECOND = Release("0.2.0", "73df40a231ae843d6c3984fca84889a561783b4d", "format-2")
RELEASES = [FIRST, SECOND]
STARTS = [
    Start(FIRST, 1, ["history.sql"]),
    Start(SECOND, 1, ["history.sql"]),
    Start(SECOND, 2, ["history.sql", "history-2.sql"]),
]


def present_build() -> Path:
    """The directory that the PostgreSQL under test was installed from."""
    return Path(script_function("build_postgres", str(version_under_test()))).parents[1]


def install(build: Path, bindir: Path) -> None:
    """Installs over whatever that PostgreSQL has, as the tarball does."""
    run(ROOT / "scripts/lib/install-build", "--from", build, "--pg-config", bindir / "pg_config", "--bindir", bindir)
