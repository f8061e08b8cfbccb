"""What each change of `ledger.apply` does."""

import json
import uuid
from datetime import UTC, datetime
from decimal import Decimal
from itertools import product

import pytest
from jsonschema import Draft202012Validator

from support import ROOT, Jsonb
from support.agents import APPLY, HOLD, INTAKE, PAYSLIP, apply, claim, everything, in_force

STATUSES = ["assumed", "inferred", "reported", "verified"]
SCHEMA = json.loads((ROOT / "schemas/changes.schema.json").read_text())


@pytest.fixture
def db(db):
    db.add_case("c")
    return db


def test_one_call_writes_every_section_and_returns_the_refs(db):
    db.run("DELETE FROM ledger.cases")

    refs = apply(db, "intake", {**INTAKE, "hold": HOLD})

    assert db.rows("TABLE ledger.cases") == [("c", "Loan for a house", True)]
    assert db.rows("SELECT ref, subject, key, value, status, detail FROM ledger.bound_claims") == [
        (*refs["claims"], "applicant", "income", 52000, "reported", {"quote": "Gross pay"})
    ]
    assert db.dicts("SELECT kind, uri, meta FROM ledger.sources") == [PAYSLIP]
    assert db.rows("SELECT claim_ref, source_ref FROM ledger.bound_evidence") == [(*refs["claims"], *refs["sources"])]
    assert db.rows("TABLE ledger.bound_findings") == [("c", "debts", "Other debts", "unknown", "applicant", "debts")]
    due = datetime(2031, 3, 1, tzinfo=UTC)
    assert db.rows("TABLE ledger.bound_obligations") == [("c", "survey", "Value the house", "surveyor", due)]
    assert db.rows("SELECT ref, held_by, reason, intervention_point FROM ledger.holds") == [
        (refs["hold"], *HOLD.values())
    ]
    assert (refs["unknowns"], refs["obligations"]) == (["debts"], ["survey"])
    assert db.column("SELECT event FROM credence.events") == ["hold.placed"]


def test_open_leaves_an_existing_case_and_the_users_defaults_alone(db):
    db.run("DELETE FROM ledger.cases; ALTER TABLE ledger.cases ALTER autonomous SET DEFAULT false")
    apply(db, "first", {"open": {"title": "First"}})
    apply(db, "second", {"open": {"title": "Second", "autonomous": True}})
    apply(db, "first", {"open": {}}, case="d")
    assert db.rows("SELECT * FROM ledger.cases ORDER BY 1") == [("c", "First", False), ("d", None, False)]
    assert "open" in db.refuses("P0002", APPLY, "e", "first", {})
    db.refuses("54000", APPLY, "e" * 1001, "first", {"open": {}})


def test_refs_that_were_made_close_what_they_name(db):
    batch = {"claims": [claim("a", 1)], "unknowns": [{"summary": "x"}] * 2, "obligations": [{"description": "y"}]}
    refs = apply(db, "add", batch)
    closing = {"withdraw": refs["claims"], "resolve": refs["unknowns"][:1], "met": refs["obligations"]}
    apply(db, "close", closing)
    apply(db, "close again", closing)
    assert in_force(db) == set()
    assert db.column("SELECT ref FROM ledger.bound_findings") == refs["unknowns"][1:]
    assert db.column("SELECT status FROM ledger.obligations") == ["met"]


def test_a_known_ref_is_reworded_and_open_again(db):
    apply(db, "intake", {**INTAKE, "resolve": ["debts"], "met": ["survey"]})
    again = {"unknowns": [{"ref": "debts", "summary": "New"}], "obligations": [{"ref": "survey", "description": "New"}]}
    apply(db, "again", again)
    assert db.rows("SELECT summary, key, status FROM ledger.findings") == [("New", None, "open")]
    assert db.rows("SELECT description, due_at, status FROM ledger.obligations") == [("New", None, "open")]


