"""credence_preserve and credence_unpreserve."""

import pytest

from support import Client, cases, credence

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


def test_work_goes_on_and_only_the_last_word_counts(db, snapshot):
    db.run(f"{PRESERVE}; {PRESERVE}; {UNPRESERVE}; {PRESERVE}")
    db.hold()
    db.freeze()
    db.refuses("55000", ERASE)
    db.run(UNPRESERVE)
    assert "is not preserved" in db.refuses("55000", UNPRESERVE)
    db.run(ERASE)
    assert cases.problems(db) == []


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
    db.run("DELETE FROM ledger.cases")
    db.refuses("55000", ERASE)
    db.run(f"{UNPRESERVE}; {PRESERVE}")
    assert db.rows("SELECT case_id, is_preserved FROM credence.retention") == [("c", True)]
    assert cases.problems(db) == []


@pytest.mark.parametrize(("isolation", "sqlstate"), [("READ COMMITTED", "55000"), ("REPEATABLE READ", "40001")])
def test_an_erasure_that_waited_for_a_preservation_is_refused(db, snapshot, isolation, sqlstate):
    eraser = db.connect()
    eraser.run(f"SET default_transaction_isolation = '{isolation}'")
    with db.transaction():
        db.run(PRESERVE)
        erasure = eraser.start_blocked(ERASE)
    assert erasure.exception().sqlstate == sqlstate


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
