"""A step takes effect once, however often and from however many connections it is replayed."""

import json
import random
import threading

import psycopg
import pytest

from support import Jsonb, in_background
from support.agents import (
    APPLY,
    HOLD,
    INTAKE,
    PAYSLIP,
    apply,
    claim,
    decide,
    decide_sql,
    everything,
    in_force,
    recorded,
)
from support.cases import problems, release_all

LEVELS = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"]
CALLS = {
    "open": (APPLY, "new", "step", {**INTAKE, "hold": HOLD}),
    "apply": (APPLY, "c", "step", {"unknowns": [{"summary": "Debts"}], "hold": HOLD}),
    "decide": decide_sql("step"),
}


@pytest.fixture
def db(db):
    db.add_case("c")
    return db


def at_level(db, level):
    other = db.connect()
    other.run(f"SET default_transaction_isolation = '{level}'")
    return other


def test_a_replay_undoes_nothing_that_a_person_did_since(db):
    batch = {**INTAKE, "hold": HOLD}
    first = apply(db, "intake", batch)
    release_all(db)
    db.run("UPDATE ledger.claims SET status = 'verified'; UPDATE ledger.findings SET status = 'resolved'")
    before = everything(db)
    assert apply(db, "intake", dict(reversed(batch.items()))) == first
    assert everything(db) == before


def test_a_replayed_decision_gives_what_was_first_recorded(db):
    first = decide(db, "approve", read=db.freeze(), detail={"amount": 1})
    before = everything(db)
    again = decide(db, "approve", " Approved", read="0" * 64, meta={"model": "other"}, detail={"amount": 2})
    assert again == {**first, "replayed": True} and again["mayAct"] and everything(db) == before


@pytest.mark.parametrize(
    "since",
    [
        "SELECT ledger.assert_claim('c', 'applicant', 'debts', '1')",
        """UPDATE ledger.decisions SET detail = '{"amount": 0.5}'""",
        "UPDATE ledger.decisions SET outcome = 'declined'",
        "DELETE FROM ledger.decisions",
        "SELECT credence_erase('c', 'On request')",
        "SELECT credence_unbind('holds')",
    ],
)
def test_nobody_may_act_on_a_replay_once_its_decision_has_moved(db, since):
    first = decide(db, "approve", detail={"amount": 1})
    db.run(since)
    assert decide(db, "approve", detail={"amount": 1}) == {**first, "replayed": True, "mayAct": False}


@pytest.mark.parametrize("level", LEVELS)
def test_a_replay_is_refused_after_a_hold_or_an_overturn_even_in_an_older_transaction(db, new_role, level):
    agent = db.as_role(new_role(), "agent")
    seq = decide(agent, "approve")["decisionSeq"]
    overturn = f"SELECT credence_review('c', {seq}, 'overturned', 'Forged payslip')"
    for word, said in [("SELECT ledger.place_hold('c', 'risk', 'Possible fraud')", "fraud"), (overturn, "Forged")]:
        with agent.transaction(level):
            agent.run("SELECT 1")
            db.run(word)
            assert said in agent.refuses("CR002", *decide_sql("approve"))
        release_all(db)
    db.run("DELETE FROM ledger.decisions")
    agent.refuses("CR002", *decide_sql("approve"))


def test_a_step_is_not_used_for_other_work(db):
    first = apply(db, "step", {"claims": [claim("a", 1)]}), {**decide(db, "step"), "replayed": True}
    calls = [(APPLY, "c", "step", {"claims": [claim("a", 2)]}), decide_sql("step", "declined")]
    for call, result in zip(calls, first, strict=True):
        message, detail, hint = db.refuses("CR003", *call).splitlines()
        assert "already taken" in message and json.loads(detail) == result and "step" not in hint
    apply(db, "step", {"open": {}, "claims": [claim("a", 2)]}, case="d")
    assert (in_force(db), in_force(db, "d")) == ({("a", 1, "reported")}, {("a", 2, "reported")})
    db.hold()
    assert '"mayAct": false' in db.refuses("CR003", *calls[1])


