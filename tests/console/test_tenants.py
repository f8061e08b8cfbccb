"""Each person sees the cases that their role reaches."""

import pytest

from support.console import approve, ask, correct_income, hold, open_loan, shows


@pytest.fixture(autouse=True)
def two_tenants(db):
    for tenant in ["harbour", "summit"]:
        case = f"{tenant}/1"
        open_loan(db, case, tenant)
        approve(db, case)
        correct_income(db, case)
        db.hold(case)
        ask(db, case)
        db.run(
            "INSERT INTO ledger.obligations (case_id, description, due_at) VALUES (%s, 'Value', '2001-01-01Z')", case
        )
    db.run("SELECT credence_sweep()")


@pytest.mark.parametrize(
    ("role", "reached"), [("harbour", ["harbour/1"]), ("summit", ["summit/1"]), ("reviewer", ["harbour/1", "summit/1"])]
)
def test_every_list_has_the_roles_cases_and_no_others(visit, role, reached):
    page = visit(role)
    assert page.locator(".tile b").all_inner_texts() == [str(len(reached))] * 4
    lists = [("/", name) for name in ["#proposals", "#queue", "#held", "#overdue"]] + [("/cases?q=%2F1", "tbody")]
    lists += [(f"/queue?kind={kind}", "#queue .rows") for kind in ["proposals", "decisions"]]
    for path, selector in lists + [(f"/cases?filter={name}", "tbody") for name in ["all", "review", "held", "overdue"]]:
        page.goto(path)
        assert sorted(page.locator(f"{selector} a").all_inner_texts()) == reached, path


def test_a_link_to_another_tenants_case_looks_like_one_to_no_case(visit):
    page = visit("summit")
    pages = ["/case?case={}", "/decision?case={}&seq=2", "/proposal?case={}&seq=5", "/correct?case={}&add=claim"]
    for path in [*pages, "/compare?case={}&from=1", "/verify?case={}", "/report?case={}"]:
        theirs, absent = (page.request.get(path.format(case)) for case in ["harbour/1", "harbour/2"])
        assert (theirs.status, absent.status) == (404, 404), path
        assert theirs.text() == absent.text().replace("harbour/2", "harbour/1")
        assert page.request.get(path.format("summit/1")).status == 200


def test_a_case_that_moved_to_another_tenant_cannot_be_held_from_an_open_page(db, visit):
    page = visit("harbour", "/case?case=harbour/1")
    db.run("UPDATE ledger.cases SET tenant = 'summit'")
    hold(page, "Too late")
    shows(page, "main", "Not saved", "does not reach it")
    assert db.one("SELECT count(*) FROM ledger.holds WHERE reason = 'Too late'") == 0


def test_nobody_learns_who_has_another_tenants_decision_open(visit):
    visit("reviewer", "/decision?case=harbour/1&seq=2")
    assert visit("summit").request.post("/presence?case=harbour/1&seq=2").text() == ""
