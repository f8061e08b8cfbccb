"""Every long call can be cancelled at any point, and leaves nothing behind that changes its next answer."""

import itertools

import psycopg
import pytest

from support import Client
from support.cases import problems
from support.long_calls import CALLS, fill, fingerprint


@pytest.fixture(scope="module")
def large_template(admin, ledger_template):
    admin.run(f"CREATE DATABASE large TEMPLATE {ledger_template}")
    with Client("large") as db:
        fill(db, claims=8000)
    yield "large"
    admin.run("DROP DATABASE large")


def cancel_ever_later(db, query):
    """The rows, once the query ends in time, and the source files that raised each cancellation before that."""
    cancelled_in = set()
    # A timeout that fires as the last statement ends would fail the next query, so the last one has none.
    untimed = "SET LOCAL statement_timeout = 0; SELECT"
    for step in itertools.count():
        try:
            cursor = db.run(f"SET LOCAL statement_timeout = {round(1.7**step)}; {query}; {untimed}")
        except psycopg.errors.QueryCanceled as error:
            cancelled_in.add(error.diag.source_file)
        else:
            assert cursor.nextset()
            return cursor.fetchall(), cancelled_in


def assert_cancels(db, call):
    query = fingerprint(call)
    # On a cold connection or a busy machine, every timeout of one round can fall outside the call.
    for _ in range(20):
        rows, cancelled_in = cancel_ever_later(db, query)
        assert rows == db.connect().rows(query)
        # Had the call run to its end first, PostgreSQL would have named a file of its own.
        if "credence_snapshots" in cancelled_in:
            return
    raise AssertionError(f"never cancelled while it ran: {call}")


@pytest.mark.parametrize("name", CALLS)
def test_a_call_on_a_large_case(new_database, large_template, name):
    db = new_database(template=large_template)
    assert_cancels(db, CALLS[name])
    assert problems(db) == []


def test_the_calls_that_grow_with_the_journal(db):
    db.claim(db.add_case("c"), "income", 52000)
    db.run("""SELECT credence_snapshot('c', meta => jsonb_build_object('n', n)) FROM generate_series(1, 1000) AS n;
              INSERT INTO ledger.cases (case_id) SELECT generate_series(1, 2000);
              SELECT credence_snapshot(case_id) FROM ledger.cases""")
    for call in (
        "credence_history('c', 'applicant', 'income')",
        "jsonb_array_length(credence_digest() -> 'heads')",
        "credence_check()",
    ):
        assert_cancels(db, f"SELECT * FROM {call}")
    assert_cancels(db, "SELECT * FROM ledger.expire(now(), 'too old')")
    assert_cancels(db, "SELECT credence_erase('c', 'asked to be forgotten')")


@pytest.mark.parametrize(
    "call",
    [
        "SELECT credence_snapshot('c')",
        "SELECT credence_assess_decisions()",
        "SELECT credence_check()",
        "SELECT credence_verify()",
        "UPDATE ledger.holds SET released_at = now()",
    ],
)
def test_a_call_that_carries_on_past_errors_does_not_swallow_a_cancellation(new_database, large_template, call):
    db = new_database(template=large_template)
    db.hold()
    caller = db.connect()
    with db.transaction():
        db.run("LOCK ledger.cases, approvals")
        waiting = caller.start_blocked(call)
        db.run("SELECT pg_cancel_backend(%s)", caller.pid)
        assert waiting.exception(timeout=30).sqlstate == "57014"
