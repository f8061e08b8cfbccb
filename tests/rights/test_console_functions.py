"""The functions that the console reads. PUBLIC may call them, so they check the level and the tenant themselves."""

import pytest

from support.approvals import answer, propose

LIST = "SELECT credence.cases_that_are(%s)"
ABOUT = "SELECT credence.about_case(%s, %s::text::jsonb)"
QUESTIONS = ['"condition"', '"markingTables"', '{"latest": 9}', '{"item": {"seq": 4, "most": 9}}', '{"grounds": 4}']
QUESTIONS += ['{"standings": [4]}', '{"sources": ["x"]}']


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


@pytest.mark.parametrize("question", QUESTIONS)
def test_only_who_reaches_a_case_learns_about_it(db, tenant, new_role, question):
    for case in ["own", "other"]:
        db.run("UPDATE ledger.holds SET released_at = now(), released_by = 'x' WHERE case_id = %s", case)
        db.run("SELECT ledger.decide(%s, 'pay', 'pay')", case)
    assert tenant.one(ABOUT, "own", question) == db.one(ABOUT, "own", question)
    tenant.refuses("P0002", ABOUT, "other", question)
    db.connect(new_role()).refuses("42501", ABOUT, "own", question)


def test_a_question_that_is_malformed_is_refused(db):
    db.add_case()
    for question in ["null", '"all"', '{"latest": 0}', '{"item": {"seq": 1, "most": -1}}']:
        db.refuses("22023", ABOUT, "c", question)


def test_the_waiting_proposals_are_those_of_the_view_for_every_reader(db, tenant, new_role):
    for case in ["own", "own, in order", "other"]:
        answer(db, propose(db, "first", case=case), "rejected", case=case)
        propose(db, "second", case=case)
    db.run("SELECT credence_erase('own, in order', 'Asked for')")
    in_view = "SELECT case_id, proposal_seq FROM credence_reports.proposals WHERE status = 'waiting' ORDER BY 1"
    for reader, count in [(tenant, 1), (db, 2)]:
        waiting = reader.rows("SELECT case_id, seq FROM credence.waiting_proposals(NULL) ORDER BY 1")
        assert waiting == reader.rows(in_view) and len(waiting) == count
    assert tenant.rows("SELECT credence.waiting_proposals('other')") == []
    db.connect(new_role()).refuses("42501", "SELECT credence.waiting_proposals(NULL)")


def test_a_role_without_a_level_is_refused(db, new_role):
    stranger = db.connect(new_role())
    stranger.refuses("42501", LIST, "live")
    stranger.refuses("42501", "SELECT credence.record_of('c')")


def test_what_is_not_recorded_is_an_error_and_not_an_empty_list(db):
    db.run("SELECT credence_unbind('holds'), credence_unbind('obligations')")
    assert "does not record holds" in db.refuses("55000", LIST, "held")
    assert "does not record obligations" in db.refuses("55000", LIST, "overdue")
    db.refuses("22023", LIST, "late")
