"""A row that cannot be frozen is an error that names it. It is never skipped."""

import pytest

from support.own_tables import ALLOW_REUSE, add_case, live

BAD_ROWS = [
    ("claims", "('c', NULL, 'house', 'price', '1', 'reported')", ["NULL ref", "app.claims", "house", "price"]),
    ("claims", "('c', 'r2', NULL, 'price', '1', 'reported')", ["NULL subject", "r2"]),
    ("claims", "('c', 'r2', 'house', 'price', '1', NULL)", ["NULL status", "r2"]),
    ("claims", "('c', 'r2', 'house', 'price', '1', 'likely')", ["likely", "r2", "app.claims"]),
    ("claims", "('c', 'r1', 'house', 'price', '1', 'reported')", ["r1"]),
    ("claims", "('c', 'r1', 'applicant', 'income', '52000', 'reported')", ["r1"]),
    ("evidence", "('c', 'r1', NULL)", ["NULL source_ref", "r1"]),
    ("evidence", "('c', NULL, 's1')", ["NULL claim_ref", "s1"]),
    ("relations", "('c', NULL, 'doubts', 'a', 'b')", ["NULL ref", "doubts"]),
    ("relations", "('c', 'x1', 'doubts', 'a', 'b'), ('c', 'x1', 'doubts', 'a', 'b')", ["x1"]),
    ("findings", "('c', NULL, 'Debts')", ["NULL ref", "Debts"]),
    ("findings", "('c', 'f1', 'Debts'), ('c', 'f1', 'Age')", ["f1"]),
    ("obligations", "('c', NULL, 'Sign')", ["NULL ref", "Sign"]),
    ("obligations", "('c', 'o1', 'Sign'), ('c', 'o1', 'Pay')", ["o1"]),
    ("obligations", "('c', 'o1', 'Sign', NULL, 'infinity')", ["due_at", "o1"]),
    ("holds", "('c', NULL, 'risk', 'Review', false)", ["NULL ref", "Review"]),
    ("holds", "('c', 'h1', 'risk', 'Review', NULL)", ["NULL released", "h1"]),
    ("holds", "('c', 'h1', 'risk', 'Review', true), ('c', 'h1', 'risk', 'Again', false)", ["h1"]),
    ("blockers", "('c', NULL)", ["NULL reason", "app.blockers"]),
]


@pytest.mark.parametrize("section", dict.fromkeys(section for section, *_ in BAD_ROWS))
def test_a_bad_row_is_named_and_stops_only_its_own_case(app, section):
    add_case(app, "sound")
    for _, rows, words in (bad for bad in BAD_ROWS if bad[0] == section):
        app.run(f"INSERT INTO app.{section} VALUES {rows}")
        for function in ["credence_snapshot", "credence_current_payload", "credence_current_hash"]:
            message = app.refuses("22023", f"SELECT {function}('c')")
            assert [word for word in words if word not in message] == [], message
        assert live(app, "sound")["caseId"] == "sound"
        app.run(f"TRUNCATE app.{section}, app.claims; DELETE FROM app.cases")
        for case in ["c", "sound"]:
            add_case(app, case)
    assert app.one("SELECT count(*) FROM credence.events") == 0


def test_a_value_past_a_limit_names_its_claim(app):
    app.run("UPDATE app.claims SET value = (repeat('[', 101) || repeat(']', 101))::jsonb")
    assert "r1" in app.refuses("54000", "SELECT credence_snapshot('c')")


def test_a_case_id_is_at_most_1000_bytes(app):
    add_case(app, "é" * 500)
    app.refuses("54000", "INSERT INTO app.cases VALUES (%s)", "é" * 501)
    app.run(ALLOW_REUSE)
    add_case(app, "é" * 501)
    assert len(app.freeze("é" * 500)) == 64
    app.refuses("54000", "SELECT credence_snapshot(%s::text)", "é" * 501)
