"""Each state of the gate, under each kind of guard. test_ways.py has the races, and every way to change a row."""

import psycopg
import pytest

from support import exact_json, record
from support.applications import AMENDED, TABLE, approve, guard, journal, last_decision, review, set_up, standing, sweep
from support.cases import release_all

NEEDS_APPROVAL = "ALTER TABLE loans ADD needs_approval boolean DEFAULT false"
BLOCK = "INSERT INTO ledger.blockers VALUES ('c', 'Identity check failed')"
DECIDE = "INSERT INTO loans (id, status) VALUES (2, 'approved')"
MARK = "SELECT mark FROM credence_reports.decisions WHERE decision_seq = %s"
RECORD = """SELECT credence_record_decision(%s, 'loans', '{"id": 2}', %s::jsonb)"""


@pytest.fixture
def db(db, tmp_path):
    set_up(db, on_hold=None)
    db.run("UPDATE ledger.cases SET autonomous = true")
    yield db
    record.assert_all_verify(db, tmp_path)


def overturn(db, outcome="approved"):
    db.run("UPDATE loans SET status = %s WHERE id = 1", outcome)
    review(db, "overturned")


def erase_a_verdict(db):
    approve(db)
    review(db, "upheld")
    db.run("SELECT credence_erase('c', 'On request')")


STATES = {
    "free": lambda db: None,
    "held": lambda db: db.hold(),
    "holds not recorded": lambda db: db.run("SELECT credence_unbind('holds')"),
    "blocked": lambda db: db.run(BLOCK),
    "not autonomous": lambda db: db.run("UPDATE ledger.cases SET autonomous = false"),
    "undetermined": lambda db: db.run("UPDATE ledger.cases SET autonomous = NULL"),
    "overturned": overturn,
    "needs approval": lambda db: db.run("ALTER TABLE loans ADD needs_approval boolean"),
    "another overturned": lambda db: overturn(db, "declined"),
    "erased verdict": erase_a_verdict,
}
GUARDS = {
    "default": {},
    "record": {"on_hold": "record"},
    "autonomy required": {"on_hold": "record", "require_autonomy": True},
    "people": {"require_autonomy": False},
    "people, record": {"on_hold": "record", "require_autonomy": False},
}
NO, UNKNOWN, DENIED = "refused", "oversight not recorded", "autonomy denied"
AFTER, ERASED = "after an overturn", "after an erased verdict"
# For each of GUARDS, and then for credence_record_decision: the mark, or that it is refused.
EXPECTED = {
    "free": [None] * 6,
    "held": [NO, "held", NO, NO, "held", "held"],
    "holds not recorded": [NO, UNKNOWN, NO, NO, UNKNOWN, UNKNOWN],
    "blocked": [NO, DENIED, NO, None, None, DENIED],
    "not autonomous": [NO, DENIED, NO, None, None, DENIED],
    "undetermined": [None, None, NO, None, None, None],
    "overturned": [NO, AFTER, AFTER, None, None, AFTER],
    "needs approval": [NO, NO, NO, NO, NO, "not approved"],
    "another overturned": [AFTER, AFTER, AFTER, None, None, AFTER],
    "erased verdict": [ERASED, ERASED, ERASED, None, None, ERASED],
}


def result_of(db, *statement):
    """Leaves the transaction to be rolled back."""
    try:
        db.run(*statement)
    except psycopg.Error as error:
        assert error.sqlstate == "CR002", error
        return NO
    seq = last_decision(db)
    mark = db.one(MARK, seq)
    assert db.one("SELECT needs_review FROM credence_reports.standing WHERE decision_seq = %s", seq) is bool(mark)
    assert db.rows("SELECT * FROM credence_verify()") == []
    return mark


@pytest.mark.parametrize("state", STATES)
def test_each_state_under_each_guard(db, state):
    STATES[state](db)
    found = []
    for options in GUARDS.values():
        with db.conn.transaction(force_rollback=True):
            guard(db, **{"on_hold": None, **options})
            found.append(result_of(db, DECIDE))
    row = {"needs_approval": None} if state == "needs approval" else {}
    found.append(result_of(db, RECORD, db.freeze(), exact_json.dumps(row)))
    assert found == EXPECTED[state]


def test_a_refusal_has_the_persons_words_in_its_first_line_and_comes_before_a_stale_read(db):
    stale = f"INSERT INTO loans (id, status, snapshot_id) VALUES (2, 'approved', '{db.freeze()}')"
    db.claim("c", "debts", 1)
    overturn(db)
    assert db.refuses("CR002", stale).splitlines()[0].endswith("Looked at it")
    db.run(BLOCK)
    assert db.refuses("CR002", stale).splitlines()[0].endswith("Identity check failed")


