"""Dropping the extension, and taking the data along."""

import re

from support import ROOT, credence, run
from support.history import with_history


def test_a_store_in_use_is_not_dropped_without_cascade(db):
    snapshot = db.freeze(db.add_case("c"))

    refusal = db.refuses("2BP01", "DROP EXTENSION credence_snapshots")

    assert "credence.in_use" in refusal
    assert db.one("SELECT credence_payload(%s)", snapshot)["caseId"] == "c"


def test_a_store_over_ones_own_tables_is_protected_too(bare):
    bare.run("""CREATE TABLE cases AS SELECT 'c' AS case_id;
                CREATE TABLE claims (case_id text, ref text, subject text, key text, value jsonb, status text);
                SELECT credence_bind('cases', 'cases'), credence_bind('claims', 'claims')""")
    bare.freeze("c")
    bare.run("DROP TABLE cases, claims")

    bare.refuses("2BP01", "DROP EXTENSION credence_snapshots")


def test_an_unused_extension_drops_and_can_be_created_again(bare):
    bare.run("DROP EXTENSION credence_snapshots")
    assert bare.rows("SELECT proname FROM pg_proc WHERE proname LIKE 'credence%'") == []

    bare.run("CREATE EXTENSION credence_snapshots; SELECT credence_create_ledger()")
    assert len(bare.freeze(bare.add_case("c"))) == 64


def test_the_manuals_way_out_keeps_the_ledger_the_decisions_and_a_verifiable_archive(new_server, tmp_path):
    db = with_history(new_server())
    kept = ["SELECT * FROM ledger.claims ORDER BY 1, 2", "SELECT * FROM approvals ORDER BY id"]
    before = list(map(db.rows, kept))
    section = (ROOT / "docs/operations.md").read_text().split("## Leave with your data")[1].split("\n## ")[0]

    run("bash", "-euc", "\n".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL)), env=db.env, cwd=tmp_path)

    assert db.rows("SELECT FROM pg_extension WHERE extname = 'credence_snapshots'") == []
    assert list(map(db.rows, kept)) == before
    db.run("INSERT INTO approvals (case_id) VALUES ('held')")
    db.run("INSERT INTO ledger.claims (case_id, ref, subject, key, value) VALUES ('held', 'r', 's', 'k', '1')")
    verified = credence("verify", tmp_path / "cases.jsonl", "--digest", tmp_path / "digest.json")
    assert "an archive of 4 cases" in verified.stdout


def test_the_ledger_that_was_left_is_taken_up_again_with_its_triggers_and_functions(db):
    db.claim(db.add_case("c"), "income", 52000)
    # The guard gets a new id.
    triggers = """SELECT regexp_replace(pg_get_triggerdef(oid), '[0-9a-f-]{36}', ''), tgenabled
                  FROM pg_trigger
                  UNION SELECT oid::regprocedure::text, NULL FROM pg_proc WHERE pronamespace = 'ledger'::regnamespace
                  ORDER BY 1"""
    snapshot = db.freeze()
    before = db.rows(triggers)
    db.run("DROP EXTENSION credence_snapshots CASCADE")

    db.run("CREATE EXTENSION credence_snapshots; SELECT credence_create_ledger()")

    assert (db.freeze(), db.rows(triggers)) == (snapshot, before)
    assert [notice for notice in db.notices if "was edited" in notice] == []
    db.run("SELECT ledger.assert_claim('c', 'applicant', 'age', '40'), ledger.place_hold('c', 'compliance', 'review')")
    assert db.rows("SELECT * FROM credence_check()") == []
