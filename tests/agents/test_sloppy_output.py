"""A batch as a model really writes it gives the same case as a clean one."""

import json

import pytest

from support import Jsonb
from support.agents import APPLY, HOLD, INTAKE, PAYSLIP, apply, claim, everything, in_force
from support.approvals import correct

ANSWERS = 'SELECT subject, key, value FROM credence_reports.answers ORDER BY subject COLLATE "C", key COLLATE "C"'
BLANKS = [None, "", " \n", [], {}, [None, ""], {"a": {"b": []}}]


@pytest.fixture
def db(db):
    db.add_case("c")
    return db


def about(subject, key, value, **more):
    return {"subject": subject, "key": key, "value": value, **more}


def state(db, case):
    return {**db.one("SELECT credence_current_payload(%s::text)", case), "caseId": None}


@pytest.mark.parametrize("blank", BLANKS, ids=json.dumps)
def test_a_blank_means_left_out(db, blank):
    source = {"kind": "form", "uri": "u"}
    clean = {
        "claims": [claim("a", 1), claim("b", 2, sources=[source], detail={"page": 1})],
        "unknowns": [{"ref": "u", "summary": "Debts"}],
        "obligations": [{"ref": "o", "description": "Survey"}],
    }
    sloppy = {
        **dict.fromkeys(["withdraw", "resolve", "met", "notes"], blank),
        "claims": [
            blank,
            {**claim("a", 1), **dict.fromkeys(["status", "detail", "sources", "replace", "page"], blank)},
            about(blank, blank, blank, status="reported", replace=False, sources=[dict.fromkeys(PAYSLIP, blank)]),
            claim("b", 2, sources=[blank, source], detail={"page": 1, "quote": blank}),
        ],
        "unknowns": [{**clean["unknowns"][0], "subject": blank, "key": blank}, {"summary": blank}],
        "obligations": [{**clean["obligations"][0], "owedBy": blank, "dueAt": blank}],
        "hold": dict.fromkeys(HOLD, blank),
    }
    refs = apply(db, "step", {"open": {"title": blank}, **sloppy}, db.add_case("sloppy"))
    assert refs == apply(db, "step", clean) and state(db, "sloppy") == state(db, "c")


def test_the_blank_title_that_a_strict_schema_forces_opens_no_case(db):
    db.refuses("P0002", APPLY, "typo", "step", {"open": {"title": ""}, "hold": HOLD})
    for number, opening in enumerate([{}, {"title": None}, {"title": "", "autonomous": False}]):
        apply(db, "step", {"open": opening}, str(number))
    assert db.rows("SELECT count(*), count(title) FROM ledger.cases") == [(4, 0)]


def test_a_value_and_a_meta_are_taken_as_given(db):
    apply(db, "values", {"claims": [claim(str(n), value) for n, value in enumerate([*BLANKS, '{"a": 1}', False, 0])]})
    assert db.column("SELECT value FROM ledger.claims ORDER BY key") == [*BLANKS, '{"a": 1}', False, 0]
    meta = {"revision": None, "note": ""}
    apply(db, "meta", {"claims": [claim("a", 1, sources=[{**PAYSLIP, "meta": meta}], detail={"signed": False})]})
    assert db.one("SELECT meta FROM ledger.sources") == meta
    assert db.one("SELECT detail FROM ledger.claims WHERE key = 'a'") == {"signed": False}


@pytest.mark.parametrize(
    ("place", "batch"),
    [
        ("hold.by", {"hold": {**HOLD, "by": " "}}),
        ("hold.reason", {"hold": {"by": "risk", "reason": ""}}),
        ("claims[1].subject", {"claims": [None, about("", "k", False)]}),
        ("claims[0].key", {"claims": [about("s", "", None)]}),
        ("claims[0].sources[0].uri", {"claims": [claim("a", 1, sources=[{"kind": "form", "uri": ""}])]}),
        ("unknowns[0].summary", {"unknowns": [{"ref": "debts", "summary": ""}]}),
        ("obligations[0].description", {"obligations": [{"description": None, "owedBy": "broker"}]}),
    ],
)
def test_a_blank_that_is_required_is_refused_with_its_place(db, place, batch):
    assert f"changes.{place} is missing or blank" in db.refuses("22023", APPLY, "c", "step", batch)


