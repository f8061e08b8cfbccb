"""What the journal keeps of a decision's row, who may read it, and what verification makes of a changed row."""

import pytest

from support import cases, record
from support.record import DECIDE, contents, journal


@pytest.fixture
def decided(db):
    record.guard_approvals(db)
    db.run(DECIDE, db.add_case())
    return db


def unseen(db, sql):
    """Runs a statement with no trigger firing."""
    with db.transaction():
        db.run(f"SET LOCAL session_replication_role = replica; {sql}")


def test_a_guard_records_the_whole_row_and_the_journal_only_its_salted_hash(decided):
    [event] = journal(decided, "decision.recorded")
    assert event["content"] == {
        "row": decided.one("SELECT to_jsonb(a) FROM approvals a"),
        "outcome": None,
        "scope": None,
    }
    assert "approved" not in str(event["detail"])
    salted = "SELECT credence_hash(jsonb_build_object('salt', salt, 'value', content)) FROM credence.contents"
    assert decided.one(salted) == event["detail"]["contentHash"]


def test_record_columns_limit_what_is_recorded_amended_and_verified(decided):
    decided.run("SELECT credence_guard('approvals', record_columns => '{outcome}')")
    decided.run(DECIDE, "c")
    decided.run("UPDATE approvals SET amount = 1 WHERE id = 2")
    first, second = journal(decided, "decision.%")[-2:]
    assert (first["event"], second["content"]["row"]) == ("decision.recorded", {"outcome": "approved"})
    assert cases.problems(decided) == []


def test_an_update_of_a_recorded_column_is_an_amendment_under_its_role(decided, new_role, tmp_path):
    clerk = new_role()
    decided.run(f"GRANT SELECT, UPDATE ON approvals TO {clerk}")
    decided.run("UPDATE approvals SET outcome = outcome, amount = 180000.00")
    decided.connect(clerk).run("UPDATE approvals SET outcome = 'refused'")
    recorded, amended = journal(decided, "decision.%")
    assert (amended["event"], amended["actor"]) == ("decision.amended", clerk)
    assert amended["detail"]["recordedSeq"] == recorded["seq"]
    assert amended["content"] == {"row": recorded["content"]["row"] | {"outcome": "refused"}}
    record.assert_all_verify(decided, tmp_path)


def test_a_change_that_no_trigger_saw_is_found_against_the_last_amendment(decided):
    decided.run("UPDATE approvals SET outcome = 'refused'")
    unseen(decided, "UPDATE approvals SET outcome = 'approved', amount = NULL")
    [(case, problem, detail)] = cases.problems(decided)
    assert (case, problem) == ("c", "decision_changed") and '"amount", "outcome"' in detail


@pytest.mark.parametrize(
    "migration",
    [
        "ADD note text DEFAULT 'x'",
        "DROP amount",
        "RENAME amount TO sum",
        "ALTER amount TYPE text",
        "ALTER amount TYPE numeric(3, -5)",
        "ALTER amount TYPE bigint",
        "DROP amount, ADD amount numeric",
    ],
)
def test_a_migration_raises_no_alarm_and_the_other_columns_stay_checked(decided, migration):
    decided.run(f"ALTER TABLE approvals {migration}")
    decided.run("INSERT INTO approvals (case_id, outcome) VALUES ('c', 'referred')")
    assert cases.problems(decided) == []
    unseen(decided, "UPDATE approvals SET outcome = 'refused' WHERE id = 1")
    assert [problem for _, problem, _ in cases.problems(decided)] == ["decision_changed"]


def test_a_rewrite_that_keeps_the_type_is_a_change(decided):
    decided.run("ALTER TABLE approvals ALTER outcome TYPE text USING 'refused'")
    assert [problem for _, problem, _ in cases.problems(decided)] == ["decision_changed"]


def test_the_settings_of_neither_connection_change_a_recorded_row(db):
    db.add_case()
    db.run("""CREATE TABLE odd (id int PRIMARY KEY, case_id text, snapshot_id text,
                   at timestamptz, span interval, bytes bytea, ratio float8, days daterange, raw json);
               SELECT credence_guard('odd');
               SET TimeZone = 'Asia/Tokyo'; SET IntervalStyle = iso_8601; SET bytea_output = escape;
               SET extra_float_digits = -3; SET DateStyle = 'German';
               INSERT INTO odd VALUES (1, 'c', NULL, now(), '1 day', 'x', 0.1234567890123456, '[2027-01-02,)',
                   '{"b": 1.50, "a": 9007199254740993}')""")
    assert cases.problems(db) == cases.problems(db.connect()) == []
    assert contents(db.connect(), "decision.recorded")[0]["row"]["raw"]["a"] == 9007199254740993


def test_a_decision_recorded_by_hand_takes_content(db, tmp_path):
    snapshot, by_hand = db.freeze(db.add_case()), "SELECT credence_record_decision(%s, %s, %s, content => %s::jsonb)"
    db.run("CREATE TABLE payouts ()")
    db.run(by_hand, snapshot, "payouts", {"id": 1}, {"amount": 640})
    db.run(by_hand.replace("%s, %s, %s", "%s, %s::regclass, %s"), snapshot, "payouts", {"id": 2}, {"amount": 1})
    db.refuses("22023", by_hand, snapshot, "payouts", {"id": 3}, None)
    assert contents(db, "decision.recorded") == [
        {"row": {"amount": amount}, "outcome": None, "scope": None} for amount in (640, 1)
    ]
    record.assert_all_verify(db, tmp_path)


def test_content_is_read_by_whoever_reaches_the_case_and_nobody_else(db, tenants, new_role):
    ours, theirs = tenants
    db.hold("c", reason="smuggling")
    read = "SELECT credence_event_content('c', 1) ->> 'reason'"
    assert ours.one(read) == db.as_role(new_role(), "auditor").one(read) == "smuggling"
    hidden, absent = theirs.refuses("P0002", read), theirs.refuses("P0002", read.replace("'c'", "'x'"))
    assert hidden == absent.replace('"x"', '"c"')
    db.connect(new_role()).refuses("42501", read)
    ours.refuses("42501", "TABLE credence.contents")
    db.run(f"GRANT pg_read_all_data TO {theirs.env['PGUSER']}")
    assert theirs.rows("TABLE credence.contents") == []


def test_asking_for_content_that_there_is_not(decided):
    assert decided.one("SELECT credence_event_content('c', 1)") is None
    for seq in [0, -1, 3, 2**63 - 1]:
        decided.refuses("P0002", "SELECT credence_event_content('c', %s)", seq)
    for arguments in ["NULL, 1", "'c', NULL"]:
        decided.refuses("22023", f"SELECT credence_event_content({arguments})")


@pytest.mark.parametrize("change", ["UPDATE {} SET content = '1'", "DELETE FROM {}", "TRUNCATE {}"])
def test_content_is_append_only(decided, change):
    decided.refuses("55000", change.format("credence.contents"))
