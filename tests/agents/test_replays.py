"""A step takes effect once, however often and from however many connections it is replayed."""

import random
import threading

import psycopg
import pytest

from support import Jsonb, in_background
from support.agents import APPLY, HOLD, INTAKE, PAYSLIP, apply, claim, decide, decide_sql, everything, in_force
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


def test_a_replayed_decision_gives_the_first_result_whatever_happened_since(db):
    first = decide(db, "approve", read=db.freeze())
    db.run("UPDATE ledger.decisions SET outcome = 'declined'; DELETE FROM ledger.decisions")
    db.hold()
    before = everything(db)
    assert decide(db, "approve", read="0" * 64, meta={"model": "other"}, detail=1) == first
    assert everything(db) == before


def test_a_step_is_not_used_for_other_work(db):
    apply(db, "step", {"claims": [claim("a", 1)]})
    decide(db, "step")
    assert "other changes" in db.refuses("22023", APPLY, "c", "step", {"claims": [claim("a", 2)]})
    assert "another outcome" in db.refuses("22023", *decide_sql("step", "declined"))
    apply(db, "step", {"open": {}, "claims": [claim("a", 2)]}, case="d")
    assert (in_force(db), in_force(db, "d")) == ({("a", 1, "reported")}, {("a", 2, "reported")})


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("call", CALLS.values(), ids=list(CALLS))
def test_a_concurrent_replay_waits_and_gets_the_first_result(db, call, level):
    other = at_level(db, level)
    with db.transaction(level):
        first = db.one(*call)
        replay = other.start_blocked(*call)
    before = everything(db)
    if level == "READ COMMITTED":
        assert replay.result() == [(first,)]
    else:
        assert replay.exception().sqlstate == "40001"
    assert other.one(*call) == first
    assert everything(db) == before


@pytest.mark.parametrize("level", LEVELS)
def test_a_concurrent_replay_takes_effect_if_the_first_call_rolls_back(db, level):
    other = at_level(db, level)
    for call in reversed(CALLS.values()):
        with db.transaction(level):
            db.one(*call)
            replay = other.start_blocked(*call)
            raise psycopg.Rollback
        assert replay.result() == [(db.one(*call),)]
    assert db.rows("SELECT (SELECT count(*) FROM ledger.holds), count(*) FROM ledger.decisions") == [(2, 1)]


@pytest.mark.parametrize("level", LEVELS)
def test_racing_connections_take_each_step_once_and_one_at_a_time(db, level):
    workers = 4
    start = threading.Barrier(workers)

    def until_done(client, *call):
        while True:
            try:
                return client.one(*call)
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
        for call, result in history:
            assert db.one(*call) == result
        assert everything(db) == before
    assert problems(db) == []
