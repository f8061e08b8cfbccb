"""A sound store verifies, whoever is writing and whatever the session's settings are."""

import itertools
import threading

import pytest

from support import cases, credence, in_background

SETTINGS = [
    "SET TimeZone = 'Asia/Kathmandu'; SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard",
    "SET TimeZone = 'America/Adak'; SET DateStyle = German; SET extra_float_digits = -10; SET bytea_output = escape",
]
KEYS = {
    "timestamptz": "2027-02-03 04:05:06.789+09",
    "timestamp": "2027-02-03 04:05:06",
    "date": "2027-02-03",
    "interval": "-1 day -02:00",
    "float8": "0.30000000000000004",
    "numeric": "9007199254740993.10",
    "bytea": r"\x00ff5c",
    "uuid": "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11",
    "char(5)": "ab",
    "bit(3)": "101",
    "varchar(9)": 'é "\n',
    "int[]": "{1,2}",
    "jsonb": '"7"',
    "tstzrange": "[2027-02-03 04:05Z,)",
    "mood": "glad",
}


def test_another_time_zone_and_other_formats_change_nothing(db):
    cases.guard_approvals(db)
    db.run(SETTINGS[0])
    cases.loan(db)
    auditor = db.connect()
    auditor.run(SETTINGS[1])
    digest = db.one("SELECT credence_digest()")
    assert cases.heads(auditor) == digest["heads"]
    assert cases.problems(auditor, None, digest) == []
    assert auditor.column("SELECT credence_export('c')") == db.column("SELECT credence_export('c')")


@pytest.mark.parametrize("key_type", KEYS)
def test_a_decision_is_found_by_its_key_under_other_settings(db, superuser, key_type):
    db.run("CREATE TYPE mood AS ENUM ('glad')")
    db.run(f'CREATE TABLE votes ("The Key" {key_type} PRIMARY KEY, case_id text, snapshot_id text)')
    db.run("SELECT credence_guard('votes')")
    db.run(SETTINGS[0])
    db.run("INSERT INTO votes VALUES (%s, %s)", KEYS[key_type], db.add_case())
    superuser.run(SETTINGS[1])
    assert cases.problems(superuser) == []
    superuser.run("DELETE FROM votes")
    assert [problem for _, problem, _ in cases.problems(superuser)] == ["decision_missing"]


def test_work_in_flight_is_neither_waited_for_nor_half_seen(db, loan):
    digest, writer = db.one("SELECT credence_digest()"), db.connect()
    db.run("SET lock_timeout = '10s'")
    with writer.transaction():
        writer.claim("c", "debts", 4200)
        cases.decide(writer)
        writer.run("DELETE FROM approvals WHERE id = 1")
        writer.run("SELECT credence_erase('other', 'asked to')")
        assert cases.problems(writer, None, digest) == []
        assert cases.problems(db, None, digest) == []
        assert cases.heads(db) == digest["heads"]
    assert cases.problems(db, None, digest) == []


def test_work_that_commits_in_the_middle_of_a_check_is_not_half_seen(db, loan):
    writer = db.connect()
    with writer.transaction():
        # The check reads the first case's journal, and then waits here for its guarded rows.
        writer.run("LOCK approvals")
        checking = db.start_blocked("SELECT * FROM credence_verify()")
        writer.run("DELETE FROM approvals")
        writer.run("SELECT credence_erase('other', 'asked to')")
        cases.decide(writer, "other")
    assert checking.result() == []


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE approvals ALTER id TYPE bigint",
        "SELECT credence_unguard('approvals'); DROP TABLE approvals",
    ],
)
def test_a_migration_that_commits_in_the_middle_of_a_check_is_no_damage(db, loan, change):
    writer = db.connect()
    with writer.transaction():
        writer.run(change)
        checking = db.start_blocked("SELECT * FROM credence_verify()")
    assert getattr(checking.exception(), "sqlstate", None) == "40001" or checking.result() == []
    assert cases.problems(db) == []


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])
def test_checks_digests_and_exports_agree_while_others_write(db, loan, tmp_path, isolation):
    # Unchecked writers would make each round slower than the last, and write still more meanwhile.
    done, allowances = threading.Event(), [threading.Semaphore(0) for _ in range(3)]

    def let_them_write():
        for allowance in allowances:
            allowance.release(10)

    def decide(writer, step):
        writer.claim("c", f"step {step}", step)
        cases.decide(writer)

    def hold(writer, _):
        held = writer.hold()
        writer.freeze()
        writer.run("SELECT ledger.release_hold('c', %s, 'compliance')", held)

    def destroy(writer, step):
        writer.run("DELETE FROM approvals WHERE id = (SELECT min(id) FROM approvals WHERE case_id = 'c')")
        if step % 3 == 0:
            writer.run("SELECT credence_erase('c', 'asked to')")
        writer.freeze()

    def repeat(work, allowance, writer):
        for step in itertools.takewhile(lambda _: allowance.acquire() and not done.is_set(), itertools.count()):
            work(writer, step)

    jobs = zip([decide, hold, destroy], allowances, strict=True)
    writers = [in_background(repeat, work, allowance, db.connect()) for work, allowance in jobs]
    digests = [db.one("SELECT credence_digest()")]
    try:
        while len(digests) < 15 and not any(writer.done() for writer in writers):
            with db.transaction(isolation):
                let_them_write()
                assert cases.problems(db, None, digests[-1]) == []
                let_them_write()
                digest = db.one("SELECT credence_digest()")
                let_them_write()
                lines = db.column("SELECT credence_export('c')")
            credence("verify", "-", input="\n".join(lines))
            digests += [digest] * (digest["heads"] != digests[-1]["heads"])
    finally:
        done.set()
        let_them_write()
    for writer in writers:
        writer.result()
    assert [cases.problems(db, None, digest) for digest in digests] == [[]] * 15