def test_a_ref_keeps_its_place_among_blanks(db):
    assert "changes.met[2]" in db.refuses("P0002", APPLY, "c", "step", {"met": ["", None, "typo"]})


def test_json_inside_a_string_is_read(db):
    [income] = INTAKE["claims"]
    source = {**PAYSLIP, "meta": json.dumps(PAYSLIP["meta"])}
    claims = [{**income, "detail": json.dumps(income["detail"]), "sources": json.dumps([source])}]
    apply(db, "step", json.dumps({**INTAKE, "claims": json.dumps(claims), "hold": "null"}), "within")
    apply(db, "step", INTAKE, "plain")
    assert state(db, "within") == state(db, "plain")

    before = everything(db)
    for meta, sqlstate in [('{"revision": ', "22023"), ("second", "22023"), ('{"a":' * 200 + "1" + "}" * 200, "54000")]:
        batch = {"claims": [claim("a", 1, sources=[{**PAYSLIP, "meta": meta}])]}
        assert "changes.claims[0].sources[0].meta" in db.refuses(sqlstate, APPLY, "c", "step", batch)
    assert "claims[0].detail" in db.refuses(
        "22023", APPLY, "c", "step", {"claims": [claim("a", 1, detail='{"page": ')]}
    )
    db.refuses("22023", APPLY, "c", "step", Jsonb(json.dumps({"claims": [claim("a", "\0")]})))
    assert everything(db) == before


def test_subjects_and_keys_take_the_spelling_of_the_case(db):
    apply(
        db,
        "1",
        {
            "claims": [about(" loss", "amount\n", 1), about("LOSS", "Straße", 1)],
            "unknowns": [{"summary": "x", "subject": "Car"}],
        },
    )
    refs = apply(db, "2", {"claims": [about("Loss", "amount ", 2, replace=True), about("car", "STRASSE", 3)]})
    assert db.rows(ANSWERS) == [("Car", "Straße", 3), ("loss", "Straße", 1), ("loss", "amount", 2)]

    apply(
        db,
        "3",
        {"withdraw": refs["claims"], "unknowns": [{"ref": "u", "summary": "x", "subject": "LOSS ", "key": "Amount"}]},
    )
    assert db.rows("SELECT subject, key FROM ledger.findings WHERE ref = 'u'") == [("loss", "amount")]
    assert apply(db, "4", {"claims": [about("CAR", "straße", 3)]})["claims"] == refs["claims"][1:]
    correct(db, {"claims": [about("car", "STRAßE ", 4, replace=True)], "hold": dict.fromkeys(HOLD, "")})
    assert db.rows(ANSWERS)[0] == ("Car", "Straße", 4) and db.rows("TABLE ledger.holds") == []


def test_a_replacement_reaches_every_spelling_that_plain_sql_wrote(db):
    for value, key in enumerate(["Income", "income ", "INCOME"]):
        db.claim("c", key, value)
    apply(db, "same", {"claims": [claim("INCOME", 2)]})
    assert len(in_force(db)) == 3
    apply(db, "replace", {"claims": [claim("income", 9, replace=True)]})
    assert in_force(db) == {("Income", 9, "reported")}


def test_another_spelling_does_not_get_round_a_verified_claim(db, new_role):
    db.claim("c", "income", 1, status="verified")
    apply(db.as_role(new_role(), "agent"), "step", {"claims": [about("Applicant", "Income", 2, replace=True)]})
    assert db.rows(ANSWERS) == [("applicant", "income", 1)]


def test_a_batch_that_waited_takes_the_spelling_of_the_one_before_it(db):
    with db.transaction():
        apply(db, "first", {"claims": [about("loss", "amount", 1)]})
        second = db.connect().start_blocked(
            APPLY, "c", "second", {"claims": [about("Loss", "Amount", 2, replace=True)]}
        )
    [(refs,)] = second.result()
    assert db.rows("SELECT ref, subject, key FROM ledger.bound_claims") == [(*refs["claims"], "loss", "amount")]
