"""credence_set_format: what the switch to format 2 changes, keeps and refuses."""

import pytest

from support import bundles, cases, loans, record
from support.checks import faults, only_fault
from support.loans import ISOLATION_LEVELS

SWITCH = "SELECT credence_set_format(2)"
LEDGER = """SELECT attrelid::regclass || '.' || attname FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
            WHERE relnamespace = 'ledger'::regnamespace AND attnum > 0
            UNION ALL SELECT pg_get_viewdef(oid) || reloptions::text FROM pg_class
            WHERE relnamespace = 'ledger'::regnamespace AND relkind = 'v'
            UNION ALL SELECT oid::regprocedure::text FROM pg_proc WHERE pronamespace = 'ledger'::regnamespace
            UNION ALL SELECT regexp_replace(pg_get_triggerdef(oid), '[0-9a-f-]{36}', 'the id of the guard')
            FROM pg_trigger WHERE NOT tgisinternal
            UNION ALL SELECT (section, relation, optional_columns)::text FROM credence.bindings ORDER BY 1"""

# The two statements by which the library of 0.1.0 writes credence.heads: after each event, and in its fence.
OLD_APPEND = """UPDATE credence.heads
    SET seq = greatest(seq, %s), moved_by = pg_current_xact_id(),
        moves = CASE WHEN moved_by = pg_current_xact_id() THEN moves + 1 ELSE 1 END
    WHERE case_id = 'c' AND (moved_by IS DISTINCT FROM pg_current_xact_id() OR moves < 32)"""
OLD_FENCE = """INSERT INTO credence.heads AS head (case_id, moved_by) VALUES (%s, pg_current_xact_id())
    ON CONFLICT (case_id) DO UPDATE SET moved_by = excluded.moved_by,
        moves = CASE WHEN head.moved_by = excluded.moved_by THEN head.moves + 1 ELSE 1 END
    WHERE head.moved_by IS DISTINCT FROM excluded.moved_by OR head.moves < 32"""


def test_a_switched_ledger_is_one_created_in_format_2_and_a_repeat_changes_nothing(db, db):
    assert (db.one("SELECT credence_format()"), db.one("SELECT credence_format()")) == (1, 2)
    for _ in range(2):
        db.run(SWITCH)
        assert db.column(LEDGER) == db.column(LEDGER)
    assert (db.one("SELECT credence_format()"), faults(db)) == (2, [])


def test_only_an_administrator_switches_and_only_forwards(db, new_role):
    db.as_role(new_role(), "writer").refuses("42501", SWITCH)
    assert db.connect(new_role()).one("SELECT credence_format()") == 1
    for unknown in [0, 3, None]:
        db.refuses("22023", "SELECT credence_set_format(%s::int)", unknown)
    db.run(f"SELECT credence_set_format(1); {SWITCH}")
    for back in ["SELECT credence_set_format(1)", "SELECT credence_create_ledger(1, 'x')", "TRUNCATE credence.formats"]:
        db.refuses("55000", back)


def test_a_switch_that_is_rolled_back_leaves_the_connection_in_format_1(db):
    db.add_case()
    with db.conn.transaction(force_rollback=True):
        db.run(SWITCH)
        db.hold()
        assert len(record.hold_events(db)) == 1
    db.hold()
    assert (db.one("SELECT credence_format()"), record.hold_events(db)) == (1, [])


def test_the_users_additions_and_changed_views_are_kept(db, new_role):
    owner, reader = new_role(), new_role()
    db.run(f"""ALTER TABLE ledger.claims ADD team text DEFAULT 'a', ENABLE ROW LEVEL SECURITY;
               CREATE INDEX by_team ON ledger.claims (team); CREATE POLICY own ON ledger.claims USING (team = 'a');
               CREATE OR REPLACE VIEW ledger.bound_claims WITH (security_invoker) AS
                   SELECT case_id, ref, subject, key, value, status, team FROM ledger.claims
                   WHERE withdrawn_at IS NULL AND key <> 'draft';
               CREATE VIEW on_top AS TABLE ledger.bound_claims; GRANT SELECT ON ledger.bound_claims TO {reader};
               ALTER TABLE ledger.sources OWNER TO {owner}""")
    db.add_case()
    db.claim("c", "income", 52000), db.claim("c", "draft", 1)
    before = db.freeze()

    db.run(SWITCH)

    assert db.freeze() == before
    db.run("UPDATE ledger.claims SET detail = '{\"page\": 2}'")
    assert [(claim["key"], claim["detail"]) for claim in loans.live(db)["claims"]] == [("income", {"page": 2})]
    assert db.column("SELECT team FROM on_top") == ["a"]
    kept = """SELECT to_regclass('ledger.by_team') IS NOT NULL, has_table_privilege(%s, oid, 'SELECT'), reloptions,
                  EXISTS (SELECT FROM pg_policy WHERE polname = 'own')
              FROM pg_class WHERE oid = 'ledger.bound_claims'::regclass"""
    assert db.rows(kept, reader) == [(True, True, ["security_invoker=true"], True)]


