"""Which changes of a row are decisions, what they record, and what is fixed afterwards."""

import pytest

from support import applications, format_1, in_background
from support.applications import AMENDED, INCOME, RECORDED, approve, guard, journal, kinds, set_up, setting
from support.cases import problems, release_all
from support.checks import faults, only_fault
from support.loans import ISOLATION_LEVELS, events, live_hash, set_income
from support.released import SET_FORMAT


@pytest.fixture
def db(db):
    set_up(db)
    yield db
    assert problems(db) == []


def test_a_row_without_a_decision_is_neither_frozen_nor_refused(db, new_role):
    db.hold()
    db.run("GRANT ALL ON loans TO PUBLIC")
    clerk = db.connect(new_role())
    clerk.run("INSERT INTO loans (id, case_id, status) VALUES (2, 'c', NULL), (3, 'no such case', 'new')")
    clerk.run("UPDATE loans SET id = id + 10, case_id = 'c', status = 'referred', snapshot_id = 'x', scope = '[]'")
    clerk.run("DELETE FROM loans WHERE id > 11")
    assert events(db) == ["hold.placed"]
    clerk.refuses("42501", *setting(11, status="approved"))


def test_each_new_outcome_is_a_decision_that_supersedes_the_last(db):
    first = approve(db)
    set_income(db, 31000)
    second = db.one(*setting(status="declined"))
    assert first != second == live_hash(db)
    approved, declined = journal(db)
    assert (declined["event"], declined["supersedes"]) == (RECORDED, approved["seq"])
    listed = "SELECT outcome, superseded_at IS NOT NULL FROM credence_reports.decisions ORDER BY decision_seq"
    assert db.rows(listed) == [("approved", True), ("declined", False)]
    assert applications.standing(db)["decision_seq"] == declined["seq"]


@pytest.mark.parametrize("status", ["pending", None])
def test_leaving_the_outcomes_supersedes_and_later_edits_are_not_journalled(db, status):
    snapshot = approve(db)
    assert db.one(*setting(status=status)) == snapshot
    db.run(*setting(note="free again"))
    decision, ending = journal(db)
    assert (ending["event"], ending["superseded"], ending["recordedSeq"]) == (AMENDED, True, decision["seq"])
    assert db.rows("TABLE credence_reports.standing") == problems(db) == []
    db.refuses("55000", *setting(case_id="other"))

    set_income(db, 31000)
    assert approve(db) == live_hash(db)
    assert journal(db)[-1]["supersedes"] == decision["seq"]


def test_the_key_case_snapshot_and_scope_of_a_decided_row_are_fixed(db):
    db.add_case("other")
    approve(db, scope=INCOME)
    elsewhere = db.freeze("other")
    for column, value in [("id", 2), ("case_id", "other"), ("snapshot_id", elsewhere), ("scope", None)]:
        assert column in db.refuses("55000", *setting(**{column: value}))
        db.refuses("55000", *setting(status="pending", **{column: value}))
    db.refuses("55000", *setting(status="declined", id=2))
    db.refuses("55000", *setting(status="declined", case_id="other"))
    db.run(*setting(status="declined", scope=None))
    assert [event["content"]["scope"] for event in journal(db)] == [INCOME, None]


def test_a_held_case_refuses_amendments_but_not_other_edits(db):
    guard(db, record_columns=["status", "note"])
    approve(db)
    db.hold()
    for change in [{"note": "more"}, {"status": "declined"}, {"status": "pending"}]:
        assert "sanctions match" in db.refuses("CR002", *setting(**change))
    db.run(*setting(status="approved", number="not recorded"))
    release_all(db)
    db.run(*setting(note="more"))
    assert [event["content"]["row"]["note"] for event in journal(db)] == ["", "more"]
    assert set(journal(db)[0]["content"]["row"]) == {"status", "note"}


def test_an_amendment_does_not_tell_a_role_without_a_level_why_the_case_is_held(db, new_role):
    approve(db)
    db.run("GRANT ALL ON loans TO PUBLIC")
    role = new_role()
    clerk = db.connect(role)
    clerk.run(*setting(note="typo"))
    assert journal(db)[-1]["actor"] == role
    db.hold()
    assert "sanctions" not in clerk.refuses("CR002", *setting(note="another"))


