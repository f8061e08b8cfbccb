"""Sweeps, and the review queue between them. Every case has a decision, and the queue is the same at each size."""

from functools import partial

from harness import Database, Stopwatch, database, figure, print_table

QUEUED, UNSWEPT, CHANGED, ROUNDS = 500, 100, 20, 11
ROLES = {"the owner": "NONE", "an `agent`": "agent"}
COUNT = "SELECT count(*) FROM credence_reports.review_queue"
THREE_ROWS = "SELECT * FROM three {} JOIN credence_reports.{} USING (case_id)"
JOINED_VIEWS = ["cases", "answers", "standing", "review_queue", "changes"]


def grow(db: Database, cases: int) -> None:
    """Adds cases of ten claims, a thousand to a transaction."""
    for first in range(db.one("SELECT count(*) FROM ledger.cases"), cases, 1000):
        added = f"FROM generate_series({first}, {min(first + 1000, cases) - 1}) AS n"
        db.run(f"""
            INSERT INTO ledger.cases (case_id) SELECT n {added};
            INSERT INTO ledger.claims (case_id, ref, subject, key, value)
            SELECT n, k, 'applicant', k, '0' {added}, generate_series(1, 10) AS k;
            INSERT INTO ledger.decisions (case_id, step, outcome) SELECT n, 'decide', 'approve' {added}""")
    change(db, QUEUED)
    db.run("SELECT credence_sweep()")
    db.settle()


def change(db: Database, cases: int) -> None:
    first = "SELECT generate_series(0, %s::int - 1)::text"
    db.run(f"UPDATE ledger.claims SET value = to_jsonb(value::int + 1) WHERE ref = '1' AND case_id IN ({first})", cases)


def ask(db: Database, role: str, queries: dict[str, str]) -> Stopwatch:
    """A query is planned every time, as those of a BI tool are."""
    watch = Stopwatch()
    db.run(f"SET ROLE {role}")
    for turn in range(ROUNDS):
        watch.in_turns(
            turn, {name: partial(db.connection.execute, sql, prepare=False) for name, sql in queries.items()}
        )
    db.run("RESET ROLE")
    return watch


def count_queue(db: Database) -> dict[str, float]:
    change(db, UNSWEPT)
    assert db.one(COUNT) == QUEUED
    return {who: ask(db, role, {"count": COUNT}).ms("count") for who, role in ROLES.items()}


def sweep(db: Database, cases: int) -> list[str]:
    watch = Stopwatch()
    for turn in range(ROUNDS):
        change(db, CHANGED)
        with watch.timing("sweep"):
            db.run("SELECT credence_sweep()")
        if turn % 5 == 0:
            with watch.timing("all"):
                db.run("SELECT count(*) FROM credence_reports.standing WHERE needs_review")
    return row(
        f"a sweep with {CHANGED} of {cases:,} cases changed, to judging them all", 0.01, *map(watch.ms, watch.samples)
    )


def join(db: Database, who: str) -> list[str]:
    """The view with the worst ratio."""
    queries = {f"{kind} {view}": THREE_ROWS.format(kind, view) for view in JOINED_VIEWS for kind in ("LEFT", "INNER")}
    watch = ask(db, ROLES[who], queries)
    pairs = [(watch.ms(f"LEFT {view}"), watch.ms(f"INNER {view}")) for view in JOINED_VIEWS]
    left, inner = max(pairs, key=lambda pair: pair[0] / pair[1])
    return row(f"a LEFT JOIN of three rows to a view, to the inner join, by {who}", 2, left, inner)


def row(name: str, target: float, ms: float, other_ms: float) -> list[str]:
    return [name, figure(ms), figure(other_ms), f"**{ms / other_ms:.2g}**", str(target)]


def run(cases: int) -> None:
    with database("sweeps and the queue") as db:
        db.add_role("agent", "agent")
        db.run("CREATE TABLE three AS SELECT generate_series(1, 3)::text AS case_id; GRANT SELECT ON three TO agent")
        db.use_default_settings()
        grow(db, max(cases // 10, QUEUED))
        few = count_queue(db)
        grow(db, max(cases // 5, QUEUED))
        rows = [sweep(db, cases // 5), *(join(db, who) for who in ROLES)]
        grow(db, cases)
        name = f"counting the queue at {cases:,} cases with {UNSWEPT} unswept, to {cases // 10:,} cases, by"
        rows += [row(f"{name} {who}", 3, ms, few[who]) for who, ms in count_queue(db).items()]
    print_table(["", "ms", "to ms", "ratio", "target"], rows)
