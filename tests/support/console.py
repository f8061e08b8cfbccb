"""Running the console, and using it in a browser as a person would."""

import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from playwright.sync_api import Page, expect

from support.approvals import propose
from support.client import Client
from support.waiting import in_background

PASSWORD = "correct horse"
ADDRESS = re.compile(r"is at (http://\S+)/")


@contextmanager
def running(*command: str | Path, env: Mapping[str, str]) -> Iterator[str]:
    """Runs a command that serves the console, and gives the address that it prints."""
    with subprocess.Popen(command, env={**os.environ, **env}, stderr=subprocess.PIPE, encoding="utf-8") as process:
        try:
            said = ""
            while not (found := ADDRESS.search(said)):
                line = process.stderr.readline()
                assert line, f"the console did not start:\n{said}"
                said += line
            rest = in_background(process.stderr.read)
            yield found[1]
        finally:
            process.terminate()
        said = rest.result()
    assert "panicked" not in said and PASSWORD not in said, said


def sign_in(page: Page, role: str, password: str = PASSWORD) -> None:
    page.get_by_label("Role").fill(role)
    page.get_by_label("Password").fill(password)
    press(page, "Sign in")


def press(page: Page, name: str, kind: str = "button") -> None:
    with page.expect_navigation():
        page.get_by_role(kind, name=name).first.click()


def follow(page: Page, name: str) -> None:
    press(page, name, "link")


def hold(page: Page, reason: str) -> None:
    page.get_by_label("Reason for").fill(reason)
    press(page, "Hold the case")


def fill_in(page: Page, verdict: str, note: str = "") -> None:
    page.get_by_role("radio", name=re.compile(f"^{verdict}")).check()
    page.locator("#note").fill(note)


def review(page: Page, verdict: str, note: str = "") -> None:
    fill_in(page, verdict, note)
    press(page, "Save the review")


def answer(page: Page, verdict: str, note: str = "") -> None:
    fill_in(page, verdict, note)
    press(page, "Save the answer")


def typed(page: Page) -> tuple[str | None, str]:
    """The verdict that is chosen, and the note."""
    page.wait_for_load_state()
    chosen = page.locator("[name=verdict]:checked")
    return chosen.input_value() if chosen.count() else None, page.locator("#note").input_value()


def shows(page: Page, selector: str, *texts: str) -> None:
    for text in texts:
        expect(page.locator(selector)).to_contain_text(text)


def buttons(page: Page) -> list[str]:
    return page.locator("main button:visible").all_inner_texts()


def pages_of(case: str, seq: int = 2) -> list[str]:
    named = f"case={quote(case, safe='')}"
    return ["/", "/queue", "/cases", f"/case?{named}", f"/decision?{named}&seq={seq}", f"/compare?{named}&from=1"]


def open_loan(db: Client, case: str, tenant: str = "harbour", title: str | None = None) -> None:
    """A case with an income of 52000, on a payslip."""
    db.run(
        "INSERT INTO ledger.cases (case_id, title, autonomous, tenant) VALUES (%s, %s, true, %s)", case, title, tenant
    )
    payslip = db.one("SELECT ledger.add_source('payslip', %s)", f"s3://{case}/payslip.pdf")
    db.run("SELECT ledger.assert_claim(%s, 'applicant', 'income', '52000', 'reported', %s::text[])", case, [payslip])


def approve(db: Client, case: str, outcome: str = "approved", scope: str | None = None) -> int:
    """Returns the decision's seq."""
    decide = "INSERT INTO approvals (case_id, outcome, amount, agent, scope) VALUES (%s, %s, 180000, %s, %s::jsonb)"
    db.run(decide, case, outcome, {"model": "underwriter-2"}, scope)
    return db.one("SELECT max(decision_seq) FROM credence_reports.decisions WHERE case_id = %s", case)


def ask(db: Client, case: str, detail: Any = None, **more: Any) -> str:
    """Proposes to approve the loan, and gives the address of the proposal."""
    asked = propose(db, more.pop("step", "lend"), more.pop("outcome", "approved"), detail, case, **more)
    return f"/proposal?case={case}&seq={asked['proposalSeq']}"


def correct_income(db: Client, case: str, income: int = 41000) -> None:
    db.run("UPDATE ledger.claims SET withdrawn_at = now() WHERE case_id = %s AND withdrawn_at IS NULL", case)
    db.claim(case, "income", income, status="verified")


def reviews(db: Client) -> list[tuple[str, str, str | None]]:
    return db.rows(
        """SELECT actor, content ->> 'verdict', content ->> 'note'
           FROM credence.events, credence_event_content(case_id, seq) AS content
           WHERE event = 'decision.reviewed' ORDER BY case_id, seq"""
    )


def answers(db: Client) -> list[tuple[str, str, Any, str | None]]:
    return db.rows(
        """SELECT answered_by, status, detail, note FROM credence_reports.proposals
           WHERE status <> 'waiting' ORDER BY case_id, proposal_seq"""
    )
