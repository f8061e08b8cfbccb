"""`credence verify` on archives."""

import json
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import ANY

import pytest

from support import Client, cases, credence, run, signing


@dataclass
class Quarter:
    start: Path
    end: Path
    archive: Path

    def verify(self, *options):
        done = credence(
            "verify", self.archive, *(options or ["--digest", self.end, "--since", self.start]), check=False
        )
        assert done.returncode in (0, 3) or done.stdout == ""
        return done.returncode, done.stdout + done.stderr


@pytest.fixture
def quarter(db: Client, tmp_path: Path) -> Quarter:
    """The cases a, b and c moved, and `quiet` did not."""
    cases.guard_approvals(db)
    cases.loan(db, "a"), db.freeze(db.add_case("quiet"))
    start = cases.save_digest(db, tmp_path, "start.json")
    db.hold("a"), cases.loan(db, "b"), cases.loan(db, "c")
    end = cases.save_digest(db, tmp_path, "end.json")
    return Quarter(start, end, signing.archive(db, end, start))


def test_a_whole_period_verifies_from_a_file_or_a_pipe(db, quarter):
    code, said = quarter.verify()
    start, end = (
        json.loads(path.read_text())["takenAt"][:19].replace("T", " ") for path in [quarter.start, quarter.end]
    )
    assert (code, *said.splitlines()[:2]) == (
        0,
        "Verified: an archive of 3 cases, 19 events, 8 snapshots, 4 decisions in the period",
        f"Period: from {start} UTC to {end} UTC.",
    )
    assert "Every case that moved between the digests is here, and 1 did not move" in said
    assert "The digest is unsigned, and is worth what its origin is" in said
    piped = credence(
        "verify", "-", "--digest", quarter.end, "--since", quarter.start, input=quarter.archive.read_text()
    )
    assert piped.stdout == said


def test_an_archive_that_is_not_proven_complete_exits_with_3(quarter, tmp_path):
    key = signing.new_key(tmp_path)
    signed = [*signing.signed(quarter.end, key), "--since", quarter.start]
    for options, code in [([], 3), (signed, 3), ([*signed, "--signature", signing.sign(key, quarter.start)], 0)]:
        done = credence("verify", quarter.archive, *options, check=False)
        assert (done.returncode, "not proven complete" in done.stdout) == (code, code == 3)
        done = credence("report", quarter.archive, *options, "-o", tmp_path / "pages", check=False)
        assert (done.returncode, "not proven complete" in done.stderr) == (code, code == 3)


def test_a_period_is_only_what_the_digests_prove(db, quarter):
    def undate(path):
        path.write_text(json.dumps({"heads": json.loads(path.read_text())["heads"], "version": 1}))

    later = quarter.start.read_text()
    quarter.start.write_text(json.dumps({**json.loads(later), "takenAt": "2999-01-01 05:30+05:30"}))
    assert quarter.verify() == (1, ANY) and "taken after the later one" in quarter.verify()[1]
    assert "later" in db.refuses(
        "22023", "SELECT credence_archive(%s, %s)", quarter.end.read_text(), quarter.start.read_text()
    )
    undate(quarter.start)
    assert "Period: from an earlier digest that has no date to 2" in quarter.verify()[1]
    undate(quarter.end)
    assert "to a digest that has no date" in quarter.verify()[1]
    signing.archive(db, cases.save(db, "SELECT credence_digest('b')", quarter.end))
    code, said = quarter.verify("--digest", quarter.end)
    assert (code, "No period is proven" in said) == (3, True)


@pytest.mark.parametrize(
    "content", [b"", b"\n \n", b"hello\n", b'{"heads": [], "version": 1}', b"\x89PNG\xff\x00", "{}".encode("utf-16")]
)
def test_a_file_that_is_no_bundle_at_all_is_unusable_and_not_damaged(quarter, tmp_path, content):
    quarter.archive.write_bytes(content)
    assert quarter.verify()[0] == 2
    for command in [["verify"], ["log"], ["report", "-o", tmp_path / "page.html"]]:
        assert credence(*command, quarter.archive, check=False).returncode == 2
    assert not (tmp_path / "page.html").exists()


@pytest.mark.parametrize("kept", ["bc", "ac", "ab", "b", ""])
def test_each_case_that_was_taken_out_is_named(quarter, kept):
    header, bundles = signing.bundles(quarter.archive)
    rest = "".join(bundle for name, bundle in zip("abc", bundles, strict=True) if name in kept)
    for first_line in [header, header.replace('"cases":3', f'"cases":{len(kept)}'), *[""] * bool(kept)]:
        quarter.archive.write_text(first_line + rest)
        code, said = quarter.verify()
        assert (code, [name for name in "abc" if f'case "{name}": it is missing' not in said]) == (1, list(kept))
    quarter.archive.write_text(header + rest)
    assert (
        f"its header counts 3 cases, but it has {len(kept)}" in credence("verify", quarter.archive, check=False).stderr
    )


