#!/usr/bin/env python3
"""Verifies a bundle with nothing but docs/formats.md, docs/file-formats.md and the standard library.

usage: verify_bundle.py BUNDLE [DIGEST]

It reads versions 1 to 3. It recomputes every check, snapshot id, journal hash and content hash, and checks that
content, holds, approvals and erasures agree with the journal. `credence verify` also judges whether the rest is well
formed and makes sense.
"""

import hashlib
import json
import re
import sys
from decimal import Decimal
from pathlib import Path
from typing import Any

LISTS = {"claims", "findings", "obligations", "relations", "sourceRefs"}
STORING = ("snapshot.taken", "snapshot.restored")

# The events of format 1, and the members that their details may have.
FORMAT_1 = {
    "snapshot.taken": set(),
    "snapshot.revisited": set(),
    "snapshot.restored": set(),
    "decision.recorded": {"guard", "held", "key", "table"},
    "decision.deleted": {"guard", "held", "key", "recordedSeq", "table"},
    "case.erased": {"reason"},
}

# The events of format 3, and the members that their details have.
FORMAT_3 = {
    "proposal.made": {"contentHash", "step"},
    "proposal.answered": {"contentHash", "proposalSeq"},
    "case.corrected": {"before", "contentHash"},
}

# The members of each event's content, and their types.
TEXT = str | None
SOURCE: dict[str, Any] = {"ref": str, "kind": TEXT, "uri": TEXT, "meta": object}
ITEM: dict[str, Any] = {
    "kind": str,
    "ref": str,
    "subject": TEXT,
    "key": TEXT,
    "value": object,
    "status": TEXT,
    "inForce": bool,
}
CONTENT: dict[str, dict[str, Any]] = {
    "snapshot.taken": {"sources": list},
    "snapshot.restored": {"sources": list},
    "decision.recorded": {"row": object, "outcome": object, "scope": object},
    "decision.amended": {"row": object},
    "decision.reviewed": {"verdict": str, "note": TEXT},
    "hold.placed": {"ref": str, "by": TEXT, "reason": TEXT, "interventionPoint": TEXT},
    "hold.released": {"ref": str, "by": TEXT, "removed": bool},
    "case.preserved": {"reason": str},
    "case.unpreserved": {"reason": str},
    "proposal.made": {"step": str, "outcome": str, "detail": dict | None, "scope": object, "reason": TEXT},
    "proposal.answered": {"verdict": str, "detail": dict | None, "note": TEXT},
    "case.corrected": {"items": list, "note": TEXT},
}


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def parse(text: str) -> Any:
    def members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        require(len(dict(pairs)) == len(pairs), "an object names a member twice")
        return dict(pairs)

    return json.loads(text, parse_int=Decimal, parse_float=Decimal, object_pairs_hook=members)


def number(value: Decimal) -> str:
    digits = "".join(map(str, value.as_tuple().digits)).rstrip("0")
    if not digits:
        return "0"
    sign, point = "-" if value.is_signed() else "", value.adjusted() + 1
    if len(digits) <= point <= 21:
        return sign + digits.ljust(point, "0")
    if 0 < point <= 21:
        return f"{sign}{digits[:point]}.{digits[point:]}"
    if -6 < point <= 0:
        return f"{sign}0.{'0' * -point}{digits}"
    return f"{sign}{digits[0]}{'.' if digits[1:] else ''}{digits[1:]}e{point - 1:+}"


def canonical(value: Any) -> str:
    if isinstance(value, dict):
        names = sorted(value, key=lambda name: name.encode("utf-16-be"))
        return "{" + ",".join(f"{canonical(name)}:{canonical(value[name])}" for name in names) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(canonical, value)) + "]"
    return number(value) if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def folded(outcome: Any) -> str | None:
    text = outcome if isinstance(outcome, str | None) else canonical(outcome)
    return text and "".join(letter.lower() for letter in text.strip().lower().upper())


