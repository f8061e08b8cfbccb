"""Users' text can be read in full, in any language, here and in the report."""

import re

import pytest

from support.approvals import correct
from support.console import approve, ask, open_loan, pages_of, shows


def long(name):
    return "The applicant has a permanent contract. " * 20 + f"HOWEVER {name} ends on 31 January."


@pytest.fixture
def read(db, visit):
    """Opens each page of the case `c` that shows what was known, and at last its report."""

    def read(*more, seq=2):
        page = visit("morning")
        for path in [*pages_of("c", seq)[3:5], *more]:
            page.goto(path)
            yield page
        report = page.context.new_page()
        report.set_content(page.request.get("/report?case=c").text())
        yield report

    return read


def test_nothing_is_cut(db, read):
    open_loan(db, "c")
    sources = [db.one("SELECT ledger.add_source('letter', %s)", f"s3://{long(f'letter {n}')}") for n in range(12)]
    claim = """SELECT ledger.assert_claim('c', 'applicant', 'job', to_jsonb(%s::text),
                   jsonb_build_object('quote', %s::text), %s::text[])"""
    db.run(claim, long("value"), long("quote"), sources)
    db.run("INSERT INTO ledger.findings (case_id, summary) VALUES ('c', %s)", long("question"))
    db.run("ALTER TABLE approvals ADD detail jsonb; SELECT credence_guard('approvals', '{*}'::text[])")
    db.run(
        "INSERT INTO approvals (case_id, outcome, detail) VALUES ('c', 'approved', %s)",
        {"why": long("detail")},
    )
    db.hold("c", reason=long("hold"))
    db.run("SELECT credence_review('c', 2, 'overturned', %s)", long("note"))
    for page in read():
        text, row = page.inner_text("main"), page.locator(".claims tr", has_text="job").first.inner_text()
        assert all(long(name) in row for name in ["value", "quote", *(f"letter {n}" for n in range(12))])
        names = ["question", "hold", "note"] + ["detail"] * ("/case" not in page.url)
        assert [name for name in names if long(name) not in text] == []


def test_a_change_deep_in_a_long_text_is_underlined_and_every_document_is_named(db, visit):
    open_loan(db, "c")
    db.claim("c", "job", long("it"))
    db.freeze()
    sources = [{"kind": "letter", "uri": f"s3://letter-{n}"} for n in range(14)]
    value = long("it").replace("January", "March")
    correct(
        db,
        {
            "claims": [
                {"subject": "applicant", "key": "job", "value": value, "replace": True},
                {"subject": "applicant", "key": "letters", "value": 14, "sources": sources},
            ]
        },
    )
    page = visit("morning", "/compare?case=c&from=1")
    assert page.locator("#changes u").all_inner_texts() == ["January", "March"]
    shows(page, "#changes li:has(u)", value)
    shows(page, "#changes li:has-text('letters')", *(source["uri"] for source in sources))


def test_a_long_claim_is_named_in_full_where_its_document_changed(db, visit):
    db.add_case()
    for name in ["it", "that"]:
        claim = {"subject": "applicant", "key": "job", "value": long(name), "replace": True}
        correct(db, {"claims": [claim | {"sources": [{"kind": "letter", "uri": name}]}]})
    shows(visit("morning", "/compare?case=c&to=4"), "#changes li:has-text('Document replaced')", long("that"))


def test_json_is_structure_and_strings_are_text(db, read):
    open_loan(db, "c")
    value = {"employer": {"name": 'The "Old" Mill', "fax": None}, "lines": ["one\ntwo", "C:\\pay"], "code": "7"}
    db.claim("c", "job", value)
    db.run("SELECT credence_guard('approvals', '{*}'::text[])")
    approve(db, "c")
    for page in read(ask(db, "c", value)):
        text = page.inner_text("main")
        assert all(words in text for words in ['name: The "Old" Mill', "one\ntwo", "C:\\pay", "code: “7”"])
        assert not re.findall(r'\\"|\\n|\\\\|null|fax|[{}]', text)
        assert page.url == "about:blank" or not re.findall("[0-9a-f]{12}", text)


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [(7, "7", "7 → “7”"), ({"a": None}, {}, "a: (no value) → (no details)"), ("a\nb", "a\r\nb", "a\\r")],
)
def test_two_values_that_differ_never_read_the_same(db, visit, before, after, shown):
    db.add_case()
    db.claim("c", "x", before)
    db.freeze()
    correct(db, {"claims": [{"subject": "applicant", "key": "x", "value": after, "replace": True}]})
    shows(visit("morning", "/compare?case=c&from=1"), "#changes", shown)


def test_a_tie_among_500_claims_is_seen_at_once(db, read):
    db.add_case()
    db.run("""INSERT INTO ledger.claims (case_id, subject, key, value)
              SELECT 'c', 'account', 'payment ' || n, '1' FROM generate_series(1, 500) AS n""")
    db.claim("c", "payment 499", 2, subject="account")
    approve(db, "c")
    for page in read(ask(db, "c")):
        assert page.get_by_text("1 fact").first.bounding_box()["y"] < page.viewport_size["height"]
        assert page.locator(".claims tbody tr:nth-child(-n+2) .tag").all_inner_texts() == ["in conflict"] * 2


def test_ordinary_spaces_and_marks_are_not_escaped(db, read):
    texts = ["山田\u3000太郎", "52\u202f000\u00a0€", "葛\U000e0100城", "\u200fשלום (1)\u200e", "ภาษา\u200bไทย"]
    open_loan(db, "c", title=texts[0])
    for n, text in enumerate(texts):
        db.claim("c", f"{texts[0]} {n}", text)
    approve(db, "c")
    for page in read():
        assert "\\u" not in page.inner_text("main") and all(
            text in page.locator(".claims").text_content() for text in texts
        )


@pytest.mark.parametrize(
    ("before", "after", "signs"),
    [
        ("山田\u3000太郎\u3000様", "山田\u3000太郎 様", ["\\u3000", "\\u0020"]),
        ("Acme\u00a0Ltd", "Acme\u00a0L\u200btd", ["\\u200b"]),
        ("山田\u3000太郎", "山田\u3000花子", []),
        ("1", "\u202e00014", ["\\u202e"]),
        ("1", "pay\U000e0041", ["\\udb40\\udc41"]),
    ],
)
def test_a_character_is_escaped_where_two_texts_differ_by_it_or_it_would_deceive(db, visit, before, after, signs):
    db.add_case()
    db.claim("c", "name", before)
    approve(db, "c")
    correct(db, {"claims": [{"subject": "applicant", "key": "name", "value": after, "replace": True}]})
    page = visit("morning")
    for path in ["/queue", "/decision?case=c&seq=2", "/compare?case=c&from=1"]:
        page.goto(path)
        assert page.locator(":is(#queue, #standing, #changes) .sign").all_inner_texts() == signs, path


def test_right_to_left_text_reads_from_the_right(db, read):
    db.add_case()
    db.claim("c", "transfer", "تحويل من Acme إلى Globex")
    approve(db, "c")
    left_of = """(cell, word) => { const range = new Range(), text = cell.firstChild, at = text.data.indexOf(word);
        range.setStart(text, at); range.setEnd(text, at + 1); return range.getBoundingClientRect().left; }"""
    for page in read():
        value = page.locator(".claims td:nth-child(3) b")
        value.evaluate("cell => cell.style.whiteSpace = 'nowrap'")
        assert value.evaluate(left_of, "Globex") < value.evaluate(left_of, "Acme")
