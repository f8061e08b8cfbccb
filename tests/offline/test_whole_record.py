"""What the program says of holds, reviews and the content of events."""

import json

import pytest

from support import credence
from support.bundles import erased, place_of, whole_record, write

PAYSLIP = "payslip s3://loans/7/payslip.pdf (revision 1)"


@pytest.fixture
def record(tmp_path):
    return write(whole_record(), tmp_path / "case.jsonl")


def entries(bundle):
    return [json.loads(line) for line in credence("log", bundle, "--json").stdout.splitlines()]


def test_the_log_has_each_events_content(record):
    endings = [
        f"describes {PAYSLIP}",
        "held by compliance: sanctions match",
        "by agent",
        "released by duty officer",
        "by agent",
        "decided refused",
        'changed outcome: "refused" → "referred"',
        "upheld: Checked by phone",
        "reason: complaint",
        "reason: settled",
    ]
    for line, ending in zip(credence("log", record).stdout.splitlines()[1:], endings, strict=True):
        assert line.endswith(ending)
    assert entries(record)[5]["content"]["outcome"] == "refused"


def test_a_late_hold_event_is_logged_with_no_time_or_role(tmp_path):
    lines = whole_record()
    lines[place_of(lines, "hold.placed")]["event"]["entry"]["detail"]["late"] = True
    line = credence("log", write(lines, tmp_path / "case.jsonl")).stdout.splitlines()[2]
    assert ("noticed late" in line, "2027" in line, "by agent" in line) == (True, False, False)


def test_show_and_diff_name_documents_and_tell_a_detail(record):
    intake, *_, last = (entry["snapshotId"] for entry in entries(record) if entry["snapshotId"])
    assert f'52000 (reported), from {PAYSLIP}, with detail {{"page":2}}' in credence("show", record, last).stdout
    diff = json.loads(credence("diff", record, intake, last, "--json", check=False).stdout)
    assert diff["names"] == {"a": "applicant / income = 52000", "payslip-1": PAYSLIP}
    assert (len(diff["amended"]), diff["valueDeltas"], diff["worldChanged"]) == (1, [], False)


def test_erased_content_is_counted_and_marked(record, tmp_path):
    assert "The content of 8 events matches the journal" in credence("verify", record).stdout
    gone = write(erased(whole_record()), tmp_path / "erased.jsonl")
    said = credence("verify", gone).stdout
    assert "The content of 8 events was erased" in said and "matches the journal" not in said
    assert [(entry["erased"], "content" in entry) for entry in entries(gone)[:-1]] == [(True, False)] * 10
