"""What `credence_export` writes, and how it grows."""

import json

from support import cases, credence
from support.damage import for_a_moment


def size(db):
    return db.one("SELECT sum(octet_length(line)) FROM credence_export('c') line")


def test_a_snapshot_adds_what_changed_however_large_the_case_is(db):
    cases.add_claims(db, db.add_case(), 5000)
    db.freeze(host={"large": "x" * 50_000})
    first = size(db)
    for step in range(1, 21):
        db.run("UPDATE ledger.claims SET value = '0' WHERE ref = %s", f"n{step * 200}")
        db.run("DELETE FROM ledger.claims WHERE ref = %s", f"n{step * 200 + 1}")
        db.freeze(host={"large": "x" * 50_000})
    assert first > 500_000
    assert size(db) - first < 20 * 1000
    assert "21 snapshots" in credence("verify", "-", input="\n".join(db.column("SELECT credence_export('c')"))).stdout


def test_a_revisit_adds_one_line_and_a_decision_two(db, loan):
    before = len(db.column("SELECT credence_export('c')"))
    assert db.freeze(meta={"model": "underwriter-3"}) == loan.revised
    assert cases.decide(db, meta={"model": "underwriter-3"}) == loan.revised
    assert len(db.column("SELECT credence_export('c')")) == before + 3


def test_a_large_case_is_cut_into_short_lines_that_spill_to_disk(db):
    cases.add_claims(db, db.add_case(), 10_000)
    db.freeze()
    db.run("SET work_mem = '64kB'")
    assert db.one("SELECT max(octet_length(line)) FROM credence_export('c') line") < 70_000
    (explained,) = db.one("EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT * FROM credence_export('c')")
    assert explained["Plan"]["Temp Written Blocks"] * 8192 > size(db) * 9 // 10


def test_it_has_the_whole_journal_of_its_case_and_nothing_of_another(db, loan):
    lines = [json.loads(line) for line in db.column("SELECT credence_export('c')")]
    hashes = db.column("SELECT hash FROM credence.events WHERE case_id = 'c' ORDER BY seq")
    assert [line["event"]["hash"] for line in lines if "event" in line] == hashes
    ids = [line["snapshot"]["id"] for line in lines if "snapshot" in line]
    assert ids == [loan.intake, loan.held, loan.released, loan.revised]
    assert "other" not in json.dumps(lines)


def test_a_damaged_journal_is_exported_as_it_is_and_fails_offline(loan, superuser):
    for damage, complaint in [
        ("UPDATE credence.events SET actor = 'x' WHERE seq = 3", "seq 3 does not match its hash"),
        ("DELETE FROM credence.events WHERE seq = 3", "should go on at seq 3"),
    ]:
        with for_a_moment(superuser, damage):
            lines = superuser.column("SELECT credence_export('c')")
        done = credence("verify", "-", input="\n".join(lines), check=False)
        assert (done.returncode, complaint in done.stderr) == (1, True)


def test_an_auditor_does_it_all_in_a_read_only_transaction(db, loan, new_role):
    auditor = db.as_role(new_role(), "auditor")
    auditor.run("SET default_transaction_read_only = on")
    assert cases.problems(auditor, None, auditor.one("SELECT credence_digest()")) == []
    assert auditor.column("SELECT credence_export('c')") == db.column("SELECT credence_export('c')")
