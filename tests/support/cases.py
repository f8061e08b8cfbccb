"""A case with some of everything, for the tests of audit and of the offline program."""

from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from support.client import Client
from support.programs import psql

META = {"model": "underwriter-2"}
AWKWARD = {
    "exact": [9007199254740993, Decimal("1.10"), Decimal("1e21"), Decimal("-1e-7"), Decimal("0.000001"), 10**20, 0],
    "\U0001f600": 'quote " slash \\ line\nbreak \u2028 \x1b \x7f',
    "\ue000": {"é": None, "": [True, {}]},
}


def guard_approvals(db: Client) -> None:
    db.run("CREATE TABLE approvals (id serial PRIMARY KEY, case_id text, meta jsonb, snapshot_id text)")
    db.run("SELECT credence_guard('approvals', on_hold => 'record')")


def decide(db: Client, case: str = "c", meta: dict[str, Any] | None = None) -> str:
    return db.one("INSERT INTO approvals (case_id, meta) VALUES (%s, %s::jsonb) RETURNING snapshot_id", case, meta)


def add_claims(db: Client, case: str, count: int) -> None:
    db.run(
        """INSERT INTO ledger.claims (case_id, ref, subject, key, value)
           SELECT %s, 'n' || n, 'account', 'payment ' || n, to_jsonb(n) FROM generate_series(1, %s::int) n""",
        case,
        count,
    )


def release_all(db: Client, case: str = "c") -> None:
    db.run("SELECT ledger.release_hold(case_id, ref, 'compliance') FROM ledger.holds WHERE case_id = %s", case)


@dataclass
class Loan:
    """A case's snapshots. Its journal: taken, placed, taken, decided, released, taken, decided, taken, revisited."""

    intake: str
    held: str
    released: str
    revised: str


def loan(db: Client, case: str = "c") -> Loan:
    """Needs `guard_approvals`."""
    db.add_case(case)
    source = db.one("SELECT ledger.add_source('payslip', 'file:payslip.pdf', '{}')")
    db.run("SELECT ledger.assert_claim(%s, 'applicant', 'income', '52000', 'reported', %s::text[])", case, [source])
    db.claim(case, "notes", AWKWARD)
    db.run("INSERT INTO ledger.findings (case_id, summary) VALUES (%s, 'Debts are unchecked')", case)
    db.run(
        "INSERT INTO ledger.obligations (case_id, description, due_at) VALUES (%s, 'Value the house', '2001-01-01Z')",
        case,
    )
    intake = db.freeze(case, META)

    db.hold(case)
    rival = db.claim(case, "income", 48500)
    db.run("INSERT INTO ledger.relations (case_id, kind, from_ref, to_ref) VALUES (%s, 'doubts', %s, 'x')", case, rival)
    held = decide(db, case, META)

    release_all(db, case)
    db.run("SELECT ledger.withdraw_claim(%s, %s)", case, rival)
    db.run("UPDATE ledger.findings SET status = 'resolved' WHERE case_id = %s", case)
    released = decide(db, case, META)
    revised = db.freeze(case, {"model": "underwriter-3"})
    assert db.freeze(case, META) == released
    return Loan(intake, held, released, revised)


def ask_and_review(db: Client, case: str = "c") -> None:
    """Adds a proposal, and overturns the case's last decision."""
    db.run("SELECT credence_propose(%s, 'ask', 'lend to ' || %s, credence_current_hash(%s::text))", case, case, case)
    last = "(SELECT max(decision_seq) FROM credence_reports.decisions WHERE case_id = %s)"
    db.run(f"SELECT credence_review(%s, {last}, 'overturned', 'A note on ' || %s)", case, case, case)


def save(db: Client, query: str, path: Path) -> Path:
    """Writes a query's result as the manual says to."""
    psql(db, "-At", "--command", query, "--output", path)
    return path


def export(db: Client, directory: Path, case: str = "c") -> Path:
    literal = db.one("SELECT quote_literal(%s::text)", case)
    return save(db, f"SELECT credence_export({literal})", directory / "case.jsonl")


def save_digest(db: Client, directory: Path, name: str = "digest.json") -> Path:
    return save(db, "SELECT credence_digest()", directory / name)


def heads(db: Client) -> list[dict[str, Any]]:
    """A digest without its time."""
    return db.one("SELECT credence_digest() -> 'heads'")


def problems(db: Client, case: str | None = None, digest: dict[str, Any] | None = None) -> list[tuple[str, str, str]]:
    return db.rows("SELECT case_id, problem, detail FROM credence_verify(%s::text, %s::jsonb)", case, digest)
