"""What each view of credence_reports should show, worked out from the journal, the payloads and the diffs."""

from decimal import Decimal
from itertools import groupby, pairwise
from math import inf
from typing import Any

from support import exact_json
from support.client import Client

VIEWS = [
    *("cases", "answers", "decisions", "decision_answers", "decision_sources"),
    *("standing", "review_queue", "changes", "holds", "proposals", "reviews", "feed"),
]
STATUSES = ["assumed", "inferred", "reported", "verified"]
UNKNOWN_ANSWER = {"subject": None, "key": None, "value": None, "status": None, "tied": None, "indeterminate": True}

Row = dict[str, Any]


def read(db: Client, view: str, where: str = "true", *args: Any) -> list[Row]:
    return sorted(db.dicts(f"SELECT * FROM credence_reports.{view} WHERE {where}", *args), key=repr)


def read_all(db: Client, where: str = "true", *args: Any) -> dict[str, list[Row]]:
    return {view: read(db, view, where, *args) for view in VIEWS}


def count(items: list[Any] | None) -> int | None:
    return None if items is None else len(items)


def answers_of(payload: Row | None) -> list[Row]:
    if payload is None:
        return [UNKNOWN_ANSWER]
    answers = []
    for (subject, key), group in groupby(payload["claims"], lambda claim: (claim["subject"], claim["key"])):
        claims = list(group)
        status = max((claim["status"] for claim in claims), key=STATUSES.index)
        values = {exact_json.dumps(claim["value"]): claim["value"] for claim in claims if claim["status"] == status}
        tied = len(values) > 1
        value = [values[text] for text in sorted(values)] if tied else next(iter(values.values()))
        answers.append(
            {"subject": subject, "key": key, "value": value, "status": status, "tied": tied, "indeterminate": False}
        )
    return answers


def outline_of(payload: Row) -> Row:
    return {
        "autonomy": payload.get("oversight", {}).get("autonomy"),
        "open_unknowns": count(payload.get("findings")),
        "open_obligations": count(payload.get("obligations")),
    }


