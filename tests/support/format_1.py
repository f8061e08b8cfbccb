"""History in format 1, which is still read though nothing writes it."""

import re

from support import cases
from support.client import Client
from support.damage import rechain
from support.programs import psql
from support.released import OLDEST

REWRITE = """
    SET LOCAL session_replication_role = replica;
    CREATE TEMP TABLE kept ON COMMIT DROP AS
        SELECT *, row_number() OVER (PARTITION BY case_id ORDER BY seq) AS place FROM credence.events
        WHERE event ~ '^snapshot' OR event IN ('decision.recorded', 'decision.deleted', 'case.erased');
    DELETE FROM credence.events;
    DELETE FROM credence.contents;
    INSERT INTO credence.events
    SELECT case_id, place, event, snapshot_id, trigger, actor, at, (
        SELECT coalesce(jsonb_object_agg(key, coalesce(to_jsonb(recorded.place), value)), '{}')
        FROM jsonb_each(kept.detail) LEFT JOIN kept AS recorded
            ON key = 'recordedSeq' AND recorded.case_id = kept.case_id AND to_jsonb(recorded.seq) = value
        WHERE key IN ('guard', 'held', 'key', 'reason', 'recordedSeq', 'table')), NULL, ''
    FROM kept;
    UPDATE credence.heads SET seq = (SELECT count(*) FROM kept WHERE case_id = heads.case_id COLLATE "default")"""


def restore(db: Client) -> Client:
    """Loads the dump that 0.1.0 made of history.sql, without its grants, whose roles this server may lack."""
    psql(db, input=re.sub(r"(?m)^GRANT .*", "", OLDEST.file.read_text("utf-8")))
    return db


def rewrite_history(db: Client) -> None:
    """Makes each journal what 0.1.0 wrote for the same work: it has no content, holds, amendments or reviews."""
    with db.transaction():
        db.run(REWRITE)
        for case in db.column("SELECT DISTINCT case_id FROM credence.events"):
            rechain(db, case)
            header = db.one("SELECT line::jsonb -> 'header' FROM credence_export(%s) AS line LIMIT 1", case)
            assert header["version"] == 1
    db.run("SELECT credence_reindex()")
    assert cases.problems(db) == []
