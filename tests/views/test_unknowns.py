"""What is erased, deleted, unfreezable or not recorded is shown as unknown, and fails no query."""

import pytest

from support import cases, format_1
from support.own_tables import ALLOW_REUSE, HOLD, add_case, create_tables
from support.released import SET_FORMAT
from support.views import assert_views_follow_the_record, read, read_all

HOST = """CREATE FUNCTION capture(id text) RETURNS jsonb LANGUAGE sql RETURN to_jsonb(1 / (id <> 'c')::int);
          SELECT credence_set_host('capture')"""


def columns(db, view, names, where="case_id = 'c'"):
    return db.rows(f"SELECT {names} FROM credence_reports.{view} WHERE {where}")


@pytest.fixture
def app(bare, new_role):
    """Own tables with two decided cases, as their owner sees them."""
    app = create_tables(bare, new_role())
    cases.guard_approvals(bare)
    for case in "c", "sound":
        add_case(app, case)
        cases.decide(bare, case)
    return app


def test_an_erased_case_keeps_its_rows_without_its_words(loans):
    others = read_all(loans, "case_id = 'theirs'")
    loans.run("SELECT credence_erase('c', 'on request')")

    assert_views_follow_the_record(loans)
    unknown = "content, meta, model, autonomy, assumed_answers, tied_answers, open_unknowns, open_obligations"
    assert columns(loans, "decisions", f"erased, num_nonnulls({unknown})") == [(True, 0)] * 3
    assert columns(loans, "decision_answers", "indeterminate, key") == [(True, None)] * 3
    assert columns(loans, "decision_sources", "indeterminate, source_ref") == [(True, None)] * 3
    assert columns(loans, "standing", "verdict, answers_changed") == [("indeterminate", None)] * 3
    assert columns(loans, "review_queue", "verdict") == []
    assert set(columns(loans, "feed", "event, verdict")) >= {("review.needed", None)}
    assert columns(loans, "holds", "ref, reason, held_by, released") == [(None, None, None, True)]
    assert set(columns(loans, "changes", "section, change")) == {("everything", "indeterminate")}
    assert read_all(loans, "case_id = 'theirs'") == others


def test_a_deleted_case_keeps_its_history_and_cannot_be_judged(bare, app):
    app.run("DELETE FROM app.cases WHERE case_id = 'c'")

    assert columns(bare, "cases", "case_id", "true") == [("sound",)]
    assert columns(bare, "decision_answers", "value") == [(52000,)]
    assert columns(bare, "standing", "verdict, held_now, needs_review") == [("indeterminate", None, True)]
    assert columns(bare, "holds", "indeterminate") == [(True,)]


@pytest.mark.parametrize(
    "fault",
    [
        "UPDATE app.claims SET status = 'certain' WHERE case_id = 'c'",
        "UPDATE app.claims SET subject = NULL WHERE case_id = 'c'",
        "INSERT INTO app.claims SELECT * FROM app.claims WHERE case_id = 'c'",
    ],
)
def test_a_case_that_cannot_be_frozen_is_unknown_now(bare, app, fault):
    sound = read_all(app, "case_id = 'sound'")
    app.run(fault)

    for db in app, bare:
        assert columns(db, "cases", "held, autonomy, open_unknowns, open_obligations, decisions") == [(*[None] * 4, 1)]
        assert columns(db, "answers", "indeterminate, key") == [(True, None)]
        ((verdict, reasons),) = columns(db, "standing", "verdict, reasons")
        assert verdict == "indeterminate" and "cannot be frozen" in reasons[0]
        assert {
            view: [row for row in rows if row["case_id"] == "sound"] for view, rows in read_all(db).items()
        } == sound


def test_a_repeated_case_id_is_unknown_to_an_auditor_and_refused_to_a_tenant(bare, app):
    app.run(ALLOW_REUSE)
    app.run("INSERT INTO app.cases VALUES ('c', false), ('new', true), ('new', true)")

    for where in "case_id = 'c'", "case_id LIKE 'c'", "case_id = 'new'":
        assert columns(bare, "cases", "held", where) == [(None,)]
        assert read_all(bare, where)["answers"][0]["indeterminate"]
    assert columns(bare, "standing", "verdict") == [("indeterminate",)]
    assert "not unique" in app.refuses("55000", "TABLE credence_reports.decisions")


