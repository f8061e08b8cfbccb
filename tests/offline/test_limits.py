"""`credence` under a cap on its memory ends with a message and its own exit code, whatever the file."""

import pytest

from support import run

MIB = 1 << 20


def trouble(*args, cap):
    done = run("prlimit", f"--as={cap}", "credence", *args, check=False)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    return done.stderr


def of_zeros(path, size, start=b""):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)
    return path


@pytest.mark.parametrize("command", ["verify", "log", "report"])
def test_a_huge_file_without_a_line_break_is_refused_at_once(tmp_path, command):
    for path in [of_zeros(tmp_path / "huge", 8192 * MIB), "/dev/zero"]:
        assert "first line is longer than 64 KiB" in trouble(command, path, cap=100 * MIB)


def test_a_huge_line_after_a_true_header(bundle, tmp_path):
    huge = of_zeros(tmp_path / "huge", 8192 * MIB, bundle.read_bytes().splitlines(keepends=True)[0])
    assert "out of memory" in trouble("verify", huge, cap=200 * MIB)
    assert "line 2 is longer than 1 GiB" in trouble("verify", huge, cap=3072 * MIB)


def test_a_line_that_takes_far_more_to_parse_than_to_read(bundle, tmp_path):
    wide = tmp_path / "wide"
    wide.write_bytes(bundle.read_bytes().splitlines(keepends=True)[0] + b'{"a":[' + b"0," * 15_000_000 + b"0]}")
    assert "out of memory" in trouble("verify", wide, cap=200 * MIB)


def test_a_huge_digest_or_payload(bundle, tmp_path):
    huge = of_zeros(tmp_path / "huge", 8192 * MIB)
    assert "larger than 2 GiB" in trouble("verify", bundle, "--digest", huge, cap=100 * MIB)
    assert "out of memory" in trouble("diff", "/dev/zero", huge, cap=100 * MIB)
