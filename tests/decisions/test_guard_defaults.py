"""What a guard takes from its table unasked, and what it keeps when it is put on again."""

import pytest

from support.applications import AMENDED, RECORDED, TABLE, guard, journal, kinds
from support.cases import META, problems
from support.checks import faults

PAYMENTS = "CREATE TABLE payments (id int PRIMARY KEY, case_id text DEFAULT 'c', snapshot_id text, {})"
ARGUMENTS = "SELECT arguments[2:4], arguments[5]::jsonb FROM credence.guards() WHERE relation = %s::regclass"


@pytest.fixture
def db(db):
    db.add_case()
    yield db
    assert problems(db) == []


def test_a_new_guard_takes_outcome_and_meta_and_every_insert_is_a_decision(db):
    db.run(PAYMENTS.format("outcome text, meta jsonb") + "; SELECT credence_guard('payments')")
    db.run("INSERT INTO payments (id, outcome, meta) VALUES (1, 'pay', %s), (2, NULL, NULL)", META)
    db.run("UPDATE payments SET outcome = ' PAY' WHERE id = 1; UPDATE payments SET outcome = 'refuse'")
    assert kinds(db) == [RECORDED, RECORDED, AMENDED, RECORDED, RECORDED]
    assert db.rows("""SELECT outcome, model, superseded_at IS NULL FROM credence_reports.decisions
                      ORDER BY decision_key, decision_seq""") == [
        ("pay", META["model"], False),
        ("refuse", META["model"], True),
        (None, None, False),
        ("refuse", None, True),
    ]


@pytest.mark.parametrize(
    ("columns", "arguments", "meta", "outcome"),
    [
        ("outcome text, meta jsonb", ", '{*}'::text[], outcome_column => '', meta_column => ''", "", None),
        ("outcome text[], meta json", "", "", None),
        ("outcome text GENERATED ALWAYS AS (case_id) STORED, meta text", "", "", None),
        (
            "outcome text, meta jsonb, a jsonb, b text",
            ", NULL::text[], meta_column => 'a', outcome_column => 'b'",
            "a",
            "b",
        ),
        ("outcome text, meta jsonb", ", '{*}'::text[], scope_column => 'meta'", "", "outcome"),
    ],
    ids=["declined", "other types", "generated", "others named", "named for something else"],
)
def test_which_columns_it_leaves_alone(db, columns, arguments, meta, outcome):
    db.run(f"{PAYMENTS.format(columns)}; SELECT credence_guard('payments'{arguments})")
    [(named, options)] = db.rows(ARGUMENTS, "payments")
    assert (named[2], options.get("outcomeColumn")) == (meta, outcome)


def test_outcomes_alone_name_the_values_of_the_column_outcome(db):
    db.run(PAYMENTS.format("outcome text") + "; SELECT credence_guard('payments', '{*}'::text[], outcomes => '{pay}')")
    db.run("INSERT INTO payments (id, outcome) VALUES (1, 'waiting'), (2, NULL), (3, 'Pay')")
    assert [event["key"] for event in journal(db)] == [{"id": 3}]


def test_guarding_again_keeps_whatever_is_left_out_and_takes_nothing_new(db):
    db.run(TABLE.replace("case_id", "loan").replace("snapshot_id", "frozen"))
    guard(
        db,
        record_columns=["note"],
        case_column="loan",
        snapshot_column="frozen",
        on_hold="record",
        require_autonomy=True,
    )
    before = db.rows(ARGUMENTS, "loans")
    db.run("ALTER TABLE loans ADD outcome text, ADD meta jsonb")
    for arguments in ["", ", record_columns => NULL", ", record_columns => '{note}', meta_column => NULL"]:
        db.run(f"SELECT credence_guard('loans'{arguments})")
        assert db.rows(ARGUMENTS, "loans") == before

    db.run("SELECT credence_guard('loans', record_columns => NULL, outcomes => '{*}', scope_column => '')")
    assert before[0][1].keys() - db.rows(ARGUMENTS, "loans")[0][1].keys() == {"outcomes", "scopeColumn"}
    db.run(
        "SELECT credence_guard('loans', '{*}'::text[], meta_column => '', outcome_column => '', on_hold => 'refuse')"
    )
    options = {"onHold": "refuse", "recordColumns": ["*"], "requireAutonomy": True}
    assert db.rows(ARGUMENTS, "loans") == [(["loan", "frozen", ""], options)]


@pytest.mark.parametrize("column", ["text", "varchar(30)", "char(30)", 'text COLLATE "C"'])
def test_a_text_outcome_is_known_in_any_letter_case_and_with_space_around_it(db, column):
    db.run(TABLE.replace("status text", f"status {column}"))
    guard(db, outcomes=["Approved ", "zurückgewiesen", "maßgeblich"])
    spellings = ["APPROVED", "\tapproved\u00a0", "ZURÜCKGEWIESEN", "MASSGEBLICH"]
    for row, status in enumerate([*spellings, "not approved"]):
        db.run("INSERT INTO loans (id, status) VALUES (%s, %s)", row, status)
    assert kinds(db) == [RECORDED] * len(spellings)


def test_verification_finds_a_row_that_got_an_outcome_in_capitals_unseen(db):
    db.run(TABLE)
    guard(db)
    db.run("INSERT INTO loans (id, status) VALUES (1, 'approved'); UPDATE loans SET status = 'pending'")
    with db.conn.transaction(force_rollback=True):
        db.run("SET LOCAL session_replication_role = replica; UPDATE loans SET status = 'Approved'")
        assert [problem for _, problem, _ in problems(db)] == ["decision_changed"]


def test_the_check_names_a_needs_approval_that_stops_nothing(db):
    db.run(PAYMENTS.format("needs_approval text") + "; SELECT credence_guard('payments')")
    [(_, problem, _)] = faults(db)
    assert "needs_approval is not boolean" in problem