def test_a_host_function_that_fails_for_one_case_fails_no_query(loans):
    for case in "c", "theirs":
        for rate in 1, 2:
            loans.freeze(case, host={"case": case, "rate": rate})
    loans.run(f"""{HOST};
        CREATE FUNCTION compare(a jsonb, b jsonb) RETURNS jsonb LANGUAGE sql
            RETURN jsonb_build_object('changed', 1 / (a ->> 'case' <> 'c')::int = 1, 'lines', '[]'::jsonb);
        SELECT credence_set_host('capture', 'compare')""")

    assert all(read_all(loans).values())
    compared = "section = 'host' AND change <> 'indeterminate' ORDER BY 1"
    assert columns(loans, "changes", "case_id", compared) == [("theirs",)]
    assert set(columns(loans, "standing", "verdict")) == {("indeterminate",)}
    assert columns(loans, "cases", "held") == [(False,)]


def test_a_case_whose_id_is_too_long_to_store_has_no_history(app):
    app.run(ALLOW_REUSE)
    add_case(app, "x" * 1500)
    assert read_all(app, "length(case_id) > 1000")["cases"][0]["decisions"] == 0


def test_what_is_not_recorded_is_null_and_what_is_empty_is_zero(bare, app):
    counts, lists = "held, autonomy, open_unknowns, open_obligations", ["holds", "decision_sources"]
    assert columns(bare, "cases", counts) == columns(bare, "decisions", counts) == [(False, "permitted", 0, 0)]
    assert [read(bare, view) for view in lists] == [[], []]

    bare.run("SELECT credence_unbind(unnest('{holds, findings, obligations, evidence}'::text[]))")
    add_case(app, "later")
    cases.decide(bare, "later")

    later = "case_id = 'later'"
    assert columns(bare, "cases", counts, later) == columns(bare, "decisions", counts, later) == [(None,) * 4]
    assert [columns(bare, view, "indeterminate", later) for view in lists] == [[(True,)], [(True,)]]


def test_holds_bound_as_empty_are_known(bare, app):
    bare.run("SELECT credence_bind_empty('holds')")
    assert read(bare, "holds") == []


def test_a_hold_that_passed_no_fence_is_unknown_and_then_has_no_role_or_time(bare, app):
    app.run(f"ALTER TABLE app.holds DISABLE TRIGGER fence; {HOLD}")
    assert columns(bare, "holds", "ref, indeterminate") == [(None, True)]

    bare.freeze("c")
    app.run("UPDATE app.holds SET released = true")
    bare.freeze("c")

    unseen = "num_nonnulls(placed_at, placed_by, released_at, released_as)"
    assert columns(bare, "holds", f"ref, released, indeterminate, {unseen}") == [("h1", True, False, 0)]


def test_an_edited_reopened_and_removed_hold_has_a_row_for_each_placement(bare, app):
    app.run(HOLD)
    for change in "reason = 'fraud'", "released = true", "released = false":
        app.run(f"UPDATE app.holds SET {change}")
    app.run("DELETE FROM app.holds")

    role = app.env["PGUSER"]
    assert columns(app, "holds", "reason, edited, removed, placed_by, released_as", "true ORDER BY placed_at") == [
        ("sanctions match", True, False, role, role),
        ("fraud", False, False, role, role),
        ("fraud", False, True, role, role),
    ]


def test_a_hold_from_format_1_is_unknown_until_it_is_journalled(empty):
    db = format_1.restore(empty)
    db.run(SET_FORMAT)
    assert columns(db, "holds", "case_id, indeterminate", "true") == [("held", True)]
    db.freeze("held")
    assert columns(db, "holds", "reason, placed_at, indeterminate", "true") == [("sanctions match", None, False)]
