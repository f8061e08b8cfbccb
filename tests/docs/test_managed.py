"""The loop of docs/managed.md, with the application in a database that lacks the extension."""

import pytest

from support import ROOT
from support.agents import apply, claim, decide
from support.manual import FENCE, examples

PAGE = (ROOT / "docs/managed.md").read_text()


@pytest.fixture
def catch_up(db, empty, new_role):
    """Sweeps and runs the loop once. Gives what the application has done so far."""
    [recipe] = (block["body"] for block in FENCE.finditer(PAGE) if block["language"] == "python")
    exec(recipe, page := {})
    empty.run(examples(PAGE)[-1].sql + "CREATE TABLE payments (n serial, case_id text, amount int)")
    ledger = db.as_role(new_role(), "reader")

    def catch_up(failing=None):
        def act(case, seq, outcome, detail):
            empty.run("INSERT INTO payments (case_id, amount) VALUES (%s, %s)", case, detail["amount"])
            if case == failing:
                raise ConnectionError

        def undo(case, seq):
            empty.run("INSERT INTO payments (case_id, amount) VALUES (%s, 0)", case)

        db.run("SELECT credence_sweep()")
        page["catch_up"](ledger.conn, empty.conn, act, undo)
        return empty.rows("SELECT case_id, amount FROM payments ORDER BY n")

    return catch_up


def pay(db, case):
    apply(db, "intake", {"open": {}, "claims": [claim("income", 52000)]}, case)
    return decide(db, "pay", "pay", case, detail={"amount": 900})["decisionSeq"]


def test_it_acts_once_across_a_failure_and_undoes_once_after_an_overturn(db, catch_up):
    seq = pay(db, "c")
    assert catch_up(failing="c") == []
    assert catch_up() == catch_up() == [("c", 900)]

    db.run("SELECT credence_review('c', %s, 'overturned')", seq)
    assert catch_up() == catch_up() == [("c", 900), ("c", 0)]


def test_an_action_that_fails_is_logged_and_holds_up_no_other(db, catch_up, caplog):
    pay(db, "first")
    pay(db, "second")
    assert catch_up(failing="first") == [("second", 900)]
    assert "could not act on ('first'," in caplog.text


def test_an_erased_review_undoes_nothing(db, catch_up):
    seq = pay(db, "c")
    catch_up()
    db.run("SELECT credence_review('c', %s, 'upheld', read => credence_current_hash('c'))", seq)
    db.run("SELECT ledger.erase_case('c', 'Asked')")
    assert catch_up() == [("c", 900)]


def test_it_waits_for_a_person_and_never_acts_on_what_was_overturned_or_erased(db, catch_up):
    held, overturned, _ = (pay(db, case) for case in ["held", "overturned", "erased"])
    hold = db.hold("held")
    db.run("SELECT credence_review('overturned', %s, 'overturned'), ledger.erase_case('erased', 'Asked')", overturned)
    assert catch_up() == []

    db.run("SELECT ledger.release_hold('held', %s, 'duty officer')", hold)
    assert catch_up() == []
    db.run("SELECT credence_review('held', %s, 'upheld', read => credence_current_hash('held'))", held)
    assert catch_up() == [("held", 900)]
