"""Every way to change a row makes the same decision, checks the same read, and meets the same gate."""

import shutil
from dataclasses import dataclass, replace
from itertools import count, product

import pytest

from support import Client, in_background
from support.applications import AMENDED, COLUMNS, PARTITIONS, RECORDED, TABLE, guard, journal, kinds
from support.cases import problems
from support.loans import ISOLATION_LEVELS, live_hash
from support.server import server_directory


@dataclass
class Way:
    statement: str
    schema: str = TABLE
    # The statement makes the row, so there is no pending one, and it cannot amend.
    inserts: bool = False


SET = "SET status = '{status}', note = '{note}'"
UPDATE = f"UPDATE loans {SET}, snapshot_id = {{read}} WHERE id = {{id}}"
NAMES = "(case_id, number, status, note, snapshot_id, id)"
VALUES = "'{case}', '{case}', '{status}', '{note}', {read}"
UPSERT = f"INSERT INTO loans {NAMES} VALUES ({VALUES}, %s) ON CONFLICT (%s) DO UPDATE SET "
EXCLUDED = "status = excluded.status, note = excluded.note"
MERGE = f"""MERGE INTO loans USING (SELECT) AS given ON id = {{id}}
    WHEN MATCHED THEN UPDATE {SET}, snapshot_id = {{read}}
    WHEN NOT MATCHED THEN INSERT {NAMES} VALUES ({VALUES}, {{id}})"""
BY_STATUS = f"""CREATE TABLE loans ({COLUMNS}, PRIMARY KEY (id, status)) PARTITION BY LIST (status);
    CREATE TABLE waiting PARTITION OF loans FOR VALUES IN ('pending'); CREATE TABLE done PARTITION OF loans DEFAULT"""
VERDICTS = f"""{TABLE};
    CREATE TABLE verdicts (id int PRIMARY KEY, status text, note text, UNIQUE (id, status, note));
    INSERT INTO verdicts SELECT generate_series(1, 99), 'pending', '';"""
CASCADE = (
    "ALTER TABLE loans ADD FOREIGN KEY (id, status, note) REFERENCES verdicts (id, status, note) ON UPDATE CASCADE"
)
FORWARDS = """CREATE FUNCTION forward() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        UPDATE loans SET status = NEW.status, note = NEW.note WHERE id = NEW.id; RETURN NULL; END $$;
    CREATE TRIGGER forward AFTER UPDATE ON verdicts FOR EACH ROW EXECUTE FUNCTION forward()"""
DERIVES = f"""{TABLE}; CREATE FUNCTION derive() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        NEW.status := coalesce(NEW.agent ->> 'says', NEW.status); NEW.agent := NULL; RETURN NEW; END $$;
    CREATE TRIGGER derive BEFORE UPDATE ON loans FOR EACH ROW EXECUTE FUNCTION derive()"""

WAYS = {
    "update": Way(UPDATE),
    "insert": Way(f"INSERT INTO loans {NAMES} VALUES ({VALUES}, {{id}})", inserts=True),
    "copy": Way(f"COPY (SELECT {VALUES}, {{id}}) TO '{{file}}'; COPY loans {NAMES} FROM '{{file}}'", inserts=True),
    "upsert": Way(UPSERT % ("{id}", "id") + EXCLUDED),
    "upsert of every column": Way(UPSERT % ("{id}", "id") + EXCLUDED + ", snapshot_id = excluded.snapshot_id"),
    "upsert on another index": Way(UPSERT % ("-{id}", "number") + EXCLUDED),
    "upsert with another row's key": Way(UPSERT % ("99", "number") + EXCLUDED),
    "upsert that inserts": Way(UPSERT % ("{id}", "id") + EXCLUDED, inserts=True),
    "merge": Way(MERGE),
    "merge that inserts": Way(MERGE, inserts=True),
    "view": Way(UPDATE.replace("loans", "open_loans"), f"{TABLE}; CREATE VIEW open_loans AS TABLE loans"),
    "cascade": Way(f"UPDATE verdicts {SET} WHERE id = {{id}}", VERDICTS + CASCADE),
    "partitioned": Way(UPDATE, PARTITIONS),
    "partition": Way(UPDATE.replace("loans", "part"), PARTITIONS),
    "move between partitions": Way(UPDATE, BY_STATUS),
    "another table's trigger": Way(f"UPDATE verdicts {SET} WHERE id = {{id}}", VERDICTS + FORWARDS),
    "its own trigger": Way(
        "UPDATE loans SET agent = jsonb_build_object('says', '{status}'), note = '{note}' WHERE id = {id}", DERIVES
    ),
}


@dataclass
class Application:
    db: Client
    way: Way
    id: int
    file: str

    @property
    def case(self):
        return f"case {self.id}"

    def approval(self, read=None, note=""):
        """The statement. A way that cannot state a read has it put in the pending row first."""
        if read and "{read}" not in self.way.statement:
            self.db.run("UPDATE loans SET snapshot_id = %s WHERE id = %s", read, self.id)
        given = {"read": f"'{read}'" if read else "NULL", "note": note, "status": "approved"}
        return self.way.statement.format(id=self.id, case=self.case, file=self.file, **given)


