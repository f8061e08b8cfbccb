"""What a case's and a source's age counts from, and what expiry leaves of them."""

import pytest

from support import Client, cases, own_tables, run
from support.agents import apply, claim, decide

EXPIRE = "SELECT * FROM ledger.expire(%s, 'too old', dry_run => false)"
LIST = "SELECT * FROM ledger.expire(%s, 'too old')"
OWN = "SELECT * FROM credence_expire(%s, 'too old', dry_run => false)"

WRITES = {
    "title": "UPDATE ledger.cases SET title = 'Reopened'",
    "own column": "UPDATE ledger.cases SET team = 'fraud'",
    "claim": "SELECT ledger.assert_claim('c', 'applicant', 'debts', '1')",
    "withdrawal": "UPDATE ledger.claims SET withdrawn_at = '2001-01-01'",
    "deletion": "DELETE FROM ledger.claims",
    "evidence": "UPDATE ledger.evidence SET retracted_at = now()",
    "relation": "INSERT INTO ledger.relations (case_id, kind, from_ref, to_ref) VALUES ('c', 'doubts', 'a', 'b')",
    "finding": "INSERT INTO ledger.findings (case_id, summary) VALUES ('c', 'Debts?')",
    "obligation": "INSERT INTO ledger.obligations (case_id, description) VALUES ('c', 'Deeds')",
    "blocker": "INSERT INTO ledger.blockers VALUES ('c', 'Audit')",
    "step without changes": "SELECT ledger.apply('c', 'again', '{}')",
    "replica mode": "SET LOCAL session_replication_role = replica; UPDATE ledger.claims SET status = 'assumed'",
}


def now(db: Client):
    return db.one("SELECT clock_timestamp()")


def source(db: Client, uri: str) -> str:
    return db.one("SELECT ledger.add_source('letter', %s)", uri)


def open_case(db: Client, case: str = "c", uri: str = "s3://payslip") -> None:
    cited = claim("income", 52000) | {"sources": [{"kind": "letter", "uri": uri}]}
    apply(db, "intake", {"open": {"title": f"Loan to {case}"}, "claims": [cited]}, case)


def test_every_kind_of_write_makes_a_case_younger_whether_or_not_it_was_swept(db):
    db.run("ALTER TABLE ledger.cases ADD team text")
    open_case(db), db.freeze()
    before = now(db)
    assert db.rows(LIST, before) == [("c", "would erase")]
    for name, write in WRITES.items():
        with db.conn.transaction(force_rollback=True):
            db.run(write)
            assert db.rows(EXPIRE, before) == [], name
            db.run("SELECT credence_sweep()")
            assert db.rows(EXPIRE, before) == [], name
            assert db.rows(EXPIRE, now(db)) == [("c", "erased")], name


def test_the_last_write_of_a_long_transaction_counts(db):
    db.add_case()
    with db.transaction():
        db.claim("c", "income", 1)
        between = now(db)
        db.claim("c", "debts", 1)
    assert db.rows(LIST, between) == []


def test_a_case_that_was_never_frozen_or_whose_record_alone_was_erased_is_cleared(db):
    open_case(db, "unfrozen"), open_case(db, "recordless"), db.freeze("recordless")
    db.run("SELECT credence_erase('recordless', 'asked to')")
    db.run("DELETE FROM ledger.cases WHERE case_id = %s", db.add_case("gone"))

    assert db.rows(EXPIRE, now(db)) == [("recordless", "erased"), ("unfrozen", "erased")]

    dump = run("pg_dump", env=db.env).stdout
    assert [word for word in ["Loan to", "52000", "s3://payslip"] if word in dump] == []
    assert db.rows(EXPIRE, now(db)) == cases.problems(db) == []


def test_a_case_that_was_loaded_past_the_triggers_ages_from_the_first_expiry(db):
    before = now(db)
    db.run("ALTER TABLE ledger.cases DISABLE TRIGGER track_case")
    db.add_case()
    assert "track_case on ledger.cases" in db.refuses("55000", LIST, before)
    db.run("ALTER TABLE ledger.cases ENABLE ALWAYS TRIGGER track_case")
    assert db.rows(LIST, now(db)) == db.rows(EXPIRE, now(db)) == []
    assert db.rows(EXPIRE, now(db)) == [("c", "erased")]


def test_a_source_goes_once_it_is_old_and_nothing_cites_it(db):
    db.run("CREATE TABLE scans (source_ref text REFERENCES ledger.sources)")
    source(db, "stray"), db.run("INSERT INTO scans VALUES (%s)", source(db, "scanned"))
    open_case(db, "old", "shared"), open_case(db, "older", "its own"), open_case(db, "young", "in a snapshot")
    before = now(db)
    db.freeze("young"), db.run("DELETE FROM ledger.claims WHERE case_id = 'young'")
    open_case(db, "younger", "shared"), source(db, "just added")
    uris = "SELECT uri FROM ledger.sources ORDER BY uri"

    assert len(db.rows(LIST, before)) == 2 and len(db.column(uris)) == 6
    assert db.rows(EXPIRE, before) == [("old", "erased"), ("older", "erased")]

    assert db.column(uris) == ["in a snapshot", "just added", "scanned", "shared"]
    assert db.notices[1::2] == [f"expiry {did} 1 source that nothing cites" for did in ["would delete", "deleted"]]