def test_a_replay_need_only_mean_the_same(db):
    [old] = apply(db, "old", {"claims": [claim("old", 1)]})["claims"]
    form, due = {"kind": "form", "uri": "u"}, {"description": "Survey", "dueAt": "2031-03-01"}
    income, age = claim("income", 1, sources=[PAYSLIP, form], detail={"page": 1}), claim("age", 41)
    batch = {"claims": [income, age], "withdraw": [old], "obligations": [due]}
    first, before = apply(db, "step", batch), everything(db)
    loose = {"subject": " Applicant", "key": "INCOME", "status": "Reported", "replace": False, "value": 1.0}
    for same in [
        {"hold": None, "open": {"title": ""}, "met": [""], "unknowns": [{"summary": " "}]},
        {
            "claims": [
                age,
                {**loose, "sources": [{**form, "meta": {}}, PAYSLIP], "detail": '{"page": 1, "quote": null}'},
            ]
        },
        {"withdraw": [old[:18], old], "obligations": [{**due, "dueAt": "2031-03-01T01:00+01:00", "ref": ""}]},
    ]:
        assert apply(db, "step", {**batch, **same}) == first
    for other in [{"value": "1"}, {"replace": True}, {"status": "assumed"}, {"detail": None}, {"sources": [form]}]:
        db.refuses("CR003", APPLY, "c", "step", {**batch, "claims": [{**income, **other}, age]})
    for other in [{"hold": HOLD}, {"withdraw": []}, {"resolve": [old]}, {"obligations": [{"description": "Survey"}]}]:
        db.refuses("CR003", APPLY, "c", "step", {**batch, **other})
    assert everything(db) == before


def test_the_order_of_rivals_counts_only_if_one_replaces_the_other(db):
    for replace in [False, True]:
        rivals = [claim("a", value, replace=replace) for value in (1, 2)]
        assert apply(db, str(replace), {"claims": rivals}) == apply(db, str(replace), {"claims": rivals[::-1]})
    apply(db, "mixed", {"claims": [claim("a", 1), claim("a", 2, replace=True)]})
    db.refuses("CR003", APPLY, "c", "mixed", {"claims": [claim("a", 2, replace=True), claim("a", 1)]})


def test_what_a_step_stores_of_a_batch_never_changes(db):
    apply(db, "step", {**INTAKE, "hold": HOLD, "resolve": ["debts"]})
    pinned = "ca2bbf15a8876d9913f3f568ab8ab49b11c56f67e7e3c76438c9c9ee82a5ada2"
    assert db.one("SELECT request_hash FROM ledger.steps") == pinned


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("call", CALLS.values(), ids=list(CALLS))
def test_a_concurrent_replay_waits_and_gets_the_first_result(db, call, level):
    other = at_level(db, level)
    with db.transaction(level):
        first = db.one(*call)
        replay = other.start_blocked(*call)
    before = everything(db)
    if level == "READ COMMITTED":
        assert recorded(replay.result()[0][0]) == recorded(first)
    else:
        assert replay.exception().sqlstate == "40001"
    assert recorded(other.one(*call)) == recorded(first)
    assert everything(db) == before


@pytest.mark.parametrize("level", LEVELS)
def test_a_concurrent_replay_takes_effect_if_the_first_call_rolls_back(db, level):
    other = at_level(db, level)
    for call in reversed(CALLS.values()):
        with db.transaction(level):
            db.one(*call)
            replay = other.start_blocked(*call)
            raise psycopg.Rollback
        assert recorded(replay.result()[0][0]) == recorded(db.one(*call))
    assert db.rows("SELECT (SELECT count(*) FROM ledger.holds), count(*) FROM ledger.decisions") == [(2, 1)]


