"""The demo's story."""

import html
import re

import pytest

from support import ROOT, cases, credence, psql, run

CHAPTERS = {
    "The application": ["Frozen as", "income = 52000 (reported)", "flood survey", "Value the property"],
    "A contradiction": ["52000 → tied between 48500 and 52000", "contradicts", "s3://loans/7/statement.pdf"],
    "A replaced document": ["Document replaced", "reported → verified", "Closed unknowns", "Refused (42501)"],
    "A hold": ["Refused (CR002)", "sanctions list"],
    "The release": ["Stopped by sanctions desk (role compliance_officer)", "Released by head of compliance"],
    "A blocker": ["Refused (CR002)", "The passport is not certified"],
    "A model swap": ['"underwriter-2" → "underwriter-3"', "The world did not change", "The agent changed."],
    "A relevant claim arrives: the approval is refused": ["Refused (CR001)", "applicant / debts"],
    "Irrelevant claims arrive: the approval is accepted": ["Approved on snapshot", "queue is empty"],
    "The decision no longer stands": [": changed", "52000 → 31000", "approved by underwriter-3, on an income of 52000"],
    "The review": ["queue is empty"],
    "The overturn binds the agent": ["Refused (CR002)", "The payslip was forged"],
    "The agent asks first": ["Refused (CR002)", 'only on the terms {"amount":120000}', "No more than half the value"],
    "A new document voids the approval": ["Refused (CR002)", "is void", "s3://loans/7/flood.pdf"],
    "A second approval": ["Approved on snapshot", "Refused (CR002)", "was used by decision"],
}


@pytest.fixture(autouse=True)
def drops_roles(admin):
    yield
    admin.run("DROP ROLE IF EXISTS loan_agent, compliance_officer, credit_reviewer")


@pytest.fixture
def story(empty):
    return psql(empty, "--file", ROOT / "examples/demo/loan_case.sql")


def test_each_chapter_shows_what_it_announces(empty, story):
    chapters = dict(chapter.split(" ==\n") for chapter in f"\n{story}".split("\n== ")[1:])
    assert list(chapters) == list(CHAPTERS)
    for title, phrases in CHAPTERS.items():
        assert [phrase for phrase in phrases if phrase not in chapters[title]] == [], chapters[title]
    assert "source:" not in story and "claim:" not in story
    assert empty.rows("SELECT * FROM credence_verify()") == []
    assert empty.column("SELECT status FROM credence_reports.proposals ORDER BY proposal_seq") == ["void", "used"]
    may_act = """SELECT content #> '{row, amount}' FROM credence_reports.decisions
                 WHERE credence_may_act(case_id, decision_seq)"""
    assert empty.column(may_act) == [120000]


def test_the_report_answers_an_auditor_without_the_database(empty, story, tmp_path):
    bundle, digest = cases.export(empty, tmp_path, "loan-7"), cases.save_digest(empty, tmp_path)
    credence("report", bundle, "--digest", digest, "-o", tmp_path / "case.html")
    body = (tmp_path / "case.html").read_text().split("<body")[1]
    page = " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())
    times = "SELECT to_char(unnest(ARRAY[placed_at, released_at]) AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS')"
    answers = [
        *("approved", "underwriter-3", "payslip s3://loans/7/payslip.pdf (revision 2)", "The flood survey is not back"),
        *("sanctions desk", "head of compliance", "compliance_officer", "credit_reviewer", "The offer is withdrawn"),
        *("Approved beforehand", "With flood insurance", "No more than half the value"),
        *empty.column(f"{times} FROM credence_reports.holds"),
    ]
    assert [answer for answer in answers if answer not in page] == []


def test_the_signed_archive_verifies_and_fails_by_name_without_one_case(empty, story, tmp_path):
    whole, incomplete = run(ROOT / "examples/demo/handover.sh", tmp_path, env=empty.env).stdout.split("\n== ")
    assert "Verified: an archive of 5 cases" in whole and "signed by records@bank.example" in whole
    assert 'does not verify: case "loan-9": it is missing' in incomplete
    index = (tmp_path / "report/index.html").read_text()
    assert [mark for mark in ["Decided while held", "Amended", "Changed since"] if f">{mark}</span>" not in index] == []
