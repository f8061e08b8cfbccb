"""What has been released never changes. tests/fixtures/make adds each release's files to the list."""

import hashlib
from pathlib import Path

from support import run
from support.history import FIXTURES

PINS = [line.split("  ") for line in (FIXTURES / "released.sha256").read_text().splitlines()]


def test_no_released_file_has_changed():
    changed = [name for pin, name in PINS if hashlib.sha256((FIXTURES / name).read_bytes()).hexdigest() != pin]
    assert changed == []


def test_the_install_script_changes_only_with_a_new_version(db):
    version = db.one("SELECT extversion FROM pg_extension WHERE extname = 'credence_snapshots'")
    name = f"credence_snapshots--{version}.sql"
    present = Path(run("pg_config", "--sharedir").stdout.strip(), "extension", name).read_text()
    assert [script for script in FIXTURES.glob(f"format-*/{name}") if script.read_text() != present] == []


def test_every_released_file_is_pinned():
    released = [*FIXTURES.glob("format-*/*")]
    for script in FIXTURES.glob("format-*/credence_snapshots--*.sql"):
        released += FIXTURES.glob(f"../../sql/credence_snapshots--*--{script.name.split('--')[1]}")
    assert {str(file.relative_to(FIXTURES)) for file in released} - {name for _, name in PINS} == set()