class Record:
    """One case of the ready-made ledger, as a superuser reads it without the views."""

    def __init__(self, db: Client, case: str) -> None:
        self.db, self.case = db, case
        self.events = db.dicts("SELECT * FROM credence.events WHERE case_id = %s ORDER BY seq", case)
        self.erased_at = max((event["seq"] for event in self.of_kind("case.erased")), default=0)
        self.freezes = self.of_kind("snapshot.")
        self.kept = {event["snapshot_id"] for event in self.freezes if event["seq"] > self.erased_at}
        live = db.column("SELECT credence_current_payload(case_id) FROM ledger.cases WHERE case_id = %s", case)
        self.live = live[0] if live else None

    def of_kind(self, prefix: str) -> list[Row]:
        return [event for event in self.events if event["event"].startswith(prefix)]

    def content(self, event: Row | None) -> Any:
        if event is None or event["seq"] < self.erased_at:
            return None
        return self.db.one("SELECT credence_event_content(%s, %s)", self.case, event["seq"])

    def payload(self, event: Row) -> Row | None:
        if event["seq"] < self.erased_at:
            return None
        return self.db.one("SELECT credence_payload(%s::text)", event["snapshot_id"])

    def last_about(self, decision: Row, *kinds: str) -> Row | None:
        about = [event for event in self.events if event["detail"].get("recordedSeq") == decision["seq"]]
        return next((event for event in reversed(about) if event["event"] in kinds), None)

    def review_of(self, decision: Row, before: float = inf) -> Row | None:
        """An amendment voids only a review that upheld."""
        review = None
        for event in self.events:
            if event["detail"].get("recordedSeq") != decision["seq"] or event["seq"] >= before:
                continue
            if event["event"] == "decision.reviewed":
                review = event
            elif event["event"] == "decision.amended" and self.verdict_of(review) == "upheld":
                review = None
        return review

    def verdict_of(self, review: Row | None) -> str | None:
        return (self.content(review) or {}).get("verdict")

    def mark_of(self, decision: Row) -> str | None:
        """For a case with one table of decisions, whose guard has no `require_autonomy`."""
        seq, held, payload = decision["seq"], decision["detail"]["held"], self.payload(decision)
        if held is not False:
            return "held" if held else "oversight not recorded"
        if payload is None:
            return None
        said = [self.content(it) for it in self.of_kind("proposal.") if it["seq"] < seq]
        is_approved = "proposalSeq" in decision["detail"]
        reviews = [self.review_of(earlier, before=seq) for earlier in self.of_kind("decision.recorded")]
        verdicts = [self.verdict_of(review) for review in reviews if review]
        amendments = [it for it in self.of_kind("decision.amended") if it["detail"]["recordedSeq"] == seq]
        marks = {
            "autonomy denied": payload["oversight"]["autonomy"] == "denied" and not is_approved,
            "after an overturn": "overturned" in verdicts and not is_approved,
            "after a rejection": any(it and it.get("verdict") == "rejected" for it in said) and not is_approved,
            "after an erased verdict": None in verdicts + said and not is_approved,
            "amended after review": any(
                self.verdict_of(self.review_of(decision, before=it["seq"])) == "upheld" for it in amendments
            ),
        }
        return next((mark for mark, applies in marks.items() if applies), None)

    def cases(self) -> list[Row]:
        if self.live is None:
            return []
        history = {
            "decisions": len(self.of_kind("decision.recorded")),
            "last_frozen_at": self.freezes[-1]["at"] if self.freezes else None,
        }
        return [{"held": self.live.get("oversight", {}).get("held"), **outline_of(self.live), **history}]

    def answers(self) -> list[Row]:
        return answers_of(self.live) if self.live else []

    def decision(self, event: Row) -> Row:
        seq, payload, content = event["seq"], self.payload(event), self.content(event)
        amendment, review = self.last_about(event, "decision.amended"), self.review_of(event)
        endings = [
            later["at"]
            for later in self.events
            if later["detail"].get("supersedes") == seq
            or (later["detail"].get("superseded") and later["detail"].get("recordedSeq") == seq)
        ]
        answers, meta = answers_of(payload), (payload or {}).get("meta")
        return {
            "decision_seq": seq,
            "decision_table": event["detail"]["table"],
            "decision_key": event["detail"]["key"],
            "outcome": content and content["outcome"],
            "content": content,
            "amended_content": self.content(amendment),
            "decided_at": event["at"],
            "decided_by": event["actor"],
            "snapshot_id": event["snapshot_id"],
            "held": payload.get("oversight", {}).get("held") if payload else event["detail"]["held"],
            "meta": meta,
            "model": meta and meta.get("model"),
            "assumed_answers": payload and sum(answer["status"] == "assumed" for answer in answers),
            "tied_answers": payload and sum(answer["tied"] for answer in answers),
            **outline_of(payload or {}),
            "amended_at": amendment and amendment["at"],
            "superseded_at": min(endings, default=None),
            "deleted_at": (self.last_about(event, "decision.deleted") or {}).get("at"),
            "reviewed_at": review and review["at"],
            "reviewed_by": review and review["actor"],
            "review_verdict": self.verdict_of(review),
            "mark": self.mark_of(event),
            "erased": payload is None,
        }

    def decisions(self) -> list[Row]:
        return [self.decision(event) for event in self.of_kind("decision.recorded")]

    def decision_answers(self) -> list[Row]:
        decided = self.of_kind("decision.recorded")
        return [{"decision_seq": it["seq"], **answer} for it in decided for answer in answers_of(self.payload(it))]

    def decision_sources(self) -> list[Row]:
        described = self.db.rows("SELECT ref, kind, uri FROM ledger.sources")
        names = {ref: {"kind": kind, "uri": uri} for ref, kind, uri in described}
        return [
            {"decision_seq": event["seq"], "source_ref": ref, "indeterminate": ref is None}
            | names.get(ref, {"kind": None, "uri": None})
            for event in self.of_kind("decision.recorded")
            for ref in (self.payload(event) or {}).get("sourceRefs", [None])
        ]

    def standing(self) -> list[Row]:
        rows = []
        for event, row in zip(self.of_kind("decision.recorded"), self.decisions(), strict=True):
            if row["deleted_at"] or row["superseded_at"]:
                continue
            verdict = "indeterminate"
            if self.live and not row["erased"]:
                basis = self.review_of(event) if row["review_verdict"] == "upheld" else event
                scope = (row["content"] or {}).get("scope")
                sql = "SELECT credence_assess(%s, scope => %s::jsonb) ->> 'verdict'"
                verdict = self.db.one(sql, basis["snapshot_id"], scope and exact_json.dumps(scope))
            is_doubtful = verdict != "stands" or bool(row["mark"] and not row["reviewed_at"])
            rows.append(
                {name: row[name] for name in ["decision_seq", "reviewed_at", "reviewed_by", "review_verdict"]}
                | {"verdict": verdict, "held_now": (self.live or {}).get("oversight", {}).get("held")}
                | {"needs_review": is_doubtful and row["review_verdict"] != "overturned" and not row["erased"]}
            )
        return rows

    def proposals(self) -> list[Row]:
        """For proposals without a scope, in a case that has had no hold since their answer."""
        rows = []
        for made in self.of_kind("proposal.made"):
            answer, use, *_ = [it for it in self.events if it["detail"].get("proposalSeq") == made["seq"]] + [None] * 2
            asked, said = self.content(made) or {}, self.content(answer) or {}
            status = "used" if use else said.get("verdict", "waiting") if asked else "void"
            if answer and status == "approved" and self.payload(answer) != self.live:
                status = "void"
            rows.append(
                {"proposal_seq": made["seq"], "status": status, "note": said.get("note")}
                | {"outcome": asked.get("outcome"), "reason": asked.get("reason")}
                | {"detail": said.get("detail") or asked.get("detail"), "decision_seq": use and use["seq"]}
                | {"proposed_by": made["actor"], "proposed_at": made["at"]}
                | {"answered_by": answer and answer["actor"], "answered_at": answer and answer["at"]}
            )
        return rows

    def reviews(self) -> list[Row]:
        return [
            {"review_seq": review["seq"], "decision_seq": decision["seq"], "verdict": self.verdict_of(review)}
            | {"note": (self.content(review) or {}).get("note"), "snapshot_id": review["snapshot_id"]}
            | {"reviewed_by": review["actor"], "reviewed_at": review["at"]}
            | {"latest": review == self.last_about(decision, "decision.reviewed")}
            | {name: self.decision(decision)[name] for name in ["outcome", "model"]}
            for decision in self.of_kind("decision.recorded")
            for review in self.of_kind("decision.reviewed")
            if review["detail"]["recordedSeq"] == decision["seq"]
        ]

    def changes(self) -> list[Row]:
        rows = []
        for before, after in pairwise(self.freezes):
            ids = before["snapshot_id"], after["snapshot_id"]
            moves = [dict.fromkeys(["subject", "key", "ref", "before", "after", "field"])]
            moves[0] |= {"section": "everything", "change": "indeterminate"}
            if self.kept.issuperset(ids):
                moves = self.db.dicts("SELECT * FROM credence_diff_rows(credence_diff(%s::text, %s::text))", *ids)
            rows += [{name: after[name] for name in ["seq", "at", "trigger"]} | move for move in moves]
        return rows

    def holds(self) -> list[Row]:
        """The words are the ledger's, and the roles and times the journal's."""
        columns = ["ref", "reason", "held_by", "placed_at", "placed_by", "released_by", "released_at", "released_as"]
        sql = "SELECT encode(sha256(convert_to(ref, 'UTF8')), 'hex') AS hash, * FROM ledger.holds WHERE case_id = %s"
        ledger = {hold["hash"]: hold for hold in self.db.dicts(sql, self.case)}
        releases = {event["detail"]["hold"]: event for event in self.of_kind("hold.released")}
        placements = {event["detail"]["hold"]: event for event in self.of_kind("hold.placed")}
        is_known = (
            self.live
            and self.db.rows("SELECT FROM credence.bindings WHERE section = 'holds'")
            and placements.keys() == ledger.keys()
            and releases.keys() == {key for key, hold in ledger.items() if hold["released_at"]}
        )

        def witnessed(event: Row | None, name: str) -> Any:
            return event[name] if event and not event["detail"].get("late") else None

        rows = [] if is_known else [dict.fromkeys(columns) | {"indeterminate": True}]
        for key, placed in placements.items():
            # A hold that was journalled late may be older than the erasure.
            is_erased = self.erased_at and (placed["seq"] < self.erased_at or placed["detail"].get("late"))
            hold, release = {} if is_erased else ledger[key], releases.get(key)
            rows.append(
                {name: hold.get(name) for name in ["ref", "reason", "held_by"]}
                | {"placed_at": witnessed(placed, "at"), "placed_by": witnessed(placed, "actor")}
                | {"released_at": witnessed(release, "at"), "released_as": witnessed(release, "actor")}
                | {"released_by": release and hold.get("released_by"), "indeterminate": False}
            )
        return rows


