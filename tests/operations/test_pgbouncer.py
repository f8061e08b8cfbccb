"""Nothing depends on session state, so everything works through a pool in transaction mode."""

import os

import pytest

from support import in_background, psql, wait_until
from support.history import FIXTURES, assert_verifies, assert_work_goes_on, read_everything, with_roles
from support.pooler import pgbouncer

USERS = ["postgres", "underwriting", "collections", "internal_audit"]


@pytest.fixture
def server(new_server):
    return new_server()


@pytest.fixture
def pooled(server):
    """A client of PgBouncer, in a database whose whole history was written through the pool."""
    with_roles(server)
    with (
        pgbouncer(server, f"postgres = host={server.directory}", dict.fromkeys(USERS, "")) as port,
        wait_until(lambda: server.try_to_connect(port=port, prepare_threshold=None)) as client,
    ):
        fill_pool(client)
        psql(client, "--output", os.devnull, "--file", FIXTURES / "history.sql")
        yield client


def fill_pool(client):
    with client.transaction(), (second := client.connect()).transaction(), second.connect().transaction():
        pass
    assert len({client.one("SELECT pg_backend_pid()") for _ in range(12)}) > 1


def test_reads_through_the_pool_give_the_direct_answers(pooled, server):
    assert read_everything(pooled) == read_everything(server.connect())


def test_guards_holds_and_rights_act_through_the_pool(pooled):
    assert_work_goes_on(pooled)


def test_more_agents_than_backends_keep_one_journal(pooled):
    pooled.run("UPDATE ledger.cases SET autonomous = true WHERE case_id = 'arrears'")

    def work(agent, number):
        for step in range(10):
            agent.claim("arrears", f"note {number}", step)
            agent.run("INSERT INTO approvals (case_id) VALUES ('arrears')")

    for job in [in_background(work, pooled.connect(), number) for number in range(8)]:
        job.result(timeout=120)

    assert pooled.one("SELECT count(*) FROM credence.decisions WHERE case_id = 'arrears'") == 80
    assert_verifies(pooled)


def test_a_freeze_leaves_nothing_on_the_backend_for_its_next_client(db):
    db.freeze(db.add_case("c"))
    db.run("SET TimeZone = 'Asia/Tokyo'; SET DateStyle = 'German'; SET extra_float_digits = 0")
    session = """SELECT current_user, jsonb_object_agg(name, setting),
                        (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())
                 FROM pg_settings WHERE name NOT LIKE 'plpgsql.%'"""
    before = db.rows(session)

    db.hold("c")
    db.freeze("c")
    db.refuses("P0002", "SELECT credence_snapshot('missing')")

    assert db.rows(session) == before
