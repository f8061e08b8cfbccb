"""A large case, and every call whose time and memory grow with it."""

from support import cases
from support.client import Client

BEFORE, AFTER = "(SELECT before FROM inputs)", "(SELECT after FROM inputs)"

# Each gives the same rows whenever it succeeds.
CALLS = {
    "canonical": "SELECT credence_canonical(payload) FROM inputs",
    "hash": "SELECT credence_hash(payload) FROM inputs",
    "snapshot": """SELECT credence_snapshot('c', meta => '{"again": true}') ->> 'id'""",
    "guard": "INSERT INTO approvals (case_id) VALUES ('c') RETURNING snapshot_id",
    "current_payload": "SELECT credence_current_payload('c')",
    "current_hash": "SELECT credence_current_hash('c')",
    "payload": f"SELECT credence_payload({BEFORE})",
    "diff of ids": f"SELECT credence_diff({BEFORE}, {AFTER})",
    "diff of a payload": "SELECT credence_diff(payload, after) FROM inputs",
    "render_diff": "SELECT credence_render_diff(diff) FROM inputs",
    "diff_rows": "SELECT credence_diff_rows(diff) FROM inputs",
    "brief": f"SELECT credence_brief({AFTER})",
    "render_brief": "SELECT credence_render_brief(credence_brief(payload, scope)) FROM inputs",
    "read": "SELECT credence_read('c') -> 'brief'",
    "changes": """SELECT credence.fingerprint(credence.respell(credence.tidy_changes(jsonb_build_object('claims',
                      jsonb_agg(jsonb_build_object('subject', subject, 'key', key, 'value', value) ORDER BY ref))),
                      '[]')) FROM ledger.claims""",
    "plan": """SELECT credence.plan_claims(batch), credence.refs_of_changes(batch) FROM (
                   SELECT jsonb_build_object('claims',
                       jsonb_agg(jsonb_build_object('subject', subject, 'key', key, 'value', value) ORDER BY ref))
                   FROM ledger.claims) AS given (batch)""",
    "may_act": "SELECT credence_may_act('c', 4)",
    "assess": f"SELECT credence_assess({BEFORE})",
    "assess in a scope": "SELECT credence_assess(after, scope => scope) FROM inputs",
    "assess_decisions": "SELECT verdict, reasons FROM credence_assess_decisions()",
    "decisions_on_source": "SELECT snapshot_id FROM credence_decisions_on_source('source:00000000')",
    "verify": "SELECT * FROM credence_verify()",
    "record_of": "SELECT credence.record_of('c')",
    "grounds": """SELECT credence.about_case('c', '{"grounds": 2}')""",
    "export": "SELECT credence_export('c')",
    "archive": "SELECT credence_archive(credence_digest())",
}


def fill(db: Client, claims: int = 5000) -> None:
    """Two decisions, between which every claim changed. Each claim has a source of its own."""
    cases.guard_approvals(db)
    cases.add_claims(db, db.add_case("c"), claims)
    db.run("""CREATE VIEW citations AS
                  SELECT case_id, ref AS claim_ref, 'source:' || md5(ref) || md5(key) AS source_ref FROM ledger.claims;
              SELECT credence_bind('evidence', 'citations')""")
    before = cases.decide(db)
    db.run("UPDATE ledger.claims SET value = jsonb_build_object('amount', value, 'note', repeat('x', 100))")
    after = cases.decide(db)
    db.run(f"""CREATE TABLE inputs AS
               SELECT before, after, credence_payload(before) AS payload, credence_diff(before, after) AS diff,
                   (SELECT jsonb_agg(jsonb_build_object('subject', subject, 'key', key)) FROM ledger.claims) AS scope
               FROM (VALUES ('{before}', '{after}')) AS ids (before, after)""")


def fingerprint(call: str) -> str:
    """A query that makes the call, and returns one short value in place of its rows."""
    return f"WITH rows AS ({call}) SELECT sum(hashtext(rows::text)) FROM rows"
