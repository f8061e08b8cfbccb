"""Guarded inserts: one at a time under pgbench, and many in one statement."""

import itertools
import re
import statistics
import subprocess
from contextlib import ExitStack

from harness import Database, Stopwatch, database, figure, print_table

CASES, CLAIMS, CLIENTS, ROUNDS, SECONDS = 1000, 100, 8, 3, 4
BULK_ROWS = 50_000

TABLES = """
    CREATE TABLE guarded (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, case_id text, snapshot_id text,
        outcome text DEFAULT 'approved', amount numeric DEFAULT 12500.50, decided_at timestamptz DEFAULT now());
    CREATE TABLE by_hand (LIKE guarded INCLUDING ALL);
    SELECT credence_guard('guarded');
    CREATE FUNCTION freeze_by_hand() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        NEW.snapshot_id := encode(baseline.snapshot(NEW.case_id), 'hex');
        RETURN NEW;
    END $$;
    CREATE TRIGGER freeze_by_hand BEFORE INSERT ON by_hand FOR EACH ROW EXECUTE FUNCTION freeze_by_hand()"""


def prepare(db: Database, cases: int) -> None:
    db.run("SELECT baseline.fill('c' || i, %s) FROM generate_series(1, %s) i", CLAIMS, cases)
    db.run(TABLES)
    db.run("SELECT credence_snapshot(case_id) FROM ledger.cases")
    db.settle()


def inserts_a_second(db: Database, table: str, notify: str, synchronous_commit: str) -> float:
    """Each transaction changes a claim and then decides, so that every insert meets a changed case."""
    script = f"""\\set n random(1, {CASES})
        \\set claim random(1, {CLAIMS})
        \\set amount random(1, 1000000000)
        BEGIN;
        UPDATE ledger.claims SET value = to_jsonb(:amount::int)
        WHERE case_id = 'c' || :n AND ref = md5('c' || :n || :claim);
        INSERT INTO {table} (case_id) VALUES ('c' || :n);
        COMMIT;"""
    options = ["--no-vacuum", "--protocol=prepared", f"--client={CLIENTS}", f"--time={SECONDS}", "--file=-"]
    target = f"dbname={db.name} options='-c credence.notify={notify} -c synchronous_commit={synchronous_commit}'"
    report = subprocess.run(["pgbench", *options, target], input=script, text=True, capture_output=True, check=True)
    return float(re.findall(r"tps = ([\d.]+)", report.stdout)[0])


def throughput() -> None:
    baseline = "a trigger that calls the baseline"
    commits = ["off", "on"]
    rates: dict[tuple[str, str], list[float]] = {}
    with database("guarded inserts") as db:
        prepare(db, CASES)
        contenders = {
            baseline: ("by_hand", "off"),
            "`credence_guard`": ("guarded", "off"),
            "… with `credence.notify` on": ("guarded", "on"),
        }
        for _, commit, label in itertools.product(range(ROUNDS), commits, contenders):
            rates.setdefault((label, commit), []).append(inserts_a_second(db, *contenders[label], commit))

    def ratio(label: str, commit: str) -> str:
        return figure(statistics.median(rates[label, commit]) / statistics.median(rates[baseline, commit]))

    def cell(label: str, commit: str) -> str:
        return f"{figure(statistics.median(rates[label, commit]))} (**{ratio(label, commit)}×**)"

    rows = [[label, *(cell(label, commit) for commit in commits)] for label in contenders]
    print_table(["inserts a second", *(f"`synchronous_commit` {commit}" for commit in commits)], rows)


def measure_bulk(label: str, cases: int, has_old_snapshot: bool) -> list[str]:
    insert = "INSERT INTO guarded (case_id) SELECT 'c' || 1 + i %% %s FROM generate_series(1, %s) i"
    with database(f"one statement, {label}") as db, ExitStack() as stack:
        prepare(db, cases)
        if has_old_snapshot:
            other = Database(db.name)
            stack.callback(other.connection.close)
            other.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        watch = Stopwatch()
        for rows in BULK_ROWS // 10, BULK_ROWS:
            with watch.timing(str(rows)):
                db.run(insert, cases, rows)
        # Without these counts nothing shows that the ledger is unchanged, so each row has a freeze of its own.
        db.run("SET track_counts = off")
        with watch.timing("each"):
            db.run(insert, cases, BULK_ROWS // 10)
        few, many, each = (watch.ms(name) for name in watch.samples)
        return [label, figure(many / 1000), figure(many / few), figure(10 * each / many)]


def bulk() -> None:
    shapes = [("one case", 1, False), ("… with an old snapshot open elsewhere", 1, True), ("100 cases", 100, False)]
    head = [f"{BULK_ROWS:,} decisions in one statement", "seconds", "in times of a tenth as many"]
    print_table([*head, "times faster than a freeze for each row"], [measure_bulk(*shape) for shape in shapes])
