"""The sweep, the review queue, and the notification."""

import json
import shutil
from pathlib import Path

import pytest

from support import ROOT, in_background, wait_until
from support.applications import approve, last_decision, queue, review, set_up, setting, standing, sweep
from support.cases import problems
from support.loans import set_income
from support.manual import FENCE
from support.server import bindir_of, server_directory, system_version

SWEEP, ERASE = "SELECT credence_sweep()", "SELECT credence_erase('c', 'asked')"


@pytest.fixture
def db(db):
    """A database whose one decision no longer stands."""
    set_up(db)
    approve(db)
    set_income(db, 31000)
    yield db
    assert problems(db) == []


def listen(db):
    listener = db.connect()
    listener.run("LISTEN credence_review")
    return listener


def heard(listener):
    listener.run("NOTIFY credence_review, 'end'")
    payloads = []
    wait_until(lambda: payloads.extend(n.payload for n in listener.conn.notifies(timeout=0)) or "end" in payloads)
    return [json.loads(payload) for payload in payloads[:-1]]


def test_the_queue_is_the_same_before_and_after_a_sweep(db):
    [row] = db.dicts("TABLE credence_reports.review_queue")
    assert row.pop("checked_at") is None and row == standing(db)
    assert sweep(db) == 1
    [row] = db.dicts("TABLE credence_reports.review_queue")
    assert row.pop("checked_at") and row == standing(db)
    set_income(db, 52000)
    assert (queue(db), sweep(db), queue(db)) == ([], 0, [])


@pytest.mark.parametrize(
    "clear",
    [
        review,
        lambda db: review(db, "overturned"),
        lambda db: db.run(*setting(status="pending")),
        lambda db: db.run("DELETE FROM loans"),
    ],
    ids=["upheld", "overturned", "superseded", "deleted"],
)
def test_a_decision_leaves_the_queue_at_once(db, clear):
    sweep(db)
    clear(db)
    assert (queue(db), sweep(db), queue(db)) == ([], 0, [])


def test_an_amendment_brings_a_reviewed_decision_back_at_once(db):
    review(db)
    sweep(db)
    db.run(*setting(note="amended"))
    assert (queue(db), sweep(db), queue(db)) == ([("c", "changed")], 1, [("c", "changed")])


def test_a_sweep_notifies_once_and_only_of_what_is_new(db):
    listener = listen(db)
    db.run("INSERT INTO loans (id, status) VALUES (2, 'approved')")
    set_income(db, 1)
    sweep(db)
    assert heard(listener) == [{"needReview": 2, "new": 2}]
    set_income(db, 2)
    sweep(db)
    assert heard(listener) == []
    for comes_back in [lambda: db.run(*setting(2, note="amended")), lambda: set_income(db, 3)]:
        review(db)
        comes_back()
        sweep(db)
        assert heard(listener) == [{"needReview": 2, "new": 1}]


def test_a_sweep_adds_no_event_and_goes_past_a_deleted_case(db):
    db.add_case("gone")
    db.run("INSERT INTO loans (id, case_id, status) VALUES (2, 'gone', 'approved')")
    db.run("DELETE FROM ledger.cases WHERE case_id = 'gone'")
    digest = db.rows("TABLE credence.events")
    assert (sweep(db), queue(db)) == (2, [("c", "changed"), ("gone", "indeterminate")])
    assert db.rows("TABLE credence.events") == digest
    db.refuses("25006", f"BEGIN READ ONLY; {SWEEP}")
    db.run("ROLLBACK")


@pytest.mark.parametrize("first", ["sweep", "review"])
def test_a_sweep_that_overlaps_a_review_does_not_put_the_decision_back(db, first):
    slow, quick = (sweep, review) if first == "sweep" else (review, sweep)
    with db.transaction():
        slow(db)
        in_background(quick, db.connect()).result(timeout=60)
    assert (queue(db), sweep(db)) == ([], 0)


def test_a_decision_that_commits_during_a_sweep_is_still_to_be_swept(db):
    review(db)
    with db.transaction():
        db.run("INSERT INTO loans (id, status) VALUES (2, 'approved')")
        set_income(db, 1)
        assert in_background(sweep, db.connect()).result(timeout=60) == 0
    assert db.column("SELECT max(decision_seq) FROM credence_reports.review_queue") == [last_decision(db)]


