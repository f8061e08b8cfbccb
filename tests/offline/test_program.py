"""`credence` as a program among others: terminals, pipes, help and trouble."""

import contextlib
import os
import pty
import re
import subprocess

import pytest

from support import cases, credence, psql
from support.programs import started


def on_terminal(*args, **env):
    """All that the program writes to a terminal."""
    ours, theirs = pty.openpty()
    env = {"PATH": os.environ["PATH"], "TERM": "xterm", **env}
    written = b""
    with started("credence", *args, stdout=theirs, stderr=theirs, env=env), open(ours, "rb", 0) as screen:
        os.close(theirs)
        # Linux ends a terminal's output with an error.
        with contextlib.suppress(OSError):
            while chunk := screen.read(4096):
                written += chunk
    return written.decode()


def test_colour_is_for_terminals_only(loan, bundle):
    for args in [("verify", bundle), ("log", bundle), ("diff", bundle, loan.intake, loan.held)]:
        assert "\x1b[1m" in on_terminal(*args)
        assert "\x1b[1m" not in on_terminal(*args, NO_COLOR="1")
        assert "\x1b" not in credence(*args, check=False).stdout


def test_long_work_shows_progress_on_a_terminal_only(db, tmp_path):
    cases.add_claims(db, db.add_case(), 20_000)
    db.freeze()
    bundle = cases.export(db, tmp_path)
    assert "Verifying" in on_terminal("verify", bundle)
    assert credence("verify", bundle).stderr == ""


def test_a_report_compares_each_snapshot_once_however_many_decisions_it_has(db, loan, tmp_path):
    db.run("INSERT INTO approvals (case_id) SELECT 'c' FROM generate_series(1, 40)")
    shown = on_terminal("report", cases.export(db, tmp_path), "-o", tmp_path / "case.html")
    assert db.rows("SELECT count(*), count(DISTINCT snapshot_id) FROM approvals") == [(42, 3)]
    assert set(re.findall(r"Comparing .*? \d+/(\d+)", shown)) == {"3"}


def test_users_text_cannot_drive_the_terminal_or_pose_as_a_line(db, tmp_path):
    hostile = "\x1b[2J\x9b\r\nVerified\u202e"
    db.add_case(hostile)
    db.claim(hostile, hostile, hostile, subject=hostile)
    db.freeze(hostile)
    db.run("SELECT credence_erase(%s, %s)", hostile, hostile)
    db.hold(hostile, hostile, hostile)
    snapshot = db.one("SELECT credence_snapshot(%s::text, %s, %s) ->> 'id'", hostile, hostile, {hostile: hostile})
    bundle = cases.export(db, tmp_path, hostile)
    for args in [("verify", bundle), ("log", bundle), ("show", bundle, snapshot)]:
        said = credence(*args).stdout
        assert r"\u001b[2J\u009b\r\nVerified\u202e" in said
        assert not {"\x1b", "\x9b", "\u202e"} & set(said)
        assert "\nVerified" not in said


def test_a_closed_pipe_leaves_the_exit_code_as_it_was(loan, bundle):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        for args, code in [(["log", bundle], 0), (["diff", bundle, loan.intake, loan.held], 1), (["log", "gone"], 2)]:
            assert subprocess.run(["credence", *args], stdout=closed, stderr=closed).returncode == code


@pytest.mark.parametrize("command", [[], ["verify"], ["log"], ["show"], ["diff"], ["report"]])
def test_help_has_examples(command):
    assert "Examples:\n  " in credence(*command, "--help").stdout


def test_help_gives_the_exit_codes_of_a_bundle_that_does_not_verify(loan, bundle):
    bundle.write_bytes(bundle.read_bytes().replace(b"underwriter-3", b"underwriter-4"))
    rows = [re.split(r" {2,}", line.strip()) for line in credence("--help").stdout.splitlines()]
    meanings = {int(row[0]): row[1:] for row in rows if row[0].isdigit()}
    of_diff, _ = meanings[credence("diff", bundle, loan.intake, loan.held, check=False).returncode]
    _, of_others = meanings[credence("verify", bundle, check=False).returncode]
    assert ("does not verify" in of_diff, of_others) == (True, "it does not")


def test_trouble_is_exit_code_2_and_names_its_cause(bundle, tmp_path):
    evidence = bundle.read_bytes()
    for args, cause in [
        (["verify", tmp_path / "gone.jsonl"], "gone.jsonl: No such file"),
        (["verify", tmp_path], "Is a directory"),
        (["verify", bundle, "--digest", bundle], "invalid JSON"),
        (["verify", "-", "--digest", "-"], "only one file"),
        (["verify", "-"], "version 4"),
        (["diff", bundle], "two ids"),
        (["diff", bundle, "3f9a"], "it is a bundle, which needs two ids"),
        (["diff", "-", "3f9a"], "it is a bundle, which needs two ids"),
        (["report", bundle, "-o", tmp_path / "gone/case.html"], "cannot write"),
        (["report", bundle, "-o", bundle], "is an input"),
    ]:
        done = credence(*args, input='{"header": {"version": 4}}', check=False)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert bundle.read_bytes() == evidence


def test_a_report_never_replaces_its_evidence_however_that_arrives(db, bundle, tmp_path):
    digest, link = cases.save_digest(db, tmp_path), tmp_path / "link.json"
    link.hardlink_to(digest)
    evidence = bundle.read_bytes(), digest.read_bytes()
    with bundle.open() as bundle_file, digest.open() as digest_file:
        for args, options in [
            (["-", "-o", bundle], {"stdin": bundle_file}),
            (["-", "-o", bundle], {"input": bundle.read_text()}),
            ([bundle, "--digest", "-", "-o", digest], {"stdin": digest_file}),
            ([bundle, "--digest", digest, "-o", link], {}),
        ]:
            done = credence("report", *args, check=False, **options)
            assert (done.returncode, "will not replace it" in done.stderr) == (2, True), done.stderr
    assert (bundle.read_bytes(), digest.read_bytes()) == evidence


def test_an_export_saved_as_a_table_says_how_to_save_it(db, loan):
    done = credence("verify", "-", input=psql(db, "--command", "SELECT credence_export('c')"), check=False)
    assert (done.returncode, "psql -At" in done.stderr) == (1, True)
