"""Both verifiers on bundles of version 2, forged with every check and link made right again."""

import json

import pytest

from support.bundles import HOLD, content_of, erased, event, place_of, rehash, sha256, whole_record, write


@pytest.fixture
def lines():
    return whole_record()


@pytest.fixture
def judge(verify, tmp_path):
    return lambda lines, digest=None: verify(write(lines, tmp_path / "case.jsonl"), digest)


@pytest.fixture
def digest(lines, tmp_path):
    """The digest of the record before it is forged."""
    write(lines, tmp_path / "case.jsonl")
    head = {"caseId": "c", "seq": lines[-1]["end"]["events"], "hash": lines[-1]["end"]["head"]}
    (path := tmp_path / "digest.json").write_text(json.dumps({"version": 1, "heads": [head]}))
    return path


def assert_refused(outcome, words):
    code, said = outcome
    assert (code, words in said) == (1, True), said


def drop(lines, name):
    at = place_of(lines, name)
    del lines[at - 1 : at + 1]


def test_the_record_verifies_and_so_does_its_erasure(lines, digest, judge):
    assert judge(lines, digest)[0] == 0
    assert judge(erased(lines), digest)[0] == 0


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("decision.recorded", lambda value: value.update(outcome="approved")),
        ("snapshot.taken", lambda value: value["sources"][0].update(uri="s3://loans/8/payslip.pdf")),
        ("hold.released", lambda value: value.update(by="the agent")),
    ],
    ids=["outcome", "source", "name"],
)
def test_changed_content_fails_by_its_hash_or_else_by_the_digest(lines, digest, judge, name, change):
    change(content_of(lines, name)["value"])
    assert_refused(judge(lines), "does not match its contentHash")
    rehash(lines, name)
    assert judge(lines)[0] == 0
    assert_refused(judge(lines, digest), "the digest saw")


@pytest.mark.parametrize(
    "names", [["hold.placed"], ["hold.released"], ["hold.placed", "hold.released"]], ids=["placed", "released", "both"]
)
def test_a_dropped_hold_event_fails(lines, digest, judge, names):
    for name in names:
        drop(lines, name)
    assert judge(lines, digest)[0] == 1
    if len(names) == 1:
        assert_refused(judge(lines), "hold")


def test_content_cannot_move_between_events(lines, judge):
    a, b = (place_of(lines, name) - 1 for name in ["case.preserved", "case.unpreserved"])
    lines[a], lines[b] = lines[b], lines[a]
    assert_refused(judge(lines), "does not match its contentHash")


def test_content_cannot_be_withheld_repeated_or_left_over(judge):
    at = place_of(whole_record(), "decision.recorded") - 1
    for change, words in [
        (lambda lines: lines.pop(at), "no erasure accounts for it"),
        (lambda lines: lines.insert(at, lines[at]), "its event"),
        (lambda lines: lines.insert(-1, lines[at]), "its event"),
        (lambda lines: lines.insert(at - 1, lines[at]), "contentHash"),
    ]:
        change(lines := whole_record())
        assert_refused(judge(lines), words)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("decision.recorded", lambda content: content.update(salt="")),
        ("decision.recorded", lambda content: content["value"].pop("scope")),
        ("decision.reviewed", lambda content: content["value"].update(verdict="fine")),
        ("hold.placed", lambda content: content["value"].update(ref="another")),
        ("hold.released", lambda content: content["value"].update(removed="no")),
        ("snapshot.taken", lambda content: content["value"]["sources"].extend(content["value"]["sources"])),
        ("snapshot.taken", lambda content: content["value"]["sources"][0].update(trusted=True)),
    ],
)
def test_malformed_content_fails_though_its_hash_is_right(lines, judge, name, change):
    change(content_of(lines, name))
    rehash(lines, name)
    assert_refused(judge(lines), f"line {place_of(lines, name) + 1}:")


def test_an_erasure_leaves_no_content_and_is_barred_by_a_preservation(lines, judge):
    kept = erased(lines)
    kept.insert(place_of(kept, "hold.placed"), {"content": content_of(lines, "hold.placed")})
    assert_refused(judge(kept), "content")
    drop(lines, "case.unpreserved")
    assert_refused(judge(erased(lines)), "while it is preserved")


def test_erased_content_is_never_stored_again(lines, judge):
    placed = event("hold.placed", None, HOLD, hold=sha256("h"))
    assert judge([*erased(lines)[:-1], *placed, lines[-1]])[0] == 0
    while_held = erased([*lines[:-1], *event("hold.placed", None, HOLD, hold=sha256("h")), lines[-1]])
    assert_refused(judge([*while_held[:-1], *placed, lines[-1]]), "erased")
    at = place_of(amended := whole_record(), "decision.amended")
    assert_refused(judge([*erased(lines)[:-1], *amended[at - 1 : at + 1], lines[-1]]), "erased")


def test_each_version_must_be_the_one_that_is_needed(lines, judge):
    header, end = lines[0], lines[-1]
    assert_refused(judge([{"header": {"caseId": "c", "version": 1}}, *lines[1:]]), "version")
    assert_refused(judge([header, end]), "version")
    lines[place_of(lines, "decision.recorded") - 2]["event"]["entry"]["detail"] = {}
    assert_refused(judge(lines), "version")
