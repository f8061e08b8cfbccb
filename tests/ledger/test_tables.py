"""The ready-made ledger's tables: what is in force, and what they refuse."""

import pytest

from support.loans import PAYSLIP, live, live_hash, open_loan, reference_hash, refs, refuses_data

SECTIONS = ["blockers", "cases", "claims", "evidence", "findings", "holds", "obligations", "relations", "sources"]
TABLES = sorted([*SECTIONS, "decisions", "steps"])
CLAIM = "INSERT INTO ledger.claims (case_id, ref, subject, key, value, status) VALUES "


@pytest.fixture
def loan(db):
    open_loan(db)
    return db


def test_the_tables_belong_to_the_user_and_outlive_the_extension(loan):
    loan.run("CREATE INDEX ON ledger.claims (key)")
    loan.run("DROP EXTENSION credence_snapshots CASCADE")
    assert loan.column("SELECT tablename FROM pg_tables WHERE schemaname = 'ledger' ORDER BY 1") == TABLES
    assert loan.column("SELECT ref FROM ledger.claims ORDER BY 1") == ["income", "phone"]


def test_the_ledger_is_read_through_ordinary_bindings(db):
    assert sorted(db.column("SELECT section FROM credence.bindings")) == SECTIONS
    assert db.rows("SELECT * FROM credence_check()") == []


def test_the_schema_may_have_any_name(bare):
    name, quoted = 'Loan\'s "book" $$ %I', '"Loan\'s ""book"" $$ %I"'
    bare.run("SELECT credence_create_ledger(%s)", name)
    bare.run(f"INSERT INTO {quoted}.cases (case_id) VALUES ('c')")
    bare.run(f"SELECT {quoted}.assert_claim('c', 's', 'k', '1', 'verified', '{{}}')")
    assert [claim["value"] for claim in live(bare)["claims"]] == [1]


def test_without_a_ledger_a_freeze_says_how_to_get_one(bare):
    assert "credence_create_ledger()" in bare.refuses("55000", "SELECT credence_snapshot('c')")
    bare.refuses("55000", "SELECT credence_current_payload('c')")


def test_a_default_ref_is_the_hash_of_the_content(db):
    db.add_case()
    expected = "claim:" + reference_hash({"subject": "applicant", "key": "income", "value": {"b": 1, "a": "é"}})
    assert db.claim("c", "income", {"a": "é", "b": 1.0}) == expected
    source = "INSERT INTO ledger.sources (kind, uri) VALUES ('payslip', 'file:payslip.pdf') RETURNING ref"
    assert db.one(source) == db.one("SELECT credence_source_ref('payslip', 'file:payslip.pdf', '{}')") == PAYSLIP


def test_other_rows_get_a_fresh_ref_even_when_their_content_repeats(db):
    db.add_case()
    for table, values in {
        "relations (case_id, kind, from_ref, to_ref)": "('c', 'k', 'free text', 'more of it')",
        "findings (case_id, summary)": "('c', 's')",
        "obligations (case_id, description)": "('c', 'd')",
        "holds (case_id, held_by, reason)": "('c', 'b', 'r')",
    }.items():
        assert len(set(db.column(f"INSERT INTO ledger.{table} VALUES {values}, {values} RETURNING ref"))) == 2


def test_copy_fills_in_refs_and_defaults(db):
    db.add_case()
    with db.conn.cursor().copy("COPY ledger.claims (case_id, subject, key, value) FROM STDIN") as copy:
        copy.write("c\ts\tk\t1\n")
    [claim] = live(db)["claims"]
    assert claim["ref"] == "claim:" + reference_hash({"subject": "s", "key": "k", "value": 1})
    assert claim["status"] == "reported"


def test_a_row_leaves_the_payload_when_out_of_force_and_may_come_back(loan):
    loan.run("INSERT INTO ledger.blockers (case_id, reason) VALUES ('c', 'unsigned')")
    whole = live_hash(loan)
    for table, out, back, section in [
        ("claims", "withdrawn_at = now()", "withdrawn_at = NULL", "claims"),
        ("claims", "withdrawn_at = now()", "withdrawn_at = NULL", "sourceRefs"),
        ("evidence", "retracted_at = now()", "retracted_at = NULL", "sourceRefs"),
        ("relations", "withdrawn_at = now()", "withdrawn_at = NULL", "relations"),
        ("findings", "status = 'resolved'", "status = 'open'", "findings"),
        ("findings", "status = 'dismissed', reason = 'on a hill'", "status = 'open'", "findings"),
        ("obligations", "status = 'met'", "status = 'open'", "obligations"),
        ("obligations", "status = 'waived'", "status = 'open'", "obligations"),
        ("blockers", "cleared_at = now()", "cleared_at = NULL", "blockers"),
    ]:
        loan.run(f"UPDATE ledger.{table} SET {out}")
        payload = live(loan)
        assert (payload | payload["oversight"])[section] == [], out
        loan.run(f"UPDATE ledger.{table} SET {back}")
        assert live_hash(loan) == whole, back


def test_rows_may_be_deleted(loan):
    for table in ["evidence", "claims", "relations", "findings", "obligations", "blockers"]:
        loan.run(f"DELETE FROM ledger.{table}")
    assert live(loan) == live(loan, loan.add_case("new")) | {"caseId": "c"}


def test_a_status_ignores_letter_case_and_outer_spaces(loan):
    loan.claim("c", "age", 40, status=" VeriFied ")
    loan.run("UPDATE ledger.claims SET status = 'ASSUMED ' WHERE ref = 'income'")
    assert [claim["status"] for claim in live(loan)["claims"]] == ["verified", "assumed", "reported"]