def test_a_ledger_that_was_handed_to_an_ordinary_role_goes_on_working(db, new_role):
    owner = new_role()
    for name in db.column("""SELECT oid::regclass::text FROM pg_class
                             WHERE relnamespace = 'ledger'::regnamespace AND relkind IN ('r', 'v')"""):
        db.run(f"ALTER TABLE {name} OWNER TO {owner}")
    db.run(f"ALTER SCHEMA ledger OWNER TO {owner}; {SWITCH}")
    app = db.as_role(owner, "writer")
    record.cite(app, "file:a.pdf", app.add_case())
    app.freeze()
    assert record.contents(app, "snapshot.taken")[0]["sources"][0]["uri"] == "file:a.pdf"
    assert faults(db) == []


def test_a_view_of_the_users_own_stays_bound(db):
    db.run("CREATE VIEW mine AS SELECT * FROM ledger.bound_holds; SELECT credence_bind('holds', 'mine')")
    db.run(SWITCH)
    assert db.one("SELECT relation::text FROM credence.bindings WHERE section = 'holds'") == "mine"


@pytest.mark.parametrize(
    ("mine", "name"),
    [
        ("ALTER TABLE ledger.claims ADD detail text", "detail"),
        ("CREATE TABLE ledger.bound_sources ()", "bound_sources"),
        ("CREATE TYPE ledger.bound_sources AS ENUM ()", "bound_sources"),
        (
            "CREATE FUNCTION ledger.assert_claim(text, text, text, jsonb, jsonb, text[], text) RETURNS int RETURN 1",
            "assert",
        ),
        (
            "CREATE TRIGGER check_detail BEFORE UPDATE ON ledger.claims "
            "FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()",
            "check_detail",
        ),
        (
            "CREATE OR REPLACE VIEW ledger.bound_holds AS SELECT case_id, ref, held_by, reason, "
            "released_at IS NOT NULL AS released, intervention_point, 'me'::text AS released_by FROM ledger.holds",
            "released_by",
        ),
    ],
    ids=["column", "table", "type", "function", "trigger", "view's column"],
)
def test_a_name_that_is_the_users_fails_the_whole_switch(db, mine, name):
    db.run(mine)
    before = db.column(LEDGER)
    assert name in db.refuses("55000", SWITCH)
    assert (db.one("SELECT credence_format()"), db.column(LEDGER)) == (1, before)


def test_what_needs_format_2_names_the_remedy(db):
    db.run(f"{record.APPROVALS}; CREATE VIEW documents AS TABLE ledger.sources")
    snapshot = db.freeze(db.add_case())
    for call in [
        "credence_guard('approvals', record_columns => '{*}')",
        f"credence_record_decision('{snapshot}', 'elsewhere', '{{\"id\": 1}}', content => '{{}}')",
        "credence_review('c', 1, 'overturned')",
        "credence_bind('sources', 'documents')",
        "credence_bind_empty('sources')",
    ]:
        assert "credence_set_format(2)" in db.refuses("55000", f"SELECT {call}"), call
    assert db.one("SELECT credence_event_content('c', 1)") is None


def test_the_same_ledger_has_the_same_ids_in_both_formats(db, db):
    for client in db, db:
        cases.guard_approvals(client)
        loans.open_loan(client)
        client.run("INSERT INTO ledger.holds (case_id, ref, held_by, reason) VALUES ('c', 'h1', 'compliance', 'x')")
        cases.decide(client, meta=cases.META)
        client.run(record.RELEASE)
        client.claim("c", "notes", cases.AWKWARD)
        cases.decide(client)
    ids = "SELECT snapshot_id FROM credence.events WHERE event = 'snapshot.taken' ORDER BY seq"
    assert len(db.column(ids)) == 2 and db.column(ids) == db.column(ids)


