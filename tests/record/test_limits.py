"""Content at the limits of size and depth is recorded and verifies, or is refused for a reason that names it."""

import pytest

from support import record

NESTED = "(repeat('[', {0}) || repeat(']', {0}))::jsonb".format
CITE = """SELECT ledger.assert_claim('c', 'applicant', 'income', '1', 'reported',
              ARRAY(SELECT ledger.add_source('scan', 'file:' || n, {}) FROM generate_series(1, {}) n))""".format


@pytest.mark.parametrize(
    ("meta", "count"),
    [
        (f"jsonb_build_object('a', {NESTED(98)})", 1),
        ("jsonb_build_object('text', repeat('x', 6 << 20))", 3),
        ("'{}'", 1500),
    ],
    ids=["deep", "large", "many"],
)
def test_whatever_sources_the_ledger_takes_are_described(db, meta, count, tmp_path):
    db.add_case()
    db.run(CITE(meta, count))
    db.freeze()
    assert db.one("SELECT jsonb_array_length(credence_event_content('c', 1) -> 'sources')") == count
    record.assert_all_verify(db, tmp_path)


def test_a_row_at_the_limit_is_recorded_and_one_past_it_names_the_remedy(db, tmp_path):
    db.run(
        "CREATE TABLE t (id int PRIMARY KEY, case_id text, snapshot_id text, body jsonb); SELECT credence_guard('t')"
    )
    db.add_case()
    db.run(f"INSERT INTO t VALUES (1, 'c', NULL, {NESTED(99)}), (2, 'c', NULL, '[1e400, 1e-400, \"\\u0001\"]')")
    for body in [NESTED(100), "to_jsonb(repeat('x', 16 << 20))"]:
        assert "record_columns" in db.refuses("54000", f"INSERT INTO t VALUES (3, 'c', NULL, {body})")
    assert len(record.contents(db, "decision.recorded")) == 2
    record.assert_all_verify(db, tmp_path)
