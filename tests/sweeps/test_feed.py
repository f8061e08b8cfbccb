"""credence_reports.feed: what it has, and that a reader who keeps a position misses nothing."""

import random

import pytest

from support import in_background, psql, run

SWEEP = "SELECT credence_sweep()"
DECIDE = "SELECT (ledger.decide(%s, %s, 'pay') -> 'decisionSeq')::int"
AFTER = "SELECT case_id, event, decision_seq, verdict FROM credence_reports.feed WHERE position > %s ORDER BY position"
LAST = "SELECT coalesce(max(position), 0) FROM credence_reports.feed"


@pytest.fixture
def db(db):
    db.run("INSERT INTO ledger.cases (case_id) VALUES ('c'), ('d')")
    return db


def news(db):
    last = db.one(LAST)
    db.run(SWEEP)
    return db.rows(AFTER, last)


def test_it_has_each_event_that_a_program_may_act_on(db):
    read = db.one("SELECT credence_read('c') ->> 'read'")
    proposal = db.one("SELECT (credence_propose('c', 'ask', 'pay', %s) -> 'proposalSeq')::int", read)
    db.run("SELECT credence_answer('c', %s, 'approved', %s)", proposal, read)
    seq = db.one(DECIDE, "c", "pay")
    db.run("SELECT ledger.release_hold('c', ledger.place_hold('c', 'fraud', 'stop'), 'fraud')")
    db.run("""SELECT ledger.correct('c', '{"unknowns": [{"summary": "Debts?"}]}', credence_current_hash('c'))""")
    assert [row[1:] for row in news(db)] == [
        ("proposal.made", None, None),
        ("proposal.answered", None, "approved"),
        ("decision.recorded", seq, None),
        ("hold.placed", None, None),
        ("hold.released", None, None),
        ("case.corrected", None, None),
        ("review.needed", seq, "changed"),
    ]
    db.run("UPDATE ledger.decisions SET decided_at = decided_at - interval '1 day'")
    db.run("SELECT credence_review('c', %s, 'overturned')", seq)
    db.run("DELETE FROM ledger.decisions")
    assert [row[1:] for row in news(db)] == [
        ("decision.amended", seq, None),
        ("decision.reviewed", seq, "overturned"),
        ("decision.deleted", seq, None),
    ]
    journalled = "SELECT case_id, seq, event, at FROM {} WHERE event !~ '^(snapshot|review)' ORDER BY seq"
    assert db.rows(journalled.format("credence_reports.feed")) == db.rows(journalled.format("credence.events"))
    assert news(db) == []


def test_a_need_for_review_is_told_once_each_time_that_it_arises(db):
    seq = db.one(DECIDE, "c", "pay")
    needed = ("c", "review.needed", seq, "changed")
    db.run(SWEEP)
    db.claim("c", "income", 1)
    assert news(db) == [needed]
    db.claim("c", "income", 2)
    db.run("TRUNCATE ledger.relations; SELECT credence_reindex('c')")
    assert news(db) == []
    db.run("SELECT credence_review('c', %s, 'upheld', read => credence_current_hash('c'))", seq)
    db.claim("c", "income", 3)
    assert news(db) == [("c", "decision.reviewed", seq, "upheld"), needed]


def test_a_follower_misses_nothing_among_late_commits(db):
    def decide(case):
        client, chance = db.connect(), random.Random(case)
        for step in range(40):
            with client.transaction():
                client.run(DECIDE, case, str(step))
                client.run("SELECT pg_sleep(%s)", chance.random() / 100)

    def sweep():
        client = db.connect()
        while not all(writer.done() for writer in writers):
            client.run(SWEEP)
        client.run(SWEEP)

    writers = [in_background(decide, case) for case in "cd"]
    sweepers, last, seen, is_over = [in_background(sweep) for _ in range(2)], 0, [], False
    while not is_over:
        is_over = all(sweeper.done() for sweeper in sweepers)
        rows = db.rows("SELECT position, case_id, seq FROM credence_reports.feed WHERE position > %s ORDER BY 1", last)
        seen += [row[1:] for row in rows]
        last = rows[-1][0] if rows else last
    for work in writers + sweepers:
        work.result()
    recorded = db.rows("SELECT case_id, decision_seq FROM credence_reports.decisions ORDER BY 1, 2")
    assert sorted(seen, key=lambda row: row[0]) == recorded and len(seen) == 80


def test_a_sweep_with_an_old_snapshot_numbers_nothing_twice(db):
    late = db.connect()
    db.run(DECIDE, "c", "pay")
    late.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    db.run(SWEEP)
    late.refuses("40001", SWEEP)


@pytest.mark.parametrize("was_swept", [True, False])
def test_positions_go_on_after_an_older_dump_is_restored(db, empty, was_swept):
    db.run(DECIDE, "c", "pay")
    db.run(SWEEP if was_swept else "SELECT")
    dump, dumped = run("pg_dump", env=db.env).stdout, db.rows("TABLE credence_reports.feed")
    for step in "abc":
        db.run(DECIDE, "c", step)
    db.run(SWEEP)
    last = db.one(LAST)

    psql(empty, input=dump)

    assert empty.rows("TABLE credence_reports.feed") == dumped
    empty.run(DECIDE, "d", "pay")
    empty.run(SWEEP)
    assert [row[0] for row in empty.rows(AFTER, last)] == (["d"] if was_swept else ["c", "d"])


@pytest.mark.parametrize("erase", ["credence_erase('c', 'asked')", "ledger.erase_case('c', 'asked')"])
@pytest.mark.parametrize("was_swept", [True, False])
def test_an_erasure_takes_the_verdicts_and_leaves_the_rows(db, erase, was_swept):
    for case in "cd":
        db.run("SELECT credence_review(%s, %s, 'overturned')", case, db.one(DECIDE, case, "pay"))
    db.run(SWEEP if was_swept else "SELECT")
    db.run(f"SELECT {erase}")
    db.run(SWEEP)
    reviews = "SELECT case_id, verdict FROM credence_reports.feed WHERE event = 'decision.reviewed' ORDER BY 1"
    assert db.rows(reviews) == [("c", None), ("d", "overturned")]


def test_a_tenant_follows_their_own_cases_and_a_stranger_none(db, new_role):
    for case in "cd":
        db.run(DECIDE, case, "pay")
    db.run(f"""{SWEEP}; ALTER TABLE ledger.cases ENABLE ROW LEVEL SECURITY;
               CREATE POLICY own ON ledger.cases USING (case_id = 'c')""")
    assert db.as_role(new_role(), "agent").rows(AFTER, 0) == [("c", "decision.recorded", 2, None)]
    db.connect(new_role("BYPASSRLS")).refuses("42501", AFTER, 0)
