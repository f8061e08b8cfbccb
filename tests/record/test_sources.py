"""Named sources, a claim's detail, and who released a hold."""

import pytest

from support import cases, credence, format_1, loans, own_tables, record
from support.checks import faults, only_fault
from support.own_tables import bind
from support.record import cite, contents

URI = "s3://loans/7/payslip.pdf"
LABEL = f"payslip {URI} (revision 1)"
SOURCES = "CREATE TABLE app.sources (ref text, kind text, uri text); CREATE INDEX ON app.sources (ref)"


def test_each_source_is_described_once_by_the_freeze_that_first_cites_it(db):
    first = cite(db, URI, db.add_case())
    db.freeze()
    db.run("UPDATE ledger.evidence SET retracted_at = now()")
    db.freeze()
    second = cite(db, URI, key="bonus", revision=2)
    cite(db, URI)
    db.freeze()
    assert contents(db, "snapshot.taken") == [
        {"sources": [{"ref": first, "kind": "payslip", "uri": URI, "meta": {"revision": 1}}]},
        None,
        {"sources": [{"ref": second, "kind": "payslip", "uri": URI, "meta": {"revision": 2}}]},
    ]


def test_every_rendering_names_a_document_whose_row_is_gone(db, tmp_path):
    before = db.freeze(db.add_case())
    source = cite(db, URI)
    after = db.freeze()
    db.run("DELETE FROM ledger.evidence; DELETE FROM ledger.sources")
    claim, bundle = db.one("SELECT ref FROM ledger.claims"), cases.export(db, tmp_path)

    assert db.diff(before, after)["names"] == {source: LABEL, claim: "applicant / income = 52000"}
    for words in [
        db.words(before, after),
        " ".join(db.one("SELECT credence_assess(%s)", after)["reasons"]),
    ]:
        assert LABEL in words and "source:" not in words
    assert LABEL in credence("show", bundle, after).stdout
    assert credence("diff", bundle, before, after, check=False).stdout.strip() == db.words(before, after).strip()


def test_a_document_that_was_never_frozen_is_named_from_the_live_evidence(db):
    before = db.freeze(db.add_case())
    source = cite(db, URI)
    assert db.one("SELECT credence_assess(%s)", before)["diff"]["names"][source] == LABEL


@pytest.mark.parametrize("case", ["c", "theirs", "no such case"])
def test_a_made_up_payload_reveals_no_other_tenants_source(db, tenants, case):
    ours, theirs = tenants
    secret = cite(db, "s3://theirs/secret.pdf", "theirs")
    real = loans.stored(theirs, theirs.freeze("theirs"))
    made_up, empty = real | {"caseId": case}, {"version": 1, "caseId": case, "claims": [], "sourceRefs": []}
    assert ours.one("SELECT credence_diff(%s, %s)", empty, made_up)["names"][secret] == secret[:19]
    assert "secret" in theirs.one("SELECT credence_diff(%s, %s)", empty | {"caseId": "theirs"}, real)["names"][secret]


def test_a_source_that_is_described_later_is_recorded_by_the_next_new_state(bare, app, tmp_path):
    app.run(f"{SOURCES}; INSERT INTO app.evidence VALUES ('c', 'r1', 'doc')")
    bind(bare, "sources", "app.sources")
    app.freeze()
    app.run("INSERT INTO app.sources VALUES ('doc', 'letter', NULL)")
    app.freeze(meta={"run": 2})
    described = {"sources": [{"ref": "doc", "kind": "letter", "uri": None, "meta": {}}]}
    assert contents(app, "snapshot.taken") == [None, described]
    record.assert_all_verify(bare, tmp_path)


def test_a_decision_on_a_state_frozen_in_format_1_names_its_documents(db, tmp_path):
    cite(db, URI, db.add_case())
    db.freeze()
    format_1.rewrite_history(db)
    record.guard_approvals(db)
    db.run(record.DECIDE, "c")
    assert db.column("SELECT uri FROM credence_reports.decision_sources") == [URI]
    record.assert_all_verify(db, tmp_path)


def test_the_check_asks_for_sources_where_evidence_could_be_named(bare, new_role):
    own_tables.create_tables(bare, new_role()).run(SOURCES)
    assert only_fault(bare, "warning") == "sources is not bound, so the names of documents are not recorded"
    for remedy in "bind('sources', 'app.sources')", "bind_empty('sources')", "bind_empty('evidence')":
        with bare.conn.transaction(force_rollback=True):
            bare.run(f"SELECT credence_{remedy}")
            assert faults(bare) == []


