"""The console's pages: of a short and of a long history, and its lists on the book."""

import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, build_opener

from harness import Database, Stopwatch, database, figure, print_table
from reports import load

ROUNDS, LENGTHS = 11, (100, 10_000)
CONSOLE = ["credence-server", "console", "--listen=127.0.0.1:0", "--allow-unchecked-passwords", "--database=bench"]
# Each turn is two events: a freeze and a decision.
TURNS = """DO $$ BEGIN FOR turn IN 1..50 LOOP
    UPDATE ledger.claims SET value = to_jsonb(value::int + 1) WHERE case_id = '{0}' AND ref = '1';
    INSERT INTO ledger.decisions (case_id, step, outcome, meta)
    VALUES ('{0}', gen_random_uuid(), 'pay', '{{"model": "m"}}');
END LOOP; END $$"""


@contextmanager
def signed_in(db: Database) -> Iterator[Callable[[str], str]]:
    """Gives a function that fetches a page as an overseer."""
    db.add_role("on_duty", "overseer", "LOGIN")
    with subprocess.Popen(CONSOLE, stderr=subprocess.PIPE, text=True) as console:
        try:
            assert console.stderr
            address, browser = (
                re.findall(r"http://[^/]+", console.stderr.readline())[0],
                build_opener(HTTPCookieProcessor),
            )

            def fetch(path: str, form: bytes | None = None) -> str:
                return str(browser.open(address + path, form).read().decode())

            token = re.findall(r'name="csrf_token" value="(\w+)"', fetch("/sign-in"))[0]
            assert "What needs you" in fetch("/sign-in", urlencode({"csrf_token": token, "role": "on_duty"}).encode())
            yield fetch
        finally:
            console.terminate()


def timed(fetch: Callable[[str], str], paths: list[str]) -> list[float]:
    watch = Stopwatch()
    assert not any("console&#39;s log" in fetch(path) for path in paths)
    for turn in range(ROUNDS):
        watch.in_turns(turn, {path: partial(fetch, path) for path in paths})
    return [watch.ms(path) for path in paths]


def histories() -> None:
    with database("the console's pages of a long history") as db, signed_in(db) as fetch:
        for events in LENGTHS:
            db.run(f"""INSERT INTO ledger.cases (case_id) VALUES ('{events}');
                       INSERT INTO ledger.claims (case_id, ref, subject, key, value)
                       SELECT '{events}', k, 'applicant', k, '0' FROM generate_series(1, 30) AS k""")
            for _ in range(events // 100):
                db.run(TURNS.format(events))
        db.settle()
        rows = []
        for page in ["/case?case={0}", "/decision?case={0}&seq=2", "/compare?case={0}", "/verify?case={0}"]:
            short, long = timed(fetch, [page.format(events) for events in LENGTHS])
            rows.append([page.partition("?")[0], figure(short), figure(long), figure(long / short)])
        print_table(["page", *(f"ms at {events:,} events" for events in LENGTHS), "times"], rows)


def run(cases: int) -> None:
    histories()
    with database("the console's lists", with_ledger=False) as db:
        load(db, cases)
        paths = ["/", "/queue", "/next", "/cases", "/cases?q=home+77", "/cases?filter=held"]
        with signed_in(db) as fetch:
            print_table(
                [f"page, among {cases:,} cases", "ms"], zip(paths, map(figure, timed(fetch, paths)), strict=True)
            )