@pytest.fixture(params=WAYS)
def apply(request, db):
    """Makes applications, each with a case of its own."""
    way, numbers, directory = WAYS[request.param], count(1), server_directory()
    db.run(way.schema)
    guard(db)
    db.run("INSERT INTO loans (id) VALUES (99)")
    template = Application(db, way, 0, str(directory / "row"))

    def new():
        made = replace(template, id=next(numbers))
        db.add_case(made.case)
        if not way.inserts:
            db.run("INSERT INTO loans (id, case_id, number) VALUES (%s, %s, %s)", made.id, made.case, made.case)
        return made

    yield new
    shutil.rmtree(directory)
    assert problems(db) == []


def begin(agent, isolation):
    agent.run(f"BEGIN ISOLATION LEVEL {isolation}; SELECT FROM ledger.holds")


def test_it_decides_checks_the_read_and_amends(db, apply):
    unread, read = apply(), apply()
    db.run(unread.approval())
    [decision] = journal(db, unread.case)
    assert (decision["read"], decision["held"], decision["table"]) == (False, False, "public.loans")
    assert (decision["snapshot_id"], decision["content"]["outcome"]) == (live_hash(db, unread.case), "approved")
    assert decision["content"]["row"] == db.one("SELECT to_jsonb(loans) FROM loans WHERE id = %s", unread.id)

    stale = db.freeze(read.case)
    db.claim(read.case, "debts", 4200)
    assert "debts = 4200" in db.refuses("CR001", read.approval(stale))
    db.run(read.approval(live_hash(db, read.case)))
    assert [event["read"] for event in journal(db, read.case)] == [True]

    if not unread.way.inserts:
        db.claim(unread.case, "debts", 4200)
        db.run(unread.approval())
        assert kinds(db, unread.case) == [RECORDED]
        db.run(unread.approval(note="second thoughts"))
        _, amendment = journal(db, unread.case)
        assert (amendment["event"], amendment["recordedSeq"]) == (AMENDED, decision["seq"])
        assert amendment["content"] == {"row": decision["content"]["row"] | {"note": "second thoughts"}}


# What a person does, and the words that the agent is then given.
OBSTACLES = {
    "hold": ("SELECT ledger.place_hold('{case}', 'compliance', 'sanctions match')", "sanctions match"),
    "blocker": ("INSERT INTO ledger.blockers VALUES ('{case}', 'Identity check failed')", "Identity check failed"),
    "autonomy": ("UPDATE ledger.cases SET autonomous = false WHERE case_id = '{case}'", "autonomous is false"),
    "overturn": ("SELECT credence_review('{case}', 2, 'overturned', 'Forged payslip')", "Forged payslip"),
}
RACES = ["in flight", "just committed", "later"]


def race(db, agent, order, isolation, obstacle, statement, words):
    """The agent's transaction is open, and has its snapshot, before the person acts."""
    begin(agent, isolation)
    if order == "later":
        agent.run(statement)
        waiting = db.start_blocked(obstacle)
        agent.run("COMMIT")
        waiting.result(timeout=60)
        return
    with db.transaction():
        db.run(obstacle)
        attempt = agent.start_blocked(statement) if order == "in flight" else None
    attempt = attempt or in_background(agent.run, statement)
    expected = "CR002" if isolation == "READ COMMITTED" else "40001"
    assert getattr(attempt.exception(timeout=60), "sqlstate", None) == expected, (obstacle, order, isolation)
    agent.run("ROLLBACK")
    begin(agent, isolation)
    assert words in agent.refuses("CR002", statement)
    agent.run("ROLLBACK")


def test_it_meets_each_state_of_the_gate_however_they_race(db, apply):
    agent = db.connect()
    for name, order, isolation in product([*OBSTACLES, "hold, and an amendment"], RACES, ISOLATION_LEVELS):
        application, (obstacle, words) = apply(), OBSTACLES[name.split(",")[0]]
        if name == "overturn":
            earlier = "INSERT INTO loans (id, case_id, status, note) VALUES (%s, %s, 'approved', NULL)"
            db.run(earlier, 100 + application.id, application.case)
        elif name not in OBSTACLES:
            if application.way.inserts:
                continue
            db.run(application.approval())
        race(
            db, agent, order, isolation, obstacle.format(case=application.case), application.approval(note="now"), words
        )
        rows = [event["content"].get("row", {}) for event in journal(db, application.case)]
        assert ("now" in [row.get("note") for row in rows]) is (order == "later")


def test_it_meets_a_needs_approval_that_is_being_added(db, apply):
    agent = db.connect()
    for isolation in ISOLATION_LEVELS:
        statement = apply().approval()
        begin(agent, isolation)
        with db.transaction():
            db.run("ALTER TABLE loans ADD needs_approval boolean")
            attempt = agent.start_blocked(statement)
        assert getattr(attempt.exception(timeout=60), "sqlstate", None) == "CR002", isolation
        agent.run("ROLLBACK")
        db.run("ALTER TABLE loans DROP needs_approval")
