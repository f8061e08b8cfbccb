"""The JSON Schemas, held against real output."""

import json

import pytest
from jsonschema import Draft202012Validator

from support import bundles
from support.loans import open_loan, stored
from support.schemas import SCHEMAS, content_validator, validator

CHANGES = [
    "SELECT",
    """SELECT ledger.assert_claim('c', 'applicant', 'income', 'null'), ledger.place_hold('c', 'b', 'r', NULL);
       INSERT INTO ledger.blockers (case_id, reason) VALUES ('c', 'unsigned');
       INSERT INTO ledger.findings (case_id, summary) VALUES ('c', '?')""",
    """UPDATE ledger.claims SET status = 'verified'; UPDATE ledger.evidence SET claim_ref = 'phone';
       UPDATE ledger.findings SET key = 'k'; UPDATE ledger.obligations SET due_at = NULL;
       UPDATE ledger.relations SET kind = 'k'; UPDATE ledger.holds SET released_at = now(), released_by = 'b'""",
    "DELETE FROM ledger.evidence; DELETE FROM ledger.claims; DELETE FROM ledger.findings; DELETE FROM ledger.relations",
    "SELECT credence_unbind(unnest(ARRAY['evidence', 'findings', 'obligations', 'relations', 'holds', 'blockers']))",
]


@pytest.fixture
def outputs(db):
    """What each function returns as a case goes through every kind of change."""
    open_loan(db)
    found = {"receipt": [], "payload": [], "diff": [], "assessment": []}
    previous = db.freeze("c", {"model": "m1"}, {"rate": 4})
    found["payload"].append(stored(db, previous))
    for change in CHANGES:
        db.run(change)
        receipt = db.one("SELECT credence_snapshot('c', meta => jsonb_build_object('model', %s::text))", change)
        found["receipt"].append(receipt)
        found["payload"].append(stored(db, receipt["id"]))
        found["diff"] += [db.diff(previous, receipt["id"]), db.diff(receipt["id"], previous)]
        found["assessment"] += db.column("SELECT credence_assess(unnest(%s::text[]))", [previous, receipt["id"]])
        previous = receipt["id"]
    return found


def test_real_output_is_valid_and_has_exactly_the_fields_described(outputs):
    assert {assessment["verdict"] for assessment in outputs["assessment"]} == {"stands", "changed", "indeterminate"}
    for name, documents in outputs.items():
        schema = validator(name)
        schema.check_schema(schema.schema)
        for document in documents:
            schema.validate(document)
        assert set().union(*documents) == set(schema.schema["properties"])


def test_the_schemas_refuse_output_that_would_mislead(outputs):
    payload, flagged, assessment = outputs["payload"][0], outputs["diff"][-1], outputs["assessment"][0]
    for name, document in [
        ("payload", payload | {"findings": None}),
        ("payload", payload | {"takenAt": "today"}),
        ("payload", payload | {"claims": [payload["claims"][0] | {"status": "certain"}]}),
        ("payload", payload | {"version": 2}),
        ("payload", payload | {"claims": [payload["claims"][0] | {"detail": {"page": 2}}]}),
        ("receipt", outputs["receipt"][0] | {"id": "abc"}),
        ("diff", flagged | {"verdict": "unchanged"}),
        ("diff", flagged | {"newUnknowns": []}),
        ("diff", flagged | {"oversightIndeterminate": False}),
        ("diff", flagged | {"names": {"income": None}}),
        ("assessment", assessment | {"reasons": []}),
        ("assessment", assessment | {"diff": {}}),
    ]:
        assert not validator(name).is_valid(document), document


def test_a_payload_with_a_detail_has_version_2(db):
    claim = {"ref": "a", "subject": "s", "key": "k", "value": 1, "status": "reported"}
    before = {"version": 1, "caseId": "c", "claims": [claim]}
    after = before | {"version": 2, "claims": [claim | {"detail": {"page": 2}}]}
    validator("payload").validate(after)
    validator("diff").validate(db.one("SELECT credence_diff(%s, %s)", before, after))


def test_each_events_content_has_a_schema_that_allows_nothing_more():
    Draft202012Validator.check_schema(SCHEMAS["content.schema.json"])
    lines = bundles.whole_record()
    # tests/approvals checks the content of the three events that format 3 added.
    for name in SCHEMAS["content.schema.json"]["$defs"].keys() - {
        "proposal.made",
        "proposal.answered",
        "case.corrected",
    }:
        value = bundles.content_of(lines, name.replace("restored", "taken"))["value"]
        for schema in [validator("content"), content_validator(name)]:
            schema.validate(value)
            assert not schema.is_valid(value | {"more": 1})


def test_the_scopes_schema_accepts_what_the_extension_does(db):
    open_loan(db)
    assess, snapshot = "SELECT credence_assess(%s::text, scope => %s::text::jsonb) ->> 'verdict'", db.freeze()
    for scope in [[{"subject": "applicant", "key": None}], [{"subject": "s", "key": "k", "mayBeAbsent": True}]]:
        validator("scope").validate(scope)
        assert db.one(assess, snapshot, json.dumps(scope)) == "stands"
    for scope in [[], [{"key": "k"}], [{"subject": "s", "keys": []}], [{"subject": "s", "mayBeAbsent": "yes"}]]:
        assert not validator("scope").is_valid(scope)
        db.refuses("22023", assess, snapshot, json.dumps(scope))
