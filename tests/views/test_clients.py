"""The views as BI tools and drivers meet them."""

from decimal import Decimal

import pytest

from support import Jsonb, cases, format_1, wait_until
from support.own_tables import add_case, create_tables
from support.views import VIEWS, read, read_all

STANDING = """case_id decision_seq verdict reasons answers_changed sources_changed unknowns_changed oversight_changed
    agent_changed held_now reviewed_at reviewed_by review_verdict needs_review"""
ANSWERS = "case_id subject key value value_text value_number status tied indeterminate"
PROMISED = {
    "cases": "case_id held autonomy open_unknowns open_obligations decisions last_frozen_at",
    "answers": ANSWERS,
    "decisions": """case_id decision_seq decision_table decision_key outcome content decided_at decided_by snapshot_id
        held autonomy meta model assumed_answers tied_answers open_unknowns open_obligations amended_at superseded_at
        deleted_at erased""",
    "decision_answers": f"decision_seq {ANSWERS}",
    "decision_sources": "case_id decision_seq source_ref kind uri indeterminate",
    "standing": STANDING,
    "review_queue": f"{STANDING} checked_at",
    "changes": "case_id seq at trigger section change subject key ref before after field before_number after_number",
    "holds": "case_id ref reason held_by placed_at placed_by released_by released_at released_as indeterminate",
    "proposals": "case_id proposal_seq outcome detail reason status proposed_by proposed_at answered_by answered_at",
    "reviews": "case_id decision_seq model verdict note reviewed_by reviewed_at",
    "feed": "position case_id seq event at decision_seq verdict",
}


def test_a_reader_finds_just_the_views_and_a_comment_on_every_column(readers):
    db = readers.tenant
    listed = db.rows("SELECT table_name, table_type FROM information_schema.tables WHERE table_schema ~ 'reports'")
    assert sorted(listed) == sorted((view, "VIEW") for view in VIEWS)
    inside = "SELECT count(*) FROM pg_depend WHERE refobjid = 'credence_reports'::regnamespace"
    assert db.one(inside) == len(VIEWS)
    for view, promised in PROMISED.items():
        found = db.rows(
            """SELECT column_name::text, udt_name::text, col_description(%s::regclass, ordinal_position)
               FROM information_schema.columns WHERE table_schema = 'credence_reports' AND table_name = %s""",
            f"credence_reports.{view}",
            view,
        )
        types = {name: kind for name, kind, _ in found}
        assert set(promised.split()) <= set(types)
        assert [name for name, _, comment in found if not comment] == []
        assert {types[f"{name}_text"] for name in types if types[name] == "jsonb"} <= {"text"}
        assert {types[name] for name in types if name.endswith("_number")} <= {"numeric"}


def test_text_and_number_stand_beside_each_value(db):
    expected = [
        (Decimal("0.1"), "0.1", Decimal("0.1")),
        (9007199254740993, "9007199254740993", 9007199254740993),
        ("12", "12", None),
        ('say "NaN"', 'say "NaN"', None),
        (True, "true", None),
        (None, None, None),
        ({"a": [1]}, '{"a": [1]}', None),
    ]
    db.add_case("c")
    for place, (value, _, _) in enumerate(expected):
        db.claim("c", str(place), value)
    assert db.rows("SELECT value, value_text, value_number FROM credence_reports.answers ORDER BY key") == expected


def test_a_key_of_any_shape_has_its_text_and_its_one_number(db):
    snapshot = db.freeze(db.add_case("c"))
    keys = [({"id": 7}, 7), ({"id": "7"}, None), ({"a": 1, "b": 2}, None), ({"id": [7]}, None)]
    for key, _ in keys:
        db.run("SELECT credence_record_decision(%s, 'elsewhere'::text, %s)", snapshot, Jsonb(key))
    shown = "SELECT decision_key_text::jsonb, decision_key_number FROM credence_reports.decisions ORDER BY decision_seq"
    assert db.rows(shown) == keys


