"""Archives and expiry on the book of examples/book, at two sizes ten times apart."""

import subprocess
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psycopg
import reports
from harness import Database, Stopwatch, backend_growth, database, figure, peak_private_bytes, print_table

Figures = dict[str, float]

EXPIRE = "SELECT count(*) FILTER (WHERE action = 'erased') FROM ledger.expire(%s, 'too old', dry_run => false)"
WOULD_ERASE = "SELECT array_agg(case_id) FROM ledger.expire(%s, 'too old') WHERE action = 'would erase'"
IS_LOCKED = """SELECT EXISTS (SELECT FROM credence.heads JOIN pg_stat_activity ON backend_xid = heads.xmax
                              WHERE case_id = %s)"""


def export(db: Database, digest: Path, archive: Path) -> Figures:
    def fetch(fresh: Database) -> None:
        """Reads through a cursor, as psql does with FETCH_COUNT."""
        with fresh.connection.transaction(), fresh.connection.cursor("lines") as lines, archive.open("w") as file:
            lines.itersize = 1000
            lines.execute("SELECT credence_archive(%s::jsonb)", [digest.read_text()])
            file.writelines(f"{line}\n" for (line,) in lines)

    start = time.perf_counter()
    growth = backend_growth(db, fetch)
    return {"`credence_archive`, s": time.perf_counter() - start, "… the server's peak memory, MB": growth / 1e6}


def run_program(command: str, *arguments: str | Path) -> Figures:
    start = time.perf_counter()
    with subprocess.Popen(["credence", command, *arguments], stdout=subprocess.DEVNULL) as program:
        peak = peak_private_bytes(program.pid, lambda: program.poll() is None)
    assert program.returncode == 0, f"credence {command} failed"
    return {f"`credence {command}`, s": time.perf_counter() - start, f"… peak memory of `{command}`, MB": peak / 1e6}


def hand_over(db: Database) -> Figures:
    with tempfile.TemporaryDirectory() as directory:
        digest, archive, pages = (Path(directory, name) for name in ["digest.json", "archive.jsonl", "report"])
        digest.write_text(db.one("SELECT credence_digest()::text"))
        exported = export(db, digest, archive)
        return {
            "the digest, MB": digest.stat().st_size / 1e6,
            "the archive, MB": archive.stat().st_size / 1e6,
            **exported,
            **run_program("verify", archive, "--digest", digest),
            **run_program("report", archive, "--digest", digest, "-o", pages),
        }


def write_during(db: Database, expiry: Future[int], due: list[str], watch: Stopwatch) -> None:
    """Keeps freezing a recent case. Once half of the old cases are erased, it places a hold on the first of them."""
    while not expiry.done():
        with watch.timing("freeze"):
            db.run("SELECT credence_snapshot('recent', meta => jsonb_build_object('at', clock_timestamp()))")
        if "hold" not in watch.samples and db.one(IS_LOCKED, due[len(due) // 2]):
            with watch.timing("hold"), suppress(psycopg.errors.ObjectNotInPrerequisiteState):
                db.run("SELECT ledger.place_hold(%s, 'compliance', 'Late complaint')", due[0])
        time.sleep(0.01)


def expire(db: Database) -> Figures:
    before, watch = db.one("SELECT clock_timestamp()"), Stopwatch()
    db.run("INSERT INTO ledger.cases (case_id) VALUES ('recent')")
    with watch.timing("dry run"):
        due = db.one(WOULD_ERASE, before)

    def erase_all(fresh: Database) -> None:
        erased = 0
        while erased < len(due):
            with watch.timing("call"):
                count = fresh.one(EXPIRE, before)
            assert count > 0, f"expiry stopped after {erased} of {len(due)} cases"
            erased += count

    with ThreadPoolExecutor(1) as pool:
        expiry = pool.submit(backend_growth, db, erase_all)
        write_during(db, expiry, due, watch)
    growth = expiry.result()
    assert "hold" in watch.samples, "expiry ended before a writer could meet it; give more --cases"
    return {
        "`ledger.expire`, dry run, s": watch.ms("dry run") / 1000,
        "`ledger.expire`, s": sum(watch.samples["call"]) / 1000,
        "… cases erased": len(due),
        "… calls, since it stops for a waiting writer": len(watch.samples["call"]),
        "… peak memory of expiry, MB": growth / 1e6,
        "… median freeze of a recent case, ms": watch.ms("freeze"),
        "… slowest freeze of a recent case, ms": max(watch.samples["freeze"]),
        "… until a hold on a case that it has just erased is refused, ms": watch.ms("hold"),
    }


def on_a_book(cases: int) -> Figures:
    with database(f"archives and expiry on {cases:,} cases", with_ledger=False) as db:
        reports.load(db, cases)
        return hand_over(db) | expire(db)


def run(cases: int) -> None:
    sizes = [cases // 10, cases]
    few, many = map(on_a_book, sizes)

    def shown(number: float) -> str:
        return f"{number:,}" if isinstance(number, int) else figure(number)

    print_table(
        ["archives and expiry", *(f"{size:,} cases" for size in sizes)],
        ([name, shown(few[name]), shown(many[name])] for name in few),
    )
