"""`credence_erase` destroys one case's content, and nothing else."""

from dataclasses import astuple

import pytest

from support import Jsonb, cases, credence

ERASE = "SELECT credence_erase('c', 'asked to')"
PLACES = "subject key value ref finding obligation relation holder hold blocker meta host large"


def every_row(db):
    """The rows of all the extension's tables as text, with bytes spelled out, and the planner's samples of them."""
    db.run("SET bytea_output = escape; ANALYZE")
    tables = db.column("""
        SELECT oid::regclass::text FROM pg_class JOIN pg_depend ON objid = oid AND classid = 'pg_class'::regclass
        WHERE relkind = 'r' AND deptype = 'e'""")
    samples = "(SELECT * FROM pg_stats WHERE schemaname = 'credence')"
    return "\n".join(row for table in [*tables, samples] for row in db.column(f"SELECT r::text FROM {table} r"))


def rows_of(db, case):
    tables = ["events", "snapshots", "chunks", "heads"]
    return {t: sorted(db.column(f"SELECT r::text FROM credence.{t} r WHERE case_id = %s", case)) for t in tables}


def test_no_value_meta_or_host_state_is_left_in_any_table(db):
    cases.guard_approvals(db)
    db.add_case()
    db.run("""
        INSERT INTO ledger.claims (case_id, ref, subject, key, value) VALUES
            ('c', 'secret-ref', 'secret-subject', 'secret-key', '"secret-value"'),
            ('c', 'big', 'a', 'b', to_jsonb(repeat('secret-large', 20000)));
        INSERT INTO ledger.sources (kind, uri) VALUES ('payslip', 'file:a');
        INSERT INTO ledger.evidence (case_id, claim_ref, source_ref) SELECT 'c', 'big', ref FROM ledger.sources;
        INSERT INTO ledger.findings (case_id, summary) VALUES ('c', 'secret-finding');
        INSERT INTO ledger.obligations (case_id, description) VALUES ('c', 'secret-obligation');
        INSERT INTO ledger.relations (case_id, kind, from_ref, to_ref) VALUES ('c', 'secret-relation', 'a', 'b');
        INSERT INTO ledger.blockers (case_id, reason) VALUES ('c', 'secret-blocker')""")
    db.hold(by="secret-holder", reason="secret-hold")
    db.freeze(host={"state": "secret-host"})
    cases.decide(db, meta={"model": "secret-meta"})
    secrets = [f"secret-{place}" for place in PLACES.split()] + [db.one("SELECT ref FROM ledger.sources")]
    before = every_row(db)
    assert [secret for secret in secrets if secret not in before] == []

    db.run(ERASE)
    after = every_row(db) + "".join(db.column("SELECT credence_export('c')"))
    assert [secret for secret in secrets if secret in after] == []


def test_ids_hashes_the_journal_and_the_users_own_tables_stay(db, loan):
    kept = ["credence.snapshots", "credence.decisions", "approvals", "credence_current_hash('c')"]
    before, journal = {name: db.rows(f"SELECT * FROM {name}") for name in kept}, rows_of(db, "c")["events"]
    digest = db.one("SELECT credence_digest()")
    db.run(ERASE)
    assert {name: db.rows(f"SELECT * FROM {name}") for name in kept} == before
    assert [row for row in rows_of(db, "c")["events"] if not row.startswith("(c,10,")] == journal
    added = db.rows("SELECT event, snapshot_id, actor, detail FROM credence.events WHERE seq = 10")
    assert added == [("case.erased", None, "postgres", {"reason": "asked to"})]
    assert cases.problems(db, None, digest) == []


def test_a_case_with_the_same_content_is_untouched(db, loan):
    def other():
        return rows_of(db, "other"), db.column("SELECT credence_export('other')")

    before = other()
    db.run(ERASE)
    assert other() == before


def test_an_erased_snapshot_is_an_error_or_indeterminate_never_empty(db, loan):
    db.run(ERASE)
    for snapshot in astuple(loan):
        for call in ["payload(%(id)s)", "diff(%(id)s, %(id)s)", "assess(%(id)s)"]:
            assert "was erased" in db.refuses("55000", f"SELECT credence_{call}" % {"id": f"'{snapshot}'::text"})
    verdicts = db.rows("SELECT DISTINCT case_id, verdict = 'indeterminate' FROM credence_assess_decisions() ORDER BY 1")
    assert verdicts == [("c", True), ("other", False)]


def test_the_case_can_be_frozen_decided_and_erased_again(db, loan, tmp_path):
    payload = db.one("SELECT credence_payload(%s)", loan.released)
    for _ in range(2):
        db.run(ERASE)
        receipt = db.one("SELECT credence_snapshot('c', 'again', %s)", cases.META)
        assert (receipt["id"], receipt["created"], receipt["trigger"]) == (loan.released, False, "pre_decision")
        assert db.one("SELECT credence_payload(%s)", loan.released) == payload
    ref = db.claim("c", "debts", 4200)
    assert [claim["ref"] for claim in db.diff(loan.released, cases.decide(db, meta=cases.META))["added"]] == [ref]
    events = db.column("SELECT event FROM credence.events WHERE seq > 9 ORDER BY seq")
    assert events == ["case.erased", "snapshot.restored"] * 2 + ["snapshot.taken", "decision.recorded"]
    db.refuses("55000", "SELECT credence_payload(%s)", loan.revised)
    assert cases.problems(db) == []
    assert "content of 3 snapshots was erased" in credence("verify", cases.export(db, tmp_path)).stdout


def test_a_case_that_left_the_ledger_can_still_be_erased(db):
    db.freeze(db.add_case(), host="secret-host")
    db.run("DELETE FROM ledger.cases")
    db.run(ERASE)
    assert "secret-host" not in every_row(db)
    assert cases.problems(db) == []


def test_an_erasure_waits_for_a_freeze_in_flight_and_takes_its_content_too(db, loan):
    writer = db.connect()
    with writer.transaction():
        writer.freeze(host="secret-host")
        erasing = db.start_blocked(ERASE)
    erasing.result()
    assert rows_of(db, "c")["chunks"] == []
    assert cases.problems(db) == []


def test_an_erasure_that_cannot_see_a_later_freeze_must_be_retried(db, loan):
    with db.transaction("REPEATABLE READ"):
        db.run("SELECT 1")
        db.connect().freeze(host="secret-host")
        db.refuses("40001", ERASE)


def test_a_freeze_behind_an_erasure_stores_all_its_content_again(db, loan):
    eraser = db.connect()
    with eraser.transaction():
        eraser.run(ERASE)
        freezing = db.start_blocked("SELECT credence_snapshot('c', 'manual', %s) ->> 'id'", Jsonb(cases.META))
    assert freezing.result() == [(loan.released,)]
    assert db.one("SELECT credence_hash(credence_payload(%s))", loan.released) == loan.released


@pytest.mark.parametrize("level", ["reader", "writer", "auditor"])
def test_only_an_administrator_erases(db, new_role, level):
    db.freeze(db.add_case())
    db.as_role(new_role(), level).refuses("42501", ERASE)


def test_an_erasure_needs_a_reason_and_a_transaction_that_commits(db, loan):
    before = rows_of(db, "c")
    for reason in [None, "", " "]:
        db.refuses("22023", "SELECT credence_erase('c', %s)", reason)
    with db.conn.transaction(force_rollback=True):
        db.run(ERASE)
    db.run("SET default_transaction_read_only = on")
    db.refuses("25006", ERASE)
    assert rows_of(db, "c") == before
