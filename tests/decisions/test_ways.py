"""Every way to change a row makes the same decision, checks the same read, and keeps the promise about holds."""

import shutil
from dataclasses import dataclass, replace
from itertools import count, product

import pytest

from support import Client, in_background
from support.applications import AMENDED, COLUMNS, RECORDED, TABLE, guard, journal, kinds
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
# The columns of this partition are in another order than its parent's.
PARTITIONS = f"""CREATE TABLE loans ({COLUMNS}, PRIMARY KEY (id)) PARTITION BY RANGE (id);
    CREATE TABLE part (snapshot_id text, scope jsonb, agent jsonb, number text, note text, status text, case_id text,
        id int NOT NULL);
    ALTER TABLE loans ATTACH PARTITION part DEFAULT"""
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


def test_it_keeps_the_promise_about_holds(db, apply):
    agent, checks = db.connect(), [a_hold_in_flight, a_hold_that_just_committed, a_hold_that_comes_later]
    for check, isolation, amends in product(checks, ISOLATION_LEVELS, [False, True]):
        application = apply()
        if amends:
            db.run(application.approval())
        if not (amends and application.way.inserts):
            check(db, agent, isolation, application.case, application.approval(note="now"))


def assert_refused(db, agent, isolation, case, statement, attempt):
    expected = "CR002" if isolation == "READ COMMITTED" else "40001"
    assert getattr(attempt.exception(timeout=60), "sqlstate", None) == expected, isolation
    agent.run("ROLLBACK")
    begin(agent, isolation)
    assert "sanctions match" in agent.refuses("CR002", statement)
    agent.run("ROLLBACK")
    assert "now" not in [event["content"]["row"]["note"] for event in journal(db, case)]


def a_hold_in_flight(db, agent, isolation, case, statement):
    begin(agent, isolation)
    with db.transaction():
        db.hold(case)
        attempt = agent.start_blocked(statement)
    assert_refused(db, agent, isolation, case, statement, attempt)


def a_hold_that_just_committed(db, agent, isolation, case, statement):
    begin(agent, isolation)
    db.hold(case)
    assert_refused(db, agent, isolation, case, statement, in_background(agent.run, statement))


def a_hold_that_comes_later(db, agent, isolation, case, statement):
    begin(agent, isolation)
    agent.run(statement)
    hold = db.start_blocked("SELECT ledger.place_hold(%s, 'compliance', 'fraud')", case)
    agent.run("COMMIT")
    hold.result(timeout=60)
    *_, before, last = db.column("SELECT event FROM credence.events WHERE case_id = %s ORDER BY seq", case)
    assert before in {RECORDED, AMENDED} and last == "hold.placed"
