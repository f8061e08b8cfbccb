"""`ledger.erase_case` clears the ready-made ledger and the record together."""

import pytest

from support import credence, run
from support.agents import APPLY, INTAKE, PAYSLIP, apply, claim, decide, decide_sql, everything
from support.cases import export, problems, release_all

ERASE = "SELECT ledger.erase_case('c', 'Retention ended')"
WORD = "zebra"


@pytest.fixture
def db(db):
    """The case `c` has the word in every place that takes words, and shares one source with `d`."""
    sources = [PAYSLIP, {"kind": WORD, "uri": WORD, "meta": {WORD: 1}}]
    batch = {
        "open": {"title": WORD, "autonomous": True},
        "claims": [{"subject": WORD, "key": WORD, "value": WORD, "detail": WORD, "sources": sources}],
        "unknowns": [{"ref": WORD, "summary": WORD}],
        "obligations": [{"ref": WORD, "description": WORD}],
        "hold": {"by": WORD, "reason": WORD, "interventionPoint": WORD},
    }
    apply(db, "intake", batch)
    apply(db, "intake", INTAKE, case="d")
    db.run(f"""SELECT ledger.release_hold(case_id, ref, '{WORD}') FROM ledger.holds;
                INSERT INTO ledger.relations (case_id, kind, from_ref, to_ref) VALUES ('c', '{WORD}', 'a', 'b')""")
    decide(db, "approve", WORD, meta={"model": WORD}, scope=[{"subject": WORD}], detail=WORD)
    db.run("INSERT INTO ledger.blockers VALUES ('c', %s)", WORD)
    return db


def test_no_word_is_left_and_the_record_still_verifies(db, tmp_path):
    other = db.one("SELECT credence_current_hash('d')")
    last = db.one("SELECT max(seq) FROM credence.events")
    db.run(ERASE)

    dump = run("pg_dump", env=db.env).stdout
    assert WORD not in dump and WORD.encode().hex() not in dump
    assert db.column("SELECT event FROM credence.events WHERE seq > %s", last) == ["case.erased"]
    assert db.one("SELECT credence_current_hash('d')") == other
    assert db.column("SELECT uri FROM ledger.sources") == [PAYSLIP["uri"]]
    assert db.rows("SELECT held_by, reason, released_at IS NOT NULL FROM ledger.holds") == [("", "", True)]
    assert db.rows("SELECT step, outcome FROM ledger.decisions") == [("approve", None)]
    assert db.column("SELECT step FROM ledger.steps WHERE case_id = 'c' AND call = 'apply'") == ["intake"]
    assert db.rows("SELECT erased, superseded_at FROM credence_reports.decisions") == [(True, None)]
    assert db.column("SELECT verdict FROM credence_reports.standing") == ["indeterminate"]
    assert db.one("SELECT autonomy FROM credence_reports.cases WHERE case_id = 'c'") == "undetermined"
    assert problems(db) == []
    credence("verify", export(db, tmp_path))


def test_nothing_more_is_applied_or_decided_not_even_a_replay(db):
    apply(db, "nothing", {})
    db.run(ERASE)
    db.run(ERASE)
    calls = [(APPLY, "c", "nothing", {}), (APPLY, "c", "new", INTAKE), decide_sql("approve", WORD), decide_sql("new")]
    for call in calls:
        assert "erased" in db.refuses("55000", *call)
    decide(db, "approve", case="d")


def test_a_source_that_only_an_old_snapshot_cites_goes_too(db):
    db.run("DELETE FROM ledger.claims WHERE case_id = 'c'")
    db.run(ERASE)
    assert db.column("SELECT uri FROM ledger.sources") == [PAYSLIP["uri"]]


def test_a_refusal_changes_nothing(db, new_role):
    db.hold()
    writer = db.as_role(role := new_role(), "writer")
    db.run(f"GRANT ALL ON SCHEMA ledger TO {role}; GRANT ALL ON ALL TABLES IN SCHEMA ledger TO {role}")
    db.run(f"GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA credence TO {role}")
    before = everything(db)
    assert "held" in db.refuses("CR002", ERASE)
    writer.refuses("42501", ERASE)
    db.refuses("P0002", "SELECT ledger.erase_case('absent', 'Retention ended')")
    for reason in [None, " "]:
        assert "reason" in db.refuses("22023", "SELECT ledger.erase_case('d', %s)", reason)
    assert everything(db) == before
    release_all(db)
    db.run("SELECT credence_unbind('holds')")
    assert "may be held" in db.refuses("CR002", ERASE)


def test_holds_and_decisions_cannot_be_blanked_without_an_erasure(db):
    blank = "UPDATE ledger.holds SET held_by = '', reason = '', intervention_point = NULL, released_by = NULL"
    db.refuses("55000", blank)
    db.run("SELECT credence_erase('c', 'Retention ended')")
    db.refuses("55000", "UPDATE ledger.decisions SET outcome = NULL, scope = NULL")


