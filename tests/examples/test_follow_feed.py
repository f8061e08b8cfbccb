"""The program that follows the feed, killed between two polls and in the middle of its work."""

import os
import subprocess
import sys
from contextlib import contextmanager

from support import ROOT, wait_until


@contextmanager
def following(db):
    with subprocess.Popen(
        [sys.executable, ROOT / "examples/python/follow_feed.py"], env=os.environ | db.env
    ) as program:
        try:
            yield
            assert program.poll() is None
        finally:
            program.kill()


def review(db, case, verdict="overturned"):
    db.run("SELECT ledger.decide(%s, 'pay', 'pay')", db.add_case(case))
    db.run("SELECT credence_review(%s, 2, %s, read => credence_current_hash(%s::text))", case, verdict, case)
    db.run("SELECT credence_sweep()")


def wait_for_the_end(db):
    at_the_end = "SELECT FROM feed_positions WHERE position = (SELECT max(position) FROM credence_reports.feed)"
    wait_until(lambda: db.one("SELECT to_regclass('feed_positions')") and db.rows(at_the_end))


def test_each_overturn_is_acted_on_once(db):
    review(db, "before the start")
    review(db, "upheld", "upheld")
    with following(db):
        review(db, "while it runs")
        wait_for_the_end(db)

    review(db, "while it is stopped")
    # This logs each attempt that commits, and stops the program between a reversal and the saving of its position.
    db.run("""CREATE TABLE attempts (case_id text);
              CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                  INSERT INTO attempts VALUES (NEW.case_id); PERFORM pg_advisory_xact_lock(1); RETURN NEW; END $$;
              CREATE TRIGGER stall BEFORE INSERT ON reversals FOR EACH ROW EXECUTE FUNCTION stall();
              SELECT pg_advisory_lock(1)""")
    with following(db):
        wait_until(db.keeps_another_waiting)
    db.run("SELECT pg_advisory_unlock(1)")

    with following(db), following(db):
        review(db, "with two copies")
        wait_for_the_end(db)
    assert db.column("SELECT * FROM attempts ORDER BY 1") == ["while it is stopped", "with two copies"]
    assert db.rows("SELECT * FROM reversals ORDER BY 1") == [
        (case, 2, True) for case in ["before the start", "while it is stopped", "while it runs", "with two copies"]
    ]


def test_a_second_overturn_changes_nothing_and_an_erased_verdict_is_not_passed_over(db):
    review(db, "twice")
    db.run("SELECT credence_review('twice', 2, 'overturned')")
    review(db, "erased")
    db.run("SELECT ledger.erase_case('erased', 'asked')")
    with following(db):
        wait_for_the_end(db)
    assert db.rows("SELECT * FROM reversals ORDER BY 1") == [("erased", 2, False), ("twice", 2, True)]
