"""A scope has at most 100,000 entries and 16 MiB."""

import pytest

ASSESS = """SELECT credence_assess(credence_snapshot('c') ->> 'id', scope => scope) ->> 'verdict'
            FROM (SELECT jsonb_agg(jsonb_build_object('subject', repeat('s', %s::int))) AS scope
                  FROM generate_series(1, %s::int)) AS built"""


@pytest.mark.parametrize(
    ("largest", "past", "limit"),
    [
        ((1, 100_000), (1, 100_001), "100000 entries"),
        (((16 << 20) - len('[{"subject":""}]'), 1), ((16 << 20) - len('[{"subject":""}]') + 1, 1), "16 MiB"),
    ],
    ids=["entries", "bytes"],
)
def test_a_scope_is_taken_up_to_its_limit_and_no_further(db, largest, past, limit):
    db.add_case("c")
    assert db.one(ASSESS, *largest) == "indeterminate"
    assert limit in db.refuses("54000", ASSESS, *past)
