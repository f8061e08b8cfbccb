"""`credence_verify` names each changed or missing row of the journal and of `credence.snapshots`."""

from support import cases
from support.damage import ENTRY_HASH, for_a_moment, found


def test_a_change_to_any_column_of_any_journal_row_is_named(loan, superuser):
    changes = [
        "event = 'snapshot.forged'",
        "snapshot_id = repeat('0', 64)",
        "snapshot_id = 'not an id'",
        "snapshot_id = NULL",
        "trigger = coalesce(trigger, '') || ' '",
        "actor = 'somebody_else'",
        "at = at + interval '1 microsecond'",
        "at = 'infinity'",
        """detail = detail || '{"note": 1}'""",
        "detail = 'null'",
        "prev_hash = repeat('0', 64)",
        "hash = upper(hash)",
    ]
    assert found(superuser) == {}
    for change in changes:
        for seq in [1, 2, 4, 5, 9]:
            if change == "snapshot_id = NULL" and seq in (2, 5):
                continue  # A hold's event has none.
            with for_a_moment(superuser, f"UPDATE credence.events SET {change} WHERE case_id = 'c' AND seq = {seq}"):
                assert found(superuser)["event_changed"] == f"seq {seq} does not match its hash", change


def test_a_detail_past_every_limit_is_reported_and_does_not_end_the_check(loan, superuser):
    deep = "(repeat('[', 500) || repeat(']', 500))::jsonb"
    superuser.run(f"UPDATE credence.events SET detail = {deep} WHERE case_id = 'c' AND seq = 4")
    assert "seq 4" in found(superuser)["event_changed"]


def test_a_row_that_was_changed_and_hashed_again_breaks_the_next_link(loan, superuser):
    row = "WHERE case_id = 'c' AND seq = 4"
    superuser.run(f"UPDATE credence.events SET actor = 'somebody_else' {row}")
    superuser.run(f"UPDATE credence.events SET hash = {ENTRY_HASH} {row}")
    assert found(superuser) == {"chain_broken": "seq 5 does not link to the row before it"}


def test_each_missing_journal_row_is_named_the_last_one_too(loan, superuser):
    for seq in range(1, 10):
        with for_a_moment(superuser, "DELETE FROM credence.events WHERE case_id = 'c' AND seq = %s", seq):
            assert f"seq {seq}" in found(superuser)["event_missing"]


def test_later_work_does_not_cover_up_a_missing_last_row(db, loan, superuser):
    superuser.run("DELETE FROM credence.events WHERE case_id = 'c' AND seq = 9")
    db.freeze(meta={"model": "underwriter-4"})
    assert "seq 9" in found(db).get("event_missing", "")


def test_rows_that_changed_places_are_named(loan, superuser):
    superuser.run("UPDATE credence.events SET seq = -seq WHERE case_id = 'c' AND seq IN (4, 7)")
    superuser.run("UPDATE credence.events SET seq = 11 + seq WHERE seq < 0")
    assert found(superuser)["event_changed"] == "seq 4 does not match its hash\nseq 7 does not match its hash"


def test_a_journal_that_is_gone_leaves_its_snapshots_and_chunks_unexplained(loan, superuser):
    superuser.run("DELETE FROM credence.events WHERE case_id = 'c'")
    problems = found(superuser)
    assert problems.keys() == {
        "event_missing",
        "snapshot_not_journalled",
        "chunk_stray",
        "content_stray",
        "decision_not_journalled",
    }
    assert loan.held in problems["snapshot_not_journalled"]


def test_damage_deep_in_a_long_journal_is_named(db, superuser):
    cases.guard_approvals(db)
    db.add_case()
    db.run("INSERT INTO approvals (case_id) SELECT 'c' FROM generate_series(1, 2100)")
    assert found(db) == {}
    superuser.run("UPDATE credence.events SET actor = 'x' WHERE seq = 2001")
    superuser.run("DELETE FROM credence.events WHERE seq = 1001")
    assert found(db) == {
        "event_missing": "the journal should go on at seq 1001, but goes on at seq 1002",
        "content_stray": "there is content for seq 1001, which the journal does not have",
        "event_changed": "seq 2001 does not match its hash",
        "decision_not_journalled": 'row {"id":1000} of public.approvals is decided, '
        "but the journal has no decision for it",
    }


def test_a_snapshots_trigger_time_or_actor_that_disagrees_with_the_journal_is_named(loan, superuser):
    changes = {"trigger": "'manual'", "taken_at": "taken_at - interval '1 microsecond'", "taken_by": "'somebody_else'"}
    for column, value in changes.items():
        change = f"UPDATE credence.snapshots SET {column} = {value} WHERE payload_hash = %s"
        with for_a_moment(superuser, change, loan.held):
            ((problem, detail),) = found(superuser).items()
        assert problem == "snapshot_changed"
        assert detail.startswith(f"snapshot {loan.held} has {column} ")
        assert "seq 3 of the journal" in detail


def test_a_missing_snapshot_row_is_named(loan, superuser):
    superuser.run("DELETE FROM credence.snapshots WHERE payload_hash = %s", loan.held)
    detail = f'snapshot "{loan.held}", taken at seq 3, is not in credence.snapshots'
    assert found(superuser) == {"snapshot_missing": detail}


def test_a_snapshot_row_under_another_id_is_named_by_both(loan, superuser):
    superuser.run("UPDATE credence.snapshots SET payload_hash = repeat('0', 64) WHERE payload_hash = %s", loan.held)
    problems = found(superuser)
    assert loan.held in problems["snapshot_missing"]
    assert "0" * 64 in problems["snapshot_not_journalled"]


def test_a_snapshot_moved_to_another_case_is_named_in_both(db, loan, superuser):
    superuser.run("UPDATE credence.snapshots SET case_id = 'other' WHERE payload_hash = %s", loan.held)
    problems = [(case, problem) for case, problem, detail in cases.problems(db) if loan.held in detail]
    assert problems == [("c", "snapshot_missing"), ("other", "snapshot_not_journalled")]