@pytest.mark.parametrize("isolation", ISOLATION_LEVELS)
def test_a_guard_that_records_holds_marks_the_decision_that_waited_for_one(db, isolation):
    guard(db, on_hold="record")
    agent = db.connect()
    agent.run(f"BEGIN ISOLATION LEVEL {isolation}; SELECT FROM ledger.holds")
    with db.transaction():
        db.hold()
        attempt = agent.start_blocked(*setting(status="approved"))
    if isolation != "READ COMMITTED":
        assert attempt.exception(timeout=60).sqlstate == "40001"
        agent.run("ROLLBACK")
        attempt = in_background(approve, agent)
    attempt.result(timeout=60)
    agent.run(*setting(note="amended under the hold"))
    agent.run("COMMIT")
    assert kinds(db) == [RECORDED, AMENDED] and journal(db)[0]["held"] is True


def test_two_connections_that_give_the_same_outcome_make_one_decision(db):
    with db.transaction():
        snapshot = approve(db)
        second = db.connect().start_blocked(*setting(status="approved"))
    assert second.result(timeout=60) == [(snapshot,)]
    assert kinds(db) == [RECORDED]


def test_an_update_locks_the_row_before_the_case_so_it_can_deadlock(db):
    other = db.connect()
    db.run("BEGIN")
    other.run("BEGIN")
    db.freeze()
    crossing = [other.start_blocked(*setting(status="approved")), in_background(db.run, *setting(status="declined"))]
    assert {getattr(side.exception(timeout=60), "sqlstate", None) for side in crossing} == {"40P01", None}
    db.run("COMMIT")
    other.run("COMMIT")
    assert kinds(db) == [RECORDED]


def test_one_statement_decides_amends_and_ends_several_rows(db):
    db.run("INSERT INTO loans (id, status) VALUES (2, 'approved'), (3, 'approved'), (4, 'approved')")
    db.run("UPDATE loans SET note = 'batch', status = ('{approved, approved, declined, pending}'::text[])[id]")
    found = [(event["key"]["id"], event["event"], event.get("superseded", False)) for event in journal(db)[3:]]
    assert sorted(found) == [(1, RECORDED, False), (2, AMENDED, False), (3, RECORDED, False), (4, AMENDED, True)]


def test_a_decision_that_is_rolled_back_to_a_savepoint_vouches_for_no_later_one(db):
    db.run("BEGIN; SAVEPOINT before")
    approve(db)
    db.run("ROLLBACK TO before")
    db.connect().hold()
    db.refuses("CR002", *setting(status="approved"))
    db.run("ROLLBACK")


def test_without_outcomes_any_value_but_null_is_one(db):
    guard(db, outcomes=["*"])
    db.run("INSERT INTO loans (id, status) VALUES (2, NULL)")
    for status in ["", "referred", None]:
        db.run(*setting(2, status=status))
    assert kinds(db) == [RECORDED, RECORDED, AMENDED]


@pytest.mark.parametrize(
    ("kind", "outcomes", "pending", "first", "respelled", "second"),
    [
        ("verdict", ["yes", "no"], "open", "yes", "yes", "no"),
        ("strict_verdict", ["yes", "no"], "open", "yes", "yes", "no"),
        ("boolean", ["t", "off"], None, "true", "yes", "false"),
        ("numeric", ["1.0", "2"], "0", "1", "1.000", "2.00"),
        ("citext", ["approved", "declined"], "Pending", "APPROVED", "Approved", "Declined"),
        ("character(9)", ["yes", "no"], "open", "yes", "yes  ", "no"),
    ],
)
def test_outcomes_are_compared_as_the_columns_type_compares(db, kind, outcomes, pending, first, respelled, second):
    db.run("CREATE TYPE verdict AS ENUM ('open', 'yes', 'no'); CREATE DOMAIN strict_verdict AS verdict")
    db.run("CREATE SCHEMA extra; CREATE EXTENSION citext SCHEMA extra; SET search_path = public, extra")
    db.run(f"SELECT credence_unguard('loans'); ALTER TABLE loans DROP status, ADD status {kind}")
    guard(db, outcomes=outcomes)
    db.hold()
    db.run(*setting(status=pending))
    db.refuses("CR002", *setting(status=first))
    release_all(db)
    for status in [first, respelled, second, pending]:
        db.run(*setting(status=status))
        assert problems(db) == []
    assert kinds(db).count(RECORDED) == 2 and journal(db)[-1]["superseded"]


