"""The fixtures that stand in for a release in the other tests are what that release really has."""

import re

import pytest

from support import ROOT, psql, run
from support.earlier import RELEASES, STARTS
from support.history import FIXTURES, with_roles

DUMPS = dict(
    zip(map(str, STARTS), ["format-1/dump.sql", "format-2/dump-in-format-1.sql", "format-2/dump.sql"], strict=True)
)


def statements(script):
    """cargo-pgrx, which wrote the script of 0.1.0, adds comments and chooses the order of the files."""
    lines = re.sub(r"(?s)/\*.*?\*/", "", script.read_text()).splitlines()
    return sorted(line for line in lines if line.strip() and not line.startswith("--"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.version)
def test_the_scripts_are_the_released_ones(release):
    built, name = release.build() / "extension", f"credence_snapshots--{release.version}.sql"
    assert statements(FIXTURES / release.fixtures / name) == statements(built / name)
    for update in built.glob("credence_snapshots--*--*.sql"):
        assert (ROOT / "sql" / update.name).read_bytes() == update.read_bytes()


def test_the_dump_has_the_schema_that_the_release_makes(old_server, old_bindir, new_server, start):
    made, restored = with_roles(old_server), with_roles(new_server(bindir=old_bindir))
    psql(made, *(f"--file={FIXTURES / script}" for script in start.scripts))
    psql(restored, "--file", FIXTURES / DUMPS[str(start)])

    def schema(db):
        dump = run("pg_dump", "--schema-only", env=db.env).stdout
        # A guard's id and the key of \restrict are random.
        return re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|restrict \w+", "", dump).splitlines()

    assert schema(restored) == schema(made)
