"""An agent's loop: record what it learned, read the case, and decide on what it read. Running it again is safe.

usage: python agent_loop.py CASE_ID    (connects through PGHOST, PGDATABASE and the like; see ../setup.sql)
"""

import sys
from typing import Any

import psycopg
from psycopg.types.json import Jsonb

META = Jsonb({"model": "underwriter-3", "client": "python"})
ATTEMPTS = 5
# A stale read, a serialization failure, a deadlock.
WORTH_RETRYING = {"CR001", "40001", "40P01"}

APPLY = "SELECT ledger.apply(%s, 'extract', %s)"
READ = "SELECT credence_read(%s, %s)"
DECIDE = "SELECT ledger.decide(%s, 'underwrite', %s, read => %s, meta => %s)"


def extract() -> dict[str, Any]:
    """Stands where a model would read the documents, with schemas/changes.strict.schema.json for its output."""
    payslip = {"kind": "payslip", "uri": "s3://loans/7/payslip.pdf"}
    return {
        "open": {"title": "Mortgage on 14 Mill Lane"},
        "claims": [{"subject": "applicant", "key": "income", "value": 52000, "sources": [payslip]}],
    }


def think(reading: dict[str, Any]) -> str:
    """Stands where a model would decide, with reading["text"] in its prompt. No transaction is open meanwhile."""
    answers = reading["brief"]["answers"]
    incomes = [answer["value"] for answer in answers if answer["key"] == "income" and not answer["tied"]]
    return "approved" if incomes and min(incomes) >= 40_000 else "declined"


def work(connection: psycopg.Connection, case_id: str) -> str:
    """Each step takes effect once, so a retry simply starts from the top."""
    changes = Jsonb(extract())
    for _ in range(ATTEMPTS):
        try:
            connection.execute(APPLY, [case_id, changes])
            [(reading,)] = connection.execute(READ, [case_id, META])
            [(decision,)] = connection.execute(DECIDE, [case_id, think(reading), reading["read"], META])
            # After a replay, the record and not the model says what was decided.
            said = f"{decision['outcome']} on snapshot {decision['snapshotId']}"
            return said if decision["mayAct"] else f"do not act before a review: {said}"
        except psycopg.Error as error:
            if error.sqlstate not in WORTH_RETRYING:
                raise
            print(f"reading again after {error.sqlstate}")
    raise TimeoutError(f"the case changed during each of {ATTEMPTS} attempts")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: python agent_loop.py CASE_ID")
    try:
        with psycopg.connect(autocommit=True) as connection:
            print(work(connection, sys.argv[1]))
    except (psycopg.Error, TimeoutError) as error:
        # A hold (CR002) ends here too: it is for a person to release, so retrying would not help.
        sys.exit(f"no decision: {error}")


if __name__ == "__main__":
    main()
