"""Every later release must open what 0.2.0 wrote. These fixtures are never made again."""

import re

from support import credence, exact_json
from support.agents import APPLY, apply, decide
from support.history import FIXTURES, assert_verifies, assert_work_goes_on
from support.released import NEWEST, SET_FORMAT

FORMAT_2 = FIXTURES / "format-2"
BUNDLE, ARCHIVE, DIGEST = FORMAT_2 / "bundle.jsonl", FORMAT_2 / "archive.jsonl", FORMAT_2 / "digest.json"


def test_the_dump_restores_with_the_same_record_and_takes_new_work(restored):
    db = restored(NEWEST)
    db.run(SET_FORMAT)

    assert_verifies(db, exact_json.loads(DIGEST.read_text()))
    assert db.column("SELECT credence_export('loan-8')") == BUNDLE.read_text().splitlines()
    assert db.column("SELECT credence_archive(credence_digest())") == ARCHIVE.read_text().splitlines()
    decisions = """SELECT outcome, superseded_at IS NOT NULL, review_verdict FROM credence_reports.decisions
                   WHERE case_id = 'loan-8' ORDER BY decision_seq"""
    assert db.rows(decisions) == [("approved", True, "upheld"), ("declined", False, None), ("referred", False, None)]

    events = db.one("SELECT count(*) FROM credence.events")
    db.run("SELECT ledger.decide('loan-8', 'underwrite', 'referred')")
    assert db.one("SELECT count(*) FROM credence.events") == events
    db.refuses("55000", "SELECT credence_erase('loan-8', 'on request')")
    db.refuses("55000", "SELECT ledger.decide('withdrawn', 'again', 'approved')")
    db.run("UPDATE loans SET amount = 1")
    last = "SELECT event FROM credence.events WHERE case_id = 'loan-8' ORDER BY seq DESC LIMIT 1"
    assert db.one(last) == "decision.amended"
    assert_work_goes_on(db)


def test_the_bundle_and_the_archive_verify_and_make_a_report(tmp_path):
    credence("verify", ARCHIVE, "--digest", DIGEST)
    credence("report", BUNDLE, "--digest", DIGEST, "-o", tmp_path / "case.html")
    page = (tmp_path / "case.html").read_text()
    words = ["declined", "underwriter-3", "s3://loans/8/payslip.pdf", "duty officer", "The employer confirmed it"]
    assert [word for word in words if word not in page] == []


def test_a_change_to_the_content_is_still_noticed(tmp_path):
    altered = tmp_path / "altered.jsonl"
    altered.write_text(BUNDLE.read_text().replace("duty officer", "someone else"))
    assert credence("verify", altered, check=False).returncode == 1


def test_its_steps_still_replay(restored):
    db = restored(NEWEST)
    db.run(SET_FORMAT)
    batch = exact_json.loads(re.search(r"'extract', '(.*?)'\)", (FIXTURES / "history-2.sql").read_text(), re.S)[1])
    first = db.one("SELECT result FROM ledger.steps WHERE (case_id, step) = ('loan-8', 'extract')")
    assert [apply(db, "extract", same, "loan-8") for same in [batch, {**batch, "hold": None}]] == [first, first]
    db.refuses("CR003", APPLY, "loan-8", "extract", {**batch, "unknowns": []})

    # That release took both of these as they were written.
    blank = {"hold": {"by": "risk", "reason": ""}}
    db.run(
        """INSERT INTO ledger.steps (case_id, call, step, request_hash, result)
           VALUES ('loan-8', 'apply', 'blank', credence_hash(%s), '{}')""",
        blank,
    )
    db.run("""UPDATE ledger.steps SET request_hash = credence_hash('"Referred"')
              WHERE (case_id, call) = ('loan-8', 'decide')""")
    assert apply(db, "blank", blank, "loan-8") == {}
    assert decide(db, "underwrite", "Referred", "loan-8")["replayed"]
