"""What states a read, and when a read that is no longer the live state is accepted."""

import pytest

from support.applications import INCOME, PARTITIONS, RECORDED, approve, guard, journal, kinds, set_up, setting, standing
from support.cases import META, problems, release_all
from support.loans import NO_SUCH_ID, live_hash, set_income

FRAUD = {"subject": "applicant", "key": "fraud"}


@pytest.fixture
def db(db):
    set_up(db)
    yield db
    assert problems(db) == []


def scoped(read, scope=INCOME, **values):
    return setting(status="approved", snapshot_id=read, scope=scope, **values)


def test_an_id_that_was_put_in_the_pending_row_is_a_read(db):
    db.run(*setting(snapshot_id=live_hash(db)))
    set_income(db, 31000)
    db.refuses("CR001", *setting(status="approved"))
    db.refuses("CR001", *setting(status="approved", snapshot_id=None))
    assert approve(db, snapshot_id=live_hash(db).upper()) == live_hash(db)


def test_the_last_decisions_id_is_a_read_only_if_the_statement_sets_it(db):
    approve(db)
    db.run("UPDATE loans SET status = 'declined', snapshot_id = snapshot_id")
    set_income(db, 31000)
    db.refuses("CR001", "UPDATE loans SET status = 'approved', snapshot_id = snapshot_id")
    assert approve(db) == live_hash(db)
    assert [event["read"] for event in journal(db)] == [False, True, False]


@pytest.mark.parametrize("table", ["plain", "partitioned"])
@pytest.mark.parametrize("nested", [False, True], ids=["at the top", "in a function"])
def test_under_merge_only_the_rows_own_branch_states_a_read(db, table, nested):
    if table == "partitioned":
        db.run(f"SELECT credence_unguard('loans'); DROP TABLE loans; {PARTITIONS}")
        guard(db)
    db.run("DELETE FROM loans; INSERT INTO loans (id, status) SELECT generate_series(1, 3), 'approved'")
    merge = """MERGE INTO loans USING (SELECT id, snapshot_id FROM loans ORDER BY id) AS given ON loans.id = given.id
        WHEN MATCHED AND given.id = 9 THEN DELETE
        WHEN MATCHED AND given.id = {0} THEN UPDATE SET status = '{1}', snapshot_id = given.snapshot_id
        WHEN MATCHED THEN UPDATE SET status = '{1}'"""
    merge = f"DO $$ BEGIN {merge}; END $$" if nested else merge

    db.run(merge.format(2, "declined"))
    assert [event["read"] for event in journal(db)[-3:]] == [False, True, False]
    set_income(db, 31000)
    db.refuses("CR001", merge.format(2, "approved"))
    db.run(merge.format(0, "approved"))
    assert [(event["read"], event["snapshot_id"]) for event in journal(db)[-3:]] == [(False, live_hash(db))] * 3


@pytest.mark.parametrize(
    ("entry", "change"),
    [
        ({"key": ""}, "UPDATE ledger.claims SET value = '1' WHERE ref = 'income'"),
        ({"key": " "}, "UPDATE ledger.claims SET value = '1' WHERE ref = 'income'"),
        ({"subject": "", "key": "income"}, "UPDATE ledger.claims SET value = '1' WHERE ref = 'income'"),
        ({"subject": "Applicant ", "key": "INCOME"}, "UPDATE ledger.claims SET value = '1' WHERE ref = 'income'"),
        ({"key": "income"}, "SELECT ledger.assert_claim('c', 'APPLICANT', ' Income', '1')"),
        ({"key": "income"}, "INSERT INTO ledger.findings (case_id, summary, subject) VALUES ('c', 'Doubt', '')"),
        ({"key": "income"}, "UPDATE ledger.findings SET subject = 'Applicant', key = ''"),
        ({"key": "income"}, "INSERT INTO ledger.relations VALUES ('c', 'r', 'contradicts', 'elsewhere', 'income')"),
        ({"key": "income"}, "UPDATE ledger.relations SET kind = 'contradicts'"),
        ({"key": "income"}, "UPDATE ledger.relations SET withdrawn_at = now()"),
        ({"key": "income"}, "SELECT credence_unbind('relations')"),
    ],
)
def test_no_spelling_and_no_relation_hides_a_change_within_the_scope(db, entry, change):
    scope, read = [{"subject": "applicant", "mayBeAbsent": True, **entry}], db.freeze()
    approve(db, scope=scope)
    db.run(f"{change}; INSERT INTO loans (id) VALUES (2)")
    assert standing(db)["verdict"] != "stands"
    db.refuses("CR001", *scoped(read, scope, row=2))


def test_another_spelling_matches_and_a_relation_elsewhere_does_not_count(db):
    read = db.freeze()
    db.run("INSERT INTO ledger.relations VALUES ('c', 'r', 'contradicts', 'phone', 'flood')")
    assert db.one(*scoped(read, [{"subject": " Applicant", "key": "Income"}])) == read
    assert standing(db)["verdict"] == "stands"


