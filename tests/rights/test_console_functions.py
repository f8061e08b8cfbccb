"""The functions that the console reads. PUBLIC may call them, so they check the level and the tenant themselves."""

import pytest

LIST = "SELECT credence.cases_that_are(%s)"


@pytest.fixture
def tenant(db, new_role):
    """A reader who reaches the cases whose ids start with `own`."""
    role = new_role()
    db.run(f"""ALTER TABLE ledger.cases ENABLE ROW LEVEL SECURITY;
                CREATE POLICY tenant ON ledger.cases USING (case_id LIKE 'own%');
                GRANT USAGE ON SCHEMA ledger TO {role}; GRANT SELECT ON ledger.cases TO {role}""")
    owe = "INSERT INTO ledger.obligations (case_id, description, due_at) VALUES (%s, 'Value', %s)"
    for case, due in [("own", "2001-01-01Z"), ("own, in order", "2999-01-01Z"), ("other", "2001-01-01Z")]:
        db.hold(db.add_case(case))
        db.run(owe, case, due)
    db.run("UPDATE ledger.holds SET released_at = now(), released_by = 'x' WHERE case_id = 'own, in order'")
    return db.as_role(role, "reader")


def test_a_reader_gets_only_their_own_cases(db, tenant):
    assert tenant.column(LIST, "live") == ["own", "own, in order"]
    assert tenant.column(LIST, "held") == tenant.column(LIST, "overdue") == ["own"]
    assert db.column(LIST, "held") == ["other", "own"]
    assert tenant.column("SELECT credence.record_of('own')") == db.column("SELECT credence_export('own')")
    tenant.refuses("P0002", "SELECT credence.record_of('other')")


def test_a_role_without_a_level_is_refused(db, new_role):
    stranger = db.connect(new_role())
    stranger.refuses("42501", LIST, "live")
    stranger.refuses("42501", "SELECT credence.record_of('c')")


def test_what_is_not_recorded_is_an_error_and_not_an_empty_list(db):
    db.run("SELECT credence_unbind('holds'), credence_unbind('obligations')")
    assert "does not record holds" in db.refuses("55000", LIST, "held")
    assert "does not record obligations" in db.refuses("55000", LIST, "overdue")
    db.refuses("22023", LIST, "late")
