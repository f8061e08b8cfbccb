"""credence_check notices protection that was switched off, and indexes that do not serve."""

import pytest

from support import Client
from support.agents import apply
from support.checks import faults, follow_hints, only_fault
from support.loans import guard_approvals
from support.own_tables import bind


def disable_for_a_moment(db: Client, table: str, trigger: str) -> list[str]:
    with db.conn.transaction(force_rollback=True):
        db.run(f'ALTER TABLE {table} DISABLE TRIGGER "{trigger}"')
        return [problem for _, problem, _ in faults(db)]


def test_every_trigger_of_the_ledger_the_store_and_a_guard_is_missed_when_disabled(db):
    guard_approvals(db)
    triggers = db.rows("SELECT tgrelid::regclass::text, tgname FROM pg_trigger WHERE NOT tgisinternal")
    assert {"approvals", "ledger.holds", "credence.events"} <= {table for table, _ in triggers}
    for table, trigger in triggers:
        [problem] = disable_for_a_moment(db, table, trigger)
        assert trigger in problem


@pytest.mark.parametrize(
    "fault",
    [
        "ALTER TABLE ledger.claims DISABLE TRIGGER USER",
        "ALTER TABLE ledger.cases ENABLE REPLICA TRIGGER refuse_reuse",
        "ALTER TABLE credence.chunks DISABLE TRIGGER ALL",
        "ALTER TABLE credence.events DISABLE ROW LEVEL SECURITY",
        "ALTER DATABASE {} SET session_replication_role = replica",
        "ALTER ROLE CURRENT_USER IN DATABASE {} SET session_replication_role = replica",
        "ALTER TABLE ledger.blockers DISABLE TRIGGER fence_autonomy",
        "SELECT credence_unguard('ledger.decisions')",
    ],
)
def test_the_hint_puts_it_right(db, fault):
    db.run(fault.format(db.name))
    follow_hints(db)


def test_a_server_whose_triggers_are_all_off_is_reported(new_server):
    db = new_server(session_replication_role="replica").with_ledger()
    assert "replica for this whole server" in only_fault(db, "warning")


def test_a_trigger_that_was_dropped_from_the_store_is_reported(db):
    db.run("DROP TRIGGER append_only ON credence.events")
    assert "append_only on credence.events is gone" in only_fault(db, "warning")


def test_a_users_own_disabled_trigger_is_not_reported(db):
    db.run("""CREATE TRIGGER own BEFORE UPDATE ON ledger.claims
                  FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
              ALTER TABLE ledger.claims DISABLE TRIGGER own""")
    assert faults(db) == []


@pytest.mark.parametrize("setting", ["standard_conforming_strings = off", "quote_all_identifiers = on"])
def test_the_callers_settings_neither_raise_an_alarm_nor_hide_one(db, setting):
    guard_approvals(db)
    odd = db.connect()
    odd.run(f"SET {setting}")
    assert faults(odd) == []

    db.run("CREATE VIEW mine AS SELECT * FROM ledger.bound_blockers WHERE reason <> current_user")
    bind(db, "blockers", "mine")
    assert "asks for the current role" in only_fault(odd, "warning")


def test_the_ledger_and_a_guard_work_without_standard_conforming_strings(bare):
    odd = bare.connect(options="-c standard_conforming_strings=off")
    odd.run("SELECT credence_create_ledger()")
    guard_approvals(odd)
    odd.claim(odd.add_case(), "income", 1, status=" Verified\n")
    odd.run("INSERT INTO approvals (case_id) VALUES ('c')")
    assert odd.one("SELECT snapshot_id FROM approvals") == bare.freeze()
    apply(odd, "owe", {"obligations": [{"ref": "o", "description": "Survey", "dueAt": "2031-03-01T09:30Z"}]})
    assert odd.one("SELECT due_at = '2031-03-01 09:30Z' FROM ledger.obligations")
    assert faults(odd) == odd.rows("SELECT * FROM credence_verify()") == odd.notices == []


@pytest.mark.parametrize(
    ("index", "where", "serves"),
    [
        ("(ref, case_id)", "true", False),
        ("(status, case_id)", "status <> 'assumed'", False),
        ("(case_id, ref)", "true", True),
        ("(status, case_id)", "status = 'reported'", True),
        ("USING hash (case_id)", "true", True),
        ("(case_id) WHERE status <> 'assumed'", "status <> 'assumed'", True),
    ],
)
def test_an_index_serves_only_if_it_leads_straight_to_the_case(bare, app, index, where, serves):
    app.run(f"""DROP INDEX app.claims_case_id_idx; CREATE INDEX ON app.claims {index};
                CREATE VIEW app.in_force AS SELECT * FROM app.claims WHERE {where}""")
    bind(bare, "claims", "app.in_force")
    assert [problem.split(":")[0] for _, problem, _ in faults(bare)] == ([] if serves else ["claims is unindexed"])