def test_a_journal_runs_on_and_an_old_digest_still_holds(db, tmp_path):
    cases.guard_approvals(db)
    loan = cases.loan(db)
    db.hold()
    db.freeze()
    digest, before = cases.save_digest(db, tmp_path, "old.json"), record.journal(db)
    old_bundle, old_digest = cases.export(db, tmp_path).read_text(), db.one("SELECT credence_digest()")

    db.run(SWITCH)

    assert cases.export(db, tmp_path).read_text() == old_bundle
    db.run(record.RELEASE)
    cases.decide(db)
    assert record.journal(db)[: len(before)] == before
    assert "file:payslip.pdf" in str(record.contents(db, "snapshot.taken")[-1])
    assert db.diff(loan.intake, loan.held)["verdict"] == "changed"
    assert cases.problems(db, None, old_digest) == []
    assert [code for code, _ in record.offline_verdicts(cases.export(db, tmp_path), digest)] == [0, 0]


def test_a_case_is_exported_as_version_1_until_an_event_needs_2(db, tmp_path):
    db.claim(db.add_case(), "income", 52000)
    db.run("SELECT credence_record_decision(%s, 'elsewhere', %s)", db.freeze(), {"id": 1})
    assert bundles.read(cases.export(db, tmp_path))[0]["header"]["version"] == 1
    assert set(record.journal(db)[1]["detail"]) == {"table", "key", "held"}
    record.assert_all_verify(db, tmp_path)
    db.hold()
    assert bundles.read(cases.export(db, tmp_path))[0]["header"]["version"] == 2


def test_an_older_guard_records_no_row_until_it_is_put_on_again(db):
    record.guard_approvals(db)
    db.run(record.DECIDE, db.add_case())
    db.run(SWITCH)
    db.run(record.DECIDE, "c")
    assert "public.approvals" in only_fault(db, "warning")

    db.run("SELECT credence_guard('approvals', meta_column => 'agent')")
    db.run(record.DECIDE, "c")

    assert [content and content["row"]["id"] for content in record.contents(db, "decision.recorded")] == [None, None, 3]
    assert (faults(db), cases.problems(db)) == ([], [])


def test_the_switch_waits_for_a_writer_in_flight(db):
    db.add_case()
    with db.transaction():
        db.hold()
        switch = db.connect().start_blocked(SWITCH)
    switch.result(timeout=60)
    db.freeze()
    assert [event.split()[::2] for event in record.hold_events(db)] == [["placed", "late"]]


@pytest.mark.parametrize("isolation", ISOLATION_LEVELS)
@pytest.mark.parametrize("frozen_before", [False, True], ids=["new case", "frozen case"])
def test_a_transaction_from_before_the_switch_writes_format_2_or_retries(db, isolation, frozen_before, tmp_path):
    record.cite(db, "file:a.pdf", db.add_case())
    if frozen_before:
        db.freeze(meta={"run": 1})
    writer = db.connect()
    writer.run(f"BEGIN ISOLATION LEVEL {isolation}; SELECT 1")
    with db.transaction():
        db.run(SWITCH)
        freeze = writer.start_blocked("SELECT credence_snapshot('c')")
    if error := freeze.exception(timeout=60):
        assert error.sqlstate in ({"40001", "40P01"} if isolation != "READ COMMITTED" else set()), error
        writer.run("ROLLBACK; BEGIN; SELECT credence_snapshot('c')")
    writer.run("COMMIT")
    assert "file:a.pdf" in str(record.contents(db, "snapshot.taken")[-1])
    record.assert_all_verify(db, tmp_path)


def test_two_switches_at_once_both_succeed(db, db):
    with db.transaction():
        db.run(SWITCH)
        second = db.connect().start_blocked(SWITCH)
    second.result(timeout=60)
    assert db.column(LEDGER) == db.column(LEDGER)


def test_the_library_of_the_first_release_writes_no_event_in_format_2_but_still_fences(db):
    db.freeze(db.add_case())
    with db.conn.transaction(force_rollback=True):
        assert db.run(OLD_APPEND, 2).rowcount == 1
    db.run(SWITCH)
    assert "Connect again" in db.refuses("55000", OLD_APPEND, 2)
    with db.conn.transaction(force_rollback=True):
        for _ in range(40):
            db.run(OLD_FENCE, "c")
        db.refuses("55000", OLD_APPEND, 2)

    late = db.connect()
    late.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    db.run(OLD_FENCE, "c")
    late.refuses("40001", "SELECT credence_snapshot('c')")
