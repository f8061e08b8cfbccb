"""`ledger.decide` makes a guarded decision."""

import pytest

from support.agents import INTAKE, apply, claim, decide, decide_sql, everything
from support.approvals import answer, propose
from support.cases import META, problems, release_all
from support.schemas import validator

INCOME = [{"subject": "applicant", "key": "income"}]


@pytest.fixture
def db(db):
    apply(db, "intake", INTAKE)
    return db


def test_the_result_names_the_decision_in_the_journal_and_the_reports(db):
    read = db.one("SELECT credence_current_hash('c', %s)", META)
    first = decide(db, "approve", read=read, meta=META, scope=INCOME, detail={"amount": 10**20})
    second = decide(db, "pay", "paid")

    recorded = {"decisionSeq": 2, "snapshotId": read, "outcome": "approved", "detail": {"amount": 10**20}}
    assert first == {**recorded, "replayed": False, "mayAct": True}
    validator("decision").validate(first)
    assert db.rows("SELECT decision_seq, snapshot_id, outcome, model FROM credence_reports.decisions ORDER BY 1") == [
        (2, read, "approved", META["model"]),
        (second["decisionSeq"], second["snapshotId"], "paid", None),
    ]
    content = db.one("SELECT credence_event_content('c', 2)")
    assert (content["scope"], content["row"]["detail"]) == (INCOME, {"amount": 10**20})
    assert problems(db) == [] and db.rows("SELECT * FROM credence_check()") == []


def test_a_refusal_keeps_the_step_and_a_hold_comes_before_a_stale_read(db):
    read = db.one("SELECT credence_current_hash('c')")
    db.hold()
    before = everything(db)
    assert "sanctions match" in db.refuses("CR002", *decide_sql("approve", read=read))
    assert everything(db) == before
    release_all(db)
    db.refuses("CR001", *decide_sql("approve", read=read))
    decide(db, "approve", "declined", read=db.one("SELECT credence_current_hash('c')"))
    assert db.rows("SELECT step, outcome FROM ledger.decisions") == [("approve", "declined")]


def test_a_scope_lets_the_rest_of_the_case_move(db):
    read = db.freeze()
    apply(db, "address", {"claims": [claim("address", "Mill Lane")]})
    assert decide(db, "approve", read=read, scope=INCOME)["snapshotId"] == read
    apply(db, "income", {"claims": [claim("income", 1, replace=True)]})
    assert "income" in db.refuses("CR001", *decide_sql("pay", read=read, scope=INCOME))


def test_the_table_refuses_a_plain_insert_too_while_the_case_is_held(db):
    db.hold()
    db.refuses("CR002", "INSERT INTO ledger.decisions (case_id, step, outcome) VALUES ('c', 's', 'approved')")


def test_another_table_with_the_same_key_is_not_mistaken_for_it(db):
    db.run("""CREATE TABLE payments (case_id text, step text, snapshot_id text, PRIMARY KEY (case_id, step));
              SELECT credence_guard('payments'); INSERT INTO payments VALUES ('c', 's')""")
    assert decide(db, "s")["decisionSeq"] == db.one("SELECT max(seq) FROM credence.events")


def test_no_decision_is_made_while_the_guard_is_off(db):
    db.run("SELECT credence_unguard('ledger.decisions')")
    assert "guard" in db.refuses("55000", *decide_sql("approve"))
    assert db.rows("TABLE ledger.decisions") == []


def test_bad_arguments_are_named(db):
    for outcome in [None, "", " \n"]:
        assert "outcome" in db.refuses("22023", *decide_sql("approve", outcome))
    assert "step" in db.refuses("22023", *decide_sql(None))
    assert "meta" in db.refuses("22023", *decide_sql("approve", meta=[1]))
    db.refuses("P0002", *decide_sql("approve", case="absent"))
    for read in ["", " "]:
        assert "read" in db.refuses("22023", *decide_sql("approve", read=read))


def test_a_detail_that_arrives_in_a_string_is_recorded_as_its_object(db):
    assert decide(db, "object", detail=' {"amount": 100000000000000000001}')["detail"] == {"amount": 10**20 + 1}
    assert decide(db, "words", detail="{name} is known")["detail"] == "{name} is known"
    assert "detail" in db.refuses("22023", *decide_sql("cut short", detail='{"amount": 18'))
    asked = propose(db, detail='{"amount": 2}')
    answer(db, asked, detail='{"amount": 1}')
    assert (asked["detail"], decide(db, "pay", "pay", detail='{"amount": 1}')["mayAct"]) == ({"amount": 2}, True)


def test_a_decision_that_is_marked_may_not_be_acted_on(db):
    db.run("SELECT credence_guard('ledger.decisions', on_hold => 'record')")
    db.hold()
    assert decide(db, "approve")["mayAct"] is False


def test_the_result_has_the_detail_though_the_guard_does_not_record_it(db):
    db.run("SELECT credence_guard('ledger.decisions', record_columns => '{outcome}')")
    first, again = (decide(db, "approve", detail={"amount": n}) for n in (1, 2))
    assert (first["detail"], first["mayAct"]) == ({"amount": 1}, True)
    # Nothing would show that the row was edited in between.
    assert again == {**first, "replayed": True, "mayAct": False}


def test_nobody_may_act_once_a_person_has_rejected_the_very_same(db):
    def may_act():
        return decide(db, "pay", "pay")["mayAct"]

    seq = decide(db, "pay", "pay", detail={"amount": 5, "traceId": "4bf9"})["decisionSeq"]
    for step, (outcome, amount) in enumerate([("pay", 6), ("refund", 5)]):
        answer(db, propose(db, str(step), outcome, {"amount": amount}), "rejected")
    asked = propose(db, "same", "Pay", {"amount": 5})
    assert may_act()
    answer(db, asked, "rejected")
    assert not may_act()
    db.run("SELECT credence_review('c', %s, 'upheld', read => credence_current_hash('c'))", seq)
    assert may_act()


def test_a_case_that_is_not_indexed_stops_only_its_own_replays(db):
    apply(db, "intake", INTAKE, "other")
    decide(db, "approve", case="other")
    db.run(
        "UPDATE credence.heads SET is_indexed = false WHERE case_id = 'other'; SELECT credence.forget_index('other')"
    )
    assert [decide(db, "approve")["mayAct"] for _ in range(2)] == [True, True]
    assert "not indexed" in db.refuses("55000", *decide_sql("approve", case="other"))