def test_what_tools_send_to_explore_a_view(loans, readers):
    for db in readers.tenant, readers.auditor:
        for view, rows in read_all(db).items():
            name = f'"credence_reports"."{view}"'
            assert db.rows(f"SELECT * FROM {name} WHERE 1 = 0") == db.rows(f"SELECT * FROM {name} LIMIT 0") == []
            assert len(db.rows(f"SELECT t.* FROM (SELECT * FROM {name}) t ORDER BY 1 DESC LIMIT 1")) == 1
            for column in rows[0]:
                assert sum(db.column(f'SELECT count(*) FROM {name} GROUP BY "{column}"')) == len(rows)
            with db.conn.transaction(), db.conn.cursor("pages", scrollable=True) as cursor:
                first = cursor.execute(f"SELECT * FROM {name}").fetchall()
                cursor.scroll(0, "absolute")
                assert len(first) == len(rows) and cursor.fetchall() == first
            with db.conn.cursor().copy(f"COPY (TABLE {name}) TO STDOUT") as copied:
                assert len(list(copied)) == len(rows)


@pytest.mark.parametrize("mode", ["force_custom_plan", "force_generic_plan"])
def test_prepared_statements_follow_their_parameter(loans, mode):
    loans.run(f"SET plan_cache_mode = {mode}")
    for view in VIEWS:
        sql = f"SELECT * FROM credence_reports.{view} WHERE"
        loans.run(f"PREPARE one_{view} (varchar) AS {sql} case_id = $1")
        loans.run(f"PREPARE any_{view} (varchar[]) AS {sql} case_id = ANY ($1)")
        for case in "'c'", "'theirs'", "'nobody'", "NULL", "'c'":
            expected = read(loans, view, f"case_id || '' = {case}")
            for call in f"one_{view} ({case})", f"any_{view} (ARRAY[{case}, NULL, {case}])":
                assert sorted(loans.dicts(f"EXECUTE {call}"), key=repr) == expected


@pytest.mark.parametrize("plan", ["RESET ALL", "SET enable_nestloop = off", "SET enable_hashjoin = off"])
def test_the_views_join_as_tables_do(loans, readers, plan):
    for db in readers.tenant, readers.auditor:
        db.run(f"{plan}; SET jit = off")
        for view in VIEWS:
            db.run(f"CREATE TEMP TABLE {view} AS TABLE credence_reports.{view}")
        for view in VIEWS:
            for query in [
                "SELECT a, b FROM {0}.cases a JOIN {0}.{1} b USING (case_id)",
                "SELECT a, b FROM {0}.holds a FULL JOIN {0}.{1} b USING (case_id)",
                "SELECT a, b FROM {0}.review_queue a LEFT JOIN {0}.{1} b ON a.case_id = b.case_id AND b.case_id = 'c'",
                "SELECT a, (SELECT count(*) FROM {0}.{1} b WHERE b.case_id = a.case_id) FROM {0}.decisions a",
                "SELECT b FROM {0}.{1} b WHERE case_id IN (SELECT case_id FROM {0}.standing WHERE needs_review)",
            ]:
                sql = f"SELECT r::text FROM ({query}) r ORDER BY 1"
                assert db.rows(sql.format("credence_reports", view)) == db.rows(sql.format("pg_temp", view)) != []