def test_autonomy_must_be_permitted_if_the_guard_requires_it(db):
    guard(db, on_hold="record", require_autonomy=True)
    attempt = setting(status="approved", snapshot_id="0" * 64)
    assert "undetermined" in db.refuses("CR002", *attempt)
    db.run("UPDATE ledger.cases SET autonomous = false")
    assert "denied" in db.refuses("CR002", *attempt)
    db.run("UPDATE ledger.cases SET autonomous = true; INSERT INTO ledger.blockers VALUES ('c', 'unsigned')")
    assert "unsigned" in db.refuses("CR002", *attempt)
    db.run("DELETE FROM ledger.blockers")
    db.hold()
    assert "sanctions match" in db.refuses("CR002", *attempt)
    release_all(db)
    approve(db)
    db.run("SELECT credence_unbind('holds'), credence_unbind('blockers')")
    assert "not recorded" in db.refuses("CR002", *setting(status="declined"))


def test_arguments_that_do_not_fit_the_table_are_refused(db):
    for changes, named in [
        ({"record_columns": ["nope"]}, "nope"),
        ({"outcome_column": "nope"}, "nope"),
        ({"outcome_column": ""}, "outcome_column"),
        ({"outcome_column": "snapshot_id"}, "must differ"),
        ({"outcome_column": "id"}, "approved"),
        ({"outcomes": "{}"}, "at least one"),
        ({"outcomes": ["approved", None]}, "NULL"),
        ({"scope_column": "note"}, "jsonb"),
    ]:
        with pytest.raises(Exception, match=named) as caught:
            guard(db, **changes)
        assert caught.value.sqlstate == "22023"


@pytest.mark.parametrize(
    ("column_type", "fits", "too_long"),
    [
        ("varchar(7)", "granted", "approved"),
        ("char(7)", "granted", "approved"),
        ("short_text", "granted", "approved"),
        ("numeric(2)", "99", "100"),
    ],
)
def test_an_outcome_that_is_too_long_for_its_column_is_refused(db, column_type, fits, too_long):
    db.run(f"CREATE DOMAIN short_text AS varchar(7); ALTER TABLE loans ADD verdict {column_type}")
    with pytest.raises(Exception, match=f'cannot have the outcome "{too_long}"') as caught:
        guard(db, outcome_column="verdict", outcomes=[fits, too_long])
    assert caught.value.sqlstate == "22023"

    guard(db, outcome_column="verdict", outcomes=[fits])
    db.run(f"UPDATE loans SET verdict = '{fits}'")
    assert kinds(db) == [RECORDED]


def test_an_outcome_of_a_jsonb_column_must_be_json(db):
    db.run("ALTER TABLE loans ADD verdict jsonb")
    with pytest.raises(Exception, match='cannot have the outcome "approved"') as caught:
        guard(db, outcome_column="verdict", outcomes=["true", "approved"])
    assert caught.value.sqlstate == "22023"


def test_a_guard_of_format_1_records_nothing_until_it_is_put_on_again(empty):
    db, insert = format_1.restore(empty), "INSERT INTO approvals (case_id) VALUES ('arrears')"
    assert "credence_set_format(3)" in db.refuses("55000", insert)
    db.run(f"{SET_FORMAT}; UPDATE ledger.cases SET autonomous = true; {insert}")
    assert db.notices == ["the guard of public.approvals records none of its columns"]
    assert "record none of its columns" in only_fault(db, "warning")
    db.run(f"SELECT credence_guard('approvals', meta_column => 'agent', on_hold => 'refuse'); {insert}")
    assert [event["content"] is None for event in journal(db, "arrears")] == [True, False]
    assert problems(db) == faults(db) == []
