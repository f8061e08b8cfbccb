"""After an erasure nothing of the content is left, can be confirmed, or comes back."""

import pytest

from support import bundles, cases, record
from support.own_tables import FENCE, HOLD
from support.record import WORDS, contents, hold_events, journal

ERASE = "SELECT credence_erase('c', 'asked to be forgotten')"


def words_in_the_store(db):
    """Looks in every table, in the bytes of the chunks, and in the planner's samples."""
    tables = db.column("SELECT format('credence.%I', tablename) FROM pg_tables WHERE schemaname = 'credence'")
    queries = [f"SELECT r::text FROM {table} r" for table in tables]
    queries += ["SELECT encode(body, 'escape') FROM credence.chunks"]
    queries += ["SELECT r::text FROM pg_stats r WHERE schemaname = 'credence'"]
    everything = "\n".join(text for query in queries for text in db.column(query))
    return [word for word in WORDS if word in everything or word.encode().hex() in everything]


def test_no_word_is_left_in_any_table_statistic_or_export(db, tmp_path):
    # The planner samples a column only if it has several rows.
    for case in "cd":
        record.whole_case(db, case)
        db.run("INSERT INTO approvals (case_id, outcome) VALUES (%s, 'declined')", case)
        db.claim(case, "zanzibar", "perjury")
    assert db.one("SELECT credence_sweep()") == 2
    db.run("ANALYZE")
    assert words_in_the_store(db) == WORDS
    digest = db.one("SELECT credence_digest()")

    db.run(f"{ERASE}; {ERASE.replace('''('c',''', '''('d',''')}")

    assert words_in_the_store(db) == []
    db.run("SELECT credence_sweep(), credence_reindex('c')")
    assert words_in_the_store(db) == []
    assert [word for word in WORDS if word in cases.export(db, tmp_path).read_text()] == []
    assert cases.problems(db, None, digest) == []
    record.assert_all_verify(db, tmp_path)


def test_erased_content_is_an_error_and_another_case_keeps_its_own(db):
    for case in "cd":
        record.whole_case(db, case)
    with_content, kept = [event["seq"] for event in journal(db) if event["content"]], journal(db, case="d")
    db.run(ERASE)
    assert len(with_content) == 6
    for seq in with_content:
        assert "erased" in db.refuses("55000", "SELECT credence_event_content('c', %s)", seq)
    assert journal(db, case="d") == kept


@pytest.mark.parametrize("table", ["chunks", "contents", "decision_facts"])
def test_an_erasure_that_is_cancelled_halfway_destroys_nothing(db, table):
    record.whole_case(db)
    eraser, before = db.connect(), db.column("SELECT credence_export('c')")
    with db.transaction():
        db.run(f"LOCK credence.{table} IN SHARE MODE")
        erasure = eraser.start_blocked(ERASE)
        db.run("SELECT pg_cancel_backend(%s)", eraser.pid)
        assert erasure.exception(timeout=30).sqlstate == "57014"
    assert (eraser.column("SELECT credence_export('c')"), cases.problems(eraser)) == (before, [])
    eraser.run(ERASE)
    assert words_in_the_store(db) == []


def test_a_right_guess_of_the_outcome_cannot_be_confirmed(db):
    db.run(f"{record.APPROVALS}; SELECT credence_guard('approvals', record_columns => '{{outcome}}')")
    db.add_case()
    for _ in range(2):
        db.run(record.DECIDE, "c")
    (guess, same), salts = contents(db, "decision.recorded"), db.column("SELECT salt FROM credence.contents")
    db.run(ERASE)

    hashes = {event["detail"]["contentHash"] for event in journal(db, "decision.recorded")}
    assert guess == same and len(hashes) == 2
    assert {bundles.sha256(bundles.canonical({"salt": salt, "value": guess})) for salt in salts} == hashes
    assert all(len(salt) == 32 and salt not in str(journal(db)) for salt in salts)
    assert db.rows("TABLE credence.contents") == []


def test_an_erased_decision_is_amended_without_content_and_a_new_one_has_it(db, tmp_path):
    record.guard_approvals(db)
    db.run(record.DECIDE, db.add_case())
    db.run(ERASE)
    db.run("UPDATE approvals SET amount = 1")
    assert db.rows("TABLE credence.contents") == []
    assert contents(db, "decision.amended") == [None]
    db.run(record.DECIDE, "c")
    db.run("UPDATE approvals SET amount = 2")
    assert [content and content["row"]["id"] for content in contents(db, "decision.amended")] == [None, None, 2]
    record.assert_all_verify(db, tmp_path)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (HOLD, ["UPDATE app.holds SET released = true"], ["placed ?", "released ?"]),
        (HOLD, ["DELETE FROM app.holds", HOLD], ["placed ?", "released ?", "placed ?"]),
        (HOLD, ["UPDATE app.holds SET reason = 'edited'"], ["placed ?"]),
        (f"DROP TRIGGER fence ON app.holds; {HOLD}; {FENCE}", [], ["placed ? late"]),
        (f"DROP TRIGGER fence ON app.holds; {HOLD}; {FENCE}", ["UPDATE app.holds SET reason = 'edited'"], ["placed ?"]),
        ("SELECT", [HOLD, "DELETE FROM app.holds"], ["placed h1", "released h1"]),
    ],
    ids=["released", "placed again", "edited", "never journalled", "never journalled, then edited", "a new hold"],
)
def test_the_content_of_a_hold_from_before_an_erasure_is_not_stored_again(bare, app, before, after, expected, tmp_path):
    app.freeze()
    app.run(before)
    bare.run(ERASE)
    for sql in after:
        app.run(sql)
    app.freeze()
    assert hold_events(app) == expected
    record.assert_all_verify(bare, tmp_path)


def test_an_erased_source_has_no_name_until_the_ledger_cites_it_in_a_freeze(db, tmp_path):
    source = record.cite(db, "s3://loans/zanzibar.pdf", db.add_case())
    payload = db.one("SELECT credence_payload(%s)", db.freeze())
    db.run(f"UPDATE ledger.evidence SET retracted_at = now(); {ERASE}")
    assert db.one("SELECT credence_diff(%s, credence_current_payload('c'))", payload)["names"][source] == source[:19]
    db.run("UPDATE ledger.evidence SET retracted_at = NULL")
    db.freeze()
    assert "zanzibar" in str(contents(db, "snapshot.restored"))
    record.assert_all_verify(db, tmp_path)