def test_the_id_of_an_earlier_decision_or_another_row_is_a_read(db):
    first = approve(db)
    db.run("INSERT INTO loans (id, snapshot_id) VALUES (2, %s)", first)
    set_income(db, 31000)
    db.refuses("CR001", *setting(2, status="approved"))
    db.run("DELETE FROM loans WHERE id = 1")
    db.run("INSERT INTO loans (id, snapshot_id) VALUES (1, %s)", first)
    db.refuses("CR001", *setting(status="approved"))


@pytest.mark.parametrize("kind", ["text", "varchar(64)", "character(64)"])
def test_null_and_the_empty_text_state_nothing_and_keep_a_stored_id(db, kind):
    db.run(f"ALTER TABLE loans ALTER snapshot_id TYPE {kind}")
    for row, nothing in [(2, None), (3, "")]:
        insert = "INSERT INTO loans (id, status, snapshot_id) VALUES (%s, 'approved', %s) RETURNING snapshot_id"
        stored = db.one(insert, row, nothing)
        set_income(db, row)
        assert db.one(*setting(row, snapshot_id=nothing)) == stored
        assert db.one(*setting(row, snapshot_id=nothing, status="declined")) == live_hash(db) != stored
    assert [(event["event"], event["read"]) for event in journal(db)] == [(RECORDED, False)] * 4


def test_an_upserts_read_counts_though_it_proposes_no_outcome(db):
    stale = live_hash(db)
    set_income(db, 31000)
    upsert = "INSERT INTO loans (id, snapshot_id) VALUES (1, %s) ON CONFLICT (id) DO UPDATE SET status = 'approved'"
    db.refuses("CR001", upsert, stale)
    db.run(upsert, live_hash(db))
    assert [event["read"] for event in journal(db)] == [True]


def test_a_row_that_an_upsert_skips_is_no_decision_and_lends_its_read_to_none(db):
    db.run("INSERT INTO loans (id) VALUES (2)")
    db.run(
        """INSERT INTO loans (id, status, snapshot_id) VALUES (1, 'approved', %s), (2, 'approved', NULL)
           ON CONFLICT (id) DO UPDATE SET status = excluded.status WHERE loans.id = 2""",
        NO_SUCH_ID,
    )
    db.hold()
    db.run("INSERT INTO loans (id, status) VALUES (1, 'approved') ON CONFLICT DO NOTHING")
    assert [(event["key"], event["read"]) for event in journal(db)] == [({"id": 2}, False)]


def test_a_merge_does_not_lend_an_inserted_rows_read_to_an_updated_one(db):
    db.run(
        f"""SET enable_hashjoin = off; SET enable_mergejoin = off;
            MERGE INTO loans USING (VALUES (2), (1)) AS given (id) ON loans.id = given.id
            WHEN MATCHED THEN UPDATE SET status = 'approved'
            WHEN NOT MATCHED THEN INSERT (id, snapshot_id) VALUES (given.id, '{NO_SUCH_ID}')"""
    )
    assert [(event["key"], event["read"]) for event in journal(db)] == [({"id": 1}, False)]


def test_a_scoped_read_is_accepted_while_only_other_things_moved(db):
    read = db.freeze(meta=META)
    db.claim("c", "hobby", "chess")
    db.run("UPDATE ledger.obligations SET status = 'met'; UPDATE ledger.findings SET status = 'resolved'")
    assert db.one(*scoped(read, agent=META)) == read
    [decision] = journal(db)
    now = db.one("SELECT credence_current_hash('c', %s)", META)
    assert (decision["snapshot_id"], decision["atCommit"], decision["read"]) == (read, now, True)
    assert (standing(db)["verdict"], standing(db)["needs_review"]) == ("stands", False)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("UPDATE ledger.claims SET value = '31000' WHERE ref = 'income'", "52000 → 31000"),
        ("UPDATE ledger.claims SET status = 'assumed' WHERE ref = 'income'", "assumed"),
        ("""UPDATE ledger.claims SET detail = '{"page": 2}' WHERE ref = 'income'""", "income"),
        ("UPDATE ledger.claims SET key = 'wage' WHERE ref = 'income'", "income"),
        ("SELECT ledger.assert_claim('c', 'applicant', 'income', '1', 'assumed')", "income = 1"),
        ("SELECT ledger.withdraw_claim('c', 'income')", "income"),
        ("UPDATE ledger.evidence SET retracted_at = now()", "payslip"),
        ("INSERT INTO ledger.findings (case_id, summary) VALUES ('c', 'Is it a fake?')", "Is it a fake?"),
        ("UPDATE ledger.cases SET autonomous = true", "permitted"),
        ("SELECT ledger.release_hold('c', ledger.place_hold('c', 'x', 'y'), 'x')", "placed and released"),
        ("SELECT credence_unbind('evidence')", "not recorded"),
        ("SELECT credence_erase('c', 'asked')", "not a stored snapshot"),
    ],
)
def test_a_scoped_read_is_refused_in_words_once_its_grounds_moved_or_cannot_be_compared(db, change, words):
    read = db.freeze()
    db.claim("c", "hobby", "chess")
    db.run(change)
    refusal = db.refuses("CR001", *scoped(read))
    assert words in refusal and "chess" not in refusal
    assert kinds(db) == []