@pytest.mark.parametrize("member", ["withdraw", "resolve", "met"])
def test_a_batch_fails_whole_and_keeps_its_step(db, member):
    before = everything(db)
    error = db.refuses("P0002", APPLY, "c", "intake", {**INTAKE, "hold": HOLD, member: ["typo"]})
    assert f"changes.{member}[0]" in error and '"typo"' in error
    assert everything(db) == before
    assert apply(db, "intake", INTAKE)["unknowns"] == ["debts"]


def test_a_status_is_raised_and_never_lowered(db):
    pairs = list(product(STATUSES, [*STATUSES, None]))
    apply(db, "first", {"claims": [claim(f"{old} {new}", 1, old) for old, new in pairs]})
    apply(db, "second", {"claims": [claim(f"{old} {new}", 1, new) for old, new in pairs]})
    assert in_force(db) == {(f"{old} {new}", 1, max(old, new or old, key=STATUSES.index)) for old, new in pairs}


def test_a_weaker_repetition_adds_its_source_and_keeps_the_stronger_detail(db):
    detail = "SELECT detail FROM ledger.claims"
    apply(db, "1", {"claims": [claim("a", 1, detail="first")]})
    apply(db, "2", {"claims": [claim("a", 1, " Verified", detail="checked")]})
    apply(db, "3", {"claims": [claim("a", 1, "verified")]})
    apply(db, "4", {"claims": [claim("a", 1, detail="guess", sources=[PAYSLIP, PAYSLIP])]})
    assert db.one(detail) == "checked"
    assert db.one("SELECT count(*) FROM ledger.bound_evidence") == 1


def test_a_verified_claim_that_was_withdrawn_does_not_come_back_verified(db):
    refs = apply(db, "1", {"claims": [claim("a", 1, "verified", detail="checked")]})
    db.run("SELECT ledger.withdraw_claim('c', %s)", *refs["claims"])
    apply(db, "2", {"claims": [claim("a", 1)]})
    assert db.rows("SELECT status, detail FROM ledger.bound_claims") == [("reported", None)]


def test_replace_withdraws_the_others_of_its_group_except_stronger_ones(db):
    others = [claim("b", 1), {**claim("a", "other subject"), "subject": "house"}]
    apply(db, "1", {"claims": [claim("a", status, status) for status in STATUSES] + others})
    apply(db, "1", {"open": {}, "claims": [claim("a", 1)]}, case="d")
    apply(db, "2", {"claims": [claim("a", "new", "reported", replace=True), claim("b", 2, replace=False)]})
    assert {value for _, value, _ in in_force(db)} == {"new", "verified", 1, 2, "other subject"}
    assert in_force(db, "d") == {("a", 1, "reported")}


def test_a_claim_replaces_earlier_ones_of_its_batch_and_rivals_that_both_replace_tie(db):
    apply(db, "1", {"claims": [claim("a", 1), claim("a", 2, replace=True), claim("A", 3, replace=True), claim("a", 4)]})
    assert {value for _, value, _ in in_force(db)} == {2, 3, 4}
    apply(db, "2", {"claims": [claim("a", 2, replace=True), claim("a", 5, replace=True)]})
    assert {value for _, value, _ in in_force(db)} == {2, 5}
    assert set(db.column("SELECT tied FROM credence_reports.answers")) == {True}


def test_a_guess_does_not_replace_with_the_strength_of_the_claim_that_it_repeats(db):
    apply(db, "1", {"claims": [claim("a", 1, "verified"), claim("a", 2, "verified"), claim("a", 3, "assumed")]})
    apply(db, "2", {"claims": [claim("a", 1, "assumed", replace=True)]})
    assert in_force(db) == {("a", 1, "verified"), ("a", 2, "verified")}


def test_replace_spares_a_claim_that_is_verified_while_it_waits(db):
    apply(db, "1", {"claims": [claim("a", 1), claim("a", 2)]})
    with db.transaction():
        db.run("UPDATE ledger.claims SET status = 'verified' WHERE value = '1'")
        replacing = db.connect().start_blocked(APPLY, "c", "2", {"claims": [claim("a", 3, replace=True)]})
    replacing.result()
    assert in_force(db) == {("a", 1, "verified"), ("a", 3, "reported")}


