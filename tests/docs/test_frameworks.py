"""The recipes of docs/frameworks.md, saved under the names in their first lines and run with the real libraries."""

import json
import re
import sys

import pytest

from support import ROOT, run
from support.applications import AMENDED, RECORDED, journal, kinds
from support.cases import problems
from support.checks import faults
from support.loans import live_hash
from support.manual import FENCE

BLOCKS = list(FENCE.finditer((ROOT / "docs/frameworks.md").read_text()))


@pytest.fixture
def project(tmp_path):
    for block in BLOCKS:
        if named := re.match(r"(?:#|//) (\S+)\n", block["body"]):
            (tmp_path / named[1]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / named[1]).write_text(block["body"])
    return tmp_path


DJANGO_CALLS = """
from django.db import DatabaseError
from loans.models import Loan
from loans.tests import run

run("INSERT INTO ledger.cases (case_id) VALUES ('c')")
loan = Loan.objects.create(case_id="c", status="approved")
read = loan.read()[1]
assert loan.snapshot_id == read
loan.save()
blank = Loan.objects.create(case_id="c", status="approved", snapshot_id="")
many = Loan.objects.bulk_create(Loan(case_id="c", status=status) for status in ["pending", "declined"])
assert [each.snapshot_id for each in many] == ["", read]

run("SELECT ledger.assert_claim('c', 'applicant', 'debts', '4200')")
blank.snapshot_id, blank.note = "", "amended"
blank.save()
loan.status = "declined"
try:
    loan.save()
except DatabaseError as error:
    print(error.__cause__.sqlstate)
loan.snapshot_id = ""
loan.save()
assert list(Loan.objects.order_by("pk").values_list("snapshot_id", flat=True)) == [loan.read()[1], read, "", read]
"""


def test_django_decides_and_runs_its_tests_without_a_superuser(project, new_server):
    server = new_server()
    admin = server.connect()
    admin.run("CREATE ROLE app LOGIN CREATEDB")
    [template] = [block["body"] for block in BLOCKS if block["language"] == "sh"]
    run("sh", "-e", input=template, env=admin.env)
    admin.run("CREATE DATABASE app OWNER app TEMPLATE app_test_template")

    def django(*args):
        env = admin.env | {"DJANGO_SETTINGS_MODULE": "settings"}
        return run(sys.executable, "-m", "django", *args, env=env, cwd=project)

    (project / "loans/__init__.py").touch()
    guard = (project / "loans/migrations/0002_guard.py").rename(project / "guard")
    django("makemigrations", "loans")
    guard.rename(project / "loans/migrations/0002_guard.py")
    assert "Ran 2 tests" in django("test", "loans").stderr

    django("migrate")
    assert django("shell", "--verbosity=0", "--command", f"exec({DJANGO_CALLS!r}, {{}})").stdout == "CR001\n"
    db = server.connect("app")
    assert kinds(db) == [RECORDED] * 3 + [AMENDED, RECORDED]
    db.refuses("55000", "TRUNCATE loans_loan")
    django("migrate", "loans", "zero")
    assert problems(db) == faults(db) == []


SQLALCHEMY_CALLS = """
from sqlalchemy import create_engine, exc, text
from sqlalchemy.orm import Session
from models import Loan

with Session(create_engine("postgresql+psycopg://"), expire_on_commit=False) as session:
    inserted, updated = Loan(case_id="c", status="approved"), Loan(case_id="c")
    session.add_all([inserted, updated])
    session.commit()
    updated.status = "approved"
    session.commit()
    print(vars(inserted)["snapshot_id"], vars(updated)["snapshot_id"])

    session.execute(text("SELECT ledger.assert_claim('c', 'applicant', 'debts', '4200')"))
    updated.decide("declined", read=updated.snapshot_id)
    try:
        session.commit()
    except exc.DBAPIError as error:
        print(error.orig.sqlstate)
"""


def test_sqlalchemy_reads_the_id_back_and_alembic_goes_down_and_up(project, db):
    def python(*args):
        return run(sys.executable, *args, env=db.env, cwd=project).stdout

    (project / "alembic.ini").write_text(
        "[alembic]\nscript_location = migrations\nsqlalchemy.url = postgresql+psycopg://"
    )
    db.add_case()
    for _ in range(2):
        python("-m", "alembic", "upgrade", "head")
        assert python("-c", SQLALCHEMY_CALLS).split() == [live_hash(db), live_hash(db), "CR001"]
        assert problems(db) == faults(db) == []
        assert "No new upgrade operations" in python("-m", "alembic", "check")
        python("-m", "alembic", "downgrade", "base")
    assert kinds(db) == [RECORDED] * 4 and problems(db) == faults(db) == []


DRIZZLE_CALLS = """
import { sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/node-postgres";
import pg from "pg";
import { approve, guard, loans } from "./loans.ts";

const pool = new pg.Pool();
const db = drizzle(pool);
await guard(db);
await db.insert(loans).values([{ id: 1, caseId: "c" }, { id: 2, caseId: "held" }]);
const results = [await approve(db, 1, "0".repeat(64)), await approve(db, 1, null), await approve(db, 2, null)];
const { rows } = await db.execute(sql`SELECT credence_unguard('loans') AS nothing`);
console.log(JSON.stringify([...results, rows]));
await pool.end();
"""


def test_drizzle_finds_the_sqlstate_and_calls_functions_that_return_void(project, db):
    db.run("CREATE TABLE loans (id int PRIMARY KEY, case_id text, status text DEFAULT 'pending', snapshot_id text)")
    db.add_case()
    db.hold(db.add_case("held"))
    (project / "node_modules").symlink_to(ROOT / "examples/typescript/node_modules")
    (project / "package.json").write_text('{"type": "module"}')
    (project / "calls.ts").write_text(DRIZZLE_CALLS)

    done = run("node", "--import=tsx", "calls.ts", env=db.env, cwd=project)

    stale, approved, held, void = json.loads(done.stdout)
    assert (stale["refused"], held["refused"], void) == ("CR001", "CR002", [{"nothing": ""}])
    assert "sanctions match" in held["why"]
    assert [approved["snapshotId"]] == [event["snapshot_id"] for event in journal(db)] == [live_hash(db)]
