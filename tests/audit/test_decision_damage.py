"""`credence_verify` holds the rows of guarded tables against the journal."""

from support import cases
from support.damage import for_a_moment, found

FIRST = 'decision {"id":1} of public.approvals, recorded at seq 4, '


def differs_in(column):
    return f'{FIRST}differs in "{column}" from what the journal last recorded'


def test_a_decision_that_is_gone_without_decision_deleted_is_named(loan, superuser):
    superuser.run("DELETE FROM approvals WHERE id = 1")
    assert found(superuser) == {"decision_missing": FIRST + "is gone, with no decision.deleted"}


def test_a_decision_under_another_key_is_gone(loan, superuser):
    superuser.run("UPDATE approvals SET id = 100 WHERE id = 1")
    assert found(superuser).keys() == {"decision_missing", "decision_not_journalled"}


def test_a_decision_that_points_at_another_snapshot_is_named(loan, superuser):
    for other in [loan.released, "", None]:
        with for_a_moment(superuser, "UPDATE approvals SET snapshot_id = %s WHERE id = 1", other):
            detail = FIRST + f'points at snapshot "{other or ""}", not at {loan.held}'
            assert found(superuser) == {"decision_changed": f"{differs_in('snapshot_id')}\n{detail}"}


def test_a_decision_moved_to_another_case_is_named(loan, superuser):
    superuser.run("UPDATE approvals SET case_id = 'other' WHERE id = 1")
    assert found(superuser) == {"decision_changed": f'{differs_in("case_id")}\n{FIRST}is now in case "other"'}


def test_decisions_lost_with_their_rows_table_or_triggers_are_each_named(db, loan, superuser):
    for loss in ["TRUNCATE approvals", "DROP TABLE approvals", "DROP TRIGGER zz_credence_freeze ON approvals"]:
        with superuser.conn.transaction(force_rollback=True):
            superuser.run(loss)
            problems = [(case, problem) for case, problem, _ in cases.problems(superuser)]
        assert problems == [("c", "decision_missing")] * 2 + [("other", "decision_missing")] * 2, loss


def test_a_dropped_partition_takes_its_decisions_with_it(db):
    db.run("CREATE TABLE votes (id int PRIMARY KEY, case_id text, snapshot_id text) PARTITION BY RANGE (id)")
    db.run("CREATE TABLE early PARTITION OF votes FOR VALUES FROM (0) TO (10)")
    db.run("CREATE TABLE late PARTITION OF votes DEFAULT")
    db.run("SELECT credence_guard('votes')")
    db.run("INSERT INTO votes VALUES (1, %s), (11, 'c')", db.add_case())
    assert found(db) == {}
    db.run("DROP TABLE early")
    detail = 'decision {"id":1} of public.votes, recorded at seq 2, is gone, with no decision.deleted'
    assert found(db) == {"decision_missing": detail}


def test_a_key_that_was_deleted_properly_and_used_again_is_still_checked(db, loan, superuser):
    db.run("DELETE FROM approvals WHERE id = 1")
    db.run("INSERT INTO approvals (id, case_id, meta) VALUES (1, 'c', %s)", cases.META)
    assert found(db) == {}
    superuser.run("DELETE FROM approvals WHERE id = 1")
    assert "recorded at seq 11, is gone" in found(db)["decision_missing"]


def test_decisions_are_still_checked_after_an_erasure_a_rename_and_a_new_guard(db, loan, superuser):
    db.run("SELECT credence_erase('c', 'asked to')")
    db.run("ALTER TABLE approvals RENAME TO verdicts")
    db.run("SELECT credence_guard('verdicts', on_hold => 'refuse')")
    assert found(db) == {}
    superuser.run("DELETE FROM verdicts WHERE id = 1")
    assert found(db).keys() == {"decision_missing"}


def test_a_table_that_cannot_be_read_whole_is_not_called_sound(db, loan, new_role):
    db.run(f"ALTER TABLE approvals OWNER TO {new_role()}, ENABLE ROW LEVEL SECURITY")
    assert cases.problems(db) == []
    db.run("ALTER TABLE approvals FORCE ROW LEVEL SECURITY")
    assert [problem for _, problem, _ in cases.problems(db)] == ["decision_unreadable"] * 4


def test_a_table_that_was_unguarded_first_may_be_dropped(db, loan):
    db.run("SELECT credence_unguard('approvals')")
    db.run("DROP TABLE approvals")
    assert cases.problems(db) == []
    assert db.rows("SELECT decision_table, lifted_by FROM credence.lifted_guards") == [("public.approvals", "postgres")]


def test_using_a_vanished_decisions_key_again_does_not_hide_it(db, superuser):
    cases.guard_approvals(db)
    insert = "INSERT INTO approvals (id, case_id) OVERRIDING SYSTEM VALUE VALUES (1, %s)"
    db.run(insert, db.add_case())
    superuser.run("DELETE FROM approvals")
    db.run(insert, "c")
    assert "recorded at seq 2, is gone" in found(db)["decision_missing"]