def assert_companions_agree(row: Row) -> None:
    for name in [name for name in row if f"{name}_text" in row]:
        value, text = row[name], row[f"{name}_text"]
        assert (text if value is None or isinstance(value, str) else exact_json.loads(text)) == value
        if name != "decision_key" and f"{name}_number" in row:
            assert row[f"{name}_number"] == (value if type(value) in (int, Decimal) else None)


def assert_views_follow_the_record(db: Client) -> dict[str, list[Row]]:
    """Checks every view but the review queue and the feed, which depend on sweeps. Returns them all."""
    cases = db.column("SELECT case_id FROM ledger.cases UNION SELECT case_id FROM credence.events")
    records, shown = [Record(db, case) for case in cases], read_all(db)
    for view in set(VIEWS) - {"review_queue", "feed"}:
        expected = [{"case_id": record.case, **row} for record in records for row in getattr(record, view)()]
        names = list(expected[0]) if expected else ["case_id"]

        def lines(rows: list[Row], names: list[str] = names) -> list[str]:
            return sorted(repr([(name, ordered(row[name])) for name in names]) for row in rows)

        assert lines(shown[view]) == lines(expected), view
        for row in shown[view]:
            assert_companions_agree(row)
    return shown


def ordered(value: Any) -> Any:
    return exact_json.dumps(value) if isinstance(value, dict | list) else value
