"""What credence_check reports."""

import pytest

from support.checks import faults, only_fault
from support.own_tables import COLUMNS, FENCE, add_case, bind


def test_sound_tables_have_nothing_to_report_even_to_a_read_only_auditor(bare, app, new_role):
    auditor = bare.as_role(new_role(), "auditor")
    auditor.run("SET default_transaction_read_only = on")
    assert faults(auditor) == []


def test_the_ready_made_ledger_has_nothing_to_report(db):
    assert faults(db) == []


def test_each_unbound_section_is_listed_and_the_required_ones_are_errors(bare):
    for section, (severity, problem, hint) in zip(COLUMNS, faults(bare), strict=True):
        assert f"{section} is not bound" in problem and "credence_bind" in hint
        assert severity == ("error" if section in ["cases", "claims"] else "warning")


def test_a_section_bound_as_empty_is_no_problem(bare, app):
    bare.run("SELECT credence_bind_empty('holds')")
    assert faults(bare) == []


def test_a_fence_that_is_missing_disabled_or_partial_is_reported(bare, app):
    app.run("CREATE VIEW app.stops AS TABLE app.holds")
    bind(bare, "holds", "app.stops")
    assert faults(bare) == []
    insert_only = FENCE.replace(" OR UPDATE OR DELETE", "")
    for change in ["ALTER TABLE app.holds DISABLE TRIGGER fence", "DROP TRIGGER fence ON app.holds", insert_only]:
        app.run(change)
        assert "holds has no fence" in only_fault(bare, "warning")


@pytest.mark.parametrize(
    "change",
    [
        f"DROP TRIGGER fence ON app.holds; {FENCE.replace('UPDATE', 'UPDATE OF reason')}",
        f"DROP TRIGGER fence ON app.holds; {FENCE.replace('EXECUTE', 'WHEN (false) EXECUTE')}",
        "CREATE TABLE app.child () INHERITS (app.holds); CREATE INDEX ON app.child (case_id)",
    ],
    ids=["some columns", "a condition", "a child table"],
)
def test_a_fence_that_some_changes_pass_by_is_reported(bare, app, change):
    app.run(change)
    assert "holds has no fence" in only_fault(bare, "warning")


def test_a_view_that_asks_for_the_current_role_is_reported(bare, app):
    app.run("CREATE VIEW app.own AS SELECT * FROM app.blockers WHERE reason <> 'CURRENT_USER'")
    bind(bare, "blockers", "app.own")
    assert faults(bare) == []
    app.run("CREATE OR REPLACE VIEW app.own AS SELECT * FROM app.blockers WHERE reason = current_user")
    assert "asks for the current role" in only_fault(bare, "warning")


def test_a_section_whose_case_id_has_another_type_is_reported(bare, app):
    app.run("ALTER TABLE app.holds ALTER case_id TYPE varchar(9)")
    assert faults(bare) == []
    app.run("ALTER TABLE app.holds ALTER case_id TYPE uuid USING NULL")
    assert "uuid in app.holds, but text in app.cases" in only_fault(bare, "warning")


def test_a_missing_index_is_reported(bare, app):
    app.run("DROP INDEX app.claims_case_id_idx; CREATE INDEX ON app.claims (ref)")
    assert "claims is unindexed" in only_fault(bare, "warning")


def test_a_view_that_keeps_the_index_from_serving_is_reported(bare, app):
    app.run("CREATE VIEW app.lowered AS SELECT lower(case_id) AS case_id, reason FROM app.blockers")
    bind(bare, "blockers", "app.lowered")
    assert "blockers is unindexed" in only_fault(bare, "warning")
    app.run("CREATE INDEX ON app.blockers (lower(case_id))")
    assert faults(bare) == []


def test_a_volatile_function_is_reported_at_any_depth(bare, app):
    app.run(
        """CREATE FUNCTION app.counts(text) RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RETURN true; END';
           CREATE VIEW app.inner_view AS SELECT * FROM app.claims WHERE (SELECT app.counts(ref));
           CREATE VIEW app.outer_view AS TABLE app.inner_view"""
    )
    bind(bare, "claims", "app.outer_view")
    assert "app.inner_view, behind claims, calls a volatile function" in only_fault(bare, "warning")
    app.run("ALTER FUNCTION app.counts STABLE")
    assert faults(bare) == []


def test_forced_row_level_security_is_reported(bare, app):
    app.run("ALTER TABLE app.holds ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    [(error, unreadable, _), (warning, forced, _)] = faults(bare)
    assert error == "error" and "cannot be read whole" in unreadable
    assert warning == "warning" and "app.holds, behind holds, has forced row-level security" in forced


@pytest.mark.parametrize("kind", ["UNLOGGED TABLE", "MATERIALIZED VIEW"])
def test_rows_that_can_vanish_or_lag_are_reported(bare, app, kind):
    app.run(f"CREATE {kind} app.copy AS TABLE app.blockers; CREATE INDEX ON app.copy (case_id)")
    app.run("CREATE VIEW app.over_copy AS TABLE app.copy")
    bind(bare, "blockers", "app.over_copy")
    assert "app.copy" in only_fault(bare, "warning")


def test_every_broken_binding_is_listed_not_just_the_first(bare, app):
    app.run("DROP TABLE app.evidence; ALTER TABLE app.findings DROP summary")
    [dropped, changed] = faults(bare)
    assert dropped[0] == changed[0] == "error"
    assert "app.evidence was dropped" in dropped[1] and "summary is missing" in changed[1]


def test_a_repeated_case_id_is_an_error(bare, app):
    add_case(app)
    assert '"c" is not unique' in only_fault(bare, "error")


def test_a_cases_view_that_passes_by_row_level_security_is_an_error(bare, app):
    app.run("ALTER TABLE app.cases ENABLE ROW LEVEL SECURITY; CREATE VIEW app.all_cases AS TABLE app.cases")
    bind(bare, "cases", "app.all_cases")
    assert "bypasses the row-level security" in bare.notices[-1]
    [(severity, _, hint)] = faults(bare)
    assert severity == "error"
    app.run(hint)
    assert faults(bare) == []
