"""Whether the review queue is true, and which cases it takes to find that out."""

from support.client import Client

COLUMNS = """case_id, decision_seq, verdict, reasons, answers_changed, sources_changed, unknowns_changed,
    oversight_changed, agent_changed, held_now, reviewed_at, reviewed_by, review_verdict, needs_review"""
BOTH = f"""SELECT
    ARRAY(SELECT ({COLUMNS})::text FROM credence_reports.review_queue ORDER BY 1),
    ARRAY(SELECT ({COLUMNS})::text FROM credence_reports.standing WHERE needs_review ORDER BY 1)"""


def assert_queue_is_true(db: Client) -> int:
    """Returns the length of the queue."""
    [(queue, standing)] = db.rows(BOTH)
    assert queue == standing
    return len(queue)


def queued(db: Client) -> list[str]:
    return db.column("SELECT case_id FROM credence_reports.review_queue ORDER BY 1")


def cases_read_by(db: Client, sql: str, table: str = "ledger.claims") -> int:
    """Each case that is judged is looked up once in the table of claims."""
    scans = "SELECT seq_scan + idx_scan FROM pg_stat_xact_user_tables WHERE relid = %s::regclass"
    with db.transaction():
        before = db.one(scans, table)
        db.run(sql)
        return db.one(scans, table) - before
