"""Real subscriptions: of the holds alone, and of the whole database."""

import pytest

from support import psql, run, wait_until
from support.checks import faults, follow_hints
from support.history import assert_verifies, assert_work_goes_on, inventory, with_history, with_roles
from support.loans import APPROVE, guard_approvals
from support.record import hold_events

# A subscription starts one worker at a time, and by default waits five seconds between two.
BRISK = {"wal_retrieve_retry_interval": "10ms", "max_sync_workers_per_subscription": 4}


def subscribe(subscriber, publisher, tables):
    publisher.run(f"CREATE PUBLICATION changes FOR {tables}")
    source = f"host={publisher.env['PGHOST']} port={publisher.env['PGPORT']} user=postgres dbname={publisher.name}"
    subscriber.run(f"CREATE SUBSCRIPTION changes CONNECTION '{source}' PUBLICATION changes")
    wait_until(lambda: subscriber.one("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel") or fail(subscriber))


def fail(subscriber):
    """A worker that meets an error starts again for ever, so waiting for it would only time out."""
    assert subscriber.one("SELECT apply_error_count + sync_error_count FROM pg_stat_subscription_stats") == 0


def wait_for_holds(subscriber, count):
    in_force = "SELECT count(*) FROM ledger.holds WHERE released_at IS NULL"
    wait_until(lambda: subscriber.one(in_force) == count or fail(subscriber))


@pytest.fixture
def oversight(new_server):
    """The database in which people place holds."""
    db = new_server(wal_level="logical").with_ledger()
    db.add_case("c")
    return db


@pytest.fixture
def agents(new_server, oversight):
    """The database in which decisions are made, which gets the holds by subscription."""
    db = new_server(**BRISK).with_ledger()
    guard_approvals(db, "refuse")
    db.run(APPROVE, db.add_case("c"))
    subscribe(db, oversight, "TABLE ledger.holds")
    return db


def test_a_replicated_hold_takes_turns_with_decisions(oversight, agents):
    assert faults(agents) == []
    late, watcher = agents.connect(), agents.connect()
    late.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")

    with agents.transaction():
        agents.run(APPROVE, "c")
        hold = oversight.hold("c")
        wait_until(lambda: watcher.rows("SELECT FROM pg_stat_subscription WHERE pg_blocking_pids(pid) <> '{}'"))
    wait_for_holds(agents, 1)

    late.refuses("40001", APPROVE, "c")
    agents.refuses("CR002", APPROVE, "c")
    oversight.run("SELECT ledger.release_hold('c', %s, 'compliance')", hold)
    wait_for_holds(agents, 0)
    agents.run(APPROVE, "c")
    assert_verifies(agents)
    # The worker's role and time are not those of the change.
    assert hold_events(agents) == [f"placed {hold} late", f"released {hold} late"]


def test_a_fence_that_the_subscription_skips_is_reported_and_no_committed_hold_is_missed(oversight, agents):
    agents.run("ALTER TABLE ledger.holds ENABLE TRIGGER fence")
    assert any("logical replication" in problem for _, problem, _ in faults(agents))
    late = agents.connect()
    late.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")

    oversight.hold("c")
    wait_for_holds(agents, 1)

    late.refuses("40001", APPROVE, "c")
    late.run("ROLLBACK")
    follow_hints(agents)


@pytest.mark.parametrize("is_skipped", [False, True])
def test_a_replicated_claim_reaches_the_review_queue(new_server, oversight, is_skipped):
    db = new_server(**BRISK).with_ledger()
    guard_approvals(db, "refuse")
    db.run(APPROVE, db.add_case("c"))
    db.run(f"ALTER TABLE ledger.claims ENABLE {'' if is_skipped else 'ALWAYS'} TRIGGER track_case")
    subscribe(db, oversight, "TABLE ledger.claims")
    assert bool(db.rows("SELECT FROM credence_check() WHERE problem ~ 'a subscription or'")) == is_skipped
    assert db.one("SELECT credence_sweep()") == 0

    oversight.claim("c", "debts", 9000)
    wait_until(lambda: db.rows("TABLE ledger.claims") or fail(db))

    assert is_skipped or db.column("SELECT case_id FROM credence_reports.review_queue") == ["c"]
    assert db.one("SELECT credence_sweep()") == 1


def test_a_subscriber_of_the_whole_database_gets_one_history_and_can_take_over(new_server):
    publisher = with_history(new_server(wal_level="logical", max_replication_slots=30))
    subscriber = with_roles(new_server(max_replication_slots=30, **BRISK))
    psql(subscriber, input=run("pg_dump", "--schema-only", env=publisher.env).stdout)
    subscribe(subscriber, publisher, "ALL TABLES")

    publisher.add_case("new")
    publisher.run("INSERT INTO approvals (case_id) VALUES ('new'); DELETE FROM approvals WHERE case_id = 'new'")
    publisher.run("SELECT credence_snapshot('erased'); SELECT credence_erase('erased', 'asked again')")
    publisher.run("SELECT credence_sweep()")
    publisher.hold(publisher.add_case("never frozen"))
    wait_for_holds(subscriber, 2)

    assert inventory(subscriber) == inventory(publisher)
    assert_verifies(subscriber, publisher.one("SELECT credence_digest()"))
    assert faults(subscriber) == []
    for rows in "credence_reports.feed", "credence.unswept ORDER BY 1, 2, 3":
        assert subscriber.rows(f"TABLE {rows}") == publisher.rows(f"TABLE {rows}") != []
    export = "SELECT credence_export(unnest('{new, erased, never frozen}'::text[]))"
    assert subscriber.rows(export) == publisher.rows(export)
    assert "by subscription" in subscriber.refuses("55000", "SELECT credence_set_format(3)")

    subscriber.run("DROP SUBSCRIPTION changes")
    subscriber.run("SELECT setval('approvals_id_seq', 100)")
    assert_work_goes_on(subscriber)
