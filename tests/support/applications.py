"""A table of loan applications that are decided by a change of status, and ways to look at it."""

from typing import Any

from support.client import Client
from support.exact_json import dumps
from support.loans import open_loan

COLUMNS = """id int, case_id text DEFAULT 'c', status text DEFAULT 'pending', note text DEFAULT '', number text,
    agent jsonb, scope jsonb, snapshot_id text"""
TABLE = f"CREATE TABLE loans ({COLUMNS}, PRIMARY KEY (id), UNIQUE (number))"
# The columns of this partition are in another order than its parent's.
PARTITIONS = f"""CREATE TABLE loans ({COLUMNS}, PRIMARY KEY (id)) PARTITION BY RANGE (id);
    CREATE TABLE part (snapshot_id text, scope jsonb, agent jsonb, number text, note text, status text, case_id text,
        id int NOT NULL);
    ALTER TABLE loans ATTACH PARTITION part DEFAULT"""
INCOME = [{"subject": "applicant", "key": "income"}]
RECORDED, AMENDED = "decision.recorded", "decision.amended"


def guard(db: Client, **changes: Any) -> None:
    """Guards `loans`. An argument that is given as None is left to its default."""
    usual = {
        "record_columns": ["*"],
        "outcome_column": "status",
        "outcomes": ["approved", "declined"],
        "meta_column": "agent",
        "scope_column": "scope",
        "on_hold": "refuse",
    }
    given = {name: value for name, value in (usual | changes).items() if value is not None}
    named = ", ".join(f"{name} => %s" for name in given)
    db.run(f"SELECT credence_guard('loans', {named})", *given.values())


def set_up(db: Client, table: str = TABLE, **changes: Any) -> None:
    """The case `c` of `open_loan`, and the guarded table with application 1 pending."""
    open_loan(db)
    db.run(table)
    guard(db, **changes)
    db.run("INSERT INTO loans (id, number) VALUES (1, 'n1')")


def setting(row: int = 1, **values: Any) -> tuple[Any, ...]:
    """An UPDATE and its parameters, for `run`, `one` or `refuses`. It returns the row's snapshot."""
    given = [dumps(value) if isinstance(value, list) else value for value in values.values()]
    columns = ", ".join(f"{name} = %s" for name in values)
    return (f"UPDATE loans SET {columns} WHERE id = {row} RETURNING snapshot_id", *given)


def approve(db: Client, row: int = 1, **values: Any) -> str:
    return db.one(*setting(row, status="approved", **values))


def journal(db: Client, case: str = "c") -> list[dict[str, Any]]:
    """The case's events about decisions, each with its content and the members of its detail."""
    sql = """SELECT seq, event, snapshot_id, actor, detail, content
        FROM credence.events LEFT JOIN credence.contents USING (case_id, seq)
        WHERE case_id = %s AND starts_with(event, 'decision.') ORDER BY seq"""
    return [event | event["detail"] for event in db.dicts(sql, case)]


def kinds(db: Client, case: str = "c") -> list[str]:
    return [event["event"] for event in journal(db, case)]


def last_decision(db: Client, case: str = "c") -> int:
    return db.one("SELECT max(decision_seq) FROM credence_reports.decisions WHERE case_id = %s", case)


def standing(db: Client, case: str = "c") -> dict[str, Any]:
    [row] = db.dicts("SELECT * FROM credence_reports.standing WHERE case_id = %s", case)
    return row


def queue(db: Client) -> list[tuple[str, str]]:
    return db.rows("SELECT case_id, verdict FROM credence_reports.review_queue ORDER BY case_id, decision_seq")


def review(db: Client, verdict: str = "upheld", case: str = "c", seq: int | None = None) -> dict[str, Any]:
    sql = "SELECT credence_review(%s, %s, %s, 'Looked at it', credence_current_hash(%s::text))"
    return db.one(sql, case, seq or last_decision(db, case), verdict, case)


def sweep(db: Client) -> int:
    return db.one("SELECT credence_sweep()")
