"""What the reports cost on the book of examples/book, at two sizes ten times apart."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness import Database, Stopwatch, database, figure, print_table

BOOK = Path(__file__).parents[1] / "examples/book/book.sql"
VIEWS = [
    *("cases", "answers", "decisions", "decision_answers", "decision_sources"),
    *("standing", "review_queue", "changes", "holds"),
]
AUDITOR, READER, TENANT = "auditor", "reader", "tenant"
ROLES = {AUDITOR: ("auditor", ""), READER: ("reader", "BYPASSRLS"), TENANT: ("reader", "")}

BY_WEEK = "SELECT model, outcome, date_trunc('week', decided_at), count(*) FROM {} GROUP BY 1, 2, 3"
COUNTS = {
    "counts by model, outcome and week": ("decisions", BY_WEEK),
    "`review_queue`, counted": ("review_queue", "SELECT count(*) FROM {}"),
}
JUDGING = {
    "judge": "SELECT count(*) FROM credence_reports.standing WHERE needs_review",
    "read": "SELECT count(credence_current_hash(case_id)) FROM ledger.cases",
}

Times = dict[tuple[str, str], dict[str, float]]


def load(db: Database, cases: int) -> None:
    db.run(BOOK.read_text())
    workers = len(os.sched_getaffinity(0))

    def load_share(worker: int) -> None:
        share = Database(db.name)
        with share.connection:
            first, last = cases * worker // workers + 1, cases * (worker + 1) // workers
            share.run("CALL book.load(%s::bigint, %s::bigint, %s::bigint)", cases, first, last)

    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(load_share, range(workers)))
    db.settle()
    db.run("SELECT credence_sweep()")


def add_readers(db: Database) -> str:
    """Gives the tenant ten cases, and returns one of them that has rows in every view."""
    in_queue = "SELECT case_id FROM credence_reports.review_queue WHERE oversight_changed"
    case = str(db.one(f"{in_queue} ORDER BY length(case_id), case_id LIMIT 1"))
    db.run("""ALTER TABLE ledger.cases ADD tenant name, ENABLE ROW LEVEL SECURITY;
              CREATE INDEX ON ledger.cases (tenant);
              CREATE POLICY own ON ledger.cases USING (tenant = current_user)""")
    ten = "SELECT case_id FROM ledger.cases ORDER BY case_id <> %s, length(case_id), case_id LIMIT 10"
    db.run(f"UPDATE ledger.cases SET tenant = %s WHERE case_id IN ({ten})", TENANT, case)
    for view in "decisions", "review_queue":
        columns = "case_id, model, outcome, decided_at" if view == "decisions" else "*"
        db.run(f"CREATE TABLE plain_{view} AS SELECT {columns} FROM credence_reports.{view}")
    for role, (level, options) in ROLES.items():
        db.add_role(role, level, options)
        db.run(f"GRANT SELECT ON plain_decisions, plain_review_queue TO {role}")
    db.run("SELECT credence_sweep()")
    db.settle()
    return case


def small_questions(db: Database, case: str) -> Iterator[tuple[str, str, str]]:
    """Each question's name, who asks it, and its query."""
    source = db.one("SELECT min(source_ref) FROM credence_reports.decision_sources WHERE case_id = %s", case)
    questions = {
        **{f"`{view}`, one case": f"credence_reports.{view} WHERE case_id = '{case}'" for view in VIEWS},
        "`decision_sources`, one source": f"credence_reports.decision_sources WHERE source_ref = '{source}'",
        "`credence_decisions_on_source`": f"credence_decisions_on_source('{source}')",
    }
    yield from ((name, role, f"SELECT * FROM {rows}") for name, rows in questions.items() for role in ROLES)
    yield "all of `decisions`", TENANT, "SELECT * FROM credence_reports.decisions"


def measure(db: Database, queries: dict[str, str], turns: int, role: str = "NONE") -> dict[str, float]:
    """The median of each. A query is planned every time, as those of a BI tool are."""

    def ask(sql: str) -> None:
        assert db.connection.execute(sql, prepare=False).fetchall(), f"no rows from {sql}"

    watch = Stopwatch()
    db.run(f"SET ROLE {role}")
    for turn in range(turns):
        watch.in_turns(turn, {name: partial(ask, sql) for name, sql in queries.items()})
    db.run("RESET ROLE")
    return {name: watch.ms(name) for name in queries}


def on_a_book(cases: int) -> tuple[Times, Times, dict[str, float]]:
    with database(f"the reports on {cases:,} cases", with_ledger=False) as db:
        load(db, cases)
        case = add_readers(db)
        small = {(name, role): measure(db, {"view": sql}, 31, role) for name, role, sql in small_questions(db, case)}
        counts = {}
        for name, (view, sql) in COUNTS.items():
            queries = {
                "view": sql.format(f"credence_reports.{view}"),
                "plain": sql.format(f"plain_{view}"),
                "joined": sql.format(f"plain_{view} JOIN ledger.cases USING (case_id)"),
            }
            counts[name, AUDITOR] = measure(db, {key: queries[key] for key in ("view", "plain")}, 11, AUDITOR)
            counts |= {(name, role): measure(db, queries, 11, role) for role in (READER, TENANT)}
        return small, counts, measure(db, JUDGING, 3)


def on_a_growing_case(decisions: int) -> dict[str, float]:
    """Every decision follows one more claim, and so none but the last still stands."""
    with database(f"judging a case with {decisions:,} decisions", with_ledger=False) as db:
        db.run(BOOK.read_text())
        db.run("INSERT INTO ledger.cases (case_id) VALUES ('account')")
        for n in range(decisions):
            db.run("SELECT ledger.assert_claim('account', 'payment', %s, to_jsonb(%s::int))", str(n), n)
            db.run("INSERT INTO loan_decisions (id, case_id, outcome) VALUES (%s, 'account', 'approved')", n)
        db.settle()
        return measure(db, JUDGING, 3)


def times(slower: float | None, faster: float | None) -> str:
    return "" if slower is None or faster is None else f"{slower / faster:.1f}×"


def run(cases: int) -> None:
    sizes = [cases // 10, cases]
    small, counts, judged = zip(*map(on_a_book, sizes), strict=True)
    print_table(
        ["ms", "asked by", *(f"{size:,} cases" for size in sizes), "growth (target: 2× at most)"],
        (
            [*key, figure(few["view"]), figure(many["view"]), times(many["view"], few["view"])]
            for (key, few), many in zip(small[0].items(), small[1].values(), strict=True)
        ),
    )
    print_table(
        [
            *("ms", "asked by", "cases", "view", "plain table", "view / plain (target: 5× at most)"),
            "view / plain joined to `cases`",
        ],
        (
            [
                *(*key, f"{size:,}", figure(ms["view"]), figure(ms["plain"])),
                *(times(ms["view"], ms["plain"]), times(ms["view"], ms.get("joined"))),
            ]
            for key in counts[0]
            for size, ms in zip(sizes, (found[key] for found in counts), strict=True)
        ),
    )
    lengths = [max(size // 50, 2) for size in sizes]
    series = {"{:,} cases": (sizes, judged), "one case, {:,} decisions": (lengths, [*map(on_a_growing_case, lengths)])}
    print_table(
        ["ms", "judging every decision", "growth (target: about 10×)", "only reading every case"],
        (
            [
                *(name.format(size), figure(ms["judge"])),
                *(times(ms["judge"], None if ms is found[0] else found[0]["judge"]), figure(ms["read"])),
            ]
            for name, (amounts, found) in series.items()
            for size, ms in zip(amounts, found, strict=True)
        ),
    )