def test_sweeps_take_turns_and_notify_once(db):
    listener = listen(db)
    with db.transaction():
        sweep(db)
        second = db.connect().start_blocked(SWEEP)
    assert second.result(timeout=60) == [(1,)] and len(heard(listener)) == 1


def assert_nothing_is_quoted(db):
    assert "52000" not in str(db.rows("TABLE credence.standings"))
    assert queue(db) == [] and set(db.column("SELECT verdict FROM credence.feed")) == {None}


@pytest.mark.parametrize(("first", "second"), [(SWEEP, ERASE), (ERASE, SWEEP)], ids=["sweep first", "erasure first"])
def test_no_result_of_a_sweep_outlives_an_erasure(db, first, second):
    with db.transaction():
        db.run(first)
        waiting = db.connect().start_blocked(second)
    waiting.result(timeout=60)
    assert_nothing_is_quoted(db)


@pytest.mark.parametrize(("first", "second"), [(SWEEP, ERASE), (ERASE, SWEEP)], ids=["sweep first", "erasure first"])
def test_with_an_old_snapshot_either_must_retry(db, first, second):
    late = db.connect()
    late.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM loans")
    db.run(first)
    late.refuses("40001", second)
    late.run("ROLLBACK")
    late.run(second)
    assert_nothing_is_quoted(db)


@pytest.fixture
def bindir_with_cron():
    """The system's version of PostgreSQL with this extension, and with pg_cron from the system's package."""
    version, directory = system_version(), server_directory()
    ours = bindir_of(version).resolve().parents[4]
    library, share = Path(f"usr/lib/postgresql/{version}"), Path(f"usr/share/postgresql/{version}")
    # PostgreSQL finds its files from the real path of its programs, so those are copies.
    shutil.copytree(ours / library / "bin", directory / library / "bin")
    (directory / share).mkdir(parents=True)
    for folder in [library / "lib", share / "extension", share]:
        (directory / folder).mkdir(exist_ok=True)
        for file in [*(ours / folder).iterdir(), *("/" / folder).glob("pg_cron*")]:
            if not (directory / folder / file.name).exists():
                (directory / folder / file.name).symlink_to(file)
    yield directory / library / "bin"
    shutil.rmtree(directory)


def test_pg_cron_sweeps_as_the_manual_says_and_a_listener_hears(bindir_with_cron, new_server):
    settings = {"shared_preload_libraries": "pg_cron", "cron.use_background_workers": "on"}
    server = new_server(bindir=bindir_with_cron, max_prepared_transactions=1, **settings)
    db = server.connect()
    db.run("CREATE EXTENSION credence_snapshots; SELECT credence_create_ledger()")
    set_up(db)
    approve(db)
    set_income(db, 31000)
    blocks = [block["body"] for block in FENCE.finditer((ROOT / "docs/reviews.md").read_text())]
    [recipe] = [block for block in blocks if "cron.schedule" in block]
    db.run(recipe)
    # A job for @reboot need not wait for the clock. The lock outlasts the restart, and stops it until someone listens.
    db.run("UPDATE cron.job SET schedule = '@reboot'")
    db.run("BEGIN; LOCK credence.standings; PREPARE TRANSACTION 'gate'")
    server.stop()
    db = server.start().connect()
    listener = listen(db)
    db.run("ROLLBACK PREPARED 'gate'")
    [notice] = listener.conn.notifies(timeout=120, stop_after=1)
    assert json.loads(notice.payload) == {"needReview": 1, "new": 1}
    assert queue(db) == [("c", "changed")]
    wait_until(lambda: db.column("SELECT status FROM cron.job_run_details") == ["succeeded"])


def test_a_reader_can_tell_when_the_last_sweep_ran_even_if_it_found_nothing(db, new_role):
    reader, last = db.as_role(new_role(), "reader"), "SELECT credence_last_sweep()"
    assert reader.one(last) is None
    sweep(db)
    first = reader.one(last)
    assert first == db.one("SELECT checked_at FROM credence_reports.review_queue")
    review(db, "overturned")
    assert sweep(db) == 0
    assert reader.one(last) > first
    db.connect(new_role()).refuses("42501", last)
