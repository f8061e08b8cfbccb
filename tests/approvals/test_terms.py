"""Which rows have the terms of an approval."""

from decimal import Decimal

import pytest

from support.agents import decide, decide_sql
from support.approvals import approved, statuses

ID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"


@pytest.mark.parametrize(
    ("column_type", "term", "same", "other"),
    [
        ("numeric(12, 2)", 50000, "50000.00", "50000.01"),
        ("numeric", "50000.0", "50000", "5"),
        ("bigint", 9007199254740993, "9007199254740993", "9007199254740992"),
        ("float8", Decimal("0.1"), "0.1", "0.10000001"),
        ("text", "Ada", "Ada", "ada"),
        ("text", 7, "7", "07"),
        ("boolean", True, "true", "false"),
        ("uuid", ID.upper(), ID, ID.replace("a", "b")),
        ("timestamptz", "2031-03-01T13:00:00+01:00", "2031-03-01 12:00Z", "2031-03-01 13:00Z"),
        ("date", "2031-03-01", "2031-03-01", "2031-03-02"),
        ("int[]", [1, 2], "{1,2}", "{2,1}"),
        ("jsonb", {"to": "Ada"}, '{"to": "Ada"}', '{"to": "Ada", "cc": "Bo"}'),
        ("jsonb", "7", '"7"', "7"),
        ("int", None, None, "0"),
    ],
)
def test_a_column_is_compared_by_its_type(payouts, column_type, term, same, other):
    payouts.run(f"ALTER TABLE payouts ADD term {column_type}; SET TimeZone = 'Asia/Tokyo'")
    approved(payouts, detail={"term": term})
    insert = f"INSERT INTO payouts (amount, term) VALUES (20000, %s::text::{column_type})"
    payouts.refuses("CR002", insert, other)
    payouts.refuses("CR002", insert, None if same else other)
    payouts.run(insert, same)


@pytest.mark.parametrize(
    "terms", [{"amount": Decimal("50000.004")}, {"amount": "much"}, {"amount": 50000, "to": "Ada"}]
)
def test_a_term_that_the_row_cannot_have_admits_nothing(payouts, terms):
    approved(payouts, detail=terms)
    payouts.refuses("CR002", "INSERT INTO payouts (amount) VALUES (50000)")


@pytest.mark.parametrize(
    ("terms", "same", "others"),
    [
        (
            {"amount": 50000, "to": "Ada"},
            {"to": "Ada", "amount": Decimal("50000.0"), "fee": None},
            [None, {"amount": 50000}, {"amount": "50000", "to": "Ada"}, {"amount": 50000, "to": "Ada", "traceId": "x"}],
        ),
        (None, {}, [{"amount": 95000}, 95000, "95000", [95000]]),
        ({}, None, [{"amount": 95000}]),
        ({"step": "pay", "amount": 1}, {"amount": 1}, [{"amount": 1, "step": "other"}]),
        ({"detail": {"amount": 1}}, {"amount": 1}, [{"amount": 2}, None]),
    ],
)
def test_the_other_members_must_equal_the_rows_detail(loan, terms, same, others):
    approved(loan, detail=terms)
    for other in others:
        loan.refuses("CR002", *decide_sql("pay", "pay", detail=other))
    decide(loan, "pay", "pay", detail=same)


def test_a_column_may_be_generated_from_the_detail(loan):
    kind = "VIRTUAL" if loan.conn.info.server_version >= 180000 else "STORED"
    loan.run(
        f"ALTER TABLE ledger.decisions ADD amount numeric GENERATED ALWAYS AS ((detail ->> 'amount')::numeric) {kind}"
    )
    approved(loan, detail={"amount": 50000})
    loan.refuses("CR002", *decide_sql("pay", "pay", detail={"amount": 52000}))
    decide(loan, "pay", "pay", detail={"amount": 50000})
    loan.refuses("CR002", """UPDATE ledger.decisions SET detail = '{"amount": 52000}'""")
    assert statuses(loan) == ["used"]


def test_a_term_is_not_read_as_a_relative_time(payouts):
    payouts.run("ALTER TABLE payouts ADD due date")
    approved(payouts, detail={"due": "Tomorrow"})
    payouts.refuses("CR002", "INSERT INTO payouts (amount, due) VALUES (20000, current_date + 1)")
