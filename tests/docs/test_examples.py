"""Every SQL block of the manual runs, and prints what the page says.

A page's blocks run in order in one `psql -qAt` session, in a fresh database with the ready-made ledger.

- `<!-- database: bare -->` leaves out the ledger; `<!-- database: empty -->`, the README's default, the extension too.
- A `text` block right after a `sql` block is its output, in which `…` stands for anything within a line.
- `<!-- fails: CR001 -->` before a block names the SQLSTATE of its first error. Its output may end with that error.
"""

import re

import pytest

from support import ROOT, run
from support.manual import PAGES, database_kind, examples

MARK = "@@next-example@@"
ERROR = re.compile(r"^ERROR:  (\w{5}): (.*?)^(?:[A-Z]+ NAME|LOCATION):", re.M | re.S)


def matches(expected, got):
    pattern = ".*".join(map(re.escape, expected.rstrip("\n").split("…")))
    return re.fullmatch(pattern, got.rstrip("\n")) is not None


def fault_of(example, printed, messages):
    error = ERROR.search(messages)
    if example.sqlstate != (error and error[1]):
        return f"should {f'fail with {example.sqlstate}' if example.sqlstate else 'succeed'}, but gave:\n{messages}"
    acceptable = [printed, f"{printed}ERROR:  {error[2]}"] if error else [printed]
    if example.output is not None and not any(matches(example.output, output) for output in acceptable):
        return f"should print:\n{example.output}but printed:\n{acceptable[-1]}"
    return None


def faults(db, text):
    """Runs a page, and describes each example that does not do what the page says."""
    blocks = examples(text)
    script = "".join(
        f"\\set ON_ERROR_STOP {'off' if block.sqlstate else 'on'}\n{block.sql};\n\\echo {MARK}\n\\warn {MARK}\n"
        for block in blocks
    )
    options = ["--no-psqlrc", "-qAt", "--set=VERBOSITY=verbose", "--set=SHOW_CONTEXT=never"]
    done = run("psql", *options, input=script, env=db.env, check=False, cwd=ROOT)
    outcomes = zip(blocks, done.stdout.split(f"{MARK}\n"), done.stderr.split(f"{MARK}\n"), strict=False)
    found = [
        f"line {block.line}:\n{block.sql}{fault}"
        for block, printed, messages in outcomes
        if (fault := fault_of(block, printed, messages))
    ]
    if not found and done.stdout.count(MARK) != len(blocks):
        return [f"psql stopped before the end of the page:\n{done.stderr}"]
    return found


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
    found = faults(request.getfixturevalue(database_kind(page)), page.read_text())
    if found:
        pytest.fail("\n".join(f"{page.relative_to(ROOT)}, {fault}" for fault in found), pytrace=False)


def page_of(sql, output=None, fails=None):
    marker = f"<!-- fails: {fails} -->\n" if fails else ""
    return f"{marker}```sql\n{sql}\n```\n\n" + (f"```text\n{output}\n```\n" if output else "")


def test_a_true_page_passes_and_keeps_its_session_through_a_failure(admin):
    page = page_of("SELECT 7 AS n \\gset") + page_of("SELECT 1 / 0;", "ERROR:  division by …", fails="22012")
    assert faults(admin, page + page_of("SELECT :n, 'anything';", "7|…")) == []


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
    [fault] = faults(admin, page)
    assert complaint in fault
