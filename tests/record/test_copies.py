"""A record through a dump, and against what the manual and the schemas say of it."""

import re

from support import ROOT, cases, format_1, psql, record, run
from support.checks import faults
from support.schemas import content_validator, validator


def test_a_restored_database_has_the_same_record_and_goes_on(db, empty, tmp_path):
    for case in "cd":
        record.whole_case(db, case)
    db.run("SELECT credence_erase('d', 'asked to'); ALTER TABLE approvals ADD a int, ADD b int")
    db.run("ALTER TABLE approvals DROP a; INSERT INTO approvals (case_id, outcome, b) VALUES ('c', 'approved', 1)")
    db.hold()

    psql(empty, input=run("pg_dump", env=db.env).stdout)

    for query in ["SELECT credence_export(unnest('{c, d}'::text[]))", "SELECT credence_format()"]:
        assert empty.rows(query) == db.rows(query)
    assert faults(empty) == []
    empty.run(record.RELEASE)
    empty.run("UPDATE approvals SET amount = 1 WHERE b = 1")
    assert [event["event"] for event in record.journal(empty)[-2:]] == ["hold.released", "decision.amended"]
    record.assert_all_verify(empty, tmp_path)
    empty.run("SET session_replication_role = replica; UPDATE approvals SET b = 2 WHERE b = 1")
    assert [problem for _, problem, _ in cases.problems(empty)] == ["decision_changed"]


def test_a_restored_schema_is_taken_up(db, empty):
    psql(empty, input=run("pg_dump", "--schema-only", env=db.env).stdout)
    empty.run("SELECT credence_create_ledger()")
    record.whole_case(empty)
    assert record.contents(empty, "hold.released")[0]["by"] == "duty officer"
    assert faults(empty) == []


def test_a_restored_schema_of_format_1_is_taken_up_and_brought_up_to_date(new_database, empty):
    old = format_1.restore(new_database())
    psql(empty, input=run("pg_dump", "--schema-only", "--exclude-table=approvals*", env=old.env).stdout)
    empty.run("SELECT credence_create_ledger()")
    record.whole_case(empty)
    assert faults(empty) == []


def test_real_output_fits_the_schemas(db):
    record.whole_case(db)
    events = [event for event in record.journal(db) if event["content"]]
    assert len({event["event"] for event in events}) == 6
    for event in events:
        content_validator(event["event"]).validate(event["content"])
    db.run("UPDATE ledger.claims SET detail = '1'; DELETE FROM ledger.evidence")
    for snapshot in db.column("SELECT payload_hash FROM credence.snapshots"):
        validator("payload").validate(db.one("SELECT credence_payload(%s)", snapshot))
        validator("assessment").validate(db.one("SELECT credence_assess(%s)", snapshot))


def test_real_events_have_the_members_that_the_manual_lists(db):
    record.whole_case(db)
    page = (ROOT / "docs/formats.md").read_text()
    journal, content = page.split("\n## Journal\n")[1].split("\n### Content\n")

    def listed(section, event):
        rows = [row for row in section.splitlines() if row.startswith("|") and f"`{event}`" in row.split("|")[1]]
        return {name for row in rows for members in re.findall(r"`\{(.*?)\}`", row)[:1] for name in members.split(", ")}

    for event in record.journal(db):
        assert set(event["detail"]) <= listed(journal, event["event"]), event
        assert event["content"] is None or set(event["content"]) == listed(content, event["event"]), event
