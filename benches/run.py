"""The benchmark. `scripts/bench` starts a server and runs this against it."""

import argparse
import os
import re
from collections.abc import Callable
from pathlib import Path

import calls
import chart
import guarded
import pages
import psycopg
import released
import reports
import retention
import scale
import turns
import writes

import sweeps


def print_machine() -> None:
    with psycopg.connect(dbname="postgres") as connection:
        (version,) = connection.execute("SELECT version()").fetchall()[0]
        connection.execute("LOAD 'credence_snapshots'")
        (hashing,) = connection.execute("SHOW credence.hashing").fetchall()[0]
    processor = next(iter(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())), os.uname().machine)
    print(f"{' '.join(version.split()[:2])}, {len(os.sched_getaffinity(0))} cores of {processor}")
    print(f"Hashing with {hashing}")


def main() -> None:
    def compare_calls() -> None:
        results = calls.run()
        if arguments.chart:
            arguments.chart.write_text(chart.draw(results))

    parts: dict[str, Callable[[], None]] = {
        "turns": turns.run,
        "sweeps": lambda: sweeps.run(arguments.cases),
        "released": released.run,
        "calls": compare_calls,
        "million": scale.million,
        "shapes": scale.shapes,
        "history": scale.history,
        "decisions": guarded.throughput,
        "bulk": guarded.bulk,
        "writes": writes.run,
        "reports": lambda: reports.run(arguments.cases),
        "console": lambda: pages.run(arguments.cases),
        "retention": lambda: retention.run(arguments.cases),
    }
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("--chart", type=Path)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("parts", nargs="*")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.parts if name not in parts]:
        parser.error(f"unknown part {unknown[0]!r}; the parts are {', '.join(parts)}")
    if arguments.cases < 1000:
        parser.error("--cases must be at least 1000")
    print_machine()
    for name in arguments.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
