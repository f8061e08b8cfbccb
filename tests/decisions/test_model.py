"""Random histories of writes, holds, blockers, decisions, amendments and reviews, against a naive model."""

import random
from collections import Counter
from dataclasses import dataclass, field, replace

import psycopg
import pytest

from support.applications import TABLE, guard, last_decision
from support.cases import problems
from support.exact_json import dumps

KEYS, OUTCOMES, ROWS = (
    ["income", "debts", "phone"],
    ["approved", "declined", "referred", "deferred", "reduced", "settled"],
    [1, 2, 3],
)
SPELLINGS = [str, str.upper, "{} ".format]
STEPS = 400
WRITES = {
    "update": "UPDATE loans SET status = %s, snapshot_id = %s, scope = %s WHERE id = %s",
    "upsert": """INSERT INTO loans (status, snapshot_id, scope, id) VALUES (%s, %s, %s, %s)
        ON CONFLICT (id) DO UPDATE SET status = excluded.status, scope = excluded.scope""",
    "merge": """MERGE INTO loans USING (SELECT %s::text, %s::text, %s::jsonb, %s::int) AS new (status, read, scope, id)
        ON loans.id = new.id WHEN MATCHED THEN UPDATE SET status = new.status, snapshot_id = read, scope = new.scope""",
}


@dataclass(frozen=True)
class State:
    """All that a payload of these histories has. `claims` are triples of key, value and status."""

    claims: frozenset = frozenset()
    holds_placed: int = 0
    held: bool = False
    blocked: bool = False
    autonomy: str = "undetermined"

    def within(self, keys):
        return replace(self, claims=frozenset(claim for claim in self.claims if claim[0] in keys))


def verdict(then, now, scope):
    """`scope` maps each key to whether it may be absent."""
    if scope is None:
        return "stands" if then == now else "changed"
    if then.within(scope) != now.within(scope):
        return "changed"
    return "stands" if all(may or now.within([key]).claims for key, may in scope.items()) else "indeterminate"


@dataclass
class Decision:
    seq: int
    rests_on: State
    scope: dict | None
    outcome: str
    is_marked: bool
    review: str | None = None
    reviewed_on: State | None = None

    def standing(self, now):
        found = verdict(self.reviewed_on if self.review == "upheld" else self.rests_on, now, self.scope)
        return found, self.review != "overturned" and (found != "stands" or (self.is_marked and not self.review))


