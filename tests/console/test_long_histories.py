"""A page of a long history reads only what it shows, and the whole record is verified on request."""

import re

from support import cases, credence
from support.console import approve, ask, correct_income, follow, open_loan, shows
from support.waiting import wait_until

ROWS_READ = """SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_all_tables
               WHERE schemaname = 'credence' AND relname IN ('events', 'contents', 'chunks')"""
OTHERS = "SELECT FROM pg_stat_activity WHERE datname = 'loans' AND pid <> pg_backend_pid()"
TURNS = """DO $$ BEGIN FOR turn IN 1..{turns} LOOP
    UPDATE ledger.claims SET value = to_jsonb(turn) WHERE case_id = '{case}' AND key = 'turn';
    INSERT INTO approvals (case_id, outcome, amount, agent) VALUES ('{case}', 'approved', turn, '{{"model": "m"}}');
END LOOP; END $$"""


def test_a_page_reads_no_more_of_a_longer_history(db, visit):
    for case, turns in [("short", 150), ("long", 1500)]:
        open_loan(db, case)
        db.run("INSERT INTO ledger.claims (case_id, ref, subject, key, value) VALUES (%s, 't', 'a', 'turn', '0')", case)
        with db.connect() as agent:
            agent.run(TURNS.format(turns=turns, case=case))
    with db.connect() as admin:
        admin.run("SELECT credence_sweep()"), admin.run("ANALYZE")
    page = visit("morning", "/nowhere")

    def rows_read_for(path):
        def settled():
            wait_until(lambda: not db.rows(OTHERS))
            return db.one(ROWS_READ)

        before = settled()
        assert page.request.get(path).ok
        return settled() - before

    for path in ["/case?case={}", "/decision?case={}&seq=2", "/decision?case={}&seq=300"]:
        assert 0 < rows_read_for(path.format("long")) < 1.5 * float(rows_read_for(path.format("short"))), path
    page.goto("/case?case=long")
    follow(page, "Check the record")
    shows(page, "#verification", "fits together", "3000 events")


def test_the_end_of_a_timeline_says_what_the_report_says_of_the_same_events(db, visit, tmp_path):
    open_loan(db, "c")
    approve(db, "c")
    hold = db.hold("c")
    for amount in [1, 2, 3]:
        db.run("UPDATE approvals SET amount = %s", amount)
        correct_income(db, "c", amount)
        ask(db, "c", step=f"ask {amount}")
    db.run("SELECT ledger.release_hold('c', %s, 'officer'), credence_answer('c', 6, 'rejected')", hold)
    db.run("SELECT credence_review('c', 2, 'overturned', 'No')")
    credence("report", cases.export(db, tmp_path, "c"), "-o", tmp_path / "report.html")
    page = visit("morning")
    said = """all => all.map(one =>
        [one.className, one.querySelector('.said')?.innerText, one.querySelectorAll('dd li').length])"""
    page.goto((tmp_path / "report.html").as_uri())
    whole = page.locator("#timeline ol > li").evaluate_all(said)[::-1]

    for most in range(1, len(whole) + 1):
        page.goto(f"/case?case=c&show={most}")
        assert page.locator("#timeline ol > li").evaluate_all(said) == whole[:most]
    assert any(re.search("amount: 2 → 3", content or "") for _, content, _ in whole)
