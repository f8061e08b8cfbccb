"""Every SQL block of the manual runs, and prints what the page says.

A page's blocks run in order in one `psql -qAt` session, in a fresh database with the ready-made ledger.

- `<!-- database: bare -->` leaves out the ledger; `<!-- database: empty -->` the extension too.
- A `text` block right after a `sql` block is its output, in which `…` stands for anything within a line.
- `<!-- fails: CR001 -->` before a block names the SQLSTATE of its first error. Its output may end with that error.
"""

import pytest

from support import ROOT
from support.manual import PAGES, database_kind, faults


@pytest.fixture
def drops_new_roles(admin):
    """Roles belong to the server, not to the page's database. Ask for this first, so that it ends last."""
    roles = "SELECT quote_ident(rolname) FROM pg_roles"
    before = set(admin.column(roles))
    yield
    for role in set(admin.column(roles)) - before:
        admin.run(f"DROP ROLE {role}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_does_what_it_says(drops_new_roles, request, page):
    found = faults(page.read_text(), env=request.getfixturevalue(database_kind(page)).env)
    if found:
        pytest.fail("\n".join(f"{page.relative_to(ROOT)}, {fault}" for fault in found), pytrace=False)


def page_of(sql, output=None, fails=None):
    marker = f"<!-- fails: {fails} -->\n" if fails else ""
    return f"{marker}```sql\n{sql}\n```\n\n" + (f"```text\n{output}\n```\n" if output else "")


def test_a_true_page_passes_and_keeps_its_session_through_a_failure(admin):
    page = page_of("SELECT 7 AS n \\gset") + page_of("SELECT 1 / 0;", "ERROR:  division by …", fails="22012")
    assert faults(page + page_of("SELECT :n, 'anything';", "7|…"), env=admin.env) == []


@pytest.mark.parametrize(
    ("page", "complaint"),
    [
        (page_of("SELECT 1 / 0;"), "should succeed"),
        (page_of("SELECT 1;", fails="22012"), "should fail with 22012"),
        (page_of("SELECT 1 / 0;", fails="CR001"), "should fail with CR001"),
        (page_of("SELECT 1;", "2"), "should print"),
        (page_of("VALUES (1), (2);", "…"), "should print"),
        (page_of("\\no_such_command"), "stopped before the end"),
    ],
    ids=["error", "no error", "another error", "other output", "more lines", "bad command"],
)
def test_a_false_page_is_caught(admin, page, complaint):
    [fault] = faults(page, env=admin.env)
    assert complaint in fault
