"""Columns of the types that existing tables have."""

from decimal import Decimal

import pytest

from support.own_tables import add_case, bind, create_tables, live

UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
SCANS = """SELECT sum(seq_scan), sum(idx_scan), sum(seq_tup_read + idx_tup_fetch)
           FROM pg_stat_xact_user_tables WHERE schemaname = 'app'"""


def bind_values(db, app, values):
    """Binds a view with a claim for each SQL expression, every one in a column of its own type."""
    for value in values:
        app.run(
            f"""DROP VIEW IF EXISTS app.typed;
                CREATE VIEW app.typed AS SELECT case_id, ref, subject, key, {value} AS value, status FROM app.claims"""
        )
        bind(db, "claims", "app.typed")
        yield value


@pytest.mark.parametrize(
    ("case_type", "given", "spelled", "others"),
    [
        ("text", "c", "c", "n"),
        ("varchar(12)", "c", "c", "n"),
        ("char(12)", "c  ", "c", "n"),
        ("uuid", UUID.upper(), UUID, "md5(n::text)::uuid"),
        ("smallint", "+7", "7", "n"),
        ("integer", "007", "7", "n"),
        ("bigint", "9007199254740993", "9007199254740993", "n"),
        ("public.case_number", " 7", "7", "n"),
    ],
)
def test_a_case_id_has_one_spelling_and_is_found_by_index(bare, new_role, case_type, given, spelled, others):
    bare.run("CREATE DOMAIN case_number AS integer CHECK (VALUE > 0)")
    app = create_tables(bare, new_role(), case_type)
    add_case(app, given)
    app.run(
        f"""INSERT INTO app.cases SELECT {others} FROM generate_series(100, 1100) n;
            INSERT INTO app.claims SELECT {others}, 'r', 's', 'k', '1', 'assumed' FROM generate_series(100, 1100) n"""
    )
    fresh = app.connect()
    with fresh.transaction():
        snapshot = fresh.freeze(given)
        [(sequential, by_index, rows)] = fresh.rows(SCANS)
    assert sequential == 0 and by_index >= 8 and rows < 10
    payload = app.one("SELECT credence_payload(%s::text)", snapshot)
    assert (payload["caseId"], len(payload["claims"])) == (spelled, 1)
    assert app.freeze(spelled) == app.one("SELECT credence_as_of(%s, clock_timestamp())", given) == snapshot
    for absent in ["no such id", "99999999999999999999", "-1"]:
        app.refuses("P0002", "SELECT credence_snapshot(%s::text)", absent)
    bare.run("SELECT credence_bind_empty('sources')")
    assert bare.rows("SELECT * FROM credence_check()") == []


def test_sections_may_keep_the_case_id_in_different_types(bare, new_role):
    app = create_tables(bare, new_role(), "bigint")
    app.run("ALTER TABLE app.claims ALTER case_id TYPE int; ALTER TABLE app.holds ALTER case_id TYPE text")
    add_case(app, "7")
    app.run("INSERT INTO app.holds VALUES ('7', 'h', 'risk', 'Review', false)")
    payload = live(app, "007")
    assert len(payload["claims"]) == 1 and payload["oversight"]["held"]


def test_refs_and_names_of_any_scalar_type_and_an_enum_status(bare, app):
    app.run(
        f"""CREATE TYPE app.certainty AS ENUM ('Verified', 'assumed');
            CREATE TABLE app.typed (
                case_id text, ref bigint, subject uuid, key char(9), value int, status app.certainty);
            INSERT INTO app.typed VALUES
                ('c', 9, '{UUID}', 'age', 1, 'assumed'), ('c', 10, '{UUID}', 'age', 2, 'Verified');
            ALTER TABLE app.evidence ALTER claim_ref TYPE int USING 0, ALTER source_ref TYPE date USING NULL;
            INSERT INTO app.evidence VALUES ('c', 10, '2027-01-31')"""
    )
    bind(bare, "claims", "app.typed")
    assert live(app)["claims"] == [
        {"ref": "10", "subject": UUID, "key": "age", "value": 2, "status": "verified", "sources": ["2027-01-31"]},
        {"ref": "9", "subject": UUID, "key": "age", "value": 1, "status": "assumed", "sources": []},
    ]


