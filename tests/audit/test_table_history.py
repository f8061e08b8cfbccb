"""Decisions belong to their table: nothing that its owner does to the guard or the columns hides a change."""

import sys

import pytest

from support import ROOT, Client, cases, credence, psql, run
from support.checks import faults, only_fault
from support.damage import found

OFF, ON = "SELECT credence_unguard('loans')", "SELECT credence_guard('loans')"
NARROW = "SELECT credence_guard('loans', '{note}'::text[], outcome_column => '')"
WIDEN = "SELECT credence_guard('loans', '{*}'::text[], outcome_column => 'outcome')"
CREATE = """CREATE TABLE loans (id int PRIMARY KEY, case_id text, outcome text, amount numeric, note text,
    decided_at timestamp DEFAULT '2027-01-31 09:00', snapshot_id text)"""


def insert(db: Client, number: int, outcome: str | None = "declined", case: str = "c") -> None:
    db.run("INSERT INTO loans VALUES (%s, %s, %s, 100.6, '12')", number, case, outcome)


@pytest.fixture
def db(db):
    """Row 0 is older than the guard, and row 1 is a decision."""
    db.run(CREATE), db.add_case()
    insert(db, 0), db.run(ON), insert(db, 1)
    return db


EDITS = {
    "UPDATE loans SET outcome = 'approved' WHERE id = 1": "decision_changed",
    "UPDATE loans SET amount = 9000 WHERE id = 1": "decision_changed",
    "DELETE FROM loans WHERE id = 1": "decision_missing",
    "INSERT INTO loans VALUES (2, 'c', 'approved')": "decision_not_journalled",
    "INSERT INTO loans SELECT 2, case_id, outcome, amount, note, decided_at, snapshot_id FROM loans WHERE id = 1": (
        "decision_not_journalled"
    ),
}


@pytest.mark.parametrize("edit", EDITS)
def test_what_is_done_without_the_guard_shows_under_every_later_one(db, edit):
    for step in [f"{OFF}; {edit}", ON, OFF, NARROW, "ALTER TABLE loans RENAME TO old", "SELECT credence_set_format(3)"]:
        db.run(step)
        assert list(found(db)) == [EDITS[edit]], step


@pytest.mark.parametrize("edit", ["outcome = 'approved'", "amount = 9000"])
@pytest.mark.parametrize(
    "later",
    [
        "UPDATE loans SET note = 'fine'",
        "UPDATE loans SET outcome = 'paid'",
        "DELETE FROM loans",
        f"{NARROW}; UPDATE loans SET note = 'fine'; {WIDEN}",
    ],
)
def test_no_later_event_covers_up_an_edit(db, tmp_path, edit, later):
    db.run(f"{OFF}; UPDATE loans SET {edit}; {ON}; {later}")
    assert "recorded at seq 2, had been changed unseen before seq" in found(db)["decision_changed"]
    bundle = cases.export(db, tmp_path)
    assert "changed behind the guard" in credence("report", bundle).stdout
    run(sys.executable, ROOT / "examples/verify_bundle.py", bundle)


@pytest.mark.parametrize(
    "change",
    [
        "ADD status text DEFAULT 'approved'",
        "ADD status text DEFAULT 'approved', DROP outcome",
        "ADD status text, DROP outcome",
    ],
)
def test_another_outcome_column_must_have_the_outcome(db, change):
    db.run(f"{OFF}; ALTER TABLE loans {change}")
    db.run("SELECT credence_guard('loans', '{*}'::text[], outcome_column => 'status')")
    assert 'differs in "status"' in found(db)["decision_changed"]
    db.run(f"{OFF}; UPDATE loans SET status = 'declined'")
    assert "decision_changed" not in found(db)


