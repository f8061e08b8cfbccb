"""`credence verify` and the Python verifier, on real exports."""

import json
import re

from support import ROOT, cases, credence, run


def test_an_export_verifies_and_ends_at_the_journals_head(db, bundle, verify, tmp_path):
    code, said = verify(bundle, cases.save_digest(db, tmp_path))
    assert code == 0
    assert db.one("SELECT hash FROM credence.events WHERE seq = 9") in said


def test_a_case_that_was_never_frozen_verifies(db, verify, tmp_path):
    db.add_case()
    digest = cases.save(db, "SELECT credence_digest('c')", tmp_path / "digest.json")
    code, said = verify(cases.export(db, tmp_path), digest)
    assert (code, "0 events" in said) == (0, True)


def test_sections_that_come_and_go_erasure_and_deletion_verify(db, loan, verify, tmp_path):
    digest = cases.save_digest(db, tmp_path)
    db.run("SELECT credence_erase('c', 'asked to')")
    assert db.freeze("c", cases.META) == loan.released
    db.freeze(host=cases.AWKWARD)
    db.run("DELETE FROM approvals WHERE id = 1")
    for section in ["evidence", "findings", "holds"]:
        db.run("SELECT credence_unbind(%s)", section)
        db.freeze()
    db.run("SELECT credence_bind_empty('findings')")
    cases.decide(db)
    assert verify(cases.export(db, tmp_path), digest)[0] == 0


def test_crlf_a_byte_order_mark_and_blank_lines_read_the_same(db, bundle, verify, tmp_path):
    digest = cases.save_digest(db, tmp_path)
    expected = verify(bundle, digest)
    for path in [bundle, digest]:
        path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert verify(bundle, digest) == expected


def test_an_edited_line_is_named(bundle, verify):
    lines = bundle.read_bytes().splitlines(keepends=True)
    number = next(number for number, line in enumerate(lines, 1) if b"48500" in line)
    bundle.write_bytes(b"".join(lines).replace(b"48500", b"58500"))
    code, said = verify(bundle)
    assert (code, f"line {number}:" in said) == (1, True)


def test_a_truncated_bundle_fails(bundle, verify):
    lines = bundle.read_bytes().splitlines(keepends=True)
    bundle.write_bytes(b"".join(lines)[:-20])
    code, said = verify(bundle)
    assert (code, f"line {len(lines)}:" in said) == (1, True)
    bundle.write_bytes(b"".join(lines[:-1]))
    code, said = verify(bundle)
    assert (code, "end line is missing" in said) == (1, True)


def test_a_later_another_or_a_foreign_digest_fails(db, bundle, verify, tmp_path):
    other = cases.save_digest(db, tmp_path, "other.json")
    digest = json.loads(other.read_text())
    digest["heads"][0]["hash"] = "0" * 64
    other.write_text(json.dumps(digest))
    db.freeze()
    later = cases.save_digest(db, tmp_path, "later.json")
    db.freeze(db.add_case("d"))
    foreign = cases.save(db, "SELECT credence_digest('d')", tmp_path / "foreign.json")
    for path in [other, later, foreign]:
        code, said = verify(bundle, path)
        assert (code, "the digest" in said) == (1, True)


def test_it_says_how_far_the_digest_reaches(db, bundle, tmp_path):
    digest = cases.save_digest(db, tmp_path)
    assert "No digest was given" in credence("verify", bundle).stdout
    assert "vouches for every event" in credence("verify", bundle, "--digest", digest).stdout
    db.run("SELECT credence_erase('c', 'asked to')")
    said = credence("verify", cases.export(db, tmp_path), "--digest", digest).stdout
    assert "up to 9, and not for the 1 event after" in said
    assert "4 snapshots was erased" in said


def test_verification_needs_less_memory_than_the_bundle_takes(db, tmp_path):
    db.add_case()
    db.run("SELECT credence_snapshot('c', host => to_jsonb(repeat(md5(n::text), 16384))) FROM generate_series(1, 48) n")
    bundle = cases.export(db, tmp_path)
    limit = bundle.stat().st_size // 2
    assert "48 snapshots" in run("prlimit", f"--data={limit}", "credence", "verify", bundle).stdout


def test_each_line_is_canonical_and_an_export_is_repeatable(db, loan):
    lines = db.column("SELECT credence_export('c')")
    assert lines == db.column("SELECT credence_canonical(line::jsonb) FROM credence_export('c') line")
    db.run("SET TimeZone = 'Asia/Kathmandu'")
    assert lines == db.column("SELECT credence_export('c')")


def test_the_manuals_digest_recipe_takes_more_cases_than_fit_in_an_argument(db, tmp_path):
    db.run("INSERT INTO ledger.cases (case_id) SELECT repeat('c', 900) || n FROM generate_series(1, 150) n")
    db.run("SELECT credence_snapshot(case_id) FROM ledger.cases")
    assert cases.save_digest(db, tmp_path, "digest-2027-01-31.json").stat().st_size > 128 * 1024
    section = (ROOT / "docs/audit.md").read_text().split("## Digests")[1]
    _, recipe = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)[0].split("\n\n")
    assert "(0 rows)" in run("bash", "-euc", recipe, env=db.env, cwd=tmp_path).stdout
