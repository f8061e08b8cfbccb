"""The program that follows the feed, killed between two polls and in the middle of its work."""

import os
import subprocess
import sys
from contextlib import contextmanager

from support import ROOT, wait_until

WAITING = "SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))"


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
    with db.transaction():
        # The reversal is written, and then the program is killed before it can save its position.
        db.run("""CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql
                      AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END'""")
        db.run("CREATE TRIGGER stall AFTER INSERT ON reversals EXECUTE FUNCTION stall(); SELECT pg_advisory_lock(1)")
    with following(db):
        wait_until(lambda: db.rows(WAITING))
    db.run("SELECT pg_advisory_unlock(1)")

    with following(db), following(db):
        review(db, "with two copies")
        wait_for_the_end(db)
    assert db.rows("SELECT * FROM reversals ORDER BY 1") == [
        (case, 2) for case in ["before the start", "while it is stopped", "while it runs", "with two copies"]
    ]