def test_a_table_that_becomes_a_partition_brings_its_history_along(db):
    db.run(f"""{OFF}; INSERT INTO loans VALUES (2, 'c', 'approved');
               CREATE TABLE all_loans (LIKE loans INCLUDING ALL) PARTITION BY RANGE (id);
               ALTER TABLE all_loans ATTACH PARTITION loans DEFAULT; SELECT credence_guard('all_loans');
               INSERT INTO all_loans VALUES (3, 'c', 'approved'); UPDATE all_loans SET amount = 1""")
    assert [(problem, detail[:12]) for _, problem, detail in cases.problems(db)] == [
        ("decision_not_journalled", 'row {"id":2}')
    ]


def test_a_new_guard_follows_the_earlier_decisions_as_its_own(db):
    insert(db, 2), insert(db, 3)
    db.run(f"{OFF}; {ON}; UPDATE loans SET amount = 1 WHERE id = 1; UPDATE loans SET outcome = 'paid' WHERE id = 2")
    db.run("DELETE FROM loans WHERE id = 3")
    ends = """SELECT amended_at IS NOT NULL, superseded_at IS NOT NULL, deleted_at IS NOT NULL
              FROM credence_reports.decisions ORDER BY decision_seq"""
    assert db.rows(ends) == [(True, False, False), (False, True, False), (False, False, True), (False, False, False)]
    assert found(db) == {} and faults(db) == []


@pytest.mark.parametrize(
    "migration",
    [
        "ALTER TABLE loans RENAME id TO number",
        "ALTER TABLE loans DROP CONSTRAINT loans_pkey, ADD uid uuid PRIMARY KEY DEFAULT gen_random_uuid()",
    ],
)
def test_decisions_are_followed_to_another_primary_key(db, migration):
    db.run(f"{OFF}; {migration}; {ON}")
    assert found(db) == {}
    db.run("UPDATE loans SET amount = 1")
    assert found(db) == {}
    db.run("DELETE FROM loans")
    assert found(db) == {} and db.one("SELECT deleted_at IS NOT NULL FROM credence_reports.decisions")


def test_only_a_table_that_is_unguarded_when_it_is_dropped_is_no_longer_missed(db):
    db.run(f"{OFF}; {ON}")
    with db.conn.transaction(force_rollback=True):
        db.run("DROP TABLE loans")
        assert list(found(db)) == ["decision_missing"]
    db.run(f"{OFF}; DROP TABLE loans; {CREATE}")
    insert(db, 7), db.run(ON)
    assert found(db) == {}


def test_a_row_that_passed_the_guard_by_is_found_in_any_case_or_none(db, superuser):
    insert(superuser, 2, case="unheard of"), superuser.run("INSERT INTO loans (id) VALUES (3)")
    assert [row[:2] for row in cases.problems(db)] == [
        (case, "decision_not_journalled") for case in ["unheard of", None]
    ]
    assert cases.problems(db, "c") == []


def test_a_note_follows_its_row_and_excuses_no_other(db, superuser):
    db.run("UPDATE loans SET id = 5, case_id = %s WHERE id = 0", db.add_case("d"))
    db.run("ALTER TABLE loans ALTER id TYPE bigint")
    assert cases.problems(db) == cases.problems(db, "d") == []
    db.run("DELETE FROM loans WHERE id = 5")
    insert(superuser, 0), insert(superuser, 5)
    assert len(found(db)["decision_not_journalled"].splitlines()) == 2


def test_only_an_outcome_that_the_table_never_had_excuses_its_rows(db, superuser):
    guard = "SELECT credence_guard('loans', '{*}'::text[], outcome_column => 'outcome', outcomes => %s::text[])"
    db.run(f"{OFF}; DROP TABLE loans; {CREATE}"), db.run(guard, ["approved", "declined"])
    insert(db, 1), db.run("UPDATE loans SET outcome = NULL"), superuser.run("UPDATE loans SET outcome = 'Approved'")
    db.run(guard, ["declined"])
    insert(db, 2, "referred"), insert(db, 3, None), insert(db, 4, "approved")
    db.run(guard, ["approved", "declined", "referred"])
    assert found(db) == {
        "decision_changed": 'decision {"id":1} of public.loans, recorded at seq 3, '
        "has an outcome again, with no new decision",
        "decision_not_journalled": 'row {"id":4} of public.loans is decided, but the journal has no decision for it',
    }
    db.run(f"{OFF}; ALTER TABLE loans RENAME outcome TO verdict")
    assert [problem for _, problem, _ in cases.problems(db)] == ["decision_unreadable"]