@pytest.mark.parametrize(
    "dodge",
    [
        "UPDATE loans SET note = 'touched'",
        "UPDATE loans SET status = 'pending'",
        "UPDATE loans SET status = 'declined'",
        "DELETE FROM loans",
        "SELECT credence_reindex('c')",
        "SELECT credence_unguard('loans'), credence_guard('loans', '{*}'::text[], outcome_column => 'status')",
        "ALTER TABLE loans RENAME TO old; CREATE VIEW loans AS TABLE old",
        "SELECT ledger.assert_claim('c', 'applicant', 'income', '99000')",
    ],
)
def test_nothing_that_the_application_does_lifts_an_overturn(db, dodge):
    overturn(db)
    db.run(dodge)
    for spelling in ["approved", "APPROVED", " Approved\u00a0\n"]:
        db.refuses("CR002", "INSERT INTO loans (id, status) VALUES (2, %s)", spelling)
    assert db.one("SELECT count(*) FROM credence_reports.decisions WHERE review_verdict = 'overturned'") == 1


def test_an_overturn_is_of_one_case_and_table_and_a_later_review_lifts_it(db):
    overturn(db)
    db.add_case("other")
    db.run("INSERT INTO loans (id, case_id, status) VALUES (3, 'other', 'approved')")
    db.run("SELECT ledger.decide('c', 'pay', 'approved')")
    assert db.column("SELECT mark FROM credence_reports.decisions") == [None] * 3
    review(db, "upheld", seq=db.one("SELECT decision_seq FROM credence.decision_facts WHERE reviewed_at IS NOT NULL"))
    db.run(DECIDE)
    assert db.one(MARK, last_decision(db)) is None


def test_a_mark_outlasts_its_cause_and_ends_with_a_review(db):
    overturn(db, "declined")
    overturned = last_decision(db)
    db.run(DECIDE)
    review(db, "upheld", seq=overturned)
    db.run("SELECT credence_reindex('c')")
    assert sweep(db) == 1
    review(db, "upheld")
    assert sweep(db) == 0


def test_a_review_between_two_rows_of_one_transaction_counts(db):
    with db.transaction():
        overturn(db)
        db.run("SAVEPOINT before")
        db.refuses("CR002", DECIDE)
        db.run("ROLLBACK TO before")


def test_a_blocker_that_came_after_a_hand_made_snapshot_marks_the_decision(db):
    snapshot = db.freeze()
    db.run(BLOCK)
    db.run(RECORD, snapshot, "{}")
    db.run("UPDATE ledger.blockers SET cleared_at = now()")
    assert (standing(db)["verdict"], standing(db)["needs_review"]) == ("stands", True)


def test_a_bundle_has_version_3_only_if_the_journal_alone_would_mark_otherwise(db):
    version = "SELECT line::jsonb #> '{header, version}' FROM credence_export('c') AS line LIMIT 1"
    guard(db, require_autonomy=False)
    approve(db)
    assert db.one(version) == 2
    db.run(BLOCK)
    db.run(DECIDE)
    assert (db.one(version), journal(db)[-1]["marked"]) == (3, False)


def generated_kinds(db):
    return ["STORED", "VIRTUAL"] if db.conn.info.server_version >= 180000 else ["STORED"]


def test_needs_approval_may_be_generated_and_an_amendment_cannot_turn_it(db):
    guard(db, record_columns=["note"])
    for kind in generated_kinds(db):
        db.run(f"ALTER TABLE loans ADD amount int, ADD needs_approval bool GENERATED ALWAYS AS (amount > 100) {kind}")
        for amount in [101, None]:
            db.refuses("CR002", "UPDATE loans SET status = 'approved', amount = %s", amount)
        approve(db, amount=99)
        db.run("UPDATE loans SET amount = 100")
        for amount in [101, None]:
            db.refuses("CR002", "UPDATE loans SET amount = %s", amount)
        db.run("UPDATE loans SET status = 'pending', amount = 101; ALTER TABLE loans DROP needs_approval, DROP amount")


def test_a_trigger_cannot_turn_needs_approval_before_the_decision_is_journalled(db):
    db.run(f"""{NEEDS_APPROVAL};
        CREATE FUNCTION next_row() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN UPDATE loans SET needs_approval = true WHERE id = NEW.id + 1; RETURN NULL; END';
        CREATE TRIGGER next_row AFTER INSERT ON loans FOR EACH ROW EXECUTE FUNCTION next_row()""")
    db.refuses("CR002", f"{DECIDE}, (3, 'approved')")
    db.run(f"{DECIDE}, (4, 'approved')")