def test_a_value_of_any_type_becomes_the_json_that_one_would_expect(bare, app):
    bare.run("CREATE DOMAIN document AS json")
    expected = {
        """'{"b": 1.50, "a": [null]}'::json""": {"a": [None], "b": Decimal("1.5")},
        "'[1]'::document": [1],
        "'52000'::text": "52000",
        "9007199254740993": 9007199254740993,
        "0.10000000000000000000001": Decimal("0.10000000000000000000001"),
        "0.1::float8": Decimal("0.1"),
        "'NaN'::float8": "NaN",
        "true": True,
        "'2027-01-31'::date": "2027-01-31",
        "ARRAY[2, 1]": [2, 1],
        "ROW('c', true)::app.cases": {"case_id": "c", "autonomous": True},
        "NULL::int": None,
        "NULL::jsonb": None,
    }
    assert {value: live(app)["claims"][0]["value"] for value in bind_values(bare, app, expected)} == expected


def test_no_setting_or_role_of_the_caller_changes_a_value(bare, app, new_role):
    other = bare.as_role(new_role(), "reader")
    other.run(
        """SET TimeZone = 'Asia/Tokyo'; SET DateStyle = 'German, DMY'; SET IntervalStyle = iso_8601;
           SET extra_float_digits = -3; SET bytea_output = escape; SET search_path = app, public"""
    )
    expected = {
        "'2027-01-31 09:00Z'::timestamptz": "2027-01-31T09:00:00+00:00",
        "'2027-01-31 09:00Z'::timestamptz::text": "2027-01-31 09:00:00+00",
        "'01/02/2027'::text::date": "2027-01-02",
        "interval '1 day 2 hours'": "1 day 02:00:00",
        "0.1::float8 + 0.2::float8": Decimal("0.30000000000000004"),
        "'ab'::bytea": "\\x6162",
        "'app.claims'::regclass": "app.claims",
        "current_user": app.env["PGUSER"],
    }
    for value in bind_values(bare, app, expected):
        assert live(other)["claims"][0]["value"] == expected[value]
        assert other.one("SELECT credence_current_hash('c')") == app.freeze() == bare.freeze()


@pytest.mark.parametrize("due_type", ["timestamp", "date"])
def test_a_due_date_without_a_zone_is_taken_as_utc(app, due_type):
    app.run(f"SET TimeZone = 'Asia/Tokyo'; ALTER TABLE app.obligations ALTER due_at TYPE {due_type}")
    app.run("INSERT INTO app.obligations VALUES ('c', 'o', 'Sign', NULL, '2027-01-31')")
    assert live(app)["obligations"][0]["dueAt"] == "2027-01-31T00:00:00.000000Z"


def test_a_case_insensitive_id_is_frozen_and_fenced_as_cases_spells_it(icu):
    icu.run("CREATE EXTENSION credence_snapshots; CREATE ROLE app LOGIN")
    icu.run("CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
    app = create_tables(icu, "app", "text COLLATE public.any_case")
    add_case(app, "Loan")
    assert app.freeze("LOAN") == app.freeze("Loan")
    with app.transaction():
        app.run("INSERT INTO app.holds VALUES ('loan', 'h', 'risk', 'Review', false)")
        freeze = app.connect().start_blocked("SELECT credence_payload(credence_snapshot('LOAN'))")
    [(payload,)] = freeze.result()
    assert (payload["caseId"], payload["oversight"]["held"]) == ("Loan", True)
    assert app.column("SELECT case_id FROM credence.events") == ["Loan"] * 3
