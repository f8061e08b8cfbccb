"""Proposals, answers and corrections as part of the record: exported, reported, erased, and kept from other tenants."""

import html
import re

import pytest

from support import cases, credence, run
from support.agents import INTAKE, apply, claim, decide, decide_sql
from support.approvals import ANSWER, CORRECT, PROPOSE, answer, approved, correct, marks, propose, reading, statuses
from support.schemas import content_validator, validator

WORDS = [
    "secret-outcome",
    "secret-payee",
    "secret-reason",
    "secret-note",
    "secret-refusal",
    "secret-fact",
    "secret-why",
]
TERMS = {"to": "secret-payee"}


@pytest.fixture
def story(loan):
    answer(loan, propose(loan, "first", "secret-outcome", TERMS, reason="secret-reason"), note="secret-note")
    seq = decide(loan, "pay", "secret-outcome", detail=TERMS)["decisionSeq"]
    for verdict in "overturned", "upheld":
        loan.run("SELECT credence_review('c', %s, %s, 'secret-note', credence_current_hash('c'))", seq, verdict)
    answer(loan, propose(loan, "second"), "rejected", note="secret-refusal")
    correct(loan, {"claims": [claim("income", "secret-fact", replace=True)]}, "secret-why <script>")
    approved(loan, "third")
    propose(loan, "fourth")
    return loan


def page_of(db, tmp_path):
    credence("report", cases.export(db, tmp_path), "-o", tmp_path / "case.html")
    page = (tmp_path / "case.html").read_text()
    assert "<script>" not in page
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page.split('id="timeline"')[0])).split())


def test_the_report_and_the_log_tell_all_of_it(story, tmp_path):
    page, log = page_of(story, tmp_path), credence("log", tmp_path / "case.jsonl").stdout
    states = ["Approved beforehand", "Used by the decision", "Rejected", "Not used when", "Not answered when"]
    assert [phrase for phrase in [*WORDS, *states, "withdrew applicant / income"] if phrase not in page] == []
    assert [phrase for phrase in [*WORDS, "with the approval of the proposal at seq 2"] if phrase not in log] == []
    assert '"version":3' in (tmp_path / "case.jsonl").read_text().splitlines()[0]


def test_each_content_fits_its_schema(story):
    sql = "SELECT event, credence_event_content(case_id, seq) FROM credence.events WHERE event ~ '^(proposal|case)'"
    rows = story.rows(sql)
    assert len({event for event, _ in rows}) == 3
    for event, content in rows:
        content_validator(event).validate(content)
        validator("content").validate(content)
        assert not validator("content").is_valid(content | {"more": 1})


def test_reviews_has_every_review_and_says_which_is_the_latest(story):
    sql = "SELECT outcome, verdict, note, latest FROM credence_reports.reviews ORDER BY review_seq"
    assert story.rows(sql) == [
        ("secret-outcome", verdict, "secret-note", verdict == "upheld") for verdict in ["overturned", "upheld"]
    ]
    story.run("SELECT credence_erase('c', 'Asked to')")
    assert story.rows(sql) == [(None, None, None, False), (None, None, None, True)]


def test_an_erasure_leaves_none_of_the_words_and_a_replay_brings_none_back(story, tmp_path):
    story.run("SELECT ledger.erase_case('c', 'Asked to')")
    again = propose(story, "first", "secret-outcome", TERMS, reason="secret-reason")
    assert again == {"proposalSeq": 2, "status": "used", "outcome": None, "detail": None, "note": None}
    assert statuses(story) == ["used", "void", "void", "void"]
    validator("reading").validate(reading(story))
    assert "secret" not in run("pg_dump", env=story.env).stdout + reading(story)["text"]
    assert "Correction erased" in page_of(story, tmp_path)


@pytest.mark.parametrize("verdict", [None, "approved", "rejected"])
def test_an_erased_proposal_admits_nothing_and_marks_what_follows(payouts, verdict):
    asked = propose(payouts)
    if verdict:
        answer(payouts, asked, verdict)
    payouts.run("SELECT credence_erase('c', 'Asked to')")
    payouts.refuses("55000", ANSWER, "c", asked["proposalSeq"], "rejected", None, None, None)
    payouts.refuses("CR002", "INSERT INTO payouts (amount) VALUES (20000)")
    decide(payouts, "pay", "pay")
    approved(payouts, "anew")
    payouts.run("INSERT INTO payouts (amount) VALUES (20000)")
    assert marks(payouts) == ["after an erased verdict", None]


def test_a_dump_keeps_what_was_used_and_corrected(story, empty, new_role):
    run("psql", "--set=ON_ERROR_STOP=1", input=run("pg_dump", env=story.env).stdout, env=empty.env)
    assert reading(empty) == reading(story)
    empty.refuses("CR002", *decide_sql("twice", "secret-outcome", detail=TERMS))
    empty.as_role(new_role(), "agent").refuses(
        "42501", "SELECT ledger.assert_claim('c', 'applicant', 'income', '52000')"
    )
    assert cases.problems(empty) == []


@pytest.mark.parametrize("level", ["agent", "overseer"])
def test_another_tenant_learns_nothing(story, new_role, level):
    read = reading(story)["read"]
    apply(story, "intake", INTAKE, case="theirs")
    story.run(
        "ALTER TABLE ledger.cases ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON ledger.cases USING (case_id <> 'c')"
    )
    other = story.as_role(new_role(), level)
    other.refuses("P0002", "SELECT credence_read('c')")
    if level == "agent":
        other.refuses("P0002", PROPOSE, "c", "first", "secret-outcome", read, None, None, None)
    else:
        other.refuses("P0002", ANSWER, "c", 2, "rejected", None, None, None)
        other.refuses("P0002", CORRECT, "c", "{}", read, None)
        correct(other, {"claims": [claim("income", 1, sources=[{"kind": "call", "uri": "tel:1"}])]}, case="theirs")
    for source in "credence_reports.proposals", "credence_reports.reviews", "credence.proposals_of('c')":
        assert other.rows(f"SELECT * FROM {source}") == []
    probe = "SELECT credence.correction_in_the_way('c', 'claim', NULL, 'applicant', 'income', '52000')"
    assert other.one(probe) == other.one(probe.replace("52000", "1")) == "The role does not reach the case."
    assert story.connect(new_role()).one(probe) is None and "secret-why" in story.one(probe)
