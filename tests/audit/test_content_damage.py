"""Damaged content is named by `credence_verify`, and reading it never gives a wrong answer."""

from dataclasses import astuple

import psycopg
import pytest

from support import cases
from support.damage import FLIP_A_BIT, for_a_moment, found

ONE_CHUNK = "WHERE case_id = 'c' AND id = %s"
DAMAGE = {
    "missing": f"DELETE FROM credence.chunks {ONE_CHUNK}",
    "flipped": f"UPDATE credence.chunks SET body = {FLIP_A_BIT} {ONE_CHUNK}",
    "emptied": f"UPDATE credence.chunks SET body = '' {ONE_CHUNK}",
    "swapped": f"""UPDATE credence.chunks AS this SET body = (
        SELECT body FROM credence.chunks WHERE case_id = 'c' AND body <> this.body
        ORDER BY abs(length(body) - length(this.body)), id LIMIT 1) {ONE_CHUNK}""",
}


def chunk_ids(db):
    return db.column("SELECT id FROM credence.chunks WHERE case_id = 'c'")


def answer(db, query):
    """The rows of a query, or the SQLSTATE of its error."""
    try:
        with db.conn.transaction():
            return db.rows(f"SELECT * FROM {query}")
    except psycopg.Error as error:
        return error.sqlstate


@pytest.mark.parametrize("damage", DAMAGE)
def test_every_damaged_chunk_is_named(db, loan, superuser, damage):
    cases.add_claims(db, "c", 300)
    db.freeze()
    for chunk in chunk_ids(db):
        with for_a_moment(superuser, DAMAGE[damage], chunk):
            ((problem, detail),) = found(superuser).items()
        assert problem == "content_damaged"
        assert chunk.hex() in detail
        assert "(seq " in detail


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_read_of_damaged_content_is_right_or_raises_xx001(db, loan, superuser, damage):
    cases.add_claims(db, "c", 60)
    ids = [*astuple(loan), db.freeze()]
    payloads = [f"credence_payload('{snapshot}')" for snapshot in ids]
    export = "credence_export('c')"
    others = [
        *(f"credence_diff('{a}'::text, '{b}'::text)" for a, b in zip(ids, ids[1:] + ids[:1], strict=True)),
        f"credence_diff('{loan.held}'::text, credence_current_payload('c'))",
        f"credence_assess('{loan.held}')",
        "credence_assess_decisions('c')",
        "credence_history('c', 'applicant', 'income')",
        "credence_decisions_on_source(credence_source_ref('payslip', 'file:payslip.pdf', '{}'))",
    ]
    sound = {query: db.rows(f"SELECT * FROM {query}") for query in [*payloads, export, *others]}
    ever_refused = set()
    for chunk in chunk_ids(db):
        with for_a_moment(superuser, DAMAGE[damage], chunk):
            wrong = {query: got for query in sound if (got := answer(superuser, query)) != sound[query]}
        assert set(wrong.values()) == {"XX001"}
        assert export in wrong
        assert wrong.keys() & payloads
        ever_refused |= wrong.keys()
    assert ever_refused == sound.keys()


def test_a_believable_edit_of_a_value_is_caught(db, loan, superuser):
    edit = "convert_to(replace(convert_from(body, 'UTF8'), '48500', '58500'), 'UTF8')"
    superuser.run(f"UPDATE credence.chunks SET body = {edit} WHERE case_id = 'c' AND position('\":48500' IN body) > 0")
    assert loan.held in found(db)["content_damaged"]
    assert loan.held in db.refuses("XX001", "SELECT credence_payload(%s)", loan.held)
    db.refuses("XX001", "SELECT credence_diff(%s::text, %s::text)", loan.intake, loan.held)
    assert db.diff(loan.released, loan.revised)["agentChanged"] is True


def test_content_that_is_gone_without_an_erasure_does_not_pass_for_erased(db, loan, superuser):
    superuser.run("DELETE FROM credence.chunks WHERE case_id = 'c'")
    assert len(found(db)["content_damaged"].splitlines()) == 4
    db.refuses("XX001", "SELECT credence_payload(%s)", loan.held)
    db.refuses("XX001", "SELECT credence_assess_decisions('c')")


def test_an_erasure_excuses_only_what_came_before_it(db, loan, superuser):
    db.run("SELECT credence_erase('c', 'asked to')")
    assert db.freeze("c", cases.META) == loan.released
    superuser.run("DELETE FROM credence.chunks WHERE case_id = 'c'")
    assert found(db) == {"content_damaged": f"the manifest of snapshot {loan.released} is missing (seq 11)"}
    db.refuses("XX001", "SELECT credence_payload(%s)", loan.released)
    db.refuses("55000", "SELECT credence_payload(%s)", loan.held)


def test_content_that_outlived_its_erasure_is_named(db, loan, superuser):
    superuser.run("CREATE TEMPORARY TABLE kept AS SELECT * FROM credence.chunks WHERE case_id = 'c' LIMIT 1")
    db.run("SELECT credence_erase('c', 'asked to')")
    chunk = superuser.one("INSERT INTO credence.chunks TABLE kept RETURNING encode(id, 'hex')")
    assert found(db) == {"chunk_stray": f"chunk {chunk} belongs to no snapshot that the journal keeps"}


def test_a_freeze_that_stores_vanished_content_again_does_not_hide_its_loss(db, superuser):
    db.freeze(db.add_case())
    superuser.run("DELETE FROM credence.chunks")
    db.freeze()
    assert found(db).keys() == {"restored_without_erasure"}
