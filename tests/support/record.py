"""Reading the record: events with their content, and what the verifiers say of it."""

import sys
from pathlib import Path
from typing import Any

from support import cases
from support.client import Client
from support.programs import ROOT, run

APPROVALS = """CREATE TABLE approvals (
    id serial PRIMARY KEY, case_id text, outcome text, amount numeric, agent jsonb, snapshot_id text)"""
DECIDE = "INSERT INTO approvals (case_id, outcome, amount) VALUES (%s, 'approved', 180000) RETURNING snapshot_id"
RELEASE = "UPDATE ledger.holds SET released_at = now(), released_by = 'duty officer' WHERE released_at IS NULL"


def guard_approvals(db: Client) -> None:
    db.run(APPROVALS)
    db.run(
        "SELECT credence_guard('approvals', '{*}', meta_column => 'agent', outcome_column => '', on_hold => 'record')"
    )


def cite(db: Client, uri: str, case: str = "c", key: str = "income", revision: int = 1) -> str:
    """Rests a claim on a payslip, and returns the payslip's ref."""
    source = db.one("SELECT ledger.add_source('payslip', %s, %s)", uri, {"revision": revision})
    db.run("SELECT ledger.assert_claim(%s, 'applicant', %s, '52000', 'reported', %s::text[])", case, key, [source])
    return source


def journal(db: Client, events: str = "%", case: str = "c") -> list[dict[str, Any]]:
    """The events whose names are LIKE `events`, each with its content unless that was erased."""
    return db.dicts(
        """SELECT seq, event, actor, at, detail,
               CASE WHEN seq > (SELECT coalesce(max(seq), 0) FROM credence.events
                                WHERE case_id = %s AND event = 'case.erased')
                   THEN credence_event_content(case_id, seq) END AS content
           FROM credence.events WHERE case_id = %s AND event LIKE %s ORDER BY seq""",
        case,
        case,
        events,
    )


def contents(db: Client, events: str, case: str = "c") -> list[Any]:
    return [event["content"] for event in journal(db, events, case)]


def hold_events(db: Client, case: str = "c") -> list[str]:
    """Each as `placed h1` or `released h1 late`. One without content has `?` for its ref."""
    return [
        f"{event['event'].removeprefix('hold.')} {(event['content'] or {}).get('ref', '?')}"
        + (" late" if event["detail"].get("late") else "")
        for event in journal(db, "hold.%", case)
    ]


def offline_verdicts(bundle: Path, digest: Path | None = None) -> list[tuple[int, str]]:
    """The exit code and the words of `credence verify`, and of the Python verifier."""
    commands: list[list[str | Path]] = [
        ["credence", "verify", bundle, *(["--digest", digest] if digest else [])],
        [sys.executable, ROOT / "examples/verify_bundle.py", bundle, *([digest] if digest else [])],
    ]
    return [(done.returncode, done.stdout + done.stderr) for done in (run(*c, check=False) for c in commands)]


def assert_all_verify(db: Client, directory: Path, case: str = "c") -> None:
    """The database and both offline verifiers accept the case."""
    assert cases.problems(db) == []
    verdicts = offline_verdicts(cases.export(db, directory, case), cases.save_digest(db, directory))
    assert [code for code, _ in verdicts] == [0, 0], verdicts


def whole_case(db: Client, case: str = "c") -> None:
    """Writes every kind of content. Each of WORDS is in it. It creates the table of approvals itself."""
    db.run(f"""{APPROVALS.replace("TABLE", "TABLE IF NOT EXISTS")};
               SELECT credence_guard('approvals', record_columns => '{{*}}',
                   meta_column => 'agent', outcome_column => 'outcome', on_hold => 'record')""")
    db.add_case(case)
    cite(db, "s3://loans/zanzibar.pdf", case)
    db.run("UPDATE ledger.claims SET detail = %s WHERE case_id = %s", {"quote": "quagmire"}, case)
    hold = (
        "INSERT INTO ledger.holds (case_id, ref, held_by, reason) VALUES (%s, 'ref-jackal', 'ombudsman', 'smuggling')"
    )
    db.run(hold, case)
    db.freeze(case)
    db.run(RELEASE)
    decide = "INSERT INTO approvals (case_id, outcome, amount, agent) VALUES (%s, 'declined', 180000, %s)"
    db.run(decide, case, {"model": "kestrel"})
    db.run("UPDATE approvals SET amount = 7654321.125 WHERE case_id = %s", case)
    [decision] = journal(db, "decision.recorded", case)
    db.run("SELECT credence_review(%s, %s, 'overturned', 'perjury')", case, decision["seq"])


WORDS = [
    *("zanzibar", "quagmire", "jackal", "ombudsman", "smuggling", "duty officer"),
    *("declined", "kestrel", "7654321.125", "overturned", "perjury"),
]
