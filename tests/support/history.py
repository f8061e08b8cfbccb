"""The database of tests/fixtures/history.sql: building it, listing what it holds, and going on working in it."""

from collections import Counter
from typing import Any

from support.client import Client
from support.programs import ROOT, psql
from support.server import Server

FIXTURES = ROOT / "tests/fixtures"

INVENTORY = {
    "snapshots": "SELECT * FROM credence.snapshots",
    "events": "SELECT * FROM credence.events",
    "payloads": """SELECT credence_payload(payload_hash) FROM credence.snapshots
                   WHERE case_id NOT IN ('erased', 'withdrawn')""",
    "live states": "SELECT credence_current_hash(case_id) FROM ledger.cases",
    "decisions": "SELECT * FROM credence_assess_decisions()",
    "bindings": "SELECT * FROM credence.bindings",
    "triggers": "SELECT pg_get_triggerdef(oid), tgenabled FROM pg_trigger WHERE NOT tgisinternal",
    "policies": "SELECT schemaname, tablename, policyname, roles, cmd FROM pg_policies",
    "grants on tables": """
        SELECT oid::regclass, relrowsecurity, grantee::regrole, privilege_type FROM pg_class, aclexplode(relacl)
        WHERE relnamespace::regnamespace::text IN ('credence', 'ledger', 'public') AND grantee <> relowner""",
    "grants on functions": """
        SELECT oid::regprocedure, grantee::regrole FROM pg_proc, aclexplode(coalesce(proacl, acldefault('f', proowner)))
        WHERE pronamespace::regnamespace::text IN ('credence', 'public') AND grantee <> proowner""",
}


def with_roles(server: Server) -> Client:
    db = server.connect()
    psql(db, "--file", FIXTURES / "roles.sql")
    return db


def with_history(server: Server) -> Client:
    db = with_roles(server)
    psql(db, "--file", FIXTURES / "history.sql")
    return db


def inventory(db: Client) -> Counter[str]:
    """A line for each thing in the database, so that a failed comparison names just what differs."""
    found = {name: db.column(f"SELECT to_jsonb(r)::text FROM ({sql}) r") for name, sql in INVENTORY.items()}
    assert [name for name, rows in found.items() if not rows] == []
    return Counter(f"{name}: {row}" for name, rows in found.items() for row in rows)


def assert_verifies(db: Client, digest: dict[str, Any] | None = None) -> None:
    assert db.rows("SELECT * FROM credence_verify(NULL, %s::jsonb)", digest) == []


def assert_work_goes_on(db: Client) -> None:
    """The guard, the fence, the host functions, the grants and the policy all still act."""
    digest = db.one("SELECT credence_digest()")
    problems = db.rows("SELECT * FROM credence_check() WHERE severity = 'error'")
    assert problems == []
    writer, reader, auditor = map(db.connect, ["underwriting", "collections", "internal_audit"])
    decide = "INSERT INTO approvals (case_id) VALUES (%s) RETURNING snapshot_id"

    before = db.one("SELECT snapshot_id FROM approvals WHERE id = 1")
    assert writer.one(decide, "loan-7") == before
    db.claim("loan-7", "employer", "Harbour Freight")
    after = writer.one(decide, "loan-7")
    diff = writer.diff(before, after)
    assert [claim["key"] for claim in diff["added"]] == ["employer"]
    assert diff["host"]["changed"] is False

    writer.refuses("CR002", decide, "held")
    with db.transaction():
        db.hold("loan-7")
        waiting = writer.start_blocked(decide, "loan-7")
    assert getattr(waiting.exception(), "sqlstate", None) == "CR002"

    assert reader.column("SELECT DISTINCT case_id FROM credence.snapshots") == ["arrears"]
    reader.refuses("P0002", "SELECT credence_payload(%s)", after)
    reader.refuses("42501", "SELECT credence_snapshot('arrears')")
    db.refuses("55000", "DELETE FROM credence.events")
    db.refuses("55000", "SELECT credence_payload(snapshot_id) FROM approvals WHERE case_id = 'erased'")
    db.refuses("2BP01", "DROP EXTENSION credence_snapshots")
    assert_verifies(auditor, digest)


def read_everything(db: Client) -> dict[str, list[tuple[Any, ...]]]:
    """The answer of each function and view that only reads."""
    first, second = db.column("SELECT snapshot_id FROM credence.events WHERE case_id = 'loan-7' ORDER BY seq LIMIT 2")
    diff = f"credence_diff('{first}'::text, '{second}'::text)"
    reads = [
        "credence_current_payload('loan-7')",
        "credence_current_hash('loan-7')",
        f"credence_payload('{first}')",
        f"credence_hash(credence_payload('{first}'))",
        diff,
        f"credence_diff('{second}'::text, credence_current_payload('loan-7'))",
        f"credence_render_diff({diff})",
        f"credence_diff_rows({diff})",
        f"credence_assess('{second}')",
        f"""credence_assess('{second}', scope => '[{{"subject": "applicant"}}]')""",
        "credence_assess_decisions()",
        "credence_decisions_on_source(credence_source_ref('payslip', 'file:payslip-march.pdf', '{}'))",
        "credence_as_of('loan-7', now())",
        "credence_history('loan-7', 'account', 'payment 60')",
        "credence_export('loan-7')",
        "jsonb_array_elements(credence_digest() -> 'heads')",
        "(SELECT count(*) FROM credence_verify(NULL, credence_digest())) AS problems",
        "(SELECT count(*) FROM credence_check()) AS problems",
        "credence.timeline",
        "credence.decisions",
        "credence.bindings",
    ]
    answers = {source: sorted(db.rows(f"SELECT * FROM {source}"), key=repr) for source in reads}
    assert [source for source, rows in answers.items() if not rows] == []
    return answers
