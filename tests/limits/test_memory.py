"""Running out of memory fails the statement, and never the server. Memory does not grow without end."""

import re
from pathlib import Path
from typing import Any

import psycopg
import pytest

from support import Client, Server, run
from support.cases import problems
from support.long_calls import CALLS, fill, fingerprint
from support.server import AS_SERVER_USER, bindir_of

MIB = 1 << 20


@pytest.fixture(scope="module")
def server():
    """A server of its own, since a crash would end every connection."""
    server = Server(bindir_of(), jit="off")
    try:
        fill(server.initdb().start().with_ledger())
        yield server
    finally:
        server.destroy()


@pytest.fixture
def capped(server):
    with server.connect() as db:
        yield db
    assert not re.findall("PANIC.*|terminated by signal.*", server.log.read_text())


def cap(db: Client, size: int | str) -> None:
    run("prlimit", f"--pid={db.pid}", f"--as={size}:", **AS_SERVER_USER)


def leave_room(db: Client, room: int) -> None:
    """Lets the backend's address space grow by only so many bytes, once the library has taken its reserves."""
    cap(db, "unlimited")
    db.run("SELECT credence_hash('1')")
    size = re.search(r"VmSize:\s+(\d+) kB", Path(f"/proc/{db.pid}/status").read_text())
    cap(db, int(size[1]) * 1024 + room)


def until_there_is_room(db: Client, query: str, room: int) -> list[tuple[Any, ...]]:
    """Tries twice under each cap, since the second try starts with whatever the first one left."""
    for attempt in range(80):
        if attempt % 2 == 0:
            leave_room(db, round(room * 1.2**attempt))
        try:
            rows = db.rows(query)
        except psycopg.Error as error:
            # PostgreSQL's regular expressions report it under a code of their own, and its loader of time zones as
            # if the zone were unknown.
            if not re.search('out of memory|invalid value for parameter "TimeZone": "UTC"', str(error)):
                raise
        else:
            assert attempt > 0, "the call never ran out of memory"
            return rows
    raise AssertionError("no amount of memory was enough")


@pytest.mark.parametrize("name", CALLS)
def test_a_call_that_is_given_ever_more_memory_gives_the_right_answer_in_the_end(server, capped, name):
    query = fingerprint(CALLS[name])
    answer = until_there_is_room(capped, query, MIB // 8)
    with server.connect() as free:
        assert answer == free.rows(query)
        assert problems(free) == []


def test_an_error_that_is_too_long_to_copy(capped):
    capped.run("""CREATE FUNCTION pg_temp.shout(a jsonb, b jsonb) RETURNS jsonb LANGUAGE plpgsql
                      AS $$ BEGIN RAISE EXCEPTION '%', repeat('x', 3000000); END $$;
                  SET log_min_messages = fatal""")
    states = "credence_current_payload('c', host => '1'), credence_current_payload('c', host => '2')"
    with pytest.raises(psycopg.errors.RaiseException):
        until_there_is_room(capped, f"SELECT credence_diff({states}, 'pg_temp.shout')", MIB)


@pytest.mark.parametrize("function", ["credence_hash", "credence_canonical"])
def test_a_text_that_its_escapes_make_six_times_as_long(capped, function):
    leave_room(capped, 60 * MIB)
    refusal = capped.refuses("53200", f"SELECT {function}(to_jsonb(repeat(chr(1), 10000000))) IS NULL")
    assert "that this call needs" in refusal
    assert capped.one(f"SELECT {function}('1')")


@pytest.mark.parametrize(("room", "sqlstate"), [(100 * MIB, "53200"), (3072 * MIB, "54000")])
def test_a_case_past_2_gib_is_refused_before_it_takes_much_more(capped, room, sqlstate):
    capped.run("""BEGIN;
                  CREATE TABLE huge AS SELECT to_jsonb(repeat('x', 16000000)) AS value;
                  CREATE VIEW repeated AS
                      SELECT 'c' AS case_id, n AS ref, 's' AS subject, n AS key, value, 'reported' AS status
                      FROM huge, generate_series(1, 140) AS n;
                  SELECT credence_bind('claims', 'repeated')""")
    leave_room(capped, room)
    capped.refuses(sqlstate, "SELECT credence_snapshot('c')")


def test_a_connection_that_serves_many_roles_keeps_no_more_plans_for_each(db, new_role):
    group = new_role()
    db.run(f"GRANT USAGE ON SCHEMA ledger TO {group}; GRANT SELECT ON ledger.cases TO {group}")
    db.run("SELECT credence_grant(%s, 'writer')", group)
    snapshot = db.freeze(db.add_case("c"))

    def plans_after(roles):
        for _ in range(roles):
            db.run(f"SET ROLE {new_role(f'IN ROLE {group}')}")
            db.run(f"SELECT credence_snapshot('c'), credence_assess('{snapshot}'); RESET ROLE")
        return db.one("SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'CachedPlanSource'")

    db.conn.prepare_threshold = None
    assert plans_after(20) == plans_after(20) > 0
