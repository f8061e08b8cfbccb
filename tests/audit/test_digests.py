"""A digest shows what a consistent store cannot: a history that was rewritten or cut short."""

from unittest.mock import ANY

import pytest

from support import Jsonb, cases, credence
from support.damage import found, rechain


@pytest.fixture
def digest(db, loan):
    return db.one("SELECT credence_digest()")


def wipe(superuser):
    for table in "events", "contents", "snapshots", "chunks", "heads", "decision_facts", "cited_sources", "unswept":
        superuser.run(f"DELETE FROM credence.{table} WHERE case_id = 'c'")
    superuser.run("DELETE FROM approvals WHERE case_id = 'c'")


def test_a_digest_has_the_head_of_each_journal(db, digest):
    last = db.dicts('SELECT case_id AS "caseId", seq, hash FROM credence.events WHERE seq = 9 ORDER BY case_id')
    assert digest == {"version": 2, "heads": last, "takenAt": ANY}
    assert db.one("SELECT credence_digest('other')") == {**digest, "heads": last[1:], "caseId": "other", "takenAt": ANY}
    assert cases.problems(db, None, {"version": 1, "heads": last}) == []
    empty = db.one("SELECT credence_digest(%s)", db.add_case("new"))
    assert empty["heads"] == [{"caseId": "new", "seq": 0, "hash": None}]
    assert cases.problems(db, "new", empty) == []


def test_a_digest_is_dated_at_the_instant_that_it_shows(db):
    taken = "SELECT (credence_digest() ->> 'takenAt')::timestamptz"
    for isolation, is_at_start in [("READ COMMITTED", False), ("REPEATABLE READ", True)]:
        with db.transaction(isolation):
            start, later = db.rows("SELECT now(), clock_timestamp()")[0]
            at = db.one(taken)
            assert at == start if is_at_start else later < at < db.one("SELECT clock_timestamp()")


def test_honest_work_after_a_digest_is_no_problem(db, digest):
    cases.decide(db)
    db.run("DELETE FROM approvals WHERE id = 1")
    db.run("SELECT credence_erase('other', 'asked to')")
    db.freeze(db.add_case("new"))
    assert found(db, digest) == {}


def test_only_the_digest_shows_a_history_rewritten_with_every_hash(db, digest, superuser, tmp_path):
    saved = cases.save_digest(db, tmp_path)
    superuser.run("UPDATE credence.events SET actor = 'somebody_else' WHERE case_id = 'c' AND seq = 4")
    rechain(superuser)
    cases.decide(db)
    assert found(db) == {}
    assert found(db, digest) == {"history_rewritten": "seq 9 is not the row that the digest saw"}
    bundle = cases.export(db, tmp_path)
    assert credence("verify", bundle, check=False).returncode == 0
    assert credence("verify", bundle, "--digest", saved, check=False).returncode == 1


def test_only_the_digest_shows_a_history_cut_short_without_a_trace(db, digest, superuser):
    superuser.run("DELETE FROM credence.events WHERE case_id = 'c' AND seq = 9")
    superuser.run("UPDATE credence.heads SET seq = 8 WHERE case_id = 'c'")
    assert found(db) == {}
    assert found(db, digest) == {"history_cut_short": "the digest saw seq 9, which the journal lacks"}
    db.freeze(meta={"model": "underwriter-4"})
    assert found(db, digest).keys() == {"history_rewritten"}


def test_the_digest_names_a_case_that_was_wiped_out(db, digest, superuser):
    wipe(superuser)
    superuser.run("DELETE FROM ledger.cases WHERE case_id = 'c'")
    assert cases.problems(db) == []
    assert found(db, digest).keys() == {"history_cut_short"}


def test_the_digest_shows_a_history_wiped_and_played_again(db, digest, superuser):
    wipe(superuser)
    for run in range(10):
        db.freeze(meta={"run": run})
    assert found(db) == {}
    assert found(db, digest).keys() == {"history_rewritten"}


def test_a_digest_that_says_nothing_of_the_case_is_refused(db, digest):
    db.freeze(db.add_case("new"))
    assert "does not name" in db.refuses("22023", "SELECT credence_verify('new', %s)", digest)


def test_a_malformed_digest_is_refused_and_not_ignored(db, digest):
    head = digest["heads"][0]
    for bad in [
        {},
        [],
        head,
        {**digest, "version": 1},
        {**digest, "version": 3},
        {**digest, "takenAt": "yesterday"},
        {"heads": [], "version": 2},
        {**digest, "signed": True},
        {**digest, "heads": [{**head, "hash": None}]},
        {**digest, "heads": [{**head, "hash": head["hash"][:-1]}]},
        {**digest, "heads": [{**head, "seq": 0}]},
        {**digest, "heads": [{**head, "seq": "7"}]},
    ]:
        assert "digest" in db.refuses("22023", "SELECT credence_verify(NULL, %s)", Jsonb(bad))


def test_an_unknown_case_is_an_error_and_not_a_clean_bill(db):
    for call in ["verify('typo')", "digest('typo')", "export('typo')", "erase('typo', 'asked to')"]:
        db.refuses("P0002", f"SELECT credence_{call}")