@pytest.mark.parametrize("level", ["READ COMMITTED", "REPEATABLE READ"])
@pytest.mark.parametrize("call", [(APPLY, "c", "late", INTAKE), decide_sql("late")], ids=["apply", "decide"])
def test_a_call_that_waited_for_the_erasure_is_refused(db, call, level):
    other = db.connect()
    other.run(f"SET default_transaction_isolation = '{level}'")
    with db.transaction():
        db.run(ERASE)
        late = other.start_blocked(*call)
    assert late.exception().sqlstate == ("55000" if level == "READ COMMITTED" else "40001")


@pytest.mark.parametrize("level", ["REPEATABLE READ", "SERIALIZABLE"])
def test_a_transaction_that_could_miss_the_newest_rows_cannot_erase(db, level):
    db.run(f"SET default_transaction_isolation = '{level}'")
    assert "READ COMMITTED" in db.refuses("55000", ERASE)
    with db.transaction("READ COMMITTED"):
        db.run(ERASE)


def test_an_erasure_waits_for_writes_that_are_under_way(db):
    with db.transaction():
        db.hold()
        erasure = db.connect().start_blocked(ERASE)
    assert erasure.exception().sqlstate == "CR002"
    release_all(db)
    with db.transaction():
        apply(db, "late", {"claims": [claim("late", 1)]})
        erasure = db.connect().start_blocked(ERASE)
    erasure.result()
    assert db.column("SELECT case_id FROM ledger.claims") == ["d"]


@pytest.mark.parametrize("clear", [ERASE, "SELECT ledger.expire(clock_timestamp(), 'Retention ended', false)"])
def test_a_case_that_was_cleared_takes_no_write_by_any_route(db, clear):
    db.run(
        "CREATE TABLE payments (id int PRIMARY KEY, case_id text, snapshot_id text); SELECT credence_guard('payments')"
    )
    db.run("DELETE FROM ledger.blockers; INSERT INTO payments VALUES (1, 'c')")
    db.run(clear)
    apply(db, "intake", INTAKE, case="e")
    for write in [
        "SELECT ledger.assert_claim('c', 'applicant', 'income', '1')",
        "SELECT ledger.place_hold('c', 'compliance', 'late')",
        "INSERT INTO ledger.findings (case_id, summary) VALUES ('c', 'late')",
        "INSERT INTO ledger.obligations (case_id, description) VALUES ('c', 'late')",
        "INSERT INTO ledger.relations (case_id, kind, from_ref, to_ref) VALUES ('c', 'late', 'a', 'b')",
        "INSERT INTO ledger.blockers VALUES ('c', 'late')",
        "INSERT INTO ledger.decisions (case_id, step, outcome) VALUES ('c', 'late', 'late')",
        "UPDATE ledger.decisions SET detail = '1' WHERE case_id = 'c'",
        "UPDATE ledger.cases SET title = 'late' WHERE case_id = 'c'",
        "UPDATE ledger.cases SET autonomous = true WHERE case_id = 'c'",
        "UPDATE ledger.findings SET case_id = 'c' WHERE case_id = 'e'",
        "INSERT INTO payments VALUES (2, 'c')",
        "SELECT credence_propose('c', 'late', 'late', credence_current_hash('c'))",
        "SELECT credence_review('c', max(decision_seq), 'overturned', 'late') FROM credence_reports.decisions",
        """SELECT ledger.correct('c', '{"unknowns": [{"summary": "late"}]}', credence_current_hash('c'))""",
    ]:
        assert "erased" in db.refuses("55000", write), write
    db.freeze()
    db.run("DELETE FROM payments")
    assert problems(db) == []


def test_a_write_earlier_in_the_erasing_statement_opens_no_way_for_a_later_one(db):
    db.refuses(
        "55000",
        f"SELECT ledger.assert_claim('c', 'a', 'b', '1'); {ERASE}; SELECT ledger.assert_claim('c', 'a', 'b', '2')",
    )


@pytest.mark.parametrize("level", ["READ COMMITTED", "REPEATABLE READ"])
def test_a_plain_insert_that_waited_for_the_erasure_is_refused(db, level):
    other = db.connect()
    other.run(f"SET default_transaction_isolation = '{level}'")
    with db.transaction():
        db.run(ERASE)
        late = other.start_blocked("SELECT ledger.assert_claim('c', 'applicant', 'income', '1')")
    assert late.exception().sqlstate in ("55000", "40001")


def test_a_replicated_write_is_let_in_and_expires_again(db):
    db.run(ERASE)
    db.connect().run(f"SET session_replication_role = replica; INSERT INTO ledger.blockers VALUES ('c', '{WORD}')")
    assert ("c", "erased") in db.rows("SELECT * FROM ledger.expire(now(), 'Retention ended', false)")
    assert WORD not in run("pg_dump", env=db.env).stdout


def test_an_erasure_does_not_deadlock_with_a_writer_that_froze_first(db):
    with db.transaction():
        db.freeze()
        erasure = db.connect().start_blocked(ERASE)
        db.claim("c", "late", 1)
    erasure.result()
    assert db.column("SELECT case_id FROM ledger.claims") == ["d"]
