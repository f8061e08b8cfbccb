"""What the upgrade does about the gate, tenancy and holds. tests/releases does so with the earlier library."""

import pytest

from support.checks import faults
from support.history import assert_verifies
from support.own_tables import HOLD, add_case, create_tables
from support.released import NEWEST, OLDEST, SET_FORMAT

IN_FORMAT_2 = """BEGIN; SET LOCAL session_replication_role = replica; UPDATE credence.formats SET format = 2;
    UPDATE credence.decision_facts SET mark = NULL; COMMIT"""


@pytest.fixture
def old(restored):
    return restored(NEWEST)


def test_it_names_each_guard_that_only_marks_and_keeps_it_so(old):
    old.run(SET_FORMAT)
    assert [notice for notice in old.notices if "only marks" in notice] == [
        "the guard of public.loans only marks decisions that a person has stopped"
    ]
    old.run("INSERT INTO loans (id, case_id, status) VALUES (2, 'arrears', 'approved')")
    assert old.one("SELECT mark FROM credence_reports.decisions WHERE case_id = 'arrears'") == "autonomy denied"
    old.refuses("CR002", "SELECT ledger.decide('arrears', 'pay', 'pay')")


def test_stored_decisions_get_their_marks_and_keep_their_overturns(db):
    db.run("""INSERT INTO ledger.cases VALUES ('denied', NULL, false), ('overturned', NULL, true), ('fine', NULL, true);
        SELECT credence_guard('ledger.decisions', on_hold => 'record');
        SELECT ledger.decide(case_id, 'pay', 'pay') FROM ledger.cases;
        SELECT credence_review('overturned', 2, 'overturned');
        UPDATE ledger.decisions SET detail = '1'; SELECT credence_sweep(); DELETE FROM credence.standings;
        UPDATE credence.decision_facts
        SET (reviewed_at, reviewed_by, review_verdict, review_snapshot_id) = (NULL, NULL, NULL, NULL)""")
    db.run(IN_FORMAT_2)
    upgrade = db.connect()
    assert_verifies(upgrade)

    upgrade.run(SET_FORMAT)

    assert db.rows("SELECT case_id, mark, review_verdict FROM credence_reports.decisions ORDER BY 1") == [
        ("denied", "autonomy denied", None),
        ("fine", None, None),
        ("overturned", None, "overturned"),
    ]
    assert db.column("SELECT case_id FROM credence_reports.review_queue") == ["denied"]
    assert_verifies(db)


def test_a_case_keeps_its_hash_and_only_later_deletions_of_holds_count(bare, new_role):
    app = create_tables(bare, new_role())
    add_case(app)
    for sql in [HOLD, "DELETE FROM app.holds", HOLD.replace("h1", "h2").replace("false", "true")]:
        app.run(sql)
    bare.run(f"DROP TRIGGER credence_refuse_reuse ON app.cases; {IN_FORMAT_2}")
    db, count = bare.connect(), "SELECT credence_current_payload('c') #> '{oversight, holdCount}'"
    assert db.one(count) == 1

    for _ in range(2):
        db.run(SET_FORMAT)
        assert db.one(count) == 1
        db.run("DELETE FROM app.holds")
    db.run(f"{HOLD}; DELETE FROM app.holds; DELETE FROM app.cases")
    db.refuses("55000", "INSERT INTO app.cases VALUES ('c')")
    db.run("ALTER TABLE app.cases DISABLE TRIGGER USER; INSERT INTO app.cases VALUES ('c')")
    assert db.one(count) == 2


def test_tenants_are_kept_apart_and_no_policy_of_the_users_is_widened(old):
    old.run("""GRANT SELECT ON ALL TABLES IN SCHEMA ledger TO collections, underwriting;
        ALTER TABLE ledger.claims ENABLE ROW LEVEL SECURITY; CREATE POLICY everyone ON ledger.claims USING (true);
        ALTER TABLE ledger.findings ENABLE ROW LEVEL SECURITY; CREATE POLICY none ON ledger.findings USING (false);
        ALTER TABLE ledger.relations ENABLE ROW LEVEL SECURITY""")
    old.run(SET_FORMAT)
    tables = ["claims", "holds", "sources", "findings", "relations"]
    for role, seen in {"collections": [False] * 5, "underwriting": [True, True, True, False, False]}.items():
        client = old.connect(role)
        assert [client.one(f"SELECT EXISTS (TABLE ledger.{table})") for table in tables] == seen


def test_a_role_that_could_only_place_holds_still_can(old):
    old.run("""ALTER TABLE ledger.cases DISABLE ROW LEVEL SECURITY; GRANT USAGE ON SCHEMA ledger TO stranger;
               GRANT INSERT ON ledger.holds TO stranger; GRANT SELECT ON ledger.sources TO stranger""")
    old.run(SET_FORMAT)
    stranger = old.connect("stranger")
    stranger.run("INSERT INTO ledger.holds (case_id, held_by, reason) VALUES ('loan-7', 'risk', 'Stop')")
    assert stranger.rows("TABLE ledger.sources") != []
    stranger.refuses("42501", "SELECT title FROM ledger.cases")


def test_a_table_whose_view_has_another_owner_is_named_and_stays_readable(old):
    old.run("""GRANT USAGE ON SCHEMA ledger TO stranger; GRANT SELECT ON ledger.obligations TO stranger;
               ALTER VIEW dated_obligations OWNER TO stranger""")
    old.run(SET_FORMAT)
    assert "ledger.obligations does not follow cases for tenancy" in old.notices
    assert [problem for _, problem, _ in faults(old)] == [
        "ledger.cases has row-level security, but ledger.obligations does not follow it"
    ]
    assert old.freeze("loan-7")


def test_policies_that_come_to_apply_are_named(old):
    old.run("CREATE POLICY dormant ON ledger.findings FOR SELECT USING (true)")
    old.run(SET_FORMAT)
    assert [notice for notice in old.notices if "apply" in notice] == ["the policies of ledger.findings now apply"]


def test_the_hint_for_a_guard_of_format_1_makes_it_refuse_and_copies_no_column(restored):
    old, hints = restored(OLDEST), []
    [definition] = old.column("SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgname = 'zz_credence_freeze'")
    old.run(definition.replace("CREATE", "CREATE OR REPLACE", 1).replace("'refuse'", "'record'"))
    old.conn.add_notice_handler(lambda notice: hints.append(notice.message_hint or ""))
    old.run(SET_FORMAT)
    [hint] = [hint for hint in hints if hint.startswith("To refuse")]
    old.run(hint.split(": ", 1)[1])
    options = "SELECT credence.guard_options(arguments) FROM credence.guards() WHERE relation = 'approvals'::regclass"
    assert old.one(options) == {"onHold": "refuse", "recordColumns": []}