def has_shape(value: Any, types: dict[str, Any]) -> bool:
    return bool(value.keys() == types.keys()) and all(isinstance(value[name], types[name]) for name in types)


def check_content(event: str, detail: Any, content: Any) -> None:
    require(sha256(canonical(content)) == detail.get("contentHash"), "the content does not match its contentHash")
    require(content.keys() == {"salt", "value"} and re.fullmatch("[0-9a-f]{32}", content["salt"]), "a malformed salt")
    value = content["value"]
    require(event in CONTENT and has_shape(value, CONTENT[event]), "the content is malformed")
    if event.startswith("hold."):
        require(sha256(value["ref"]) == detail["hold"], "the content is not that of the event's hold")
    elif event == "decision.reviewed":
        require(value["verdict"] in ("upheld", "overturned"), "the verdict is malformed")
    elif event == "proposal.made":
        require(sha256(value["step"]) == detail["step"], "the content is not that of the event's step")
    elif event == "proposal.answered":
        require(value["verdict"] in ("approved", "rejected"), "the verdict is malformed")
    elif event == "case.corrected":
        kinds = ("claim", "unknown", "obligation")
        require(all(has_shape(item, ITEM) and item["kind"] in kinds for item in value["items"]), "a malformed item")
    elif event in STORING:
        refs = [source["ref"] for source in value["sources"]]
        require(all(has_shape(source, SOURCE) for source in value["sources"]), "a source is malformed")
        require(refs == sorted(set(refs)), "the sources are repeated or out of order")


class Proposals:
    """Each is answered at most once, and each approval admits at most one decision, of its outcome."""

    def __init__(self) -> None:
        self.steps: set[str] = set()
        self.waiting: dict[int, str | None] = {}  # the outcome of each, unless that is gone
        self.approved: dict[int, str | None] = {}

    def add(self, entry: Any, said: Any) -> None:
        event, detail = entry["event"], entry["detail"]
        if event == "proposal.made":
            require(re.fullmatch("[0-9a-f]{64}", detail["step"]), "the step is malformed")
            require(detail["step"] not in self.steps, "a step has two proposals")
            self.steps.add(detail["step"])
            self.waiting[entry["seq"]] = folded(said.get("outcome"))
        elif event == "proposal.answered":
            require(detail["proposalSeq"] in self.waiting, "a proposal is answered that is not waiting")
            outcome = self.waiting.pop(detail["proposalSeq"])
            if said.get("verdict") != "rejected":
                self.approved[detail["proposalSeq"]] = outcome
        elif event == "case.erased":
            self.waiting, self.approved = {}, {}
        elif event.startswith("decision.") and "proposalSeq" in detail:
            require(event in ("decision.recorded", "decision.amended"), "the detail is malformed")
            require(detail["proposalSeq"] in self.approved, "an approval is used that is not there to use")
            outcomes = {self.approved.pop(detail["proposalSeq"]), folded(said.get("outcome"))}
            require(len(outcomes - {None}) < 2, "an approval is used for another outcome")