def test_a_claim_named_by_its_content_may_change_status_but_not_content(loan):
    ref = loan.claim("c", "age", 40)
    for edit in ["value = '41'", "key = 'height'", "subject = 'guarantor'"]:
        refuses_data(loan, f"UPDATE ledger.claims SET {edit} WHERE ref = %s", ref)
    refuses_data(loan, CLAIM + "('c', %s, 's', 'k', '1', 'reported')", "claim:" + "0" * 64)
    loan.run("UPDATE ledger.claims SET status = 'verified', value = '40.0' WHERE ref = %s", ref)
    assert live(loan)["claims"][0]["status"] == "verified"


def test_bad_rows_are_refused_and_the_case_stays_freezable(loan):
    before = live_hash(loan)
    for statement in [
        CLAIM + "('nobody', 'r', 's', 'k', '1', 'reported')",
        CLAIM + "('c', 'income', 's', 'k', '1', 'reported')",
        CLAIM + "('c', 'r', 's', 'k', '1', 'certain')",
        CLAIM + "('c', 'r', 's', 'k', NULL, 'reported')",
        CLAIM + "('c', 'r', NULL, 'k', '1', 'reported')",
        CLAIM + "('c', 'r', 's', NULL, '1', 'reported')",
        "UPDATE ledger.claims SET status = 'certain'",
        "UPDATE ledger.claims SET status = NULL",
        f"INSERT INTO ledger.evidence (case_id, claim_ref, source_ref) VALUES ('c', 'nothing', '{PAYSLIP}')",
        f"INSERT INTO ledger.evidence (case_id, claim_ref, source_ref) VALUES ('c', 'income', '{PAYSLIP}')",
        "INSERT INTO ledger.evidence (case_id, claim_ref, source_ref) VALUES ('c', 'income', 'source:nothing')",
        "INSERT INTO ledger.sources (ref, kind, uri) VALUES ('source:chosen', 'k', 'u')",
        "UPDATE ledger.sources SET uri = 'file:other.pdf'",
        "UPDATE ledger.findings SET status = 'dismissed'",
        "UPDATE ledger.findings SET status = 'forgotten'",
        "UPDATE ledger.obligations SET status = 'forgotten'",
        "UPDATE ledger.obligations SET due_at = 'infinity'",
        "UPDATE ledger.obligations SET due_at = '-infinity'",
        "UPDATE ledger.obligations SET due_at = '10000-01-01 00:00+00'",
        "UPDATE ledger.obligations SET due_at = '0001-12-31 00:00+00 BC'",
        "INSERT INTO ledger.holds (case_id, held_by) VALUES ('c', 'compliance')",
        "INSERT INTO ledger.blockers (case_id, reason) VALUES ('c', NULL)",
        "INSERT INTO ledger.cases (case_id) VALUES (repeat('x', 1001))",
    ]:
        refuses_data(loan, statement)
    assert loan.freeze() == before


@pytest.mark.parametrize(
    "value", ["(repeat('[', 101) || repeat(']', 101))::jsonb", "to_jsonb(repeat('x', 16 * 1024 * 1024))"]
)
def test_a_value_that_a_freeze_would_refuse_is_refused_on_write(loan, value):
    loan.refuses("54000", CLAIM + f"('c', 'own', 's', 'k', {value}, 'reported')")
    loan.refuses("54000", f"INSERT INTO ledger.claims (case_id, subject, key, value) VALUES ('c', 's', 'k', {value})")
    loan.refuses("54000", f"UPDATE ledger.claims SET value = {value} WHERE ref = 'income'")


def test_holds_are_never_deleted_and_a_release_is_final(loan):
    released, in_force = loan.hold(), loan.hold()
    loan.add_case("other")
    loan.run("UPDATE ledger.holds SET released_at = now(), released_by = 'compliance' WHERE ref = %s", released)
    for statement in [
        "DELETE FROM ledger.holds WHERE released_at IS NULL",
        "DELETE FROM ledger.holds WHERE released_at IS NOT NULL",
        "TRUNCATE ledger.holds",
        "TRUNCATE ledger.cases CASCADE",
        "UPDATE ledger.holds SET released_at = NULL, released_by = NULL",
        "UPDATE ledger.holds SET case_id = 'other' WHERE released_at IS NULL",
    ]:
        loan.refuses("55000", statement)
    refuses_data(loan, "DELETE FROM ledger.cases WHERE case_id = 'c'")
    oversight = live(loan)["oversight"]
    assert (oversight["holdCount"], refs(oversight["holds"])) == (2, [in_force])


def test_the_id_of_a_deleted_case_is_spent_only_if_it_has_a_journal(loan):
    snapshot = loan.freeze()
    loan.add_case("never frozen")
    loan.run("DELETE FROM ledger.cases")
    loan.add_case("never frozen")
    refuses_data(loan, "INSERT INTO ledger.cases (case_id) VALUES ('c')")
    refuses_data(loan, "UPDATE ledger.cases SET case_id = 'c'")
    assert refs(loan.one("SELECT credence_payload(%s)", snapshot)["claims"]) == ["income", "phone"]


def test_an_upsert_of_a_frozen_case_is_not_a_reuse_of_its_id(loan):
    loan.freeze()
    upsert = "ON CONFLICT (case_id) DO UPDATE SET case_id = excluded.case_id, title = excluded.title RETURNING title"
    assert loan.one(f"INSERT INTO ledger.cases (case_id, title) VALUES ('c', 'Mortgage') {upsert}") == "Mortgage"
