"""A connection that still has an earlier library journals only holds. These are its statements, without the library."""

import pytest

APPEND = """INSERT INTO credence.events (case_id, seq, event, actor, at, detail, hash)
            SELECT 'c', max(seq) + 1, '{}', 'someone', now(), '{{}}', '' FROM credence.events;"""
MOVE = {
    "0.1.0": """UPDATE credence.heads
        SET seq = greatest(seq, {}), moved_by = pg_current_xact_id(),
            moves = CASE WHEN moved_by = pg_current_xact_id() THEN moves + 1 ELSE 1 END
        WHERE case_id = 'c' AND (moved_by IS DISTINCT FROM pg_current_xact_id() OR moves < 32)""",
    "0.2.0": "UPDATE credence.heads SET seq = greatest(seq, {}), moves = moves + 1 WHERE case_id = 'c' AND moves < 32",
}


@pytest.mark.parametrize("release", MOVE)
def test_it_adds_no_event_but_a_hold_and_still_fences(db, release):
    db.freeze(db.add_case())
    old, late = db.connect(), db.connect()
    fence, move = MOVE[release].format(0), MOVE[release].format("(SELECT max(seq) FROM credence.events)")

    assert "Connect again" in old.refuses("55000", APPEND.format("decision.recorded") + move)
    with old.conn.transaction(force_rollback=True):
        old.run(APPEND.format("hold.placed") + move)
        for _ in range(40):
            old.run(fence)
        old.refuses("55000", APPEND.format("snapshot.taken") + move)

    late.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    old.run(fence)
    late.refuses("40001", "SELECT credence_snapshot('c')")
    assert db.one("SELECT count(*) FROM credence.unswept") == 2