@pytest.mark.parametrize(("member", "words"), [("unknowns", "summary"), ("obligations", "description")])
def test_no_item_is_lost_to_another_with_its_ref(db, member, words):
    def batch(ref, *texts):
        return {member: [{"ref": ref, words: text} for text in texts]}

    assert f"changes.{member}[1].ref" in db.refuses("22023", APPLY, "c", "1", batch("r", "one", "two"))
    apply(db, "1", batch("r", "same", "same"))
    apply(db, "2", batch("", "one", "two"))
    items = db.one("SELECT credence_brief(credence_current_payload('c'))")[member]
    assert sorted(item[words] for item in items) == ["one", "same", "two"]


def test_an_unknown_with_an_empty_subject_or_key_is_within_a_scope(db):
    unknowns = [{"summary": "x", "subject": subject, "key": ""} for subject in ["", "applicant"]]
    apply(db, "1", {"unknowns": unknowns})
    scope = Jsonb([{"subject": "applicant", "key": "income"}])
    assert len(db.one("SELECT credence_brief(credence_current_payload('c'), %s)", scope)["unknowns"]) == 2


def test_a_short_ref_withdraws_only_a_claim_that_it_alone_fits(db):
    one, two, three = (ref[:18] for ref in apply(db, "1", {"claims": [claim(key, 1) for key in "abc"]})["claims"])
    db.run("INSERT INTO ledger.claims VALUES ('c', %s, 'applicant', 'd', '1')", f"{three} of my own")
    db.refuses("P0002", APPLY, "c", "2", {"withdraw": [one, three]})
    apply(db, "2", {"withdraw": [one, two]})
    assert {key for key, _, _ in in_force(db)} == {"c", "d"}


def test_a_batch_withdraws_after_it_adds(db):
    refs = apply(db, "1", {"claims": [claim("a", 1)]})
    apply(db, "2", {"withdraw": refs["claims"], "claims": [claim("a", 1)]})
    assert in_force(db) == set()


def test_values_keep_their_digits_and_texts_stay_text(db):
    values = [10**40 + 1, Decimal("0.1000000000000000000001"), None, "'); DROP TABLE claims; -- %s $1", {"a": [None]}]
    apply(db, "'; --", {"claims": [claim(str(place), value) for place, value in enumerate(values)]})
    assert db.column("SELECT value FROM ledger.claims ORDER BY key") == values


def test_a_due_time_does_not_depend_on_the_session(db):
    db.run("SET timezone = 'Asia/Tokyo'")
    times = ["2031-03-01", "2031-03-01T00:00", "2031-03-01T00:00:00.0Z", "2031-03-01 02:00+02:00"]
    times += [" 2031-02-28t18:30:00-0530", "2031-03-01+00", "2031-02-28T23:59:59.9999999z"]
    times += ["2031-02-28T24:00", "2031-02-28T23:59:60Z"]
    apply(db, "1", {"obligations": [{"description": "x", "dueAt": time} for time in times]})
    assert db.column("SELECT DISTINCT due_at FROM ledger.obligations") == [datetime(2031, 3, 1, tzinfo=UTC)]
    for time in [
        "tomorrow",
        "infinity",
        "1/2/31",
        "2031-02-30",
        "0000-01-01",
        "9999-12-31T23:00-05",
        "2031-03-01T1",
        "é" * 9,
    ]:
        batch = {"obligations": [{"description": "x", "dueAt": time}]}
        assert "changes.obligations[0].dueAt" in db.refuses("22023", APPLY, "c", "2", batch)


