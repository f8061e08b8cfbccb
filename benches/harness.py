"""Databases to measure in, timing in turns, memory, and tables."""

import re
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg

CHANGED_CLAIMS = 5


class Database:
    """An autocommit connection, so each timed call includes its round trip and its commit."""

    def __init__(self, name: str, host: str | None = None) -> None:
        self.name, self.host = name, host
        self.connection = psycopg.connect(dbname=name, host=host, autocommit=True)

    def run(self, sql: str, *args: object) -> None:
        self.connection.execute(sql, args or None)

    def one(self, sql: str, *args: object) -> Any:
        (value,) = self.connection.execute(sql, args or None).fetchall()[0]
        return value

    def compute(self, expression: str, *args: object) -> None:
        """Evaluates an expression without sending its value to the client."""
        self.one(f"SELECT pg_column_size({expression})", *args)

    def use_default_settings(self) -> None:
        """Undoes those of scripts/bench's settings that a small query can feel."""
        self.run("SET synchronous_commit = on; SET work_mem = '4MB'")

    def add_role(self, role: str, level: str, options: str = "") -> None:
        if self.one("SELECT to_regrole(%s)", role) is None:
            self.run(f"CREATE ROLE {role} {options}")
        self.run("SELECT credence_grant(%s, %s)", role, level)

    def fill(self, case: str, claims: int) -> None:
        self.run("SELECT baseline.fill(%s, %s)", case, claims)

    def settle(self) -> None:
        self.run("VACUUM ANALYZE")
        self.run("CHECKPOINT")

    def touch(self, case: str, claims: int) -> None:
        self.run("SELECT baseline.touch(%s, %s, %s)", case, claims, CHANGED_CLAIMS)

    def freeze(self, case: str) -> str:
        return str(self.one("SELECT credence_snapshot(%s::text) ->> 'id'", case))

    def baseline_freeze(self, case: str) -> bytes:
        return bytes(self.one("SELECT baseline.snapshot(%s)", case))

    def bytes_in(self, schema: str) -> int:
        sql = "SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relnamespace = %s::regnamespace"
        return int(self.one(f"{sql} AND relkind = 'r'", schema))


@contextmanager
def database(purpose: str, with_ledger: bool = True, host: str | None = None) -> Iterator[Database]:
    """A new database with the extension, the ready-made ledger and the baseline, or else an empty one."""
    print(f"==> Measuring {purpose}", file=sys.stderr)
    with psycopg.connect(dbname="postgres", host=host, autocommit=True) as admin:
        db_name = "bench"
        admin.execute(f"CREATE DATABASE {db_name}")
        db = Database(db_name, host)
        try:
            if with_ledger:
                # released.py runs this on 0.2.0 too, whose default is format 1. Later releases take 2 as "at least 2".
                db.run("CREATE EXTENSION credence_snapshots; SELECT credence_create_ledger(format => 2), setseed(0)")
                db.run((Path(__file__).parent / "baseline.sql").read_text())
            yield db
        finally:
            db.connection.close()
            admin.execute(f"DROP DATABASE {db_name} WITH (FORCE)")


class Stopwatch:
    """Collects timings by name."""

    def __init__(self) -> None:
        self.samples: dict[str, list[float]] = {}

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.samples.setdefault(name, []).append(1000 * (time.perf_counter() - start))

    def in_turns(self, turn: int, steps: Mapping[str, Callable[[], object]]) -> None:
        """Times each step once. Who goes first alternates, since the second finds the rows in the CPU's cache."""
        for name in list(steps)[:: 1 if turn % 2 else -1]:
            with self.timing(name):
                steps[name]()

    def ms(self, name: str) -> float:
        return statistics.median(self.samples[name])


def private_bytes(pid: int) -> int:
    """The process's own memory, without shared buffers. It is 0 once the process has ended."""
    return 1024 * sum(map(int, re.findall(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())))


def peak_private_bytes(pid: int, is_running: Callable[[], bool]) -> int:
    """The most that is seen in samples a millisecond apart."""
    peak = 0
    while is_running():
        peak = max(peak, private_bytes(pid))
        time.sleep(0.001)
    return peak


def backend_growth(db: Database, work: Callable[[Database], object]) -> int:
    """How far the private memory of a new backend grows while it does this work."""
    fresh = Database(db.name)
    with fresh.connection, ThreadPoolExecutor(1) as pool:
        pid = fresh.connection.info.backend_pid
        idle, working = private_bytes(pid), pool.submit(work, fresh)
        peak = peak_private_bytes(pid, lambda: not working.done())
        working.result()
    return max(peak - idle, 0)


def figure(number: float) -> str:
    """About three significant digits, with no exponent."""
    return f"{number:,.{0 if number >= 100 else 1 if number >= 10 else 2}f}"


def print_table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n| {' | '.join(head)} |\n|---|{'--:|' * (len(head) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