def test_a_scoped_read_must_be_a_stored_snapshot_of_the_case_with_the_rows_meta(db):
    db.add_case("other")
    db.claim("other", "secret", "swordfish")
    plain, with_meta, foreign = db.freeze(), db.freeze(meta=META), db.freeze("other")
    db.claim("c", "hobby", "chess")
    never_stored = live_hash(db)
    db.claim("c", "pet", "cat")
    assert "meta" in db.refuses("CR001", *scoped(plain, agent=META))
    assert "meta" in db.refuses("CR001", *scoped(with_meta))
    assert "meta" in db.refuses("CR001", *scoped(with_meta, agent={"model": "another"}))
    for read in [never_stored, foreign, NO_SUCH_ID]:
        refusal = db.refuses("CR001", *scoped(read))
        assert "not a stored snapshot" in refusal and "swordfish" not in refusal
    assert "not the hash" in db.refuses("CR001", *scoped("nonsense"))
    assert "chess" in db.refuses("CR001", *scoped(plain, scope=None))


def test_host_state_that_the_decision_cannot_see_again_is_not_taken_as_unchanged(db):
    assert "ost state" in db.refuses("CR001", *scoped(db.freeze(host={"queue": 1})))


def test_no_read_or_the_state_now_is_accepted_whatever_the_scope(db):
    old = db.freeze()
    db.claim("c", "hobby", "chess")
    for scope in ["[]", "{}", '"income"', '[{"subject": "aplicant"}]', '[{"subject": "applicant", "kye": "x"}]']:
        db.refuses("CR001", *scoped(old, scope))
        for read in [None, live_hash(db)]:
            db.run(*scoped(read, scope))
            assert "atCommit" not in journal(db)[-1] and standing(db)["verdict"] == "indeterminate"
            db.run(*setting(status="pending"))


def test_an_entry_may_match_nothing_only_if_it_says_so(db):
    read, scope = db.freeze(), [*INCOME, FRAUD | {"mayBeAbsent": True}]
    db.claim("c", "hobby", "chess")
    assert "Nothing on either side" in db.refuses("CR001", *scoped(read, [*INCOME, FRAUD]))
    db.run(*scoped(read, scope))
    assert standing(db)["verdict"] == "stands"
    assessed = db.one("SELECT credence_assess(%s, scope => %s)", read, journal_scope(db))
    assert any("applicant / fraud" in entry for entry in assessed["notCompared"])

    db.claim("c", "fraud", True)
    assert standing(db)["verdict"] == "changed"
    assert "fraud" in db.refuses("CR001", *setting(status="declined", snapshot_id=read))


def journal_scope(db):
    return db.one("SELECT scope::text FROM loans")


def test_a_hold_comes_before_a_stale_read_and_no_scope_hides_it(db):
    read = db.freeze()
    set_income(db, 31000)
    db.hold()
    db.refuses("CR002", *scoped(read))
    set_income(db, 52000)
    guard(db, on_hold="record")
    assert "sanctions match" in db.refuses("CR001", *scoped(read))

    under_hold = db.freeze()
    db.claim("c", "hobby", "chess")
    db.run(*scoped(under_hold))
    assert journal(db)[0]["held"] is True
    release_all(db)
    assert standing(db)["oversight_changed"] is True


def test_rows_of_one_statement_are_each_judged_by_their_own_scope(db):
    read = db.freeze()
    db.run("UPDATE ledger.claims SET value = '\"556\"' WHERE ref = 'phone'")
    insert = """INSERT INTO loans (id, status, snapshot_id, scope)
        SELECT 1 + id, 'approved', %s, jsonb_build_array(jsonb_build_object('subject', 'applicant', 'key', key))
        FROM unnest(%s::text[]) WITH ORDINALITY AS given (key, id)"""
    db.refuses("CR001", insert, read, ["phone", "income"])
    db.refuses("CR001", insert, read, ["income", "phone"])
    db.run(insert, read, ["income", "income"])
    assert kinds(db) == [RECORDED] * 2


def test_a_change_that_commits_while_the_decision_waits_for_the_case_is_seen(db):
    read = db.freeze()
    with db.transaction():
        db.freeze()
        attempt = db.connect().start_blocked(*scoped(read))
        set_income(db, 31000)
    assert attempt.exception(timeout=60).sqlstate == "CR001"