def test_null_is_the_same_as_leaving_a_member_out(db):
    nothing = dict.fromkeys(SCHEMA["properties"])
    sparse = claim("a", 1, detail=None, replace=None, sources=[{"kind": "k", "uri": "u", "meta": None}])
    for step, batch in enumerate([nothing, {}, {"claims": [{**sparse, "status": None}, claim("b", 1, sources=None)]}]):
        Draft202012Validator(SCHEMA).validate(batch)
        assert apply(db, str(step), batch)["hold"] is None
    assert db.rows("SELECT DISTINCT status, detail IS NULL FROM ledger.claims") == [("reported", True)]


MALFORMED = {
    "changes must be an object": [],
    "changes.release": {"release": ["hold:1"]},
    "changes.open.tenant": {"open": {"tenant": "x"}},
    "changes.open.autonomous": {"open": {"autonomous": "yes"}},
    "changes.claims must be an array": {"claims": claim("a", 1)},
    "changes.claims[0] must be an object": {"claims": [7]},
    "changes.claims[1].confidence": {"claims": [claim("a", 1), claim("b", 1, confidence=1)]},
    "changes.claims[0].value is missing": {"claims": [{"subject": "a", "key": "b"}]},
    "changes.claims[0].key": {"claims": [claim(7, 1)]},
    "changes.claims[0].status": {"claims": [claim("a", 1, "certain")]},
    "changes.claims[0].sources[0].page": {"claims": [claim("a", 1, sources=[{**PAYSLIP, "page": 2}])]},
    "changes.claims[0].sources[0].meta": {"claims": [claim("a", 1, sources=[{**PAYSLIP, "meta": 2}])]},
    "changes.withdraw[0]": {"withdraw": [7]},
    "changes.unknowns[0].summary": {"unknowns": [{"ref": "a"}]},
    "changes.obligations[0].due_at": {"obligations": [{"description": "a", "due_at": "2031-01-01"}]},
    "changes.hold.released": {"hold": {**HOLD, "released": True}},
    "changes.hold.reason": {"hold": {"by": "risk", "reason": None}},
    "changes.a\\nb": {"a\nb": 1},
}


def test_what_the_schema_refuses_is_refused_with_its_place(db):
    Draft202012Validator.check_schema(SCHEMA)
    Draft202012Validator(SCHEMA).validate({**INTAKE, "hold": HOLD})
    for place, batch in MALFORMED.items():
        assert not Draft202012Validator(SCHEMA).is_valid(batch), place
        assert place in db.refuses("22023", APPLY, "c", "step", Jsonb(batch))


def test_bad_arguments_are_named(db):
    for name, arguments in {"case_id": (None, "s", {}), "step": ("c", None, {}), "changes": ("c", "s", None)}.items():
        assert name in db.refuses("22023", APPLY, *arguments)
    for step in ["", "s" * 1001]:
        assert "step" in db.refuses("22023", APPLY, "c", step, {})
    deep = '{"claims": [{"subject": "a", "key": "b", "value": ' + "[" * 3000 + "]" * 3000 + "}]}"
    db.refuses("54000", APPLY, "c", "s", deep)


def test_a_held_case_takes_changes_and_stays_held(db):
    hold = db.hold()
    apply(db, "intake", INTAKE)
    for member in ["withdraw", "resolve", "met"]:
        db.refuses("P0002", APPLY, "c", "release", {member: [hold]})
    assert db.one("SELECT held FROM credence_reports.cases") is True


def test_the_refs_are_those_of_the_rows(db):
    source = {"kind": 'a "b"', "uri": "é\\\n", "meta": {"z": 1e21, "😀": [None]}}
    claims = [
        {"subject": "ß\u2028s", "key": "a\tb", "value": value, "sources": [source]} for value in (None, 0.10, {"é": 1})
    ]
    changes = {"open": {}, "claims": claims, "unknowns": [{"summary": "?"}]}
    refs = db.one("SELECT ledger.apply('new', 'odd', %s)", changes)
    rows = db.rows("SELECT claim_ref, source_ref FROM ledger.evidence WHERE case_id = 'new'")
    assert sorted(zip(refs["claims"], refs["sources"], strict=True)) == sorted(rows)
    assert uuid.UUID(refs["unknowns"][0].removeprefix("finding:")).version == 4
