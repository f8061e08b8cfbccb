"""Whatever `ledger.apply` accepts can be frozen, and what it refuses gets a short error with its place."""

import json
import random

import psycopg
import pytest

from support import credence
from support.agents import APPLY, PAYSLIP, apply, claim, decide, decide_sql
from support.cases import export, problems

MIB = 1 << 20


@pytest.fixture
def db(db):
    db.add_case("c")
    return db


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


def noise(length):
    """Text that does not compress, since an index takes more of text that does."""
    return random.Random(length).randbytes(length // 2).hex()


PLACES = {
    "claims[0].value": lambda value: {"claims": [claim("a", value)]},
    "claims[0].detail": lambda value: {"claims": [claim("a", 1, detail=value)]},
    "claims[0].sources[0].meta": lambda value: {"claims": [claim("a", 1, sources=[{**PAYSLIP, "meta": value}])]},
}


@pytest.mark.parametrize("place", PLACES)
def test_a_value_at_the_limit_is_frozen_and_one_past_it_is_refused(db, tmp_path, place):
    for value in [nested(101), {"a": "x" * 16 * MIB}]:
        refusal = db.refuses("54000", APPLY, "c", "step", PLACES[place](value))
        assert f"changes.{place} is " in refusal and len(refusal) < 200
    apply(db, "step", PLACES[place](nested(100)))
    assert decide(db, "approve")["mayAct"]
    credence("verify", export(db, tmp_path))


def test_no_route_adds_a_source_that_would_stop_its_case(db):
    for sql in ["SELECT ledger.add_source('k', 'u', %s)", "INSERT INTO ledger.sources VALUES (NULL, 'k', 'u', %s)"]:
        assert "meta of a source" in db.refuses("54000", sql, nested(101))


def test_sources_that_are_too_large_for_one_event_are_described_by_the_next_freezes(db):
    db.run("""SELECT ledger.assert_claim('c', 's', 'k', '1', sources => ARRAY(
                  SELECT ledger.add_source('scan', n::text, jsonb_build_object('text', repeat('x', 15000000)))
                  FROM generate_series(1, 3) AS n))""")
    for described in [2, 3]:
        db.freeze(meta={"described": described})
        assert db.one("SELECT count(description) FROM credence.cited_sources") == described
    assert problems(db) == []


def test_one_vast_source_keeps_no_other_out_of_the_record(db):
    db.run("""SELECT ledger.assert_claim('c', 's', 'k', '1', sources => ARRAY(
                  SELECT ledger.add_source(text, text, jsonb_build_object('text', text))
                  FROM generate_series(0, 9) AS n, repeat(n::text, CASE n WHEN 0 THEN 15000000 ELSE 1 END) AS text))""")
    for turn in range(2):
        db.freeze(meta={"turn": turn})
    assert db.one("SELECT count(description) FROM credence.cited_sources") == 10


def test_the_longest_ref_fits_with_the_longest_case_id_and_step(db):
    name = noise(1000)
    batch = {
        "open": {},
        "unknowns": [{"ref": name, "summary": "x"}],
        "obligations": [{"ref": name, "description": "x"}],
    }
    apply(db, name, batch, name)
    decide(db, name, case=name)
    for member, words in [("unknowns", "summary"), ("obligations", "description")]:
        refusal = db.refuses("54000", APPLY, "c", "step", {member: [{"ref": noise(12_000), words: "x"}]})
        assert refusal == f"changes.{member}[0].ref may have 1000 bytes, and has 12000"


def test_no_error_repeats_a_long_text_whole(db):
    long = noise(5 * MIB)
    batches = [
        *({member: [long]} for member in ["withdraw", "resolve", "met"]),
        {long: 1},
        {"claims": [claim("a", 1, long)]},
        {"claims": "[" + long},
        {"obligations": [{"description": "x", "dueAt": long}]},
    ]
    for call in [
        *((APPLY, "c", "step", batch) for batch in batches),
        (APPLY, long, "step", {}),
        (APPLY, long, "step", {"open": {}}),
        (APPLY, "c", long, {}),
        decide_sql("step", case=long),
        decide_sql("step", read=long),
        ("SELECT ledger.withdraw_claim('c', %s)", long),
        ("SELECT ledger.release_hold('c', %s, 'risk')", long),
        ("SELECT ledger.assert_claim('c', 's', 'k', '1', status => %s)", long),
        ("INSERT INTO ledger.sources VALUES (%s, 'k', 'u')", long),
    ]:
        with pytest.raises(psycopg.Error) as refused:
            db.run(*call)
        assert len(str(refused.value)) < 2500


def test_a_batch_past_its_limit_is_refused(db):
    batch = "jsonb_build_object('met', array_fill(repeat('x', 1000000), '{68}'))"
    assert "64 MiB" in db.refuses("54000", f"SELECT ledger.apply('c', 'step', {batch})")


def test_erasing_a_case_does_not_fail_a_batch_that_cites_its_source(db, new_role):
    cites = {"claims": [claim("a", 1, sources=[PAYSLIP])]}
    apply(db, "step", {"open": {}, **cites}, "leaving")
    agent = db.as_role(new_role(), "agent")
    with db.transaction():
        # The batch finds the source, and then waits to cite it, as it would for the erasure's own lock.
        db.run("SELECT FROM ledger.sources FOR UPDATE")
        citing = agent.start_blocked(APPLY, "c", "step", cites)
        db.run("SELECT ledger.erase_case('leaving', 'On request')")
    citing.result()
    decide(agent, "approve")
    assert db.rows("SELECT case_id, uri FROM credence_reports.decision_sources") == [("c", PAYSLIP["uri"])]
