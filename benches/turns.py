"""An agent's turn: apply five replacing claims with a source, read, and decide, on a case of 30 claims."""

import itertools
import json
from collections.abc import Iterator
from functools import partial

from harness import CHANGED_CLAIMS, Database, Stopwatch, database, figure, print_table

CLAIMS, TURNS, EARLIER_TURNS = 30, 300, 5000
# A case counts as new for this many turns.
TURNS_OF_A_NEW_CASE = 3

PLAIN_TABLES = """
    CREATE SCHEMA plain;
    CREATE TABLE plain.claims (case_id text, subject text, key text, value jsonb, PRIMARY KEY (case_id, subject, key));
    CREATE TABLE plain.sources (ref text PRIMARY KEY, kind text, uri text);
    CREATE TABLE plain.evidence (
        case_id text, subject text, key text, source_ref text, PRIMARY KEY (case_id, subject, key, source_ref));
    CREATE TABLE plain.decisions (case_id text, step text, outcome text, PRIMARY KEY (case_id, step));
    GRANT USAGE ON SCHEMA plain TO PUBLIC;
    GRANT ALL ON ALL TABLES IN SCHEMA plain TO PUBLIC"""
PLAIN_APPLY = """
    WITH given AS (
        SELECT %s::text AS case_id, *
        FROM jsonb_to_recordset(%s::jsonb -> 'claims') AS (subject text, key text, value jsonb, sources jsonb)
    ), cited AS (
        SELECT case_id, subject, key, md5(source::text) AS ref, source ->> 'kind' AS kind, source ->> 'uri' AS uri
        FROM given, jsonb_array_elements(sources) AS source
    ), claims AS (
        INSERT INTO plain.claims SELECT case_id, subject, key, value FROM given
        ON CONFLICT (case_id, subject, key) DO UPDATE SET value = excluded.value
    ), sources AS (
        INSERT INTO plain.sources SELECT DISTINCT ref, kind, uri FROM cited ON CONFLICT DO NOTHING
    )
    INSERT INTO plain.evidence SELECT case_id, subject, key, ref FROM cited ON CONFLICT DO NOTHING"""
PLAIN_READ = "SELECT jsonb_agg(claims)::text FROM plain.claims WHERE case_id = %s"
# The least that keeps the record: the same rows, a freeze and a guarded insert, with none of the three calls' own work.
BARE_APPLY = """
    WITH given AS (
        SELECT %s::text AS case_id, *
        FROM jsonb_to_recordset(%s::jsonb -> 'claims') AS (subject text, key text, value jsonb, sources jsonb)
    ), source AS (
        SELECT sources -> 0 ->> 'kind' AS kind, sources -> 0 ->> 'uri' AS uri FROM given LIMIT 1
    ), cited AS (
        INSERT INTO ledger.sources (kind, uri) TABLE source
    ), replaced AS (
        UPDATE ledger.claims SET withdrawn_at = now()
        WHERE case_id = (SELECT min(case_id) FROM given) AND withdrawn_at IS NULL
            AND key = ANY (ARRAY(SELECT key FROM given))
    ), added AS (
        INSERT INTO ledger.claims (case_id, subject, key, value) SELECT case_id, subject, key, value FROM given
        RETURNING case_id, ref
    )
    INSERT INTO ledger.evidence SELECT case_id, ref, credence_source_ref(kind, uri) FROM added, source"""

steps = itertools.count()


def batch(step: int, claims: int) -> str:
    source = {"kind": "document", "uri": f"s3://documents/{step}.pdf"}
    keys = (f"fact {(step * claims + n) % CLAIMS}" for n in range(claims))
    items = [{"subject": "applicant", "key": key, "value": step, "replace": True, "sources": [source]} for key in keys]
    return json.dumps({"open": {"title": "A loan"}, "claims": items} if claims == CLAIMS else {"claims": items})


def open_case(db: Database) -> str:
    step = next(steps)
    case, changes = f"case {step}", batch(step, CLAIMS)
    db.run("SELECT ledger.apply(%s, 'open', %s), credence_read(%s)", case, changes, case)
    db.run(PLAIN_APPLY, case, changes)
    return case


def new_cases(db: Database) -> Iterator[str]:
    while True:
        yield from itertools.repeat(open_case(db), TURNS_OF_A_NEW_CASE)


def turn(db: Database, case: str, watch: Stopwatch, name: str) -> None:
    step = next(steps)
    changes = batch(step, CHANGED_CLAIMS)
    with watch.timing(name):
        with watch.timing(f"{name} apply"):
            db.one("SELECT ledger.apply(%s, %s, %s)::text", case, str(step), changes)
        with watch.timing(f"{name} read"):
            sql = "SELECT read ->> 'read', read ->> 'text' FROM credence_read(%s) AS read"
            [(read, _)] = db.connection.execute(sql, [case]).fetchall()
        with watch.timing(f"{name} decide"):
            db.one("SELECT ledger.decide(%s, %s, 'approve', %s)::text", case, str(step), read)


def plain_turn(db: Database, case: str, watch: Stopwatch) -> None:
    step = next(steps)
    changes = batch(step, CHANGED_CLAIMS)
    with watch.timing("plain"):
        db.run(PLAIN_APPLY, case, changes)
        db.one(PLAIN_READ, case)
        db.run("INSERT INTO plain.decisions VALUES (%s, %s, 'approve')", case, str(step))


def bare_turn(db: Database, case: str, watch: Stopwatch) -> None:
    step = next(steps)
    changes = batch(step, CHANGED_CLAIMS)
    with watch.timing("bare"):
        db.run(BARE_APPLY, case, changes)
        read = db.freeze(case)
        insert = "INSERT INTO ledger.decisions (case_id, step, outcome, snapshot_id) VALUES (%s, %s, 'approve', %s)"
        db.run(insert, case, str(step), read)


def measure(db: Database, old_case: str, role: str, commits: str) -> list[str]:
    db.run(f"SET ROLE {role}; SET synchronous_commit = {commits}")
    watch = Stopwatch()
    for number, case in zip(range(TURNS), new_cases(db), strict=False):
        ours = {name: partial(turn, db, it, watch, name) for name, it in {"new": case, "old": old_case}.items()}
        Stopwatch().in_turns(
            number, ours | {work.__name__: partial(work, db, case, watch) for work in (bare_turn, plain_turn)}
        )
    db.run("RESET ROLE")
    new, old, plain = map(watch.ms, ["new", "old", "plain"])
    parts = " + ".join(figure(watch.ms(f"new {part}")) for part in ("apply", "read", "decide"))
    label = ("an `agent`" if role == "agent" else "the owner") + (
        "" if commits == "on" else ", not waiting for the disk"
    )
    ratios = [f"**{figure(new / plain)}**", figure(watch.ms("bare") / plain), figure(old / new)]
    return [label, f"{figure(new)} = {parts}", figure(plain), *ratios]


def run() -> None:
    with database("turns") as db:
        db.run(PLAIN_TABLES)
        db.add_role("agent", "agent")
        old_case = open_case(db)
        for _ in range(EARLIER_TURNS):
            turn(db, old_case, Stopwatch(), "")
        db.use_default_settings()
        rows = [measure(db, old_case, role, commits) for commits in ("on", "off") for role in ("NONE", "agent")]
    head = ["a turn by", "ms = apply + read + decide", "plain tables, ms", "in times of that (target: 4)"]
    head.append("the same for bare writes, a freeze and a guarded insert")
    print_table([*head, f"after {EARLIER_TURNS:,} turns, in times of a new case (target: 1.5)"], rows)