def test_a_column_that_the_guard_gave_up_is_still_recorded_for_earlier_decisions(db):
    db.run(NARROW)
    insert(db, 2)
    db.run("UPDATE loans SET note = 'first'; UPDATE loans SET amount = 1, outcome = 'approved'")
    rows = dict(db.rows("SELECT decision_key_number, amended_content -> 'row' FROM credence_reports.decisions"))
    assert (rows[1]["amount"], rows[1]["outcome"], rows[2]) == (1, "approved", {"note": "first"})
    assert found(db) == {}


MIGRATIONS = {
    "ALTER amount TYPE bigint": True,
    "ALTER amount TYPE numeric(9, 3)": True,
    "ALTER amount TYPE text": True,
    "ALTER amount TYPE float4": True,
    "ALTER note TYPE int USING note::int": True,
    "ALTER note TYPE jsonb USING note::jsonb": True,
    "ALTER note TYPE char(4)": True,
    "ALTER outcome TYPE verdict USING outcome::verdict": True,
    "ALTER decided_at TYPE date": True,
    "ALTER decided_at TYPE timestamptz": True,
    "ALTER decided_at TYPE timestamptz USING decided_at AT TIME ZONE 'UTC'": True,
    "RENAME amount TO sum": True,
    "DROP amount": True,
    "ALTER amount TYPE bigint USING amount * 1000": False,
    "ALTER amount TYPE numeric USING amount * 1000": False,
    "ALTER amount TYPE text USING NULL": False,
    "ALTER amount TYPE date USING '2027-01-31'": False,
    "ALTER outcome TYPE verdict USING 'approved'": False,
    "ALTER decided_at TYPE timestamptz USING decided_at - interval '1 day'": False,
    "DROP amount, ADD amount numeric DEFAULT 9000": False,
    "DROP outcome, ADD outcome text": False,
    "RENAME amount TO sum; ALTER TABLE loans ALTER sum TYPE int USING 9000": False,
}


def test_a_value_must_be_the_recorded_one_cast_to_its_new_type(db):
    db.run("CREATE TYPE verdict AS ENUM ('approved', 'declined'); SET TimeZone = 'Asia/Kathmandu'")
    for migration, is_harmless in MIGRATIONS.items():
        with db.conn.transaction(force_rollback=True):
            db.run(f"ALTER TABLE loans {migration}")
            assert list(found(db)) == ([] if is_harmless else ["decision_changed"]), migration


def test_a_table_that_cannot_be_read_is_guarded_and_named_until_its_rows_are_noted(db, new_role, superuser):
    db.run(f"""CREATE TABLE grants (id int PRIMARY KEY, case_id text, snapshot_id text);
               INSERT INTO grants VALUES (1, 'c');
               ALTER TABLE grants OWNER TO {new_role()}, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
               SELECT credence_guard('grants'); ALTER TABLE grants NO FORCE ROW LEVEL SECURITY""")
    assert "could not be read whole" in only_fault(db, "warning")
    db.run("SELECT credence_guard('grants')")
    superuser.run("INSERT INTO grants VALUES (2, 'c')")
    assert faults(db) == [] and '{"id":2}' in found(db)["decision_not_journalled"]


def test_all_of_it_survives_a_dump(db, new_server):
    db.run(f"{OFF}; UPDATE loans SET amount = 9000")
    insert(db, 2)
    restored = new_server().connect()
    psql(restored, input=run("pg_dump", env=db.env).stdout)
    restored.run(ON)
    assert found(restored) == found(db) and sorted(found(db)) == ["decision_changed", "decision_not_journalled"]