@pytest.mark.parametrize(
    ("kind", "case", "respelled"),
    [("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "A0EEBC999C0B4EF8BB6D6BB9BD380A11"), ("bigint", "7", "007")],
)
def test_a_case_id_of_another_type_is_its_text(bare, new_role, kind, case, respelled):
    app = create_tables(bare, new_role(), kind)
    cases.guard_approvals(bare)
    add_case(app, case)
    bare.freeze(case)
    app.run("INSERT INTO app.holds VALUES (%s, 'h1', 'compliance', 'fraud', false)", case)
    app.run("INSERT INTO app.evidence VALUES (%s, 'r1', 'payslip')", case)
    cases.decide(bare, respelled)
    cases.ask_and_review(bare, case)
    cases.decide(bare, case)
    bare.run("SELECT credence_sweep()")

    for db in app, bare:
        shown = read_all(db)
        assert all(shown.values())
        assert read_all(db, "case_id = %s", case) == read_all(db, f"case_id = %s::{kind}::text", respelled) == shown
        assert read_all(db, "case_id IN (SELECT case_id::text FROM app.cases)") == shown
        assert not any(read_all(db, "case_id IN (%s, 'no such id')", respelled).values())


def test_a_read_only_transaction_reads_every_view_and_takes_no_id(readers):
    db, expected = readers.tenant, read_all(readers.tenant)
    with db.transaction("SERIALIZABLE READ ONLY DEFERRABLE"):
        assert read_all(db) == expected
        assert db.one("SELECT pg_current_xact_id_if_assigned()") is None


def test_nobody_writes_through_a_view(readers):
    for view in VIEWS:
        assert not readers.auditor.one(
            "SELECT has_table_privilege(%s, 'INSERT, UPDATE, DELETE')", f"credence_reports.{view}"
        )


def test_a_standby_shows_what_the_primary_does(new_server):
    primary = new_server()
    db = primary.with_ledger()
    cases.guard_approvals(db)
    cases.loan(db, "old")
    format_1.rewrite_history(db)
    db.run("""CREATE ROLE analyst LOGIN; SELECT credence_grant('analyst', 'reader');
              GRANT USAGE ON SCHEMA ledger TO analyst; GRANT SELECT ON ledger.cases TO analyst""")
    cases.loan(db, "c")
    cases.ask_and_review(db)
    analyst = new_server(primary=primary).connect(user="analyst")
    db.run("SELECT credence_erase('old', 'on request'), credence_sweep()")

    wait_until(lambda: read(analyst, "review_queue", "checked_at IS NOT NULL"))

    assert read_all(analyst) == read_all(db) and all(read_all(db).values())


NUMBERS = {
    "52000.5": "52000.5",
    "-0.1": "-0.1",
    "3.1400000000000001234567e-15": "0.0000000000000031400000000000",
    "1e-40": "0",
    "1234567890.123456789012345678901234567890": "1234567890.123456789012345679",
    "9999999999999999999999999999": "9999999999999999999999999999",
    "9999999999999999999999999999.6": None,
    "-1e28": None,
    "1e30": None,
    "1e400": None,
}


def test_a_number_column_always_fits_a_decimal_of_28_digits(db):
    db.run(
        "CREATE TABLE votes (id numeric PRIMARY KEY, case_id text, snapshot_id text); SELECT credence_guard('votes')"
    )
    db.freeze(db.add_case())
    for number in NUMBERS:
        db.claim("c", number, Decimal(number))
    db.run("INSERT INTO votes SELECT unnest(%s::numeric[]), 'c'", list(NUMBERS))
    fitting = {exact: fit and Decimal(fit) for exact, fit in NUMBERS.items()}

    for view in ["answers", "decision_answers"]:
        assert dict(db.rows(f"SELECT key, value_number FROM credence_reports.{view}")) == fitting
    keys = db.column("SELECT decision_key_number FROM credence_reports.decisions ORDER BY decision_seq")
    assert keys == [fit if fit == Decimal(exact) else None for exact, fit in fitting.items()]
    db.run("""UPDATE ledger.claims SET withdrawn_at = now();
              INSERT INTO ledger.claims (case_id, subject, key, value)
              SELECT case_id, subject, key, to_jsonb(value::numeric * 1.000000000000001) FROM ledger.claims""")
    db.freeze()
    changes = db.column("SELECT unnest(ARRAY[before_number, after_number]) FROM credence_reports.changes")
    digits = [number.as_tuple() for number in changes if number is not None]
    assert digits and all(len(number.digits) <= 28 and number.exponent >= -28 for number in digits)