def test_every_damaged_case_is_named_with_its_line(quarter):
    header, (a, b, c) = signing.bundles(quarter.archive)
    a_without_end = a[: a.rindex("\n", 0, -1) + 1]
    quarter.archive.write_text(header + a_without_end + b + c.replace("48500", "58500") + b)
    lines = quarter.archive.read_text().split("\n")
    edited = next(number for number, line in enumerate(lines, 1) if "58500" in line and '"put"' in line)
    code, said = quarter.verify()
    assert (code, len(said.splitlines())) == (1, 4)
    assert f'case "a": line {a.count(chr(10)) + 1}: the bundle is cut short' in said
    assert f'case "c": line {edited}: it was edited' in said
    assert 'case "b": line' in said and "more than once" in said


def test_a_line_between_bundles_fails(quarter):
    quarter.archive.write_text(quarter.archive.read_text() + "(57 rows)\n")
    code, said = quarter.verify()
    assert (code, "is part of no bundle" in said) == (1, True)


@pytest.mark.parametrize("which", ["start", "end"])
def test_a_history_that_either_digest_did_not_see_fails(quarter, which):
    digest = json.loads(getattr(quarter, which).read_text())
    digest["heads"][0]["hash"] = "0" * 64
    getattr(quarter, which).write_text(json.dumps(digest))
    code, said = quarter.verify()
    assert (code, 'case "a"' in said, "is not the row that the digest saw" in said) == (1, True, True)


def test_a_case_that_was_wiped_before_the_later_digest_is_named(db, quarter):
    db.connect().run("SET session_replication_role = replica; DELETE FROM credence.events WHERE case_id = 'quiet'")
    signing.archive(db, cases.save_digest(db, quarter.end.parent, "end.json"), quarter.start)
    code, said = quarter.verify()
    assert (code, 'case "quiet": the earlier digest saw seq 1, but the later one does not name it' in said) == (1, True)


def test_digests_that_are_forgotten_or_swapped_are_explained(quarter):
    code, said = quarter.verify("--digest", quarter.end)
    assert (code, "since an earlier digest, and none was given" in said, '"quiet"' in said) == (1, True, True)
    code, said = quarter.verify("--digest", quarter.start, "--since", quarter.end)
    assert (code, "the digests are swapped" in said) == (1, True)
    assert quarter.verify("--since", quarter.start)[0] == 2


def test_digests_from_within_the_period_are_checked_too(db, quarter):
    db.freeze("b"), db.freeze(db.add_case("d"))
    later = cases.save_digest(db, quarter.end.parent, "later.json")
    signing.archive(db, later, quarter.start)
    options = ["--digest", later, "--digest", quarter.end, "--since", quarter.start]
    assert quarter.verify(*options)[0] == 0
    quarter.end.write_text(
        quarter.end.read_text().replace(json.loads(quarter.end.read_text())["heads"][1]["hash"], "0" * 64)
    )
    assert 'case "b"' in quarter.verify(*options)[1]


def test_an_erasure_after_the_digest_verifies_and_is_named(db, quarter):
    db.run("SELECT credence_erase('b', 'asked to')")
    signing.archive(db, quarter.end, quarter.start)
    code, said = quarter.verify()
    assert (code, 'came after the digest, so only a later digest can confirm it: "b".' in said) == (3, True)
    signing.archive(db, cases.save_digest(db, quarter.end.parent, "end.json"), quarter.start)
    said = quarter.verify()[1]
    assert "The content of 1 case was erased" in said and "after the digest" not in said


def test_a_period_in_which_nothing_moved_verifies(db, quarter):
    signing.archive(db, quarter.end, quarter.end)
    code, said = quarter.verify("--digest", quarter.end, "--since", quarter.end)
    assert (code, "an archive of 0 cases" in said, "4 did not move" in said) == (0, True, True)


def test_crlf_a_byte_order_mark_and_blank_lines_read_the_same(quarter):
    expected = quarter.verify()
    for start in [b"\xef\xbb\xbf", b"\r\n"]:
        for path in [quarter.archive, quarter.start, quarter.end]:
            text = path.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\n", b"\r\n\r\n")
            path.write_bytes(b"\xef\xbb\xbf" + start.removeprefix(b"\xef\xbb\xbf") + text)
        assert quarter.verify() == expected


def test_trouble_is_told_apart_from_damage(quarter):
    done = credence("log", quarter.archive, check=False)
    assert (done.returncode, "it is an archive" in done.stderr) == (2, True)
    quarter.archive.write_text(quarter.archive.read_text().replace('"version":1}', '"version":2}', 1))
    code, said = quarter.verify()
    assert (code, "the archive has version 2" in said) == (2, True)


def test_it_needs_less_memory_than_the_archive_takes(db, tmp_path):
    db.run("""INSERT INTO ledger.cases (case_id) SELECT generate_series(1, 200);
               SELECT credence_snapshot(case_id, host => to_jsonb(repeat(md5(case_id), 4096))) FROM ledger.cases""")
    digest = cases.save_digest(db, tmp_path)
    archive = signing.archive(db, digest)
    limited = ["prlimit", f"--data={archive.stat().st_size // 3}", "credence"]
    assert "200 cases" in run(*limited, "verify", archive, "--digest", digest).stdout
    run(*limited, "report", archive, "--digest", digest, "-o", tmp_path / "report")
    assert len(list((tmp_path / "report").iterdir())) == 201
