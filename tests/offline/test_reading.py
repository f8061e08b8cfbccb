"""`credence log`, `show` and `diff` say what SQL says."""

import hashlib
import itertools
from dataclasses import astuple

import pytest

from support import cases, credence
from support.exact_json import loads

EXIT_CODES = {"unchanged": 0, "changed": 1, "indeterminate": 3}


def test_diff_equals_sqls_as_words_and_as_json(db, loan, tmp_path):
    ids = [*astuple(loan), db.freeze(), db.freeze(host={"step": 1})]
    db.run("SELECT credence_unbind('holds')")
    ids.append(db.freeze())
    bundle, verdicts = cases.export(db, tmp_path), set()
    for a, b in itertools.product(ids, repeat=2):
        expected = db.diff(a, b)
        words = credence("diff", bundle, a[:10], b.upper(), check=False)
        as_json = credence("diff", bundle, a, b, "--json", check=False)
        assert words.stdout == db.words(a, b) + "\n"
        assert loads(as_json.stdout) == expected
        assert words.returncode == as_json.returncode == EXIT_CODES[expected["verdict"]]
        verdicts.add(expected["verdict"])
    assert verdicts == set(EXIT_CODES)


def test_diff_of_payload_files_equals_sqls_however_they_were_saved(db, loan, tmp_path):
    before = cases.save(db, f"SELECT jsonb_pretty(credence_payload('{loan.intake}'))", tmp_path / "before.json")
    before.write_bytes(b"\xef\xbb\xbf\r\n" + before.read_bytes().replace(b"\n", b"\r\n\r\n"))
    after = db.one("SELECT jsonb_build_object('payload', credence_payload(%s))::text", loan.held)
    done = credence("diff", before, "-", input=after, check=False)
    assert (done.returncode, done.stdout) == (1, db.words(loan.intake, loan.held) + "\n")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"version": 1,\n"caseId": "c",\n"claims": [', "line 3"),
        ('{"version": 1, "caseId": "d", "claims": []}', "different cases"),
        ('{"version": 2, "caseId": "c", "claims": []}', "version 2"),
        ('{"version": 1, "caseId": "c", "claims": [], "held": false}', "unknown field"),
        ('{"id": "' + "0" * 64 + '"}', "does not hold it"),
        ("\r\n", "it is empty"),
        (" credence_payload\n------\n {}\n(1 row)", "psql -At"),
    ],
)
def test_a_bad_payload_file_is_trouble(tmp_path, text, complaint):
    good = tmp_path / "good.json"
    good.write_text('{"version": 1, "caseId": "c", "claims": []}')
    done = credence("diff", good, "-", input=text, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr


def test_show_prints_the_payload_that_has_the_id(db, loan, bundle):
    for snapshot in astuple(loan):
        text = credence("show", bundle, snapshot[:8], "--json").stdout
        assert hashlib.sha256(text.removesuffix("\n").encode()).hexdigest() == snapshot
        assert loads(text) == db.one("SELECT credence_payload(%s)", snapshot)


def test_show_tells_none_from_not_recorded(db, loan, tmp_path):
    db.run("SELECT credence_unbind('findings'), credence_unbind('holds')")
    blind = db.freeze()
    bundle = cases.export(db, tmp_path)
    held, released, unrecorded = (credence("show", bundle, id).stdout for id in [loan.held, loan.released, blind])
    assert "Held by compliance: sanctions match" in held
    assert "applicant / income = 48500 (reported)" in held
    assert "Unknowns: none" in released
    assert "Not held" in released
    assert "Unknowns: not recorded" in unrecorded
    assert "Oversight: not recorded" in unrecorded


def test_log_lists_the_journal(db, loan, bundle):
    rows = [loads(line) for line in credence("log", bundle, "--json").stdout.splitlines()]
    listed = [(row["seq"], row["event"], row["snapshotId"], row["detail"], row["hash"]) for row in rows]
    assert listed == db.rows("SELECT seq, event, snapshot_id, detail, hash FROM credence.events ORDER BY seq")
    lines = credence("log", "-", input=bundle.read_text("utf-8")).stdout.splitlines()
    assert len(lines) == 1 + 9
    assert f"decision.recorded   {loan.held[:12]}  HELD, public.approvals (id 1), by postgres" in lines[4]
    assert "not held" in lines[7]


def test_an_erased_snapshot_is_never_shown_as_empty_or_unchanged(db, loan, tmp_path):
    db.run("SELECT credence_erase('c', 'asked to')")
    db.freeze("c", cases.META)
    bundle = cases.export(db, tmp_path)
    for command in [("show", bundle, loan.held), ("diff", bundle, loan.held, loan.held)]:
        done = credence(*command, check=False)
        assert (done.returncode, done.stdout, "was erased" in done.stderr) == (2, "", True)
    credence("show", bundle, loan.released)
    log = credence("log", bundle).stdout
    assert "reason: asked to" in log
    for line in log.splitlines()[1:]:
        is_frozen_again = "snapshot." in line and loan.released[:12] in line
        assert ("content erased" in line) == (not is_frozen_again and "case.erased" not in line), line


def test_an_id_must_name_one_snapshot(db, tmp_path):
    db.add_case()
    firsts = [db.freeze(meta={"run": run})[0] for run in range(17)]
    bundle = cases.export(db, tmp_path)
    for name, complaint in [(max(firsts, key=firsts.count), "ambiguous"), ("0" * 40, "no snapshot"), ("", "not a")]:
        done = credence("show", bundle, name, check=False)
        assert (done.returncode, complaint in done.stderr) == (2, True)


def test_nothing_is_printed_from_a_bundle_that_does_not_verify(loan, bundle):
    bundle.write_bytes(b"".join(bundle.read_bytes().splitlines(keepends=True)[:-1]))
    for command, ids, code in [("log", [], 1), ("show", [loan.intake], 1), ("diff", [loan.intake] * 2, 2)]:
        done = credence(command, bundle, *ids, check=False)
        assert (done.returncode, done.stdout, "does not verify" in done.stderr) == (code, "", True)
