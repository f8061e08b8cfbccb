"""Proposals, answers and corrections on the case `c`."""

from typing import Any

from psycopg.types.json import Jsonb

from support.client import Client

PROPOSE = "SELECT credence_propose(%s, %s, %s, %s, scope => %s::jsonb, detail => %s::jsonb, reason => %s)"
ANSWER = "SELECT credence_answer(%s, %s, %s, %s, %s, %s::jsonb)"
CORRECT = "SELECT ledger.correct(%s, %s::jsonb, %s, %s)"
INCOME = [{"subject": "applicant", "key": "income"}]


def as_json(value: Any) -> Jsonb | None:
    return None if value is None else Jsonb(value)


def shown(db: Client, case: str = "c") -> str:
    return db.one("SELECT credence_current_hash(%s::text)", case)


def reading(db: Client, case: str = "c") -> dict[str, Any]:
    return db.one("SELECT credence_read(%s)", case)


def propose(
    db: Client, step: str = "ask", outcome: str = "pay", detail: Any = None, case: str = "c", **more: Any
) -> dict[str, Any]:
    read = more.get("read") or reading(db, case)["read"]
    return db.one(PROPOSE, case, step, outcome, read, as_json(more.get("scope")), as_json(detail), more.get("reason"))


def answer(
    db: Client, asked: dict[str, Any], verdict: str = "approved", detail: Any = None, case: str = "c", **more: Any
) -> dict[str, Any]:
    return db.one(ANSWER, case, asked["proposalSeq"], verdict, shown(db, case), more.get("note"), as_json(detail))


def approved(db: Client, step: str = "ask", outcome: str = "pay", detail: Any = None, **more: Any) -> int:
    """Proposes and approves as one role, and gives the proposal's seq."""
    asked = propose(db, step, outcome, detail, **more)
    answer(db, asked)
    return int(asked["proposalSeq"])


def correct(db: Client, changes: Any, note: str | None = None, case: str = "c") -> dict[str, Any]:
    return db.one(CORRECT, case, Jsonb(changes), shown(db, case), note)


def statuses(db: Client) -> list[str]:
    return db.column("SELECT status FROM credence_reports.proposals ORDER BY case_id, proposal_seq")


def marks(db: Client) -> list[str | None]:
    return db.column("SELECT mark FROM credence_reports.decisions ORDER BY decision_seq")