def test_a_source_that_is_described_in_two_ways_is_refused(bare, app):
    app.run(f"""{SOURCES}; INSERT INTO app.evidence VALUES ('c', 'r1', 'doc');
                INSERT INTO app.sources VALUES ('doc', 'letter', 'a'), ('doc', 'letter', 'b')""")
    bind(bare, "sources", "app.sources")
    assert '"doc" in two ways' in app.refuses("22023", "SELECT credence_snapshot('c')")
    assert "uri is missing" in bare.refuses("22023", "SELECT credence_bind('sources', 'app.findings')")


def test_a_detail_and_a_releaser_are_read_only_once_they_are_bound(bare, new_role):
    """A binding of 0.1.0 notes neither column, just as one from before they were added."""
    app = own_tables.create_tables(bare, new_role())
    own_tables.add_case(app)
    before = app.freeze()
    app.run("""ALTER TABLE app.claims ADD detail jsonb DEFAULT '{"page": 2}';
               ALTER TABLE app.holds ADD released_by text DEFAULT 'the chair'""")
    assert app.freeze() == before
    app.run("INSERT INTO app.holds VALUES ('c', 'h1', 'b', 'r', true)")

    bind(bare, "claims", "app.claims"), bind(bare, "holds", "app.holds")

    app.run("INSERT INTO app.holds VALUES ('c', 'h2', 'b', 'r', true)")
    assert [content["by"] for content in contents(app, "hold.released")] == [None, "the chair"]
    assert loans.live(app)["claims"][0]["detail"] == {"page": 2}


def test_a_detail_is_frozen_and_its_change_is_only_an_amendment(db, tmp_path):
    cite(db, URI, db.add_case())
    db.claim("c", "phone", "555")
    states = [db.freeze()]
    for confidence in [80, 95]:
        db.run("SELECT ledger.assert_claim('c', 'applicant', 'income', '52000', detail => %s)", {"sure": confidence})
        states.append(db.freeze())
    payloads = [loans.stored(db, state) for state in states]
    assert [payload["version"] for payload in payloads] == [1, 2, 2]
    assert [claim.get("detail", "none") for claim in payloads[2]["claims"]] == [{"sure": 95}, "none"]
    for earlier in states[:2]:
        diff = db.diff(earlier, states[2])
        assert (diff["verdict"], len(diff["amended"]), diff["worldChanged"]) == ("changed", 1, False)
        assert diff["valueDeltas"] == diff["statusTransitions"] == diff["added"] == diff["evidenceDeltas"] == []
    db.run("UPDATE ledger.claims SET detail = NULL")
    assert db.freeze() == states[0]
    record.assert_all_verify(db, tmp_path)


def test_claims_that_differ_only_in_detail_are_not_tied(db):
    db.add_case()
    db.run("""INSERT INTO ledger.claims (case_id, ref, subject, key, value, detail)
               VALUES ('c', 'a', 's', 'k', '1', '{"page": 1}'), ('c', 'b', 's', 'k', '1', '{"page": 2}')""")
    assert db.rows("SELECT value, tied FROM credence_reports.answers") == [(1, False)]


def test_the_ledger_refuses_a_detail_that_could_not_be_frozen(db):
    db.claim(db.add_case(), "income", 1)
    db.refuses("54000", "UPDATE ledger.claims SET detail = (repeat('[', 101) || repeat(']', 101))::jsonb")


def test_the_form_with_detail_leaves_the_released_call_unique(db):
    db.add_case("c")
    source = db.one("SELECT ledger.add_source('payslip', 's3://payslip')")
    # Drivers send these without a type.
    db.run("SELECT ledger.assert_claim(%s, %s, %s, %s, %s, %s)", "c", "s", "a", "1", "verified", f"{{{source}}}")
    db.run("SELECT ledger.assert_claim('c', 's', 'b', '1', NULL, NULL)")
    db.run(
        "SELECT ledger.assert_claim('c', 's', 'c', '1', detail => '{}', status => 'assumed', sources => %s)", [source]
    )
    assert db.column("SELECT status::text FROM ledger.claims ORDER BY key") == ["verified", "reported", "assumed"]
    assert db.one("SELECT count(*) FROM ledger.evidence") == 2
