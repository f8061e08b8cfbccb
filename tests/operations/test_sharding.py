"""The PL/Proxy recipe of examples/sharding, with a router and two shards on loopback."""

from pathlib import Path

import pytest

from support import ROOT, psql
from support.server import free_port, system_version

RECIPE = ROOT / "examples/sharding"
CASES = [f"loan-{number}" for number in range(8)]


def as_shard(db):
    psql(db, "--file", RECIPE / "shard.sql")
    return db


@pytest.fixture
def shards(new_server):
    return [as_shard(new_server(listen_addresses="127.0.0.1", port=free_port()).connect()) for _ in range(2)]


@pytest.fixture
def router(new_server, shards):
    """It runs on the system's PostgreSQL, which has PL/Proxy; it does not need this extension."""
    db = new_server(bindir=Path(f"/usr/lib/postgresql/{system_version()}/bin")).connect()
    addresses = [f"--set=shard{n}=host=127.0.0.1 port={s.env['PGPORT']} dbname=postgres" for n, s in enumerate(shards)]
    psql(db, *addresses, "--file", RECIPE / "router.sql")
    return db


def play(db, case):
    """Decides a case, changes the odd-numbered ones, and returns every answer on the way."""
    db.run("SELECT open_case(%s)", case)
    db.run("SELECT assert_claim(%s, 'applicant', 'income', '9007199254740993', 'reported')", case)
    before = db.one("SELECT freeze_case(%s)", case)["id"]
    decided_on = db.one("SELECT decide(%s, 'approve', %s)", case, before)
    if CASES.index(case) % 2:
        db.run("SELECT assert_claim(%s, 'applicant', 'income', '31000', 'verified')", case)
    after = db.one("SELECT freeze_case(%s)", case)["id"]
    diff = db.one("SELECT diff_case(%s, %s, %s)", case, before, after)
    return before, decided_on, after, diff, db.one("SELECT assess_case(%s, %s)", case, before)


def test_two_shards_give_the_hashes_and_answers_of_one_server(router, shards, empty):
    single = as_shard(empty)

    assert [play(router, case) for case in CASES] == [play(single, case) for case in CASES]

    placed = [shard.column("SELECT DISTINCT case_id FROM credence.snapshots") for shard in shards]
    assert all(placed)
    assert sorted(placed[0] + placed[1]) == CASES
    sweep = router.rows("SELECT case_id, snapshot_id, verdict, reasons FROM sweep() ORDER BY 1")
    assert sweep == single.rows("SELECT case_id, snapshot_id, verdict, reasons FROM sweep() ORDER BY 1")
    assert [row[2] for row in sweep] == ["stands", "changed"] * 4


def test_verification_reaches_every_shard(router, shards):
    for case in CASES:
        play(router, case)
    assert router.rows("SELECT * FROM verify()") == []

    tampered = [shard.one("SELECT min(case_id) FROM credence.events") for shard in shards]
    for shard, case in zip(shards, tampered, strict=True):
        shard.run("ALTER TABLE credence.events DISABLE TRIGGER ALL")
        shard.run("UPDATE credence.events SET actor = 'someone else' WHERE case_id = %s", case)

    assert set(router.column("SELECT case_id FROM verify()")) == set(tampered)


def test_a_shards_refusal_reaches_the_client_with_its_sqlstate(router):
    stale, *_ = play(router, "loan-1")
    router.refuses("CR001", "SELECT decide('loan-1', 'approve', %s)", stale)
    hold = router.one("SELECT place_hold('loan-1', 'compliance', 'sanctions match')")
    assert "sanctions match" in router.refuses("CR002", "SELECT decide('loan-1', 'approve')")
    assert router.one("SELECT release_hold('loan-1', %s, 'compliance')", hold)
    router.run("SELECT decide('loan-1', 'approve')")
    router.refuses("P0002", "SELECT freeze_case('missing')")


def test_a_sweep_fails_rather_than_leave_out_a_shard(router, shards):
    play(router, "loan-0")
    router.run("ALTER SERVER cases OPTIONS (SET p1 'host=127.0.0.1 port=" + shards[1].env["PGPORT"] + " dbname=gone')")
    assert "gone" in router.refuses("XX000", "SELECT * FROM sweep()")


def test_an_approval_and_a_correction_work_through_the_router(router):
    for case in CASES:
        router.run("SELECT open_case(%s)", case)
        router.run("""SELECT propose(%s, 'ask', 'pay', read_case(%s) ->> 'read', '{"amount": 2}')""", case, case)
    waiting = router.rows("SELECT case_id, proposal_seq FROM waiting_proposals() ORDER BY 1")
    assert [case for case, _ in waiting] == CASES
    for case, seq in waiting:
        read = router.one("SELECT read_case(%s) ->> 'read'", case)
        router.run("""SELECT answer(%s, %s, 'approved', %s, 'Less', '{"amount": 1}')""", case, seq, read)
        assert "Less" in router.refuses("CR002", """SELECT decide(%s, 'pay', detail => '{"amount": 2}')""", case)
        router.run("""SELECT decide(%s, 'pay', detail => '{"amount": 1}')""", case)
        [decision] = router.one("SELECT read_case(%s) -> 'decisions'", case)
        assert router.one("SELECT may_act(%s, %s)", case, decision["decisionSeq"])
        router.run("""SELECT correct(%s, '{"unknowns": [{"summary": "Forged?"}]}', %s)""", case, read)
        assert not router.one("SELECT may_act(%s, %s)", case, decision["decisionSeq"])
    assert router.rows("SELECT * FROM verify()") == []
