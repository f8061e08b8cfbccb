"""A million claims, and shapes that could hide a cliff."""

import itertools
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psycopg
from harness import Database, Stopwatch, backend_growth, database, figure, print_table


def play_round(db: Database, case: str, claims: int, watch: Stopwatch) -> None:
    before = db.one("SELECT credence_as_of(%s, 'infinity')", case)
    db.touch(case, claims)
    with watch.timing("changed"):
        after = db.freeze(case)
    with watch.timing("unchanged"):
        db.freeze(case)
    with watch.timing("diff"):
        db.compute("credence_diff(%s::text, %s::text)", before, after)


def longest_overrun(db: Database, case: str, first_ms: float) -> float:
    """The most by which a freeze that stores everything outlasts statement_timeout, over timeouts spread across it."""
    db.run("SELECT credence_erase(%s, 'to be stored again')", case)
    overruns = []
    for twentieths in range(1, 17):
        timeout = round(first_ms * twentieths / 20)
        start = time.perf_counter()
        try:
            db.run(f"SET LOCAL statement_timeout = {timeout}; SELECT credence_snapshot('{case}')")
        except psycopg.errors.QueryCanceled:
            overruns.append(1000 * (time.perf_counter() - start) - timeout)
    return max(overruns)


def million() -> None:
    with database("a million claims") as db:
        db.fill("small", 100_000)
        db.fill("large", 1_000_000)
        db.settle()
        start = time.perf_counter()
        peak = backend_growth(db, lambda fresh: fresh.freeze("large"))
        first_ms = 1000 * (time.perf_counter() - start)
        db.freeze("small")
        small, large = Stopwatch(), Stopwatch()
        for _ in range(9):
            play_round(db, "small", 100_000, small)
            play_round(db, "large", 1_000_000, large)
        per_claim = db.one("SELECT octet_length(credence_canonical(credence_current_payload('small'))) / 1e5::float")
        payload, freeze_ms = per_claim * 1_000_000, large.ms("changed")
        rows = [
            ["first freeze, which stores everything", f"{figure(first_ms)} ms"],
            ["freeze a changed case", f"{figure(freeze_ms)} ms"],
            ["… in freezes of 100,000 claims", figure(freeze_ms / small.ms("changed"))],
            ["diff two stored snapshots", f"{figure(large.ms('diff'))} ms"],
            ["peak private memory of a freeze", f"{figure(peak / 1e6)} MB"],
            [f"… in canonical payloads of about {figure(payload / 1e6)} MB", figure(peak / payload)],
            ["longest run past `statement_timeout`", f"{figure(longest_overrun(db, 'large', first_ms))} ms"],
        ]
        print_table(["1,000,000 claims", ""], rows)


def plain(db: Database) -> None:
    """Leaves the case as it was filled."""


def one_group(db: Database) -> None:
    db.run("UPDATE ledger.claims SET subject = 'one', key = 'group'")
    db.run("VACUUM FULL ledger.claims")


def huge_value(db: Database) -> None:
    db.run("""INSERT INTO ledger.claims (case_id, ref, subject, key, value)
        SELECT 'c', 'huge', 'entity:5', 'scan', to_jsonb(string_agg(md5(i::text), ''))
        FROM generate_series(1, 312500) i""")


def long_history(db: Database) -> None:
    for _ in range(10_000):
        db.touch("c", 100)
        db.freeze("c")


def many_cases(db: Database) -> None:
    db.run("INSERT INTO ledger.cases (case_id) SELECT 'other-' || i FROM generate_series(1, 100000) i")
    db.run("""INSERT INTO ledger.claims (case_id, ref, subject, key, value)
        SELECT 'other-' || i, 'r' || k, 's', 'k' || k, to_jsonb(i)
        FROM generate_series(1, 100000) i, generate_series(1, 5) k""")
    db.run("SELECT count(credence_snapshot(case_id)) FROM ledger.cases")


SHAPES: list[tuple[str, int, Callable[[Database], None]]] = [
    ("100,000 claims", 100_000, plain),
    ("… all in one (subject, key) group", 100_000, one_group),
    ("100 claims", 100, plain),
    ("… and a value of 10 MB", 100, huge_value),
    ("… with 10,000 earlier snapshots", 100, long_history),
    ("… among 100,000 frozen cases", 100, many_cases),
]


def measure_shape(label: str, claims: int, reshape: Callable[[Database], None]) -> list[str]:
    with database(label) as db:
        db.fill("c", claims)
        reshape(db)
        db.settle()
        db.freeze("c")
        before, rounds, watch = db.bytes_in("credence"), 20 if claims > 100 else 100, Stopwatch()
        for _ in range(rounds):
            play_round(db, "c", claims, watch)
        added = (db.bytes_in("credence") - before) / rounds
        return [label, *(figure(watch.ms(name)) for name in ("changed", "unchanged", "diff")), figure(added / 1000)]


def shapes() -> None:
    rows = [measure_shape(*shape) for shape in SHAPES]
    print_table(["shape", "changed freeze, ms", "unchanged freeze, ms", "diff, ms", "kB a snapshot"], rows)


def history() -> None:
    with database("the program on a long history") as db, tempfile.TemporaryDirectory() as directory:
        db.fill("c", 100)
        long_history(db)
        bundle, page, watch = Path(directory, "case.jsonl"), Path(directory, "case.html"), Stopwatch()
        bundle.write_text(db.one("SELECT string_agg(line, E'\\n') FROM credence_export('c') AS line"))
        commands: dict[str, list[str | Path]] = {"verify": [bundle], "report": [bundle, "--output", page]}
        for _, (name, arguments) in itertools.product(range(3), commands.items()):
            with watch.timing(name):
                subprocess.run(["credence", name, *arguments], capture_output=True, check=True)
        times = {f"`credence {name}`": watch.ms(name) for name in commands}
        print_table(
            ["a case with 10,000 snapshots", "seconds", "in times of `verify`"],
            [[name, figure(ms / 1000), figure(ms / watch.ms("verify"))] for name, ms in times.items()],
        )
