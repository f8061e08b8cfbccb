"""The views, their twins, the report and the console say the same of the same histories."""

from support import cases, credence
from support.console import approve, correct_income, open_loan

TWIN_COLUMNS = "case_id, decision_table, decision_key, snapshot_id, decided_at, decided_by, held, deleted_at"
AMEND = "UPDATE approvals SET amount = 1 WHERE case_id = %s"
ERASE = "SELECT credence_erase(%s, 'asked to')"
REVIEW = """SELECT credence_review(case_id, decision_seq, '{}', read => credence_current_hash(case_id))
            FROM credence_reports.decisions WHERE case_id = %s"""
UPHOLD, OVERTURN = REVIEW.format("upheld"), REVIEW.format("overturned")
FREEZE = """SELECT credence_snapshot(%s, 'manual', '{"model": "underwriter-2"}')"""
HOLD = "SELECT ledger.place_hold(%s, 'compliance', 'sanctions match')"
RELEASE = "UPDATE ledger.holds SET released_at = now(), released_by = 'officer' WHERE case_id = %s"
SUPERSEDE = "UPDATE approvals SET outcome = NULL WHERE case_id = %s"
DELETE = "DELETE FROM approvals WHERE case_id = %s"


def scoped(scope):
    return lambda db, case: approve(db, case, scope=scope)


# What happens to each case; then the verdict of its decision, if that is in force, and whether it needs review.
HISTORIES = {
    "untouched": ([approve], "stands", False),
    "changed": ([approve, correct_income], "changed", True),
    "upheld": ([approve, correct_income, UPHOLD], "stands", False),
    "upheld-amended": ([approve, correct_income, UPHOLD, AMEND], "changed", True),
    "overturned": ([approve, correct_income, OVERTURN], "changed", False),
    "held-before": ([HOLD, approve], "stands", True),
    "held-after": ([approve, HOLD], "changed", True),
    "released": ([approve, HOLD, RELEASE], "changed", True),
    "mistyped-scope": ([scoped('[{"subject": "aplicant"}]')], "indeterminate", True),
    "outside-scope": ([scoped('[{"subject": "house", "mayBeAbsent": true}]'), correct_income], "stands", False),
    "erased": ([approve, ERASE], "indeterminate", False),
    "erased-restored": ([approve, OVERTURN, ERASE, FREEZE], "indeterminate", False),
    "superseded": ([approve, SUPERSEDE], None, False),
    "deleted": ([approve, DELETE], None, False),
    "erased-restored-deleted": ([approve, ERASE, FREEZE, DELETE], None, False),
}
# credence_assess_decisions compares a decision's own snapshot, whole.
TWIN_DIFFERS = {
    "upheld": "changed",
    "mistyped-scope": "stands",
    "outside-scope": "changed",
    "superseded": "stands",
    "deleted": "stands",
    "erased-restored-deleted": "indeterminate",
}
IN_REPORT = {
    "Unchanged": "stands",
    "Not frozen since": "stands",
    "Changed": "changed",
    "Indeterminate": "indeterminate",
    "Unknown: erased": "indeterminate",
    "No longer in force": None,
}
IN_CONSOLE = {
    "This decision still stands": "stands",
    "This decision no longer stands": "changed",
    "This decision was overturned": "changed",
    "Whether this decision stands is not known": "indeterminate",
    "This decision is no longer in force": None,
}


def play(db):
    for case, (steps, _, _) in HISTORIES.items():
        open_loan(db, case)
        for step in steps:
            step(db, case) if callable(step) else db.run(step, case)
        # The report compares with the last freeze, so it has to be told of a new income.
        if correct_income in steps:
            db.freeze(case)


def test_every_reader_gives_the_same_standing_and_holds(db, visit, browser, tmp_path):
    play(db)
    console, report, path = visit("reviewer"), browser.new_page(), tmp_path / "case.html"

    for case, (_, *expected) in HISTORIES.items():
        view = db.rows("SELECT verdict, needs_review FROM credence_reports.standing WHERE case_id = %s", case)
        twin = db.one("SELECT verdict FROM credence_assess_decisions(%s)", case)
        assert (*(view or [(None, False)])[0], twin) == (*expected, TWIN_DIFFERS.get(case, expected[0])), case

        credence("report", cases.export(db, tmp_path, case), "-o", path)
        report.goto(path.as_uri())
        since = report.locator(".since h3")
        assert [
            IN_REPORT[since.locator(".tag").first.text_content().partition(" up to ")[0]],
            since.locator("mark").count() == 1,
        ] == expected, case
        released = db.column("SELECT released FROM credence_reports.holds WHERE case_id = %s", case)
        assert ["Not released" not in row for row in report.locator("#holds tbody tr").all_inner_texts()] == released

        seq = db.one("SELECT decision_seq FROM credence_reports.decisions WHERE case_id = %s", case)
        console.goto(f"/decision?case={case}&seq={seq}")
        verdict = IN_CONSOLE[console.locator("#standing h2").inner_text().strip()]
        assert [verdict, console.locator("#review .tag").count() == 1] == expected, case
        is_called_unchanged = "Nothing that it rested on has changed" in console.locator("#standing").inner_text()
        assert is_called_unchanged == ((verdict or twin) == "stands"), case
    report.close()


def test_the_twins_list_the_decisions_that_the_views_do(db):
    play(db)

    def listed(source, *args, more=""):
        return db.rows(f"SELECT {TWIN_COLUMNS}{more} FROM {source} ORDER BY case_id", *args)

    assert listed("credence.decisions") == listed("credence_assess_decisions()") == listed("credence_reports.decisions")
    assert len(listed("credence.decisions")) == len(HISTORIES)
    in_view = """credence_reports.decisions JOIN credence_reports.decision_sources USING (case_id, decision_seq)
                 WHERE source_ref = %s OR indeterminate"""
    for source in db.column("SELECT ref FROM ledger.sources"):
        twin = listed("credence_decisions_on_source(%s, true)", source, more=", indeterminate")
        assert twin == listed(in_view, source, more=", indeterminate")


def test_the_twins_answer_for_a_case_that_is_not_indexed(db):
    play(db)
    source = db.one("SELECT min(ref) FROM ledger.sources")
    twins = ["credence.decisions", "credence_assess_decisions()", f"credence_decisions_on_source('{source}', true)"]
    questions = [f"SELECT * FROM {twin} ORDER BY case_id" for twin in twins]
    answers = [db.rows(question) for question in questions]

    db.run("SELECT credence.forget_index(case_id) FROM ledger.cases; UPDATE credence.heads SET is_indexed = false")

    assert all(answers) and [db.rows(question) for question in questions] == answers
    db.refuses("55000", "SELECT * FROM credence_decisions_on_source(%s)", source[:19])