@pytest.mark.parametrize("table", ["payouts", "public.payouts"])
def test_a_decision_by_hand_is_marked_unless_it_says_that_it_needs_no_approval(db, table):
    db.run("CREATE TABLE payouts (id int, needs_approval boolean)")
    unclear = [({"needs_approval": flag}, "not approved") for flag in [True, None, "true", "t", 1, [False]]]
    for row, (content, mark) in enumerate([({}, "not approved"), *unclear, ({"needs_approval": False}, None)]):
        db.run("SELECT credence_record_decision(%s, %s::text, %s, %s)", db.freeze(), table, {"id": row}, content)
        assert db.one(MARK, last_decision(db)) == mark


def test_an_overturn_outlives_a_new_name_together_with_a_new_guard(db):
    overturn(db)
    db.run("""ALTER TABLE loans RENAME TO credits; SELECT credence_unguard('credits');
              SELECT credence_guard('credits', record_columns => NULL, outcome_column => 'status')""")
    db.refuses("CR002", "INSERT INTO credits (id, status) VALUES (2, 'approved')")
    db.run("INSERT INTO credits (id, status) VALUES (2, 'declined')")
    assert db.one(MARK, last_decision(db)) == "not approved"


def test_another_spelling_decides_a_row_that_the_journal_lacks(db):
    db.run("SELECT credence_unguard('loans'); UPDATE loans SET status = 'Approved'")
    guard(db)
    db.hold()
    db.refuses("CR002", "UPDATE loans SET status = 'approved'")
    db.run("DELETE FROM loans")


def test_a_decision_from_before_needs_approval_can_still_be_amended(db):
    approve(db)
    db.run("ALTER TABLE loans ADD needs_approval boolean; UPDATE loans SET note = 'later'")
    assert journal(db)[-1]["event"] == AMENDED


CHANGES = ["UPDATE loans SET note = 'edited'", "UPDATE loans SET status = 'pending'", "DELETE FROM loans"]


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_under_a_hold_is_refused_or_journalled_as_held(db, change):
    approve(db)
    db.hold()
    assert "sanctions match" in db.refuses("CR002", change)
    guard(db, on_hold="record")
    db.run(change)
    assert [event["held"] for event in journal(db)] == [False, True]


def test_a_change_after_a_release_is_journalled_as_not_held_and_a_blocker_stops_none(db):
    guard(db, on_hold="record")
    db.hold()
    approve(db)
    release_all(db)
    guard(db, on_hold="refuse")
    db.run(BLOCK)
    db.run(f"{CHANGES[0]}; {CHANGES[2]}")
    assert [event["held"] for event in journal(db)] == [True, False, False]


@pytest.mark.parametrize("undo", CHANGES[1:])
@pytest.mark.parametrize("stop", ["held", "holds not recorded"])
def test_an_overturned_decision_can_always_be_undone(db, stop, undo):
    overturn(db)
    STATES[stop](db)
    db.refuses("CR002", CHANGES[0])
    db.run(undo)
    assert db.rows("SELECT * FROM credence_reports.standing") == []


def test_a_preserved_case_keeps_its_decisions_however_they_are_deleted(db):
    overturn(db)
    db.run("SELECT ledger.decide('c', 'pay', 'pay'), credence_preserve('c', 'Complaint')")
    for deletion in ["DELETE FROM loans", "DELETE FROM ledger.cases"]:
        assert "preserved" in db.refuses("55000", deletion)
    db.run("UPDATE loans SET status = 'pending'; SELECT credence_unpreserve('c', 'Settled'); DELETE FROM loans")


def test_an_amendment_returns_an_upheld_decision_to_the_queue(db):
    approve(db)
    review(db, "upheld")
    db.run(CHANGES[0])
    assert (standing(db)["verdict"], sweep(db), db.one(MARK, last_decision(db))) == (
        "stands",
        1,
        "amended after review",
    )
    review(db, "upheld")
    assert sweep(db) == 0


def test_a_held_case_that_is_its_own_decision_cannot_be_deleted(new_database, bare_template):
    db = new_database(template=bare_template)
    db.run(f"""{TABLE}; CREATE TABLE stops (loan int, ref text, held_by text, reason text, released boolean);
        CREATE TABLE claims (case_id text, ref text, subject text, key text, value jsonb, status text);
        CREATE VIEW holds AS SELECT case_id, stops.* FROM stops JOIN loans ON id = loan;
        SELECT credence_bind('cases', 'loans'), credence_bind('claims', 'claims'), credence_bind('holds', 'holds'),
            credence_bind_empty('blockers')""")
    guard(db)
    db.run("INSERT INTO loans (id) VALUES (1)")
    approve(db)
    db.run("INSERT INTO stops VALUES (1, 'h', 'risk', 'Stop', false); SELECT credence_snapshot('c')")
    db.refuses("CR002", "DELETE FROM loans")
