"""After any history, each view says what the journal, the payloads and the diffs say."""

import random
from decimal import Decimal

import pytest

from support import Jsonb, cases, format_1
from support.approvals import answer, propose
from support.views import STATUSES, VIEWS, assert_views_follow_the_record, read, read_all

CASES = ["a", "b", "it's é"]
VALUES = [1, 2, Decimal("1.5"), 10**20, "1", "NaN", "", None, True, [1], {"a": {"b": 2}}]
OPTIONS = "'{*}'::text[], outcome_column => 'outcome', scope_column => 'scope'"
OF_ROW = "WHERE id = (SELECT max(id) FROM verdicts WHERE case_id = %s)"


class History:
    def __init__(self, db, seed):
        self.db, self.random = db, random.Random(seed)
        db.run("""CREATE TABLE verdicts (
                      id serial PRIMARY KEY, case_id text, outcome text, note int, meta jsonb, scope jsonb,
                      snapshot_id text)""")
        for case, autonomous in zip(CASES, [True, False, None], strict=True):
            db.run("INSERT INTO ledger.cases (case_id, autonomous) VALUES (%s, %s)", case, autonomous)

    def guard(self, options):
        self.db.run(f"SELECT credence_guard('verdicts', {options}, on_hold => 'record')")

    def pick(self, *choices):
        return self.random.choice(choices)

    def meta(self):
        return self.pick(None, {"model": "m1"}, {"model": "m2", "seed": 7}, {"prompt": "p"})

    def claim(self, case):
        source = self.db.one("SELECT ledger.add_source('page', %s)", self.pick("u1", "u2", "u3", "u4"))
        about = self.pick("applicant", "house"), self.pick("x", "y"), Jsonb(self.pick(*VALUES))
        sql = "SELECT ledger.assert_claim(%s, %s, %s, %s, %s::text, %s::text[])"
        self.db.run(sql, case, *about, self.pick(*STATUSES, "assumed"), self.pick([], [source]))

    def withdraw(self, case):
        sql = "UPDATE ledger.claims SET withdrawn_at = now() WHERE case_id = %s AND key = %s"
        self.db.run(sql, case, self.pick("x", "y"))

    def note(self, case):
        statements = [
            "INSERT INTO ledger.findings (case_id, summary) VALUES (%s, 'unchecked')",
            "UPDATE ledger.findings SET status = 'resolved' WHERE case_id = %s",
            "INSERT INTO ledger.obligations (case_id, description) VALUES (%s, 'call back')",
            "UPDATE ledger.obligations SET status = 'met' WHERE case_id = %s",
        ]
        self.db.run(self.pick(*statements), case)

    def hold(self, case):
        self.pick(self.db.hold, lambda case: cases.release_all(self.db, case))(case)

    def freeze(self, case):
        self.db.freeze(case, self.meta())

    def decide(self, case):
        scope = self.pick(None, None, Jsonb([{"subject": "applicant"}]))
        sql = "INSERT INTO verdicts (case_id, outcome, meta, scope) VALUES (%s, %s, %s::jsonb, %s::jsonb)"
        self.db.run(sql, case, self.pick("yes", "no"), self.meta(), scope)

    def revise(self, case):
        change = self.pick("note = coalesce(note, 0) + 1", "outcome = outcome || '!'", "outcome = NULL", None)
        self.db.run(f"UPDATE verdicts SET {change} {OF_ROW}" if change else f"DELETE FROM verdicts {OF_ROW}", case)

    def review(self, case):
        sql = "SELECT decision_seq FROM credence_reports.standing WHERE case_id = %s ORDER BY 1"
        if decisions := self.db.column(sql, case):
            sql = "SELECT credence_review(%s, %s, %s, read => credence_current_hash(%s::text))"
            self.db.run(sql, case, self.pick(*decisions), self.pick("upheld", "overturned"), case)

    def ask(self, case):
        """Proposes an outcome that is never decided. The guard has an outcome column by now."""
        asked = propose(self.db, str(self.random.random()), "maybe", self.pick(None, {"n": 1}), case)
        if self.pick(True, False):
            answer(self.db, asked, "rejected", case=case, note=self.pick(None, "No"))

    def erase(self, case):
        if case == CASES[0]:
            self.db.run("SELECT credence_erase(%s, 'on request')", case)

    def go_on(self, steps, asks=0):
        weights = {self.claim: 9, self.withdraw: 1, self.note: 2, self.hold: 2, self.freeze: 3, self.decide: 4}
        weights |= {self.revise: 2, self.review: 2, self.erase: 1, self.ask: asks}
        for step in self.random.choices(list(weights), list(weights.values()), k=steps):
            step(self.pick(*CASES))


@pytest.mark.parametrize(
    ("seed", "starts_in_format_1", "unbound"),
    [(1, False, []), (2, False, []), (3, False, ["findings", "evidence"]), (4, True, []), (5, True, ["holds"])],
)
def test_every_view_follows_the_record(db, seed, starts_in_format_1, unbound):
    history = History(db, seed)
    history.guard("'{}'::text[], outcome_column => ''" if starts_in_format_1 else OPTIONS)
    history.go_on(70)
    if starts_in_format_1:
        format_1.rewrite_history(db)
        history.guard(OPTIONS)
    assert_views_follow_the_record(db)
    db.run("SELECT credence_sweep()")
    for section in unbound:
        db.run("SELECT credence_unbind(%s)", section)
    history.go_on(55, asks=3)

    db.run("SELECT credence_sweep()")

    shown = assert_views_follow_the_record(db)
    assert [view for view in VIEWS if not shown[view]] == []
    queue = [{name: row[name] for name in row if name != "checked_at"} for row in shown["review_queue"]]
    assert queue == read(db, "standing", "needs_review")
    for case in CASES:
        assert read_all(db, "case_id = %s", case) == {
            view: [row for row in rows if row["case_id"] == case] for view, rows in shown.items()
        }
    for source in db.column("SELECT ref FROM ledger.sources"):
        listed = db.rows("SELECT case_id, snapshot_id FROM credence_decisions_on_source(%s)", source)
        viewed = """SELECT case_id, snapshot_id FROM credence_reports.decisions
                    JOIN credence_reports.decision_sources USING (case_id, decision_seq) WHERE source_ref = %s"""
        assert sorted(db.rows(viewed, source)) == sorted(listed)
    assert cases.problems(db) == []