@pytest.mark.parametrize("level", LEVELS)
def test_racing_connections_take_each_step_once_and_one_at_a_time(db, level):
    workers = 4
    start = threading.Barrier(workers)

    def until_done(client, *call):
        while True:
            try:
                return recorded(client.one(*call))
            except psycopg.errors.SerializationFailure:
                assert level != "READ COMMITTED"

    def work(client, worker):
        start.wait()
        shared = []
        for turn in range(5):
            shared.append(until_done(client, APPLY, "new", str(turn), {"open": {}, "unknowns": [{"summary": "x"}]}))
            own = {"claims": [claim(str(turn), worker, replace=True)]}
            until_done(client, APPLY, "new", f"{turn} {worker}", own)
            shared.append(until_done(client, *decide_sql(str(turn), case="new")))
        return shared

    results = [job.result() for job in [in_background(work, at_level(db, level), n) for n in range(workers)]]
    assert results == results[:1] * workers
    assert sorted(key for key, _, _ in in_force(db, "new")) == list("01234")
    assert db.rows("SELECT (SELECT count(*) FROM ledger.findings), count(*) FROM credence.decisions") == [(5, 5)]
    assert problems(db) == []


def random_batch(rng, refs):
    def some(make):
        return [make() for _ in range(rng.randrange(3))]

    def some_of(*choices):
        return rng.sample(choices, rng.randrange(3))

    def random_claim():
        status = rng.choice([None, "assumed", "inferred", "reported", "verified"])
        more = {"replace": rng.random() < 0.4, "detail": rng.randrange(9), "sources": some(lambda: PAYSLIP)}
        return claim(rng.choice("ab"), rng.randrange(3), status, **more)

    batch = {
        "open": {"title": str(rng.random())},
        "claims": some(random_claim),
        "unknowns": [{"ref": ref, "summary": str(rng.random())} for ref in some_of(None, "u")],
        "obligations": [{"ref": ref, "description": str(rng.random())} for ref in some_of(None, "o")],
        "hold": HOLD if rng.random() < 0.15 else None,
    }
    for member, kind in {"withdraw": "claims", "resolve": "unknowns", "met": "obligations"}.items():
        batch[member] = rng.sample(refs[kind], min(len(refs[kind]), rng.randrange(2)))
    return batch


PEOPLE = [
    "UPDATE ledger.holds SET released_at = now(), released_by = 'compliance' WHERE released_at IS NULL",
    "UPDATE ledger.claims SET status = 'verified' WHERE key = 'a'",
    "UPDATE ledger.claims SET withdrawn_at = now() WHERE key = 'b'",
    "UPDATE ledger.evidence SET retracted_at = now()",
    "UPDATE ledger.findings SET status = 'dismissed', reason = 'Does not matter'",
    "UPDATE ledger.obligations SET status = 'waived'",
]


@pytest.mark.parametrize("seed", range(5))
def test_replaying_any_prefix_of_a_history_changes_nothing(db, seed):
    rng, history = random.Random(seed), []
    refs = {"claims": [], "unknowns": [], "obligations": []}
    for step in range(20):
        if history and rng.random() < 0.35 and not db.one("SELECT held FROM credence_reports.cases"):
            call = decide_sql(str(step), rng.choice(["approved", "declined"]), read=db.freeze())
        else:
            call = (APPLY, "c", str(step), Jsonb(random_batch(rng, refs)))
        history.append((call, result := db.one(*call)))
        for kind, known in refs.items():
            known += result.get(kind, [])
        db.run(rng.choice([*PEOPLE, PEOPLE[0]]))

        # Each shorter prefix is replayed on the way, and a row's version would show a change that was undone later.
        before = everything(db)
        is_held = db.one("SELECT held FROM credence_reports.cases")
        for call, result in history:
            if is_held and "decisionSeq" in result:
                db.refuses("CR002", *call)
            else:
                assert recorded(db.one(*call)) == recorded(result)
        assert everything(db) == before
    assert problems(db) == []
