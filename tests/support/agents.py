"""The calls for agents, and a way to see that one changed nothing."""

from typing import Any

from psycopg.types.json import Jsonb

from support.client import Client

APPLY = "SELECT ledger.apply(%s, %s, %s)"
PAYSLIP = {"kind": "payslip", "uri": "s3://loans/7/payslip.pdf", "meta": {"revision": 2}}
HOLD = {"by": "compliance", "reason": "Sanctions match", "interventionPoint": "before approval"}


def claim(key: str, value: Any, status: str | None = None, **more: Any) -> dict[str, Any]:
    return {"subject": "applicant", "key": key, "value": value, **({"status": status} if status else {}), **more}


# A batch with one of everything that can be added.
INTAKE = {
    "open": {"title": "Loan for a house", "autonomous": True},
    "claims": [claim("income", 52000, detail={"quote": "Gross pay"}, sources=[PAYSLIP])],
    "unknowns": [{"ref": "debts", "summary": "Other debts", "subject": "applicant", "key": "debts"}],
    "obligations": [{"ref": "survey", "description": "Value the house", "owedBy": "surveyor", "dueAt": "2031-03-01"}],
}
# An agent may not give its case autonomy.
AGENTS_INTAKE = {**INTAKE, "open": {"title": "Loan for a house"}}


def apply(db: Client, step: str, changes: Any, case: str = "c") -> dict[str, Any]:
    return db.one(APPLY, case, step, Jsonb(changes))


def decide_sql(step: str, outcome: str | None = "approved", case: str = "c", **named: Any) -> tuple[Any, ...]:
    """The statement and its arguments."""
    values = [value if name == "read" else Jsonb(value) for name, value in named.items()]
    more = "".join(f", {name} => %s" for name in named)
    return (f"SELECT ledger.decide(%s, %s, %s{more})", case, step, outcome, *values)


def decide(db: Client, step: str, outcome: str = "approved", case: str = "c", **named: Any) -> dict[str, Any]:
    return db.one(*decide_sql(step, outcome, case, **named))


def recorded(result: dict[str, Any]) -> dict[str, Any]:
    """The part of a result that no replay changes."""
    return {name: value for name, value in result.items() if name not in {"replayed", "mayAct"}}


def in_force(db: Client, case: str = "c") -> set[tuple[str, Any, str]]:
    return set(db.rows("SELECT key, value, status FROM ledger.bound_claims WHERE case_id = %s", case))


def everything(db: Client) -> dict[str, list[str]]:
    """Every row of the ledger and the journal, with its version, so that even an update to the same values shows."""
    tables = db.column(
        "SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r' AND relnamespace = 'ledger'::regnamespace"
    )
    rows = "SELECT '{0}', ARRAY(SELECT xmin || ' ' || to_jsonb(item) FROM {0} AS item ORDER BY 1)"
    return dict(db.rows(" UNION ALL ".join(rows.format(table) for table in [*tables, "credence.events"])))