@dataclass
class History:
    db: object
    random: random.Random
    refuses: bool
    require_autonomy: bool | None
    autonomous: bool | None = None
    # Every decision, including those that have ended.
    ever: list = field(default_factory=list)
    now: State = field(default_factory=State)
    ids: dict = field(default_factory=dict)
    stored: set = field(default_factory=set)
    reads: list = field(default_factory=list)
    status: dict = field(default_factory=lambda: dict.fromkeys(ROWS, "pending"))
    decisions: dict = field(default_factory=dict)
    seen: Counter = field(default_factory=Counter)

    def expect(self, sqlstate, sql, *args):
        """Runs the statement, which must end as the model says. True if it succeeded."""
        try:
            self.db.run(sql, *args)
            found = None
        except psycopg.Error as error:
            found = error.sqlstate
        assert found == sqlstate, (sql, args, self.now)
        self.seen[sqlstate] += 1
        return sqlstate is None

    def write(self):
        key, value, status = (self.random.choice(among) for among in [KEYS, [1, 2], ["reported", "verified"]])
        claims = {claim for claim in self.now.claims if claim[:2] != (key, value)}
        if self.random.random() < 0.5:
            self.db.run("SELECT ledger.assert_claim('c', 'applicant', %s, %s, %s::text)", key, str(value), status)
            claims.add((key, value, status))
        else:
            self.db.run("UPDATE ledger.claims SET withdrawn_at = now() WHERE (key, value) = (%s, %s)", key, str(value))
        self.now = replace(self.now, claims=frozenset(claims))

    def oversee(self, **changes):
        now = replace(self.now, **changes)
        autonomy = {True: "permitted", False: "denied", None: "undetermined"}[self.autonomous]
        self.now = replace(now, autonomy="denied" if now.held or now.blocked else autonomy)

    def hold_or_release(self):
        if self.now.held:
            self.db.run("UPDATE ledger.holds SET released_at = now() WHERE released_at IS NULL")
            self.oversee(held=False)
        elif self.random.random() < 0.4:
            self.db.hold()
            self.oversee(held=True, holds_placed=self.now.holds_placed + 1)

    def block_or_clear(self):
        if self.now.blocked:
            self.db.run("UPDATE ledger.blockers SET cleared_at = now()")
            self.oversee(blocked=False)
        elif self.random.random() < 0.3:
            self.db.run("INSERT INTO ledger.blockers VALUES ('c', 'Identity')")
            self.oversee(blocked=True)

    def set_autonomous(self):
        self.autonomous = self.random.choice([True, True, True, None, False])
        self.db.run("UPDATE ledger.cases SET autonomous = %s", self.autonomous)
        self.oversee()

    def is_stopped(self):
        return self.now.held and (self.refuses or self.require_autonomy is True)

    def gate(self, outcome):
        """Why a decision is refused, if it is, and whether it is marked otherwise."""
        binds = self.require_autonomy is not False
        overturned = {each.outcome for each in self.ever if each.review == "overturned" and binds}
        is_denied = binds and self.now.autonomy == "denied"
        refusals = {
            "held": self.is_stopped(),
            "no autonomy": (self.refuses and is_denied) or (self.require_autonomy and self.now.autonomy != "permitted"),
            "same outcome": self.refuses and outcome in overturned,
        }
        return next((why for why in refusals if refusals[why]), None), bool(self.now.held or is_denied or overturned)

    def read(self):
        freezes = self.random.random() < 0.8
        self.ids[self.now] = self.db.freeze() if freezes else self.db.one("SELECT credence_current_hash('c')")
        self.stored |= {self.now} if freezes else set()
        self.reads.append(self.now)

    def decide(self):
        row, read = self.random.choice(ROWS), self.random.choice([None, *self.reads[-3:]])
        outcome = self.random.choice([outcome for outcome in OUTCOMES if outcome != self.status[row]])
        keys = self.random.sample(KEYS, self.random.choice([0, 1, 1, 2]))
        scope = {key: self.random.random() < 0.6 for key in keys} or None
        entries = scope and dumps([{"subject": "applicant", "key": k, "mayBeAbsent": may} for k, may in scope.items()])
        is_earlier = read not in (None, self.now)
        is_stale = is_earlier and not (scope and read in self.stored and verdict(read, self.now, scope) == "stands")
        why, is_marked = self.gate(outcome)
        refusal, spelled = "CR002" if why else "CR001" if is_stale else None, self.random.choice(SPELLINGS)(outcome)
        self.seen[why or ("marked" if is_marked else "passed")] += 1
        if self.expect(refusal, self.random.choice(list(WRITES.values())), spelled, self.ids.get(read), entries, row):
            self.seen["accepted within its scope"] += is_earlier
            self.stored.add(self.now)
            self.status[row] = outcome
            self.decisions[row] = Decision(last_decision(self.db), read or self.now, scope, outcome, is_marked)
            self.ever.append(self.decisions[row])

    def refusal_to_change(self, row, undoes):
        is_free = row not in self.decisions or (undoes and self.decisions[row].review == "overturned")
        return "CR002" if self.is_stopped() and not is_free else None

    def amend(self):
        row, leaves = self.random.choice(ROWS), self.random.random() < 0.3
        change = "status = 'pending'" if leaves else "note = note || '.'"
        refusal = self.refusal_to_change(row, undoes=leaves)
        if not self.expect(refusal, f"UPDATE loans SET {change} WHERE id = %s", row) or row not in self.decisions:
            return
        if leaves:
            self.status[row] = "pending"
            del self.decisions[row]
        elif (decision := self.decisions[row]).review == "upheld":
            decision.review, decision.is_marked = None, True

    def delete(self):
        row = self.random.choice(ROWS)
        sql = f"DELETE FROM loans WHERE id = {row}; INSERT INTO loans (id) VALUES ({row})"
        if self.expect(self.refusal_to_change(row, undoes=True), sql):
            self.status[row] = "pending"
            self.decisions.pop(row, None)

    def review(self):
        if self.decisions:
            decision, read = self.random.choice(list(self.decisions.values())), self.reads[-1]
            said = self.random.choice(["upheld"] * 3 + ["overturned"])
            sql = "SELECT credence_review('c', %s, %s, read => %s)"
            if self.expect(None if read == self.now else "CR001", sql, decision.seq, said, self.ids[read]):
                self.stored.add(self.now)
                decision.review, decision.reviewed_on = said, self.now
                self.seen[said] += 1

    def sweep(self):
        needing = sum(decision.standing(self.now)[1] for decision in self.decisions.values())
        assert self.db.one("SELECT credence_sweep()") == needing

    def compare(self):
        decisions = sorted(self.decisions.values(), key=lambda decision: decision.seq)
        found = self.db.rows("SELECT decision_seq, verdict, needs_review FROM credence_reports.standing ORDER BY 1")
        assert found == [(decision.seq, *decision.standing(self.now)) for decision in decisions]
        queued = self.db.rows("SELECT decision_seq, verdict FROM credence_reports.review_queue ORDER BY 1")
        assert queued == [(seq, verdict) for seq, verdict, needs_review in found if needs_review]
        self.seen.update(row[1] for row in found)


@pytest.mark.parametrize(
    ("seed", "on_hold", "require_autonomy", "met"),
    [
        (1, "refuse", None, {"held", "no autonomy", "same outcome", "marked"}),
        (2, "refuse", None, {"held", "no autonomy", "same outcome", "marked"}),
        (3, "record", None, {"marked"}),
        (4, "record", True, {"held", "no autonomy", "marked"}),
        (5, "refuse", False, {"held"}),
    ],
)
def test_the_database_agrees_with_the_model_after_every_step(db, seed, on_hold, require_autonomy, met):
    db.add_case()
    db.run(TABLE)
    guard(db, outcomes=OUTCOMES, on_hold=on_hold, require_autonomy=require_autonomy)
    db.run("INSERT INTO loans (id) SELECT unnest(%s::int[])", ROWS)
    history = History(db, random.Random(seed), on_hold == "refuse", require_autonomy)
    history.read()
    weights = {
        "write": 6,
        "hold_or_release": 2,
        "block_or_clear": 2,
        "set_autonomous": 1,
        "read": 7,
        "decide": 8,
        "amend": 2,
        "delete": 1,
        "review": 3,
        "sweep": 2,
    }
    for step in history.random.choices(list(weights), list(weights.values()), k=STEPS):
        getattr(history, step)()
        history.compare()

    assert problems(db) == []
    usual = {"passed", "CR001", "accepted within its scope", "upheld", "overturned", "stands", "changed"}
    assert set(+history.seen) >= usual | met