class Record:
    """What the events after format 1 must say of each other: content, holds, proposals and erasure."""

    def __init__(self) -> None:
        self.format = 1  # the highest of any event
        self.erased_at = 0
        self.preservations = 0
        self.given = self.missing = 0  # events with and without their content, since the last erasure
        self.in_force: dict[str, int] = {}  # the seq at which each hold came into force
        self.ever_placed: set[str] = set()
        self.frozen_holds: dict[str, set[str]] = {}  # by snapshot, where the payload counts any hold
        self.proposals = Proposals()

    def add(self, entry: Any, content: Any) -> None:
        event, detail = entry["event"], entry["detail"]
        require(event in FORMAT_1 or event in CONTENT, "the event is unknown")
        members = detail.keys() if isinstance(detail, dict) else set()
        is_format_2 = event not in FORMAT_1 or bool(members - FORMAT_1[event])
        is_format_3 = event in FORMAT_3 or "proposalSeq" in members
        is_format_3 |= event == "decision.recorded" and "marked" in members
        is_format_3 |= event.startswith("decision.") and "unseenChange" in members
        is_format_3 |= event in ("case.preserved", "case.unpreserved") and "inForce" in members
        require(members == FORMAT_3.get(event, members), "the detail is malformed")
        self.format = max(self.format, 3 if is_format_3 else 2 if is_format_2 else 1)
        if content is not None:
            check_content(event, detail, content)
            self.given += 1
        elif "contentHash" in members:
            require(re.fullmatch("[0-9a-f]{64}", detail["contentHash"]), "the contentHash is malformed")
            self.missing += 1
        self.proposals.add(entry, content["value"] if content else {})

        if event.startswith("hold."):
            self.change_hold(entry)
        elif event.startswith("snapshot.") and entry["snapshotId"] in self.frozen_holds:
            frozen = self.frozen_holds[entry["snapshotId"]]
            known = frozen if is_format_2 else frozen & self.ever_placed
            require(known <= self.in_force.keys() <= frozen, "the snapshot and the journal disagree on a hold")
        elif event == "decision.amended" and "contentHash" in members:
            require(detail["recordedSeq"] > self.erased_at, "an erased decision has content again")
        elif event in ("case.preserved", "case.unpreserved"):
            self.count_preservation(event == "case.preserved", detail.get("inForce"))
        elif event == "case.erased":
            require(not is_format_2, "the erasure's detail is malformed")
            require(not self.preservations, "the case is erased while it is preserved")
            require(not self.given, "content was kept from before an erasure")
            self.erased_at, self.missing = entry["seq"], 0

    def count_preservation(self, is_start: bool, count: Any) -> None:
        before, after = self.preservations, self.preservations + (1 if is_start else -1)
        fits = before <= 1 if count is None else count == after and max(before, after) > 1
        require(fits, "the preservations are miscounted")
        self.preservations = int(is_start) if count is None else after

    def change_hold(self, entry: Any) -> None:
        hold = entry["detail"]["hold"]
        require(re.fullmatch("[0-9a-f]{64}", hold), "the hold is malformed")
        if entry["event"] == "hold.placed":
            self.ever_placed.add(hold)
            since = self.in_force.setdefault(hold, entry["seq"])
        else:
            require(hold in self.in_force, "a hold is released that is not in force")
            since = self.in_force.pop(hold)
        require(since > self.erased_at or "contentHash" not in entry["detail"], "an erased hold has content again")


