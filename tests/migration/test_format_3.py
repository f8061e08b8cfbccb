"""Every later release must open what 0.3.0 wrote. These fixtures are never made again."""

from support import credence, exact_json, psql
from support.agents import APPLY, claim, decide, decide_sql
from support.history import FIXTURES, assert_verifies, assert_work_goes_on, with_roles
from support.released import SET_FORMAT

FORMAT_3 = FIXTURES / "format-3"
BUNDLE, ARCHIVE, DIGEST = FORMAT_3 / "bundle.jsonl", FORMAT_3 / "archive.jsonl", FORMAT_3 / "digest.json"


def test_the_dump_restores_with_the_same_record_and_people_still_bind_the_agent(new_server):
    db = with_roles(new_server())
    psql(db, "--file", FORMAT_3 / "dump.sql")
    db.run(SET_FORMAT)

    assert_verifies(db, exact_json.loads(DIGEST.read_text()))
    assert db.column("SELECT credence_archive(credence_digest())") == ARCHIVE.read_text().splitlines()
    assert db.rows("SELECT case_id, status FROM credence_reports.proposals ORDER BY 1") == [
        ("approved", "approved"),
        ("loan-8", "used"),
        ("rejected", "rejected"),
        ("waiting", "waiting"),
    ]
    assert db.one("SELECT mark FROM credence_reports.decisions WHERE case_id = 'rejected'") == "after a rejection"
    assert db.one("SELECT preservations FROM credence.retention WHERE case_id = 'loan-8'") == 2

    for case in "rejected", "waiting", "overturned":
        db.refuses("CR002", *decide_sql("again", "pay", case, detail={"amount": 20000}))
    assert decide(db, "pay", "pay", "approved", detail={"amount": 20000})["mayAct"]
    with db.transaction():
        db.run("SET LOCAL credence.as_agent = on")
        db.refuses("42501", APPLY, "loan-8", "undo", {"claims": [claim("income", 52000)]})
    assert_work_goes_on(db)


def test_the_bundle_and_the_archive_verify_and_make_a_report(tmp_path):
    credence("verify", ARCHIVE, "--digest", DIGEST)
    credence("report", BUNDLE, "--digest", DIGEST, "-o", tmp_path / "case.html")
    page = (tmp_path / "case.html").read_text()
    words = ["The valuation is in", "Less the fee", "The bonus was a single payment"]
    assert [word for word in words if word not in page] == []
