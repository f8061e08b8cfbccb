"""What has been released never changes. tests/fixtures/make adds each release's files to the list."""

import hashlib

from support.history import FIXTURES

PINS = [line.split("  ") for line in (FIXTURES / "released.sha256").read_text().splitlines()]


def test_no_released_file_has_changed():
    changed = [name for pin, name in PINS if hashlib.sha256((FIXTURES / name).read_bytes()).hexdigest() != pin]
    assert changed == []


def test_every_released_file_is_pinned():
    released = [*FIXTURES.glob("format-*/*")]
    for script in FIXTURES.glob("format-*/credence_snapshots--*.sql"):
        released += FIXTURES.glob(f"../../sql/credence_snapshots--*--{script.name.split('--')[1]}")
    assert {str(file.relative_to(FIXTURES)) for file in released} - {name for _, name in PINS} == set()