def test_a_foreign_key_of_the_users_neither_fails_an_expiry_nor_loses_a_row_of_no_case(db):
    db.run("""CREATE TABLE scans (ref text REFERENCES ledger.sources);
              CREATE TABLE texts (ref text REFERENCES ledger.sources ON DELETE CASCADE)""")
    open_case(db, "a", "scanned"), open_case(db, "b", "read")
    db.run("INSERT INTO scans VALUES (%s)", source(db, "scanned"))
    db.run("INSERT INTO texts VALUES (%s), (%s)", source(db, "read"), source(db, "stray"))
    assert db.rows(EXPIRE, now(db)) == [("a", "erased"), ("b", "erased")]
    assert db.column("SELECT uri FROM ledger.sources ORDER BY uri") == ["scanned", "stray"]
    assert db.notices == ["erasure does not clear your own tables: public.scans"]


def test_a_section_in_a_table_of_the_users_must_be_tracked_and_is_named(db):
    db.run(f"""CREATE TABLE links (case_id text, {own_tables.COLUMNS["evidence"]})""")
    db.run("SELECT credence_bind('evidence', 'links')")
    db.run("INSERT INTO links VALUES (%s, 'r', %s)", db.add_case("young"), source(db, "cited")), db.add_case("old")
    before = now(db)
    assert "public.links, which is not tracked" in db.refuses("55000", LIST, before)
    db.run("""CREATE TRIGGER track AFTER INSERT OR UPDATE OR DELETE ON links
              FOR EACH ROW EXECUTE FUNCTION credence_track('case_id');
              UPDATE links SET claim_ref = 's' """)
    assert db.rows(EXPIRE, before) == [("old", "erased")]
    assert db.column("SELECT uri FROM ledger.sources") == ["cited"]
    assert db.notices == ["erasure does not clear your own tables: ledger.sources, public.links"]


def test_a_case_that_was_deleted_is_erased_with_its_sources(db):
    open_case(db), db.freeze()
    db.run("DELETE FROM ledger.cases; SELECT ledger.erase_case('c', 'asked to')")
    assert "s3://payslip" not in run("pg_dump", env=db.env).stdout


def test_a_source_that_is_being_cited_is_neither_deleted_nor_waited_for(db):
    cited, before, expirer = source(db, "stray"), now(db), db.connect()
    expirer.run("SET lock_timeout = '10s'")
    with db.transaction():
        db.run("SELECT ledger.assert_claim(%s, 'a', 'b', '1', sources => %s::text[])", db.add_case(), [cited])
        assert expirer.rows(EXPIRE, before) == []
    assert db.column("SELECT uri FROM ledger.sources") == ["stray"]


@pytest.mark.parametrize(
    "call", ["SELECT ledger.erase_case('c', 'asked to')", "SELECT ledger.expire(now(), 'old', false)"]
)
def test_the_users_own_columns_are_named_and_can_be_cleared_afterwards(db, call):
    db.run("""ALTER TABLE ledger.cases ADD "Full Name" text NOT NULL DEFAULT 'A. Zebra';
              ALTER TABLE ledger.decisions ADD letter text; ALTER TABLE ledger.claims ADD quote text""")
    open_case(db), decide(db, "approve"), open_case(db, "d")
    db.run(call)
    assert db.notices == ['erasure does not clear your own columns: ledger.cases."Full Name", ledger.decisions.letter']
    db.run("""UPDATE ledger.cases SET "Full Name" = 'erased' WHERE case_id = 'c'""")
    assert "c" not in dict(db.rows(LIST, now(db)))


def test_a_ledger_in_another_schema_that_lacks_tables_and_columns_expires(db):
    open_case(db)
    db.run("""SELECT credence_bind_empty('relations'); DROP TABLE ledger.relations CASCADE;
              ALTER TABLE ledger.cases DROP title; ALTER SCHEMA ledger RENAME TO "Old Cases" """)
    assert '"Old Cases".expire' in db.refuses("55000", OWN, "now")
    assert db.rows("""SELECT * FROM "Old Cases".expire(now(), 'old', false)""") == [("c", "erased")]
    assert db.rows('SELECT FROM "Old Cases".claims') == []


def test_credence_expire_is_for_tables_of_ones_own(db, new_role):
    for dry_run in [True, False]:
        assert "ledger.expire" in db.refuses("55000", "SELECT credence_expire(now(), 'old', %s)", dry_run)
    app = own_tables.create_tables(db, new_role())
    app.run("""CREATE TRIGGER track AFTER INSERT OR UPDATE OR DELETE ON app.claims
               FOR EACH ROW EXECUTE FUNCTION credence_track('case_id')""")
    for case in ["c", "old", "preserved", "written"]:
        own_tables.add_case(app, case), db.freeze(case)
    before, other = now(db), db.connect()
    app.run("UPDATE app.claims SET value = '1' WHERE case_id = 'written'")
    assert "credence_expire" in db.refuses("55000", EXPIRE, before)
    assert "future" in db.refuses("22023", OWN, "infinity")

    db.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    other.run("SELECT credence_preserve('preserved', 'lawsuit')")
    db.refuses("40001", OWN, before)
    db.run("ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    app.run(own_tables.HOLD)
    assert db.rows(OWN, before) == [("c", "held"), ("old", "erased")]
    db.run("COMMIT")
    assert db.rows(OWN, before) == cases.problems(db) == []
    app.run("UPDATE app.claims SET value = '2' WHERE case_id = 'old'")
