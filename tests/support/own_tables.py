"""A ledger in a user's own tables, for the tests of bindings and rights."""

from support.client import Client

COLUMNS = {
    "cases": "autonomous boolean",
    "claims": "ref text, subject text, key text, value jsonb, status text",
    "evidence": "claim_ref text, source_ref text",
    "relations": "ref text, kind text, from_ref text, to_ref text",
    "findings": "ref text, summary text, kind text, subject text, key text",
    "obligations": "ref text, description text, owed_by text, due_at timestamptz",
    "holds": "ref text, held_by text, reason text, released boolean, intervention_point text",
    "blockers": "reason text",
}
FENCE = """CREATE TRIGGER fence AFTER INSERT OR UPDATE OR DELETE ON app.holds
           FOR EACH ROW EXECUTE FUNCTION credence_fence('case_id')"""
ALLOW_REUSE = "ALTER TABLE app.cases DISABLE TRIGGER credence_refuse_reuse"
HOLD = "INSERT INTO app.holds VALUES ('c', 'h1', 'compliance', 'sanctions match', false)"


def bind(db: Client, section: str, relation: str) -> None:
    db.run("SELECT credence_bind(%s, %s)", section, relation)


def create_tables(db: Client, owner: str, case_type: str = "text") -> Client:
    """Binds an indexed table without constraints, `app.<section>`, to each section. Returns their owner's client."""
    db.run(f"CREATE SCHEMA app AUTHORIZATION {owner}; GRANT USAGE ON SCHEMA app TO PUBLIC")
    app = db.as_role(owner, "writer")
    for section, columns in COLUMNS.items():
        app.run(f"CREATE TABLE app.{section} (case_id {case_type}, {columns}); CREATE INDEX ON app.{section} (case_id)")
        bind(db, section, f"app.{section}")
    app.run(f"GRANT SELECT ON app.cases TO PUBLIC; {FENCE}")
    return app


def add_case(app: Client, case: str = "c") -> None:
    app.run("INSERT INTO app.cases VALUES (%s, true)", case)
    app.run("INSERT INTO app.claims VALUES (%s, 'r1', 'applicant', 'income', '52000', 'reported')", case)


def live(db: Client, case: str = "c") -> dict:
    return db.one("SELECT credence_current_payload(%s::text)", case)
