"""credence_preserve and credence_unpreserve."""

import sys

import pytest

from support import ROOT, Client, cases, credence, run

PRESERVE, UNPRESERVE = "SELECT credence_preserve('c', 'lawsuit')", "SELECT credence_unpreserve('c', 'settled')"
ERASE = "SELECT credence_erase('c', 'asked to')"


@pytest.fixture
def snapshot(db: Client) -> str:
    db.claim(db.add_case(), "income", 52000)
    return db.freeze()


def test_a_preserved_case_is_erased_only_once_that_has_ended(db, snapshot, tmp_path):
    db.run(PRESERVE)
    assert 'case "c" is preserved' in db.refuses("55000", ERASE)
    assert db.one("SELECT credence_payload(%s::text) ->> 'caseId'", snapshot) == "c"
    assert db.one("SELECT credence_event_content('c', 2)") == {"reason": "lawsuit"}
    assert "preserved against erasure" in credence("report", cases.export(db, tmp_path)).stdout

    db.run(f"{UNPRESERVE}; {ERASE}")

    events = db.column("SELECT event FROM credence.events ORDER BY seq")
    assert events == ["snapshot.taken", "case.preserved", "case.unpreserved", "case.erased"]
    assert "lawsuit" not in cases.export(db, tmp_path).read_text()
    credence("verify", tmp_path / "case.jsonl")
    assert cases.problems(db) == []


def test_preservations_add_up_while_work_goes_on(db, snapshot, tmp_path):
    db.run(f"{PRESERVE}; {UNPRESERVE}; {PRESERVE}")
    assert '"version":2' in cases.export(db, tmp_path).read_text().partition("\n")[0]
    db.run(f"SELECT credence_preserve('c', 'ombudsman'); {PRESERVE}; {UNPRESERVE}")
    assert db.notices == ['case "c" is still preserved: it has 2 more preservations']
    page = (
        credence("report", cases.export(db, tmp_path)).stdout.partition('id="preservation"')[2].partition("</div>")[0]
    )
    assert "under 2 legal holds" in page and "ombudsman" in page
    db.hold()
    db.freeze()
    for left in [2, 1]:
        assert db.one("SELECT preservations FROM credence.retention") == left
        db.refuses("55000", ERASE)
        db.run(UNPRESERVE)
    assert "is not preserved" in db.refuses("55000", UNPRESERVE)
    db.run(ERASE)
    assert cases.problems(db) == []
    for verifier in [["credence", "verify"], [sys.executable, ROOT / "examples/verify_bundle.py"]]:
        run(*verifier, cases.export(db, tmp_path))


def test_preserving_freezes_what_the_ledger_has_now(db, snapshot):
    db.claim("c", "debts", 9000)
    live = db.one("SELECT credence_current_hash('c')")
    db.run(PRESERVE)
    db.run("DELETE FROM ledger.claims")
    assert len(db.one("SELECT credence_payload(%s::text) -> 'claims'", live)) == 2


def test_a_case_that_cannot_be_frozen_is_preserved_with_a_warning(db, snapshot):
    db.run("DROP VIEW ledger.bound_findings")
    db.run(PRESERVE)
    assert db.notices == ['case "c" is preserved, but could not be frozen']
    db.refuses("55000", ERASE)


def test_a_preserved_case_is_neither_deleted_nor_renamed(db):
    db.add_case(), db.add_case("other")
    db.run(PRESERVE)
    for loss in [
        "DELETE FROM ledger.cases",
        "UPDATE ledger.cases SET case_id = case_id || '2'",
        "TRUNCATE ledger.cases CASCADE",
    ]:
        db.refuses("55000", loss)
    db.run("UPDATE ledger.cases SET case_id = case_id, title = 'Disputed'")
    db.run("DELETE FROM ledger.cases WHERE case_id = 'other'")
    db.run(f"{UNPRESERVE}; DELETE FROM ledger.cases")


@pytest.mark.parametrize("table", ["chunks", "contents"])
def test_the_store_refuses_an_erasure_that_is_written_by_hand(db, snapshot, table):
    db.run(PRESERVE)
    by_hand = f"""INSERT INTO credence.events VALUES ('c', 3, 'case.erased', NULL, NULL, 'x', now(), '{{}}', '', '');
                  DELETE FROM credence.{table}"""
    assert "is preserved" in db.refuses("55000", by_hand)


def test_a_case_without_a_journal_or_without_a_ledger_row_can_be_preserved(db):
    db.add_case()
    db.run(PRESERVE)
    db.refuses("55000", ERASE)
    db.run(f"{UNPRESERVE}; DELETE FROM ledger.cases; {PRESERVE}")
    db.refuses("55000", ERASE)
    assert db.notices == []
    assert db.rows("SELECT case_id, is_preserved FROM credence.retention") == [("c", True)]
    assert cases.problems(db) == []


@pytest.mark.parametrize(("isolation", "sqlstate"), [("READ COMMITTED", "55000"), ("REPEATABLE READ", "40001")])
@pytest.mark.parametrize("loss", [ERASE, "DELETE FROM ledger.cases"])
def test_an_erasure_that_waited_for_a_preservation_is_refused(db, snapshot, isolation, sqlstate, loss):
    eraser = db.connect()
    eraser.run(f"SET default_transaction_isolation = '{isolation}'")
    with db.transaction():
        db.run(PRESERVE)
        erasure = eraser.start_blocked(loss)
    assert erasure.exception().sqlstate == (sqlstate if loss == ERASE else "55000")


@pytest.mark.parametrize("function", ["credence_preserve", "credence_unpreserve"])
def test_what_is_refused(db, snapshot, new_role, function):
    call = f"SELECT {function}(%s, %s)"
    db.refuses("P0002", call, "nobody", "lawsuit")
    for arguments in [(None, "lawsuit"), ("c", None), ("c", " ")]:
        db.refuses("22023", call, *arguments)
    role = new_role()
    db.run(f"GRANT EXECUTE ON FUNCTION {function} TO {role}")
    db.as_role(role, "auditor").refuses("42501", call, "c", "lawsuit")
    db.refuses("25006", f"SET TRANSACTION READ ONLY; SELECT {function}('c', 'lawsuit')")