class Bundle:
    """Has a method for each kind of line, which takes that line's members."""

    def __init__(self, digest: Any) -> None:
        self.digest = digest
        self.check = self.case_id = ""
        self.version = 0
        self.last_kind: str | None = None
        self.fields: dict[str, Any] = {}  # the working payload, each list as a dict by ref
        self.offered: str | None = None
        self.offered_version = 0
        self.content: Any = None  # that of the next event
        self.record = Record()
        self.unbacked = 0  # events that stored a payload and came without it, since the last erasure
        self.hashes: list[str | None] = [None]  # by seq

    def read(self, line: dict[str, Any]) -> None:
        carried = line.pop("check")
        self.check = sha256(self.check + canonical(line))[:16]
        require(carried == self.check, "it was edited or moved, or a line before it is missing")
        ((kind, members),) = line.items()
        require((kind == "header") == (self.last_kind is None) and self.last_kind != "end", "it is out of place")
        require(kind in ("content", "event") or self.offered is None, "a snapshot lacks its event")
        require(kind == "event" or self.last_kind != "content", "content lacks its event")
        is_editing = self.last_kind in ("set", "unset", "put", "remove")
        require(kind not in ("content", "event", "end") or not is_editing, "stray edits")
        getattr(self, f"on_{kind}")(members)
        self.last_kind = kind

    def on_header(self, header: Any) -> None:
        require(header["version"] in (1, 2, 3), "the version is not 1, 2 or 3")
        self.case_id, self.version = header["caseId"], header["version"]

    def on_set(self, edit: Any) -> None:
        self.fields[edit["field"]] = {} if edit["field"] in LISTS else edit["value"]

    def on_unset(self, edit: Any) -> None:
        del self.fields[edit["field"]]

    def on_put(self, edit: Any) -> None:
        for item in edit["items"]:
            self.fields[edit["field"]][item if edit["field"] == "sourceRefs" else item["ref"]] = item

    def on_remove(self, edit: Any) -> None:
        for ref in edit["refs"]:
            del self.fields[edit["field"]][ref]

    def on_snapshot(self, snapshot: Any) -> None:
        self.offered_version = 2 if any("detail" in claim for claim in self.fields["claims"].values()) else 1
        payload = {**self.fields, "version": self.offered_version, "caseId": self.case_id}
        # Python orders text by code point, which is also the order of its UTF-8 bytes.
        for field in LISTS & payload.keys():
            payload[field] = [payload[field][ref] for ref in sorted(payload[field])]
        payload["claims"].sort(key=lambda claim: (claim["subject"], claim["key"]))
        self.offered = sha256(canonical(payload))
        require(self.offered == snapshot["id"], "the payload does not match its id")
        if "oversight" in payload and payload["oversight"]["holdCount"]:
            self.record.frozen_holds[self.offered] = {sha256(hold["ref"]) for hold in payload["oversight"]["holds"]}

    def on_content(self, content: Any) -> None:
        require(isinstance(content, dict), "the content is malformed")
        self.content = content

    def on_event(self, event: Any) -> None:
        entry = event["entry"]
        link = (self.case_id, len(self.hashes), self.hashes[-1])
        require((entry["caseId"], entry["seq"], entry["prevHash"]) == link, "the chain is broken")
        require(sha256(canonical(entry)) == event["hash"], "the event does not match its hash")
        self.record.add(entry, self.content)
        stores_payload = entry["event"] in STORING
        if self.offered:
            require(stores_payload and entry["snapshotId"] == self.offered, "a snapshot lacks its event")
            stated = entry["detail"].get("version")
            require(stated == (2 if self.offered_version == 2 else None), "the event misstates the payload's version")
        elif entry["event"] == "case.erased":
            require(not self.fields, "content was kept from before an erasure")
            self.unbacked = 0
        elif stores_payload:
            self.unbacked += 1
        self.offered = self.content = None
        self.hashes.append(event["hash"])

    def on_end(self, end: Any) -> None:
        require(end == {"events": len(self.hashes) - 1, "head": self.hashes[-1]}, "the end line disagrees")
        require(not self.unbacked, "a payload is missing, and no erasure accounts for it")
        require(not self.record.missing, "content is missing, and no erasure accounts for it")
        require(self.version == self.record.format, "the header's version is not the one that the events need")
        if self.digest is not None:
            require(self.digest["version"] in (1, 2), "the digest's version is not 1 or 2")
            heads = [head for head in self.digest["heads"] if head["caseId"] == self.case_id]
            require(heads, "the digest does not name this case")
            for head in heads:
                require(0 <= head["seq"] < len(self.hashes), "the journal is shorter than the digest saw")
                require(self.hashes[int(head["seq"])] == head["hash"], "the journal is not the one the digest saw")


def main(bundle_path: str, digest_path: str | None = None) -> None:
    bundle = Bundle(parse(Path(digest_path).read_text("utf-8-sig")) if digest_path else None)
    with open(bundle_path, "rb") as lines:
        for line_number, line in enumerate(lines, 1):
            try:
                if text := line.decode("utf-8-sig").strip():
                    bundle.read(parse(text))
            except (ValueError, LookupError, TypeError, AttributeError) as fault:
                sys.exit(f"Does not verify: line {line_number}: {fault!r}")
    if bundle.last_kind != "end":
        sys.exit("Does not verify: the end line is missing")
    print(f"Verified: {len(bundle.hashes) - 1} events, head {bundle.hashes[-1]}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
