"""The made-up book, and on it the queries that Superset sends for the dashboard's charts."""

import re

import pytest

from support import ROOT, cases, run
from support.views import assert_views_follow_the_record

SUPERSET = ROOT / "examples/superset"
LOAD = 'source scripts/lib/book.sh; PATH="$1:$PATH"; load_book 300'


def saved_queries() -> dict[str, str]:
    return dict(re.findall(r"\n\n-- (.*?)\n(.*?);", (SUPERSET / "queries.sql").read_text(), re.S))


@pytest.fixture
def book(new_server):
    server = new_server()
    env = server.connect().env
    run("bash", "-c", LOAD, "bash", server.bindir, env=env, cwd=ROOT)
    return server.connect()


def test_the_book_has_some_of_everything_and_every_chart_has_data(book):
    assert cases.problems(book) == []
    assert book.one("SELECT count(DISTINCT date_trunc('week', decided_at)) FROM credence_reports.decisions") == 12
    assert book.one("SELECT max(at) < date_trunc('week', now()) + interval '1 minute' FROM credence.events")
    shown = assert_views_follow_the_record(book)
    for view, flags in {
        "decisions": "held open_unknowns tied_answers amended_at superseded_at deleted_at review_verdict erased",
        "standing": "answers_changed sources_changed unknowns_changed oversight_changed agent_changed",
    }.items():
        assert [flag for flag in flags.split() if not any(row[flag] for row in shown[view])] == []

    assert {row["status"] for row in shown["proposals"]} >= {"waiting", "rejected", "used"}
    assert book.rows("SELECT FROM credence.events WHERE event = 'case.corrected'")

    analyst = book.connect("analyst")
    queries = saved_queries()
    charts = "".join(path.read_text() for path in SUPERSET.glob("dashboard/charts/*.yaml"))
    assert queries and sorted(queries) == sorted(re.findall(r"^slice_name: (.*)", charts, re.M))
    for chart, query in queries.items():
        assert any(map(any, analyst.rows(query))), chart
    for dataset in SUPERSET.glob("dashboard/datasets/*.yaml"):
        listed = re.findall(r"^- {column_name: (\w+), type: [A-Z ]+(?:, is_dttm: true)?}", dataset.read_text(), re.M)
        assert listed and set(listed) <= set(shown[dataset.stem][0])


def test_expiring_the_book_leaves_no_words_but_those_of_the_cases_that_are_kept(book):
    queue = "SELECT case_id, decision_seq FROM credence_reports.review_queue"
    book.run("SELECT credence_sweep()")
    queued = set(book.rows(queue))
    preserved = min(case for case, _ in queued)
    book.run("SELECT credence_preserve(%s, 'A dispute')", preserved)

    actions = dict(book.rows("SELECT * FROM ledger.expire(now(), 'Seven years', dry_run => false)"))

    kept = {case for case, action in actions.items() if action != "erased"}
    assert actions[preserved] == "preserved" and len(kept) < 30 and len(actions) > 290
    assert book.notices[-1] == "erasure does not clear your own tables: public.loan_decisions"
    book.run("DELETE FROM loan_decisions WHERE case_id <> ALL (%s)", list(kept))
    assert set(dict(book.rows("SELECT * FROM ledger.expire(now(), 'Seven years')"))) == kept
    book.run("SELECT count(credence_snapshot(case_id)) FROM ledger.cases")
    assert set(book.rows(queue)) == {row for row in queued if row[0] in kept}
    assert book.one("SELECT credence_sweep()") == len(book.rows(queue))
    dump = run("pg_dump", "--data-only", env=book.env).stdout
    dump += "".join(bytes.fromhex(chunk).decode("latin-1") for chunk in re.findall(r"\\\\x([0-9a-f]+)", dump))
    named = re.findall(r"(?:s3://loans/|bureau://reports/|, no\. )(\d+)", dump)
    assert {f"loan-{number}" for number in named} == kept
    words = re.compile(r"(?<!by the )applicant|underwriter|screener|surveyor|Other debts")
    rows = [line.split("\t") for line in dump.splitlines() if words.search(line)]
    assert {cell for row in rows for cell in row if re.fullmatch(r"loan-\d+", cell)} <= kept
    assert cases.problems(book) == []


@pytest.mark.parametrize("chart", sorted(SUPERSET.glob("dashboard/charts/*.yaml")), ids=lambda path: path.stem)
def test_the_saved_query_is_that_of_the_chart_as_it_is_now(chart):
    """If this fails, run scripts/superset --check."""
    [(title, settings, uuid)] = re.findall(
        r"slice_name: (.*?)\n.*params:(.*)dataset_uuid: (\S+)", chart.read_text(), re.S
    )
    [dataset] = (text for path in SUPERSET.glob("dashboard/datasets/*.yaml") if uuid in (text := path.read_text()))
    computed = re.findall(r"_name: (\w+),[^}]*? expression: ([^}]*)}", " ".join(dataset.split()))
    used = [text for name, text in computed if re.search(rf"\b{name}[],\n]", settings)]
    expressions = [text[1:-1].replace("''", "'") if text.startswith("'") else text for text in used]
    assert expressions and [text for text in expressions if text not in saved_queries()[title]] == []


def test_the_same_size_gives_the_same_book_however_it_is_shared_out(new_server):
    server, books = new_server(), []
    for name, shares in ("whole", ["60"]), ("shared", ["60, 31, 60", "60, 1, 30"]):
        server.connect().run(f"CREATE DATABASE {name}")
        db = server.connect(name)
        db.run((ROOT / "examples/book/book.sql").read_text())
        for share in shares:
            db.run(f"CALL book.load({share})")
        books.append(db.rows("SELECT case_id, seq, event, snapshot_id, actor FROM credence.events ORDER BY 1, 2"))
    assert books[0] == books[1] != []
