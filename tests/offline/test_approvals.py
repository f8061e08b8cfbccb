"""Both verifiers on proposals, answers and corrections, forged with every check and link made right again."""

import pytest

from support import cases
from support.agents import INTAKE, apply, claim, decide
from support.approvals import approved, correct
from support.bundles import content_of, erased, event, place_of, read, rehash, sha256, state, write

ID, PAYLOAD = state([], 0)
ASKED = {"step": "ask", "outcome": "Pay", "detail": {"amount": 1}, "scope": None, "reason": None}
ITEM = {
    "kind": "claim",
    "ref": "a",
    "subject": "applicant",
    "key": "income",
    "value": 1,
    "status": None,
    "inForce": True,
}


def made(**said):
    return event("proposal.made", ID, ASKED | said, step=sha256("ask"))


def answered(verdict="approved", seq=2, detail=None):
    return event("proposal.answered", ID, {"verdict": verdict, "detail": detail, "note": None}, proposalSeq=seq)


def decided(outcome="pay ", seq=2):
    said = {"row": {}, "outcome": outcome, "scope": None}
    return event("decision.recorded", ID, said, held=False, key={"id": 1}, table="t", proposalSeq=seq)


def corrected(**item):
    return event("case.corrected", ID, {"items": [ITEM | item], "note": None}, before=ID)


def bundle_of(*events, version=3):
    lines = [line for lines in events for line in lines]
    return [
        {"header": {"caseId": "c", "version": version}},
        *PAYLOAD,
        *event("snapshot.taken", ID),
        *lines,
        {"end": {}},
    ]


@pytest.fixture
def exit_code(verify, tmp_path):
    return lambda lines: verify(write(lines, tmp_path / "case.jsonl"))[0]


def test_an_honest_history_verifies_and_so_does_its_erasure(exit_code):
    for outcome in "pay ", None:
        lines = bundle_of(made(), answered(), decided(outcome), corrected())
        assert exit_code(lines) == exit_code(erased(lines)) == 0


FORGERIES = {
    "no answer": lambda: [made(), decided()],
    "no proposal": lambda: [answered(seq=1)],
    "rejected": lambda: [made(), answered("rejected"), decided()],
    "answered twice": lambda: [made(), answered("rejected"), answered()],
    "used twice": lambda: [made(), answered(), decided(), decided()],
    "another outcome": lambda: [made(), answered(), decided("refund")],
    "a step twice": lambda: [made(), made()],
    "another step": lambda: [made(step="other")],
    "an unknown verdict": lambda: [made(), answered("upheld")],
    "terms that are no object": lambda: [made(), answered(detail=[1])],
    "an unknown item": lambda: [corrected(kind="hold")],
    "no content": lambda: [event("proposal.made", ID, step=sha256("ask"))],
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_a_history_that_the_gate_would_not_allow_fails(exit_code, forgery):
    assert exit_code(bundle_of(*FORGERIES[forgery]())) == 1


def test_an_approval_does_not_outlive_an_erasure_and_needs_version_3(exit_code):
    lines = erased(bundle_of(made(), answered()))
    assert exit_code([*lines[:-1], *decided(), lines[-1]]) == 1
    for events in made(), corrected():
        assert exit_code(bundle_of(events, version=2)) == 1


def test_a_real_export_verifies_and_not_with_other_terms(db, verify, tmp_path):
    apply(db, "intake", INTAKE)
    approved(db, outcome="Straße", detail={"amount": 1})
    decide(db, "pay", "STRASSE", detail={"amount": 1})
    approved(db, "more", "strasse", {"amount": 2})
    db.run("""UPDATE ledger.decisions SET detail = '{"amount": 2}'""")
    correct(db, {"claims": [claim("income", 1, replace=True)], "met": ["survey"]})
    bundle, digest = cases.export(db, tmp_path), cases.save_digest(db, tmp_path)
    assert verify(bundle, digest)[0] == 0

    lines = read(bundle)
    content_of(lines, "proposal.made")["value"]["detail"]["amount"] = 95000
    assert verify(write(lines, bundle))[0] == 1
    rehash(lines, "proposal.made")
    assert verify(write(lines, bundle), digest)[0] == 1
    assert lines[place_of(lines, "decision.amended")]["event"]["entry"]["detail"]["proposalSeq"]
