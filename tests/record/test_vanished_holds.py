"""A hold that came and went is a change, whatever becomes of its row."""

import pytest

from support import record
from support.own_tables import HOLD, live

RELEASE, DELETE = "UPDATE app.holds SET released = true", "DELETE FROM app.holds"


@pytest.mark.parametrize(
    ("first", "later", "count"),
    [
        ([], [HOLD, DELETE], 1),
        ([], [HOLD, RELEASE, DELETE], 1),
        ([], [HOLD, "TRUNCATE app.holds"], 1),
        ([], [HOLD, "UPDATE app.holds SET case_id = 'other'"], 1),
        ([HOLD, RELEASE], [DELETE, HOLD, RELEASE], 2),
        ([HOLD, RELEASE], ["UPDATE app.holds SET released = false", RELEASE], 2),
        ([], ["SET session_replication_role = replica", HOLD, "RESET session_replication_role", DELETE], 1),
    ],
    ids=["deleted", "tidied", "truncated", "moved", "same ref", "reopened", "never journalled"],
)
def test_it_counts_in_the_diff_and_the_standing(bare, app, tmp_path, first, later, count):
    bare.run("CREATE TABLE d (id int PRIMARY KEY, case_id text, snapshot_id text); SELECT credence_guard('d')")
    for sql in first:
        bare.run(sql)
    before = bare.one("INSERT INTO d VALUES (1, 'c') RETURNING snapshot_id")
    for sql in later:
        bare.run(sql)

    unfrozen = bare.one("SELECT credence_current_hash('c')")
    assert (live(bare)["oversight"]["holdCount"], live(bare)["oversight"]["held"]) == (count, False)
    assert bare.one("SELECT verdict FROM credence_reports.standing") == "changed"
    assert bare.diff(before, bare.freeze())["oversight"]["holdsPlaced"] == 1 and bare.freeze() == unfrozen
    record.assert_all_verify(bare, tmp_path)


def test_tidying_a_released_hold_away_changes_nothing(app):
    app.run(HOLD)
    app.run(RELEASE)
    before = app.freeze()
    app.run(DELETE)
    assert app.freeze() == before
