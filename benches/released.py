"""This build beside 0.2.0, which scripts/bench runs on a second server."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from harness import Database, Stopwatch, database, figure, print_table

SMALL, LARGE = 100, 10_000
ROLES = {"NONE": "", "agent": ", as an `agent`"}
WRITES = {
    "insert a claim": "INSERT INTO ledger.claims (case_id, subject, key, value) VALUES ('w', 's', %s, '1')",
    "withdraw a claim": """UPDATE ledger.claims SET withdrawn_at = now()
        WHERE (case_id, ref) = ('w', credence.claim_ref('s', %s, '1'))""",
    "insert an unknown": "INSERT INTO ledger.findings (case_id, summary) VALUES ('w', %s)",
}
# The options are spelled out because 0.2.0 has other defaults.
GUARDED = """
    CREATE TABLE guarded (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, case_id text, snapshot_id text,
        outcome text DEFAULT 'approved');
    SELECT credence_guard('guarded', record_columns => '{*}', outcome_column => 'outcome', on_hold => 'refuse');
    GRANT INSERT ON guarded TO PUBLIC"""

# Gets ready for a round, and gives what is to be timed.
Work = Callable[[Database, int], Callable[[], object]]


def write(sql: str, role: str, db: Database, turn: int) -> Callable[[], object]:
    return partial(db.run, sql, f"{role} {turn}")


def after_a_change(
    sql: str, claims: int, owners: dict[Database, Database], db: Database, _: int
) -> Callable[[], object]:
    owners[db].touch(str(claims), claims)
    return partial(db.run, sql, str(claims))


def diff(claims: int, owners: dict[Database, Database], db: Database, _: int) -> Callable[[], object]:
    before = db.freeze(str(claims))
    owners[db].touch(str(claims), claims)
    return partial(db.compute, "credence_diff(%s::text, %s::text)", before, db.freeze(str(claims)))


def compare(name: str, work: Work, rounds: int, builds: dict[str, Database]) -> list[str]:
    watch = Stopwatch()
    for turn in range(rounds):
        for build in list(builds)[:: 1 if turn % 2 else -1]:
            timed = work(builds[build], turn)
            with watch.timing(build):
                timed()
    now, then = map(watch.ms, builds)
    return [name, figure(now), figure(then), figure(now / then)]


def compare_writes(role: str, commits: str, builds: dict[str, Database]) -> list[list[str]]:
    for db in builds.values():
        db.run(f"SET ROLE {role}; SET synchronous_commit = {commits}")
    suffix = ROLES[role] + ("" if commits == "on" else ", not waiting for the disk")
    rows = [compare(name + suffix, partial(write, sql, role + commits), 2000, builds) for name, sql in WRITES.items()]
    for db in builds.values():
        db.run("RESET ROLE")
    return rows


def compare_calls(role: str, builds: dict[str, Database]) -> list[list[str]]:
    """The owner makes the changes in between, since an agent may not touch a verified claim."""
    callers = {build: Database(db.name, db.host) for build, db in builds.items()}
    owners, rows = {callers[build]: db for build, db in builds.items()}, []
    with ExitStack() as connections:
        for db in callers.values():
            connections.enter_context(db.connection)
            db.use_default_settings()
            db.run(f"SET ROLE {role}")
        for claims, rounds in (SMALL, 2000), (LARGE, 200):
            works: dict[str, Work] = {
                "freeze": partial(after_a_change, "SELECT credence_snapshot(%s::text)", claims, owners),
                "diff": partial(diff, claims, owners),
                "guarded insert": partial(after_a_change, "INSERT INTO guarded (case_id) VALUES (%s)", claims, owners),
            }
            rows += [
                compare(f"{name}, {claims:,} claims{ROLES[role]}", work, rounds, callers)
                for name, work in works.items()
            ]
    return rows


def run() -> None:
    host = os.environ["CREDENCE_RELEASED_HOST"]
    with database("this build") as present, database("0.2.0", host=host) as released:
        builds = {"present": present, "released": released}
        present.add_role("agent", "agent")
        # In 0.2.0, an agent was a writer with grants of its own.
        released.add_role("agent", "writer")
        released.run("GRANT USAGE ON SCHEMA ledger TO agent; GRANT ALL ON ALL TABLES IN SCHEMA ledger TO agent")
        for db in builds.values():
            db.run(f"INSERT INTO ledger.cases (case_id) VALUES ('w'); {GUARDED}")
            for claims in SMALL, LARGE:
                db.fill(str(claims), claims)
            db.settle()
            db.use_default_settings()
        rows = [row for commits in ("on", "off") for role in ROLES for row in compare_writes(role, commits, builds)]
        rows += [row for role in ROLES for row in compare_calls(role, builds)]
    print_table(["ms", "this build", "0.2.0", "in times of that (target: 1.25 for a write, and else 1)"], rows)
